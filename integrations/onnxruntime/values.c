#include "values.h"

/* By ONNX's numbers, which go on past those that the headers name. */
static const struct {
    bool exists, is_narrow;
    DataType dtype;
} types[] = {
    [1] = {true, false, TYPE_FLOAT32},
    [2] = {true, false, TYPE_UINT8},
    [3] = {true, false, TYPE_INT8},
    [4] = {true, false, TYPE_UINT16},
    [5] = {true, false, TYPE_INT16},
    [6] = {true, false, TYPE_INT32},
    [7] = {true, false, TYPE_INT64},
    [9] = {true, false, TYPE_BOOL},
    [10] = {true, false, TYPE_FLOAT16},
    [11] = {true, false, TYPE_FLOAT64},
    [12] = {true, false, TYPE_UINT32},
    [13] = {true, false, TYPE_UINT64},
    [16] = {true, false, TYPE_BFLOAT16},
    /* 8-bit floats, and 4-bit numbers. ONNX Runtime numbers the later ones otherwise than ONNX. */
    [17] = {true, true, TYPE_FLOAT32},
    [18] = {true, true, TYPE_FLOAT32},
    [19] = {true, true, TYPE_FLOAT32},
    [20] = {true, true, TYPE_FLOAT32},
    [21] = {true, true, TYPE_UINT8},
    [22] = {true, true, TYPE_INT8},
    [23] = {true, true, TYPE_FLOAT32},
};

bool fits_tensor(const ValueType *type)
{
    return type->kind == ONNX_TYPE_TENSOR && type->has_dtype && !type->is_narrow &&
           type->rank <= POLYOP_MAX_DIMS;
}

static void read_tensor_type(Job *job, const OrtTensorTypeAndShapeInfo *info, ValueType *type)
{
    check(job, ort->GetTensorElementType(info, &type->code));
    if ((size_t)type->code < sizeof types / sizeof *types) {
        type->has_dtype = types[type->code].exists;
        type->is_narrow = types[type->code].is_narrow;
        type->dtype = types[type->code].dtype;
    }
    if (!ort->TensorTypeAndShape_HasShape(info))
        return;
    check(job, ort->GetDimensionsCount(info, &type->rank));
    if (type->rank > POLYOP_MAX_DIMS)
        return;
    type->shape.ndim = (int)type->rank;
    check(job, ort->GetDimensions(info, type->shape.dims, type->rank));
    for (int i = 0; i < type->shape.ndim; i++)
        type->shape.dims[i] = type->shape.dims[i] < 0 ? -1 : type->shape.dims[i];
}

static void release_tensor_info(void *info)
{
    ort->ReleaseTensorTypeAndShapeInfo(info);
}

