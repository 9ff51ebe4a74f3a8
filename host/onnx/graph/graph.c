#include "onnx/graph/graph.h"

#include "base/words.h"
#include "onnx/handlers/handlers.h"

#include <math.h>
#include <string.h>

Slot *slot_create(Context *c, Program *program, const Graph *graph, const char *name)
{
    Slot *slot = ALLOCATE(c, &program->arena, Slot, 1);
    *slot = (Slot){copy_text(c, &program->arena, name), graph, .next = program->slots};
    program->slots = slot;
    return slot;
}

Slot *slot_for_constant(Context *c, Program *program, const Graph *graph, Value *value)
{
    Slot *slot = slot_create(c, program, graph, "");
    slot->is_constant = true;
    slot_set(slot, value);
    return slot;
}

void slot_set(Slot *slot, Value *value)
{
    Value *old = slot->value;
    slot->value = value_retain(value);
    slot->uses_left = slot->uses;
    value_release(old);
}

Node *graph_add(Context *c, Program *program, Graph *graph, const char *operation,
                Slot *const *inputs, int input_count, int output_count)
{
    if (graph->spare_count == 0) {
        graph->spare_count = graph->node_count / 2 + 1;
        Node **nodes = ALLOCATE(c, &program->arena, Node *, graph->node_count + graph->spare_count);
        graph->nodes = memcpy(nodes, graph->nodes, (size_t)graph->node_count * sizeof *nodes);
    }
    Node *node = graph->nodes[graph->node_count++] = ALLOCATE(c, &program->arena, Node, 1);
    graph->spare_count--;
    *node = (Node){c->node->name,
                   operation,
                   find_handler(operation),
                   ALLOCATE(c, &program->arena, Slot *, input_count),
                   ALLOCATE(c, &program->arena, Slot *, output_count),
                   input_count,
                   output_count,
                   .read_count = input_count,
                   .origin = node_origin(c->node)};
    memcpy(node->inputs, inputs, (size_t)input_count * sizeof *inputs);
    for (int i = 0; i < output_count; i++)
        (node->outputs[i] = slot_create(c, program, graph, ""))->producer = node;
    return node;
}

static bool is_own(const Graph *graph, const Slot *slot)
{
    return slot && slot->graph == graph;
}

/* Depth first, with a stack of its own, as a chain of nodes may be very long. */
void graph_sort(Context *c, Graph *graph)
{
    enum {
        UNSEEN,
        OPEN,
        PLACED
    };
    typedef struct {
        Node *node;
        int next_input;
    } Visit;
    Visit *stack = SCRATCH(c, Visit, graph->node_count);
    Node **sorted = SCRATCH(c, Node *, graph->node_count);
    int placed = 0;
    for (int i = 0; i < graph->node_count; i++)
        graph->nodes[i]->mark = UNSEEN;
    for (int i = 0; i < graph->node_count; i++) {
        int depth = 0;
        if (graph->nodes[i]->mark == UNSEEN)
            stack[depth++] = (Visit){graph->nodes[i], 0};
        while (depth > 0) {
            Visit *top = &stack[depth - 1];
            top->node->mark = OPEN;
            if (top->next_input == top->node->read_count) {
                top->node->mark = PLACED;
                sorted[placed++] = top->node;
                depth--;
                continue;
            }
            const Slot *slot = top->node->inputs[top->next_input++];
            if (!is_own(graph, slot) || !slot->producer || slot->producer->mark == PLACED)
                continue;
            REQUIRE(c, slot->producer->mark == UNSEEN,
                    "the graph has a cycle: \"%s\" depends on itself", slot->name);
            stack[depth++] = (Visit){slot->producer, 0};
        }
    }
    memcpy(graph->nodes, sorted, (size_t)placed * sizeof *sorted);
}

static void count_uses(const Graph *graph, Slot *const *slots, int count, Node *reader)
{
    for (int i = 0; i < count; i++)
        if (is_own(graph, slots[i])) {
            slots[i]->uses_left = ++slots[i]->uses;
            slots[i]->reader = reader;
        }
}

static void forget_uses(const Graph *graph, Slot *const *slots, int count)
{
    for (int i = 0; i < count; i++)
        if (is_own(graph, slots[i]))
            slots[i]->uses = 0;
}

void graph_prune(Graph *graph)
{
    for (int i = 0; i < graph->node_count; i++) {
        forget_uses(graph, graph->nodes[i]->inputs, graph->nodes[i]->read_count);
        forget_uses(graph, graph->nodes[i]->outputs, graph->nodes[i]->output_count);
    }
    forget_uses(graph, graph->outputs, graph->output_count);
    forget_uses(graph, graph->inputs, graph->input_count);
    count_uses(graph, graph->outputs, graph->output_count, NULL);
    int first = graph->node_count;
    for (int i = graph->node_count - 1; i >= 0; i--) {
        Node *node = graph->nodes[i];
        bool is_needed = false;
        for (int j = 0; j < node->output_count; j++)
            is_needed |=
                node->outputs[j] && node->outputs[j]->uses && !node->outputs[j]->is_constant;
        if (is_needed) {
            count_uses(graph, node->inputs, node->read_count, node);
            graph->nodes[--first] = node;
        }
    }
    graph->nodes += first;
    graph->node_count -= first;
}

bool node_is(const Node *node, const char *operation)
{
    return node && !strcmp(node->operation, operation);
}

bool node_is_any(const Node *node, const char *operations)
{
    return node && words_find(operations, node->operation, strlen(node->operation)) >= 0;
}

bool has_subgraphs(const Node *node)
{
    bool has = false;
    for (int i = 0; i < node->attribute_count; i++)
        has |= node->attributes[i].graph != NULL;
    return has;
}

Value *constant_of(const Slot *slot)
{
    Value *value = slot && slot->is_constant ? slot->value : NULL;
    return value && !value->items && !value->tall && !value->is_absent ? value : NULL;
}

Node *producer_if(const Slot *slot, const char *operation)
{
    bool is_match = slot && !slot->is_constant && node_is(slot->producer, operation);
    return is_match && slot->producer->output_count == 1 ? slot->producer : NULL;
}

Node *only_reader(const Node *node)
{
    const Slot *slot = node && node->output_count == 1 ? node->outputs[0] : NULL;
    return slot && slot->uses == 1 && slot->reader && slot->reader->output_count == 1 ? slot->reader
                                                                                      : NULL;
}

Slot *node_input(const Node *node, int index)
{
    return node && index < node->input_count ? node->inputs[index] : NULL;
}

Slot *other_input(const Node *node, const Slot *slot)
{
    /* An attribute would be opset 6's kind of broadcasting. */
    if (!node || !slot || node->input_count != 2 || node->attribute_count > 0)
        return NULL;
    return node->inputs[0] == slot   ? node->inputs[1]
           : node->inputs[1] == slot ? node->inputs[0]
                                     : NULL;
}

bool is_single_constant(const Slot *slot, double real)
{
    const Value *value = slot && slot->is_constant ? slot->value : NULL;
    if (!value || !value->numbers || value_count(value) != 1)
        return false;
    return fabs(number_to_real(value->dtype, value->numbers[0]) -
                number_to_real(value->dtype, number_from_real(value->dtype, real))) <= 2e-7 * real;
}

bool is_scalar_constant(const Slot *slot, double real)
{
    return is_single_constant(slot, real) && slot->value->shape.ndim == 0;
}
