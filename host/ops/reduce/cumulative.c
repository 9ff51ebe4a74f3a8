#include "kernels/cumulative.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"

#include <polyop/reduce.h>

enum {
    SHORT_CHUNK = 128,
    LONG_CHUNK = 16384
};

typedef struct {
    bool multiplies, is_exclusive, is_reversed;
} Direction;

/* A line is cut into chunks, whose totals are cumulated in the same way, and start the chunks. */
static void cumulate(Call *call, Span x, Span y, AxisView view, Direction how)
{
    bool is_floating = dtype_in(x.dtype, TYPES_FLOATING);
    int64_t lines = view.outer * view.inner;
    /* A chunk's own product can overflow where the running one does not. */
    bool is_long = (how.multiplies && is_floating) ||
                   (view.axis <= LONG_CHUNK && lines >= device_parallelism(call));
    int64_t chunk = is_long ? LONG_CHUNK : SHORT_CHUNK, chunks = ceil_div(view.axis, chunk);
    DataType kept = is_floating ? dtype_real(x.dtype) : x.dtype;
    Span totals = call_scratch(call, kept, chunks > 1 ? lines * chunks : 0);
    Span starts = call_scratch(call, kept, span_count(totals)), none = {0};
    for (int writes = chunks == 1; writes < 2 && call_ok(call); writes++) {
#define ARGUMENTS                                                                                  \
    .x = x, .starts = writes ? starts : none, .y = writes ? y : none,                              \
    .totals = writes ? none : totals, .inner = view.inner, .chunks = chunks, .axis = view.axis,    \
    .chunk = chunk, .multiplies = how.multiplies, .is_exclusive = how.is_exclusive,                \
    .is_reversed = how.is_reversed
        Work work = work_items(lines * chunks);
        if (is_floating)
            launch_cumulate_floating(call, kept, work, &(CumulateFloatingArgs){ARGUMENTS});
        else
            launch_cumulate_integers(call, TYPE_FLOAT32, work, &(CumulateIntegersArgs){ARGUMENTS});
#undef ARGUMENTS
        if (!writes)
            cumulate(call, totals, starts, (AxisView){view.outer, chunks, view.inner},
                     (Direction){how.multiplies, .is_exclusive = true});
    }
}

static Status run(const char *function, Tensor input, int axis, Direction how, Tensor *output)
{
    Call call = call_begin(function);
    if (!call_input(&call, "input", input, TYPES_ALL & ~TYPE_BIT(TYPE_BOOL)))
        return call_end(&call);
    axis = check_axis(&call, STATUS_INVALID_ARGUMENT, "axis", axis, input->shape.ndim);
    Span x = span_of(input), y = call_output(&call, "output", output, input->dtype, input->shape);
    bool is_floating = dtype_in(input->dtype, TYPES_FLOATING);
    if (span_present(y))
        cumulate(&call, is_floating ? x : span_as_bits(x), is_floating ? y : span_as_bits(y),
                 shape_around(&input->shape, axis), how);
    return call_end(&call);
}

Status polyop_cumulative_sum(Tensor input, int axis, bool exclusive, bool reverse, Tensor *output)
{
    return run(__func__, input, axis, (Direction){false, exclusive, reverse}, output);
}

Status polyop_cumulative_product(Tensor input, int axis, bool exclusive, bool reverse,
                                 Tensor *output)
{
    return run(__func__, input, axis, (Direction){true, exclusive, reverse}, output);
}
