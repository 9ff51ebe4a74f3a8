#include "onnx/graph/prepare.h"

#include "base/words.h"
#include "onnx/handlers/handlers.h"

#include <string.h>

enum {
    MAX_PROJECTIONS = 3
};

static bool is_any_of(const char *operations, const char *operation)
{
    return operation && words_find(operations, operation, strlen(operation)) >= 0;
}

static bool reads_slices(const Node *node)
{
    return is_any_of("Attention, RotaryEmbedding",
                     node->step ? node->step->operation : node->operation);
}

/* What makes a slot's elements, before they are relabelled; NULL for an input or a constant. */
static Node *source_of(const Slot *slot)
{
    while (slot && !slot->is_constant && slot->producer &&
           is_any_of("Identity, Reshape, Squeeze, Transpose, Unsqueeze", slot->producer->operation))
        slot = node_input(slot->producer, 0);
    return slot && !slot->is_constant ? slot->producer : NULL;
}

/* A product with constant weights, and perhaps a bias. */
typedef struct {
    Node *product;
    Slot *weights, *bias, *result;
} Projection;

static bool is_own_weight(const Graph *graph, const Slot *slot, int rank)
{
    return slot && slot->graph == graph && slot->is_constant && slot->uses == 1 &&
           !slot->value->items && slot->value->shape.ndim == rank &&
           is_floating(slot->value->dtype);
}

/* The product is NULL unless the node ends one. */
static Projection projection_at(const Graph *graph, Node *last)
{
    if (!last || last->step || last->output_count != 1 || !last->outputs[0] ||
        last->outputs[0]->graph != graph)
        return (Projection){0};
    Projection found = {node_is(last, "MatMul") ? last : NULL, .result = last->outputs[0]};
    for (int i = 0; i < 2 && node_is(last, "Add") && !found.product; i++) {
        found.bias = other_input(last, node_input(last, i));
        found.product = producer_if(node_input(last, i), "MatMul");
        if (only_reader(found.product) != last || !is_own_weight(graph, found.bias, 1))
            found.product = NULL;
    }
    found.weights = node_input(found.product, 1);
    bool is_sound =
        is_own_weight(graph, found.weights, 2) && node_input(found.product, 0) &&
        (!found.bias || (value_count(found.bias->value) == found.weights->value->shape.dims[1] &&
                         found.bias->value->dtype == found.weights->value->dtype));
    return is_sound ? found : (Projection){0};
}

static bool can_merge(const Projection *one, const Projection *other)
{
    if (!one->weights || !other->weights)
        return false;
    const Value *first = one->weights->value, *second = other->weights->value;
    return one->product != other->product && one->product->inputs[0] == other->product->inputs[0] &&
           first->dtype == second->dtype && first->shape.dims[0] == second->shape.dims[0] &&
           value_count(first) + value_count(second) < MAX_ELEMENTS / 2;
}

static Slot *joined(Context *c, Program *program, const Graph *graph, const Projection *parts,
                    int count, bool of_biases)
{
    Frame frame = frame_begin(c);
    Value *values[MAX_PROJECTIONS];
    for (int i = 0; i < count; i++) {
        const Value *weights = parts[i].weights->value;
        values[i] = !of_biases ? parts[i].weights->value
                    : parts[i].bias
                        ? parts[i].bias->value
                        : value_filled(c, weights->dtype, SHAPE(weights->shape.dims[1]), 0);
    }
    Slot *whole = slot_for_constant(c, program, graph, value_concat(c, values, count, !of_biases));
    for (int i = 0; i < count; i++)
        if (!of_biases || parts[i].bias)
            slot_set(of_biases ? parts[i].bias : parts[i].weights, NULL);
    withdraw_values(c, &whole, 1);
    frame_end(c, frame);
    return whole;
}

/* Adds the nodes that take the projections' place. */
static void merge(Context *c, Program *program, Graph *graph, const Projection *parts, int count)
{
    c->node = parts->product;
    int64_t *widths = ALLOCATE(c, &program->arena, int64_t, count + 1);
    bool has_bias = false;
    for (int i = 0; i < count; i++) {
        widths[i] = parts[i].weights->value->shape.dims[1];
        has_bias |= parts[i].bias != NULL;
    }
    widths[count] = -1;
    Slot *bias = has_bias ? joined(c, program, graph, parts, count, true) : NULL;
    Slot *operands[] = {parts->product->inputs[0], joined(c, program, graph, parts, count, false)};
    Slot *whole = graph_add(c, program, graph, "MatMul", operands, 2, 1)->outputs[0];
    if (bias)
        whole = graph_add(c, program, graph, "Add", (Slot *[]){whole, bias}, 2, 1)->outputs[0];
    Node *split = graph_add(c, program, graph, "Split", &whole, 1, count);
    split->attribute_count = 2;
    split->attributes = ALLOCATE(c, &program->arena, Attribute, 2);
    split->attributes[0] = (Attribute){"split", count, .ints = widths};
    split->attributes[1] = (Attribute){"axis", 1, .ints = widths + count};
    for (int i = 0; i < count; i++) {
        parts[i].result->producer->outputs[0] = NULL;
        (split->outputs[i] = parts[i].result)->producer = split;
    }
    c->node = NULL;
}

/* Of the projections that one attention reads, those of one input become one. */
static void merge_projections(Context *c, Program *program, Graph *graph, Node *const *nodes,
                              int count)
{
    Projection found[MAX_PROJECTIONS];
    int found_count = 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < nodes[i]->input_count && found_count < MAX_PROJECTIONS; j++) {
            found[found_count] = projection_at(graph, source_of(nodes[i]->inputs[j]));
            bool is_new = found[found_count].weights != NULL;
            for (int earlier = 0; earlier < found_count; earlier++)
                is_new &= found[earlier].product != found[found_count].product;
            found_count += is_new;
        }
    for (int first = 0; first + 1 < found_count; first++) {
        Projection alike[MAX_PROJECTIONS] = {found[first]};
        int alike_count = 1;
        for (int i = first + 1; i < found_count; i++)
            if (can_merge(alike, &found[i]))
                alike[alike_count++] = found[i];
        if (alike_count > 1) {
            merge(c, program, graph, alike, alike_count);
            return;
        }
    }
}

void prepare_heads(Context *c, Program *program, Graph *graph)
{
    int count = graph->node_count;
    for (int i = 0; i < count; i++) {
        Node *node = graph->nodes[i];
        if (reads_slices(node) && (!node->step || node == node->step->nodes[0]))
            merge_projections(c, program, graph, node->step ? node->step->nodes : &node,
                              node->step ? node->step->node_count : 1);
    }
    if (graph->node_count > count) {
        graph_sort(c, graph);
        graph_prune(graph);
    }
    /* Any other slice is a copy, so that the whole can go. */
    for (int i = 0; i < graph->node_count; i++)
        for (int j = 0; reads_slices(graph->nodes[i]) && j < graph->nodes[i]->input_count; j++) {
            Node *source = source_of(graph->nodes[i]->inputs[j]);
            if (source && is_any_of("Gather, Slice, Split", source->operation))
                source->slices_in_place = true;
        }
}
