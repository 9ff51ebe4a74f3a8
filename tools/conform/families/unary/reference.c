#include "reference.h"

static double sign_of(double x)
{
    return (x > 0) - (x < 0);
}

/* PyTorch takes a half as a square root, which differs from pow at minus infinity. */
static double raised(double x, double exponent)
{
    return fabs(exponent) == 0.5 && x < 0 ? NAN : pow(x, exponent);
}

static double value_at(Function f, double x)
{
    switch (f.name) {
    case POLYOP_UNARY_NEG: return -x;
    case POLYOP_UNARY_ABS: return fabs(x);
    case POLYOP_UNARY_SIGN: return sign_of(x);
    case POLYOP_UNARY_EXP: return exp(x);
    case POLYOP_UNARY_LOG: return log(x);
    case POLYOP_UNARY_SQRT: return sqrt(x);
    case POLYOP_UNARY_RSQRT: return raised(x, -0.5);
    case POLYOP_UNARY_RECIPROCAL: return 1 / x;
    case POLYOP_UNARY_SQUARE: return x * x;
    case POLYOP_UNARY_FLOOR: return floor(x);
    case POLYOP_UNARY_CEIL: return ceil(x);
    case POLYOP_UNARY_ROUND: return rint(x);
    case POLYOP_UNARY_SIN: return sin(x);
    case POLYOP_UNARY_COS: return cos(x);
    default: return raised(x, f.exponent);
    }
}

/* In long double, where no intermediate result overflows. */
static double power_gradient(double grad, double x, double exponent)
{
    if (exponent == 0)
        return 0;
    if (fabs(exponent) == 0.5 && x < 0)
        return NAN;
    return (double)(grad * (exponent * powl(x, exponent - 1)));
}

static double gradient_at(Function f, double grad, double x)
{
    switch (f.name) {
    case POLYOP_UNARY_NEG: return -grad;
    case POLYOP_UNARY_ABS: return grad * sign_of(x);
    case POLYOP_UNARY_EXP: return grad * exp(x);
    case POLYOP_UNARY_LOG: return grad / x;
    case POLYOP_UNARY_SQRT: return power_gradient(grad, x, 0.5);
    case POLYOP_UNARY_RSQRT: return power_gradient(grad, x, -0.5);
    case POLYOP_UNARY_RECIPROCAL: return power_gradient(grad, x, -1);
    case POLYOP_UNARY_SQUARE: return power_gradient(grad, x, 2);
    case POLYOP_UNARY_SIN: return grad * cos(x);
    case POLYOP_UNARY_COS: return -grad * sin(x);
    case FUNCTION_POW: return power_gradient(grad, x, f.exponent);
    default: return 0;
    }
}

static Array *result_for(Function f, const Array *x)
{
    Array *result = array_result(x, x->shape);
    result->exact = f.name == POLYOP_UNARY_NEG || f.name == POLYOP_UNARY_ABS ||
                    f.name == POLYOP_UNARY_SIGN || f.name == POLYOP_UNARY_FLOOR ||
                    f.name == POLYOP_UNARY_CEIL || f.name == POLYOP_UNARY_ROUND;
    if (f.name == FUNCTION_POW) /* OpenCL allows pow 16 units in the last place */
        result->roundings = 32;
    return result;
}

Array *reference_unary(Function f, const Array *x)
{
    Array *y = result_for(f, x);
    for (int64_t i = 0; i < x->count; i++)
        y->values[i] = value_at(f, x->values[i]);
    return y;
}

Array *reference_unary_backward(Function f, const Array *grad_out, const Array *x)
{
    Array *grad_in = result_for(f, x);
    for (int64_t i = 0; i < x->count; i++)
        grad_in->values[i] = gradient_at(f, grad_out->values[i], x->values[i]);
    return grad_in;
}
