#include "translate.h"

#include "weights.h"

enum {
    /* A larger constant is a weight, whose values have no say in what is supported. */
    MAX_SETTING_BYTES = 512
};

typedef struct {
    Job *job;
    const OrtSessionOptions *options;
    int opset;
    bool is_whole; /* else branches are left empty: their nodes are asked about one by one */
} Translation;

static void release_graph(void *graph)
{
    polyop_graph_release(graph);
}

static PolyopGraph *new_graph(const Translation *t)
{
    PolyopGraph *graph;
    check_polyop(t->job, polyop_graph_create(t->opset, &graph));
    return job_own(t->job, graph, release_graph);
}

/* Asked with no room, ONNX Runtime fails and tells how much it needs. */
static void *attribute_bytes(Job *job, const OrtOpAttr *given, OrtOpAttrType type, size_t *bytes)
{
    *bytes = 0;
    ort->ReleaseStatus(ort->ReadOpAttr(given, type, NULL, 0, bytes));
    char *data = NEW(job, char, *bytes + 1);
    if (*bytes > 0)
        check(job, ort->ReadOpAttr(given, type, data, *bytes, bytes));
    return data;
}

static void read_texts(Job *job, const OrtOpAttr *given, OrtOpAttrType type,
                       PolyopAttribute *attribute)
{
    size_t bytes;
    const char *text = attribute_bytes(job, given, type, &bytes);
    const char *end = type == ORT_OP_ATTR_STRING ? text + 1 : text + bytes;
    for (const char *at = text; at < end; at += strlen(at) + 1)
        attribute->count++;
    const char **texts = NEW(job, const char *, (size_t)attribute->count);
    for (int i = 0; i < attribute->count; text += strlen(text) + 1)
        texts[i++] = text;
    attribute->kind = POLYOP_ATTRIBUTE_TEXTS;
    attribute->values = texts;
}

static void read_tensor(Job *job, const OrtOpAttr *given, PolyopAttribute *attribute)
{
    OrtValue *value;
    check(job, ort->OpAttr_GetTensorAttributeAsOrtValue(given, &value));
    Elements elements = elements_of(job, job_own_value(job, value));
    if (!fits_tensor(&elements.type))
        fail(job, ORT_NOT_IMPLEMENTED, "polyop has no tensors like its attribute %s",
             attribute->name);
    attribute->kind = POLYOP_ATTRIBUTE_TENSOR;
    attribute->values = elements.data;
    attribute->dtype = elements.type.dtype;
    attribute->shape = elements.type.shape;
}

/* False for a branch, which the node gives by another way. */
static bool read_attribute(Job *job, const OrtOpAttr *given, PolyopAttribute *attribute)
{
    OrtOpAttrType type;
    size_t bytes;
    *attribute = (PolyopAttribute){0};
    check(job, ort->OpAttr_GetName(given, &attribute->name));
    check(job, ort->OpAttr_GetType(given, &type));
    switch (type) {
    case ORT_OP_ATTR_INT:
    case ORT_OP_ATTR_INTS:
        attribute->values = attribute_bytes(job, given, type, &bytes);
        attribute->count = (int)(bytes / sizeof(int64_t));
        return true;
    case ORT_OP_ATTR_FLOAT:
    case ORT_OP_ATTR_FLOATS:
        attribute->kind = POLYOP_ATTRIBUTE_FLOATS;
        attribute->values = attribute_bytes(job, given, type, &bytes);
        attribute->count = (int)(bytes / sizeof(float));
        return true;
    case ORT_OP_ATTR_STRING:
    case ORT_OP_ATTR_STRINGS: read_texts(job, given, type, attribute); return true;
    case ORT_OP_ATTR_TENSOR: read_tensor(job, given, attribute); return true;
    case ORT_OP_ATTR_GRAPH: return false;
    default:
        fail(job, ORT_NOT_IMPLEMENTED, "polyop has no attributes of the kind of its %s",
             attribute->name);
    }
}

