#include "case.h"
#include "reference.h"

#include <limits.h>

typedef enum {
    L2,
    LP,
    COSINE,
    LRN,
    WEIGHT
} Kind;

typedef enum {
    SIGNED,
    WHOLE, /* zeros, whole lines of them, and ties */
    SMALL, /* lengths on both sides of epsilon */
    LARGE, /* their squares overflow float16, and their 12th powers float32 */
    SPECIALS
} Values;

typedef struct {
    const char *shape;
    int axis;
    Values values;
    float p; /* for Lp norm alone */
} Row;

static const Row rows[] = {
    {"", 0, SIGNED, 2},
    {"5x1", 1, SIGNED, 1},
    {"0x5", 1, SIGNED, 2},
    {"3x0x2", 1, SIGNED, INFINITY},
    {"37x259", 1, LARGE, 12},
    {"3x515x19", 1, SIGNED, 1},
    {"2x70001", 1, SIGNED, 2},
    {"20011x3", 0, WHOLE, INFINITY},
    {"259x2", 1, WHOLE, 0.5F},
    {"3x67", 0, WHOLE, 1},
    {"67x3", 1, SMALL, 2},
    {"67x5", 1, SPECIALS, 2},
    {"5x67", 0, SPECIALS, INFINITY},
    {"67x5", 1, SPECIALS, 3},
    {"3x1031", 1, SIGNED, 3},
};

static const Row weight_rows[] = {
    {"7", 0, SIGNED, 0},      {"0x5", 1, SIGNED, 0},      {"37x259", 0, LARGE, 0},
    {"259x37", 1, SIGNED, 0}, {"6x35x3x3", 1, SIGNED, 0}, {"3x20011", 0, SIGNED, 0},
    {"19x5", 0, SPECIALS, 0},
};

static const struct {
    const char *shape;
    Values values;
    Lrn lrn;
} lrn_rows[] = {
    {"3x1", SIGNED, {2, 0.5, 0.75, 1}},        {"2x0x3", SIGNED, {2, 0.5, 0.75, 1}},
    {"2x96x13x13", LARGE, {2, 1e-4, 0.75, 2}}, {"2x19x3", SIGNED, {INT_MAX, 0.5, 0.75, 1}},
    {"3x37x2", SIGNED, {0, 2, 1.5, 0.5}},      {"2x700x3", SIGNED, {273, 0.01, 0.75, 1}},
    {"2x300", SIGNED, {256, 0.01, 0.75, 1}},   {"2x67x5", SPECIALS, {1, 0.5, 0.75, 1}},
};

typedef struct {
    Kind kind;
    Array *x, *other, *grad_out;
    int axis, given_axis;
    LpNorm norm; /* its epsilon serves all */
    Lrn lrn;
} Problem;

static Array *draw_values(Case *c, PolyopShape shape, Values values)
{
    if (values == WHOLE)
        return draw_integers(c, c->dtype, shape, -2, 2);
    if (values == SMALL || values == LARGE)
        return draw_uniform(c, shape, values == SMALL ? -0.02 : -9000,
                            values == SMALL ? 0.02 : 9000);
    Array *array = draw_signed(c, shape);
    if (values == SPECIALS)
        draw_specials(c, array, 12);
    return array;
}

static void draw_lrn(Case *c, Problem *p)
{
    bool random = c->index < RANDOM_CASES;
    int row = random ? 0 : c->index - RANDOM_CASES;
    PolyopShape shape =
        random ? draw_shape(c, draw_int(c, 2, 4), 9) : shape_parse(lrn_rows[row].shape);
    p->lrn = lrn_rows[row].lrn;
    if (random) {
        p->lrn.radius = draw_int(c, 0, 4);
        p->lrn.beta = draw_bool(c) ? 0.75 : 0.4375;
    }
    p->x = draw_values(c, shape_in_layout(shape, c->layout), lrn_rows[row].values);
    p->axis = c->layout == LAYOUT_CHANNELS_LAST ? shape.ndim - 1 : 1;
}

static void draw_along_axis(Case *c, Problem *p)
{
    static const float orders[RANDOM_CASES] = {2, 1, INFINITY, 3, 0.5F, 1.5F};
    const Row *row = p->kind == WEIGHT ? CASE_ROW(c, weight_rows) : CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 7);
    Values values = row ? row->values : SIGNED;
    p->axis = row ? row->axis : draw_int(c, 0, shape.ndim - 1);
    p->given_axis = draw_bool(c) ? p->axis : p->axis - shape.ndim;
    p->norm.p = p->kind != LP ? 2 : row ? row->p : orders[c->index];
    p->norm.under_root = p->kind == L2;
    p->norm.epsilon = p->kind == COSINE ? 0x1p-12 : 0x1p-6;
    p->x = draw_values(c, shape, values);
    if (p->kind == COSINE)
        p->other = draw_values(c, shape, values);
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return p->kind == COSINE ? reference_cosine(p->x, p->other, p->axis, p->norm.epsilon)
           : p->kind == LRN  ? reference_lrn(p->x, p->axis, p->lrn)
                             : reference_lp_norm(p->x, p->axis, p->norm);
}

