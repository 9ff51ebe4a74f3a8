/* Graphs that are built by calls. Each is the messages that its file would be read into. */
#include "base/versioned.h"
#include "onnx/load.h"

#include <onnx.pb-c.h>
#include <polyop/graph.h>
#include <stdlib.h>
#include <string.h>

struct PolyopGraph {
    Arena arena;
    Pb__Graph message;
    int opset;
    size_t borrowed_bytes;
};

#define NEW(c, graph, Type, count) ALLOCATE(c, &(graph)->arena, Type, count)

static char *own_text(Context *c, PolyopGraph *graph, const char *text)
{
    return (char *)copy_text(c, &graph->arena, text ? text : "");
}

static char *own_name(Context *c, PolyopGraph *graph, const char *what, const char *name)
{
    REQUIRE(c, name && *name, "%s is %s; it is required", what, name ? "empty" : "NULL");
    return own_text(c, graph, name);
}

static void check_list(Context *c, const char *name, const void *items, int64_t count)
{
    REQUIRE(c, count >= 0, "%s has the length %lld; it must be 0 or more", name, (long long)count);
    REQUIRE(c, items || count == 0, "%s is NULL; it must point to %lld values", name,
            (long long)count);
}

static void *own_copy(Context *c, PolyopGraph *graph, const char *name, const void *items,
                      int64_t count, size_t size)
{
    check_list(c, name, items, count);
    void *copy = allocate(c, &graph->arena, (size_t)count, size);
    return count ? memcpy(copy, items, (size_t)count * size) : copy;
}

static char **own_texts(Context *c, PolyopGraph *graph, const char *name, const char *const *texts,
                        int count)
{
    char **copies = own_copy(c, graph, name, texts, count, sizeof(char *));
    for (int i = 0; i < count; i++)
        copies[i] = own_text(c, graph, texts[i]);
    return copies;
}

/* For a list of pointers that doubles whenever it is full. */
static void *with_room(Context *c, PolyopGraph *graph, void *list, size_t count)
{
    if (count & (count - 1))
        return list;
    void *larger = NEW(c, graph, void *, count ? 2 * count : 1);
    return count ? memcpy(larger, list, count * sizeof(void *)) : larger;
}

