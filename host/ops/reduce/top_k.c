#include "core/exec/checks.h"
#include "engines/reduce/selection.h"

#include <inttypes.h>
#include <polyop/reduce.h>

Status polyop_top_k(Tensor input, int64_t k, int axis, bool smallest, Tensor *values,
                    Tensor *indices)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "input", input, TYPES_ALL) ||
        !check_rank(&call, STATUS_INVALID_ARGUMENT, "input", input, 1, POLYOP_MAX_DIMS))
        return call_end(&call);
    axis = check_axis(&call, STATUS_INVALID_ARGUMENT, "axis", axis, input->shape.ndim);
    AxisView view = shape_around(&input->shape, axis);
    if (k < 0 || k > view.axis)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "k is %" PRId64 "; it must be 0 to %" PRId64 ", the length of axis %d", k,
                  view.axis, axis);
    Shape shape = input->shape;
    shape.dims[axis] = k;
    Span chosen = call_optional_output(&call, values, input->dtype, shape);
    Span positions = call_optional_output(&call, indices, TYPE_INT64, shape);
    if (span_present(chosen) || span_present(positions))
        select_top(&call, span_of(input), view, k, smallest, chosen, positions);
    return call_end(&call);
}
