/* The standard's eight optimizers and the steps in place. */
#include "kernels/optimizer.h"

#include "base/numbers.h"
#include "core/device/settings.h"
#include "core/exec/checks.h"
#include "core/exec/recording.h"

#include <math.h>
#include <polyop/optimizer.h>
#include <string.h>

enum {
    MAX_STATES = 3
};

typedef struct {
    UpdateRule rule;
    int corrections; /* how many of beta1 and beta2 have a bias correction */
    int state_count;
    const char *states[MAX_STATES];
    PolyopOptimizerOptions defaults;
} Kind;

#define RMSPROP_DEFAULTS .learning_rate = 1e-2, .beta2 = 0.99, .epsilon = 1e-8
#define ADAM_DEFAULTS .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8

/* clang-format off */
static const Kind kinds[] = {
    [POLYOP_OPTIMIZER_SGD] = {UPDATE_SGD, 0, 0, {NULL}, {.learning_rate = 1e-3}},
    [POLYOP_OPTIMIZER_MOMENTUM] =
        {UPDATE_MOMENTUM, 0, 1, {"momentum"}, {.learning_rate = 1e-3, .momentum = 0.9}},
    [POLYOP_OPTIMIZER_ADAGRAD] = {UPDATE_ADAGRAD, 0, 1, {"accum"}, {.learning_rate = 1e-2}},
    [POLYOP_OPTIMIZER_ADADELTA] =
        {UPDATE_ADADELTA, 0, 2, {"mean_square", "accum_update"},
         {.learning_rate = 1, .beta2 = 0.9, .epsilon = 1e-6}},
    [POLYOP_OPTIMIZER_RMSPROP] =
        {UPDATE_RMSPROP, 0, 2, {"mean_square", "momentum"}, {RMSPROP_DEFAULTS}},
    [POLYOP_OPTIMIZER_CENTERED_RMSPROP] =
        {UPDATE_CENTERED_RMSPROP, 0, 3, {"mean_grad", "mean_square", "momentum"},
         {RMSPROP_DEFAULTS}},
    [POLYOP_OPTIMIZER_ADAM] =
        {UPDATE_ADAM, 2, 2, {"m", "v"}, {.learning_rate = 1e-3, ADAM_DEFAULTS}},
    [POLYOP_OPTIMIZER_ADAMAX] =
        {UPDATE_ADAMAX, 1, 2, {"mean_grad", "grad_max"}, {.learning_rate = 2e-3, ADAM_DEFAULTS}},
    [POLYOP_OPTIMIZER_ADAMW] =
        {UPDATE_ADAM, 2, 2, {"m", "v"},
         {.learning_rate = 1e-3, ADAM_DEFAULTS, .weight_decay = 1e-2}},
    [POLYOP_OPTIMIZER_AMSGRAD] =
        {UPDATE_AMSGRAD, 2, 3, {"m", "v", "v_max"}, {.learning_rate = 1e-3, ADAM_DEFAULTS}},
    [POLYOP_OPTIMIZER_AMSGRADW] =
        {UPDATE_AMSGRAD, 2, 3, {"m", "v", "v_max"},
         {.learning_rate = 1e-3, ADAM_DEFAULTS, .weight_decay = 1e-2}},
};
/* clang-format on */

typedef struct {
    PolyopOptimizerOptions options;
    const char *momentum_name, *beta_names[2]; /* the caller's, where they are not the options' */
    double powers[2];                          /* of the betas, with this step counted */
    Tensor param, grad, state[MAX_STATES];
    bool lacks_momentum; /* RMSProp's last state tensor */
} Step;

static bool is_kind(PolyopOptimizerKind kind)
{
    return (size_t)kind < COUNT_OF(kinds);
}

static bool decays_apart_from_gradient(PolyopOptimizerKind kind)
{
    return kind == POLYOP_OPTIMIZER_ADAMW || kind == POLYOP_OPTIMIZER_AMSGRADW;
}

static bool check_kind(Call *call, PolyopOptimizerKind kind)
{
    if (!is_kind(kind))
        call_fail(call, STATUS_INVALID_ARGUMENT, "kind is %d; it must be a PolyopOptimizerKind",
                  (int)kind);
    return call_ok(call);
}

static void check_factor(Call *call, const char *name, double value)
{
    if (check_between(call, name, value, 0, INFINITY) && isinf(value))
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s is inf; it must be finite", name);
}

