/* Operators that pass values on. */
#include "onnx/handlers/handlers.h"

#include "onnx/exec/execute.h"

static void identity(Context *c)
{
    const Slot *slot = node_input(c->node, 0);
    give(c, 0, slot ? slot->value : input(c, 0));
}

static void check_dropout(Context *c)
{
    if (!node_input(c->node, 1) && !node_input(c->node, 2) && !int_attribute(c, "is_test", 1) &&
        real_attribute(c, "ratio", 0.5) != 0)
        UNSUPPORTED(c, "is_test is 0, which is not supported");
}

static void dropout(Context *c)
{
    Value *x = input(c, 0), *is_training = optional_input(c, 2);
    bool trains = is_training ? value_whole(c, is_training) : !int_attribute(c, "is_test", 1);
    if (trains && real_setting(c, "ratio", 1, 0.5) != 0)
        UNSUPPORTED(c, "%s, which is not supported",
                    is_training ? "training_mode is on" : "is_test is 0");
    give(c, 0, x);
    if (is_wanted(c, 1))
        give(c, 1, value_filled(c, c->opset < 10 ? x->dtype : TYPE_BOOL, x->shape, 1));
}

static void choose_branch(Context *c)
{
    const char *name = value_whole(c, input(c, 0)) ? "then_branch" : "else_branch";
    const Attribute *branch = find_attribute(c->node, name);
    REQUIRE(c,
            branch && branch->graph && branch->graph->output_count == c->node->output_count &&
                branch->graph->input_count == 0,
            "%s must be a graph with no inputs and %d outputs", name, c->node->output_count);
    const Graph *graph = branch->graph;
    execute_graph(c, graph, false);
    for (int i = 0; i < graph->output_count; i++)
        give(c, i, graph->outputs[i]->value);
    for (int i = 0; i < graph->output_count; i++)
        if (graph->outputs[i]->graph == graph && !graph->outputs[i]->is_constant)
            slot_set(graph->outputs[i], NULL);
}

const Handler control_handlers[] = {
    {"Dropout", dropout, "is_test, ratio, seed", .check = check_dropout},
    {"Identity", identity, "", .variant = 0},
    {"If", choose_branch, "then_branch, else_branch", .variant = 0},
    {0},
};
