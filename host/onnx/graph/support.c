#include "onnx/graph/support.h"

#include "base/numbers.h"
#include "base/words.h"
#include "onnx/graph/node.h"
#include "onnx/read/read_tensor.h"

#include <string.h>

enum {
    UNKNOWN = -1,
    OF_SECOND_INPUT = -2,
    BY_ATTRIBUTE = -3
};

/* Any other output has the type of the first input. */
static const struct {
    const char *operations;
    int output, type;
} exceptions[] = {
    {"Equal, Greater, GreaterOrEqual, IsInf, IsNaN, Less, LessOrEqual, Not, OptionalHasElement", 0,
     TYPE_BOOL},
    {"ArgMax, ArgMin, NonMaxSuppression, NonZero, SequenceLength, Shape, Size", 0, TYPE_INT64},
    {"MaxPool, TopK, Unique", 1, TYPE_INT64},
    {"Unique", 2, TYPE_INT64},
    {"Unique", 3, TYPE_INT64},
    {"ConvInteger, MatMulInteger", 0, TYPE_INT32},
    {"DynamicQuantizeLinear", 0, TYPE_UINT8},
    {"DynamicQuantizeLinear", 2, TYPE_UINT8},
    {"BlackmanWindow, HammingWindow, HannWindow, MelWeightMatrix, QLinearConv, QLinearMatMul, "
     "SequenceEmpty, SimplifiedLayerNormalization",
     0, UNKNOWN},
    {"CastLike, Where", 0, OF_SECOND_INPUT},
    {"BitCast, Cast, Constant, ConstantOfShape, EyeLike, RandomNormal, RandomNormalLike, "
     "RandomUniform",
     0, BY_ATTRIBUTE},
    {"DequantizeLinear, OneHot, QuantizeLinear, RMSNormalization", 0, UNKNOWN},
    {"BatchNormalization, Dropout, LayerNormalization", 1, UNKNOWN},
    {"BatchNormalization, LayerNormalization", 2, UNKNOWN},
};

static int type_of(const Slot *slot)
{
    return slot && slot->has_type ? (int)slot->type : UNKNOWN;
}

static int type_by_attribute(const Node *node)
{
    for (const Attribute *given = node->attributes;
         given < node->attributes + node->attribute_count; given++) {
        DataType dtype;
        if (given->tensor)
            return type_of(given->tensor);
        if ((!strcmp(given->name, "to") || !strcmp(given->name, "dtype")) && given->ints &&
            given->count == 1)
            return element_type(given->ints[0], &dtype) ? (int)dtype : UNKNOWN;
    }
    return UNKNOWN;
}

static int type_of_output(const Node *node, int output)
{
    if (!node->handler || has_subgraphs(node) || strchr(node->operation, '.'))
        return UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(exceptions); i++) {
        if (exceptions[i].output != output ||
            words_find(exceptions[i].operations, node->operation, strlen(node->operation)) < 0)
            continue;
        int type = exceptions[i].type;
        return type == OF_SECOND_INPUT ? type_of(node_input(node, 1))
               : type == BY_ATTRIBUTE  ? type_by_attribute(node)
                                       : type;
    }
    return type_of(node_input(node, 0));
}

static void set_type(Slot *slot, int type)
{
    slot->has_type = type != UNKNOWN;
    slot->type = slot->has_type ? (DataType)type : TYPE_FLOAT32;
}

/* What is malformed, rather than unsupported, is for the run to say. */
static void check_node(Context *c, const Node *node, Lacks *lacks)
{
    Error failure;
    c->node = node;
    if (node->handler && node->handler->check &&
        context_catch(c, node->handler->check, &failure) == STATUS_NOT_SUPPORTED)
        lacks_add_reason(c, lacks, node->operation, failure.text + c->cause_at);
    c->node = NULL;
}

static void check_graph(Context *c, Graph *graph, Lacks *lacks)
{
    graph_prune(graph);
    for (int i = 0; i < graph->node_count; i++) {
        const Node *node = graph->nodes[i];
        check_node(c, node, lacks);
        for (int j = 0; j < node->output_count; j++)
            if (node->outputs[j])
                set_type(node->outputs[j], type_of_output(node, j));
    }
}

void check_subgraphs(Context *c, const Graph *graph, Lacks *lacks)
{
    for (int i = 0; i < graph->node_count; i++)
        for (int j = 0; j < graph->nodes[i]->attribute_count; j++) {
            Graph *inner = graph->nodes[i]->attributes[j].graph;
            if (inner) {
                check_graph(c, inner, lacks);
                check_subgraphs(c, inner, lacks);
            }
        }
}

void check_support(Context *c, Program *program, Lacks *lacks)
{
    for (Slot *slot = program->slots; slot; slot = slot->next)
        if (slot->value)
            set_type(slot, (int)slot->value->dtype);
    for (int i = 0; i < program->input_count; i++)
        if (program->inputs[i].is_typed)
            set_type(program->inputs[i].slot, (int)program->inputs[i].description.dtype);
    check_graph(c, &program->graph, lacks);
    for (Port *port = program->outputs; port < program->outputs + program->output_count; port++)
        if (!port->is_typed && port->slot->has_type)
            port->description.dtype = port->slot->type;
}

static const Narrow *narrow_of(const Slot *slot)
{
    return slot ? slot->narrow : NULL;
}

static const Narrow *narrow_result(const Node *node)
{
    const Attribute *named = find_attribute(node, node_is(node, "Cast") ? "to" : "output_dtype");
    const Attribute *value = find_attribute(node, "value");
    if (node_is(node, "QuantizeLinear") && node_input(node, 2))
        return node->inputs[2]->narrow;
    if (node_is_any(node, "Cast, QuantizeLinear"))
        return named && named->ints && named->count == 1 ? narrow_type(named->ints[0]) : NULL;
    if (node_is(node, "CastLike"))
        return narrow_of(node_input(node, 1));
    if (value && value->tensor)
        return value->tensor->narrow;
    return node_is_any(node, "Concat, Expand, Flatten, Gather, Identity, Pad, Reshape, Slice, "
                             "Split, Squeeze, Tile, Transpose, Unsqueeze")
               ? narrow_of(node_input(node, 0))
               : NULL;
}

void trace_narrow_types(const Graph *graph)
{
    for (int i = 0; i < graph->node_count; i++) {
        const Node *node = graph->nodes[i];
        const Narrow *narrow = narrow_result(node);
        for (int j = 0; j < node->output_count; j++)
            if (node->outputs[j])
                node->outputs[j]->narrow = narrow;
    }
}
