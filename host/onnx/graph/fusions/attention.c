/* Attention as exporters spell it out:
 *
 *     [Mul] [Mul] MatMul, {Mul | Div | Add | Where | Cast}, Softmax, [IsNaN Where] {Cast}, MatMul
 *
 * The first two scale the queries and the keys. Transposes around it are free, and are left alone.
 */
#include "onnx/graph/fusions/fusions.h"

#include "onnx/exec/execute.h"
#include "onnx/exec/watch.h"
#include "onnx/handlers/handlers.h"

#include <math.h>

typedef struct {
    Value *query, *key, *value;
    Masking masking;
    Shape scores;
    double scale;
} Attention;

/* One operand of the first product, without a scalar that multiplies it. */
static Value *unscaled_operand(Context *c, const Step *step, const Slot *slot, double *scale)
{
    const Node *scaling = slot->producer;
    if (scaling && scaling->step == step) {
        for (int i = 0; i < 2; i++) {
            const Slot *x = scaling->inputs[i];
            Value *factor = scaling->inputs[1 - i]->value;
            if (is_host_scalar(factor, x->value->shape.ndim) && factor->dtype == x->value->dtype) {
                *scale *= value_real(c, factor);
                return watch_read(c, x, c->float16);
            }
        }
        execute_node(c, scaling);
    }
    return watch_read(c, slot, c->float16);
}

static bool operands_fit(Attention *a)
{
    const Shape *q = &a->query->shape, *k = &a->key->shape, *v = &a->value->shape;
    int rank = q->ndim, last = rank - 1;
    if (rank < 2 || rank > 4 || k->ndim != rank || v->ndim != rank ||
        !is_floating(a->query->dtype) || a->key->dtype != a->query->dtype ||
        a->value->dtype != a->query->dtype)
        return false;
    for (int i = 0; i < rank - 2; i++)
        if (k->dims[i] != v->dims[i] ||
            (k->dims[i] != q->dims[i] && (k->dims[i] != 1 || i < rank - 3)))
            return false;
    a->scores = *q;
    a->scores.dims[last] = k->dims[last];
    return q->dims[last] == k->dims[last - 1] && k->dims[last] == v->dims[last - 1] &&
           value_count(a->query) > 0 && value_count(a->value) > 0;
}

static bool covers_scores(const Attention *a, const Value *mask, DataType dtype)
{
    Shape both;
    return mask && mask->dtype == dtype && shape_broadcast(&a->scores, &mask->shape, &both) &&
           shape_same_dims(&both, &a->scores);
}

/* The kernel has one choice and then one addition. Any more choices go into the addends, with the
 * scores that they replace made 0. */
static bool take_choice(Context *c, Attention *a, const Slot *scores)
{
    bool keeps_where_true = node_input(c->node, 1) == scores;
    Value *condition = input(c, 0), *fill = input(c, keeps_where_true ? 2 : 1);
    if (!covers_scores(a, condition, TYPE_BOOL) || !covers_scores(a, fill, a->query->dtype))
        return false;
    Masking *masking = &a->masking;
    Value *keeps = keeps_where_true ? condition : value_not(c, condition);
    if (!masking->keeps && !masking->addends && is_host_scalar(fill, a->scores.ndim)) {
        *masking = (Masking){.keeps = keeps, .fill = value_real(c, fill)};
        return true;
    }
    Value *zero = value_scalar(c, fill->dtype, 0),
          *earlier = masking->addends ? masking->addends : zero;
    if (masking->keeps && masking->fill != 0)
        earlier = value_where(c, masking->keeps, earlier, value_plus(c, earlier, masking->fill));
    *masking = (Masking){
        .keeps = masking->keeps ? value_binary(c, POLYOP_BINARY_AND, masking->keeps, keeps) : keeps,
        .addends = value_where(c, keeps, earlier, fill)};
    return true;
}

/* c->node stands between the two products, and reads `scores`. */
static bool take_stage(Context *c, Attention *a, const Slot *scores)
{
    const Node *node = c->node;
    Value *other = other_value(c, node, scores);
    int rank = a->scores.ndim;
    if (node_is(node, "Cast"))
        return type_attribute(c, "to", TYPE_BOOL) == a->query->dtype;
    if (node_is(node, "Softmax"))
        return axis_attribute(c, c->opset < 13 ? 1 : -1, rank) == rank - 1;
    if (node_is(node, "Where") && node_is(scores->producer, "IsNaN"))
        return a->masking.is_guarded = is_host_scalar(input(c, 1), rank);
    if (node_is(node, "Where"))
        return take_choice(c, a, scores);
    Value **addends = &a->masking.addends;
    if (node_is(node, "Add") && covers_scores(a, other, a->query->dtype)) {
        *addends = *addends ? value_add(c, *addends, other) : other;
        return true;
    }
    if ((node_is(node, "Mul") || node_is(node, "Div")) && !*addends && !a->masking.keeps &&
        is_host_scalar(other, rank)) {
        a->scale *= node_is(node, "Mul") ? value_real(c, other) : 1 / value_real(c, other);
        return true;
    }
    return node_is(node, "IsNaN");
}

