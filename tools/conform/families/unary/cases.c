#include "case.h"
#include "reference.h"

typedef enum {
    AWAY_FROM_ZERO, /* and positive where the function needs that */
    HALVES,
    QUARTER_TURNS, /* the nearest numbers to multiples of pi / 2, where reducing them is hardest */
    WIDE,
    ANY_SIZE,
    SPECIALS
} Values;

typedef struct {
    const char *shape;
    Values values;
    double exponent;
} Row;

static const Row rows[] = {
    {"", AWAY_FROM_ZERO, 2},       {"3x0", AWAY_FROM_ZERO, 2}, {"4099", AWAY_FROM_ZERO, -0.75},
    {"3x67", HALVES, 3},           {"203", HALVES, -3},        {"203", HALVES, 0},
    {"1031", QUARTER_TURNS, 0.25}, {"1031", WIDE, 13},         {"1031", WIDE, -6.125},
    {"2053", ANY_SIZE, 0.3125},    {"2053", ANY_SIZE, 0.875},  {"131", SPECIALS, 0},
    {"131", SPECIALS, 0.5},        {"131", SPECIALS, -0.5},    {"131", SPECIALS, 1.5},
    {"131", SPECIALS, 5},          {"131", SPECIALS, -2},
};

static const double random_exponents[RANDOM_CASES] = {1, 4, -1, 2.5, -1.25, 0.5};

typedef struct {
    Function function;
    Array *x, *grad_out;
} Problem;

static Array *draw_values(Case *c, PolyopShape shape, Values values)
{
    if (values == ANY_SIZE)
        return draw_any_size(c, shape);
    if (values == WIDE)
        return draw_uniform(c, shape, -80, 80);
    bool positive = c->variant == FUNCTION_POW || c->variant == POLYOP_UNARY_LOG ||
                    c->variant == POLYOP_UNARY_SQRT || c->variant == POLYOP_UNARY_RSQRT;
    Array *x = draw_signed(c, shape);
    for (int64_t i = 0; i < x->count; i++) {
        double value = 4 * x->values[i];
        if (values == HALVES)
            value = draw_int(c, -9, 9) / 2.0;
        else if (values == QUARTER_TURNS)
            value = draw_int(c, -40000, 40000) * acos(0);
        else if (values == AWAY_FROM_ZERO && positive)
            value = fabs(value);
        x->values[i] = dtype_round(c->dtype, value);
    }
    if (values == SPECIALS)
        draw_specials(c, x, 2);
    return x;
}

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 7);
    Problem p = {.function = {c->variant, row ? row->exponent : random_exponents[c->index]}};
    p.x = draw_values(c, shape, row ? row->values : AWAY_FROM_ZERO);
    p.grad_out = draw_signed(c, shape);
    return p;
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_unary(p->function, p->x);
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor x = case_upload(c, p.x), y = NULL;
    case_call(c, c->variant == FUNCTION_POW ? polyop_pow(x, p.function.exponent, &y)
                                            : polyop_unary(x, (PolyopUnary)c->variant, &y));
    case_expect(c, "y", y, forward(&p));
}

static void backward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor x = case_upload(c, p.x), grad_out = case_upload(c, p.grad_out), grad_in = NULL;
    case_call(c, c->variant == FUNCTION_POW
                     ? polyop_pow_backward(grad_out, x, p.function.exponent, &grad_in)
                     : polyop_unary_backward(grad_out, x, (PolyopUnary)c->variant, &grad_in));
    case_expect(c, "grad_in", grad_in, reference_unary_backward(p.function, p.grad_out, p.x));
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p, p.x, p.grad_out,
                        reference_unary_backward(p.function, p.grad_out, p.x));
}

