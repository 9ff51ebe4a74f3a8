#include "onnx/handlers/handlers.h"

#include <float.h>
#include <math.h>

static float coefficient(Context *c, const char *name, double otherwise)
{
    return (float)real_attribute(c, name, otherwise);
}

/* The variant is the kind, and the first coefficient alpha if the node may have one. */
static void activation(Context *c)
{
    double alpha = coefficient(c, "alpha", variant(c) == ACTIVATION_LEAKY_RELU ? 0.01 : 1);
    give(c, 0, value_activate(c, (ActivationKind)variant(c), input(c, 0), alpha, 0));
}

static void elu(Context *c)
{
    give(c, 0, value_activate(c, ACTIVATION_ELU, input(c, 0), 1, coefficient(c, "alpha", 1)));
}

static void selu(Context *c)
{
    give(c, 0,
         value_activate(c, ACTIVATION_ELU, input(c, 0),
                        coefficient(c, "gamma", 1.05070102214813232421875),
                        coefficient(c, "alpha", 1.67326319217681884765625)));
}

static ActivationKind gelu_kind(Context *c)
{
    return choice_attribute(c, "approximate", "none, tanh") ? ACTIVATION_GELU_TANH
                                                            : ACTIVATION_GELU;
}

static void check_gelu(Context *c)
{
    gelu_kind(c);
    check_floating(c);
}

static void gelu(Context *c)
{
    give(c, 0, value_activate(c, gelu_kind(c), input(c, 0), 0, 0));
}

static void hard_swish(Context *c)
{
    give(c, 0, value_activate(c, ACTIVATION_HARD_SWISH, input(c, 0), 6, 6));
}

/* From 40 on, it is x even in float64. */
Value *value_softplus(Context *c, Value *x)
{
    return value_activate(c, ACTIVATION_SOFTPLUS, x, 1, 40);
}

static void softplus(Context *c)
{
    give(c, 0, value_softplus(c, input(c, 0)));
}

static void relu(Context *c)
{
    Value *x = input(c, 0);
    give(c, 0,
         is_floating(x->dtype) ? value_activate(c, ACTIVATION_RELU, x, 0, 0)
                               : value_clip(c, x, 0, INFINITY));
}

static void mish(Context *c)
{
    Value *x = widened_input(c, 0);
    give_in_input_type(
        c, value_mul(c, x, value_activate(c, ACTIVATION_TANH, value_softplus(c, x), 0, 0)));
}

static void hard_sigmoid(Context *c)
{
    Value *x = input(c, 0);
    float alpha = coefficient(c, "alpha", 0.2), beta = coefficient(c, "beta", 0.5);
    require_floating(c, x);
    give(c, 0,
         alpha > 0 ? value_activate(c, ACTIVATION_HARD_SIGMOID, x, alpha, beta)
                   : value_clip(c, value_plus(c, value_times(c, x, alpha), beta), 0, 1));
}

static Value *unit_elu(Context *c, Value *x)
{
    return value_activate(c, ACTIVATION_ELU, x, 1, 1);
}

static void check_celu(Context *c)
{
    double alpha = real_attribute(c, "alpha", 1);
    if (!(alpha > 0))
        UNSUPPORTED(c, "alpha is %g; only one above 0 is supported", alpha);
    check_floating(c);
}

static void celu(Context *c)
{
    Value *x = widened_input(c, 0);
    double alpha = real_attribute(c, "alpha", 1);
    give_in_input_type(c, value_times(c, unit_elu(c, value_times(c, x, 1 / alpha)), alpha));
}

/* ELU is that below 0, and above it, e^x - 1 is -e^x (e^-x - 1). */
static void exp_minus_one(Context *c)
{
    Value *x = widened_input(c, 0),
          *below = value_unary(c, POLYOP_UNARY_NEG, value_unary(c, POLYOP_UNARY_ABS, x));
    Value *small = unit_elu(c, below);
    Value *large =
        value_mul(c, value_unary(c, POLYOP_UNARY_EXP, x), value_unary(c, POLYOP_UNARY_NEG, small));
    give_in_input_type(
        c, value_where(c, value_binary_with(c, POLYOP_BINARY_GREATER, x, 0), large, small));
}

