#include "onnx/read/read_model.h"

#include "base/numbers.h"
#include "base/words.h"
#include "onnx/graph/support.h"
#include "onnx/handlers/handlers.h"
#include "onnx/read/lacks.h"
#include "onnx/read/names.h"

#include <onnx.pb-c.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Context *c;
    ModelSource *source;
    Program *program;
    Names functions;
    Lacks lacks;
    int node_count;
    int64_t ir_version;
} Reader;

/* A function's body is read anew at each call, into the caller's graph. */
typedef struct Body Body;
struct Body {
    Graph *graph;
    int *capacity; /* of its list of nodes */
    Names names;
    int depth;
    const Pb__Node *call; /* NULL outside a function */
    const Pb__Function *function;
    const Body *caller;
};

static void *allocate_for_protobuf(void *arena, size_t size)
{
    return arena_allocate(arena, size, 1);
}

static void free_nothing(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

static void *unpack(Reader *r, const ProtobufCMessageDescriptor *kind, const void *data,
                    size_t bytes)
{
    Arena *arena = &r->source->messages;
    ProtobufCAllocator allocator = {allocate_for_protobuf, free_nothing, arena};
    void *message = protobuf_c_message_unpack(kind, &allocator, bytes, data ? data : "");
    if (arena->is_over_budget || arena->is_out_of_memory)
        fail_to_allocate(r->c, arena);
    REQUIRE(r->c, message, "this is not an ONNX model, or it is truncated or damaged");
    return message;
}

#define KEEP(r, Type, count) ALLOCATE((r)->c, &(r)->program->arena, Type, count)

static const char *keep_text(Reader *r, const char *text)
{
    return copy_text(r->c, &r->program->arena, text);
}

static bool is_standard_domain(const char *domain)
{
    return !*domain || !strcmp(domain, "ai.onnx");
}

static const char *function_key(Reader *r, const char *domain, const char *name,
                                const char *overload)
{
    size_t size = strlen(domain) + strlen(name) + strlen(overload) + sizeof "::";
    char *key = SCRATCH(r->c, char, size);
    snprintf(key, size, "%s:%s:%s", domain, name, overload);
    return key;
}

static bool has_type(Reader *r, int64_t code, DataType *dtype)
{
    bool exists = element_type(code, dtype);
    if (!exists)
        lacks_add(r->c, &r->lacks, "tensors of %s", element_type_name(code));
    return exists;
}

static void read_constant(Reader *r, const Pb__Tensor *message, Slot *slot)
{
    DataType dtype;
    slot->is_constant = true;
    slot->narrow = narrow_type(message->data_type);
    if (!has_type(r, message->data_type, &dtype))
        return;
    Frame frame = frame_begin(r->c);
    slot_set(slot, read_tensor(r->c, message, r->source->folders, &r->source->buffer));
    frame_end(r->c, frame);
}

static Slot *define(Reader *r, Body *body, const char *name)
{
    Slot *slot = slot_create(r->c, r->program, body->graph, name);
    names_add(&body->names, name, slot);
    return slot;
}

/* NULL for an input or output that is left out. */
static Slot *look_up(Reader *r, const Body *body, const char *name)
{
    const Definition *definition = *name ? names_find(&body->names, name) : NULL;
    if (!definition && *name && r->source->is_one_node)
        return slot_create(r->c, r->program, NULL, name);
    REQUIRE(r->c, definition || !*name, "\"%s\" is used, but nothing defines it", name);
    return definition ? definition->meaning : NULL;
}

static size_t count_outputs(Pb__Node *const *nodes, size_t count)
{
    size_t outputs = 0;
    for (size_t i = 0; i < count; i++)
        outputs += nodes[i]->n_output;
    return outputs;
}

/* All are defined before any node is read, as nodes may be out of order. */
static void define_outputs(Reader *r, Body *body, Pb__Node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < nodes[i]->n_output; j++)
            if (*nodes[i]->output[j])
                define(r, body, nodes[i]->output[j]);
    names_sort(r->c, &body->names);
}

