/* Products in the QDQ form. With quantised activations they become products of integers, and with
 * floating ones their weights stay packed. */
#include "onnx/graph/prepare.h"

#include "base/numbers.h"

static bool is_of_bytes(const Value *value)
{
    return value && (value->dtype == TYPE_INT8 || value->dtype == TYPE_UINT8);
}

bool dequantizes_weights(const Node *node)
{
    const Value *x = node_is(node, "DequantizeLinear") ? constant_of(node_input(node, 0)) : NULL;
    return is_of_bytes(x) && x->shape.ndim >= 2;
}

static int64_t int_of(Editor *e, const Node *node, const char *name, int64_t otherwise)
{
    e->c->node = node;
    int64_t value = int_attribute(e->c, name, otherwise);
    e->c->node = e->node;
    return value;
}

/* The inputs of a node that quantises or dequantises. */
typedef struct {
    Slot *x, *scale, *zero;
    const Node *node; /* NULL unless the last two are constants of the usual types */
} Conversion;

static Conversion conversion_of(Editor *e, const Node *node)
{
    Conversion found = {node_input(node, 0), node_input(node, 1), node_input(node, 2), node};
    const Value *scale = constant_of(found.scale), *zero = constant_of(found.zero);
    bool is_usual =
        found.x && scale && is_floating(scale->dtype) && scale->dtype != TYPE_FLOAT64 &&
        (!found.zero || (is_of_bytes(zero) && value_count(zero) == value_count(scale))) &&
        !int_of(e, node, "precision", 0) && !int_of(e, node, "output_dtype", 0);
    found.node = is_usual ? node : NULL;
    return found;
}

static bool is_for_whole_bytes(Conversion conversion)
{
    const Slot *x = conversion.x;
    return conversion.node && value_count(conversion.scale->value) == 1 &&
           (conversion.zero || node_is(conversion.node, "QuantizeLinear") ||
            (x->has_type && is_of_bytes(&(Value){.dtype = x->type})) ||
            (node_is(x->producer, "QuantizeLinear") && !node_input(x->producer, 2) &&
             !find_attribute(x->producer, "output_dtype")));
}

static int axis_of(Editor *e, Conversion weights)
{
    int64_t axis = int_of(e, weights.node, "axis", 1), rank = weights.x->value->shape.ndim;
    return (int)clamp(axis < 0 ? axis + rank : axis, -1, rank);
}

static bool is_for_channels(Editor *e, Conversion weights, int channel_axis)
{
    const Value *scale = weights.scale->value;
    return value_count(scale) == 1 ||
           (!int_of(e, weights.node, "block_size", 0) && axis_of(e, weights) == channel_axis &&
            scale->shape.ndim == 1 &&
            value_count(scale) == weights.x->value->shape.dims[channel_axis]);
}

static void join_integers(Editor *e, Conversion x, Conversion weights, Slot *bias,
                          bool is_transposed)
{
    Node *next = only_reader(e->node);
    bool rectifies =
        node_is(next, "Relu") && next->outputs[0] && next->outputs[0]->graph == e->graph;
    Node *last = rectifies ? next : e->node, *after = only_reader(last);
    Conversion y = conversion_of(e, node_is(after, "QuantizeLinear") ? after : NULL);
    bool quantizes = is_for_whole_bytes(y) && y.x == last->outputs[0] &&
                     !after->outputs[0]->narrow && value_real(e->c, y.scale->value) > 0;
    ADD_NODE(e, (quantizes ? after : last)->outputs[0],
             node_is(e->node, "Conv") ? "QLinearConv" : "QLinearMatMul", x.x, x.scale, x.zero,
             weights.x, weights.scale, weights.zero, quantizes ? y.scale : NULL,
             quantizes ? y.zero : NULL, bias);
    edit_set_int(e, "relu", rectifies);
    edit_set_int(e, "transB", is_transposed);
    edit_inherit(e, e->node);
}

/* As [channels, the rest]. */
static Value *by_channel(Context *c, Value *terms, int channel_axis)
{
    if (terms->shape.ndim != 2)
        return value_reshape(c, terms, SHAPE(value_count(terms), 1));
    return value_move_axis(c, terms, channel_axis, 0);
}

static bool is_in_blocks(Editor *e, Conversion weights, int channel_axis, int64_t block)
{
    Shape blocks = weights.x->value->shape;
    blocks.dims[!channel_axis] =
        block > 0 ? ceil_div(blocks.dims[!channel_axis], MIN(block, MAX_ELEMENTS)) : -1;
    return block <= MAX_ELEMENTS && axis_of(e, weights) == !channel_axis &&
           shape_same_dims(&blocks, &weights.scale->value->shape);
}

