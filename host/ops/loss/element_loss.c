/* The losses that are a sum of one term for each element, cross-entropy included. */
#include "kernels/element_loss.h"

#include "core/exec/checks.h"
#include "ops/loss/loss.h"

#include <math.h>
#include <polyop/loss.h>

typedef struct {
    ElementLoss kind;
    Tensor input, target;
    const char *reduction;
    Tensor other; /* margin ranking's second input, or cross-entropy's weight */
    float offset; /* margin ranking's margin, or the log loss's epsilon */
} Problem;

typedef struct {
    LossPlan loss;
    AxisView classes; /* for cross-entropy, which has one loss for each line of this */
    bool weight_is_by_class;
} ElementPlan;

#define ELEMENT_ARGUMENTS(problem, plan)                                                           \
    .x = span_of((problem).input), .target = span_of((problem).target),                            \
    .other = span_of((problem).other), .kind = (problem).kind, .offset = (problem).offset,         \
    .other_is_by_class = (plan).weight_is_by_class

static bool check_target(Call *call, Tensor target, const char *input_name, Tensor input)
{
    return call_ok(call) &&
           call_input(call, "target", target, TYPES_INTEGER | TYPE_BIT(input->dtype)) &&
           check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "target", target, input_name,
                            &input->shape);
}

static bool plan_cross_entropy(Call *call, const Problem *problem, ElementPlan *plan)
{
    Tensor input = problem->input, weight = problem->other;
    Shape samples;
    plan->classes = call_class_scores(call, "input", input, &samples);
    if (!check_target(call, problem->target, "input", input) ||
        !call_optional_input(call, "weight", weight, TYPE_BIT(input->dtype)))
        return false;
    Shape classes = shape_vector(plan->classes.axis);
    plan->weight_is_by_class = weight && weight->shape.ndim == 1;
    check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "weight", weight,
                     plan->weight_is_by_class ? "the classes" : "target",
                     plan->weight_is_by_class ? &classes : &input->shape);
    samples.layout = input->shape.layout;
    plan->loss = plan_loss(call, problem->reduction, &samples);
    return call_ok(call);
}

static bool plan_element_loss(Call *call, const Problem *problem, ElementPlan *plan)
{
    *plan = (ElementPlan){0};
    if (problem->kind == ELEMENT_LOSS_CROSS_ENTROPY)
        return plan_cross_entropy(call, problem, plan);
    Tensor input = problem->input;
    bool ranks = problem->kind == ELEMENT_LOSS_MARGIN_RANKING;
    const char *name = ranks ? "input1" : "input";
    if (!call_input(call, name, input, TYPES_FLOATING))
        return false;
    if (ranks) {
        call_input_like(call, STATUS_DIMENSIONS_MISMATCH, "input2", problem->other, name, input);
        check_between(call, "margin", problem->offset, -INFINITY, INFINITY);
    } else if (problem->kind == ELEMENT_LOSS_LOG) {
        check_between(call, "epsilon", problem->offset, 0, INFINITY);
    }
    check_target(call, problem->target, name, input);
    plan->loss = plan_loss(call, problem->reduction, &input->shape);
    return call_ok(call);
}

static Status forward(const char *function, Problem problem, Tensor *loss)
{
    Call call = call_begin(function);
    ElementPlan plan;
    if (!plan_element_loss(&call, &problem, &plan))
        return call_end(&call);
    DataType dtype = problem.input->dtype;
    Span result = loss_output(&call, &plan.loss, loss, dtype);
    bool by_line = problem.kind == ELEMENT_LOSS_CROSS_ENTROPY;
    bool unreduced = plan.loss.reduction == LOSS_NONE;
    Span losses = unreduced && !by_line ? result : (Span){0};
    Reduction stage = by_line ? reduction_begin(&call, REDUCE_SUM, dtype, plan.classes)
                              : loss_begin(&call, &plan.loss, REDUCE_SUM, dtype);
    launch_element_loss_forward(&call, dtype, stage.work,
                                &(ElementLossForwardArgs){REDUCTION_ARGUMENTS(stage),
                                                          ELEMENT_ARGUMENTS(problem, plan),
                                                          .losses = losses});
    if (!unreduced)
        loss_finish(&call, &plan.loss, result, stage.partials);
    else if (by_line)
        loss_finish(&call, &plan.loss, result, reduction_finish(&call, &stage));
    return call_end(&call);
}

static Status backward(const char *function, Problem problem, Tensor grad_loss, Tensor *grad_in,
                       Tensor *grad_other)
{
    Call call = call_begin(function);
    ElementPlan plan;
    Tensor input = problem.input;
    if (!plan_element_loss(&call, &problem, &plan) ||
        !call_grad_loss(&call, &plan.loss, grad_loss, input))
        return call_end(&call);
    if (problem.kind != ELEMENT_LOSS_MARGIN_RANKING)
        call_needs_output(&call, "grad_in", grad_in);
    Span gradient = call_optional_output(&call, grad_in, input->dtype, input->shape);
    Span other_gradient = {0};
    if (grad_other)
        other_gradient =
            call_optional_output(&call, grad_other, input->dtype, problem.other->shape);
    if (!span_present(gradient) && !span_present(other_gradient))
        return call_end(&call);
    Reduction stage = problem.kind == ELEMENT_LOSS_CROSS_ENTROPY
                          ? reduction_plan(&call, REDUCE_SUM, input->dtype, plan.classes)
                          : loss_divide_work(&call, &plan.loss, REDUCE_SUM, input->dtype);
    launch_element_loss_backward(
        &call, input->dtype, stage.work,
        &(ElementLossBackwardArgs){REDUCTION_ARGUMENTS(stage), ELEMENT_ARGUMENTS(problem, plan),
                                   LOSS_GRADIENT_ARGUMENTS(plan.loss, grad_loss),
                                   .grad_x = gradient, .grad_other = other_gradient});
    return call_end(&call);
}