#define APPEND(c, graph, field, item)                                                              \
    do {                                                                                           \
        Pb__Graph *whole = &(graph)->message;                                                      \
        whole->field = with_room(c, graph, whole->field, whole->n_##field);                        \
        whole->field[whole->n_##field++] = (item);                                                 \
    } while (0)

static int checked_code(Context *c, DataType dtype)
{
    REQUIRE(c, element_code(dtype), "dtype is %d; it must be a PolyopDataType", (int)dtype);
    return element_code(dtype);
}

static Pb__Tensor *tensor_header(Context *c, PolyopGraph *graph, int code, const Shape *shape)
{
    Pb__Tensor *message = NEW(c, graph, Pb__Tensor, 1);
    pb__tensor__init(message);
    checked_count(c, shape);
    message->data_type = code;
    message->has_data_type = message->has_raw_data = true;
    message->n_dims = (size_t)shape->ndim;
    message->dims = own_copy(c, graph, "shape", shape->dims, shape->ndim, sizeof(int64_t));
    return message;
}

static Pb__Tensor *tensor_message(Context *c, PolyopGraph *graph, DataType dtype,
                                  const Shape *shape, const void *data)
{
    Pb__Tensor *message = tensor_header(c, graph, checked_code(c, dtype), shape);
    int64_t count = shape_count(shape);
    message->raw_data =
        (ProtobufCBinaryData){(size_t)count * polyop_dtype_size(dtype),
                              own_copy(c, graph, "data", data, count, polyop_dtype_size(dtype))};
    return message;
}

static Pb__Port *port_message(Context *c, PolyopGraph *graph, const char *name)
{
    Pb__Port *port = NEW(c, graph, Pb__Port, 1);
    pb__port__init(port);
    port->name = own_name(c, graph, "name", name);
    return port;
}

static Pb__Shape *shape_message(Context *c, PolyopGraph *graph, const PolyopModelPort *port)
{
    const Shape *shape = &port->shape;
    REQUIRE(c, shape->ndim >= -1 && shape->ndim <= POLYOP_MAX_DIMS,
            "shape has the rank %d; it must be -1 to %d", shape->ndim, POLYOP_MAX_DIMS);
    if (shape->ndim < 0)
        return NULL;
    Pb__Shape *message = NEW(c, graph, Pb__Shape, 1);
    pb__shape__init(message);
    message->n_dim = (size_t)shape->ndim;
    message->dim = NEW(c, graph, Pb__Dimension *, shape->ndim);
    for (int i = 0; i < shape->ndim; i++) {
        REQUIRE(c, shape->dims[i] >= -1, "dimension %d is %lld; it must be -1 or more", i,
                (long long)shape->dims[i]);
        pb__dimension__init(message->dim[i] = NEW(c, graph, Pb__Dimension, 1));
        message->dim[i]->has_value = true;
        message->dim[i]->value = shape->dims[i];
        message->dim[i]->name = own_text(c, graph, port->dim_names[i]);
    }
    return message;
}

static Pb__Port *typed_port_message(Context *c, PolyopGraph *graph, const PolyopModelPort *given)
{
    PolyopModelPort declared;
    Error error;
    if (versioned_read("port", given, &declared, sizeof declared, &error))
        fail(c, error.status, "%s", error.text);
    Pb__Port *port = port_message(c, graph, declared.name);
    pb__type__init(port->type = NEW(c, graph, Pb__Type, 1));
    pb__tensor_type__init(port->type->tensor = NEW(c, graph, Pb__TensorType, 1));
    port->type->tensor->has_element = true;
    port->type->tensor->element = checked_code(c, declared.dtype);
    port->type->tensor->shape = shape_message(c, graph, &declared);
    return port;
}

/* What a call adds. */
typedef struct {
    PolyopGraph *graph;
    const char *name;
    DataType dtype;
    Shape shape;
    const void *data;
    size_t bytes;
    int onnx_type;
} Addition;

static void declare_input(Context *c, const Addition *added)
{
    Pb__Port *port = typed_port_message(c, added->graph, added->data);
    APPEND(c, added->graph, input, port);
}

static void declare_output(Context *c, const Addition *added)
{
    Pb__Port *port = typed_port_message(c, added->graph, added->data);
    APPEND(c, added->graph, output, port);
}

static void add_input(Context *c, const Addition *added)
{
    PolyopModelPort port = {sizeof port, added->name, added->dtype, .shape = added->shape};
    declare_input(c, &(Addition){added->graph, .data = &port});
}

/* Its type and its length are checked where a file's are. */
static void borrow_constant(Context *c, const Addition *added)
{
    PolyopGraph *graph = added->graph;
    Pb__Tensor *tensor = tensor_header(c, graph, added->onnx_type, &added->shape);
    tensor->name = own_name(c, graph, "name", added->name);
    REQUIRE(c, added->data || added->bytes == 0, "data is NULL; it must point to %zu bytes",
            added->bytes);
    tensor->raw_data = (ProtobufCBinaryData){added->bytes, (uint8_t *)added->data};
    APPEND(c, graph, initializer, tensor);
    graph->borrowed_bytes += added->bytes;
}

static void add_constant(Context *c, const Addition *added)
{
    char *name = own_name(c, added->graph, "name", added->name);
    Pb__Tensor *tensor = tensor_message(c, added->graph, added->dtype, &added->shape, added->data);
    tensor->name = name;
    APPEND(c, added->graph, initializer, tensor);
}

static void add_output(Context *c, const Addition *added)
{
    Pb__Port *port = port_message(c, added->graph, added->name);
    APPEND(c, added->graph, output, port);
}

static ProtobufCBinaryData packed_branch(Context *c, PolyopGraph *graph, const PolyopGraph *branch)
{
    REQUIRE(c, branch, "an attribute's graph is NULL; it is required");
    size_t bytes = pb__graph__get_packed_size(&branch->message);
    if (bytes > MAX_MODEL_BYTES)
        UNSUPPORTED(c, "a branch has %zu bytes; the limit is %d", bytes, MAX_MODEL_BYTES);
    uint8_t *data = NEW(c, graph, uint8_t, bytes);
    return (ProtobufCBinaryData){pb__graph__pack(&branch->message, data), data};
}

static Pb__Attribute *attribute_message(Context *c, PolyopGraph *graph,
                                        const PolyopAttribute *given)
{
    Pb__Attribute *message = NEW(c, graph, Pb__Attribute, 1);
    pb__attribute__init(message);
    const char *name = message->name = own_name(c, graph, "an attribute's name", given->name);
    message->has_type = true;
    switch (given->kind) {
    case POLYOP_ATTRIBUTE_INTS:
        message->type = INTS;
        message->ints = own_copy(c, graph, name, given->values, given->count, sizeof(int64_t));
        message->n_ints = (size_t)given->count;
        return message;
    case POLYOP_ATTRIBUTE_FLOATS:
        message->type = FLOATS;
        message->floats = own_copy(c, graph, name, given->values, given->count, sizeof(float));
        message->n_floats = (size_t)given->count;
        return message;
    case POLYOP_ATTRIBUTE_TEXTS:
        message->type = STRINGS;
        message->strings = own_texts(c, graph, name, given->values, given->count);
        message->n_strings = (size_t)given->count;
        return message;
    case POLYOP_ATTRIBUTE_TENSOR:
        message->type = ONE_TENSOR;
        message->t = tensor_message(c, graph, given->dtype, &given->shape, given->values);
        return message;
    case POLYOP_ATTRIBUTE_GRAPH:
        message->type = ONE_GRAPH;
        message->has_g = true;
        message->g = packed_branch(c, graph, given->values);
        return message;
    }
    fail(c, STATUS_INVALID_ARGUMENT,
         "attribute %s has the kind %d; it must be a PolyopAttributeKind", name, (int)given->kind);
}

static void add_node(Context *c, const Addition *added)
{
    PolyopGraph *graph = added->graph;
    PolyopNode node;
    Error error;
    if (versioned_read("node", added->data, &node, sizeof node, &error))
        fail(c, error.status, "%s", error.text);
    Pb__Node *message = NEW(c, graph, Pb__Node, 1);
    pb__node__init(message);
    message->op_type = own_name(c, graph, "node->operation", node.operation);
    message->domain = own_text(c, graph, node.domain);
    message->name = own_text(c, graph, node.name);
    message->input = own_texts(c, graph, "node->inputs", node.inputs, node.inputs_len);
    message->n_input = (size_t)node.inputs_len;
    message->output = own_texts(c, graph, "node->outputs", node.outputs, node.outputs_len);
    message->n_output = (size_t)node.outputs_len;
    check_list(c, "node->attributes", node.attributes, node.attributes_len);
    message->attribute = NEW(c, graph, Pb__Attribute *, node.attributes_len);
    for (int i = 0; i < node.attributes_len; i++)
        message->attribute[message->n_attribute++] =
            attribute_message(c, graph, &node.attributes[i]);
    APPEND(c, graph, node, message);
}

static void add_until_failure(Context *c, void (*work)(Context *, const Addition *),
                              const Addition *added)
{
    if (!setjmp(c->escape))
        work(c, added);
}

static Status add(const char *function, void (*work)(Context *, const Addition *), Addition added)
{
    if (!added.graph)
        return refuse(function, STATUS_UNINITIALIZED_OBJECT,
                      "graph is NULL; it must come from polyop_graph_create");
    Context c = {0};
    add_until_failure(&c, work, &added);
    return c.error.status ? refuse(function, c.error.status, "%s", c.error.text) : STATUS_SUCCESS;
}

PolyopStatus polyop_graph_create(int opset, PolyopGraph **graph)
{
    if (!graph)
        return refuse(__func__, STATUS_INVALID_ARGUMENT, "graph is NULL; it is required");
    if (opset < 1 || opset > NEWEST_OPSET)
        return refuse(__func__, STATUS_NOT_SUPPORTED, "opset is %d; supported are %d to %d", opset,
                      OLDEST_OPSET, NEWEST_OPSET);
    PolyopGraph *created = malloc(sizeof *created);
    if (!created)
        return refuse(__func__, STATUS_ALLOC_FAILED, "out of host memory");
    *created = (PolyopGraph){.message = PB__GRAPH__INIT, .opset = opset};
    *graph = created;
    return STATUS_SUCCESS;
}

void polyop_graph_release(PolyopGraph *graph)
{
    if (graph)
        arena_clear(&graph->arena);
    free(graph);
}

PolyopStatus polyop_graph_add_input(PolyopGraph *graph, const char *name, PolyopDataType dtype,
                                    PolyopShape shape)
{
    return add(__func__, add_input, (Addition){graph, name, dtype, .shape = shape});
}

PolyopStatus polyop_graph_add_constant(PolyopGraph *graph, const char *name, PolyopDataType dtype,
                                       PolyopShape shape, const void *data)
{
    return add(__func__, add_constant, (Addition){graph, name, dtype, shape, .data = data});
}

PolyopStatus polyop_graph_add_node(PolyopGraph *graph, const PolyopNode *node)
{
    return add(__func__, add_node, (Addition){graph, .data = node});
}

PolyopStatus polyop_graph_add_output(PolyopGraph *graph, const char *name)
{
    return add(__func__, add_output, (Addition){graph, .name = name});
}

PolyopStatus polyop_graph_declare_input(PolyopGraph *graph, const PolyopModelPort *port)
{
    return add(__func__, declare_input, (Addition){graph, .data = port});
}

PolyopStatus polyop_graph_declare_output(PolyopGraph *graph, const PolyopModelPort *port)
{
    return add(__func__, declare_output, (Addition){graph, .data = port});
}

PolyopStatus polyop_graph_borrow_constant(PolyopGraph *graph, const char *name, int onnx_type,
                                          PolyopShape shape, const void *data, size_t bytes)
{
    return add(__func__, borrow_constant,
               (Addition){graph, name, .shape = shape, data, bytes, onnx_type});
}

static Status load_graph(const char *function, const PolyopGraph *graph, bool is_one_node,
                         const PolyopModelOptions *options, PolyopModel **model)
{
    if (!graph)
        return refuse(function, STATUS_UNINITIALIZED_OBJECT,
                      "graph is NULL; it must come from polyop_graph_create");
    Pb__Opset opset = PB__OPSET__INIT, *opsets = &opset;
    Pb__Model whole = PB__MODEL__INIT;
    opset.version = graph->opset;
    whole.ir_version = 4; /* from which a constant that is also an input is its default */
    whole.graph = (Pb__Graph *)&graph->message;
    whole.opset_import = &opsets;
    whole.n_opset_import = 1;
    Load load = {.source = {.built = &whole,
                            .bytes = graph->arena.given + graph->borrowed_bytes,
                            .is_one_node = is_one_node}};
    return load_model(function, &load, options, model);
}

PolyopStatus polyop_graph_compile(const PolyopGraph *graph, const PolyopModelOptions *options,
                                  PolyopModel **model)
{
    return load_graph(__func__, graph, false, options, model);
}

/* Makes the graph's one node a model by itself. data is the types of its inputs. */
static void add_ports_of_node(Context *c, const Addition *added)
{
    PolyopGraph *graph = added->graph;
    Pb__Node *node = graph->message.node[0];
    const DataType *types = added->data;
    check_list(c, "input_types", types, (int64_t)node->n_input);
    for (size_t i = 0; i < node->n_input; i++) {
        bool is_new = *node->input[i];
        for (size_t earlier = 0; is_new && earlier < i; earlier++)
            is_new = strcmp(node->input[earlier], node->input[i]) != 0;
        if (is_new)
            add_input(c, &(Addition){graph, node->input[i], types[i], .shape.ndim = -1});
    }
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i])
            add_output(c, &(Addition){graph, .name = node->output[i]});
}

