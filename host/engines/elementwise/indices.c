#include "engines/elementwise/indices.h"

#include "kernels/indices.h"

static Span run_check(Call *call, Tensor indices, int64_t limit, bool counts_from_end,
                      DataCheck check)
{
    Span checked = call_scratch(call, TYPE_UINT32, indices->count);
    launch_check_indices(call, TYPE_FLOAT32, work_items(indices->count),
                         &(CheckIndicesArgs){FAULT_ARGUMENTS(check), .indices = span_of(indices),
                                             .checked = checked, .limit = limit,
                                             .counts_from_end = counts_from_end});
    return checked;
}

Span checked_indices(Call *call, Tensor indices, int64_t limit, DataCheck check)
{
    return run_check(call, indices, limit, false, check);
}

Span checked_signed_indices(Call *call, Tensor indices, int64_t limit, DataCheck check)
{
    return run_check(call, indices, limit, true, check);
}
