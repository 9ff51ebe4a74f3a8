/* The two phases, and executors. */
#include "acl/tensor.h"

#include <aclnnop/aclnn_conv_tbc.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    SELF,
    WEIGHT,
    BIAS,
    OUTPUT,
    TENSOR_COUNT
};
static const char *const names[TENSOR_COUNT] = {"self", "weight", "bias", "output"};

/* It copies the tensors' descriptions, and looks their memory up again at each run. */
typedef struct {
    aclTensor tensors[TENSOR_COUNT];
    int64_t pad;
    OperandRounding rounding;
    size_t workspace_bytes;
    bool repeatable;
} Executor;

static aclnnStatus check_description(const char *function, const Executor *executor, int role)
{
    const aclTensor *tensor = &executor->tensors[role];
    aclDataType wanted = executor->tensors[SELF].dtype;
    if (tensor->dtype != ACL_FLOAT && tensor->dtype != ACL_FLOAT16)
        return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                            "the type of %s is %d; it must be ACL_FLOAT or ACL_FLOAT16",
                            names[role], (int)tensor->dtype);
    if (role != BIAS && tensor->dtype != wanted)
        return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                            "the type of %s is %d; it must be that of self, %d", names[role],
                            (int)tensor->dtype, (int)wanted);
    if (tensor->format != ACL_FORMAT_ND && (role == BIAS || tensor->format != ACL_FORMAT_NCL))
        return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                            "the format of %s is %d; it must be %sACL_FORMAT_ND", names[role],
                            (int)tensor->format, role == BIAS ? "" : "ACL_FORMAT_NCL or ");
    return ACLNN_SUCCESS;
}

static aclnnStatus resolve_job(const char *function, const Executor *executor, TbcJob *job)
{
    *job = (TbcJob){.pad = executor->pad, .rounding = executor->rounding};
    View *views[TENSOR_COUNT] = {&job->input, &job->weight, &job->bias, &job->output};
    aclnnStatus code = ACLNN_SUCCESS;
    for (int role = 0; role < TENSOR_COUNT && !code; role++)
        code = resolve_view(function, names[role], &executor->tensors[role], views[role]);
    return code;
}

static aclnnStatus code_for(Status status)
{
    if (status == STATUS_SUCCESS)
        return ACLNN_SUCCESS;
    return session_pass_on(status == STATUS_INVALID_ARGUMENT ? ACLNN_ERR_PARAM_INVALID
                                                             : ACLNN_ERR_RUNTIME_ERROR);
}

static aclnnStatus plan(const char *function, Executor *executor, int math_type)
{
    static const OperandRounding roundings[] = {ROUND_NOT, ROUND_TO_HFLOAT32, ROUND_TO_FLOAT16,
                                                ROUND_TO_HFLOAT32};
    if (math_type < 0 || math_type > 3)
        return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                            "cubeMathType is %d; it must be 0 to 3", math_type);
    executor->rounding =
        executor->tensors[SELF].dtype == ACL_FLOAT ? roundings[math_type] : ROUND_NOT;
    for (int role = 0; role < TENSOR_COUNT; role++)
        if (check_description(function, executor, role))
            return ACLNN_ERR_PARAM_INVALID;
    TbcJob job;
    aclnnStatus code = resolve_job(function, executor, &job);
    if (code)
        return code;
    if (may_overlap_itself(&executor->tensors[OUTPUT]))
        return session_fail(
            ACLNN_ERR_PARAM_INVALID, function,
            "the strides of output overlap; each must step over all the smaller ones");
    PolyopDevice *device = session_device(function);
    if (!device)
        return ACLNN_ERR_RUNTIME_ERROR;
    return code_for(
        session_library()->plan_conv_tbc(function, device, &job, &executor->workspace_bytes));
}

static aclnnStatus refuse_null(const char *function, const char *name)
{
    return session_fail(ACLNN_ERR_PARAM_NULLPTR, function, "%s is NULL; it is required", name);
}