static const Pb__Attribute *named(Pb__Attribute *const *attributes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(attributes[i]->name, name))
            return attributes[i];
    return NULL;
}

/* In a function, an attribute may stand for one of the call's; NULL if the call has none. */
static const Pb__Attribute *follow_reference(const Body *body, const Pb__Attribute *message)
{
    if (!*message->reference || !body->call)
        return message;
    const Pb__Attribute *given =
        named(body->call->attribute, body->call->n_attribute, message->reference);
    given = given ? follow_reference(body->caller, given) : NULL;
    return given ? given
                 : named(body->function->defaults, body->function->n_defaults, message->reference);
}

static void read_graph(Reader *r, const Pb__Graph *message, const Body *outer, Graph *graph);

static void read_list(Reader *r, const Pb__Attribute *message, Attribute *attribute)
{
    int type = message->type;
    if (type == ONE_INT || type == INTS) {
        attribute->count = type == INTS ? (int)message->n_ints : 1;
        int64_t *ints = KEEP(r, int64_t, attribute->count);
        for (int i = 0; i < attribute->count; i++)
            ints[i] = type == INTS ? message->ints[i] : message->i;
        attribute->ints = ints;
    } else if (type == ONE_FLOAT || type == FLOATS) {
        attribute->count = type == FLOATS ? (int)message->n_floats : 1;
        double *reals = KEEP(r, double, attribute->count);
        for (int i = 0; i < attribute->count; i++)
            reals[i] = type == FLOATS ? message->floats[i] : message->f;
        attribute->reals = reals;
    } else if (type == ONE_STRING || type == STRINGS) {
        attribute->count = type == STRINGS ? (int)message->n_strings : 1;
        const char **texts = KEEP(r, const char *, attribute->count);
        for (int i = 0; i < attribute->count; i++)
            texts[i] = keep_text(r, type == STRINGS ? message->strings[i]
                                    : message->s    ? message->s
                                                    : "");
        attribute->texts = texts;
    }
}

static Attribute read_attribute(Reader *r, const Body *body, const char *name,
                                const Pb__Attribute *message)
{
    Attribute attribute = {.name = keep_text(r, name)};
    if (message->type == ONE_TENSOR && message->t) {
        Slot *slot = slot_create(r->c, r->program, NULL, "");
        read_constant(r, message->t, slot);
        attribute.tensor = slot;
    } else if (message->type == ONE_GRAPH) {
        attribute.graph = KEEP(r, Graph, 1);
        read_graph(r, unpack(r, &pb__graph__descriptor, message->g.data, message->g.len), body,
                   attribute.graph);
    } else {
        read_list(r, message, &attribute);
    }
    return attribute;
}

static void read_attributes(Reader *r, const Body *body, const Pb__Node *message, Node *node)
{
    node->attributes = KEEP(r, Attribute, message->n_attribute);
    for (size_t i = 0; i < message->n_attribute; i++) {
        const char *name = message->attribute[i]->name;
        const Pb__Attribute *given = follow_reference(body, message->attribute[i]);
        if (!given)
            continue;
        bool is_known = node->handler && *name &&
                        words_find(node->handler->attributes, name, strlen(name)) >= 0;
        if (node->handler && !is_known)
            lacks_add(r->c, &r->lacks, "%s with %s", node->operation, name);
        /* The body of an unsupported node may use more that is unsupported. */
        if (!is_known && given->type != ONE_GRAPH)
            continue;
        REQUIRE(r->c, !is_known || !find_attribute(node, name), "%s \"%s\" has %s twice",
                node->operation, node->name, name);
        Attribute attribute = read_attribute(r, body, name, given);
        DataType dtype;
        if (attribute.ints && attribute.count == 1 &&
            (!strcmp(name, "to") || !strcmp(name, "dtype") || !strcmp(name, "output_datatype")))
            has_type(r, attribute.ints[0], &dtype);
        if (is_known)
            node->attributes[node->attribute_count++] = attribute;
    }
}

