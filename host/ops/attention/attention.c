#include "ops/attention/attention.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/attention/attention.h"

#include <inttypes.h>
#include <math.h>

static bool has_dense_last_axis(Tensor tensor)
{
    int last = tensor->shape.ndim - 1;
    return tensor->is_dense || tensor->shape.dims[last] == 1 || tensor->place.strides[last] == 1;
}

static bool take_operand(Call *call, const char *name, Tensor tensor, Tensor query)
{
    if (call_view_input(call, name, tensor, TYPES_FLOATING) &&
        check_same_type(call, name, tensor, "query", query) &&
        check_rank(call, STATUS_DIMENSIONS_MISMATCH, name, tensor, 4, 4) &&
        !has_dense_last_axis(tensor))
        call_make_dense(call, tensor);
    return call_ok(call);
}

static bool check_agreement(Call *call, bool agree, const char *name, Tensor tensor,
                            const char *other_name, Tensor other, const char *rule)
{
    if (!agree)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH, "%s is %s and %s is %s; %s", name,
                  shape_text(&tensor->shape).text, other_name, shape_text(&other->shape).text,
                  rule);
    return call_ok(call);
}

static bool plan_shapes(Call *call, Tensor query, Tensor key, Tensor value, Attention *problem)
{
    const int64_t *q = query->shape.dims, *k = key->shape.dims, *v = value->shape.dims;
    int head_axis = problem->heads_last ? 2 : 1, length_axis = 3 - head_axis;
    problem->batches = q[0];
    problem->heads = q[head_axis];
    problem->key_heads = k[head_axis];
    problem->queries = q[length_axis];
    problem->keys = k[length_axis];
    problem->depth = q[3];
    problem->width = v[3];
    bool divides = (problem->key_heads ? problem->heads % problem->key_heads : problem->heads) == 0;
    return check_agreement(call, q[0] == k[0] && q[3] == k[3], "query", query, "key", key,
                           "their first dimensions must be equal, and their last") &&
           check_agreement(call, divides, "query", query, "key", key,
                           problem->heads_last
                               ? "query's heads, on axis 2, must be a multiple of key's"
                               : "query's heads, on axis 1, must be a multiple of key's") &&
           check_agreement(call, k[0] == v[0] && k[1] == v[1] && k[2] == v[2], "key", key, "value",
                           value, "only their last dimensions may differ");
}

/* Two masks share their strides, so neither is then read as a view. */
static bool plan_mask(Call *call, Tensor mask, Tensor other, Tensor query, Attention *problem)
{
    TypeSet types =
        TYPE_BIT(query->dtype) | TYPE_BIT(dtype_real(query->dtype)) | TYPE_BIT(TYPE_BOOL);
    if (!mask || !call_view_input(call, "mask", mask, types))
        return call_ok(call);
    if (other || !(has_dense_last_axis(mask) || mask->place.strides[mask->shape.ndim - 1] == 0))
        call_make_dense(call, mask);
    Shape scores = {.ndim = 4,
                    .dims = {problem->batches, problem->heads, problem->queries, problem->keys}};
    Shape both;
    if (!shape_broadcast(&mask->shape, &scores, &both) || !shape_same_dims(&both, &scores))
        return call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                         "mask is %s; it must broadcast to the scores, which are %s",
                         shape_text(&mask->shape).text, shape_text(&scores).text);
    Operand operand = operand_in_place(mask);
    Placement own = operand_placement(&operand),
              place = placement_broadcast(&own, &mask->shape, &scores);
    for (int axis = 0; axis < scores.ndim; axis++)
        problem->mask_strides[axis] = scores.dims[axis] > 1 ? place.strides[axis] : 0;
    problem->mask_offset = place.offset;
    *(mask->dtype == TYPE_BOOL ? &problem->keeps : &problem->addends) = operand.span;
    return call_ok(call);
}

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
    if (!take_operand(call, "query", query, query) || !take_operand(call, "key", key, query) ||
        !take_operand(call, "value", value, query))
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
    if (!plan_shapes(call, query, key, value, problem) ||
        !plan_mask(call, job->keeps, job->addends, query, problem) ||
        !plan_mask(call, job->addends, job->keeps, query, problem) ||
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

/* Ends the call. */
static Status attend(Call *call, const LiteralAttention *job, SoftmaxRule rule, Tensor *output)
{
    Attention problem;
    if (!plan_attention(call, job, rule, &problem))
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
    return attend(&call, &job, SOFTMAX_EXCLUDING, output);
}

static Operand dense_operand(Call *call, Tensor tensor)
{
    call_make_dense(call, tensor);
    return operand_of(tensor);
}

Status polyop_attention_backward(Tensor grad_out, Tensor query, Tensor key, Tensor value,
                                 Tensor mask, const PolyopAttentionOptions *options,
                                 Tensor *grad_query, Tensor *grad_key, Tensor *grad_value)
{
    Call call = call_begin(__func__);
    LiteralAttention job = job_of(&call, query, key, value, mask, options);
    Attention problem;
    if (!plan_attention(&call, &job, SOFTMAX_EXCLUDING, &problem) ||
        !call_input(&call, "grad_out", grad_out, TYPES_FLOATING) ||
        !check_same_type(&call, "grad_out", grad_out, "query", query))
        return call_end(&call);
    Shape shape = output_shape(query, &problem);
    shape.layout = grad_out->shape.layout;
    check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "the output", &shape);
    problem.query = dense_operand(&call, query);
    problem.key = dense_operand(&call, key);
    problem.value = dense_operand(&call, value);
    problem.output = operand_of(grad_out);
    AttentionGradients gradients = {
        .query = call_optional_output(&call, grad_query, query->dtype, query->shape)};
    gradients.key = call_optional_output(&call, grad_key, key->dtype, key->shape);
    gradients.value = call_optional_output(&call, grad_value, value->dtype, value->shape);
    attention_backward(&call, &problem, gradients);
    return call_end(&call);
}

Status attention_literally(const char *function, const LiteralAttention *job, Tensor *output)
{
    Call call = call_begin(function);
    return attend(&call, job, job->is_guarded ? SOFTMAX_GUARDED : SOFTMAX_PLAIN, output);
}
