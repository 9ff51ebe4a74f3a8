#include "onnx/prepare.h"

#include "onnx/handlers/handlers.h"

#include <math.h>

/* The nodes that it read from are dropped later, unless others read them too. */
static void become_activation(Node *node, const char *operation, Slot *x)
{
    node->operation = operation;
    node->handler = find_handler(operation);
    node->inputs[0] = x;
    node->input_count = node->read_count = 1;
}

/* The other input of the Add or Mul that makes this slot from that constant, or NULL. */
static Slot *combined_with(const Slot *slot, const char *operation, double constant)
{
    const Node *node = producer_if(slot, operation);
    for (int i = 0; i < 2; i++)
        if (is_scalar_constant(node_input(node, i), constant))
            return other_input(node, node_input(node, i));
    return NULL;
}

/* The x for which the slot is 1 + erf(x / sqrt(2)), or NULL. */
static Slot *gelu_argument(const Slot *slot)
{
    const Slot *scaled = node_input(producer_if(combined_with(slot, "Add", 1), "Erf"), 0);
    const Node *division = producer_if(scaled, "Div");
    if (is_scalar_constant(node_input(division, 1), sqrt(2)))
        return node_input(division, 0);
    return combined_with(scaled, "Mul", sqrt(0.5));
}

/* Exporters put the half in any of three places. */
static Slot *gelu_input(const Slot *a, const Slot *b)
{
    Slot *x = gelu_argument(combined_with(b, "Mul", 0.5));
    if (x && x == a)
        return x;
    x = gelu_argument(b);
    if (x && x == combined_with(a, "Mul", 0.5))
        return x;
    const Node *product = is_scalar_constant(b, 0.5) ? producer_if(a, "Mul") : NULL;
    for (int i = 0; i < 2; i++) {
        x = gelu_argument(node_input(product, i));
        if (x && x == other_input(product, node_input(product, i)))
            return x;
    }
    return NULL;
}

static bool is_hard_swish_gate(Context *c, const Node *gate)
{
    c->node = gate;
    return fabs(real_attribute(c, "alpha", 0.2) - 1.0 / 6) < 1e-7 &&
           real_attribute(c, "beta", 0.5) == 0.5;
}

static void rewrite_product(Context *c, const Graph *graph, Node *node)
{
    for (int i = 0; i < 2 && node_is(node, "Mul"); i++) {
        Slot *a = node_input(node, i), *b = other_input(node, a);
        if (!b)
            return;
        Slot *x = gelu_input(a, b);
        const Node *gate = producer_if(b, "HardSigmoid");
        if (x && x->graph == graph)
            become_activation(node, "Gelu", x);
        else if (node_input(producer_if(b, "Sigmoid"), 0) == a)
            become_activation(node, "Swish", a);
        else if (node_input(gate, 0) == a && is_hard_swish_gate(c, gate))
            become_activation(node, "HardSwish", a);
    }
}

static Value *constant_vector(const Slot *slot, int64_t length)
{
    Value *value = slot && slot->is_constant ? slot->value : NULL;
    return value && value->shape.ndim == 1 && value->shape.dims[0] == length ? value : NULL;
}

/* A constant that is no longer read goes at once, so that a load never holds two sets of weights.
 */
static void replace_input(Context *c, Program *program, const Graph *graph, Slot **input,
                          Value *value)
{
    Slot *old = *input;
    *input = slot_for_constant(c, program, graph, value);
    if (old && old->graph == graph && --old->uses == 0)
        slot_set(old, NULL);
}

/* The norm's node becomes the convolution, with scaled filters. */
static void fold_batch_norm(Context *c, Program *program, const Graph *graph, Node *norm)
{
    const Slot *between = node_input(norm, 0);
    const Node *conv = producer_if(between, "Conv");
    bool is_transposed = !conv;
    conv = conv ? conv : producer_if(between, "ConvTranspose");
    Slot *filter = node_input(conv, 1), *bias = node_input(conv, 2);
    if (!filter || between->graph != graph || only_reader(conv) != norm || !filter->is_constant ||
        filter->value->shape.ndim < 3 || !is_floating(filter->value->dtype))
        return;
    c->node = conv;
    if (is_transposed && int_attribute(c, "group", 1) != 1)
        return;
    c->node = norm;
    int64_t channels = filter->value->shape.dims[is_transposed];
    DataType dtype = filter->value->dtype, wide = dtype_real(dtype);
    Value *terms[5]; /* the bias; the norm's scale, bias, mean and variance */
    terms[0] = bias ? constant_vector(bias, channels) : value_scalar(c, wide, 0);
    for (int i = 1; i < 5; i++)
        terms[i] = constant_vector(node_input(norm, i), channels);
    for (int i = 0; i < 5; i++)
        if (int_attribute(c, "training_mode", 0) || !(terms[i] = value_cast(c, terms[i], wide)))
            return;

    Value *variance = value_plus(c, terms[4], real_attribute(c, "epsilon", 1e-5));
    Value *factor = value_div(c, terms[1], value_unary(c, POLYOP_UNARY_SQRT, variance));
    Value *shift = value_add(c, value_mul(c, value_sub(c, terms[0], terms[3]), factor), terms[2]);
    Value *scaled = value_mul(c, value_cast(c, filter->value, wide),
                              value_along(c, factor, is_transposed, filter->value->shape.ndim));
    Slot **inputs = norm->inputs, **outputs = norm->outputs;
    for (int i = 1; i < 5; i++)
        inputs[i]->uses -= inputs[i]->graph == graph;
    *norm = *conv;
    norm->inputs = inputs;
    norm->outputs = outputs;
    norm->input_count = norm->read_count = 3;
    inputs[0] = conv->inputs[0];
    inputs[1] = filter;
    inputs[2] = bias;
    replace_input(c, program, graph, &inputs[1], value_cast(c, scaled, dtype));
    replace_input(c, program, graph, &inputs[2], value_cast(c, shift, dtype));
}

static void reorder_constant_gates(Context *c, Program *program, const Graph *graph, Node *node)
{
    for (int i = 1; i <= 3; i++)
        if (node_input(node, i) && !node->inputs[i]->is_constant)
            return;
    for (int i = 1; i <= 3; i++)
        if (node_input(node, i))
            replace_input(c, program, graph, &node->inputs[i], reordered_gates(c, i));
    node->has_reordered_gates = true;
}

void rewrite_graph(Context *c, Program *program, Graph *graph)
{
    for (int i = 0; i < graph->node_count; i++) {
        Node *node = graph->nodes[i];
        Frame frame = frame_begin(c);
        c->node = node;
        if (node_is(node, "Mul"))
            rewrite_product(c, graph, node);
        else if (node_is(node, "BatchNormalization"))
            fold_batch_norm(c, program, graph, node);
        else if (node_is(node, "LSTM") || node_is(node, "GRU"))
            reorder_constant_gates(c, program, graph, node);
        c->node = NULL;
        frame_end(c, frame);
    }
}
