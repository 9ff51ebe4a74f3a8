#include "case.h"
#include "reference.h"

typedef enum {
    ORDINARY,
    WHOLE, /* on the kinks, and at probabilities of 0 and 1 */
    LARGE,
    SPECIALS
} Values;

typedef struct {
    const char *shape;
    LossReduction reduction;
    Values values;
    bool one_gradient; /* a single grad_loss serves for all elements */
} Row;

static const Row rows[] = {
    {"", NONE, ORDINARY, false},      {"1", MEAN, ORDINARY, false},
    {"0x3", NONE, ORDINARY, false},   {"0x3", MEAN, ORDINARY, false},
    {"3x0", SUM, ORDINARY, false},    {"3x21x9x11", NONE, ORDINARY, false},
    {"1031", NONE, ORDINARY, true},   {"1031", SUM, ORDINARY, false},
    {"70001", MEAN, ORDINARY, false}, /* the sum overflows float16, though the mean does not */
    {"259", NONE, WHOLE, false},      {"259", NONE, LARGE, false},
    {"1031", NONE, SPECIALS, false},  {"259", MEAN, SPECIALS, false},
};

typedef struct {
    Loss loss;
    Array *grad_loss;
} Problem;

static Array *draw_scores(Case *c, PolyopShape shape, Values values)
{
    bool probabilities = c->variant == LOG_LOSS;
    double reach = values == LARGE ? 200 : 2;
    Array *scores = values == WHOLE ? draw_integers(c, c->dtype, shape, probabilities ? 0 : -1, 1)
                    : probabilities ? draw_uniform(c, shape, 0.01, 0.99)
                                    : draw_uniform(c, shape, -reach, reach);
    if (values == SPECIALS)
        draw_specials(c, scores, 4);
    return scores;
}

static Array *draw_target(Case *c, PolyopShape shape, Values values)
{
    Array *target = draw_scores(c, shape, values);
    bool signs = c->variant == SOFT_MARGIN_LOSS || c->variant == MARGIN_RANKING_LOSS;
    for (int64_t i = 0; signs && i < target->count; i++)
        if (isfinite(target->values[i]))
            target->values[i] = target->values[i] < 0 ? -1 : 1;
    return target;
}

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 7);
    Values values = row ? row->values : ORDINARY;
    Loss loss = {.kind = (LossKind)c->variant,
                 .margin = values == WHOLE ? 1 : 0.3f,
                 .epsilon = 1e-4f,
                 .reduction = row ? row->reduction : (LossReduction)(c->index % 3)};
    loss.input = draw_scores(c, shape, values);
    loss.target = draw_target(c, shape, values);
    if (loss.kind == MARGIN_RANKING_LOSS)
        loss.input2 = draw_scores(c, shape, values);
    bool scalar = loss.reduction != NONE || (row && row->one_gradient);
    return (Problem){loss, draw_signed(c, scalar ? shape_parse("") : shape)};
}

/* The functions that take nothing more, in LossKind's order. */
static const struct {
    PolyopStatus (*forward)(Tensor, Tensor, const char *, Tensor *);
    PolyopStatus (*backward)(Tensor, Tensor, Tensor, const char *, Tensor *);
} plain[] = {
    {op_l1_loss_forward, op_l1_loss_backward},
    {op_mse_loss_forward, op_mse_loss_backward},
    {op_smooth_l1_loss_forward, op_smooth_l1_loss_backward},
    {op_kldiv_loss_forward, op_kldiv_loss_backward},
    {op_soft_margin_loss_forward, op_soft_margin_loss_backward},
};

static void forward_case(Case *c)
{
    Loss p = draw_problem(c).loss;
    Tensor x = case_upload(c, p.input), t = case_upload(c, p.target), loss = NULL;
    const char *reduction = reduction_name(p.reduction);
    if (p.kind == LOG_LOSS)
        case_call(c, op_log_loss_forward(x, t, p.epsilon, reduction, &loss));
    else if (p.kind == MARGIN_RANKING_LOSS)
        case_call(c, op_margin_ranking_loss_forward(x, case_upload(c, p.input2), t, p.margin,
                                                    reduction, &loss));
    else
        case_call(c, plain[p.kind].forward(x, t, reduction, &loss));
    case_expect(c, "loss", loss, reference_loss(&p));
}

