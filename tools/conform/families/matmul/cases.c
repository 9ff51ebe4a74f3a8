#include "../activation/reference.h"
#include "case.h"
#include "reference.h"

enum {
    TRANSPOSE_A = 1,
    TRANSPOSE_B = 2,
    SPECIALS = 4
};

typedef struct {
    const char *a, *b; /* before they are transposed */
    unsigned flags;
} MatmulRow;

static const MatmulRow matmul_rows[] = {
    {"1x1", "1x1", 0},
    {"0x5", "5x3", 0},
    {"4x5", "5x0", TRANSPOSE_A},
    {"7x0", "0x9", TRANSPOSE_B},
    {"0x3x4", "4x5", 0},
    {"0", "0", 0},
    /* vectors, which a transpose leaves alone */
    {"259", "259", TRANSPOSE_A | TRANSPOSE_B},
    {"67", "67x131", TRANSPOSE_A},
    {"131x67", "67", TRANSPOSE_B},
    {"9", "2x3x9x5", TRANSPOSE_B},
    {"2x3x5x9", "9", TRANSPOSE_A},
    /* at and around the edges of tiles */
    {"6x8", "8x16", 0},
    {"64x32", "32x128", 0},
    {"128x64", "64x64", TRANSPOSE_A | TRANSPOSE_B},
    {"129x33", "33x127", 0},
    {"127x31", "31x129", TRANSPOSE_A},
    {"65x17", "17x63", TRANSPOSE_B},
    {"63x129", "129x65", TRANSPOSE_A | TRANSPOSE_B},
    {"259x67", "67x263", 0},
    {"37x531", "531x49", TRANSPOSE_B},
    /* skinny */
    {"1x300", "300x257", TRANSPOSE_B},
    {"1031x5", "5x2", 0},
    {"3x7", "7x1031", TRANSPOSE_A},
    {"131x1", "1x67", 0},
    /* longer than the loops of some drivers */
    {"3x70001", "70001x2", 0},
    {"70001", "70001", 0},
    /* batches */
    {"3x17x9", "3x9x33", TRANSPOSE_A},
    {"5x7x9", "9x17", 0},
    {"5x7x9", "9x17", TRANSPOSE_A},
    {"7x9", "5x9x17", TRANSPOSE_B},
    {"3x1x5x7", "4x7x6", 0},
    {"2x1x3x1x2x1x3x4", "1x3x1x2x1x3x4x5", TRANSPOSE_A | TRANSPOSE_B},
    {"301x2x3", "301x3x2", 0},
    /* a tile's padding must not turn an infinity into NaN, nor spread one */
    {"19x7", "7x21", SPECIALS},
    /* large enough for the GPU shape to suit its tiles and its loads to them */
    {"132x68", "68x124", SPECIALS},
    {"252x20", "20x256", TRANSPOSE_A | TRANSPOSE_B},
    {"131x67", "67x127", TRANSPOSE_A | TRANSPOSE_B},
    /* few rows, whose tiles are of two heights, and a b that each of a CPU's items turns */
    {"49x531", "531x131", TRANSPOSE_B},
    /* a vector or a few rows, on either side, with the matrix in whole vectors or not */
    {"1x2056", "2056x37", TRANSPOSE_B},
    {"1x131", "131x516", SPECIALS},
    {"3x264", "264x131", TRANSPOSE_B},
    {"7x259", "259x70", TRANSPOSE_A},
    {"263x72", "72x5", 0},
    {"3x1x136", "3x136x67", TRANSPOSE_B},
    {"1x40000", "40000x12", 0},
    /* whole quads, and deep for their size, as matrix units get them in a network */
    {"70x648", "648x40", TRANSPOSE_B},
    {"49x520", "520x72", 0},
    /* whole blocks, as Intel's subgroups read them */
    {"131x80", "80x141", TRANSPOSE_B | SPECIALS},
    {"2x70x96", "2x96x132", 0},
};

static int draw_near_tile_edge(Case *c)
{
    static const int edges[] = {6, 8, 16, 32, 64, 128};
    int edge = edges[draw_int(c, 0, LENGTH(edges) - 1)];
    return edge + draw_int(c, -1, 1);
}

static Array *draw_operand(Case *c, PolyopShape shape, bool transposed, bool specials)
{
    if (transposed && shape.ndim > 1) {
        int64_t rows = shape.dims[shape.ndim - 2];
        shape.dims[shape.ndim - 2] = shape.dims[shape.ndim - 1];
        shape.dims[shape.ndim - 1] = rows;
    }
    Array *operand = draw_signed(c, shape);
    if (specials)
        draw_specials(c, operand, 16);
    return operand;
}

static void matmul_case(Case *c)
{
    const MatmulRow *row = CASE_ROW(c, matmul_rows);
    int m = draw_near_tile_edge(c), k = draw_near_tile_edge(c), n = draw_near_tile_edge(c);
    unsigned flags = row ? row->flags : (unsigned)c->index % 4;
    bool transpose_a = flags & TRANSPOSE_A, transpose_b = flags & TRANSPOSE_B;
    Array *a = draw_operand(c, row ? shape_parse(row->a) : (Shape){.ndim = 2, .dims = {m, k}},
                            transpose_a, flags & SPECIALS);
    Array *b = draw_operand(c, row ? shape_parse(row->b) : (Shape){.ndim = 2, .dims = {k, n}},
                            transpose_b, flags & SPECIALS);
    Tensor product = NULL;
    case_call(
        c, polyop_matmul(case_upload(c, a), case_upload(c, b), transpose_a, transpose_b, &product));
    case_expect(c, "product", product, reference_matmul(a, b, transpose_a, transpose_b));
}

