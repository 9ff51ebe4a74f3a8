#include "onnx/prepare.h"

#include "base/numbers.h"
#include "onnx/fusions/fusions.h"

#include <stdio.h>
#include <string.h>

bool step_add(Step *step, Node *node)
{
    if (!node || node->step || node->output_count != 1 || step->node_count == MAX_FUSED)
        return false;
    step->nodes[step->node_count++] = node;
    return true;
}

static const char *joined_operations(Context *c, Program *program, const Step *step)
{
    char text[MAX_FUSED * 32] = "";
    for (int i = 0; i < step->node_count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? "+" : "",
                 step->nodes[i]->operation);
    return copy_text(c, &program->arena, text);
}

static void adopt(Context *c, Program *program, const Step *found)
{
    Step *step = ALLOCATE(c, &program->arena, Step, 1);
    *step = *found;
    if (!step->operation)
        step->operation = joined_operations(c, program, step);
    for (int i = 0; i < step->node_count; i++)
        step->nodes[i]->step = step;
}

void fuse_graph(Context *c, Program *program, Graph *graph)
{
    /* Attention's products must not be taken for linear layers first. */
    static bool (*const patterns[])(Node *, Step *) = {match_attention, match_layer_norm,
                                                       match_rms_norm, match_epilogue};
    for (size_t pattern = 0; pattern < COUNT_OF(patterns); pattern++)
        for (int i = 0; i < graph->node_count; i++) {
            Step step = {0};
            if (patterns[pattern](graph->nodes[i], &step))
                adopt(c, program, &step);
        }

    /* A step runs where its last node stood, by when all that it reads is there. */
    graph->steps = ALLOCATE(c, &program->arena, Step *, graph->node_count);
    for (int i = 0; i < graph->node_count; i++) {
        Node *node = graph->nodes[i];
        if (!node->step)
            adopt(c, program, &(Step){{node}, 1, .operation = node->operation});
        if (node->step && node == node->step->nodes[node->step->node_count - 1])
            graph->steps[graph->step_count++] = node->step;
    }
}
