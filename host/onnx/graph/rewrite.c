#include "onnx/graph/prepare.h"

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

/* The x for which the slot is erf(x / sqrt(2)), or NULL. */
static Slot *exact_gelu_argument(const Slot *slot)
{
    const Slot *scaled = node_input(producer_if(slot, "Erf"), 0);
    const Node *division = producer_if(scaled, "Div");
    if (is_scalar_constant(node_input(division, 1), sqrt(2)))
        return node_input(division, 0);
    return combined_with(scaled, "Mul", sqrt(0.5));
}

static bool is_cube_of(const Slot *slot, const Slot *x)
{
    const Node *power = producer_if(slot, "Pow");
    if (power)
        return node_input(power, 0) == x && is_scalar_constant(node_input(power, 1), 3);
    const Slot *square = other_input(producer_if(slot, "Mul"), x);
    return square && other_input(producer_if(square, "Mul"), x) == x;
}

/* The x for which the slot is tanh(sqrt(2 / pi) (x + 0.044715 x^3)), or NULL. */
static Slot *approximate_gelu_argument(const Slot *slot)
{
    const Slot *scaled = node_input(producer_if(slot, "Tanh"), 0);
    const Node *sum = producer_if(combined_with(scaled, "Mul", 0.7978845608028654), "Add");
    for (int i = 0; i < 2; i++) {
        Slot *x = node_input(sum, i);
        if (is_cube_of(combined_with(other_input(sum, x), "Mul", 0.044715), x))
            return x;
    }
    return NULL;
}

/* The x for which a b is x (1 + f(x)) / 2, or NULL. Exporters put the half in any of three places.
 */
static Slot *gelu_input(const Slot *a, const Slot *b, Slot *(*argument_of_f)(const Slot *))
{
    Slot *x = argument_of_f(combined_with(combined_with(b, "Mul", 0.5), "Add", 1));
    if (x && x == a)
        return x;
    x = argument_of_f(combined_with(b, "Add", 1));
    if (x && x == combined_with(a, "Mul", 0.5))
        return x;
    const Node *product = is_scalar_constant(b, 0.5) ? producer_if(a, "Mul") : NULL;
    for (int i = 0; i < 2; i++) {
        x = argument_of_f(combined_with(node_input(product, i), "Add", 1));
        if (x && x == other_input(product, node_input(product, i)))
            return x;
    }
    return NULL;
}

static void become_approximate_gelu(Context *c, Program *program, Node *node, Slot *x)
{
    static const char *const method = "tanh";
    become_activation(node, "Gelu", x);
    node->attributes = ALLOCATE(c, &program->arena, Attribute, 1);
    node->attributes[0] = (Attribute){.name = "approximate", .count = 1, .texts = &method};
    node->attribute_count = 1;
}

static bool is_hard_swish_gate(Context *c, const Node *gate)
{
    c->node = gate;
    return fabs(real_attribute(c, "alpha", 0.2) - 1.0 / 6) < 1e-7 &&
           real_attribute(c, "beta", 0.5) == 0.5;
}

static void rewrite_product(Context *c, Program *program, const Graph *graph, Node *node)
{
    for (int i = 0; i < 2 && node_is(node, "Mul"); i++) {
        Slot *a = node_input(node, i), *b = other_input(node, a);
        if (!b)
            return;
        Slot *x = gelu_input(a, b, exact_gelu_argument);
        Slot *rough_x = gelu_input(a, b, approximate_gelu_argument);
        const Node *gate = producer_if(b, "HardSigmoid");
        if (x && x->graph == graph)
            become_activation(node, "Gelu", x);
        else if (rough_x && rough_x->graph == graph)
            become_approximate_gelu(c, program, node, rough_x);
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

static bool is_all_finite(Context *c, Value *x)
{
    Value *sizes = value_unary(c, POLYOP_UNARY_ABS, x);
    return isfinite(
        value_real(c, value_reduce(c, POLYOP_BINARY_MAX, sizes, axes_from(0, x->shape.ndim))));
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
        if (batch_norm_trains(c) || !(terms[i] = value_cast(c, terms[i], wide)))
            return;

    Value *variance = value_plus(c, terms[4], real_attribute(c, "epsilon", 1e-5));
    Value *factor = value_div(c, terms[1], value_unary(c, POLYOP_UNARY_SQRT, variance));
    Value *shift = value_add(c, value_mul(c, value_sub(c, terms[0], terms[3]), factor), terms[2]);
    Value *scaled = value_mul(c, value_cast(c, filter->value, wide),
                              value_along(c, factor, is_transposed, filter->value->shape.ndim));
    scaled = value_cast(c, scaled, dtype);
    shift = value_cast(c, shift, dtype);
    /* Infinite terms of both signs would sum to NaN, where the norm gives an infinity. */
    if (!is_all_finite(c, scaled) || !is_all_finite(c, shift))
        return;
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
    replace_input(c, program, graph, &inputs[1], scaled);
    replace_input(c, program, graph, &inputs[2], shift);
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
            rewrite_product(c, program, graph, node);
        else if (node_is(node, "BatchNormalization"))
            fold_batch_norm(c, program, graph, node);
        else if (node_is(node, "LSTM") || node_is(node, "GRU"))
            reorder_constant_gates(c, program, graph, node);
        withdraw_values(c, node->inputs, node->input_count);
        c->node = NULL;
        frame_end(c, frame);
    }
}
