/* The losses whose target is a class label: sparse and softmax cross-entropy, and NLL. */
#include "kernels/label_loss.h"

#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "ops/activation/softmax.h"
#include "ops/loss/loss.h"

#include <inttypes.h>
#include <polyop/loss.h>

typedef struct {
    Scores scores;
    Tensor input, target, weight;
    const char *reduction;
    int ignore_index; /* log-probabilities only */
} LabelLoss;

typedef struct {
    LossPlan loss;
    AxisView view;
    bool is_nll, weight_is_by_class;
    bool divides_by_weights; /* which only the device knows */
    DataCheck labels;
} LabelPlan;

#define LABEL_ARGUMENTS(problem, plan)                                                             \
    FAULT_ARGUMENTS((plan).labels),                                                                \
        .target = span_of((problem)->target), .weight = span_of((problem)->weight),                \
        .classes = (plan).view.axis, .weight_is_by_class = (plan).weight_is_by_class,              \
        .has_ignored_label = (plan).is_nll, .ignored_label = (problem)->ignore_index

static bool plan_label_loss(Call *call, const LabelLoss *problem, LabelPlan *plan)
{
    Tensor input = problem->input, target = problem->target, weight = problem->weight;
    const char *name = problem->scores == SCORES_LOGITS ? "logits" : "input";
    Shape samples;
    AxisView view = call_class_scores(call, name, input, &samples);
    if (!call_input(call, "target", target, TYPES_INTEGER) ||
        !call_optional_input(call, "weight", weight, TYPES_FLOATING))
        return false;
    check_same_type(call, "weight", weight, name, input);

    bool one_sample = samples.ndim == 0;
    if (one_sample && target->shape.ndim > 0)
        samples = shape_vector(1);
    samples.layout = target->shape.layout;
    check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "target", target, "the samples", &samples);

    bool is_nll = problem->scores == SCORES_LOG_PROBABILITIES;
    bool by_class = is_nll || (one_sample && weight && !shape_same_dims(&weight->shape, &samples));
    Shape classes = shape_vector(view.axis);
    check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "weight", weight,
                     by_class ? "the classes" : "target", by_class ? &classes : &samples);

    *plan = (LabelPlan){.loss = plan_loss(call, problem->reduction, &samples),
                        .view = view,
                        .is_nll = is_nll,
                        .weight_is_by_class = by_class};
    plan->divides_by_weights = is_nll && plan->loss.reduction == LOSS_MEAN;
    if (plan->divides_by_weights)
        plan->loss.scale = 1;
    return call_ok(call);
}

static DataCheck check_labels(Call *call, const LabelLoss *problem, const LabelPlan *plan)
{
    return call_check_data(call, "target", problem->target->dtype,
                           "it must be at least 0 and below the number of classes, %" PRId64 "%s",
                           plan->view.axis, plan->is_nll ? ", or be ignore_index" : "");
}

/* Under "none" this writes `losses`. Otherwise it gives their sum, and then that of the weights. */
static Span sum_losses(Call *call, const LabelLoss *problem, const LabelPlan *plan, Span losses)
{
    Span x = span_of(problem->input), log_sum_exp = {0};
    DataType dtype = problem->input->dtype;
    if (problem->scores == SCORES_LOGITS)
        log_sum_exp = reduce_elements(call, REDUCE_LOG_SUM_EXP, x, plan->view);
    Reduction stage = loss_begin(call, &plan->loss, REDUCE_SUM_PAIR, dtype);
    launch_label_loss_forward(
        call, dtype, stage.work,
        &(LabelLossForwardArgs){REDUCTION_ARGUMENTS(stage), LABEL_ARGUMENTS(problem, *plan), .x = x,
                                .log_sum_exp = log_sum_exp, .losses = losses,
                                .inner = plan->view.inner, .scores = problem->scores});
    return plan->loss.reduction != LOSS_NONE ? reduction_finish(call, &stage) : (Span){0};
}