aclnnStatus aclnnConvTbcGetWorkspaceSize(const aclTensor *self, const aclTensor *weight,
                                         const aclTensor *bias, int64_t pad, aclTensor *output,
                                         int8_t cubeMathType, uint64_t *workspaceSize,
                                         aclOpExecutor **executor)
{
    const aclTensor *tensors[TENSOR_COUNT] = {self, weight, bias, output};
    Executor planned = {.pad = pad};
    for (int role = 0; role < TENSOR_COUNT; role++) {
        if (!tensors[role])
            return refuse_null(__func__, names[role]);
        planned.tensors[role] = *tensors[role];
    }
    if (!workspaceSize || !executor)
        return refuse_null(__func__, workspaceSize ? "executor" : "workspaceSize");
    session_enter();
    aclnnStatus code = plan(__func__, &planned, cubeMathType);
    if (code)
        return session_leave(code);
    Executor *kept = malloc(sizeof *kept);
    if (kept)
        *kept = planned;
    aclOpExecutor *handle =
        kept ? handle_add((Handle){.kind = HANDLE_EXECUTOR, .data = kept}) : NULL;
    if (!handle)
        return session_leave(session_fail(ACLNN_ERR_RUNTIME_ERROR, __func__, "out of host memory"));
    *workspaceSize = planned.workspace_bytes;
    *executor = handle;
    return session_leave(ACLNN_SUCCESS);
}

static Handle *find_executor(const char *function, const aclOpExecutor *executor, aclnnStatus *code)
{
    Handle *handle = handle_find(HANDLE_EXECUTOR, executor);
    if (!executor)
        *code = refuse_null(function, "executor");
    else if (!handle)
        *code = session_fail(ACLNN_ERR_PARAM_INVALID, function,
                             "executor is %p, which is spent or was never made; one runs once "
                             "unless it is made repeatable",
                             (const void *)executor);
    return handle;
}

static bool lies_in(const View *view, Address start, size_t bytes)
{
    int64_t size = (int64_t)polyop_dtype_size(view->dtype), first = (int64_t)view->start.offset,
            last = first;
    for (int i = 0; i < view->shape.ndim; i++)
        *(view->strides[i] < 0 ? &first : &last) +=
            (view->shape.dims[i] - 1) * view->strides[i] * size;
    return view->start.memory == start.memory && first < (int64_t)(start.offset + bytes) &&
           last + size > (int64_t)start.offset;
}

static aclnnStatus run(const char *function, const Executor *executor, void *workspace,
                       uint64_t given_bytes)
{
    size_t bytes = executor->workspace_bytes;
    if (!workspace && (given_bytes > 0 || bytes > 0))
        return session_fail(ACLNN_ERR_PARAM_NULLPTR, function,
                            "workspace is NULL; it must be %zu bytes of device memory",
                            given_bytes ? (size_t)given_bytes : bytes);
    if (given_bytes < bytes)
        return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                            "workspaceSize is %" PRIu64 "; it must be %zu or more", given_bytes,
                            bytes);
    Address start = {0};
    if (given_bytes > 0 &&
        !resolve_range(function, "workspace", workspace, (size_t)given_bytes, &start))
        return ACLNN_ERR_PARAM_INVALID;
    TbcJob job;
    aclnnStatus code = resolve_job(function, executor, &job);
    const View *views[TENSOR_COUNT] = {&job.input, &job.weight, &job.bias, &job.output};
    for (int role = 0; role < TENSOR_COUNT && !code && bytes > 0; role++)
        if (views[role]->start.memory && lies_in(views[role], start, bytes))
            code = session_fail(ACLNN_ERR_PARAM_INVALID, function,
                                "the workspace overlaps %s; it must lie apart", names[role]);
    return code ? code
                : code_for(session_library()->run_conv_tbc(function, session_device(function), &job,
                                                           start, bytes));
}

aclnnStatus aclnnConvTbc(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor,
                         aclrtStream stream)
{
    aclnnStatus code = ACLNN_SUCCESS;
    session_enter();
    Handle *handle = find_executor(__func__, executor, &code);
    if (!handle)
        return session_leave(code);
    const Executor *own = handle->data;
    code = check_stream(__func__, stream) ? run(__func__, own, workspace, workspaceSize)
                                          : ACLNN_ERR_PARAM_INVALID;
    if (!own->repeatable && (code == ACLNN_SUCCESS || code == ACLNN_ERR_RUNTIME_ERROR))
        handle_drop(handle);
    return session_leave(code);
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor)
{
    aclnnStatus code = ACLNN_SUCCESS;
    session_enter();
    Handle *handle = find_executor(__func__, executor, &code);
    if (handle)
        ((Executor *)handle->data)->repeatable = true;
    return session_leave(code);
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor)
{
    aclnnStatus code = ACLNN_SUCCESS;
    session_enter();
    Handle *handle = find_executor(__func__, executor, &code);
    if (handle)
        handle_drop(handle);
    return session_leave(code);
}