static Status check_device_types(const char *function, PolyopDevice *device,
                                 const PolyopGraph *graph)
{
    PolyopDeviceProperties properties = {.struct_size = sizeof properties};
    Status status = polyop_device_properties(device, &properties);
    for (size_t i = 0; !status && !properties.float64 && i < graph->message.n_input; i++)
        if (graph->message.input[i]->type->tensor->element == element_code(TYPE_FLOAT64))
            return refuse(function, STATUS_NOT_SUPPORTED, "input \"%s\" is float64, which %s lacks",
                          graph->message.input[i]->name, properties.name);
    return status;
}

static Status check_graph(const char *function, PolyopDevice *device, const PolyopGraph *graph)
{
    PolyopModelOptions options = {sizeof options, .device = device};
    PolyopModel *model = NULL;
    Status status = load_graph(function, graph, true, &options, &model);
    if (!status)
        status = check_device_types(function, device, graph);
    if (!status)
        status = probe_model(function, model);
    polyop_model_release(model);
    return status;
}

PolyopStatus polyop_graph_check(PolyopDevice *device, const PolyopGraph *graph)
{
    return check_graph(__func__, device, graph);
}

PolyopStatus polyop_graph_supports(PolyopDevice *device, int opset, const PolyopNode *node,
                                   const PolyopDataType *input_types)
{
    PolyopGraph graph = {.message = PB__GRAPH__INIT, .opset = opset};
    Status status = add(__func__, add_node, (Addition){&graph, .data = node});
    if (!status && graph.message.node)
        status = add(__func__, add_ports_of_node, (Addition){&graph, .data = input_types});
    if (!status)
        status = check_graph(__func__, device, &graph);
    arena_clear(&graph.arena);
    return status;
}
