/* op_softmax_* and op_log_softmax_*. */
#include "ops/activation/softmax.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/reduce/held_rows.h"
#include "kernels/softmax.h"

#include <polyop/softmax.h>

/* Three passes over a row, and room for what surrounds them. */
enum {
    MAX_WHOLE_ROW_STEPS = MAX_LOOP_ITERATIONS / 4
};

/* A CPU with rows enough for its cores keeps them whole: the later passes then hit the cache. */
static Reduction plan_lines(const Call *call, ReductionKind kind, DataType dtype, AxisView view)
{
    Reduction stage = reduction_plan(call, kind, dtype, view);
    if (stage.parts > 1 && view.inner == 1 && device_is_cpu_shaped(call) &&
        view.outer >= device_parallelism(call) &&
        ceil_div(view.axis, device_long_lanes(call, dtype)) <= MAX_WHOLE_ROW_STEPS) {
        stage.chunk = view.axis;
        stage.parts = 1;
        stage.work.items = view.outer;
    }
    return stage;
}

Softmax softmax_prepare(Call *call, Span x, AxisView view)
{
    Softmax softmax = {.stage = plan_lines(call, REDUCE_LOG_SUM_EXP, x.dtype, view), .x = x};
    if (softmax.stage.parts > 1)
        softmax.totals = reduce_elements(call, REDUCE_LOG_SUM_EXP, x, view);
    return softmax;
}

static AxisView check_lines(Call *call, const Shape *shape, int axis)
{
    int own = check_axis(call, STATUS_OUT_OF_RANGE, "axis", axis, shape->ndim);
    return shape->ndim > 0 ? shape_around(shape, own) : (AxisView){1, 1, 1};
}

static Status forward(const char *function, bool takes_log, Tensor x, int axis, Tensor *y)
{
    Call call = call_begin(function);
    if (!call_input(&call, "x", x, TYPES_NUMERIC))
        return call_end(&call);
    AxisView view = check_lines(&call, &x->shape, axis);
    DataType dtype = dtype_in(x->dtype, TYPES_FLOATING) ? x->dtype : TYPE_FLOAT32;
    Span source = span_of(x), result = call_output(&call, "y", y, dtype, x->shape);
    if (!span_present(result))
        return call_end(&call);
    if (x->dtype != dtype) {
        source = call_scratch(&call, dtype, x->count);
        convert_scaled(&call, source, span_of(x), 0, 1);
    }
    HeldRows held = held_rows_plan(&call, view);
    if (held.work.items) {
        launch_softmax_held(&call, dtype, held.work,
                            &(SoftmaxHeldArgs){HELD_ROW_ARGUMENTS(held), .x = source, .y = result,
                                               .TAKES_LOG = takes_log});
        return call_end(&call);
    }
    Softmax softmax = softmax_prepare(&call, source, view);
    launch_softmax_forward(
        &call, dtype, softmax.stage.work,
        &(SoftmaxForwardArgs){SOFTMAX_ARGUMENTS(softmax), .y = result, .TAKES_LOG = takes_log});
    return call_end(&call);
}

static Status backward(const char *function, bool takes_log, Tensor grad_out, Tensor output,
                       int axis, Tensor *grad_in)
{
    Call call = call_begin(function);
    if (!call_input(&call, "output", output, TYPES_FLOATING) ||
        !call_input_like(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "output", output))
        return call_end(&call);
    AxisView view = check_lines(&call, &output->shape, axis);
    DataType dtype = output->dtype;
    Span gradient = call_output(&call, "grad_in", grad_in, dtype, output->shape), totals = {0};
    if (!span_present(gradient))
        return call_end(&call);
    Reduction stage = plan_lines(&call, REDUCE_SUM, dtype, view);
    if (stage.parts > 1) {
        Reduction first = reduction_begin(&call, REDUCE_SUM, dtype, view);
        launch_softmax_backward(
            &call, dtype, first.work,
            &(SoftmaxBackwardArgs){REDUCTION_ARGUMENTS(first), .grad_out = span_of(grad_out),
                                   .y = span_of(output), .takes_log = takes_log});
        totals = reduction_finish(&call, &first);
    }
    launch_softmax_backward(&call, dtype, stage.work,
                            &(SoftmaxBackwardArgs){REDUCTION_ARGUMENTS(stage),
                                                   .grad_out = span_of(grad_out),
                                                   .y = span_of(output), .totals = totals,
                                                   .grad_in = gradient, .takes_log = takes_log});
    return call_end(&call);
}

Status op_softmax_forward(Tensor x, int axis, Tensor *y)
{
    return forward(__func__, false, x, axis, y);
}

Status op_softmax_backward(Tensor grad_out, Tensor output, int axis, Tensor *grad_in)
{
    return backward(__func__, false, grad_out, output, axis, grad_in);
}

Status op_log_softmax_forward(Tensor x, int axis, Tensor *y)
{
    return forward(__func__, true, x, axis, y);
}

Status op_log_softmax_backward(Tensor grad_out, Tensor output, int axis, Tensor *grad_in)
{
    return backward(__func__, true, grad_out, output, axis, grad_in);
}
