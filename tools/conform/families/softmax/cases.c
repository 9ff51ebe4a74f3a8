#include "case.h"
#include "reference.h"

typedef struct {
    const char *shape;
    int axis;
    double low, high;
    int specials_one_in;
    bool masked; /* the first three quarters are -inf, which covers whole parts of a long line */
} Row;

static const Row rows[] = {
    {"", 0, -4, 4, 0, false},
    {"1", -1, -4, 4, 0, false},
    {"0x5", 1, -4, 4, 0, false},
    {"3x0x2", 1, -4, 4, 0, false},
    {"5x1x3", 1, -4, 4, 0, false},
    {"1031x10", -1, -4, 4, 0, false},
    {"37x259", 1, -200, -200, 0, false},
    {"37x259", 1, 10000, 10016, 0, false},
    {"259x37", 0, -120, 120, 0, false},
    {"3x515x19", -2, -4, 4, 0, false},
    {"9x8209", 1, -4, 4, 0, false},
    {"70001", 0, -4, 4, 0, false},
    {"9001x3", 0, -4, 4, 0, true},
    {"40009", 0, -210, -200, 0, true},
    {"67x5", 1, -4, 4, 5, true},
    {"1031x19", 0, -4, 4, 1031, false},
    {"3x9001", 1, -4, 4, 9001, false},
    /* rows that each size of team holds */
    {"19x67", 1, -4, 4, 67, true},
    {"5x2048", 1, -60, 60, 0, false},
    {"3x4093", 1, -4, 4, 0, true},
    {"2x8192", 1, -4, 4, 0, false},
};

typedef struct {
    Array *x, *grad_out;
    int axis, given_axis;
    bool takes_log;
} Problem;

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 9);
    Problem p = {.takes_log = c->variant};
    p.given_axis = row ? row->axis : draw_int(c, -shape.ndim, shape.ndim - 1);
    p.axis = p.given_axis < 0 ? p.given_axis + shape.ndim : p.given_axis;
    p.x = draw_uniform(c, shape, row ? row->low : -4, row ? row->high : 4);
    for (int64_t i = 0; row && row->masked && i < p.x->count / 4 * 3; i++)
        p.x->values[i] = dtype_round(c->dtype, -INFINITY);
    if (row && row->specials_one_in)
        draw_specials(c, p.x, row->specials_one_in);
    p.grad_out = draw_signed(c, shape);
    return p;
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_softmax(p->x, p->axis, p->takes_log);
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor y = NULL;
    case_call(c, (p.takes_log ? op_log_softmax_forward : op_softmax_forward)(case_upload(c, p.x),
                                                                             p.given_axis, &y));
    case_expect(c, "y", y, forward(&p));
}

static void backward_case(Case *c)
{
    Problem p = draw_problem(c);
    Array *y = forward(&p);
    for (int64_t i = 0; i < y->count; i++) {
        double value = dtype_round(c->dtype, y->values[i]);
        y->values[i] = fabs(value) < dtype_smallest_normal(c->dtype) ? 0 : value;
    }
    Tensor grad_in = NULL;
    case_call(c, (p.takes_log ? op_log_softmax_backward : op_softmax_backward)(
                     case_upload(c, p.grad_out), case_upload(c, y), p.given_axis, &grad_in));
    case_expect(c, "grad_in", grad_in,
                reference_softmax_backward(p.grad_out, y, p.axis, p.takes_log));
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p, p.x, p.grad_out,
                        reference_softmax_backward(p.grad_out, forward(&p), p.axis, p.takes_log));
}

static const Operator operators[] = {
    {"softmax_forward", forward_case, CASE_COUNT(rows), false, 0},
    {"softmax_backward", backward_case, CASE_COUNT(rows), false, 0},
    {"log_softmax_forward", forward_case, CASE_COUNT(rows), true, 0},
    {"log_softmax_backward", backward_case, CASE_COUNT(rows), true, 0},
};

static const Operator gradient_checks[] = {
    {"softmax", gradient_check, RANDOM_CASES, false, 0},
    {"log_softmax", gradient_check, RANDOM_CASES, true, 0},
};

DEFINE_FAMILY(softmax, operators, gradient_checks);
