#include "kernels/unary.h"

#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/elementwise/chain_program.h"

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

static Plan plan_power(Call *call, double exponent)
{
    check_between(call, "exponent", exponent, -INFINITY, INFINITY);
    return (Plan){unary_kind_of_power(exponent), exponent};
}

static void run(Call *call, Plan plan, const char *name, Tensor *result, Tensor grad_out,
                Tensor input)
{
    bool costly = plan.kind == UNARY_SIN || plan.kind == UNARY_COS || plan.kind == UNARY_POWER;
    bool exact = !grad_out && (plan.kind == UNARY_SQRT || plan.kind == UNARY_RECIPROCAL);
    DataType dtype = input->dtype;
    Operand y = call_view_output(call, name, result, dtype, &input->shape, ELEMENTWISE_WRITER);
    Operand x = operand_in_place(input),
            grad = grad_out ? operand_in_place(grad_out) : (Operand){.span.dtype = dtype};
#define COMMON_ARGUMENTS                                                                           \
    .COSTLY = costly, .EXACT = exact, .x = x.span, .grad = grad.span, .result = y.span,            \
    .kind = plan.kind, .exponent = plan.exponent, .exponent_less_one = plan.exponent - 1
    if (!y.is_placed && !x.is_placed && !grad.is_placed) {
        launch_unary(call, dtype, work_vectors(call, dtype, input->count),
                     &(UnaryArgs){COMMON_ARGUMENTS, .count = input->count});
        return;
    }
    WalkPlan walk = walk_plan_map(call, dtype_real(dtype), &y, &x, &grad);
    launch_unary_of_views(call, dtype_real(dtype), walk.work,
                          &(UnaryOfViewsArgs){WALK_ARGUMENTS(walk), COMMON_ARGUMENTS});
}

static Status forward(Call *call, Plan plan, Tensor x, Tensor *y)
{
    if (call_view_input(call, "x", x, TYPES_FLOATING))
        run(call, plan, "y", y, NULL, x);
    return call_end(call);
}

static Status backward(Call *call, Plan plan, Tensor grad_out, Tensor input, Tensor *grad_in)
{
    if (call_view_input(call, "input", input, TYPES_FLOATING) &&
        call_view_input(call, "grad_out", grad_out, TYPES_ALL) &&
        check_same_type(call, "grad_out", grad_out, "input", input) &&
        check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "input",
                         &input->shape) &&
        grad_in)
        run(call, plan, "grad_in", grad_in, grad_out, input);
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