/* With a NULL list, this only counts. */
static int list_outer_slots(const Graph *graph, Slot *const *slots, int count, Slot **list,
                            int listed)
{
    for (int i = 0; i < count; i++)
        if (slots[i] && slots[i]->graph != graph) {
            if (list)
                list[listed] = slots[i];
            listed++;
        }
    return listed;
}

static int list_reads_of_branches(const Node *node, Slot **list)
{
    int listed = 0;
    for (int i = 0; i < node->attribute_count; i++) {
        const Graph *branch = node->attributes[i].graph;
        if (!branch)
            continue;
        listed = list_outer_slots(branch, branch->outputs, branch->output_count, list, listed);
        for (int j = 0; j < branch->node_count; j++)
            listed = list_outer_slots(branch, branch->nodes[j]->inputs,
                                      branch->nodes[j]->read_count, list, listed);
    }
    return listed;
}

static Node *append_node(Reader *r, const Body *body, const char *operation, const char *name)
{
    Graph *graph = body->graph;
    if (graph->node_count == *body->capacity) {
        *body->capacity = 2 * *body->capacity + 16;
        Node **nodes = KEEP(r, Node *, *body->capacity);
        for (int i = 0; i < graph->node_count; i++)
            nodes[i] = graph->nodes[i];
        graph->nodes = nodes;
    }
    Node *node = graph->nodes[graph->node_count++] = KEEP(r, Node, 1);
    *node = (Node){keep_text(r, name), keep_text(r, operation), .handler = find_handler(operation)};
    return node;
}

static void connect(Reader *r, Node *node, const Body *from, char *const *inputs,
                    size_t input_count, const Body *to, char *const *outputs, size_t output_count)
{
    node->input_count = (int)input_count;
    node->read_count = node->input_count + list_reads_of_branches(node, NULL);
    node->inputs = KEEP(r, Slot *, node->read_count);
    for (int i = 0; i < node->input_count; i++)
        node->inputs[i] = look_up(r, from, inputs[i]);
    list_reads_of_branches(node, node->inputs + node->input_count);
    node->output_count = (int)output_count;
    node->outputs = KEEP(r, Slot *, output_count);
    for (int i = 0; i < node->output_count; i++)
        if ((node->outputs[i] = look_up(r, to, outputs[i])) != NULL)
            node->outputs[i]->producer = node;
}

static int deeper(Reader *r, const Body *body)
{
    if (body->depth == MAX_NESTING)
        UNSUPPORTED(r->c, "branches and functions are nested more than %d deep", MAX_NESTING);
    return body->depth + 1;
}

static void check_attribute_count(Reader *r, size_t count)
{
    if (count > MAX_ATTRIBUTES)
        UNSUPPORTED(r->c, "a node or function has %zu attributes; the limit is %d", count,
                    MAX_ATTRIBUTES);
}

static void read_node(Reader *r, const Body *body, const Pb__Node *message);

static void read_call(Reader *r, const Body *caller, const Pb__Node *call,
                      const Pb__Function *function)
{
    REQUIRE(r->c, call->n_input <= function->n_input && call->n_output <= function->n_output,
            "\"%s\" has more inputs or outputs than the function %s", call->name, function->name);
    check_attribute_count(r, function->n_defaults);
    size_t name_count = function->n_input + count_outputs(function->node, function->n_node);
    Body body = {caller->graph,
                 caller->capacity,
                 names_create(r->c, name_count, NULL),
                 deeper(r, caller),
                 call,
                 function,
                 caller};
    for (size_t i = 0; i < function->n_input; i++)
        names_add(&body.names, function->input[i],
                  i < call->n_input ? look_up(r, caller, call->input[i]) : NULL);
    define_outputs(r, &body, function->node, function->n_node);
    for (size_t i = 0; i < function->n_node; i++)
        read_node(r, &body, function->node[i]);
    for (size_t i = 0; i < call->n_output; i++)
        connect(r, append_node(r, caller, "Identity", call->output[i]), &body, &function->output[i],
                1, caller, &call->output[i], 1);
}