static const char **names_of(Job *job, Values values)
{
    const char **names = NEW(job, const char *, values.count);
    for (size_t i = 0; i < values.count; i++)
        names[i] = value_name(job, values.at[i]);
    return names;
}

static PolyopGraph *translate_branch(const Translation *t, const OrtGraph *handle);

static void add_node(const Translation *t, PolyopGraph *graph, const Node *node)
{
    Job *job = t->job;
    size_t given_count, count = 0;
    check(job, ort->Node_GetNumAttributes(node->handle, &given_count));
    const OrtOpAttr **given = NEW(job, const OrtOpAttr *, given_count);
    check(job, ort->Node_GetAttributes(node->handle, given, given_count));
    PolyopAttribute *attributes = NEW(job, PolyopAttribute, given_count + node->branch_count);
    for (size_t i = 0; i < given_count; i++)
        count += read_attribute(job, given[i], &attributes[count]);
    for (size_t i = 0; i < node->branch_count; i++)
        attributes[count++] = (PolyopAttribute){node->branch_names[i], POLYOP_ATTRIBUTE_GRAPH,
                                                .values = translate_branch(t, node->branches[i])};
    PolyopNode own = {sizeof own,
                      node->operation,
                      node->domain,
                      node->name,
                      names_of(job, node->inputs),
                      names_of(job, node->outputs),
                      attributes,
                      (int)node->inputs.count,
                      (int)node->outputs.count,
                      (int)count};
    check_polyop(job, polyop_graph_add_node(graph, &own));
}

static void add_constant(Job *job, PolyopGraph *graph, const OrtValueInfo *value,
                         const OrtValue *constant)
{
    Elements elements = elements_of(job, constant);
    check_polyop(job, polyop_graph_borrow_constant(graph, value_name(job, value),
                                                   (int)elements.type.code, elements.type.shape,
                                                   elements.data, elements.bytes));
}

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t) * (const OrtValueInfo *const *)left;
    uintptr_t b = (uintptr_t) * (const OrtValueInfo *const *)right;
    return (a > b) - (a < b);
}

/* Each value that the nodes read, and each of `more`, once. */
static Values list_reads(Job *job, const Node *nodes, size_t node_count, Values more)
{
    size_t most = more.count, count = 0;
    for (size_t i = 0; i < node_count; i++)
        most += nodes[i].reads.count;
    const OrtValueInfo **all = NEW(job, const OrtValueInfo *, most);
    for (size_t i = 0; i <= node_count; i++) {
        Values values = i < node_count ? nodes[i].reads : more;
        for (size_t j = 0; j < values.count; j++)
            if (values.at[j])
                all[count++] = values.at[j];
    }
    qsort(all, count, sizeof(const OrtValueInfo *), compare_addresses);
    Values reads = {all, 0};
    for (size_t i = 0; i < count; i++)
        if (i == 0 || all[i] != all[i - 1])
            all[reads.count++] = all[i];
    return reads;
}

/* A branch leaves those from around it to the graph that its node is in. */
static void add_constants(const Translation *t, PolyopGraph *graph, const Graph *source,
                          bool is_branch)
{
    Job *job = t->job;
    Values reads = list_reads(job, source->nodes, source->node_count, source->outputs);
    for (size_t i = 0; i < reads.count; i++) {
        bool is_outer;
        check(job, ort->ValueInfo_IsFromOuterScope(reads.at[i], &is_outer));
        if (!(is_branch && is_outer) && value_constant(job, reads.at[i]))
            add_constant(job, graph, reads.at[i], value_weight(job, t->options, reads.at[i]));
    }
}

static PolyopModelPort port_of(Job *job, const OrtValueInfo *value)
{
    ValueType type = value_type(job, value);
    PolyopModelPort port = {sizeof port, value_name(job, value), type.dtype, .shape = type.shape};
    memcpy(port.dim_names, type.dim_names, sizeof port.dim_names);
    return port;
}

