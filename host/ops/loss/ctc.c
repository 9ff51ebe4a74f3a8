/* Connectionist temporal classification.
 *
 * Only the recursion over frames is serial, so all else is kept out of it: the log-probabilities
 * that it needs are gathered beforehand, and the gradient is summed by class afterwards. The
 * backward recursion is the forward one on each sample turned end to end. */
#include "kernels/ctc.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/elementwise/indices.h"
#include "engines/scatter/scatter.h"
#include "ops/loss/loss.h"

#include <inttypes.h>
#include <polyop/ctc.h>

enum {
    TEAM_SIZE = 128,
    MAX_TEAM_FRAMES = 2048, /* in one launch */
    MAX_LONE_VECTORS = 1024 /* in one tile */
};

typedef struct {
    Tensor input, target, input_lengths, target_lengths;
    const char *reduction;
    bool from_logits;
    int blank;
} Ctc;

typedef struct {
    Ctc given;
    DataType dtype, real;
    int64_t frames, samples, classes, states;
    Shape lattice;
    LossPlan loss;
    bool per_label;
    /* On the device, from prepare(); ctc_states describes keys and leaps. */
    Span input_lengths, target_lengths, keys, leaps, log_sum_exp;
} CtcPlan;

#define LENGTH_ARGUMENTS(plan)                                                                     \
    .input_lengths = (plan)->input_lengths, .target_lengths = (plan)->target_lengths,              \
    .max_frames = (plan)->frames, .max_states = (plan)->states

static bool plan_ctc(Call *call, const Ctc *ctc, CtcPlan *plan)
{
    const Status status = STATUS_INVALID_ARGUMENT;
    const char *name = ctc->from_logits ? "logits" : "input";
    if (!call_input(call, name, ctc->input, TYPES_FLOATING) ||
        !call_input(call, "target", ctc->target, TYPES_INTEGER) ||
        !call_input(call, "input_lengths", ctc->input_lengths, TYPES_INTEGER) ||
        !call_input(call, "target_lengths", ctc->target_lengths, TYPES_INTEGER) ||
        !check_rank(call, status, name, ctc->input, 3, 3) ||
        !check_rank(call, status, "target", ctc->target, 2, 2))
        return false;
    const int64_t *dims = ctc->input->shape.dims;
    int64_t labels = ctc->target->shape.dims[1];
    Shape samples = shape_vector(dims[1]), targets = {.ndim = 2, .dims = {dims[1], labels}};
    check_same_shape(call, status, "target", ctc->target, "a row for each sample", &targets);
    check_same_shape(call, status, "input_lengths", ctc->input_lengths, "the samples", &samples);
    check_same_shape(call, status, "target_lengths", ctc->target_lengths, "the samples", &samples);
    if (ctc->blank < 0 || ctc->blank >= dims[2])
        call_fail(call, status,
                  "blank is %d; it must be at least 0 and below the number of classes, %" PRId64,
                  ctc->blank, dims[2]);

    *plan = (CtcPlan){.given = *ctc,
                      .dtype = ctc->input->dtype,
                      .real = dtype_real(ctc->input->dtype),
                      .frames = dims[0],
                      .samples = dims[1],
                      .classes = dims[2],
                      .states = 2 * labels + 1,
                      .lattice = {3, {dims[1], dims[0], 2 * labels + 1}, ctc->input->shape.layout},
                      .loss = plan_loss(call, ctc->reduction, &samples)};
    plan->loss.mismatch = status;
    plan->per_label = plan->loss.reduction == LOSS_MEAN;
    return call_ok(call) && shape_validate(&plan->lattice, &call->error) == STATUS_SUCCESS;
}

static Span checked_lengths(Call *call, const char *name, Tensor lengths, const char *axis,
                            int64_t most)
{
    DataCheck check = call_check_data(call, name, lengths->dtype,
                                      "it must be from 0 to %s, %" PRId64, axis, most);
    return checked_indices(call, lengths, most + 1, check);
}

static void prepare(Call *call, CtcPlan *plan)
{
    const Ctc *ctc = &plan->given;
    plan->input_lengths = checked_lengths(call, "input_lengths", ctc->input_lengths,
                                          "the number of frames", plan->frames);
    plan->target_lengths = checked_lengths(call, "target_lengths", ctc->target_lengths,
                                           "the width of target", plan->states / 2);
    DataCheck labels = call_check_data(
        call, "target", ctc->target->dtype,
        "it must be at least 0, below the number of classes, %" PRId64 ", and not the blank, %d",
        plan->classes, ctc->blank);
    int64_t states = plan->samples * plan->states;
    plan->keys = call_scratch(call, TYPE_UINT32, states);
    plan->leaps = call_scratch(call, TYPE_INT32, 2 * states);
    launch_ctc_states(call, TYPE_FLOAT32, work_items(states),
                      &(CtcStatesArgs){LENGTH_ARGUMENTS(plan), FAULT_ARGUMENTS(labels),
                                       .target = span_of(ctc->target), .keys = plan->keys,
                                       .leaps = plan->leaps, .row_length = plan->states,
                                       .samples = plan->samples, .classes = plan->classes,
                                       .blank = ctc->blank});
    if (ctc->from_logits)
        plan->log_sum_exp = reduce_elements(call, REDUCE_LOG_SUM_EXP, span_of(ctc->input),
                                            shape_around(&ctc->input->shape, 2));
}