static void shrink(Context *c)
{
    Value *x = input(c, 0);
    double bias = real_attribute(c, "bias", 0), limit = real_attribute(c, "lambd", 0.5);
    require_floating(c, x);
    Value *high = value_where(c, value_binary_with(c, POLYOP_BINARY_GREATER, x, limit),
                              value_plus(c, x, -bias), value_scalar(c, x->dtype, 0));
    give(c, 0,
         value_where(c, value_binary_with(c, POLYOP_BINARY_LESS, x, -limit), value_plus(c, x, bias),
                     high));
}

static void prelu(Context *c)
{
    Value *x = input(c, 0), *slope = input(c, 1);
    int rank = x->shape.ndim;
    require_same_type(c, x, slope);
    if (c->opset < 7 && slope->shape.ndim == 1 && rank > 2)
        slope = value_along(c, slope, 1, rank);
    give(c, 0,
         value_where(c, value_binary_with(c, POLYOP_BINARY_LESS, x, 0), value_mul(c, x, slope), x));
}

/* A bound that is left out is the largest finite number, of float32 while bounds were attributes.
 */
static double clip_bound(Context *c, DataType dtype, bool is_upper)
{
    double largest = c->opset < 11 ? FLT_MAX : dtype_largest(dtype);
    return is_upper ? real_setting(c, "max", 2, largest) : real_setting(c, "min", 1, -largest);
}

static void clip(Context *c)
{
    Value *x = input(c, 0), *low = optional_input(c, 1), *high = optional_input(c, 2);
    if (is_floating(x->dtype) && (!low || low->numbers) && (!high || high->numbers)) {
        give(c, 0, value_clip(c, x, clip_bound(c, x->dtype, false), clip_bound(c, x->dtype, true)));
        return;
    }
    for (int is_upper = 0; is_upper < 2; is_upper++) {
        Value *bound = is_upper ? high : low;
        if (!bound && is_floating(x->dtype))
            bound = value_scalar(c, x->dtype, clip_bound(c, x->dtype, is_upper));
        if (bound)
            x = value_binary(c, is_upper ? POLYOP_BINARY_MIN : POLYOP_BINARY_MAX, x,
                             value_reshape(c, bound, (Shape){0}));
    }
    give(c, 0, x);
}

#define FLOATING(kind) .variant = (kind), .check = check_floating

const Handler activation_handlers[] = {
    {"Celu", celu, "alpha", .check = check_celu},
    {"Clip", clip, "min, max", .variant = 0},
    {"Elu", elu, "alpha", FLOATING(0)},
    {"Erf", activation, "", FLOATING(ACTIVATION_ERF)},
    {"Expm1", exp_minus_one, "", FLOATING(0)},
    {"Gelu", gelu, "approximate", .check = check_gelu},
    {"HardSigmoid", hard_sigmoid, "alpha, beta", FLOATING(0)},
    {"HardSwish", hard_swish, "", FLOATING(0)},
    {"LeakyRelu", activation, "alpha", FLOATING(ACTIVATION_LEAKY_RELU)},
    {"Mish", mish, "", FLOATING(0)},
    {"PRelu", prelu, "", .variant = 0},
    {"Relu", relu, "", .variant = 0},
    {"Selu", selu, "alpha, gamma", FLOATING(0)},
    {"Shrink", shrink, "bias, lambd", FLOATING(0)},
    {"Sigmoid", activation, "", FLOATING(ACTIVATION_SIGMOID)},
    {"Softplus", softplus, "", FLOATING(0)},
    {"Softsign", activation, "", FLOATING(ACTIVATION_SOFTSIGN)},
    {"Swish", activation, "alpha", FLOATING(ACTIVATION_SWISH)},
    {"Tanh", activation, "", FLOATING(ACTIVATION_TANH)},
    {"ThresholdedRelu", activation, "alpha", FLOATING(ACTIVATION_THRESHOLDED_RELU)},
    {0},
};
