#include "case.h"
#include "reference.h"

typedef enum {
    ORDINARY,
    KINKS, /* multiples of 1/2, as the bounds are */
    TAILS, /* where exponentials are small, but not yet denormal */
    ANY_SIZE,
    SPECIALS
} Values;

typedef struct {
    const char *shape;
    Values values;
} Row;

static const Row rows[] = {
    {"", ORDINARY},    {"2x0x3", ORDINARY}, {"4099", ORDINARY}, {"3x67", KINKS},
    {"203", KINKS},    {"1031", TAILS},     {"1033", TAILS},    {"1031", ANY_SIZE},
    {"517", ANY_SIZE}, {"203", SPECIALS},   {"205", SPECIALS},
};

/* Even cases take the usual coefficients, and odd ones the second set. */
static const float coefficients[ACTIVATION_COUNT][2][3] = {
    [HARD_SIGMOID] = {{0.25f, 0.5f}, {2, -1}},
    [THRESHOLDED_RELU] = {{1}, {-2.5f}},
    [ELU] = {{1}, {0.3f}},
    [LEAKY_RELU] = {{0.01f}, {-0.7f}},
    [SELU] = {{1.05070098f, 1.67326324f}, {0.5f, -2}},
    [BRELU] = {{0, 24}, {0.5f, 2.5f}},
    [GELU] = {{false}, {true}},
    [SOFTPLUS] = {{1, 20}, {-1.5f, 3}},
    [SWISH] = {{1}, {-1.702f}},
    [HARD_SWISH] = {{6, 6, 3}, {2.5f, 5, 1}},
    [HARD_SHRINK] = {{0.5f}, {2}},
    [HARD_TANH] = {{-1, 1}, {-3.5f, -0.5f}},
};

typedef struct {
    Formula formula;
    Array *x, *grad_out;
} Problem;

static Array *draw_values(Case *c, PolyopShape shape, Values values)
{
    if (values == ANY_SIZE)
        return draw_any_size(c, shape);
    double reach = values != TAILS ? 6 : c->variant == GELU ? 9.5 : 40;
    Array *x = draw_uniform(c, shape, -reach, reach);
    for (int64_t i = 0; values == KINKS && i < x->count; i++)
        x->values[i] = dtype_round(c->dtype, rint(2 * x->values[i]) / 2);
    if (values == SPECIALS)
        draw_specials(c, x, 2);
    return x;
}

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    const float *given = coefficients[c->variant][c->index % 2];
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 7);
    Problem p = {.formula = {(ActivationName)c->variant, given[0], given[1], given[2]}};
    p.x = draw_values(c, shape, row ? row->values : ORDINARY);
    p.grad_out = draw_signed(c, shape);
    if (row && row->values == SPECIALS)
        draw_specials(c, p.grad_out, 8);
    return p;
}

static PolyopStatus call_forward(Formula f, Tensor x, Tensor *y)
{
    switch (f.name) {
    case SIGMOID: return op_sigmoid_forward(x, y);
    case LOG_SIGMOID: return op_log_sigmoid_forward(x, y);
    case HARD_SIGMOID: return op_hard_sigmoid_forward(x, f.p, f.q, y);
    case RELU: return op_relu_forward(x, y);
    case THRESHOLDED_RELU: return op_thresholded_relu_forward(x, f.p, y);
    case ELU: return op_elu_forward(x, f.p, y);
    case LEAKY_RELU: return op_leaky_relu_forward(x, f.p, y);
    case SELU: return op_selu_forward(x, f.p, f.q, y);
    case BRELU: return op_brelu_forward(x, f.p, f.q, y);
    case GELU: return op_gelu_forward(x, f.p != 0, y);
    case SOFTPLUS: return op_softplus_forward(x, f.p, f.q, y);
    case SOFTSIGN: return op_softsign_forward(x, y);
    case SWISH: return op_swish_forward(x, f.p, y);
    case HARD_SWISH: return op_hard_swish_forward(x, f.p, f.q, f.r, y);
    case ERF: return op_erf_forward(x, y);
    case HARD_SHRINK: return op_hard_shrink_forward(x, f.p, y);
    case TANH_SHRINK: return op_tanh_shrink_forward(x, y);
    case HARD_TANH: return op_hard_tanh_forward(x, f.p, f.q, y);
    default: return polyop_tanh_forward(x, y);
    }
}

