#include "kernels/dropout.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "engines/random/dropout_mask.h"

#include <polyop/regularization.h>

/* Gives the shape in which the mask is drawn; it broadcasts to x's. */
static bool plan_dropout(Call *call, const char *name, Tensor x, double rate, int axis,
                         Shape *drawn)
{
    if (!call_input(call, name, x, TYPES_NUMERIC) || !check_between(call, "rate", rate, 0, 1))
        return false;
    *drawn = x->shape;
    if (axis < -1 || axis >= drawn->ndim)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "axis is %d; it must be -1, for single elements, or an axis of %s", axis,
                         shape_text(drawn).text);
    for (int i = 1; i < drawn->ndim && axis >= 0; i++)
        if (i != axis)
            drawn->dims[i] = 1;
    return true;
}

static DataType result_type(Tensor x)
{
    return dtype_in(x->dtype, TYPES_FLOATING) ? x->dtype : TYPE_FLOAT32;
}

static void apply_mask(Call *call, Span result, Tensor x, Span mask, const Shape *mask_shape,
                       double rate)
{
    Walk walk = walk_over(&x->shape);
    walk_broadcast(&walk, 1, mask_shape);
    WalkPlan plan = walk_plan_runs(call, dtype_real(x->dtype), &walk);
    launch_dropout_apply(call, dtype_real(x->dtype), plan.work,
                         &(DropoutApplyArgs){WALK_ARGUMENTS(plan), .x = span_of(x),
                                             .mask = {mask.range, TYPE_UINT8}, .result = result,
                                             .scale = dropout_scale(rate)});
}

/* whole_mask, in x's shape, may be absent. */
static void drop(Call *call, Span result, Span whole_mask, Tensor x, const Shape *drawn,
                 double rate, Seed seed)
{
    if (x->count == 0)
        return;
    int64_t count = shape_count(drawn);
    bool is_direct = span_present(whole_mask) && count == x->count;
    Span mask = is_direct ? whole_mask : call_scratch(call, TYPE_UINT8, count);
    dropout_draw_mask(call, mask, 0, count, rate, seed);
    apply_mask(call, result, x, mask, drawn, rate);
    if (span_present(whole_mask) && !is_direct) {
        Walk walk = walk_over(&x->shape);
        walk_broadcast(&walk, 1, drawn);
        move_elements(call, &walk, whole_mask, mask);
    }
}

Status op_dropout_forward(Tensor input, double rate, int axis, int64_t seed, bool is_train,
                          Tensor *output, Tensor *mask)
{
    Call call = call_begin(__func__);
    Shape drawn;
    if (!plan_dropout(&call, "input", input, rate, axis, &drawn))
        return call_end(&call);
    Span result = call_output(&call, "output", output, result_type(input), input->shape);
    Span kept = call_optional_output(&call, mask, TYPE_UINT8, input->shape);
    if (!call_ok(&call))
        return call_end(&call);
    if (is_train) {
        drop(&call, result, kept, input, &drawn, rate, call_seed(&call, seed));
        return call_end(&call);
    }
    if (result_type(input) == input->dtype)
        call_copy(&call, result, span_of(input));
    else
        convert_scaled(&call, result, span_of(input), 0, 1);
    dropout_draw_mask(&call, kept, 0, span_count(kept), 0, (Seed){0});
    return call_end(&call);
}

Status op_dropout_backward(Tensor grad_out, double rate, int axis, int64_t seed, Tensor mask,
                           Tensor *grad_in)
{
    Call call = call_begin(__func__);
    Shape drawn;
    if (!plan_dropout(&call, "grad_out", grad_out, rate, axis, &drawn))
        return call_end(&call);
    bool has_mask = mask && mask->count > 0;
    if (has_mask && call_input(&call, "mask", mask, TYPE_BIT(TYPE_UINT8) | TYPE_BIT(TYPE_BOOL)))
        check_same_shape(&call, STATUS_INVALID_ARGUMENT, "mask", mask, "grad_out",
                         &grad_out->shape);
    if (!has_mask && seed == 0 && grad_out->count > 0)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "there is no mask and seed is 0; pass the forward call's mask or its nonzero "
                  "seed");
    Span result = call_output(&call, "grad_in", grad_in, result_type(grad_out), grad_out->shape);
    if (call_ok(&call) && has_mask)
        apply_mask(&call, result, grad_out, span_of(mask), &mask->shape, rate);
    else if (call_ok(&call))
        drop(&call, result, (Span){0}, grad_out, &drawn, rate, call_seed(&call, seed));
    return call_end(&call);
}
