#include "case.h"
#include "reference.h"

enum {
    HOST_SLOPES,
    TENSOR_SLOPES,
    MAX_CHANNELS = 131
};

typedef struct {
    const char *x, *slopes;
    bool specials;
} Row;

static const Row rows[] = {
    {"", "", false},           {"37", "1", false},        {"0x3x5", "3", false},
    {"2x3x0", "3", false},     {"2x0x3", "0", false},     {"9x131", "131", false},
    {"3x37x7x7", "37", false}, {"2x3x19x23", "", false},  {"2x16x2x3x2", "16", false},
    {"23001x3", "3", false},   {"1x2x35003", "2", false}, {"5x19x3", "19", true},
};

typedef struct {
    Array *x, *slopes, *grad_out;
    float alphas[MAX_CHANNELS];
} Problem;

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->x) : draw_shape(c, draw_int(c, 2, 4), 7);
    PolyopShape slope_shape =
        row ? shape_parse(row->slopes) : shape_append((PolyopShape){0}, shape.dims[1]);
    if (shape.ndim > 2)
        shape = shape_in_layout(shape, c->layout);
    Problem p = {.x = draw_signed(c, shape)};
    p.grad_out = draw_signed(c, shape);
    if (row && row->specials)
        draw_specials(c, p.x, 9);
    bool wide = c->variant == HOST_SLOPES || (c->dtype != TYPE_FLOAT64 && c->index % 2);
    p.slopes = array_new(&c->arena, wide ? TYPE_FLOAT32 : c->dtype, slope_shape);
    for (int64_t i = 0; i < p.slopes->count; i++) {
        p.slopes->values[i] =
            dtype_round(p.slopes->dtype, draw_real(c, 0.1, 2) * (i % 3 == 1 ? -1 : 1));
        p.alphas[i] = (float)p.slopes->values[i];
    }
    return p;
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_prelu(p->x, p->slopes);
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor x = case_upload(c, p.x), y = NULL;
    case_call(c, c->variant == HOST_SLOPES ? op_prelu_forward(x, p.alphas, (int)p.slopes->count, &y)
                                           : polyop_prelu_forward(x, case_upload(c, p.slopes), &y));
    case_expect(c, "y", y, forward(&p));
}

static void backward_case(Case *c)
{
    Problem p = draw_problem(c);
    bool wants_slopes = c->variant == TENSOR_SLOPES && c->index != 0;
    bool wants_input = c->variant == HOST_SLOPES || c->index != 1;
    Tensor x = case_upload(c, p.x), grad_out = case_upload(c, p.grad_out);
    Tensor grad_slopes = NULL, grad_in = NULL;
    if (c->variant == HOST_SLOPES)
        case_call(c, op_prelu_backward(grad_out, x, p.alphas, (int)p.slopes->count, &grad_in));
    else
        case_call(c, polyop_prelu_backward(grad_out, x, case_upload(c, p.slopes),
                                           wants_slopes ? &grad_slopes : NULL,
                                           wants_input ? &grad_in : NULL));
    PreluGradients expected = reference_prelu_backward(p.grad_out, p.x, p.slopes);
    if (wants_slopes)
        case_expect(c, "grad_slopes", grad_slopes, expected.slopes);
    if (wants_input)
        case_expect(c, "grad_in", grad_in, expected.input);
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    PreluGradients grad = reference_prelu_backward(p.grad_out, p.x, p.slopes);
    case_check_gradient(c, "grad_slopes", forward, &p, p.slopes, p.grad_out, grad.slopes);
    case_check_gradient(c, "grad_in", forward, &p, p.x, p.grad_out, grad.input);
}

static const Operator operators[] = {
    {"prelu_forward", forward_case, CASE_COUNT(rows), HOST_SLOPES, BOTH_LAYOUTS | INTEGERS_TOO},
    {"prelu_backward", backward_case, CASE_COUNT(rows), HOST_SLOPES, BOTH_LAYOUTS | INTEGERS_TOO},
    {"prelu_tensor_forward", forward_case, CASE_COUNT(rows), TENSOR_SLOPES, BOTH_LAYOUTS},
    {"prelu_tensor_backward", backward_case, CASE_COUNT(rows), TENSOR_SLOPES, BOTH_LAYOUTS},
};

static const Operator gradient_checks[] = {
    {"prelu", gradient_check, RANDOM_CASES, TENSOR_SLOPES, BOTH_LAYOUTS},
};

DEFINE_FAMILY(prelu, operators, gradient_checks);