typedef struct {
    const char *samples;
    int inputs, outputs;
} LinearRow;

static const LinearRow linear_rows[] = {
    {"", 33, 17}, {"1", 1, 1},     {"0", 5, 3},     {"4", 0, 3},
    {"4", 5, 0},  {"65", 131, 10}, {"3x23", 9, 67}, {"4099", 3, 2},
};

typedef struct {
    Array *input, *weight, *bias, *grad_out;
} Linear;

static Linear draw_linear(Case *c, const LinearRow *row)
{
    PolyopShape samples = row ? shape_parse(row->samples) : draw_shape(c, draw_int(c, 1, 3), 5);
    int inputs = row ? row->inputs : draw_int(c, 1, 40);
    int outputs = row ? row->outputs : draw_int(c, 1, 40);
    Linear p;
    p.input = draw_signed(c, shape_append(samples, inputs));
    p.weight = draw_signed(c, (Shape){.ndim = 2, .dims = {outputs, inputs}});
    p.bias = draw_signed(c, (Shape){.ndim = 1, .dims = {outputs}});
    p.grad_out = draw_signed(c, shape_append(samples, outputs));
    return p;
}

static Array *linear(const void *problem)
{
    const Linear *p = problem;
    return reference_linear(p->input, p->weight, p->bias);
}

static void linear_forward_case(Case *c)
{
    Linear p = draw_linear(c, CASE_ROW(c, linear_rows));
    if (c->index < 2)
        p.bias = NULL;
    Tensor output = NULL;
    case_call(c, polyop_linear_forward(case_upload(c, p.input), case_upload(c, p.weight),
                                       case_upload(c, p.bias), &output));
    case_expect(c, "output", output, linear(&p));
}

typedef struct {
    LinearRow sizes;
    PolyopActivation activation;
} FusedRow;

/* Each activation is a kernel to compile. The convolutions' cases have the others. */
static const FusedRow fused_rows[] = {
    {{"0", 5, 3}, POLYOP_ACTIVATION_GELU},        {{"4", 0, 3}, POLYOP_ACTIVATION_GELU},
    {{"", 33, 17}, POLYOP_ACTIVATION_GELU},       {{"2x71", 33, 125}, POLYOP_ACTIVATION_GELU},
    {{"2x35", 67, 131}, POLYOP_ACTIVATION_NONE},  {{"9", 4099, 7}, POLYOP_ACTIVATION_GELU},
    {{"2x71", 64, 125}, POLYOP_ACTIVATION_SWISH}, {{"2", 136, 125}, POLYOP_ACTIVATION_SWISH},
};

static void linear_add_forward_case(Case *c)
{
    const FusedRow *row = CASE_ROW(c, fused_rows);
    Linear p = draw_linear(c, row ? &row->sizes : NULL);
    PolyopLinearOptions options = {sizeof options,
                                   .activation = row ? row->activation : POLYOP_ACTIVATION_NONE};
    const Array *residual = c->index % 6 == 1 ? NULL : draw_signed(c, p.grad_out->shape);
    if (c->index == 2)
        p.bias = NULL;
    Tensor output = NULL;
    case_call(c, polyop_linear_add_forward(case_upload(c, p.input), case_upload(c, p.weight),
                                           case_upload(c, p.bias), case_upload(c, residual),
                                           row ? &options : NULL, &output));
    Array *sums = linear(&p);
    for (int64_t i = 0; residual && i < sums->count; i++)
        array_accumulate(sums, i, residual->values[i]);
    case_expect(c, "output", output, reference_fused_activation(sums, options.activation, 0, 0));
}

static void linear_backward_case(Case *c)
{
    Linear p = draw_linear(c, CASE_ROW(c, linear_rows));
    bool wants_weight = c->index != 0, wants_bias = c->index != 1, wants_input = c->index != 2;
    Tensor weight = NULL, bias = NULL, input = NULL;
    case_call(c, polyop_linear_backward(case_upload(c, p.grad_out), case_upload(c, p.input),
                                        case_upload(c, p.weight), wants_weight ? &weight : NULL,
                                        wants_bias ? &bias : NULL, wants_input ? &input : NULL));
    LinearGradients expected = reference_linear_backward(p.grad_out, p.input, p.weight);
    if (wants_weight)
        case_expect(c, "grad_weight", weight, expected.weight);
    if (wants_bias)
        case_expect(c, "grad_bias", bias, expected.bias);
    if (wants_input)
        case_expect(c, "grad_in", input, expected.input);
}

static void linear_gradient_check(Case *c)
{
    Linear p = draw_linear(c, CASE_ROW(c, linear_rows));
    LinearGradients grad = reference_linear_backward(p.grad_out, p.input, p.weight);
    case_check_gradient(c, "grad_weight", linear, &p, p.weight, p.grad_out, grad.weight);
    case_check_gradient(c, "grad_bias", linear, &p, p.bias, p.grad_out, grad.bias);
    case_check_gradient(c, "grad_in", linear, &p, p.input, p.grad_out, grad.input);
}

static const Operator operators[] = {
    {"matmul", matmul_case, CASE_COUNT(matmul_rows), 0, 0},
    {"linear_forward", linear_forward_case, CASE_COUNT(linear_rows), 0, 0},
    {"linear_add_forward", linear_add_forward_case, CASE_COUNT(fused_rows), 0, 0},
    {"linear_backward", linear_backward_case, CASE_COUNT(linear_rows), 0, 0},
};

static const Operator gradient_checks[] = {
    {"linear", linear_gradient_check, RANDOM_CASES, 0, 0},
};

DEFINE_FAMILY(matmul, operators, gradient_checks);