static void check_scalars(Call *call, const Step *step)
{
    static const char *const option_names[] = {"beta1", "beta2"};
    const PolyopOptimizerOptions *options = &step->options;
    check_factor(call, "learning_rate", options->learning_rate);
    check_factor(call, step->momentum_name ? step->momentum_name : "momentum_factor",
                 options->momentum);
    check_factor(call, "epsilon", options->epsilon);
    check_factor(call, "weight_decay", options->weight_decay);
    check_factor(call, "adagrad_epsilon", options->adagrad_epsilon);
    if (!isfinite(options->dampening))
        call_fail(call, STATUS_INVALID_ARGUMENT, "dampening is %g; it must be finite",
                  options->dampening);
    const double betas[] = {options->beta1, options->beta2};
    for (int i = 0; i < 2; i++) {
        const char *name = step->beta_names[i] ? step->beta_names[i] : option_names[i];
        check_between(call, name, betas[i], 0, 1);
        if (betas[i] == 1 && i < kinds[options->kind].corrections)
            call_fail(call, STATUS_INVALID_ARGUMENT,
                      "%s is 1; it must be below 1, or its bias correction divides by 0", name);
    }
}

static void check_beside_grad(Call *call, const char *name, Tensor tensor, Tensor grad)
{
    if (!call_input(call, name, tensor, TYPES_FLOATING))
        return;
    check_same_or_wider_type(call, name, tensor, "grad", grad);
    check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, name, tensor, "grad", &grad->shape);
}

static bool plan_step(Call *call, const Step *step)
{
    if (!call_input(call, "grad", step->grad, TYPES_FLOATING))
        return false;
    const Kind *kind = &kinds[step->options.kind];
    check_beside_grad(call, "param", step->param, step->grad);
    for (int i = 0; i < kind->state_count - step->lacks_momentum; i++)
        check_beside_grad(call, kind->states[i], step->state[i], step->grad);
    check_scalars(call, step);
    return call_ok(call);
}

/* All that decides the numbers that change from step to step. */
typedef struct {
    double learning_rate, decoupled_decay, betas[2], powers[2];
    int corrections;
    DataType real;
} Schedule;
_Static_assert(sizeof(Schedule) <= VARYING_STATE_BYTES, "a recording keeps it");

static void find_rates(const Schedule *schedule, const Variation *variation, double rates[3])
{
    double learning_rate = schedule->learning_rate * variation->rate_scale, correction[2] = {1, 1};
    for (int i = 0; i < MIN(schedule->corrections, 2); i++)
        correction[i] -= schedule->powers[i] * pow(schedule->betas[i], variation->steps);
    rates[RATE_OF_LEARNING] = learning_rate / correction[0];
    rates[RATE_OF_ROOT] = 1 / sqrt(correction[1]);
    rates[RATE_OF_KEEPING] = 1 - learning_rate * schedule->decoupled_decay;
}

static void vary_rates(const void *recorded, const Variation *variation, void *values)
{
    const Schedule *schedule = recorded;
    double rates[3];
    find_rates(schedule, variation, rates);
    if (schedule->real == TYPE_FLOAT64)
        memcpy(values, rates, sizeof rates);
    else
        memcpy(values, (float[]){(float)rates[0], (float)rates[1], (float)rates[2]},
               sizeof(float[3]));
}

static Schedule schedule_of(const Step *step)
{
    const PolyopOptimizerOptions *options = &step->options;
    return (Schedule){options->learning_rate,
                      decays_apart_from_gradient(options->kind) ? options->weight_decay : 0,
                      {options->beta1, options->beta2},
                      {step->powers[0], step->powers[1]},
                      kinds[options->kind].corrections,
                      dtype_real(step->grad->dtype)};
}

static UpdateRule rule_of(const PolyopOptimizerOptions *options)
{
    UpdateRule rule = kinds[options->kind].rule;
    return rule == UPDATE_MOMENTUM && options->nesterov ? UPDATE_NESTEROV : rule;
}

/* What both kernels take, but for their rates. */
#define STEP_ARGUMENTS(call, step, given, real, varying)                                           \
    .param = span_of((step)->param), .grad = span_of((step)->grad),                                \
    .state0 = span_of((step)->state[0]), .state1 = span_of((step)->state[1]),                      \
    .state2 = span_of((step)->state[2]), .fault_record = call_fault_record(call),                  \
    .replay_rates = {(varying).range, (real)},                                                     \
    .replay_rates_at = (varying).offset / polyop_dtype_size(real), .momentum = (given)->momentum,  \
    .undamped = 1 - (given)->dampening,                                                            \
    .epsilon =                                                                                     \
        (given)->kind == POLYOP_OPTIMIZER_ADAGRAD ? (given)->adagrad_epsilon : (given)->epsilon,   \
    .grad_decay = decays_apart_from_gradient((given)->kind) ? 0 : (given)->weight_decay,           \
    .grad_sign = (given)->maximize ? -1 : 1, .beta1 = (given)->beta1,                              \
    .beta1_complement = 1 - (given)->beta1, .beta2 = (given)->beta2,                               \
    .beta2_complement = 1 - (given)->beta2, .count = (step)->grad->count, .rule = rule_of(given)

