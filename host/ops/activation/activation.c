/* The activations' entry points, and the rules for their coefficients. */
#include "engines/elementwise/activation.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "ops/elementwise/fused.h"

#include <math.h>
#include <polyop/activation.h>

typedef struct {
    const char *name; /* NULL for one that the caller does not give */
    double value;
} Coefficient;

/* An activation as the caller asked for it. */
typedef struct {
    ActivationKind kind;
    Coefficient a, b, c;
} Request;

#define NAMED(argument)                                                                            \
    {                                                                                              \
#argument, argument                                                                        \
    }

static bool check_number(Call *call, Coefficient coefficient)
{
    return check_between(call, coefficient.name, coefficient.value, -INFINITY, INFINITY);
}

static Activation plan(Call *call, Request request)
{
    ActivationKind kind = request.kind;
    Coefficient a = request.a, b = request.b;
    check_number(call, a);
    check_number(call, b);
    check_number(call, request.c);
    if (kind == ACTIVATION_HARD_SIGMOID && a.value <= 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s is %g; it must be above 0", a.name, a.value);
    if (kind == ACTIVATION_CLIP && a.value > b.value)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "%s is %.9g; it must not be above %s, which is %.9g", a.name, a.value, b.name,
                  b.value);
    if (kind == ACTIVATION_HARD_SWISH && check_between(call, a.name, a.value, 0, INFINITY) &&
        b.value == 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s is 0, but is a divisor", b.name);
    return (Activation){kind, a.value, b.value, request.c.value};
}

/* Forward if grad is NULL. */
static void run(Call *call, Activation activation, const char *name, Tensor *result, Tensor grad,
                Tensor x)
{
    DataType dtype = activation_result_type(activation.kind, grad ? grad->dtype : x->dtype);
    if (dtype_in(x->dtype, TYPES_FLOATING)) {
        Operand output = call_view_output(call, name, result, dtype, &x->shape, ELEMENTWISE_WRITER);
        activation_run_on_views(call, activation, output,
                                grad ? operand_in_place(grad) : (Operand){0}, operand_in_place(x));
        return;
    }
    call_make_dense(call, x);
    if (grad)
        call_make_dense(call, grad);
    Span output = call_output(call, name, result, dtype, x->shape);
    activation_run_backward(call, activation, output, span_of(grad), span_of(x));
}

static Status forward(const char *function, Request request, Tensor x, Tensor *y)
{
    Call call = call_begin(function);
    if (call_view_input(&call, "x", x, TYPES_NUMERIC))
        run(&call, plan(&call, request), "y", y, NULL, x);
    return call_end(&call);
}

Status fused_activation(ActivationKind kind, const double coefficients[3], Tensor x, Tensor *y)
{
    Request request = {
        kind, {"alpha", coefficients[0]}, {"beta", coefficients[1]}, {"gamma", coefficients[2]}};
    return forward("an activation", request, x, y);
}

static Status backward(const char *function, Request request, Tensor grad_out, Tensor input,
                       Tensor *grad_in)
{
    Call call = call_begin(function);
    /* These two clauses list INVALID_ARGUMENT and no status for shapes. */
    Status shape_status =
        request.kind == ACTIVATION_HARD_SIGMOID || request.kind == ACTIVATION_HARD_SWISH
            ? STATUS_INVALID_ARGUMENT
            : STATUS_DIMENSIONS_MISMATCH;
    if (call_view_input(&call, "input", input, TYPES_NUMERIC) &&
        check_activation_gradient(&call, shape_status, grad_out, input)) {
        Activation activation = plan(&call, request);
        if (grad_in)
            run(&call, activation, "grad_in", grad_in, grad_out, input);
    }
    return call_end(&call);
}

Status op_sigmoid_forward(Tensor x, Tensor *y)
{
    return forward(__func__, (Request){.kind = ACTIVATION_SIGMOID}, x, y);
}

Status op_sigmoid_backward(Tensor grad_out, Tensor input, Tensor *grad_in)
{
    return backward(__func__, (Request){.kind = ACTIVATION_SIGMOID}, grad_out, input, grad_in);
}

Status op_log_sigmoid_forward(Tensor x, Tensor *y)
{
    return forward(__func__, (Request){.kind = ACTIVATION_LOG_SIGMOID}, x, y);
}

Status op_log_sigmoid_backward(Tensor grad_out, Tensor input, Tensor *grad_in)
{
    return backward(__func__, (Request){.kind = ACTIVATION_LOG_SIGMOID}, grad_out, input, grad_in);
}

Status op_hard_sigmoid_forward(Tensor x, float slope, float offset, Tensor *y)
{
    Request request = {.kind = ACTIVATION_HARD_SIGMOID, .a = NAMED(slope), .b = NAMED(offset)};
    return forward(__func__, request, x, y);
}

Status op_hard_sigmoid_backward(Tensor grad_out, Tensor input, float slope, float offset,
                                Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_HARD_SIGMOID, .a = NAMED(slope), .b = NAMED(offset)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_relu_forward(Tensor x, Tensor *y)
{
    return forward(__func__, (Request){.kind = ACTIVATION_RELU}, x, y);
}

Status op_relu_backward(Tensor grad_out, Tensor input, Tensor *grad_in)
{
    return backward(__func__, (Request){.kind = ACTIVATION_RELU}, grad_out, input, grad_in);
}

Status op_thresholded_relu_forward(Tensor x, float threshold, Tensor *y)
{
    Request request = {.kind = ACTIVATION_THRESHOLDED_RELU, .a = NAMED(threshold)};
    return forward(__func__, request, x, y);
}

Status op_thresholded_relu_backward(Tensor grad_out, Tensor input, float threshold, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_THRESHOLDED_RELU, .a = NAMED(threshold)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_elu_forward(Tensor x, float alpha, Tensor *y)
{
    Request request = {.kind = ACTIVATION_ELU, .a = {NULL, 1}, .b = NAMED(alpha)};
    return forward(__func__, request, x, y);
}

Status op_elu_backward(Tensor grad_out, Tensor input, float alpha, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_ELU, .a = {NULL, 1}, .b = NAMED(alpha)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_leaky_relu_forward(Tensor x, float alpha, Tensor *y)
{
    Request request = {.kind = ACTIVATION_LEAKY_RELU, .a = NAMED(alpha)};
    return forward(__func__, request, x, y);
}

Status op_leaky_relu_backward(Tensor grad_out, Tensor input, float alpha, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_LEAKY_RELU, .a = NAMED(alpha)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_selu_forward(Tensor x, float scale, float alpha, Tensor *y)
{
    Request request = {.kind = ACTIVATION_ELU, .a = NAMED(scale), .b = NAMED(alpha)};
    return forward(__func__, request, x, y);
}

Status op_selu_backward(Tensor grad_out, Tensor input, float scale, float alpha, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_ELU, .a = NAMED(scale), .b = NAMED(alpha)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_brelu_forward(Tensor x, float low, float high, Tensor *y)
{
    Request request = {.kind = ACTIVATION_CLIP, .a = NAMED(low), .b = NAMED(high)};
    return forward(__func__, request, x, y);
}

Status op_brelu_backward(Tensor grad_out, Tensor input, float low, float high, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_CLIP, .a = NAMED(low), .b = NAMED(high)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_gelu_forward(Tensor x, bool approximate, Tensor *y)
{
    Request request = {.kind = approximate ? ACTIVATION_GELU_TANH : ACTIVATION_GELU};
    return forward(__func__, request, x, y);
}

Status op_gelu_backward(Tensor grad_out, Tensor input, bool approximate, Tensor *grad_in)
{
    Request request = {.kind = approximate ? ACTIVATION_GELU_TANH : ACTIVATION_GELU};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_softplus_forward(Tensor x, float beta, float threshold, Tensor *y)
{
    Request request = {.kind = ACTIVATION_SOFTPLUS, .a = NAMED(beta), .b = NAMED(threshold)};
    return forward(__func__, request, x, y);
}

Status op_softplus_backward(Tensor grad_out, float beta, float threshold, Tensor input,
                            Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_SOFTPLUS, .a = NAMED(beta), .b = NAMED(threshold)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_softsign_forward(Tensor x, Tensor *y)
{
    return forward(__func__, (Request){.kind = ACTIVATION_SOFTSIGN}, x, y);
}

Status op_softsign_backward(Tensor grad_out, Tensor input, Tensor *grad_in)
{
    return backward(__func__, (Request){.kind = ACTIVATION_SOFTSIGN}, grad_out, input, grad_in);
}

Status op_swish_forward(Tensor x, float beta, Tensor *y)
{
    Request request = {.kind = ACTIVATION_SWISH, .a = NAMED(beta)};
    return forward(__func__, request, x, y);
}

Status op_swish_backward(Tensor grad_out, Tensor input, float beta, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_SWISH, .a = NAMED(beta)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_hard_swish_forward(Tensor x, float threshold, float scale, float offset, Tensor *y)
{
    Request request = {.kind = ACTIVATION_HARD_SWISH,
                       .a = NAMED(threshold),
                       .b = NAMED(scale),
                       .c = NAMED(offset)};
    return forward(__func__, request, x, y);
}

Status op_hard_swish_backward(Tensor grad_out, Tensor input, float threshold, float scale,
                              float offset, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_HARD_SWISH,
                       .a = NAMED(threshold),
                       .b = NAMED(scale),
                       .c = NAMED(offset)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_erf_forward(Tensor x, Tensor *y)
{
    return forward(__func__, (Request){.kind = ACTIVATION_ERF}, x, y);
}

Status op_erf_backward(Tensor grad_out, Tensor input, Tensor *grad_in)
{
    return backward(__func__, (Request){.kind = ACTIVATION_ERF}, grad_out, input, grad_in);
}

Status op_hard_shrink_forward(Tensor x, float threshold, Tensor *y)
{
    Request request = {.kind = ACTIVATION_HARD_SHRINK, .a = NAMED(threshold)};
    return forward(__func__, request, x, y);
}

Status op_hard_shrink_backward(Tensor grad_out, Tensor input, float threshold, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_HARD_SHRINK, .a = NAMED(threshold)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status op_tanh_shrink_forward(Tensor x, Tensor *y)
{
    return forward(__func__, (Request){.kind = ACTIVATION_TANH_SHRINK}, x, y);
}

Status op_tanh_shrink_backward(Tensor grad_out, Tensor input, Tensor *grad_in)
{
    return backward(__func__, (Request){.kind = ACTIVATION_TANH_SHRINK}, grad_out, input, grad_in);
}

Status op_hard_tanh_forward(Tensor x, float min, float max, Tensor *y)
{
    Request request = {.kind = ACTIVATION_CLIP, .a = NAMED(min), .b = NAMED(max)};
    return forward(__func__, request, x, y);
}

Status op_hard_tanh_backward(Tensor grad_out, Tensor input, float min, float max, Tensor *grad_in)
{
    Request request = {.kind = ACTIVATION_CLIP, .a = NAMED(min), .b = NAMED(max)};
    return backward(__func__, request, grad_out, input, grad_in);
}

Status polyop_tanh_forward(Tensor x, Tensor *y)
{
    return forward(__func__, (Request){.kind = ACTIVATION_TANH}, x, y);
}

Status polyop_tanh_backward(Tensor grad_out, Tensor input, Tensor *grad_in)
{
    return backward(__func__, (Request){.kind = ACTIVATION_TANH}, grad_out, input, grad_in);
}