Status op_l1_loss_forward(Tensor input, Tensor target, const char *reduction, Tensor *loss)
{
    return forward(__func__, (Problem){ELEMENT_LOSS_L1, input, target, reduction, NULL, 0}, loss);
}

Status op_l1_loss_backward(Tensor grad_loss, Tensor input, Tensor target, const char *reduction,
                           Tensor *grad_in)
{
    return backward(__func__, (Problem){ELEMENT_LOSS_L1, input, target, reduction, NULL, 0},
                    grad_loss, grad_in, NULL);
}

Status op_mse_loss_forward(Tensor input, Tensor target, const char *reduction, Tensor *loss)
{
    return forward(__func__, (Problem){ELEMENT_LOSS_MSE, input, target, reduction, NULL, 0}, loss);
}

Status op_mse_loss_backward(Tensor grad_loss, Tensor input, Tensor target, const char *reduction,
                            Tensor *grad_in)
{
    return backward(__func__, (Problem){ELEMENT_LOSS_MSE, input, target, reduction, NULL, 0},
                    grad_loss, grad_in, NULL);
}

Status op_smooth_l1_loss_forward(Tensor input, Tensor target, const char *reduction, Tensor *loss)
{
    return forward(__func__, (Problem){ELEMENT_LOSS_SMOOTH_L1, input, target, reduction, NULL, 0},
                   loss);
}

Status op_smooth_l1_loss_backward(Tensor grad_loss, Tensor input, Tensor target,
                                  const char *reduction, Tensor *grad_in)
{
    return backward(__func__, (Problem){ELEMENT_LOSS_SMOOTH_L1, input, target, reduction, NULL, 0},
                    grad_loss, grad_in, NULL);
}

Status op_kldiv_loss_forward(Tensor input, Tensor target, const char *reduction, Tensor *loss)
{
    return forward(__func__, (Problem){ELEMENT_LOSS_KLDIV, input, target, reduction, NULL, 0},
                   loss);
}

Status op_kldiv_loss_backward(Tensor grad_loss, Tensor input, Tensor target, const char *reduction,
                              Tensor *grad_in)
{
    return backward(__func__, (Problem){ELEMENT_LOSS_KLDIV, input, target, reduction, NULL, 0},
                    grad_loss, grad_in, NULL);
}

Status op_soft_margin_loss_forward(Tensor input, Tensor target, const char *reduction, Tensor *loss)
{
    return forward(__func__, (Problem){ELEMENT_LOSS_SOFT_MARGIN, input, target, reduction, NULL, 0},
                   loss);
}

Status op_soft_margin_loss_backward(Tensor grad_loss, Tensor input, Tensor target,
                                    const char *reduction, Tensor *grad_in)
{
    return backward(__func__,
                    (Problem){ELEMENT_LOSS_SOFT_MARGIN, input, target, reduction, NULL, 0},
                    grad_loss, grad_in, NULL);
}

Status op_log_loss_forward(Tensor input, Tensor target, float epsilon, const char *reduction,
                           Tensor *loss)
{
    return forward(__func__, (Problem){ELEMENT_LOSS_LOG, input, target, reduction, NULL, epsilon},
                   loss);
}

Status op_log_loss_backward(Tensor grad_loss, Tensor input, Tensor target, float epsilon,
                            const char *reduction, Tensor *grad_in)
{
    return backward(__func__, (Problem){ELEMENT_LOSS_LOG, input, target, reduction, NULL, epsilon},
                    grad_loss, grad_in, NULL);
}

Status op_margin_ranking_loss_forward(Tensor input1, Tensor input2, Tensor target, float margin,
                                      const char *reduction, Tensor *loss)
{
    return forward(
        __func__, (Problem){ELEMENT_LOSS_MARGIN_RANKING, input1, target, reduction, input2, margin},
        loss);
}

Status op_margin_ranking_loss_backward(Tensor grad_loss, Tensor input1, Tensor input2,
                                       Tensor target, float margin, const char *reduction,
                                       Tensor *grad_in1, Tensor *grad_in2)
{
    return backward(
        __func__, (Problem){ELEMENT_LOSS_MARGIN_RANKING, input1, target, reduction, input2, margin},
        grad_loss, grad_in1, grad_in2);
}

Status op_cross_entropy_forward(Tensor input, Tensor target, const Tensor *weight,
                                const char *reduction, Tensor *loss)
{
    return forward(
        __func__,
        (Problem){ELEMENT_LOSS_CROSS_ENTROPY, input, target, reduction, optional_tensor(weight), 0},
        loss);
}

Status op_cross_entropy_backward(Tensor grad_loss, Tensor input, Tensor target,
                                 const Tensor *weight, const char *reduction, Tensor *grad_in)
{
    return backward(
        __func__,
        (Problem){ELEMENT_LOSS_CROSS_ENTROPY, input, target, reduction, optional_tensor(weight), 0},
        grad_loss, grad_in, NULL);
}
