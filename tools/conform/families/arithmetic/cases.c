#include "case.h"
#include "reference.h"

typedef struct {
    const char *a, *b;
    bool specials;
} Row;

static const Row rows[] = {
    {"", "", false},
    {"1", "", false},
    {"", "3x5x7", false},
    {"1031", "", false},
    {"70001", "70001", false},
    {"0", "0", false},
    {"2x0x3", "1x3", false},
    {"1x1", "4x0", false},
    {"37x259", "259", false},
    {"37x1", "37x259", false},
    {"131x1", "1x67", false},
    {"3x5x9x11", "5x1x1", false},
    {"3", "23001x3", false},
    {"2x1x3x1x2x1x3x1", "1x3x1x2x1x3x1x2", false},
    {"2x3x2x3x2x3x2x3", "3x1x3x1x3x1x3", false},
    {"601", "601", true},
    {"41x3", "41x1", true},
};

typedef struct {
    ArithmeticKind kind;
    Array *a, *b, *grad_out;
} Problem;

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape whole = draw_shape(c, draw_int(c, 1, 5), 6);
    Problem p = {.kind = (ArithmeticKind)c->variant};
    p.a = draw_signed(c, row ? shape_parse(row->a) : draw_broadcastable(c, whole));
    p.b = draw_signed(c, row ? shape_parse(row->b) : draw_broadcastable(c, whole));
    p.grad_out = draw_signed(c, shape_broadcast(p.a->shape, p.b->shape));
    if (row && row->specials) {
        draw_specials(c, p.a, 2);
        draw_specials(c, p.b, 2);
    }
    return p;
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_arithmetic(p->kind, p->a, p->b);
}

static void forward_case(Case *c)
{
    static PolyopStatus (*const functions[])(Tensor, Tensor, Tensor *) = {polyop_add, polyop_sub,
                                                                          polyop_mul, polyop_div};
    Problem p = draw_problem(c);
    Tensor result = NULL;
    case_call(c, functions[p.kind](case_upload(c, p.a), case_upload(c, p.b), &result));
    case_expect(c, "result", result, forward(&p));
}

static void backward_case(Case *c)
{
    static PolyopStatus (*const functions[])(Tensor, Tensor, Tensor, Tensor *, Tensor *) = {
        polyop_add_backward, polyop_sub_backward, polyop_mul_backward, polyop_div_backward};
    Problem p = draw_problem(c);
    bool wants_a = c->index != 0, wants_b = c->index != 1;
    Tensor grad_a = NULL, grad_b = NULL;
    case_call(c, functions[p.kind](case_upload(c, p.grad_out), case_upload(c, p.a),
                                   case_upload(c, p.b), wants_a ? &grad_a : NULL,
                                   wants_b ? &grad_b : NULL));
    ArithmeticGradients expected = reference_arithmetic_backward(p.kind, p.grad_out, p.a, p.b);
    if (wants_a)
        case_expect(c, "grad_a", grad_a, expected.a);
    if (wants_b)
        case_expect(c, "grad_b", grad_b, expected.b);
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    ArithmeticGradients grad = reference_arithmetic_backward(p.kind, p.grad_out, p.a, p.b);
    case_check_gradient(c, "grad_a", forward, &p, p.a, p.grad_out, grad.a);
    case_check_gradient(c, "grad_b", forward, &p, p.b, p.grad_out, grad.b);
}

static const Operator operators[] = {
    {"add", forward_case, CASE_COUNT(rows), ARITHMETIC_ADD, 0},
    {"sub", forward_case, CASE_COUNT(rows), ARITHMETIC_SUB, 0},
    {"mul", forward_case, CASE_COUNT(rows), ARITHMETIC_MUL, 0},
    {"div", forward_case, CASE_COUNT(rows), ARITHMETIC_DIV, 0},
    {"add_backward", backward_case, CASE_COUNT(rows), ARITHMETIC_ADD, 0},
    {"sub_backward", backward_case, CASE_COUNT(rows), ARITHMETIC_SUB, 0},
    {"mul_backward", backward_case, CASE_COUNT(rows), ARITHMETIC_MUL, 0},
    {"div_backward", backward_case, CASE_COUNT(rows), ARITHMETIC_DIV, 0},
};

static const Operator gradient_checks[] = {
    {"add", gradient_check, RANDOM_CASES, ARITHMETIC_ADD, 0},
    {"sub", gradient_check, RANDOM_CASES, ARITHMETIC_SUB, 0},
    {"mul", gradient_check, RANDOM_CASES, ARITHMETIC_MUL, 0},
    {"div", gradient_check, RANDOM_CASES, ARITHMETIC_DIV, 0},
};

DEFINE_FAMILY(arithmetic, operators, gradient_checks);