static void backward_case(Case *c)
{
    Problem problem = draw_problem(c);
    Loss p = problem.loss;
    Tensor x = case_upload(c, p.input), t = case_upload(c, p.target);
    Tensor g = case_upload(c, problem.grad_loss), grad_in = NULL, grad_in2 = NULL;
    const char *reduction = reduction_name(p.reduction);
    if (p.kind == LOG_LOSS)
        case_call(c, op_log_loss_backward(g, x, t, p.epsilon, reduction, &grad_in));
    else if (p.kind == MARGIN_RANKING_LOSS)
        case_call(c, op_margin_ranking_loss_backward(g, x, case_upload(c, p.input2), t, p.margin,
                                                     reduction, &grad_in, &grad_in2));
    else
        case_call(c, plain[p.kind].backward(g, x, t, reduction, &grad_in));
    case_expect(c, "grad_in", grad_in, reference_loss_backward(&p, problem.grad_loss, false));
    if (p.input2)
        case_expect(c, "grad_in2", grad_in2, reference_loss_backward(&p, problem.grad_loss, true));
}

static Array *forward(const void *loss)
{
    return reference_loss(loss);
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p.loss, p.loss.input, p.grad_loss,
                        reference_loss_backward(&p.loss, p.grad_loss, false));
    if (p.loss.input2)
        case_check_gradient(c, "grad_in2", forward, &p.loss, p.loss.input2, p.grad_loss,
                            reference_loss_backward(&p.loss, p.grad_loss, true));
}

static const char *const label_shapes[] = {"1", "0x3", "3x0", "259x1", "1031x10", "2x3x1031"};

static void label_smooth_case(Case *c)
{
    const char *const *row = CASE_ROW(c, label_shapes);
    PolyopShape shape = row ? shape_parse(*row) : draw_shape(c, draw_int(c, 1, 4), 7);
    Array *label = draw_integers(c, c->dtype, shape, 0, 1), *prior = NULL;
    if (c->index % 3 != 2) {
        PolyopShape leading = shape_parse(c->index % 3 ? "1" : "");
        prior = draw_uniform(c, shape_append(leading, shape.dims[shape.ndim - 1]), 0.1, 1);
    }
    float epsilon = (float)draw_real(c, 0, 1);
    Tensor output = NULL;
    case_call(c, op_label_smooth(case_upload(c, label), case_upload(c, prior), epsilon, c->dtype,
                                 &output));
    case_expect(c, "output", output, reference_label_smooth(label, prior, epsilon));
}

static const Operator operators[] = {
    {"l1_loss_forward", forward_case, CASE_COUNT(rows), L1_LOSS, 0},
    {"l1_loss_backward", backward_case, CASE_COUNT(rows), L1_LOSS, 0},
    {"mse_loss_forward", forward_case, CASE_COUNT(rows), MSE_LOSS, 0},
    {"mse_loss_backward", backward_case, CASE_COUNT(rows), MSE_LOSS, 0},
    {"smooth_l1_loss_forward", forward_case, CASE_COUNT(rows), SMOOTH_L1_LOSS, 0},
    {"smooth_l1_loss_backward", backward_case, CASE_COUNT(rows), SMOOTH_L1_LOSS, 0},
    {"kldiv_loss_forward", forward_case, CASE_COUNT(rows), KLDIV_LOSS, 0},
    {"kldiv_loss_backward", backward_case, CASE_COUNT(rows), KLDIV_LOSS, 0},
    {"soft_margin_loss_forward", forward_case, CASE_COUNT(rows), SOFT_MARGIN_LOSS, 0},
    {"soft_margin_loss_backward", backward_case, CASE_COUNT(rows), SOFT_MARGIN_LOSS, 0},
    {"log_loss_forward", forward_case, CASE_COUNT(rows), LOG_LOSS, 0},
    {"log_loss_backward", backward_case, CASE_COUNT(rows), LOG_LOSS, 0},
    {"margin_ranking_loss_forward", forward_case, CASE_COUNT(rows), MARGIN_RANKING_LOSS, 0},
    {"margin_ranking_loss_backward", backward_case, CASE_COUNT(rows), MARGIN_RANKING_LOSS, 0},
    {"label_smooth", label_smooth_case, CASE_COUNT(label_shapes), 0, 0},
};

static const Operator gradient_checks[] = {
    {"l1_loss", gradient_check, RANDOM_CASES, L1_LOSS, 0},
    {"mse_loss", gradient_check, RANDOM_CASES, MSE_LOSS, 0},
    {"smooth_l1_loss", gradient_check, RANDOM_CASES, SMOOTH_L1_LOSS, 0},
    {"kldiv_loss", gradient_check, RANDOM_CASES, KLDIV_LOSS, 0},
    {"soft_margin_loss", gradient_check, RANDOM_CASES, SOFT_MARGIN_LOSS, 0},
    {"log_loss", gradient_check, RANDOM_CASES, LOG_LOSS, 0},
    {"margin_ranking_loss", gradient_check, RANDOM_CASES, MARGIN_RANKING_LOSS, 0},
};

DEFINE_FAMILY(loss, operators, gradient_checks);
