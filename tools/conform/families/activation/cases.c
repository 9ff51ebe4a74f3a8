#include "case.h"
#include "reference.h"

typedef enum {
    ORDINARY,
    KINKS, /* multiples of 1/2, as the bounds are */
    TAILS, /* where exponentials are small, but not yet denormal */
    ANY_SIZE,
    SPECIALS,
    UNDERFLOWS /* where slopes are denormal, and their products with a large gradient are not */
} Values;

typedef struct {
    const char *shape;
    Values values;
} Row;

static const Row rows[] = {
    {"", ORDINARY},    {"2x0x3", ORDINARY}, {"4099", ORDINARY}, {"3x67", KINKS},
    {"203", KINKS},    {"1031", TAILS},     {"1033", TAILS},    {"1031", ANY_SIZE},
    {"517", ANY_SIZE}, {"203", SPECIALS},   {"205", SPECIALS},  {"1035", UNDERFLOWS},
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
    for (int64_t i = 0; row && row->values == UNDERFLOWS && i < p.x->count; i++) {
        p.x->values[i] = dtype_round(c->dtype, (double)(i % 2 ? i : -i) / (i % 3 ? 8 : 64));
        if (dtype_is_floating(c->dtype))
            p.grad_out->values[i] *= c->dtype == TYPE_FLOAT16 ? 0x1p10 : 0x1p40;
    }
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

static const Operator operators[] = {
    {"sigmoid_forward", forward_case, CASE_COUNT(rows), SIGMOID, INTEGERS_TOO},
    {"sigmoid_backward", backward_case, CASE_COUNT(rows), SIGMOID, INTEGERS_TOO},
    {"log_sigmoid_forward", forward_case, CASE_COUNT(rows), LOG_SIGMOID, INTEGERS_TOO},
    {"log_sigmoid_backward", backward_case, CASE_COUNT(rows), LOG_SIGMOID, INTEGERS_TOO},
    {"hard_sigmoid_forward", forward_case, CASE_COUNT(rows), HARD_SIGMOID, INTEGERS_TOO},
    {"hard_sigmoid_backward", backward_case, CASE_COUNT(rows), HARD_SIGMOID, INTEGERS_TOO},
    {"relu_forward", forward_case, CASE_COUNT(rows), RELU, INTEGERS_TOO},
    {"relu_backward", backward_case, CASE_COUNT(rows), RELU, INTEGERS_TOO},
    {"thresholded_relu_forward", forward_case, CASE_COUNT(rows), THRESHOLDED_RELU, INTEGERS_TOO},
    {"thresholded_relu_backward", backward_case, CASE_COUNT(rows), THRESHOLDED_RELU, INTEGERS_TOO},
    {"elu_forward", forward_case, CASE_COUNT(rows), ELU, INTEGERS_TOO},
    {"elu_backward", backward_case, CASE_COUNT(rows), ELU, INTEGERS_TOO},
    {"leaky_relu_forward", forward_case, CASE_COUNT(rows), LEAKY_RELU, INTEGERS_TOO},
    {"leaky_relu_backward", backward_case, CASE_COUNT(rows), LEAKY_RELU, INTEGERS_TOO},
    {"selu_forward", forward_case, CASE_COUNT(rows), SELU, INTEGERS_TOO},
    {"selu_backward", backward_case, CASE_COUNT(rows), SELU, INTEGERS_TOO},
    {"brelu_forward", forward_case, CASE_COUNT(rows), BRELU, INTEGERS_TOO},
    {"brelu_backward", backward_case, CASE_COUNT(rows), BRELU, INTEGERS_TOO},
    {"gelu_forward", forward_case, CASE_COUNT(rows), GELU, INTEGERS_TOO},
    {"gelu_backward", backward_case, CASE_COUNT(rows), GELU, INTEGERS_TOO},
    {"softplus_forward", forward_case, CASE_COUNT(rows), SOFTPLUS, INTEGERS_TOO},
    {"softplus_backward", backward_case, CASE_COUNT(rows), SOFTPLUS, INTEGERS_TOO},
    {"softsign_forward", forward_case, CASE_COUNT(rows), SOFTSIGN, INTEGERS_TOO},
    {"softsign_backward", backward_case, CASE_COUNT(rows), SOFTSIGN, INTEGERS_TOO},
    {"swish_forward", forward_case, CASE_COUNT(rows), SWISH, INTEGERS_TOO},
    {"swish_backward", backward_case, CASE_COUNT(rows), SWISH, INTEGERS_TOO},
    {"hard_swish_forward", forward_case, CASE_COUNT(rows), HARD_SWISH, INTEGERS_TOO},
    {"hard_swish_backward", backward_case, CASE_COUNT(rows), HARD_SWISH, INTEGERS_TOO},
    {"erf_forward", forward_case, CASE_COUNT(rows), ERF, INTEGERS_TOO},
    {"erf_backward", backward_case, CASE_COUNT(rows), ERF, INTEGERS_TOO},
    {"hard_shrink_forward", forward_case, CASE_COUNT(rows), HARD_SHRINK, INTEGERS_TOO},
    {"hard_shrink_backward", backward_case, CASE_COUNT(rows), HARD_SHRINK, INTEGERS_TOO},
    {"tanh_shrink_forward", forward_case, CASE_COUNT(rows), TANH_SHRINK, INTEGERS_TOO},
    {"tanh_shrink_backward", backward_case, CASE_COUNT(rows), TANH_SHRINK, INTEGERS_TOO},
    {"hard_tanh_forward", forward_case, CASE_COUNT(rows), HARD_TANH, INTEGERS_TOO},
    {"hard_tanh_backward", backward_case, CASE_COUNT(rows), HARD_TANH, INTEGERS_TOO},
    {"tanh_forward", forward_case, CASE_COUNT(rows), TANH, INTEGERS_TOO},
    {"tanh_backward", backward_case, CASE_COUNT(rows), TANH, INTEGERS_TOO},
};

static const Operator gradient_checks[] = {
    {"sigmoid", gradient_check, RANDOM_CASES, SIGMOID, 0},
    {"log_sigmoid", gradient_check, RANDOM_CASES, LOG_SIGMOID, 0},
    {"hard_sigmoid", gradient_check, RANDOM_CASES, HARD_SIGMOID, 0},
    {"relu", gradient_check, RANDOM_CASES, RELU, 0},
    {"thresholded_relu", gradient_check, RANDOM_CASES, THRESHOLDED_RELU, 0},
    {"elu", gradient_check, RANDOM_CASES, ELU, 0},
    {"leaky_relu", gradient_check, RANDOM_CASES, LEAKY_RELU, 0},
    {"selu", gradient_check, RANDOM_CASES, SELU, 0},
    {"brelu", gradient_check, RANDOM_CASES, BRELU, 0},
    {"gelu", gradient_check, RANDOM_CASES, GELU, 0},
    {"softplus", gradient_check, RANDOM_CASES, SOFTPLUS, 0},
    {"softsign", gradient_check, RANDOM_CASES, SOFTSIGN, 0},
    {"swish", gradient_check, RANDOM_CASES, SWISH, 0},
    {"hard_swish", gradient_check, RANDOM_CASES, HARD_SWISH, 0},
    {"erf", gradient_check, RANDOM_CASES, ERF, 0},
    {"hard_shrink", gradient_check, RANDOM_CASES, HARD_SHRINK, 0},
    {"tanh_shrink", gradient_check, RANDOM_CASES, TANH_SHRINK, 0},
    {"hard_tanh", gradient_check, RANDOM_CASES, HARD_TANH, 0},
    {"tanh", gradient_check, RANDOM_CASES, TANH, 0},
};

DEFINE_FAMILY(activation, operators, gradient_checks);