static Span lattice_scratch(Call *call, const CtcPlan *plan)
{
    return call_scratch(call, plan->real, shape_count(&plan->lattice));
}

/* How one launch of the recursion is cut up. */
typedef struct {
    uint32_t team;
    int64_t tiles, tile_states, overlap, frames;
} Tiling;

static Tiling tile_recursion(const Call *call, const CtcPlan *plan)
{
    int64_t lanes = device_lanes(call, plan->real), vectors = ceil_div(plan->states, lanes);
    uint32_t team = MIN(device_max_team(call), TEAM_SIZE);
    if (team == 1 && vectors <= MAX_LONE_VECTORS) /* a vector's lanes may be loops too */
        return (Tiling){1, 1, plan->states, 0, MAX_LOOP_ITERATIONS / (vectors + 4 * lanes)};
    if (team == 1)
        return (Tiling){1, ceil_div(vectors, MAX_LONE_VECTORS), MAX_LONE_VECTORS * lanes, 0, 1};
    if (vectors <= team)
        return (Tiling){team, 1, plan->states, 0, MAX_TEAM_FRAMES};
    int64_t overlap = ceil_div(team, 4) * lanes, stride = team * lanes - overlap;
    return (Tiling){team, ceil_div(plan->states - overlap, stride), stride, overlap, overlap / 2};
}

/* `arrivals` may be absent. */
static void recurse(Call *call, const CtcPlan *plan, bool reversed, Span lattice, Span arrivals)
{
    if (!call_ok(call) || !span_present(lattice))
        return;
    ScratchMark mark = call_mark_scratch(call);
    Span emissions = lattice_scratch(call, plan);
    int64_t vectors = work_vectors(call, plan->dtype, plan->states).items;
    launch_ctc_emissions(
        call, plan->dtype, work_items(plan->samples * plan->frames * vectors),
        &(CtcEmissionsArgs){LENGTH_ARGUMENTS(plan), .x = span_of(plan->given.input),
                            .log_sum_exp = plan->log_sum_exp, .keys = plan->keys,
                            .emissions = emissions, .row_vectors = vectors,
                            .rows_per_sample = plan->frames, .samples = plan->samples,
                            .classes = plan->classes, .reversed = reversed});
    Tiling tiling = tile_recursion(call, plan);
    for (int64_t first = 0; first < plan->frames && call_ok(call); first += tiling.frames)
        launch_ctc_recursion(
            call, plan->real, work_teams(plan->samples * tiling.tiles, tiling.team),
            &(CtcRecursionArgs){LENGTH_ARGUMENTS(plan), .emissions = emissions,
                                .leaps = plan->leaps, .lattice = lattice, .arrivals = arrivals,
                                .tiles = tiling.tiles, .tile_states = tiling.tile_states,
                                .overlap = tiling.overlap, .first_frame = first,
                                .end_frame = MIN(first + tiling.frames, plan->frames),
                                .leaps_start = reversed ? plan->samples * plan->states : 0});
    call_rewind_scratch(call, mark);
}

static Span sample_losses(Call *call, const CtcPlan *plan, Span log_alphas, bool per_label)
{
    Span losses = call_scratch(call, plan->real, plan->samples);
    launch_ctc_losses(call, plan->real, work_items(plan->samples),
                      &(CtcLossesArgs){LENGTH_ARGUMENTS(plan), .lattice = log_alphas,
                                       .losses = losses, .per_label = per_label});
    return losses;
}

static Status forward(const char *function, const Ctc *ctc, Tensor *loss, Tensor *log_alphas)
{
    Call call = call_begin(function);
    CtcPlan plan;
    if (!plan_ctc(&call, ctc, &plan))
        return call_end(&call);
    Span result = loss_output(&call, &plan.loss, loss, plan.dtype);
    Span lattice = log_alphas ? call_optional_output(&call, log_alphas, plan.real, plan.lattice)
                              : lattice_scratch(&call, &plan);
    prepare(&call, &plan);
    recurse(&call, &plan, false, lattice, (Span){0});
    loss_finish(&call, &plan.loss, result, sample_losses(&call, &plan, lattice, plan.per_label));
    return call_end(&call);
}

