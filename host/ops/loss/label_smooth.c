/* op_label_smooth. */
#include "kernels/label_smooth.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"

#include <polyop/regularization.h>

static bool check_smoothing(Call *call, Tensor label, Tensor prior, float epsilon, DataType dtype)
{
    if (!call_input(call, "label", label, TYPES_ALL) ||
        !call_optional_input(call, "prior_dist", prior, TYPES_NUMERIC) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "label", label, 1, POLYOP_MAX_DIMS))
        return false;
    int64_t classes = label->shape.dims[label->shape.ndim - 1];
    Shape row = {.ndim = 2, .dims = {1, classes}}, vector = shape_vector(classes);
    if (prior && !shape_same_dims(&prior->shape, &vector))
        check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "prior_dist", prior, "the classes",
                         &row);
    if (!dtype_in(dtype, TYPES_FLOATING))
        call_fail(call, STATUS_TYPE_MISMATCH, "dtype is %s; it must be a floating type",
                  polyop_dtype_name(dtype));
    return check_between(call, "epsilon", epsilon, 0, 1);
}

Status op_label_smooth(Tensor label, Tensor prior_dist, float epsilon, DataType dtype,
                       Tensor *output)
{
    Call call = call_begin(__func__);
    if (!check_smoothing(&call, label, prior_dist, epsilon, dtype))
        return call_end(&call);
    Span result = call_output(&call, "output", output, dtype, label->shape);
    Shape classes = shape_vector(label->shape.dims[label->shape.ndim - 1]);
    Walk walk = walk_over(&label->shape);
    if (prior_dist)
        walk_broadcast(&walk, 1, &classes);

    bool reads_float64 =
        label->dtype == TYPE_FLOAT64 || (prior_dist && prior_dist->dtype == TYPE_FLOAT64);
    DataType real = reads_float64 ? TYPE_FLOAT64 : dtype_real(dtype);
    double mixed = prior_dist ? epsilon : epsilon / (double)MAX(classes.dims[0], 1);
    WalkPlan plan = walk_plan(&call, real, &walk);
    launch_label_smooth(&call, real, plan.work,
                        &(LabelSmoothArgs){WALK_ARGUMENTS(plan), .label = span_of(label),
                                           .prior = span_of(prior_dist), .result = result,
                                           .kept = 1 - (double)epsilon, .mixed = mixed});
    return call_end(&call);
}
