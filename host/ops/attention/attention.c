#include "ops/attention/attention.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "ops/attention/operands.h"

#include <inttypes.h>
#include <math.h>

/* A window reaches back from the last key that `causal` lets through, be there such a key or not.
 */
static bool plan_window(Call *call, const PolyopAttentionOptions *options, Attention *problem)
{
    const int64_t far = INT64_C(1) << 61;
    if (options->window < 0 || (options->window > 0 && !options->causal))
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "options->window is %" PRId64 "; it must be 0, or with causal above 0",
                         options->window);
    int64_t last = options->causal ? options->causal_offset : far, queries = problem->queries;
    bool has_start = options->window > 0 && last >= options->window - INT64_MAX;
    int64_t before = has_start ? last - options->window : -far;
    problem->first_sees = clamp(last, -queries - 1, problem->keys - 1) + 1;
    problem->first_skips = clamp(before, -queries - 1, problem->keys - 1) + 1;
    return true;
}

static bool plan_attention(Call *call, const LiteralAttention *job, SoftmaxRule rule,
                           Attention *problem)
{
    Tensor query = job->query, key = job->key, value = job->value;
    const PolyopAttentionOptions *options = &job->options;
    if (!take_attention_operand(call, "query", query, query) ||
        !take_attention_operand(call, "key", key, query) ||
        !take_attention_operand(call, "value", value, query))
        return false;
    *problem = (Attention){operand_in_place(query),
                           operand_in_place(key),
                           operand_in_place(value),
                           .keeps.dtype = TYPE_BOOL,
                           .query_scale = job->query_scale,
                           .fill = job->fill,
                           .rule = rule,
                           .heads_last = options->heads_last};
    double largest = dtype_largest(dtype_real(query->dtype));
    if (!plan_attention_shapes(call, query, key, value, problem) ||
        !plan_attention_mask(call, job->keeps, job->addends, query, problem) ||
        !plan_attention_mask(call, job->addends, job->keeps, query, problem) ||
        !check_between(call, "options->scale", options->scale, -largest, largest))
        return false;
    problem->scale =
        options->scale != 0 ? options->scale : 1 / sqrt((double)MAX(problem->depth, 1));
    return plan_window(call, options, problem);
}

static Shape output_shape(Tensor query, const Attention *problem)
{
    Shape shape = query->shape;
    shape.dims[3] = problem->width;
    return shape;
}

typedef struct {
    double rate;
    Tensor seed;
} Dropout;

/* NULL is none. */
static bool plan_dropout(Call *call, const Dropout *dropout, Attention *problem)
{
    if (!dropout || !check_between(call, "rate", dropout->rate, 0, 1) ||
        !call_input(call, "seed", dropout->seed, TYPES_ALL))
        return call_ok(call);
    if (polyop_tensor_bytes(dropout->seed) != 2 * sizeof(uint32_t))
        return call_fail(call, STATUS_DIMENSIONS_MISMATCH, "seed has %zu bytes; it must have 8",
                         polyop_tensor_bytes(dropout->seed));
    problem->dropout = dropout->rate;
    if (dropout->rate > 0)
        problem->seed = (Span){span_of(dropout->seed).range, TYPE_UINT32};
    return true;
}

/* Ends the call. */
static Status attend(Call *call, const LiteralAttention *job, SoftmaxRule rule,
                     const Dropout *dropout, Tensor *output)
{
    Attention problem;
    if (!plan_attention(call, job, rule, &problem) || !plan_dropout(call, dropout, &problem))
        return call_end(call);
    Shape shape = output_shape(job->query, &problem);
    problem.output = call_view_output(call, "output", output, job->query->dtype, &shape,
                                      (ViewWriter){.takes = has_dense_last_axis});
    attention_run(call, &problem);
    return call_end(call);
}

static LiteralAttention job_of(Call *call, Tensor query, Tensor key, Tensor value, Tensor mask,
                               const PolyopAttentionOptions *options)
{
    LiteralAttention job = {query, key, value, mask, .query_scale = 1, .fill = -INFINITY};
    if (options)
        versioned_read("options", options, &job.options, sizeof job.options, &call->error);
    return job;
}

Status polyop_attention(Tensor query, Tensor key, Tensor value, Tensor mask,
                        const PolyopAttentionOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    LiteralAttention job = job_of(&call, query, key, value, mask, options);
    return attend(&call, &job, SOFTMAX_EXCLUDING, NULL, output);
}

Status polyop_attention_dropout(Tensor query, Tensor key, Tensor value, Tensor mask, double rate,
                                Tensor seed, const PolyopAttentionOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    LiteralAttention job = job_of(&call, query, key, value, mask, options);
    return attend(&call, &job, SOFTMAX_EXCLUDING, &(Dropout){rate, seed}, output);
}

static Operand dense_operand(Call *call, Tensor tensor)
{
    call_make_dense(call, tensor);
    return operand_of(tensor);
}

/* Ends the call. */
static Status attend_backward(Call *call, const LiteralAttention *job, const Dropout *dropout,
                              Tensor grad_out, Tensor *grad_query, Tensor *grad_key,
                              Tensor *grad_value)
{
    Tensor query = job->query, key = job->key, value = job->value;
    Attention problem;
    if (!plan_attention(call, job, SOFTMAX_EXCLUDING, &problem) ||
        !plan_dropout(call, dropout, &problem) ||
        !call_input(call, "grad_out", grad_out, TYPES_FLOATING) ||
        !check_same_type(call, "grad_out", grad_out, "query", query))
        return call_end(call);
    Shape shape = output_shape(query, &problem);
    shape.layout = grad_out->shape.layout;
    check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "the output", &shape);
    problem.query = dense_operand(call, query);
    problem.key = dense_operand(call, key);
    problem.value = dense_operand(call, value);
    problem.output = operand_of(grad_out);
    AttentionGradients gradients = {
        .query = call_optional_output(call, grad_query, query->dtype, query->shape)};
    gradients.key = call_optional_output(call, grad_key, key->dtype, key->shape);
    gradients.value = call_optional_output(call, grad_value, value->dtype, value->shape);
    attention_backward(call, &problem, gradients);
    return call_end(call);
}

Status polyop_attention_backward(Tensor grad_out, Tensor query, Tensor key, Tensor value,
                                 Tensor mask, const PolyopAttentionOptions *options,
                                 Tensor *grad_query, Tensor *grad_key, Tensor *grad_value)
{
    Call call = call_begin(__func__);
    LiteralAttention job = job_of(&call, query, key, value, mask, options);
    return attend_backward(&call, &job, NULL, grad_out, grad_query, grad_key, grad_value);
}

Status polyop_attention_dropout_backward(Tensor grad_out, Tensor query, Tensor key, Tensor value,
                                         Tensor mask, double rate, Tensor seed,
                                         const PolyopAttentionOptions *options, Tensor *grad_query,
                                         Tensor *grad_key, Tensor *grad_value)
{
    Call call = call_begin(__func__);
    LiteralAttention job = job_of(&call, query, key, value, mask, options);
    return attend_backward(&call, &job, &(Dropout){rate, seed}, grad_out, grad_query, grad_key,
                           grad_value);
}

Status attention_literally(const char *function, const LiteralAttention *job, Tensor *output)
{
    Call call = call_begin(function);
    return attend(&call, job, job->is_guarded ? SOFTMAX_GUARDED : SOFTMAX_PLAIN, NULL, output);
}