static void join_packed(Editor *e, Conversion weights, Slot *bias, int channel_axis)
{
    Context *c = e->c;
    int64_t block =
        value_count(weights.scale->value) > 1 ? int_of(e, weights.node, "block_size", 0) : 0;
    if (!is_for_channels(e, weights, channel_axis) &&
        !is_in_blocks(e, weights, channel_axis, block))
        return;
    int bits = weights.x->narrow ? weights.x->narrow->bits : 8;
    Value *values = by_channel(c, weights.x->value, channel_axis),
          *scales = by_channel(c, weights.scale->value, channel_axis);
    Value *zeros = weights.zero                  ? by_channel(c, weights.zero->value, channel_axis)
                   : values->dtype == TYPE_UINT8 ? value_filled(c, TYPE_UINT8, scales->shape, 0)
                                                 : NULL;
    Slot *packed = edit_constant(e, value_packed(c, values, bits)),
         *of_scales = edit_constant(e, scales);
    Slot *of_zeros = edit_constant(e, zeros ? value_packed(c, zeros, bits) : NULL);
    ADD_NODE(e, edit_output(e, 0), "com.microsoft.MatMulNBits", edit_input(e, 0), packed, of_scales,
             of_zeros, NULL, bias);
    edit_set_int(e, "bits", bits);
    edit_set_int(e, "block_size", block);
    edit_set_int(e, "N", values->shape.dims[0]);
    edit_set_int(e, "K", values->shape.dims[1]);
    if (weights.node->outputs[0]->uses == 1)
        edit_drop(e, weights.x);
}

/* GatherBlockQuantized takes bytes with their values packed, and keeps its table so. */
static void pack_table(Editor *e)
{
    Context *c = e->c;
    Slot *table = edit_optional(e, 0), *zero = edit_optional(e, 3);
    Value *values = constant_of(table), *scales = constant_of(edit_optional(e, 2)),
          *zeros = constant_of(zero);
    if (!is_of_bytes(values) || !table->narrow || values->shape.ndim != 2 ||
        values->shape.dims[1] % 4 != 0 || !scales ||
        (zero && (!is_of_bytes(zeros) || zeros->shape.ndim != 2)) || scales->shape.ndim != 2 ||
        int_attribute(c, "gather_axis", 0) % 2 != 0 ||
        int_attribute(c, "quantize_axis", 1) % 2 == 0)
        return;
    int bits = table->narrow->bits;
    if (!zeros && values->dtype == TYPE_UINT8)
        zeros = value_filled(c, TYPE_UINT8, scales->shape, 0);
    Slot *packed = edit_constant(e, value_packed(c, values, bits));
    Slot *of_zeros = edit_constant(e, zeros ? value_packed(c, zeros, bits) : NULL);
    ADD_NODE(e, edit_output(e, 0), e->node->operation, packed, edit_input(e, 1), edit_input(e, 2),
             of_zeros);
    edit_set_int(e, "bits", bits);
    edit_inherit(e, e->node);
    edit_drop(e, table);
}

static bool is_plain_bias(const Slot *bias, int64_t channels)
{
    const Value *value = constant_of(bias);
    return !bias || (value && value->shape.ndim == 1 && value_count(value) == channels &&
                     is_floating(value->dtype));
}

void join_quantized(Editor *e)
{
    Context *c = e->c;
    if (node_is(e->node, "com.microsoft.GatherBlockQuantized") && edit_output(e, 0))
        pack_table(e);
    Node *source = node_is_any(e->node, "Conv, Gemm, MatMul")
                       ? producer_if(edit_optional(e, 1), "DequantizeLinear")
                       : NULL;
    if (!source || !dequantizes_weights(source) || e->node->output_count != 1 ||
        !edit_optional(e, 0))
        return;
    Conversion weights = conversion_of(e, source),
               x = conversion_of(e, producer_if(edit_input(e, 0), "DequantizeLinear"));
    bool is_convolution = node_is(e->node, "Conv"), is_transposed = int_attribute(c, "transB", 0);
    int channel_axis = !is_convolution && !is_transposed;
    const Value *values = weights.x->value;
    Slot *bias = edit_optional(e, 2);
    if (!weights.node || (!is_convolution && values->shape.ndim != 2) || value_count(values) == 0 ||
        (weights.zero && weights.zero->value->dtype != values->dtype) ||
        !is_plain_bias(bias, values->shape.dims[channel_axis]) || int_attribute(c, "transA", 0) ||
        real_attribute(c, "alpha", 1) != 1 || real_attribute(c, "beta", 1) != 1)
        return;
    if (edit_input(e, 0)->graph == e->graph && is_for_whole_bytes(x) &&
        is_for_channels(e, weights, channel_axis))
        join_integers(e, x, weights, bias, is_transposed);
    else if (!is_convolution)
        join_packed(e, weights, bias, channel_axis);
}
