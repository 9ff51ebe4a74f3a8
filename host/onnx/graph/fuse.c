#include "onnx/graph/prepare.h"

#include "base/numbers.h"
#include "onnx/exec/watch.h"
#include "onnx/graph/fusions/fusions.h"
#include "onnx/handlers/handlers.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_PATTERN = 16,
    MAX_NAMED = 16
};

bool step_add(Step *step, Node *node)
{
    if (!node || node->step || node->output_count != 1 || step->node_count == MAX_PATTERN)
        return false;
    step->nodes[step->node_count++] = node;
    return true;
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
    return value && is_one_host_number(value) && value->shape.ndim <= rank;
}

static const char *joined_operations(Context *c, Program *program, const Step *step)
{
    char text[MAX_NAMED * 32] = "";
    for (int i = 0; i < MIN(step->node_count, MAX_NAMED); i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? "+" : "",
                 step->nodes[i]->operation);
    if (step->node_count > MAX_NAMED)
        snprintf(text + strlen(text), sizeof text - strlen(text), "+%d more",
                 step->node_count - MAX_NAMED);
    return copy_text(c, &program->arena, text);
}

static void find_patterns(Context *c, Program *program, const Graph *graph)
{
    static bool (*const patterns[])(Node *, Step *) = {match_attention, match_layer_norm,
                                                       match_rms_norm};
    for (size_t pattern = 0; pattern < COUNT_OF(patterns); pattern++)
        for (int i = 0; i < graph->node_count; i++) {
            Step found = {.nodes = (Node *[MAX_PATTERN]){0}};
            if (!patterns[pattern](graph->nodes[i], &found))
                continue;
            Step *step = ALLOCATE(c, &program->arena, Step, 1);
            *step = found;
            step->nodes = ALLOCATE(c, &program->arena, Node *, step->node_count);
            for (int j = 0; j < step->node_count; j++)
                (step->nodes[j] = found.nodes[j])->step = step;
        }
}

/* step is NULL for a reader that needs the value itself. */
static void note_readers(const Graph *graph, Slot *const *slots, int count, Step *step)
{
    for (int i = 0; i < count; i++)
        if (slots[i] && slots[i]->graph == graph) {
            slots[i]->is_read_apart |=
                !step || (slots[i]->readers_step && slots[i]->readers_step != step);
            slots[i]->readers_step = step;
        }
}

/* From the end: a node joins the element-wise nodes that are its only readers, if it is one too, or
 * is the last product before them. */
static void form_chains(Context *c, Program *program, const Graph *graph)
{
    note_readers(graph, graph->outputs, graph->output_count, NULL);
    for (int i = graph->node_count - 1; i >= 0; i--) {
        Node *node = graph->nodes[i];
        bool is_link = !node->step && is_elementwise(node->handler),
             multiplies = is_product(node->handler);
        const Slot *result = node->output_count == 1 ? node->outputs[0] : NULL;
        Step *step = result && !result->is_read_apart ? result->readers_step : NULL;
        if (!node->step) {
            if (!step || !(is_link || (multiplies && !step->has_product)))
                step = ALLOCATE(c, &program->arena, Step, 1);
            step->fuses = is_link || multiplies;
            step->has_product |= multiplies;
            step->node_count++;
            node->step = step;
        }
        note_readers(graph, node->inputs, node->read_count, is_link ? step : NULL);
    }
}

void fuse_graph(Context *c, Program *program, Graph *graph)
{
    find_patterns(c, program, graph);
    prepare_heads(c, program, graph);
    form_chains(c, program, graph);
    /* A step runs where its last node stood, by when all that it reads is there. */
    graph->steps = ALLOCATE(c, &program->arena, Step *, graph->node_count);
    for (int i = 0; i < graph->node_count; i++) {
        Node *node = graph->nodes[i];
        Step *step = node->step;
        if (!step->nodes)
            step->nodes = ALLOCATE(c, &program->arena, Node *, step->node_count);
        if (!step->fused)
            step->nodes[step->listed++] = node;
        if (node != step->nodes[step->node_count - 1])
            continue;
        graph->steps[graph->step_count++] = step;
        if (!step->operation)
            step->operation =
                step->node_count > 1 ? joined_operations(c, program, step) : node->operation;
    }
}