static Span state_gradients(Call *call, const CtcPlan *plan, Tensor grad_loss, Span log_alphas,
                            Span losses)
{
    Span departures = lattice_scratch(call, plan), log_betas = lattice_scratch(call, plan);
    recurse(call, plan, true, log_betas, departures);
    Span gradients = log_betas; /* which have served */
    int64_t vectors = work_vectors(call, plan->real, plan->states).items;
    CtcStateGradientsArgs args = {LENGTH_ARGUMENTS(plan),
                                  LOSS_GRADIENT_ARGUMENTS(plan->loss, grad_loss),
                                  .lattice = log_alphas,
                                  .departures = departures,
                                  .losses = losses,
                                  .leaps = plan->leaps,
                                  .gradients = gradients,
                                  .row_vectors = vectors,
                                  .rows_per_sample = plan->frames,
                                  .per_label = plan->per_label,
                                  .from_logits = plan->given.from_logits};
    args.grad_loss = span_as_real(call, args.grad_loss);
    launch_ctc_state_gradients(call, plan->real, work_items(plan->samples * plan->frames * vectors),
                               &args);
    return gradients;
}

static void run_backward(Call *call, const CtcPlan *plan, Tensor grad_loss, Span log_alphas,
                         Span grad_in)
{
    Tensor input = plan->given.input;
    Span losses = sample_losses(call, plan, log_alphas, false);
    Span by_state = state_gradients(call, plan, grad_loss, log_alphas, losses);
    /* The softmax's part cancels much of this one, so it must not be rounded to 16 bits first. */
    bool staged = plan->given.from_logits && plan->dtype != plan->real;
    Span by_class = call_scratch(call, plan->real, staged ? input->count : 0);
    scatter_add(call, &(Scatter){.source = by_state,
                                 .target = staged ? by_class : grad_in,
                                 .width = plan->frames,
                                 .source_inner = plan->states,
                                 .target_inner = plan->samples * plan->classes,
                                 .keys = plan->keys,
                                 .entries_per_line = 1});
    if (!plan->given.from_logits)
        return;
    int64_t vectors = work_vectors(call, plan->dtype, plan->classes).items;
    launch_ctc_logit_gradients(
        call, plan->dtype, work_items(plan->frames * plan->samples * vectors),
        &(CtcLogitGradientsArgs){
            LENGTH_ARGUMENTS(plan), LOSS_GRADIENT_ARGUMENTS(plan->loss, grad_loss),
            .x = span_of(input), .log_sum_exp = plan->log_sum_exp, .losses = losses,
            .given = by_class, .grad_in = grad_in, .line_vectors = vectors,
            .samples = plan->samples, .classes = plan->classes, .per_label = plan->per_label});
}

static Status backward(const char *function, const Ctc *ctc, Tensor grad_loss, Tensor log_alphas,
                       Tensor *grad_in)
{
    Call call = call_begin(function);
    CtcPlan plan;
    if (!plan_ctc(&call, ctc, &plan))
        return call_end(&call);
    if (!call_grad_loss(&call, &plan.loss, grad_loss, ctc->input) ||
        !call_input(&call, "log_alphas", log_alphas, TYPE_BIT(plan.real)))
        return call_end(&call);
    plan.lattice.layout = log_alphas->shape.layout;
    check_same_shape(&call, STATUS_INVALID_ARGUMENT, "log_alphas", log_alphas, "[N,T,2S+1]",
                     &plan.lattice);
    Span gradient = call_output(&call, "grad_in", grad_in, plan.dtype, ctc->input->shape);
    prepare(&call, &plan);
    run_backward(&call, &plan, grad_loss, span_of(log_alphas), gradient);
    return call_end(&call);
}

Status op_ctc_loss_forward(Tensor input, Tensor target, Tensor input_lengths, Tensor target_lengths,
                           const char *reduction, bool is_train, Tensor *loss, Tensor *log_alphas)
{
    Ctc ctc = {input, target, input_lengths, target_lengths, reduction, false, 0};
    return forward(__func__, &ctc, loss, is_train ? log_alphas : NULL);
}

Status op_ctc_loss_backward(Tensor grad_loss, Tensor input, Tensor target, Tensor input_lengths,
                            Tensor target_lengths, const char *reduction, Tensor *log_alphas,
                            Tensor *grad_in)
{
    Ctc ctc = {input, target, input_lengths, target_lengths, reduction, false, 0};
    return backward(__func__, &ctc, grad_loss, optional_tensor(log_alphas), grad_in);
}

Status polyop_softmax_ctc_loss_forward(Tensor logits, Tensor target, Tensor input_lengths,
                                       Tensor target_lengths, int blank, const char *reduction,
                                       Tensor *loss, Tensor *log_alphas)
{
    Ctc ctc = {logits, target, input_lengths, target_lengths, reduction, true, blank};
    return forward(__func__, &ctc, loss, log_alphas);
}

Status polyop_softmax_ctc_loss_backward(Tensor grad_loss, Tensor logits, Tensor target,
                                        Tensor input_lengths, Tensor target_lengths, int blank,
                                        const char *reduction, Tensor log_alphas, Tensor *grad_in)
{
    Ctc ctc = {logits, target, input_lengths, target_lengths, reduction, true, blank};
    return backward(__func__, &ctc, grad_loss, log_alphas, grad_in);
}
