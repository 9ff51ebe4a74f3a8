#include "ops/indices.h"

#include "kernels/indices.h"

Span checked_indices(Call *call, Tensor indices, int64_t limit, DataCheck check)
{
    Span checked = call_scratch(call, TYPE_UINT32, indices->count);
    launch_check_indices(call, TYPE_FLOAT32, work_items(indices->count),
                         &(CheckIndicesArgs){FAULT_ARGUMENTS(check), .indices = span_of(indices),
                                             .checked = checked, .limit = limit});
    return checked;
}