static void read_node(Reader *r, const Body *body, const Pb__Node *message)
{
    if (++r->node_count > MAX_NODES)
        UNSUPPORTED(r->c, "the model has more than %d nodes", MAX_NODES);
    check_attribute_count(r, message->n_attribute);
    bool is_standard = is_standard_domain(message->domain);
    if (!is_standard) {
        const char *key = function_key(r, message->domain, message->op_type, message->overload);
        const Definition *function = names_find(&r->functions, key);
        if (function) {
            read_call(r, body, message, function->meaning);
            return;
        }
    }
    const char *name = *message->name || !message->n_output ? message->name : message->output[0];
    char operation[100];
    snprintf(operation, sizeof operation, "%s%s%s", is_standard ? "" : message->domain,
             is_standard ? "" : ".", message->op_type);
    Node *node = append_node(r, body, operation, name);
    if (!node->handler)
        lacks_add(r->c, &r->lacks, "%s", operation);
    read_attributes(r, body, message, node);
    connect(r, node, body, message->input, message->n_input, body, message->output,
            message->n_output);
}

static Port read_port(Reader *r, const Pb__Port *message, Slot *slot)
{
    Port port = {.description = {.name = keep_text(r, message->name),
                                 .dtype = TYPE_FLOAT32,
                                 .shape.ndim = -1},
                 .slot = slot};
    PolyopModelPort *description = &port.description;
    for (int i = 0; i < POLYOP_MAX_DIMS; i++)
        description->dim_names[i] = "";
    const Pb__TensorType *type = message->type ? message->type->tensor : NULL;
    if (message->type && message->type->base.n_unknown_fields > 0 && !type)
        lacks_add(r->c, &r->lacks, "inputs or outputs that are not tensors");
    if (!type)
        return port;
    port.is_typed = type->element != 0 && has_type(r, type->element, &description->dtype);
    if (!slot->producer && !slot->is_constant)
        slot->narrow = narrow_type(type->element);
    if (type->shape && type->shape->n_dim > POLYOP_MAX_DIMS)
        lacks_add(r->c, &r->lacks, "tensors of more than %d dimensions", POLYOP_MAX_DIMS);
    else if (type->shape)
        description->shape.ndim = (int)type->shape->n_dim;
    for (int i = 0; type->shape && i < description->shape.ndim; i++) {
        const Pb__Dimension *dimension = type->shape->dim[i];
        description->shape.dims[i] = dimension->has_value ? MAX(dimension->value, -1) : -1;
        description->dim_names[i] = keep_text(r, dimension->name);
    }
    return port;
}

/* An initializer that is listed among the inputs is that input's default. But before IR version 4
 * every weight had to be listed. */
static void define_inputs(Reader *r, const Pb__Graph *message, Body *body, bool is_main)
{
    Program *program = r->program;
    names_sort(r->c, &body->names);
    const Names weights = {body->names.definitions, body->names.count, NULL};
    if (is_main)
        program->inputs = KEEP(r, Port, message->n_input);
    else
        body->graph->inputs = KEEP(r, Slot *, message->n_input);
    for (size_t i = 0; i < message->n_input; i++) {
        if (names_find(&weights, message->input[i]->name))
            continue;
        Slot *slot = define(r, body, message->input[i]->name);
        if (is_main)
            program->inputs[program->input_count++] = read_port(r, message->input[i], slot);
        else
            body->graph->inputs[body->graph->input_count++] = slot;
    }
    for (size_t i = 0; is_main && r->ir_version >= 4 && i < message->n_input; i++) {
        const Definition *definition = names_find(&weights, message->input[i]->name);
        Slot *slot = definition ? definition->meaning : NULL;
        if (!slot || !slot->value || !slot->is_constant)
            continue;
        slot->is_constant = false;
        Port *port = &program->inputs[program->input_count + program->optional_count++];
        *port = read_port(r, message->input[i], slot);
        port->description.dtype = slot->value->dtype;
    }
}

