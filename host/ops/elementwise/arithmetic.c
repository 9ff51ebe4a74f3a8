#include "engines/elementwise/arithmetic.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/reduce/reduction.h"

#include <polyop/arithmetic.h>

static bool plan(Call *call, Tensor a, Tensor b, Shape *shape)
{
    if (!call_view_input(call, "a", a, TYPES_FLOATING) ||
        !call_view_input(call, "b", b, TYPES_FLOATING) || !check_same_type(call, "b", b, "a", a))
        return false;
    return check_broadcast(call, "a", &a->shape, "b", &b->shape, shape) &&
           check_same_layout(call, "b", &b->shape, "a", &a->shape);
}

static Status forward(const char *function, Arithmetic operation, Tensor a, Tensor b,
                      Tensor *result)
{
    Call call = call_begin(function);
    Shape shape;
    if (plan(&call, a, b, &shape)) {
        Operand output =
            call_view_output(&call, "result", result, a->dtype, &shape, ELEMENTWISE_WRITER);
        arithmetic_run(&call, operation, output, operand_in_place(a), operand_in_place(b),
                       (Operand){0});
    }
    return call_end(&call);
}

/* gradient = the operation's result over `shape`, summed down to the gradient's own shape. */
static void run_and_sum(Call *call, Arithmetic operation, Operand gradient, const Shape *shape,
                        Operand a, Operand b, Operand c)
{
    if (!span_present(gradient.span))
        return;
    if (span_count(gradient.span) == shape_count(shape)) {
        arithmetic_run(call, operation, (Operand){gradient.span, .shape = shape}, a, b, c);
        return;
    }
    ScratchMark mark = call_mark_scratch(call);
    Span terms = call_scratch(call, dtype_real(a.span.dtype), shape_count(shape));
    arithmetic_run(call, operation, (Operand){terms, .shape = shape}, a, b, c);
    sum_to_shape(call, gradient.span, gradient.shape, terms, shape, 1);
    call_rewind_scratch(call, mark);
}

static Status backward(const char *function, Arithmetic operation, Tensor grad_out, Tensor a,
                       Tensor b, Tensor *grad_a, Tensor *grad_b)
{
    Call call = call_begin(function);
    Shape shape;
    if (!plan(&call, a, b, &shape) || !call_input(&call, "grad_out", grad_out, TYPES_FLOATING) ||
        !check_same_type(&call, "grad_out", grad_out, "a", a) ||
        !check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "the result",
                          &shape))
        return call_end(&call);
    Operand for_a = {call_optional_output(&call, grad_a, a->dtype, a->shape), .shape = &a->shape};
    Operand for_b = {call_optional_output(&call, grad_b, b->dtype, b->shape), .shape = &b->shape};
    Operand given = operand_of(grad_out), none = {0};
    if (operation == ARITHMETIC_ADD || operation == ARITHMETIC_SUB) {
        sum_to_shape(&call, for_a.span, for_a.shape, given.span, &shape, 1);
        sum_to_shape(&call, for_b.span, for_b.shape, given.span, &shape,
                     operation == ARITHMETIC_SUB ? -1 : 1);
        return call_end(&call);
    }
    run_and_sum(&call, operation, for_a, &shape, given, operand_in_place(b), none);
    if (operation == ARITHMETIC_MUL)
        run_and_sum(&call, ARITHMETIC_MUL, for_b, &shape, given, operand_in_place(a), none);
    else
        run_and_sum(&call, ARITHMETIC_DIVISOR_GRADIENT, for_b, &shape, operand_in_place(a),
                    operand_in_place(b), given);
    return call_end(&call);
}

Status polyop_add(Tensor a, Tensor b, Tensor *result)
{
    return forward(__func__, ARITHMETIC_ADD, a, b, result);
}

Status polyop_add_backward(Tensor grad_out, Tensor a, Tensor b, Tensor *grad_a, Tensor *grad_b)
{
    return backward(__func__, ARITHMETIC_ADD, grad_out, a, b, grad_a, grad_b);
}

Status polyop_sub(Tensor a, Tensor b, Tensor *result)
{
    return forward(__func__, ARITHMETIC_SUB, a, b, result);
}

Status polyop_sub_backward(Tensor grad_out, Tensor a, Tensor b, Tensor *grad_a, Tensor *grad_b)
{
    return backward(__func__, ARITHMETIC_SUB, grad_out, a, b, grad_a, grad_b);
}

Status polyop_mul(Tensor a, Tensor b, Tensor *result)
{
    return forward(__func__, ARITHMETIC_MUL, a, b, result);
}

Status polyop_mul_backward(Tensor grad_out, Tensor a, Tensor b, Tensor *grad_a, Tensor *grad_b)
{
    return backward(__func__, ARITHMETIC_MUL, grad_out, a, b, grad_a, grad_b);
}

Status polyop_div(Tensor a, Tensor b, Tensor *result)
{
    return forward(__func__, ARITHMETIC_DIV, a, b, result);
}

Status polyop_div_backward(Tensor grad_out, Tensor a, Tensor b, Tensor *grad_a, Tensor *grad_b)
{
    return backward(__func__, ARITHMETIC_DIV, grad_out, a, b, grad_a, grad_b);
}