static PolyopGraph *translate_branch(const Translation *t, const OrtGraph *handle)
{
    Job *job = t->job;
    PolyopGraph *graph = new_graph(t);
    Graph source = read_graph(job, handle);
    if (t->is_whole)
        add_constants(t, graph, &source, true);
    for (size_t i = 0; i < source.inputs.count; i++) {
        PolyopModelPort port = port_of(job, source.inputs.at[i]);
        check_polyop(job, polyop_graph_declare_input(graph, &port));
    }
    for (size_t i = 0; t->is_whole && i < source.node_count; i++)
        add_node(t, graph, &source.nodes[i]);
    for (size_t i = 0; i < source.outputs.count; i++) {
        PolyopModelPort port = port_of(job, source.outputs.at[i]);
        port.name = t->is_whole ? port.name : job_text(job, "%s (of a branch)", port.name);
        check_polyop(job, polyop_graph_declare_output(graph, &port));
    }
    return graph;
}

/* The shapes that a file gives its inner values are often out of date, and ONNX Runtime lets that
 * pass. So only dimensions' names are kept. */
static PolyopModelPort loose_port_of(Job *job, const OrtValueInfo *value)
{
    PolyopModelPort port = port_of(job, value);
    bool has_names = false;
    for (int i = 0; i < port.shape.ndim; i++) {
        port.shape.dims[i] = -1;
        has_names |= port.dim_names[i] && *port.dim_names[i];
    }
    port.shape.ndim = has_names ? port.shape.ndim : -1;
    return port;
}

PolyopGraph *translate_island(Job *job, const OrtSessionOptions *options, const OrtGraph *island,
                              const Node *fused)
{
    Translation t = {job, options, graph_opset(job, island), .is_whole = true};
    PolyopGraph *graph = new_graph(&t);
    Graph source = read_graph(job, island);
    add_constants(&t, graph, &source, false);
    for (size_t i = 0; i < fused->inputs.count; i++) {
        PolyopModelPort port = loose_port_of(job, fused->inputs.at[i]);
        check_polyop(job, polyop_graph_declare_input(graph, &port));
    }
    for (size_t i = 0; i < source.node_count; i++)
        add_node(&t, graph, &source.nodes[i]);
    for (size_t i = 0; i < fused->outputs.count; i++) {
        PolyopModelPort port = loose_port_of(job, fused->outputs.at[i]);
        check_polyop(job, polyop_graph_declare_output(graph, &port));
    }
    return graph;
}

/* A model's inputs are tensors, so a sequence or an optional is made of one. */
static void add_stand_in(Job *job, PolyopGraph *graph, const OrtValueInfo *value)
{
    PolyopModelPort port = port_of(job, value);
    enum ONNXType kind = value_type(job, value).kind;
    const char *name = port.name;
    if (kind != ONNX_TYPE_TENSOR) {
        port.name = job_text(job, "%s (an element)", name);
        PolyopNode maker = {
            sizeof maker,         kind == ONNX_TYPE_SEQUENCE ? "SequenceConstruct" : "Optional",
            .inputs = &port.name, .outputs = &name,
            .inputs_len = 1,      .outputs_len = 1};
        check_polyop(job, polyop_graph_add_node(graph, &maker));
    }
    check_polyop(job, polyop_graph_declare_input(graph, &port));
}

PolyopGraph *translate_one_node(Job *job, const OrtSessionOptions *options, const Node *node,
                                int opset)
{
    Translation t = {job, options, opset, .is_whole = false};
    PolyopGraph *graph = new_graph(&t);
    Values reads = list_reads(job, node, 1, (Values){0});
    for (size_t i = 0; i < reads.count; i++) {
        const OrtValue *constant = value_weight(job, options, reads.at[i]);
        if (constant && elements_of(job, constant).bytes <= MAX_SETTING_BYTES)
            add_constant(job, graph, reads.at[i], constant);
        else
            add_stand_in(job, graph, reads.at[i]);
    }
    add_node(&t, graph, node);
    for (size_t i = 0; i < node->outputs.count; i++)
        if (node->outputs.at[i])
            check_polyop(job, polyop_graph_add_output(graph, value_name(job, node->outputs.at[i])));
    return graph;
}
