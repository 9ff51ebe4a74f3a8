#include "kernels/unary.h"

#include "core/exec/checks.h"

#include <math.h>
#include <polyop/unary.h>

_Static_assert((int)UNARY_COS == (int)POLYOP_UNARY_COS,
               "the kernel's kinds begin with the public ones");

typedef struct {
    UnaryKind kind;
    double exponent;
} Plan;

static Plan plan_function(Call *call, PolyopUnary function)
{
    if ((unsigned)function > POLYOP_UNARY_COS)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "function is %d; it must be a PolyopUnary, 0 to %d", (int)function,
                  POLYOP_UNARY_COS);
    return (Plan){.kind = (UnaryKind)function};
}

/* The usual exponents have cheaper and more exact forms. */
static Plan plan_power(Call *call, double exponent)
{
    check_between(call, "exponent", exponent, -INFINITY, INFINITY);
    bool small = exponent >= 0 && exponent <= MAX_SMALL_EXPONENT && exponent == floor(exponent);
    UnaryKind kind = small              ? UNARY_SMALL_POWER
                     : exponent == 0.5  ? UNARY_SQRT
                     : exponent == -0.5 ? UNARY_RSQRT
                     : exponent == -1   ? UNARY_RECIPROCAL
                                        : UNARY_POWER;
    return (Plan){kind, exponent};
}

static void run(Call *call, Plan plan, Span result, Tensor grad_out, Tensor x)
{
    bool costly = plan.kind == UNARY_SIN || plan.kind == UNARY_COS || plan.kind == UNARY_POWER;
    launch_unary(call, x->dtype, work_vectors(call, x->dtype, span_present(result) ? x->count : 0),
                 &(UnaryArgs){.COSTLY = costly,
                              .x = span_of(x),
                              .grad = span_of(grad_out),
                              .result = result,
                              .count = x->count,
                              .kind = plan.kind,
                              .exponent = plan.exponent,
                              .exponent_less_one = plan.exponent - 1});
}

static Status forward(Call *call, Plan plan, Tensor x, Tensor *y)
{
    if (call_input(call, "x", x, TYPES_FLOATING))
        run(call, plan, call_output(call, "y", y, x->dtype, x->shape), NULL, x);
    return call_end(call);
}

static Status backward(Call *call, Plan plan, Tensor grad_out, Tensor input, Tensor *grad_in)
{
    if (call_input(call, "input", input, TYPES_FLOATING) &&
        call_input_like(call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "input", input))
        run(call, plan, call_optional_output(call, grad_in, input->dtype, input->shape), grad_out,
            input);
    return call_end(call);
}

Status polyop_unary(Tensor x, PolyopUnary function, Tensor *y)
{
    Call call = call_begin(__func__);
    return forward(&call, plan_function(&call, function), x, y);
}

Status polyop_unary_backward(Tensor grad_out, Tensor input, PolyopUnary function, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    return backward(&call, plan_function(&call, function), grad_out, input, grad_in);
}

Status polyop_pow(Tensor x, double exponent, Tensor *y)
{
    Call call = call_begin(__func__);
    return forward(&call, plan_power(&call, exponent), x, y);
}

Status polyop_pow_backward(Tensor grad_out, Tensor input, double exponent, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    return backward(&call, plan_power(&call, exponent), grad_out, input, grad_in);
}