static Array *backward(const Problem *p)
{
    return p->kind == COSINE
               ? reference_cosine_backward(p->grad_out, p->x, p->other, p->axis, p->norm.epsilon)
           : p->kind == LRN ? reference_lrn_backward(p->grad_out, p->x, p->axis, p->lrn)
                            : reference_lp_norm_backward(p->grad_out, p->x, p->axis, p->norm);
}

static Problem draw_problem(Case *c)
{
    Problem p = {.kind = (Kind)c->variant};
    if (p.kind == LRN)
        draw_lrn(c, &p);
    else
        draw_along_axis(c, &p);
    p.grad_out = draw_signed(c, p.kind == COSINE ? forward(&p)->shape : p.x->shape);
    return p;
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor x = case_upload(c, p.x), y = NULL;
    double epsilon = p.norm.epsilon;
    if (p.kind == L2)
        case_call(c, op_l2_norm_forward(x, p.given_axis, epsilon, &y));
    else if (p.kind == LP)
        case_call(c, op_lp_norm_forward(x, (float)p.norm.p, p.given_axis, epsilon, &y));
    else if (p.kind == COSINE)
        case_call(c, op_cosine_similarity(x, case_upload(c, p.other), p.given_axis, epsilon, &y));
    else
        case_call(c, op_lrn_norm_forward(x, p.lrn.radius, p.lrn.alpha, p.lrn.beta, p.lrn.bias, &y));
    case_expect(c, "output", y, forward(&p));
}

static void backward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor x = case_upload(c, p.x), g = case_upload(c, p.grad_out), dx = NULL, d_other = NULL;
    double epsilon = p.norm.epsilon;
    if (p.kind == L2)
        case_call(c, op_l2_norm_backward(g, x, p.given_axis, epsilon, &dx));
    else if (p.kind == LP)
        case_call(c, op_lp_norm_backward(g, x, (float)p.norm.p, p.given_axis, epsilon, &dx));
    else if (p.kind == COSINE)
        case_call(c, polyop_cosine_similarity_backward(g, x, case_upload(c, p.other), p.given_axis,
                                                       epsilon, &dx, &d_other));
    else
        case_call(
            c, op_lrn_norm_backward(g, x, p.lrn.radius, p.lrn.alpha, p.lrn.beta, p.lrn.bias, &dx));
    case_expect(c, "grad_in", dx, backward(&p));
    if (p.kind == COSINE)
        case_expect(c, "grad_x2", d_other,
                    reference_cosine_backward(p.grad_out, p.other, p.x, p.axis, epsilon));
}

static void weight_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor lengths = NULL, direction = NULL;
    case_call(c, op_weight_norm(case_upload(c, p.x), p.given_axis, &lengths, &direction));
    case_expect(c, "weight_g", lengths, reference_weight_lengths(p.x, p.axis));
    p.x->exact = true;
    case_expect(c, "weight_v", direction, p.x);
}

static void spectral_case(Case *c)
{
    Problem p = draw_problem(c);
    int iterations = draw_int(c, 1, 3);
    Tensor output = NULL;
    case_call(c, op_spectral_norm(case_upload(c, p.x), p.given_axis, iterations, 1e-3, &output));
    case_expect(c, "output", output, reference_spectral_norm(p.x, p.axis, iterations, 1e-3));
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p, p.x, p.grad_out, backward(&p));
}

static const Operator operators[] = {
    {"l2_norm_forward", forward_case, CASE_COUNT(rows), L2, 0},
    {"l2_norm_backward", backward_case, CASE_COUNT(rows), L2, 0},
    {"lp_norm_forward", forward_case, CASE_COUNT(rows), LP, 0},
    {"lp_norm_backward", backward_case, CASE_COUNT(rows), LP, 0},
    {"cosine_similarity", forward_case, CASE_COUNT(rows), COSINE, 0},
    {"cosine_similarity_backward", backward_case, CASE_COUNT(rows), COSINE, 0},
    {"lrn_norm_forward", forward_case, CASE_COUNT(lrn_rows), LRN, BOTH_LAYOUTS},
    {"lrn_norm_backward", backward_case, CASE_COUNT(lrn_rows), LRN, BOTH_LAYOUTS},
    {"weight_norm", weight_case, CASE_COUNT(weight_rows), WEIGHT, 0},
    {"spectral_norm", spectral_case, CASE_COUNT(weight_rows), WEIGHT, 0},
};

static const Operator gradient_checks[] = {
    {"l2_norm", gradient_check, RANDOM_CASES, L2, 0},
    {"lp_norm", gradient_check, RANDOM_CASES, LP, 0},
    {"cosine_similarity", gradient_check, RANDOM_CASES, COSINE, 0},
    {"lrn_norm", gradient_check, RANDOM_CASES, LRN, 0},
};

DEFINE_FAMILY(vector_norm, operators, gradient_checks);