static VaryingPlace vary_schedule(Call *call, const Step *step, const Schedule *schedule)
{
    return call_vary(call, vary_rates, schedule, sizeof *schedule,
                     step->state[0] ? step->state[0] : step->param);
}

static void run_step(Call *call, const Step *step, Span new_param, const Span *new_state)
{
    Schedule schedule = schedule_of(step);
    DataType real = schedule.real;
    VaryingPlace varying = vary_schedule(call, step, &schedule);
    OptimizerStepArgs arguments = {STEP_ARGUMENTS(call, step, &step->options, real, varying),
                                   .new_param = new_param, .new_state0 = new_state[0],
                                   .new_state1 = new_state[1], .new_state2 = new_state[2]};
    find_rates(&schedule, &(Variation){.rate_scale = 1}, arguments.rates);
    launch_optimizer_step(call, real, work_long_vectors(call, real, step->grad->count), &arguments);
}

typedef struct {
    Tensor *param, *state[MAX_STATES];
    double *powers[2];
} Destinations;

/* Ends the call. */
static Status step_into(Call *call, const Step *step, Destinations out)
{
    if (!plan_step(call, step) || !call_needs_output(call, "param_out", out.param))
        return call_end(call);
    Span param =
        call_successor(call, out.param, step->param, step->param->dtype, step->param->shape);
    Span state[MAX_STATES] = {0};
    for (int i = 0; i < MAX_STATES && step->state[i]; i++)
        state[i] = call_successor(call, out.state[i], step->state[i], step->state[i]->dtype,
                                  step->state[i]->shape);
    run_step(call, step, param, state);
    Status status = call_end(call);
    for (int i = 0; i < 2; i++)
        if (status == STATUS_SUCCESS && out.powers[i])
            *out.powers[i] = step->powers[i];
    return status;
}

Status op_sgd(Tensor param, Tensor grad, double learning_rate, Tensor *param_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_SGD, .learning_rate = learning_rate},
                 .param = param,
                 .grad = grad};
    return step_into(&call, &step, (Destinations){.param = param_out});
}

Status op_momentum(Tensor param, Tensor grad, Tensor momentum, double momentum_factor,
                   double learning_rate, bool use_nesterov, Tensor *param_out, Tensor *momentum_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_MOMENTUM,
                             .nesterov = use_nesterov,
                             .learning_rate = learning_rate,
                             .momentum = momentum_factor},
                 .param = param,
                 .grad = grad,
                 .state = {momentum}};
    return step_into(&call, &step, (Destinations){.param = param_out, .state = {momentum_out}});
}

Status op_adagrad(Tensor param, Tensor grad, Tensor accum, double learning_rate, Tensor *param_out,
                  Tensor *accum_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_ADAGRAD, .learning_rate = learning_rate},
                 .param = param,
                 .grad = grad,
                 .state = {accum}};
    return step_into(&call, &step, (Destinations){.param = param_out, .state = {accum_out}});
}

Status op_adadelta(Tensor param, Tensor grad, Tensor mean_square, double alpha, Tensor accum_update,
                   double learning_rate, double epsilon, Tensor *param_out, Tensor *mean_square_out,
                   Tensor *accum_update_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_ADADELTA,
                             .learning_rate = learning_rate,
                             .beta2 = alpha,
                             .epsilon = epsilon},
                 .beta_names = {NULL, "alpha"},
                 .param = param,
                 .grad = grad,
                 .state = {mean_square, accum_update}};
    Destinations out = {.param = param_out, .state = {mean_square_out, accum_update_out}};
    return step_into(&call, &step, out);
}

Status op_rmsprop(Tensor param, Tensor grad, Tensor mean_square, Tensor momentum,
                  double momentum_factor, double alpha, double learning_rate, double epsilon,
                  Tensor *param_out, Tensor *mean_square_out, Tensor *momentum_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_RMSPROP,
                             .learning_rate = learning_rate,
                             .momentum = momentum_factor,
                             .beta2 = alpha,
                             .epsilon = epsilon},
                 .beta_names = {NULL, "alpha"},
                 .param = param,
                 .grad = grad,
                 .state = {mean_square, momentum}};
    Destinations out = {.param = param_out, .state = {mean_square_out, momentum_out}};
    return step_into(&call, &step, out);
}