static PolyopStatus call_backward(Formula f, Tensor grad_out, Tensor x, Tensor *grad_in)
{
    switch (f.name) {
    case SIGMOID: return op_sigmoid_backward(grad_out, x, grad_in);
    case LOG_SIGMOID: return op_log_sigmoid_backward(grad_out, x, grad_in);
    case HARD_SIGMOID: return op_hard_sigmoid_backward(grad_out, x, f.p, f.q, grad_in);
    case RELU: return op_relu_backward(grad_out, x, grad_in);
    case THRESHOLDED_RELU: return op_thresholded_relu_backward(grad_out, x, f.p, grad_in);
    case ELU: return op_elu_backward(grad_out, x, f.p, grad_in);
    case LEAKY_RELU: return op_leaky_relu_backward(grad_out, x, f.p, grad_in);
    case SELU: return op_selu_backward(grad_out, x, f.p, f.q, grad_in);
    case BRELU: return op_brelu_backward(grad_out, x, f.p, f.q, grad_in);
    case GELU: return op_gelu_backward(grad_out, x, f.p != 0, grad_in);
    case SOFTPLUS: return op_softplus_backward(grad_out, f.p, f.q, x, grad_in);
    case SOFTSIGN: return op_softsign_backward(grad_out, x, grad_in);
    case SWISH: return op_swish_backward(grad_out, x, f.p, grad_in);
    case HARD_SWISH: return op_hard_swish_backward(grad_out, x, f.p, f.q, f.r, grad_in);
    case ERF: return op_erf_backward(grad_out, x, grad_in);
    case HARD_SHRINK: return op_hard_shrink_backward(grad_out, x, f.p, grad_in);
    case TANH_SHRINK: return op_tanh_shrink_backward(grad_out, x, grad_in);
    case HARD_TANH: return op_hard_tanh_backward(grad_out, x, f.p, f.q, grad_in);
    default: return polyop_tanh_backward(grad_out, x, grad_in);
    }
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_activation(p->formula, p->x);
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor y = NULL;
    case_call(c, call_forward(p.formula, case_upload(c, p.x), &y));
    case_expect(c, "y", y, forward(&p));
}

static void backward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor grad_in = NULL;
    case_call(c,
              call_backward(p.formula, case_upload(c, p.grad_out), case_upload(c, p.x), &grad_in));
    case_expect(c, "grad_in", grad_in, reference_activation_backward(p.formula, p.grad_out, p.x));
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p, p.x, p.grad_out,
                        reference_activation_backward(p.formula, p.grad_out, p.x));
}

#define EACH_ACTIVATION(X)                                                                         \
    X(sigmoid, SIGMOID)                                                                            \
    X(log_sigmoid, LOG_SIGMOID) X(hard_sigmoid, HARD_SIGMOID) X(relu, RELU)                        \
        X(thresholded_relu, THRESHOLDED_RELU) X(elu, ELU) X(leaky_relu, LEAKY_RELU) X(selu, SELU)  \
            X(brelu, BRELU) X(gelu, GELU) X(softplus, SOFTPLUS) X(softsign, SOFTSIGN)              \
                X(swish, SWISH) X(hard_swish, HARD_SWISH) X(erf, ERF) X(hard_shrink, HARD_SHRINK)  \
                    X(tanh_shrink, TANH_SHRINK) X(hard_tanh, HARD_TANH) X(tanh, TANH)

#define BOTH_PASSES(name, variant)                                                                 \
    {#name "_forward", forward_case, CASE_COUNT(rows), variant, INTEGERS_TOO},                     \
        {#name "_backward", backward_case, CASE_COUNT(rows), variant, INTEGERS_TOO},
#define GRADIENT_CHECK(name, variant) {#name, gradient_check, RANDOM_CASES, variant, 0},

static const Operator operators[] = {EACH_ACTIVATION(BOTH_PASSES)};
static const Operator gradient_checks[] = {EACH_ACTIVATION(GRADIENT_CHECK)};

DEFINE_FAMILY(activation, operators, gradient_checks);