static Status forward(const char *function, const LabelLoss *problem, Tensor *loss)
{
    Call call = call_begin(function);
    LabelPlan plan;
    if (!plan_label_loss(&call, problem, &plan))
        return call_end(&call);
    Span result = loss_output(&call, &plan.loss, loss, problem->input->dtype);
    plan.labels = check_labels(&call, problem, &plan);
    bool reduced = plan.loss.reduction != LOSS_NONE;
    Span sums = sum_losses(&call, problem, &plan, reduced ? (Span){0} : result);
    if (plan.divides_by_weights)
        launch_label_loss_weighted_mean(&call, sums.dtype, work_items(1),
                                        &(LabelLossWeightedMeanArgs){.sums = sums, .loss = result});
    else if (reduced)
        convert_scaled(&call, result, sums, 0, plan.loss.scale);
    return call_end(&call);
}

static Status backward(const char *function, const LabelLoss *problem, Tensor grad_loss,
                       Tensor *grad_in)
{
    Call call = call_begin(function);
    LabelPlan plan;
    Tensor input = problem->input;
    if (!plan_label_loss(&call, problem, &plan) ||
        !call_grad_loss(&call, &plan.loss, grad_loss, input))
        return call_end(&call);
    Span gradient = call_output(&call, "grad_in", grad_in, input->dtype, input->shape);
    plan.labels = check_labels(&call, problem, &plan);
    if (problem->scores == SCORES_LOGITS && input->count > 0) {
        Softmax softmax = softmax_prepare(&call, span_of(input), plan.view);
        launch_logit_loss_backward(
            &call, input->dtype, softmax.stage.work,
            &(LogitLossBackwardArgs){SOFTMAX_ARGUMENTS(softmax), LABEL_ARGUMENTS(problem, plan),
                                     LOSS_GRADIENT_ARGUMENTS(plan.loss, grad_loss), .y = gradient});
        return call_end(&call);
    }
    Span sums = plan.divides_by_weights ? sum_losses(&call, problem, &plan, (Span){0}) : (Span){0};
    call_zero(&call, gradient);
    launch_label_loss_backward(
        &call, input->dtype, work_items(problem->target->count),
        &(LabelLossBackwardArgs){LABEL_ARGUMENTS(problem, plan),
                                 LOSS_GRADIENT_ARGUMENTS(plan.loss, grad_loss), .x = span_of(input),
                                 .sums = sums, .grad_in = gradient, .inner = plan.view.inner,
                                 .scores = problem->scores});
    return call_end(&call);
}

Status op_sparse_cross_entropy_forward(Tensor input, Tensor target, const Tensor *weight,
                                       const char *reduction, Tensor *loss)
{
    LabelLoss problem = {SCORES_PROBABILITIES,    input,     target,
                         optional_tensor(weight), reduction, 0};
    return forward(__func__, &problem, loss);
}

Status op_sparse_cross_entropy_backward(Tensor grad_loss, Tensor input, Tensor target,
                                        const Tensor *weight, const char *reduction,
                                        Tensor *grad_in)
{
    LabelLoss problem = {SCORES_PROBABILITIES,    input,     target,
                         optional_tensor(weight), reduction, 0};
    return backward(__func__, &problem, grad_loss, grad_in);
}

Status polyop_softmax_cross_entropy_forward(Tensor logits, Tensor target, Tensor weight,
                                            const char *reduction, Tensor *loss)
{
    LabelLoss problem = {SCORES_LOGITS, logits, target, weight, reduction, 0};
    return forward(__func__, &problem, loss);
}

Status polyop_softmax_cross_entropy_backward(Tensor grad_loss, Tensor logits, Tensor target,
                                             Tensor weight, const char *reduction, Tensor *grad_in)
{
    LabelLoss problem = {SCORES_LOGITS, logits, target, weight, reduction, 0};
    return backward(__func__, &problem, grad_loss, grad_in);
}

Status op_nll_loss_forward(Tensor input, Tensor target, const Tensor *weight, int ignore_index,
                           const char *reduction, Tensor *loss)
{
    LabelLoss problem = {SCORES_LOG_PROBABILITIES, input,     target,
                         optional_tensor(weight),  reduction, ignore_index};
    return forward(__func__, &problem, loss);
}

Status op_nll_loss_backward(Tensor grad_loss, Tensor input, Tensor target, const Tensor *weight,
                            int ignore_index, const char *reduction, Tensor *grad_in)
{
    LabelLoss problem = {SCORES_LOG_PROBABILITIES, input,     target,
                         optional_tensor(weight),  reduction, ignore_index};
    return backward(__func__, &problem, grad_loss, grad_in);
}