static void read_graph(Reader *r, const Pb__Graph *message, const Body *outer, Graph *graph)
{
    int capacity = 0;
    Body body = outer ? *outer : (Body){0};
    body.graph = graph;
    body.capacity = &capacity;
    body.depth = outer ? deeper(r, outer) : 0;
    body.names = names_create(r->c,
                              message->n_initializer + message->n_input +
                                  count_outputs(message->node, message->n_node),
                              outer ? &outer->names : NULL);
    if (message->n_sparse_initializer > 0)
        UNSUPPORTED(r->c, "the model has sparse initializers, which are not supported");
    for (size_t i = 0; i < message->n_initializer; i++)
        read_constant(r, message->initializer[i], define(r, &body, message->initializer[i]->name));
    define_inputs(r, message, &body, !outer);
    define_outputs(r, &body, message->node, message->n_node);
    graph->nodes = KEEP(r, Node *, 0);
    for (size_t i = 0; i < message->n_node; i++)
        read_node(r, &body, message->node[i]);

    graph->output_count = (int)message->n_output;
    graph->outputs = KEEP(r, Slot *, message->n_output);
    for (int i = 0; i < graph->output_count; i++) {
        graph->outputs[i] = look_up(r, &body, message->output[i]->name);
        REQUIRE(r->c, graph->outputs[i], "output %d of a graph has no name", i);
    }
    graph->declared = KEEP(r, PolyopModelPort, graph->input_count ? message->n_output : 0);
    for (int i = 0; graph->input_count > 0 && i < graph->output_count; i++) {
        const Pb__Port *port = message->output[i];
        if (port->type && port->type->tensor &&
            (!port->type->tensor->shape || port->type->tensor->shape->n_dim <= POLYOP_MAX_DIMS))
            graph->declared[i] = read_port(r, port, &(Slot){0}).description;
    }
    graph_sort(r->c, graph);
}

static void read_opset(Reader *r, const Pb__Model *model)
{
    int64_t opset = model->n_opset_import ? NEWEST_OPSET : 1;
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (is_standard_domain(model->opset_import[i]->domain))
            opset = model->opset_import[i]->version;
    r->c->opset = r->program->opset = (int)clamp(opset, 0, NEWEST_OPSET);
    if (opset < 1 || opset > NEWEST_OPSET)
        lacks_add(r->c, &r->lacks, "opset %" PRId64 " (%d to %d are)", opset, OLDEST_OPSET,
                  NEWEST_OPSET);
}

void read_model(Context *c, ModelSource *source, Program *program)
{
    Reader *r = SCRATCH(c, Reader, 1);
    *r = (Reader){.c = c, .source = source, .program = program};
    const Pb__Model *model = source->built
                                 ? source->built
                                 : unpack(r, &pb__model__descriptor, source->data, source->bytes);
    REQUIRE(c, model->graph, "this is not an ONNX model, or it is truncated: it has no graph");
    REQUIRE(c, model->n_opset_import > 0 || model->ir_version < 3,
            "the model names no opset; it may be truncated");
    REQUIRE(c, model->graph->n_output > 0, "the model has no outputs");
    r->ir_version = model->ir_version;
    read_opset(r, model);
    r->functions = names_create(c, model->n_functions, NULL);
    for (size_t i = 0; i < model->n_functions; i++) {
        Pb__Function *function = model->functions[i];
        names_add(&r->functions,
                  function_key(r, function->domain, function->name, function->overload), function);
    }
    names_sort(c, &r->functions);

    read_graph(r, model->graph, NULL, &program->graph);
    program->output_count = program->graph.output_count;
    program->outputs = KEEP(r, Port, program->output_count);
    for (int i = 0; i < program->output_count; i++)
        program->outputs[i] = read_port(r, model->graph->output[i], program->graph.outputs[i]);
    check_support(c, program, &r->lacks);
    if (source->on_lack)
        check_subgraphs(c, &program->graph, &r->lacks);
    for (int i = 0; source->on_lack && i < r->lacks.count; i++)
        source->on_lack(source->lack_user_data, r->lacks.names[i]);
    lacks_refuse(c, &r->lacks, source->is_one_node ? "node" : "model");
    for (int i = 0; i < program->input_count; i++)
        REQUIRE(c, program->inputs[i].is_typed, "input \"%s\" has no type",
                program->inputs[i].description.name);
}
