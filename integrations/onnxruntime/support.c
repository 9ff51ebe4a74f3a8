#include "support.h"

#include "translate.h"

typedef struct {
    const Provider *provider;
    const Node *node;
    int opset;
} Question;

bool is_taken(Job *job, const Node *node)
{
    const char *owner;
    check(job, ort->Node_GetEpName(node->handle, &owner));
    return owner && *owner;
}

static void check_types(Job *job, const Provider *provider, Values values)
{
    for (size_t i = 0; i < values.count; i++) {
        if (!values.at[i])
            continue;
        ValueType type = value_type(job, values.at[i]);
        const char *name = value_name(job, values.at[i]);
        if (!type.has_dtype)
            fail(job, ORT_NOT_IMPLEMENTED, "polyop has no tensors of the type of \"%s\"", name);
        if (type.dtype == TYPE_FLOAT64 && !provider->properties.float64)
            fail(job, ORT_NOT_IMPLEMENTED, "\"%s\" is float64, which the device lacks", name);
        /* Only a run would tell whether such a node is one of those that take more. */
        if (type.rank > POLYOP_MAX_DIMS &&
            (provider->may_fall_back || value_constant(job, values.at[i])))
            fail(job, ORT_NOT_IMPLEMENTED, "\"%s\" has more than %d dimensions", name,
                 POLYOP_MAX_DIMS);
    }
}

/* A run could not hand it to the CPU. */
static bool may_train(Job *job, const Node *node)
{
    const OrtValueInfo *training_mode = node->inputs.count > 2 ? node->inputs.at[2] : NULL;
    return !strcmp(node->operation, "Dropout") && training_mode &&
           !value_constant(job, training_mode);
}

/* Before 1.28, ONNX Runtime does not hand an island what only its branches read. */
static bool loses_outer_values(Job *job, const Node *node)
{
    bool loses = false;
    for (size_t i = node->inputs.count; ort_version < 12800 && i < node->reads.count; i++)
        loses |= !value_constant(job, node->reads.at[i]);
    return loses;
}

static void check_node(Job *job, void *argument)
{
    const Question *question = argument;
    const Provider *provider = question->provider;
    const Node *node = question->node;
    if (is_taken(job, node))
        fail(job, ORT_NOT_IMPLEMENTED, "a part of it is taken already");
    if (loses_outer_values(job, node))
        fail(job, ORT_NOT_IMPLEMENTED,
             "its branches read outer values, which needs ONNX Runtime 1.28");
    if (may_train(job, node))
        fail(job, ORT_NOT_IMPLEMENTED, "a run may turn training_mode on, which is not supported");
    check_types(job, provider, node->reads);
    check_types(job, provider, node->outputs);
    for (size_t i = 0; i < node->branch_count; i++) {
        Graph branch = read_graph(job, node->branches[i]);
        for (size_t j = 0; j < branch.node_count; j++)
            check(job,
                  job_run(check_node, &(Question){provider, &branch.nodes[j], question->opset}));
    }
    PolyopStatus status =
        polyop_graph_check(provider->device, translate_one_node(job, provider->session_options,
                                                                node, question->opset));
    /* What is short now says nothing of the node, and compiling will report it. */
    if (status != STATUS_ALLOC_FAILED && status != STATUS_DEVICE_LOST)
        check_polyop(job, status);
}

static void release_status(void *status)
{
    ort->ReleaseStatus(status);
}

const char *why_unsupported(Job *job, const Provider *provider, const Node *node, int opset)
{
    static const char function[] = "polyop_graph_check: ";
    OrtStatus *status = job_run(check_node, &(Question){provider, node, opset});
    if (!status)
        return NULL;
    const char *reason = ort->GetErrorMessage(job_own(job, status, release_status));
    return reason + (strncmp(reason, function, strlen(function)) ? 0 : strlen(function));
}
