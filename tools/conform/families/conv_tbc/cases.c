#include "case.h"
#include "reference.h"

typedef struct {
    const char *input, *weight;
    int pad;
} Row;

static const Row rows[] = {
    {"1x1x1", "1x1x1", 0}, {"5x0x3", "2x3x4", 1}, {"0x2x3", "2x3x4", 2},
    {"4x2x0", "3x0x5", 1}, {"3x2x5", "2x5x3", 7}, {"37x5x33", "5x33x19", 2},
};

typedef struct {
    Array *input, *weight, *bias, *grad_out;
    int pad;
} Problem;

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_conv_tbc(p->input, p->weight, p->bias, p->pad);
}

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    Shape input = row ? shape_parse(row->input) : draw_shape(c, 3, 7);
    Shape weight = row ? shape_parse(row->weight) : draw_shape(c, 3, 5);
    Problem p = {.pad = row ? row->pad : draw_int(c, 2, 3)};
    weight.dims[1] = input.dims[2];
    p.input = draw_signed(c, input);
    p.weight = draw_signed(c, weight);
    p.bias = draw_signed(c, (Shape){.ndim = 1, .dims = {weight.dims[2]}});
    p.grad_out = draw_signed(c, forward(&p)->shape);
    return p;
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor output = NULL;
    if (c->index == 0)
        p.bias = NULL;
    case_call(c, polyop_conv_tbc_forward(case_upload(c, p.input), case_upload(c, p.weight),
                                         case_upload(c, p.bias), p.pad, &output));
    case_expect(c, "output", output, forward(&p));
}

static void backward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor grad_weight = NULL, grad_bias = NULL, grad_in = NULL;
    case_call(c, polyop_conv_tbc_backward(case_upload(c, p.grad_out), case_upload(c, p.input),
                                          case_upload(c, p.weight), p.pad, &grad_weight, &grad_bias,
                                          &grad_in));
    TbcGradients expected = reference_conv_tbc_backward(p.grad_out, p.input, p.weight, p.pad);
    case_expect(c, "grad_weight", grad_weight, expected.weight);
    case_expect(c, "grad_bias", grad_bias, expected.bias);
    case_expect(c, "grad_in", grad_in, expected.input);
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    TbcGradients gradients = reference_conv_tbc_backward(p.grad_out, p.input, p.weight, p.pad);
    case_check_gradient(c, "grad_weight", forward, &p, p.weight, p.grad_out, gradients.weight);
    case_check_gradient(c, "grad_bias", forward, &p, p.bias, p.grad_out, gradients.bias);
    case_check_gradient(c, "grad_in", forward, &p, p.input, p.grad_out, gradients.input);
}

static const Operator operators[] = {
    {"conv_tbc_forward", forward_case, CASE_COUNT(rows), 0, 0},
    {"conv_tbc_backward", backward_case, CASE_COUNT(rows), 0, 0},
};

static const Operator gradient_checks[] = {{"conv_tbc", gradient_check, RANDOM_CASES, 0, 0}};

DEFINE_FAMILY(conv_tbc, operators, gradient_checks);
