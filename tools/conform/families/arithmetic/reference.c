#include "reference.h"

static double apply(ArithmeticKind kind, double x, double y)
{
    switch (kind) {
    case ARITHMETIC_ADD: return x + y;
    case ARITHMETIC_SUB: return x - y;
    case ARITHMETIC_MUL: return x * y;
    case ARITHMETIC_DIV: return x / y;
    }
    return NAN;
}

Array *reference_arithmetic(ArithmeticKind kind, const Array *a, const Array *b)
{
    PolyopShape shape = shape_broadcast(a->shape, b->shape);
    Array *result = array_result(a->shape.ndim >= b->shape.ndim ? a : b, shape);
    for (int64_t i = 0; i < result->count; i++)
        result->values[i] = apply(kind, a->values[shape_broadcast_index(&shape, &a->shape, i)],
                                  b->values[shape_broadcast_index(&shape, &b->shape, i)]);
    return result;
}

static Array *new_gradient(const Array *operand, const Array *grad_out)
{
    Array *gradient = array_result(operand, operand->shape);
    gradient->terms = operand->count ? grad_out->count / operand->count : 0;
    return gradient;
}

ArithmeticGradients reference_arithmetic_backward(ArithmeticKind kind, const Array *grad_out,
                                                  const Array *a, const Array *b)
{
    ArithmeticGradients grad = {new_gradient(a, grad_out), new_gradient(b, grad_out)};
    if (kind == ARITHMETIC_DIV)
        grad.b->roundings = 16; /* two divisions, each allowed 2.5 ulp by both APIs */
    for (int64_t i = 0; i < grad_out->count; i++) {
        int64_t in_a = shape_broadcast_index(&grad_out->shape, &a->shape, i);
        int64_t in_b = shape_broadcast_index(&grad_out->shape, &b->shape, i);
        double x = a->values[in_a], y = b->values[in_b], by_x = 1, by_y = 1;
        switch (kind) {
        case ARITHMETIC_ADD: break;
        case ARITHMETIC_SUB: by_y = -1; break;
        case ARITHMETIC_MUL: by_x = y, by_y = x; break;
        case ARITHMETIC_DIV: by_x = 1 / y, by_y = -x / y / y; break;
        }
        array_accumulate(grad.a, in_a, grad_out->values[i] * by_x);
        array_accumulate(grad.b, in_b, grad_out->values[i] * by_y);
    }
    return grad;
}
