#include "onnx/handlers/handlers.h"

#include <float.h>
#include <math.h>

static float coefficient(Context *c, const char *name, double otherwise)
{
    return (float)real_attribute(c, name, otherwise);
}

/* A handler for one of polyop's activations, with the arguments between its input and output. */
#define ACTIVATION(handler, function, ...)                                                         \
    static void handler(Context *c)                                                                \
    {                                                                                              \
        Value *x = input(c, 0);                                                                    \
        Tensor y = NULL;                                                                           \
        require_floating(c, x);                                                                    \
        check(c, function(tensor_as_it_lies(c, x), __VA_ARGS__, &y));                              \
        give(c, 0, value_like(c, y, x));                                                           \
    }

ACTIVATION(elu, op_elu_forward, coefficient(c, "alpha", 1))
ACTIVATION(gelu, op_gelu_forward, choice_attribute(c, "approximate", "none, tanh") == 1)
ACTIVATION(hard_swish, op_hard_swish_forward, 6, 6, 3)
ACTIVATION(leaky_relu, op_leaky_relu_forward, coefficient(c, "alpha", 0.01))
ACTIVATION(selu, op_selu_forward, coefficient(c, "gamma", 1.05070102214813232421875),
           coefficient(c, "alpha", 1.67326319217681884765625))
ACTIVATION(swish, op_swish_forward, coefficient(c, "alpha", 1))
ACTIVATION(thresholded_relu, op_thresholded_relu_forward, coefficient(c, "alpha", 1))

/* From 40 on, softplus is x even in float64. */
static Status softplus(Tensor x, Tensor *y)
{
    return op_softplus_forward(x, 1, 40, y);
}

enum {
    ERF,
    SIGMOID,
    SOFTPLUS,
    SOFTSIGN,
    TANH
};

static void plain(Context *c)
{
    static Status (*const functions[])(Tensor, Tensor *) = {
        op_erf_forward, op_sigmoid_forward, softplus, op_softsign_forward, polyop_tanh_forward};
    give(c, 0, value_map(c, functions[variant(c)], input(c, 0)));
}

static void relu(Context *c)
{
    Value *x = input(c, 0);
    give(c, 0,
         is_floating(x->dtype) ? value_map(c, op_relu_forward, x) : value_clip(c, x, 0, INFINITY));
}

static void mish(Context *c)
{
    Value *x = widened_input(c, 0);
    give_in_input_type(
        c, value_mul(c, x, value_map(c, polyop_tanh_forward, value_map(c, softplus, x))));
}

static void hard_sigmoid(Context *c)
{
    Value *x = input(c, 0);
    float alpha = coefficient(c, "alpha", 0.2), beta = coefficient(c, "beta", 0.5);
    Tensor y = NULL;
    require_floating(c, x);
    if (alpha > 0)
        check(c, op_hard_sigmoid_forward(tensor_as_it_lies(c, x), alpha, beta, &y));
    give(c, 0,
         y ? value_like(c, y, x)
           : value_clip(c, value_plus(c, value_times(c, x, alpha), beta), 0, 1));
}

static Status unit_elu(Tensor x, Tensor *y)
{
    return op_elu_forward(x, 1, y);
}

static void celu(Context *c)
{
    Value *x = widened_input(c, 0);
    double alpha = real_attribute(c, "alpha", 1);
    if (!(alpha > 0))
        UNSUPPORTED(c, "alpha is %g; only one above 0 is supported", alpha);
    give_in_input_type(c,
                       value_times(c, value_map(c, unit_elu, value_times(c, x, 1 / alpha)), alpha));
}