Status op_centered_rmsprop(Tensor param, Tensor grad, Tensor mean_grad, Tensor mean_square,
                           Tensor momentum, double momentum_factor, double alpha,
                           double learning_rate, double epsilon, Tensor *param_out,
                           Tensor *mean_grad_out, Tensor *mean_square_out, Tensor *momentum_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_CENTERED_RMSPROP,
                             .learning_rate = learning_rate,
                             .momentum = momentum_factor,
                             .beta2 = alpha,
                             .epsilon = epsilon},
                 .beta_names = {NULL, "alpha"},
                 .param = param,
                 .grad = grad,
                 .state = {mean_grad, mean_square, momentum}};
    Destinations out = {.param = param_out,
                        .state = {mean_grad_out, mean_square_out, momentum_out}};
    return step_into(&call, &step, out);
}

Status op_adam(Tensor param, Tensor grad, Tensor m, Tensor v, double beta1, double beta2,
               double beta1_power, double beta2_power, double learning_rate, double epsilon,
               Tensor *param_out, Tensor *m_out, Tensor *v_out, double *beta1_power_out,
               double *beta2_power_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_ADAM,
                             .learning_rate = learning_rate,
                             .beta1 = beta1,
                             .beta2 = beta2,
                             .epsilon = epsilon},
                 .powers = {beta1_power * beta1, beta2_power * beta2},
                 .param = param,
                 .grad = grad,
                 .state = {m, v}};
    check_between(&call, "beta1_power", beta1_power, 0, 1);
    check_between(&call, "beta2_power", beta2_power, 0, 1);
    Destinations out = {param_out, {m_out, v_out}, {beta1_power_out, beta2_power_out}};
    return step_into(&call, &step, out);
}

Status op_adamax(Tensor param, Tensor grad, Tensor mean_grad, double alpha, double alpha_power,
                 double beta, Tensor grad_max, double learning_rate, double epsilon,
                 Tensor *param_out, Tensor *mean_grad_out, double *alpha_power_out,
                 Tensor *grad_max_out)
{
    Call call = call_begin(__func__);
    Step step = {.options = {.kind = POLYOP_OPTIMIZER_ADAMAX,
                             .learning_rate = learning_rate,
                             .beta1 = alpha,
                             .beta2 = beta,
                             .epsilon = epsilon},
                 .beta_names = {"alpha", "beta"},
                 .powers = {alpha_power * alpha},
                 .param = param,
                 .grad = grad,
                 .state = {mean_grad, grad_max}};
    check_between(&call, "alpha_power", alpha_power, 0, 1);
    Destinations out = {param_out, {mean_grad_out, grad_max_out}, {alpha_power_out}};
    return step_into(&call, &step, out);
}

Status polyop_optimizer_defaults(PolyopOptimizerKind kind, PolyopOptimizerOptions *options)
{
    Call call = call_begin(__func__);
    if (check_kind(&call, kind) && call_needs_output(&call, "options", options)) {
        PolyopOptimizerOptions defaults = kinds[kind].defaults;
        defaults.kind = kind;
        versioned_write("options", options, &defaults, sizeof defaults, &call.error);
    }
    return call_end(&call);
}

int polyop_optimizer_state_count(PolyopOptimizerKind kind)
{
    return is_kind(kind) ? kinds[kind].state_count : -1;
}

static bool read_options(Call *call, const PolyopOptimizerOptions *theirs,
                         PolyopOptimizerOptions *ours)
{
    if (!theirs)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "options is NULL; it must name an optimizer");
    return !versioned_read("options", theirs, ours, sizeof *ours, &call->error) &&
           check_kind(call, ours->kind);
}

static bool read_state(Call *call, const Tensor *state, int state_len, Step *step)
{
    int count = kinds[step->options.kind].state_count;
    if (state_len != count)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "state_len is %d; for this kind of optimizer it must be %d", state_len,
                         count);
    for (int i = 0; state && i < count; i++)
        step->state[i] = state[i];
    UpdateRule rule = kinds[step->options.kind].rule;
    step->lacks_momentum = (rule == UPDATE_RMSPROP || rule == UPDATE_CENTERED_RMSPROP) &&
                           step->options.momentum == 0 && !step->state[count - 1];
    return true;
}

