#include "case.h"
#include "reference.h"

typedef enum {
    PLAIN,
    FIRST_STEP, /* the state is zeros, and so are some gradients */
    SPECIALS,
    WIDE_STATE,
    WIDE_PARAM_AND_STATE
} Values;

typedef struct {
    const char *shape;
    Values values;
} Row;

static const Row rows[] = {
    {"", PLAIN},          {"3x0", PLAIN},       {"20011", PLAIN},
    {"1031", FIRST_STEP}, {"5x7x19", SPECIALS}, {"37x7", WIDE_PARAM_AND_STATE},
};

/* Each mixture of types is a kernel to compile, so only Adam has this one. */
static const Row adam_only = {"259", WIDE_STATE};

typedef struct {
    PolyopOptimizerOptions options;
    int step;
    Trainable old;
    Array *grad;
    Tensor param, gradient, state[3];
} Problem;

/* A letter for each state tensor: a mean, which has a sign, or a size. */
static const char *const states[] = {
    [POLYOP_OPTIMIZER_SGD] = "",         [POLYOP_OPTIMIZER_MOMENTUM] = "m",
    [POLYOP_OPTIMIZER_ADAGRAD] = "s",    [POLYOP_OPTIMIZER_ADADELTA] = "ss",
    [POLYOP_OPTIMIZER_RMSPROP] = "sm",   [POLYOP_OPTIMIZER_CENTERED_RMSPROP] = "msm",
    [POLYOP_OPTIMIZER_ADAM] = "ms",      [POLYOP_OPTIMIZER_ADAMAX] = "ms",
    [POLYOP_OPTIMIZER_ADAMW] = "ms",     [POLYOP_OPTIMIZER_AMSGRAD] = "mss",
    [POLYOP_OPTIMIZER_AMSGRADW] = "mss",
};

static PolyopOptimizerOptions draw_options(Case *c, PolyopOptimizerKind kind)
{
    PolyopOptimizerOptions options = {.struct_size = sizeof options, .kind = kind};
    options.nesterov = draw_bool(c);
    options.learning_rate = draw_real(c, 0.2, 1); /* large, so that 16 bits show the step */
    options.momentum = draw_real(c, 0.3, 0.95);
    /* Their first few powers are exact, whether a caller multiplies or raises. */
    options.beta1 = draw_int(c, 8, 15) / 16.0;
    options.beta2 = draw_bool(c) ? 1023 / 1024.0 : 0.75;
    options.epsilon = draw_bool(c) ? 1e-8 : 0.1;
    return options;
}

static void widen(Array *array)
{
    if (array->dtype != TYPE_FLOAT64)
        array->dtype = TYPE_FLOAT32;
}

static Problem draw_problem(Case *c, PolyopOptimizerKind kind)
{
    const Row *row = c->index == CASE_COUNT(rows) ? &adam_only : CASE_ROW(c, rows);
    Values values = row ? row->values : PLAIN;
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 7);
    Problem p = {.options = draw_options(c, kind)};
    p.step = values == FIRST_STEP ? 1 : draw_int(c, 2, 5);
    p.old.param = draw_signed(c, shape);
    p.grad = draw_signed(c, shape);
    for (int64_t i = 0; values == FIRST_STEP && i < p.grad->count; i += 7)
        p.grad->values[i] = 0;
    if (values == SPECIALS) {
        draw_specials(c, p.old.param, 8);
        draw_specials(c, p.grad, 8);
    }
    if (values == WIDE_PARAM_AND_STATE)
        widen(p.old.param);
    for (int k = 0; states[kind][k]; k++) {
        Array *state = values == FIRST_STEP     ? draw_uniform(c, shape, 0, 0)
                       : states[kind][k] == 's' ? draw_uniform(c, shape, 1.1, 2)
                                                : draw_signed(c, shape);
        if (values >= WIDE_STATE)
            widen(state);
        p.old.state[k] = state;
        p.state[k] = case_upload(c, state);
    }
    p.param = case_upload(c, p.old.param);
    p.gradient = case_upload(c, p.grad);
    return p;
}

static void expect_step(Case *c, const Problem *p, Tensor param, const Tensor *state)
{
    static const char *const names[] = {"state 0", "state 1", "state 2"};
    Trainable expected = reference_optimizer_step(&p->options, p->step, p->old, p->grad);
    case_expect(c, "param", param, expected.param);
    for (int k = 0; k < 3 && expected.state[k]; k++)
        case_expect(c, names[k], state[k], expected.state[k]);
}

