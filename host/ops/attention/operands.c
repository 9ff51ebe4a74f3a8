#include "ops/attention/operands.h"

#include "core/exec/checks.h"

bool has_dense_last_axis(Tensor tensor)
{
    int last = tensor->shape.ndim - 1;
    return tensor->is_dense || tensor->shape.dims[last] == 1 || tensor->place.strides[last] == 1;
}

bool take_attention_operand(Call *call, const char *name, Tensor tensor, Tensor query)
{
    if (call_view_input(call, name, tensor, TYPES_FLOATING) &&
        check_same_type(call, name, tensor, "query", query) &&
        check_rank(call, STATUS_DIMENSIONS_MISMATCH, name, tensor, 4, 4) &&
        !has_dense_last_axis(tensor))
        call_make_dense(call, tensor);
    return call_ok(call);
}

bool check_agreement(Call *call, bool agree, const char *name, Tensor tensor,
                     const char *other_name, Tensor other, const char *rule)
{
    if (!agree)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH, "%s is %s and %s is %s; %s", name,
                  shape_text(&tensor->shape).text, other_name, shape_text(&other->shape).text,
                  rule);
    return call_ok(call);
}

bool plan_attention_shapes(Call *call, Tensor query, Tensor key, Tensor value, Attention *problem)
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
bool plan_attention_mask(Call *call, Tensor mask, Tensor other, Tensor query, Attention *problem)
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