static bool check_separate_memory(Call *call, const Step *step)
{
    const Kind *kind = &kinds[step->options.kind];
    for (int i = 0; i < MAX_STATES && step->state[i]; i++)
        for (int j = -1; j < i; j++)
            if (tensors_overlap(step->state[i], j < 0 ? step->param : step->state[j]))
                call_fail(call, STATUS_INVALID_ARGUMENT,
                          "%s shares its memory with %s; each must have its own", kind->states[i],
                          j < 0 ? "param" : kind->states[j]);
    return call_ok(call);
}

static bool plan_in_place(Call *call, const Tensor *state, int state_len,
                          const PolyopOptimizerOptions *options, Step *step)
{
    step->momentum_name = "momentum";
    return read_options(call, options, &step->options) &&
           read_state(call, state, state_len, step) && plan_step(call, step) &&
           check_separate_memory(call, step);
}

Status polyop_optimizer_step(Tensor param, Tensor grad, const Tensor *state, int state_len,
                             int64_t step, const PolyopOptimizerOptions *options)
{
    Call call = call_begin(__func__);
    Step plan = {.param = param, .grad = grad};
    if (!plan_in_place(&call, state, state_len, options, &plan) ||
        !check_between(&call, "step", (double)step, 1, INFINITY))
        return call_end(&call);
    plan.powers[0] = pow(plan.options.beta1, (double)step);
    plan.powers[1] = pow(plan.options.beta2, (double)step);
    Span new_param = call_modify(&call, param), new_state[MAX_STATES];
    for (int i = 0; i < MAX_STATES; i++)
        new_state[i] = call_modify(&call, plan.state[i]);
    run_step(&call, &plan, new_param, new_state);
    return call_end(&call);
}

static bool check_guide(Call *call, const char *name, Tensor guide, const Step *step)
{
    if (!call_input(call, name, guide, TYPE_BIT(dtype_real(step->grad->dtype))))
        return false;
    long long count = polyop_tensor_count(guide);
    if (count != 1)
        return call_fail(call, STATUS_DIMENSIONS_MISMATCH, "%s has %lld elements; it must have 1",
                         name, count);
    for (int i = -1; i < MAX_STATES; i++) {
        Tensor updated = i < 0 ? step->param : step->state[i];
        if (updated && tensors_overlap(guide, updated))
            call_fail(call, STATUS_INVALID_ARGUMENT,
                      "%s shares its memory with %s; each must have its own", name,
                      i < 0 ? "param" : kinds[step->options.kind].states[i]);
    }
    return call_ok(call);
}

Status polyop_optimizer_guided_step(Tensor param, Tensor grad, const Tensor *state, int state_len,
                                    Tensor step, Tensor rate_factor, Tensor overflow,
                                    const PolyopOptimizerOptions *options)
{
    Call call = call_begin(__func__);
    Step plan = {.param = param, .grad = grad};
    if (!plan_in_place(&call, state, state_len, options, &plan))
        return call_end(&call);
    Schedule schedule = schedule_of(&plan);
    int corrections = schedule.corrections;
    if (((step || corrections) && !check_guide(&call, "step", step, &plan)) ||
        (rate_factor && !check_guide(&call, "rate_factor", rate_factor, &plan)) ||
        (overflow && !check_guide(&call, "overflow", overflow, &plan)))
        return call_end(&call);
    call_modify(&call, param);
    for (int i = 0; i < MAX_STATES; i++)
        call_modify(&call, plan.state[i]);
    schedule.corrections = 0;
    DataType real = schedule.real;
    VaryingPlace varying = vary_schedule(&call, &plan, &schedule);
    /* A kernel cannot rely on an infinity, and this much is as good as one. */
    const double least_log = -1000;
    OptimizerGuidedStepArgs arguments = {STEP_ARGUMENTS(&call, &plan, &plan.options, real, varying),
                                         .step_number = span_of(step),
                                         .rate_factor = span_of(rate_factor),
                                         .overflow = span_of(overflow),
                                         .log_betas = {fmax(log(schedule.betas[0]), least_log),
                                                       fmax(log(schedule.betas[1]), least_log)},
                                         .corrections = corrections,
                                         .decoupled_decay = schedule.decoupled_decay};
    find_rates(&schedule, &(Variation){.rate_scale = 1}, arguments.rates);
    launch_optimizer_guided_step(&call, real, work_long_vectors(&call, real, grad->count),
                                 &arguments);
    return call_end(&call);
}