/* ELU is that below 0, and above it, e^x - 1 is -e^x (e^-x - 1). */
static void exp_minus_one(Context *c)
{
    Value *x = widened_input(c, 0),
          *below = value_unary(c, POLYOP_UNARY_NEG, value_unary(c, POLYOP_UNARY_ABS, x));
    Value *small = value_map(c, unit_elu, below);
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
    int channel = slope->shape.ndim + 1 - rank;
    bool is_per_channel = rank >= 2 && channel >= 0 && channel <= 1 &&
                          slope->shape.dims[channel] == value_count(slope) &&
                          (value_count(slope) == x->shape.dims[1] || value_count(slope) == 1);
    if (!is_per_channel || !is_floating(x->dtype)) {
        Value *is_negative = value_binary_with(c, POLYOP_BINARY_LESS, x, 0);
        give(c, 0, value_where(c, is_negative, value_mul(c, x, slope), x));
        return;
    }
    Tensor y = NULL;
    check(c, polyop_prelu_forward(tensor_for_layout(c, x), tensor_flat(c, slope), &y));
    give(c, 0, value_of_layout(c, y, x->dtype));
}

/* A bound that is left out is the largest finite number, of float32 while bounds were attributes.
 */
double clip_bound(Context *c, DataType dtype, bool is_upper)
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

enum {
    SOFTMAX,
    LOG_SOFTMAX,
    HARDMAX
};

/* Before opset 13, all the axes from `axis` on count as one. */
static void along_axis(Context *c)
{
    Value *x = input(c, 0);
    Shape shape = x->shape;
    int axis = axis_attribute(c, c->opset < 13 ? 1 : -1, shape.ndim);
    if (c->opset < 13 && axis < shape.ndim - 1) {
        x = value_reshape(
            c, x, SHAPE(shape_product(&shape, 0, axis), shape_product(&shape, axis, shape.ndim)));
        axis = 1;
    }
    if (variant(c) != HARDMAX) {
        x = value_softmax(c, x, axis, variant(c) == LOG_SOFTMAX);
    } else if (value_count(x) > 0) {
        Value *positions = value_along(c, value_range(c, x->shape.dims[axis]), axis, x->shape.ndim);
        x = value_cast(c, value_binary(c, POLYOP_BINARY_EQUAL, value_argmax(c, x, axis), positions),
                       x->dtype);
    }
    give(c, 0, value_reshape(c, x, shape));
}

static void dropout(Context *c)
{
    Value *x = input(c, 0), *is_training = optional_input(c, 2);
    bool trains = is_training ? value_whole(c, is_training) : !int_attribute(c, "is_test", 1);
    if (trains && real_setting(c, "ratio", 1, 0.5) != 0)
        UNSUPPORTED(c, "%s, which is not supported",
                    is_training ? "training_mode is on" : "is_test is 0");
    give(c, 0, x);
    if (is_wanted(c, 1))
        give(c, 1, value_filled(c, c->opset < 10 ? x->dtype : TYPE_BOOL, x->shape, 1));
}

const Handler activation_handlers[] = {
    {"Celu", celu, "alpha", 0},
    {"Clip", clip, "min, max", 0},
    {"Dropout", dropout, "is_test, ratio, seed", 0},
    {"Elu", elu, "alpha", 0},
    {"Erf", plain, "", ERF},
    {"Expm1", exp_minus_one, "", 0},
    {"Gelu", gelu, "approximate", 0},
    {"HardSigmoid", hard_sigmoid, "alpha, beta", 0},
    {"HardSwish", hard_swish, "", 0},
    {"Hardmax", along_axis, "axis", HARDMAX},
    {"LeakyRelu", leaky_relu, "alpha", 0},
    {"LogSoftmax", along_axis, "axis", LOG_SOFTMAX},
    {"Mish", mish, "", 0},
    {"PRelu", prelu, "", 0},
    {"Relu", relu, "", 0},
    {"Selu", selu, "alpha, gamma", 0},
    {"Shrink", shrink, "bias, lambd", 0},
    {"Sigmoid", plain, "", SIGMOID},
    {"Softmax", along_axis, "axis", SOFTMAX},
    {"Softplus", plain, "", SOFTPLUS},
    {"Softsign", plain, "", SOFTSIGN},
    {"Swish", swish, "alpha", 0},
    {"Tanh", plain, "", TANH},
    {"ThresholdedRelu", thresholded_relu, "alpha", 0},
    {0},
};
