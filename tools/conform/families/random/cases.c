#include "case.h"
#include "reference.h"

typedef struct {
    const char *shape;
    double rate;
    int axis;
    bool specials;
} DropoutRow;

static const DropoutRow dropout_rows[] = {
    {"", 0.5, -1, false},       {"0", 0.5, -1, false},       {"3x4x0", 0.5, 1, false},
    {"70001", 0.1, -1, false},  {"1024", 0.9, -1, false},    {"1031", 0, -1, false},
    {"1031", 1, -1, false},     {"5x37x7x9", 0.5, 1, false}, {"5x7x9x37", 0.25, 3, false},
    {"67x3x11", 0.5, 0, false}, {"9x5x13x3", 0.3, 2, false}, {"601", 0.5, -1, true},
};

typedef struct {
    DropoutRow row;
    int64_t seed;
    Array *x, *mask;
} Dropout;

static int64_t draw_seed(Case *c)
{
    int64_t high = draw_int(c, INT32_MIN, INT32_MAX);
    return high * (INT64_C(1) << 32) + draw_int(c, 1, INT32_MAX);
}

static Dropout draw_dropout(Case *c)
{
    const DropoutRow *row = CASE_ROW(c, dropout_rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 7);
    Dropout p = {.seed = draw_seed(c)};
    p.row.rate = row ? row->rate : draw_real(c, 0.05, 0.8);
    p.row.axis = row ? row->axis : draw_int(c, -1, shape.ndim - 1);
    p.x = draw_signed(c, shape);
    if (row && row->specials)
        draw_specials(c, p.x, 3);
    p.mask = reference_dropout_mask(p.x, p.row.rate, p.row.axis, p.seed);
    return p;
}

static Array *dropout_forward(const void *problem)
{
    const Dropout *p = problem;
    return reference_dropout(p->x, p->mask, p->row.rate);
}

static void dropout_forward_case(Case *c)
{
    Dropout p = draw_dropout(c);
    bool wants_mask = c->index != 0;
    Tensor y = NULL, mask = NULL;
    case_call(c, op_dropout_forward(case_upload(c, p.x), p.row.rate, p.row.axis, p.seed, true, &y,
                                    wants_mask ? &mask : NULL));
    case_expect(c, "output", y, dropout_forward(&p));
    if (wants_mask)
        case_expect(c, "mask", mask, p.mask);
}

static void dropout_backward_case(Case *c)
{
    Dropout p = draw_dropout(c);
    Tensor grad_out = case_upload(c, p.x), from_mask = NULL, from_seed = NULL;
    case_call(c, op_dropout_backward(grad_out, p.row.rate, p.row.axis, 0, case_upload(c, p.mask),
                                     &from_mask));
    case_expect(c, "grad_in from the mask", from_mask, dropout_forward(&p));
    case_call(c, op_dropout_backward(grad_out, p.row.rate, p.row.axis, p.seed, NULL, &from_seed));
    case_expect(c, "grad_in from the seed", from_seed, dropout_forward(&p));
}

static void dropout_gradient_check(Case *c)
{
    Dropout p = draw_dropout(c);
    Array *grad_out = draw_signed(c, p.x->shape);
    case_check_gradient(c, "grad_in", dropout_forward, &p, p.x, grad_out,
                        reference_dropout(grad_out, p.mask, p.row.rate));
}

static const char *const fill_shapes[] = {"", "0x3", "64", "1031", "70001"};

typedef enum {
    FILL_CONSTANT,
    FILL_UNIFORM,
    FILL_NORMAL
} Fill;

static void fill_case(Case *c)
{
    const char *const *row = CASE_ROW(c, fill_shapes);
    Array *like = draw_signed(c, row ? shape_parse(*row) : draw_shape(c, 3, 9));
    double a = draw_real(c, -300, 300), b = draw_real(c, 1, 200);
    int64_t seed = draw_seed(c);
    Tensor y = NULL;
    if (c->variant == FILL_UNIFORM) {
        case_call(c, polyop_fill_uniform(c->device, c->dtype, like->shape, a, a + b, seed, &y));
        case_expect(c, "output", y, reference_uniform(like, a, a + b, seed));
    } else if (c->variant == FILL_NORMAL) {
        case_call(c, polyop_fill_normal(c->device, c->dtype, like->shape, a / 100, b, seed, &y));
        case_expect(c, "output", y, reference_normal(like, a / 100, b, seed));
    } else {
        case_call(c, polyop_fill(c->device, c->dtype, like->shape, a, &y));
        for (int64_t i = 0; i < like->count; i++)
            like->values[i] = dtype_round(c->dtype, dtype_is_floating(c->dtype) ? a : trunc(a));
        like->exact = true;
        case_expect(c, "output", y, like);
    }
}

static const Operator operators[] = {
    {"fill", fill_case, CASE_COUNT(fill_shapes), FILL_CONSTANT, INTEGERS_TOO},
    {"fill_uniform", fill_case, CASE_COUNT(fill_shapes), FILL_UNIFORM, 0},
    {"fill_normal", fill_case, CASE_COUNT(fill_shapes), FILL_NORMAL, 0},
    {"dropout_forward", dropout_forward_case, CASE_COUNT(dropout_rows), 0, 0},
    {"dropout_backward", dropout_backward_case, CASE_COUNT(dropout_rows), 0, 0},
};

static const Operator gradient_checks[] = {{"dropout", dropout_gradient_check, RANDOM_CASES, 0, 0}};

DEFINE_FAMILY(random, operators, gradient_checks);
