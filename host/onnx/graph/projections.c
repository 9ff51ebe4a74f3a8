/* A language model's products take the gate after them and the norm before them, so that a token
 * costs few launches. */
#include "onnx/graph/prepare.h"

#include "base/numbers.h"
#include "onnx/handlers/packed.h"

/* MatMulNBits, or a MatMul by a matrix of floats, with constant weights. */
static bool is_projection(const Node *node)
{
    const Value *weights = constant_of(node_input(node, PACKED_WEIGHTS));
    if (!weights || node->output_count != 1 || !node->outputs[0] || !node_input(node, 0))
        return false;
    return node_is(node, PACKED_PRODUCT) ||
           (node_is(node, "MatMul") && node->input_count == 2 && weights->shape.ndim == 2 &&
            is_floating(weights->dtype) && weights->dtype != TYPE_FLOAT64);
}

/* With a row for each output; NULL unless it is a constant that has. */
static Value *by_output(Context *c, const Node *node, int index)
{
    Value *value = constant_of(node_input(node, index));
    if (!value || node_is(node, "MatMul"))
        return value ? value_transpose(c, value, ORDER(1, 0)) : NULL;
    const Attribute *outputs = find_attribute(node, "N");
    int64_t rows = outputs && outputs->ints && outputs->count == 1 ? outputs->ints[0] : 0;
    if (rows < 1 || value_count(value) % rows != 0 || value_count(value) > MAX_ELEMENTS / 2)
        return NULL;
    return value_reshape(c, value,
                         index == PACKED_BIAS ? SHAPE(value_count(value))
                                              : SHAPE(rows, value_count(value) / rows));
}

static bool are_alike(Context *c, const Node *gate, const Node *up)
{
    static const char *const names[] = {"K", "N", "bits", "block_size"};
    bool are = is_projection(gate) && is_projection(up) && gate->handler == up->handler &&
               gate->inputs[0] == up->inputs[0] && !find_attribute(gate, "gated") &&
               !find_attribute(up, "gated");
    for (size_t i = 0; are && i < COUNT_OF(names); i++) {
        c->node = gate;
        int64_t own = int_attribute(c, names[i], -1);
        c->node = up;
        are = own == int_attribute(c, names[i], -1);
    }
    for (int i = PACKED_WEIGHTS; are && i <= PACKED_BIAS; i++) {
        const Value *first = by_output(c, gate, i), *second = by_output(c, up, i);
        are = first && second ? first->dtype == second->dtype &&
                                    shape_same_dims(&first->shape, &second->shape) &&
                                    gate->inputs[i]->uses == 1 && up->inputs[i]->uses == 1
                              : !node_input(gate, i) && !node_input(up, i);
    }
    return are;
}

static bool is_plain_swish(Context *c, const Node *node)
{
    c->node = node;
    return node && real_attribute(c, "alpha", 1) == 1;
}

void join_gate(Editor *e)
{
    Context *c = e->c;
    for (int side = 0; side < 2 && node_is(e->node, "Mul") && edit_output(e, 0); side++) {
        Node *swish = producer_if(edit_optional(e, side), "Swish");
        Slot *before = node_input(swish, 0), *factor = other_input(e->node, edit_optional(e, side));
        if (!before || !factor || before->graph != e->graph || factor->graph != e->graph ||
            only_reader(swish) != e->node || only_reader(before->producer) != swish ||
            only_reader(factor->producer) != e->node || !is_plain_swish(c, swish) ||
            !are_alike(c, before->producer, factor->producer))
            continue;
        const Node *gate = c->node = before->producer, *up = factor->producer;
        Slot *inputs[PACKED_BIAS + 1] = {gate->inputs[0]};
        for (int i = PACKED_WEIGHTS; i <= PACKED_BIAS; i++) {
            if (!node_input(gate, i))
                continue;
            inputs[i] = edit_constant(
                e, value_concat(c, (Value *[]){by_output(c, gate, i), by_output(c, up, i)}, 2, 0));
            edit_drop(e, gate->inputs[i]);
            edit_drop(e, up->inputs[i]);
        }
        edit_add(e, edit_output(e, 0), PACKED_PRODUCT, inputs, PACKED_BIAS + 1);
        edit_set_int(e, "gated", true);
        edit_set_int(e, "N", inputs[PACKED_WEIGHTS]->value->shape.dims[0]);
        edit_inherit(e, gate);
    }
}

void join_norm(Editor *e)
{
    Context *c = e->c;
    const Node *norm =
        is_projection(e->node) ? producer_if(edit_input(e, 0), "RMSNormalization") : NULL;
    const Value *scale = constant_of(node_input(norm, 1));
    if (!norm || !scale || only_reader(norm) != e->node || edit_input(e, 0)->graph != e->graph ||
        !node_input(norm, 0) || scale->shape.ndim != 1 || !is_floating(scale->dtype) ||
        value_count(scale) == 1)
        return;
    c->node = norm;
    double epsilon = real_attribute(c, "epsilon", 1e-5);
    if (int_attribute(c, "axis", -1) != -1)
        return;
    c->node = e->node;
    Slot *inputs[PACKED_NORM + 1] = {norm->inputs[0], [PACKED_NORM] = norm->inputs[1]};
    for (int i = PACKED_WEIGHTS; i <= PACKED_BIAS; i++)
        inputs[i] = edit_optional(e, i);
    if (node_is(e->node, "MatMul")) {
        inputs[PACKED_WEIGHTS] = edit_constant(e, by_output(c, e->node, PACKED_WEIGHTS));
        edit_drop(e, edit_input(e, PACKED_WEIGHTS));
    }
    edit_add(e, edit_output(e, 0), PACKED_PRODUCT, inputs, PACKED_NORM + 1);
    edit_set_real(e, "epsilon", epsilon);
    edit_inherit(e, e->node);
}
