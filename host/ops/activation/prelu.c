#include "kernels/prelu.h"

#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/elementwise/activation.h"
#include "engines/reduce/reduction.h"

#include <inttypes.h>
#include <polyop/activation.h>

/* x around the axis that the slopes lie along. A single slope makes all of x one row. */
static AxisView plan_view(Call *call, Status status, const char *name, int64_t slope_count,
                          Tensor x)
{
    AxisView whole = {1, 1, x->count};
    if (slope_count == 1)
        return whole;
    AxisView view =
        x->shape.ndim < 2 ? whole : shape_around(&x->shape, shape_channel_axis(&x->shape));
    if (slope_count != view.axis)
        call_fail(call, status,
                  "%s is %" PRId64 "; it must be 1 or the number of channels, which is %" PRId64
                  " in %s",
                  name, slope_count, view.axis, shape_text(&x->shape).text);
    return view;
}

/* Forward if grad is absent. */
static void run(Call *call, AxisView view, Span result, Span grad, Span x, Span slopes)
{
    if (!call_ok(call) || !span_present(result))
        return;
    DataType dtype = result.dtype;
    x = span_as_type(call, x, dtype);
    grad = span_as_type(call, grad, dtype);
    slopes = span_as_type(call, slopes, dtype_real(dtype));
    launch_prelu(call, dtype, work_vectors(call, dtype, span_count(x)),
                 &(PreluArgs){.x = x,
                              .grad = grad,
                              .slopes = slopes,
                              .result = result,
                              .count = span_count(x),
                              .channels = view.axis,
                              .inner = view.inner});
}

/* Both gradients in one pass over x and grad_out. */
static void run_gradients(Call *call, AxisView view, Span grad_slopes, Span grad_in, Span grad_out,
                          Span x, Span slopes)
{
    if (!span_present(x)) {
        call_zero(call, grad_slopes);
        return;
    }
    bool interleaved = view.inner == 1;
    AxisView first = interleaved ? (AxisView){1, view.outer, view.axis}
                                 : (AxisView){view.outer * view.axis, view.inner, 1};
    slopes = span_as_real(call, slopes);
    Reduction stage = reduction_begin(call, REDUCE_SUM, x.dtype, first);
    launch_prelu_gradients(call, x.dtype, stage.work,
                           &(PreluGradientsArgs){REDUCTION_ARGUMENTS(stage), .x = x,
                                                 .grad = grad_out, .slopes = slopes,
                                                 .result = grad_in, .channels = view.axis});
    Span sums = reduction_finish(call, &stage);
    if (!interleaved)
        sums = reduce_results(call, REDUCE_SUM, sums, (AxisView){1, view.outer, view.axis});
    convert_scaled(call, grad_slopes, sums, 0, 1);
}

static void run_with_host_slopes(Call *call, const float *alphas, int length, Span result,
                                 Span grad, Tensor x)
{
    static const float usual_slope = 0.25f;
    int count = alphas ? length : 1;
    AxisView view = plan_view(call, STATUS_INVALID_ARGUMENT, "alpha_array_len", count, x);
    Span slopes = call_scratch(call, TYPE_FLOAT32, count);
    call_upload(call, slopes, alphas ? alphas : &usual_slope);
    run(call, view, result, grad, span_of(x), slopes);
}

static DataType result_type(Tensor tensor)
{
    return activation_result_type(ACTIVATION_LEAKY_RELU, tensor->dtype);
}

Status op_prelu_forward(Tensor x, const float *alpha_array, int alpha_array_len, Tensor *y)
{
    Call call = call_begin(__func__);
    if (call_input(&call, "x", x, TYPES_NUMERIC)) {
        Span result = call_output(&call, "y", y, result_type(x), x->shape);
        run_with_host_slopes(&call, alpha_array, alpha_array_len, result, (Span){0}, x);
    }
    return call_end(&call);
}

Status op_prelu_backward(Tensor grad_out, Tensor input, const float *alpha_array,
                         int alpha_array_len, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    if (call_input(&call, "input", input, TYPES_NUMERIC) &&
        check_activation_gradient(&call, STATUS_INVALID_ARGUMENT, grad_out, input)) {
        call_make_dense(&call, grad_out);
        Span result = call_optional_output(&call, grad_in, result_type(input), input->shape);
        run_with_host_slopes(&call, alpha_array, alpha_array_len, result, span_of(grad_out), input);
    }
    return call_end(&call);
}

static bool plan_with_tensor(Call *call, const char *name, Tensor x, Tensor slopes, AxisView *view)
{
    if (!call_input(call, name, x, TYPES_FLOATING) ||
        !call_input(call, "slopes", slopes, TYPES_FLOATING) ||
        !check_same_or_wider_type(call, "slopes", slopes, name, x) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "slopes", slopes, 0, 1))
        return false;
    *view = plan_view(call, STATUS_DIMENSIONS_MISMATCH, "the number of slopes", slopes->count, x);
    return call_ok(call);
}

Status polyop_prelu_forward(Tensor x, Tensor slopes, Tensor *y)
{
    Call call = call_begin(__func__);
    AxisView view;
    if (plan_with_tensor(&call, "x", x, slopes, &view))
        run(&call, view, call_output(&call, "y", y, x->dtype, x->shape), (Span){0}, span_of(x),
            span_of(slopes));
    return call_end(&call);
}

Status polyop_prelu_backward(Tensor grad_out, Tensor input, Tensor slopes, Tensor *grad_slopes,
                             Tensor *grad_in)
{
    Call call = call_begin(__func__);
    AxisView view;
    if (!plan_with_tensor(&call, "input", input, slopes, &view) ||
        !call_input_like(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "input", input))
        return call_end(&call);
    Span for_slopes = call_optional_output(&call, grad_slopes, slopes->dtype, slopes->shape);
    Span for_input = call_optional_output(&call, grad_in, input->dtype, input->shape);
    if (span_present(for_slopes))
        run_gradients(&call, view, for_slopes, for_input, span_of(grad_out), span_of(input),
                      span_of(slopes));
    else
        run(&call, view, for_input, span_of(grad_out), span_of(input), span_of(slopes));
    return call_end(&call);
}