/* c->float16 is off meanwhile, as masks hold numbers that float16 does not. */
static bool take_stages(Context *c, Attention *a, const Step *step, int first)
{
    bool float16 = c->float16, fits = true;
    c->float16 = false;
    for (int index = first; fits && index < step->node_count - 1; index++) {
        c->node = step->nodes[index];
        fits = take_stage(c, a, step->nodes[index - 1]->outputs[0]);
    }
    Masking *masking = &a->masking;
    if (fits && masking->keeps && masking->addends) {
        Shape both = broadcast_shapes(c, &masking->keeps->shape, &masking->addends->shape);
        masking->keeps = value_broadcast(c, masking->keeps, both);
        masking->addends = value_broadcast(c, masking->addends, both);
    }
    masking->is_literal = true;
    c->float16 = float16;
    return fits;
}

static Value *with_four_axes(Context *c, Value *x)
{
    while (x->shape.ndim < 4)
        x = value_unsqueeze(c, x, 0);
    return x;
}

static int run_attention(Context *c, const Step *step)
{
    int index = 0, last = step->node_count - 1;
    while (!node_is(step->nodes[index], "MatMul"))
        index++;
    const Node *product = step->nodes[index];
    Attention a = {.value = watch_read(c, step->nodes[last]->inputs[1], c->float16), .scale = 1};
    double query_scale = 1;
    a.query = unscaled_operand(c, step, product->inputs[0], &query_scale);
    a.key = unscaled_operand(c, step, product->inputs[1], &query_scale);
    if (!operands_fit(&a) || !take_stages(c, &a, step, index + 1) || !isnormal((float)a.scale) ||
        !isnormal((float)query_scale))
        return 0;
    a.masking.query_scale = query_scale;
    Value *key = value_transpose(c, with_four_axes(c, a.key), ORDER(0, 1, 3, 2));
    Value *y = value_attention(c, with_four_axes(c, a.query), key, with_four_axes(c, a.value),
                               a.masking, (PolyopAttentionOptions){.scale = a.scale});
    a.scores.dims[a.scores.ndim - 1] = y->shape.dims[3];
    slot_set(step->nodes[last]->outputs[0], value_reshape(c, y, a.scores));
    return step->node_count;
}

static bool is_score_stage(const Node *node, const Slot *scores)
{
    if (node_is(node, "Where"))
        return node->input_count == 3 && node->inputs[0] != scores;
    if (node_is(node, "Add") || node_is(node, "Mul"))
        return other_input(node, scores);
    return node_input(node, 0) == scores &&
           (node_is(node, "Cast") || (node_is(node, "Div") && other_input(node, scores)));
}

/* Where(IsNaN(p), 0, p) clears the rows that are masked whole. */
static Node *add_guard(Step *step, Node *softmax)
{
    const Slot *weights = softmax->outputs[0];
    Node *test = weights && weights->uses == 2 ? weights->reader : NULL,
         *choice = only_reader(test);
    bool is_guard = test && node_is(test, "IsNaN") && node_input(test, 0) == weights &&
                    node_is(choice, "Where") && node_input(choice, 0) == test->outputs[0] &&
                    is_single_constant(node_input(choice, 1), 0) &&
                    node_input(choice, 2) == weights;
    if (!is_guard)
        return softmax;
    return step_add(step, test) && step_add(step, choice) ? choice : NULL;
}

static bool is_matmul(const Node *node)
{
    return node_is(node, "MatMul") && node->input_count == 2 && node->inputs[0] && node->inputs[1];
}

bool match_attention(Node *first, Step *step)
{
    if (!is_matmul(first))
        return false;
    for (int i = 0; i < 2; i++) {
        Node *scaling = producer_if(first->inputs[i], "Mul");
        if (only_reader(scaling) == first && other_input(scaling, node_input(scaling, 0)))
            step_add(step, scaling);
    }
    Node *last = first;
    while (step_add(step, last) && !node_is(last, "Softmax")) {
        Node *next = only_reader(last);
        if (!next || !(is_score_stage(next, last->outputs[0]) ||
                       (node_is(next, "Softmax") && node_input(next, 0) == last->outputs[0])))
            return false;
        last = next;
    }
    if (step->node_count == 0 || step->nodes[step->node_count - 1] != last ||
        !(last = add_guard(step, last)))
        return false;
    Node *next = only_reader(last);
    while (node_is(next, "Cast") && node_input(next, 0) == last->outputs[0] &&
           step_add(step, next)) {
        last = next;
        next = only_reader(last);
    }
    step->fused = run_attention;
    step->is_one_operator = true;
    step->operation = "Attention";
    return is_matmul(next) && next->inputs[0] == last->outputs[0] && step_add(step, next);
}
