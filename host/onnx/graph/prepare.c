#include "onnx/graph/prepare.h"

#include "onnx/exec/execute.h"
#include "onnx/graph/precision.h"
#include "onnx/graph/support.h"
#include "onnx/values/deferred.h"

#include <string.h>

static bool is_foldable(const Node *node)
{
    if (has_subgraphs(node) || !strncmp(node->operation, "Random", strlen("Random")))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->is_constant)
            return false;
    return true;
}

void withdraw_values(Context *c, Slot *const *slots, int count)
{
    for (int i = 0; c->buffer && i < count; i++) {
        Frame frame = frame_begin(c);
        deferred_withdraw(c, slots[i] ? slots[i]->value : NULL);
        frame_end(c, frame);
    }
}

static void fold_constants(Context *c, const Graph *graph, bool spares_weights)
{
    for (int i = 0; i < graph->node_count; i++) {
        const Node *node = graph->nodes[i];
        if (!is_foldable(node) || (spares_weights && dequantizes_weights(node)))
            continue;
        execute_node(c, node);
        for (int j = 0; j < node->output_count; j++)
            if (node->outputs[j])
                node->outputs[j]->is_constant = true;
        for (int j = 0; j < node->input_count; j++) {
            Slot *slot = node->inputs[j];
            if (slot && slot->graph == graph && --slot->uses_left == 0)
                slot_set(slot, NULL);
        }
        withdraw_values(c, node->inputs, node->input_count);
        withdraw_values(c, node->outputs, node->output_count);
    }
}

static void expand(Editor *e)
{
    const Handler *handler = e->node->handler;
    if (handler->expand && handler->check)
        handler->check(e->c);
    if (handler->expand)
        handler->expand(e);
    for (int i = 0; handler->expand && i < e->node->output_count; i++)
        REQUIRE(e->c, !is_wanted(e->c, i), "it has an output %d; the operator has none", i);
}

/* Only a decoder has so few rows that its floating products are better off as packed ones are. */
static bool is_decoder(const Graph *graph)
{
    bool is = false;
    for (int i = 0; i < graph->node_count; i++)
        is |= node_is_any(graph->nodes[i],
                          "com.microsoft.GroupQueryAttention, com.microsoft.MatMulNBits");
    return is;
}

static void prepare_graph(Context *c, Program *program, Graph *graph)
{
    graph_prune(graph);
    edit_graph(c, program, graph, expand);
    trace_narrow_types(graph);
    fold_constants(c, graph, true);
    graph_prune(graph);
    edit_graph(c, program, graph, join_quantized);
    fold_constants(c, graph, false);
    graph_prune(graph);
    rewrite_graph(c, program, graph);
    graph_prune(graph);
    if (!c->buffer && is_decoder(graph)) { /* with float16, each value between must be measured */
        edit_graph(c, program, graph, join_gate);
        edit_graph(c, program, graph, join_norm);
    }
    fuse_graph(c, program, graph);
    for (int i = 0; i < graph->node_count; i++)
        for (int j = 0; j < graph->nodes[i]->attribute_count; j++)
            if (graph->nodes[i]->attributes[j].graph)
                prepare_graph(c, program, graph->nodes[i]->attributes[j].graph);
}

void prepare_program(Context *c, Program *program)
{
    prepare_graph(c, program, &program->graph);
    for (Slot *slot = program->slots; slot; slot = slot->next) {
        /* A slot of no graph is an attribute's. Constant nodes have handed theirs on. */
        bool is_spent = slot->graph ? slot->uses == 0 : slot->value && !is_on_host(slot->value);
        if (is_spent)
            slot_set(slot, NULL);
    }
    if (c->buffer)
        precision_choose(c, program);
    for (Slot *slot = program->slots; slot; slot = slot->next)
        if (slot->value)
            value_make_weight(c, slot->value);
    for (int i = 0; i < program->optional_count; i++) {
        Port *port = &program->inputs[program->input_count + i];
        port->fallback = value_retain(port->slot->value);
    }
}