static const Operator operators[] = {
    {"unary_neg", forward_case, CASE_COUNT(rows), POLYOP_UNARY_NEG, 0},
    {"unary_neg_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_NEG, 0},
    {"unary_abs", forward_case, CASE_COUNT(rows), POLYOP_UNARY_ABS, 0},
    {"unary_abs_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_ABS, 0},
    {"unary_sign", forward_case, CASE_COUNT(rows), POLYOP_UNARY_SIGN, 0},
    {"unary_sign_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_SIGN, 0},
    {"unary_exp", forward_case, CASE_COUNT(rows), POLYOP_UNARY_EXP, 0},
    {"unary_exp_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_EXP, 0},
    {"unary_log", forward_case, CASE_COUNT(rows), POLYOP_UNARY_LOG, 0},
    {"unary_log_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_LOG, 0},
    {"unary_sqrt", forward_case, CASE_COUNT(rows), POLYOP_UNARY_SQRT, 0},
    {"unary_sqrt_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_SQRT, 0},
    {"unary_rsqrt", forward_case, CASE_COUNT(rows), POLYOP_UNARY_RSQRT, 0},
    {"unary_rsqrt_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_RSQRT, 0},
    {"unary_reciprocal", forward_case, CASE_COUNT(rows), POLYOP_UNARY_RECIPROCAL, 0},
    {"unary_reciprocal_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_RECIPROCAL, 0},
    {"unary_square", forward_case, CASE_COUNT(rows), POLYOP_UNARY_SQUARE, 0},
    {"unary_square_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_SQUARE, 0},
    {"unary_floor", forward_case, CASE_COUNT(rows), POLYOP_UNARY_FLOOR, 0},
    {"unary_floor_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_FLOOR, 0},
    {"unary_ceil", forward_case, CASE_COUNT(rows), POLYOP_UNARY_CEIL, 0},
    {"unary_ceil_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_CEIL, 0},
    {"unary_round", forward_case, CASE_COUNT(rows), POLYOP_UNARY_ROUND, 0},
    {"unary_round_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_ROUND, 0},
    {"unary_sin", forward_case, CASE_COUNT(rows), POLYOP_UNARY_SIN, 0},
    {"unary_sin_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_SIN, 0},
    {"unary_cos", forward_case, CASE_COUNT(rows), POLYOP_UNARY_COS, 0},
    {"unary_cos_backward", backward_case, CASE_COUNT(rows), POLYOP_UNARY_COS, 0},
    {"pow", forward_case, CASE_COUNT(rows), FUNCTION_POW, 0},
    {"pow_backward", backward_case, CASE_COUNT(rows), FUNCTION_POW, 0},
};

static const Operator gradient_checks[] = {
    {"unary_neg", gradient_check, RANDOM_CASES, POLYOP_UNARY_NEG, 0},
    {"unary_abs", gradient_check, RANDOM_CASES, POLYOP_UNARY_ABS, 0},
    {"unary_sign", gradient_check, RANDOM_CASES, POLYOP_UNARY_SIGN, 0},
    {"unary_exp", gradient_check, RANDOM_CASES, POLYOP_UNARY_EXP, 0},
    {"unary_log", gradient_check, RANDOM_CASES, POLYOP_UNARY_LOG, 0},
    {"unary_sqrt", gradient_check, RANDOM_CASES, POLYOP_UNARY_SQRT, 0},
    {"unary_rsqrt", gradient_check, RANDOM_CASES, POLYOP_UNARY_RSQRT, 0},
    {"unary_reciprocal", gradient_check, RANDOM_CASES, POLYOP_UNARY_RECIPROCAL, 0},
    {"unary_square", gradient_check, RANDOM_CASES, POLYOP_UNARY_SQUARE, 0},
    {"unary_floor", gradient_check, RANDOM_CASES, POLYOP_UNARY_FLOOR, 0},
    {"unary_ceil", gradient_check, RANDOM_CASES, POLYOP_UNARY_CEIL, 0},
    {"unary_round", gradient_check, RANDOM_CASES, POLYOP_UNARY_ROUND, 0},
    {"unary_sin", gradient_check, RANDOM_CASES, POLYOP_UNARY_SIN, 0},
    {"unary_cos", gradient_check, RANDOM_CASES, POLYOP_UNARY_COS, 0},
    {"pow", gradient_check, RANDOM_CASES, FUNCTION_POW, 0},
};

DEFINE_FAMILY(unary, operators, gradient_checks);
