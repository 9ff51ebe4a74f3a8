/* A convolution or a matrix product, then perhaps a bias, a residual and an activation. */
#include "onnx/fusions/fusions.h"

#include "base/numbers.h"
#include "onnx/handlers/handlers.h"
#include "onnx/watch.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *operation;
    PolyopActivation activation;
    double alpha, beta;
} activations[] = {{"Relu", POLYOP_ACTIVATION_RELU, 0, 0},
                   {"LeakyRelu", POLYOP_ACTIVATION_LEAKY_RELU, 0.01, 0},
                   {"Clip", POLYOP_ACTIVATION_CLIP, 0, 0},
                   {"HardSigmoid", POLYOP_ACTIVATION_HARD_SIGMOID, 0.2, 0.5},
                   {"HardSwish", POLYOP_ACTIVATION_HARD_SWISH, 0, 0},
                   {"Sigmoid", POLYOP_ACTIVATION_SIGMOID, 0, 0},
                   {"Tanh", POLYOP_ACTIVATION_TANH, 0, 0},
                   {"Elu", POLYOP_ACTIVATION_ELU, 1, 0},
                   {"Gelu", POLYOP_ACTIVATION_GELU, 0, 0},
                   {"Swish", POLYOP_ACTIVATION_SWISH, 1, 0}};

static int activation_row(const Node *node)
{
    for (size_t i = 0; i < COUNT_OF(activations); i++)
        if (node_is(node, activations[i].operation))
            return (int)i;
    return -1;
}

bool match_epilogue(Node *first, Step *step)
{
    if (node_is(first, "Conv") || node_is(first, "ConvTranspose"))
        step->fused = run_convolution;
    else if (node_is(first, "MatMul") || node_is(first, "Gemm"))
        step->fused = run_product;
    if (!step->fused || !step_add(step, first))
        return false;
    Node *last = first, *next = only_reader(last);
    while (step->node_count < 3 && node_is(next, "Add") && other_input(next, last->outputs[0]) &&
           step_add(step, next)) {
        last = next;
        next = only_reader(last);
    }
    if (activation_row(next) >= 0 && node_input(next, 0) == last->outputs[0])
        step_add(step, next);
    return step->node_count > 1;
}

Value *other_value(Context *c, const Node *node, const Slot *slot)
{
    const Slot *other = other_input(node, slot);
    if (!other || !other->value || other->value->items)
        return NULL;
    return watch_read(c, other, c->float16 && !is_setting(node, node->inputs[1] == other));
}

bool is_host_scalar(const Value *value, int rank)
{
    return value && value->numbers && value_count(value) == 1 && value->shape.ndim <= rank;
}

static bool is_one_for_each_channel(const Value *x, const Shape *shape, int channel_axis)
{
    int own_axis = channel_axis - (shape->ndim - x->shape.ndim);
    return x->shape.ndim <= shape->ndim && own_axis >= 0 &&
           x->shape.dims[own_axis] == shape->dims[channel_axis] &&
           value_count(x) == shape->dims[channel_axis];
}

static bool take_addition(Epilogue *epilogue, Value *term, const Shape *shape, int channel_axis,
                          bool takes_residual)
{
    /* A term that fits both ways keeps its role at every batch size. */
    bool is_bias = !epilogue->bias && is_one_for_each_channel(term, shape, channel_axis);
    bool is_residual =
        takes_residual && !epilogue->residual && shape_same_dims(&term->shape, shape);
    if (is_bias && (term->is_weight || !is_residual))
        epilogue->bias = term;
    else if (is_residual)
        epilogue->residual = term;
    return is_bias || is_residual;
}

static bool take_activation(Context *c, Epilogue *epilogue, DataType dtype)
{
    int row = activation_row(c->node);
    PolyopActivation activation = activations[row].activation;
    double alpha = real_attribute(c, "alpha", activations[row].alpha);
    double beta = real_attribute(c, "beta", activations[row].beta);
    if (activation == POLYOP_ACTIVATION_CLIP) {
        for (int i = 1; i <= 2; i++)
            if (optional_input(c, i) && !is_host_scalar(input(c, i), 1))
                return false;
        alpha = clip_bound(c, dtype, false);
        beta = clip_bound(c, dtype, true);
        if (!(alpha <= beta) || dtype == TYPE_FLOAT64)
            return false;
    }
    if ((activation == POLYOP_ACTIVATION_SWISH && alpha != 1) || isnan(alpha) || isnan(beta) ||
        (activation == POLYOP_ACTIVATION_HARD_SIGMOID && alpha <= 0) ||
        strcmp(text_attribute(c, "approximate", "none"), "none") != 0)
        return false;
    epilogue->activation = activation;
    epilogue->alpha = (float)alpha;
    epilogue->beta = (float)beta;
    return true;
}

Epilogue epilogue_of(Context *c, const Step *step, Value *bias, DataType dtype, const Shape *shape,
                     int channel_axis, bool takes_residual)
{
    const Node *first = c->node;
    Epilogue epilogue = {.bias = bias, .last = first, .node_count = 1};
    for (; step && epilogue.node_count < step->node_count; epilogue.node_count++) {
        c->node = step->nodes[epilogue.node_count];
        if (c->node->precision.is_half != first->precision.is_half)
            break;
        if (node_is(c->node, "Add")) {
            Value *term = other_value(c, c->node, epilogue.last->outputs[0]);
            if (!term || term->dtype != dtype ||
                !take_addition(&epilogue, term, shape, channel_axis, takes_residual))
                break;
        } else if (!take_activation(c, &epilogue, dtype)) {
            break;
        }
        epilogue.last = c->node;
    }
    c->node = first;
    return epilogue;
}

int epilogue_give(const Epilogue *epilogue, Value *result)
{
    if (epilogue->last->outputs[0])
        slot_set(epilogue->last->outputs[0], result);
    return epilogue->node_count;
}