Elements elements_of(Job *job, const OrtValue *value)
{
    Elements elements = {.type = {ONNX_TYPE_TENSOR, .shape.ndim = -1}};
    OrtTensorTypeAndShapeInfo *info;
    check(job, ort->GetTensorTypeAndShape(value, &info));
    read_tensor_type(job, job_own(job, info, release_tensor_info), &elements.type);
    if (elements.type.code == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
        return elements;
    check(job, ort->GetTensorSizeInBytes(value, &elements.bytes));
    check(job, ort->GetTensorMutableData((OrtValue *)value, &elements.data));
    return elements;
}

const char *value_name(Job *job, const OrtValueInfo *value)
{
    const char *name = "";
    if (value)
        check(job, ort->GetValueInfoName(value, &name));
    return name;
}

static void release_type_info(void *info)
{
    ort->ReleaseTypeInfo(info);
}

static const OrtTypeInfo *type_within(Job *job, const OrtTypeInfo *info, enum ONNXType kind)
{
    OrtTypeInfo *within;
    if (kind == ONNX_TYPE_SEQUENCE) {
        const OrtSequenceTypeInfo *sequence;
        check(job, ort->CastTypeInfoToSequenceTypeInfo(info, &sequence));
        check(job, ort->GetSequenceElementType(sequence, &within));
    } else {
        const OrtOptionalTypeInfo *optional;
        check(job, ort->CastTypeInfoToOptionalTypeInfo(info, &optional));
        check(job, ort->GetOptionalContainedTypeInfo(optional, &within));
    }
    return job_own(job, within, release_type_info);
}

ValueType value_type(Job *job, const OrtValueInfo *value)
{
    ValueType type = {.shape.ndim = -1};
    const OrtTypeInfo *info = NULL;
    ort->ReleaseStatus(ort->GetValueInfoTypeInfo(value, &info)); /* it may have none */
    if (!info)
        return type;
    check(job, ort->GetOnnxTypeFromTypeInfo(info, &type.kind));
    for (enum ONNXType kind = type.kind; kind != ONNX_TYPE_TENSOR;) {
        if (kind != ONNX_TYPE_SEQUENCE && kind != ONNX_TYPE_OPTIONAL)
            return type;
        info = type_within(job, info, kind);
        check(job, ort->GetOnnxTypeFromTypeInfo(info, &kind));
    }
    const OrtTensorTypeAndShapeInfo *tensor;
    check(job, ort->CastTypeInfoToTensorInfo(info, &tensor));
    read_tensor_type(job, tensor, &type);
    if (type.shape.ndim > 0)
        check(job, ort->GetSymbolicDimensions(tensor, type.dim_names, type.rank));
    return type;
}

const OrtValue *value_constant(Job *job, const OrtValueInfo *value)
{
    bool is_constant = false;
    const OrtValue *constant = NULL;
    if (value)
        check(job, ort->ValueInfo_IsConstantInitializer(value, &is_constant));
    if (is_constant)
        check(job, ort->ValueInfo_GetInitializerValue(value, &constant));
    return constant;
}

static Values new_values(Job *job, size_t count)
{
    return (Values){NEW(job, const OrtValueInfo *, count), count};
}

Node read_node(Job *job, const OrtNode *handle)
{
    Node node = {.handle = handle};
    check(job, ort->Node_GetName(handle, &node.name));
    check(job, ort->Node_GetOperatorType(handle, &node.operation));
    check(job, ort->Node_GetDomain(handle, &node.domain));
    size_t inputs, implicit, outputs;
    check(job, ort->Node_GetNumInputs(handle, &inputs));
    check(job, ort->Node_GetNumImplicitInputs(handle, &implicit));
    check(job, ort->Node_GetNumOutputs(handle, &outputs));
    node.reads = new_values(job, inputs + implicit);
    node.inputs = (Values){node.reads.at, inputs};
    node.outputs = new_values(job, outputs);
    check(job, ort->Node_GetInputs(handle, node.reads.at, inputs));
    check(job, ort->Node_GetImplicitInputs(handle, node.reads.at + inputs, implicit));
    check(job, ort->Node_GetOutputs(handle, node.outputs.at, outputs));
    check(job, ort->Node_GetNumSubgraphs(handle, &node.branch_count));
    if (node.branch_count == 0)
        return node;
    node.branches = NEW(job, const OrtGraph *, node.branch_count);
    node.branch_names = NEW(job, const char *, node.branch_count);
    check(job, ort->Node_GetSubgraphs(handle, node.branches, node.branch_count, node.branch_names));
    return node;
}

Graph read_graph(Job *job, const OrtGraph *handle)
{
    size_t nodes, inputs, outputs;
    check(job, ort->Graph_GetNumNodes(handle, &nodes));
    check(job, ort->Graph_GetNumInputs(handle, &inputs));
    check(job, ort->Graph_GetNumOutputs(handle, &outputs));
    Graph graph = {NEW(job, Node, nodes), nodes, new_values(job, inputs), new_values(job, outputs)};
    const OrtNode **handles = NEW(job, const OrtNode *, nodes);
    check(job, ort->Graph_GetNodes(handle, handles, nodes));
    check(job, ort->Graph_GetInputs(handle, graph.inputs.at, inputs));
    check(job, ort->Graph_GetOutputs(handle, graph.outputs.at, outputs));
    for (size_t i = 0; i < nodes; i++)
        graph.nodes[i] = read_node(job, handles[i]);
    return graph;
}

int graph_opset(Job *job, const OrtGraph *handle)
{
    size_t count;
    check(job, ort->Graph_GetNumOperatorSets(handle, &count));
    const char **domains = NEW(job, const char *, count);
    int64_t *versions = NEW(job, int64_t, count);
    check(job, ort->Graph_GetOperatorSets(handle, domains, versions, count));
    for (size_t i = 0; i < count; i++)
        if (!*domains[i] || !strcmp(domains[i], "ai.onnx"))
            return versions[i] < INT32_MAX ? (int)versions[i] : INT32_MAX;
    fail(job, ORT_NOT_IMPLEMENTED, "the model names no version of ONNX's operators");
}
