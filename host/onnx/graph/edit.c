#include "onnx/graph/edit.h"

#include "onnx/graph/prepare.h"

#include <string.h>

void edit_graph(Context *c, Program *program, Graph *graph, void (*edit)(Editor *e))
{
    int count = graph->node_count;
    for (int i = 0; i < count; i++) {
        Frame frame = frame_begin(c);
        c->node = graph->nodes[i];
        edit(&(Editor){c, program, graph, .node = graph->nodes[i]});
        c->node = NULL;
        frame_end(c, frame);
    }
    if (graph->node_count > count) {
        graph_sort(c, graph);
        graph_prune(graph);
    }
}

Slot *edit_add(Editor *e, Slot *result, const char *operation, Slot *const *inputs, int count)
{
    e->added = graph_add(e->c, e->program, e->graph, operation, inputs, count, 1);
    for (int i = 0; result && i < result->producer->output_count; i++)
        if (result->producer->outputs[i] == result)
            result->producer->outputs[i] = NULL;
    if (result)
        (e->added->outputs[0] = result)->producer = e->added;
    return e->added->outputs[0];
}

void edit_set(Editor *e, Attribute attribute)
{
    Node *node = e->added;
    Attribute *all = ALLOCATE(e->c, &e->program->arena, Attribute, node->attribute_count + 1);
    for (int i = 0; i < node->attribute_count; i++)
        all[i] = node->attributes[i];
    all[node->attribute_count++] = attribute;
    node->attributes = all;
}

void edit_set_int(Editor *e, const char *name, int64_t value)
{
    int64_t *kept = ALLOCATE(e->c, &e->program->arena, int64_t, 1);
    *kept = value;
    edit_set(e, (Attribute){name, 1, .ints = kept});
}

void edit_set_real(Editor *e, const char *name, double value)
{
    double *kept = ALLOCATE(e->c, &e->program->arena, double, 1);
    *kept = value;
    edit_set(e, (Attribute){name, 1, .reals = kept});
}

void edit_inherit(Editor *e, const Node *from)
{
    for (int i = 0; i < from->attribute_count; i++)
        if (!find_attribute(e->added, from->attributes[i].name))
            edit_set(e, from->attributes[i]);
}

Slot *edit_optional(const Editor *e, int index)
{
    return node_input(e->node, index);
}

Slot *edit_input(Editor *e, int index)
{
    REQUIRE(e->c, edit_optional(e, index), "input %d is missing; it is required", index);
    return edit_optional(e, index);
}

Slot *edit_output(const Editor *e, int index)
{
    return index < e->node->output_count ? e->node->outputs[index] : NULL;
}

Slot *edit_constant(Editor *e, Value *value)
{
    Slot *slot = value ? slot_for_constant(e->c, e->program, e->graph, value) : NULL;
    withdraw_values(e->c, &slot, 1);
    if (slot)
        slot->uses = 1;
    return slot;
}

void edit_drop(Editor *e, Slot *constant)
{
    if (constant && constant->is_constant && constant->graph == e->graph && constant->uses == 1)
        slot_set(constant, NULL);
}
