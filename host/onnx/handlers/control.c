/* Operators that pass values on. */
#include "onnx/handlers/handlers.h"

#include "onnx/execute.h"

static void identity(Context *c)
{
    const Slot *slot = node_input(c->node, 0);
    give(c, 0, slot ? slot->value : input(c, 0));
}

static void choose_branch(Context *c)
{
    const char *name = value_whole(c, input(c, 0)) ? "then_branch" : "else_branch";
    const Attribute *branch = find_attribute(c->node, name);
    REQUIRE(c, branch && branch->graph && branch->graph->output_count == c->node->output_count,
            "%s must be a graph with %d outputs", name, c->node->output_count);
    const Graph *graph = branch->graph;
    execute_graph(c, graph, false);
    for (int i = 0; i < graph->output_count; i++)
        give(c, i, graph->outputs[i]->value);
    for (int i = 0; i < graph->output_count; i++)
        if (graph->outputs[i]->graph == graph && !graph->outputs[i]->is_constant)
            slot_set(graph->outputs[i], NULL);
}

const Handler control_handlers[] = {
    {"Identity", identity, "", 0},
    {"If", choose_branch, "then_branch, else_branch", 0},
    {0},
};