static PolyopStatus standard_step(const Problem *p, Tensor *param, Tensor *out)
{
    const PolyopOptimizerOptions *o = &p->options;
    const Tensor *s = p->state;
    Tensor w = p->param, g = p->gradient;
    double rate = o->learning_rate;
    double power1 = pow(o->beta1, p->step - 1), power2 = pow(o->beta2, p->step - 1);
    switch (o->kind) {
    case POLYOP_OPTIMIZER_SGD: return op_sgd(w, g, rate, param);
    case POLYOP_OPTIMIZER_MOMENTUM:
        return op_momentum(w, g, s[0], o->momentum, rate, o->nesterov, param, out);
    case POLYOP_OPTIMIZER_ADAGRAD: return op_adagrad(w, g, s[0], rate, param, out);
    case POLYOP_OPTIMIZER_ADADELTA:
        return op_adadelta(w, g, s[0], o->beta2, s[1], rate, o->epsilon, param, out, out + 1);
    case POLYOP_OPTIMIZER_RMSPROP:
        return op_rmsprop(w, g, s[0], s[1], o->momentum, o->beta2, rate, o->epsilon, param, out,
                          out + 1);
    case POLYOP_OPTIMIZER_CENTERED_RMSPROP:
        return op_centered_rmsprop(w, g, s[0], s[1], s[2], o->momentum, o->beta2, rate, o->epsilon,
                                   param, out, out + 1, out + 2);
    case POLYOP_OPTIMIZER_ADAMAX:
        return op_adamax(w, g, s[0], o->beta1, power1, o->beta2, s[1], rate, o->epsilon, param, out,
                         NULL, out + 1);
    default:
        return op_adam(w, g, s[0], s[1], o->beta1, o->beta2, power1, power2, rate, o->epsilon,
                       param, out, out + 1, NULL, NULL);
    }
}

static void standard_case(Case *c)
{
    Problem p = draw_problem(c, (PolyopOptimizerKind)c->variant);
    Tensor param = NULL, state[3] = {NULL};
    case_call(c, standard_step(&p, &param, state));
    expect_step(c, &p, param, state);
}

/* With the options that the standard's steps lack. */
static Problem draw_in_place_problem(Case *c, int kind)
{
    Problem p = draw_problem(c, (PolyopOptimizerKind)kind);
    p.options.weight_decay = c->index % 3 ? 0.125 : 0;
    p.options.dampening = c->index % 2 ? 0.25 : 0;
    p.options.adagrad_epsilon = c->index % 2 ? 0 : 0.125;
    p.options.maximize = (c->index + kind) % 2;
    return p;
}

static void in_place_case(Case *c)
{
    for (int kind = 0; kind < LENGTH(states); kind++) {
        Problem p = draw_in_place_problem(c, kind);
        case_call(c, polyop_optimizer_step(p.param, p.gradient, p.state,
                                           polyop_optimizer_state_count(p.options.kind), p.step,
                                           &p.options));
        expect_step(c, &p, p.param, p.state);
    }
}

static Tensor guide(Case *c, double value)
{
    Array *array = draw_uniform(c, shape_parse(""), value, value);
    widen(array);
    return case_upload(c, array);
}

/* The first call overflows, and so must leave everything to the second. */
static void guided_case(Case *c)
{
    for (int kind = 0; kind < LENGTH(states); kind++) {
        Problem p = draw_in_place_problem(c, kind);
        PolyopOptimizerOptions options = p.options;
        options.learning_rate *= 4;
        for (int overflow = 1; overflow >= 0; overflow--)
            case_call(c, polyop_optimizer_guided_step(p.param, p.gradient, p.state,
                                                      polyop_optimizer_state_count(options.kind),
                                                      guide(c, p.step), guide(c, 0.25),
                                                      guide(c, overflow), &options));
        expect_step(c, &p, p.param, p.state);
    }
}

static const Operator operators[] = {
    {"sgd", standard_case, CASE_COUNT(rows), POLYOP_OPTIMIZER_SGD, 0},
    {"momentum", standard_case, CASE_COUNT(rows), POLYOP_OPTIMIZER_MOMENTUM, 0},
    {"adagrad", standard_case, CASE_COUNT(rows), POLYOP_OPTIMIZER_ADAGRAD, 0},
    {"adadelta", standard_case, CASE_COUNT(rows), POLYOP_OPTIMIZER_ADADELTA, 0},
    {"rmsprop", standard_case, CASE_COUNT(rows), POLYOP_OPTIMIZER_RMSPROP, 0},
    {"centered_rmsprop", standard_case, CASE_COUNT(rows), POLYOP_OPTIMIZER_CENTERED_RMSPROP, 0},
    {"adam", standard_case, CASE_COUNT(rows) + 1, POLYOP_OPTIMIZER_ADAM, 0},
    {"adamax", standard_case, CASE_COUNT(rows), POLYOP_OPTIMIZER_ADAMAX, 0},
    {"optimizer_step", in_place_case, CASE_COUNT(rows), 0, 0},
    {"optimizer_guided_step", guided_case, CASE_COUNT(rows), 0, 0},
};

DEFINE_FAMILY_WITHOUT_GRADIENTS(optimizer, operators);
