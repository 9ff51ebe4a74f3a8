#include "ops/loss/loss.h"

#include "core/exec/checks.h"
#include "core/exec/walk.h"

#include <math.h>

LossPlan plan_loss(Call *call, const char *reduction, const Shape *unreduced)
{
    int word = check_word(call, "reduction", reduction, "none, mean, sum", "mean");
    LossPlan plan = {(LossReduction)word, *unreduced, 1, STATUS_DIMENSIONS_MISMATCH};
    int64_t count = shape_count(unreduced);
    if (plan.reduction == LOSS_MEAN)
        plan.scale = count > 0 ? 1 / (double)count : NAN;
    return plan;
}

Span loss_output(Call *call, const LossPlan *plan, Tensor *loss, DataType dtype)
{
    Shape shape = plan->reduction == LOSS_NONE ? plan->unreduced : (Shape){0};
    return call_output(call, "loss", loss, dtype, shape);
}

void loss_finish(Call *call, const LossPlan *plan, Span loss, Span terms)
{
    if (plan->reduction != LOSS_NONE)
        terms = reduce_results(call, REDUCE_SUM, terms, (AxisView){1, span_count(terms), 1});
    convert_scaled(call, loss, terms, 0, plan->scale);
}

/* A single part is one workgroup whatever its team, and a new batch size should compile nothing. */
static Reduction with_full_team(const Call *call, Reduction stage, DataType dtype)
{
    if (call_ok(call) && stage.parts == 1)
        stage.work.team = device_team_for(call, dtype, MAX_ELEMENTS);
    return stage;
}

Reduction loss_divide_work(const Call *call, const LossPlan *plan, ReductionKind kind,
                           DataType dtype)
{
    int64_t count = shape_count(&plan->unreduced);
    AxisView view = {count > 0 ? 1 : 0, count, 1};
    return with_full_team(call, reduction_plan(call, kind, dtype, view), dtype);
}

Reduction loss_begin(Call *call, const LossPlan *plan, ReductionKind kind, DataType dtype)
{
    if (plan->reduction == LOSS_NONE)
        return loss_divide_work(call, plan, kind, dtype);
    AxisView view = {1, shape_count(&plan->unreduced), 1};
    return with_full_team(call, reduction_begin(call, kind, dtype, view), dtype);
}

bool call_grad_loss(Call *call, const LossPlan *plan, Tensor grad_loss, Tensor input)
{
    if (!call_input(call, "grad_loss", grad_loss, TYPES_FLOATING) ||
        !check_same_type(call, "grad_loss", grad_loss, "input", input) || grad_loss->count == 1)
        return call_ok(call);
    return check_same_shape(call, plan->mismatch, "grad_loss", grad_loss, "the loss",
                            plan->reduction == LOSS_NONE ? &plan->unreduced : &(Shape){0});
}

AxisView call_class_scores(Call *call, const char *name, Tensor input, Shape *samples)
{
    *samples = (Shape){0};
    if (!call_input(call, name, input, TYPES_FLOATING) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, name, input, 1, POLYOP_MAX_DIMS))
        return (AxisView){0};
    int class_axis = input->shape.ndim > 1 ? 1 : 0;
    for (int axis = 0; axis < input->shape.ndim; axis++)
        if (axis != class_axis)
            samples->dims[samples->ndim++] = input->shape.dims[axis];
    return shape_around(&input->shape, class_axis);
}
