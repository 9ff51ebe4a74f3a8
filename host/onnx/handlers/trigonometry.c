/* Circular and hyperbolic functions that have no kernel of their own. */
#include "onnx/handlers/handlers.h"

#include <math.h>

static void tangent(Context *c)
{
    Value *x = widened_input(c, 0);
    give_in_input_type(
        c, value_div(c, value_unary(c, POLYOP_UNARY_SIN, x), value_unary(c, POLYOP_UNARY_COS, x)));
}

/* With the exponential taken in halves, it overflows only where the result does. */
static Value *cosh_of(Context *c, Value *x)
{
    Value *root = value_unary(c, POLYOP_UNARY_EXP, value_times(c, x, 0.5));
    Value *inverse = value_unary(c, POLYOP_UNARY_RECIPROCAL, root);
    return value_add(c, value_mul(c, value_times(c, root, 0.5), root),
                     value_mul(c, value_times(c, inverse, 0.5), inverse));
}

static void hyperbolic_cosine(Context *c)
{
    give_in_input_type(c, cosh_of(c, widened_input(c, 0)));
}

/* A difference of exponentials would cancel near 0. */
static void hyperbolic_sine(Context *c)
{
    Value *x = widened_input(c, 0);
    give_in_input_type(c, value_mul(c, value_activate(c, ACTIVATION_TANH, x, 0, 0), cosh_of(c, x)));
}

static Value *root_of(Context *c, Value *x)
{
    return value_unary(c, POLYOP_UNARY_SQRT, x);
}

static Value *size_of(Context *c, Value *x)
{
    return value_unary(c, POLYOP_UNARY_ABS, x);
}

static Value *one_less(Context *c, Value *x)
{
    return value_sub(c, value_scalar(c, x->dtype, 1), x);
}

static Value *is_above(Context *c, Value *x, double bound)
{
    return value_binary_with(c, POLYOP_BINARY_GREATER, x, bound);
}

/* Of an odd function, from its value at |x|. Zeros and NaN stay. */
static Value *with_sign_of(Context *c, Value *x, Value *y)
{
    return value_where(c, is_above(c, size_of(c, x), 0),
                       value_mul(c, y, value_unary(c, POLYOP_UNARY_SIGN, x)), x);
}

/* For x of 0 or more. Halving the angle leaves a tangent below 0.42, where the series is short. */
static Value *angle_of(Context *c, Value *x)
{
    const double right_angle = 1.5707963267948966;
    Value *is_steep = is_above(c, x, 1);
    Value *t = value_where(c, is_steep, value_unary(c, POLYOP_UNARY_RECIPROCAL, x), x);
    t = value_div(c, t, value_plus(c, root_of(c, value_plus(c, value_power(c, t, 2), 1)), 1));
    Value *minus_square = value_unary(c, POLYOP_UNARY_NEG, value_power(c, t, 2));
    int terms = x->dtype == TYPE_FLOAT64 ? 20 : 9;
    Value *sum = value_scalar(c, x->dtype, 2.0 / (2 * terms - 1));
    while (--terms > 0)
        sum = value_plus(c, value_mul(c, minus_square, sum), 2.0 / (2 * terms - 1));
    Value *angle = value_mul(c, t, sum);
    return value_where(c, is_steep, value_sub(c, value_scalar(c, x->dtype, right_angle), angle),
                       angle);
}

/* Of a number so large that 1 is nothing beside its square. */
static Value *or_far_out(Context *c, Value *x, Value *near)
{
    return value_where(c, is_above(c, x, 0x1p28),
                       value_plus(c, value_unary(c, POLYOP_UNARY_LOG, x), log(2)), near);
}

enum {
    ACOS,
    ACOSH,
    ASIN,
    ASINH,
    ATAN,
    ATANH
};

static Value *inverted(Context *c, Value *x)
{
    Value *size = size_of(c, x), *t;
    switch (variant(c)) {
    case ACOS:
        return value_times(
            c, angle_of(c, root_of(c, value_div(c, one_less(c, x), value_plus(c, x, 1)))), 2);
    case ACOSH:
        t = value_plus(c, x, -1);
        return or_far_out(
            c, x,
            value_log_one_plus(
                c, value_add(c, t, value_mul(c, root_of(c, t), root_of(c, value_plus(c, x, 1))))));
    case ASIN:
        t = root_of(c, value_mul(c, one_less(c, size), value_plus(c, size, 1)));
        return with_sign_of(c, x, angle_of(c, value_div(c, size, t)));
    case ASINH:
        t = value_power(c, x, 2);
        t = value_add(c, size, value_div(c, t, value_plus(c, root_of(c, value_plus(c, t, 1)), 1)));
        return with_sign_of(c, x, or_far_out(c, size, value_log_one_plus(c, t)));
    case ATAN: return with_sign_of(c, x, angle_of(c, size));
    default:
        t = value_div(c, value_times(c, size, 2), one_less(c, size));
        return with_sign_of(c, x, value_times(c, value_log_one_plus(c, t), 0.5));
    }
}

static void inverse(Context *c)
{
    require_floating(c, input(c, 0));
    give_in_input_type(c, inverted(c, widened_input(c, 0)));
}

const Handler trigonometry_handlers[] = {
    {"Acos", inverse, "", ACOS, .check = check_floating},
    {"Acosh", inverse, "", ACOSH, .check = check_floating},
    {"Asin", inverse, "", ASIN, .check = check_floating},
    {"Asinh", inverse, "", ASINH, .check = check_floating},
    {"Atan", inverse, "", ATAN, .check = check_floating},
    {"Atanh", inverse, "", ATANH, .check = check_floating},
    {"Cosh", hyperbolic_cosine, "", .check = check_floating},
    {"Sinh", hyperbolic_sine, "", .check = check_floating},
    {"Tan", tangent, "", .check = check_floating},
    {0},
};
