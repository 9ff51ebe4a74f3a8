/* Float64, which these operators lack, stands for float32 with signed weights. */
#include "case.h"
#include "reference.h"

enum {
    NORM = 1,
    GATE = 2,
    BIAS = 4,
    RESIDUAL = 8,
    PACKED_ZEROS = 16,
    FLOAT_ZEROS = 32,
    ONE_SCALE = 64,
    ROUNDED = 128
};

typedef struct {
    int rows, outputs, width, bits, block;
    unsigned features;
} Row;

static const Row rows[] = {
    {1, 1, 1, 4, 0, 0},
    {0, 4, 32, 4, 32, BIAS},
    {2, 4, 0, 8, 0, BIAS | RESIDUAL},
    /* a decoder's step */
    {1, 301, 576, 4, 32, NORM},
    {1, 206, 576, 4, 32, NORM | GATE},
    {1, 98, 4352, 4, 128, PACKED_ZEROS | RESIDUAL},
    {1, 50, 2080, 8, 32, PACKED_ZEROS | BIAS},
    {1, 35, 160, 4, 64, FLOAT_ZEROS},
    {1, 35, 96, 4, 16, PACKED_ZEROS},
    {1, 33, 128, 8, 0, ONE_SCALE | PACKED_ZEROS},
    {1, 202, 2336, 0, 0, NORM | GATE | RESIDUAL},
    /* a few rows */
    {3, 102, 256, 4, 32, NORM | GATE | BIAS | RESIDUAL | PACKED_ZEROS},
    {13, 21, 64, 8, 0, NORM},
    {4, 19, 96, 0, 0, NORM | BIAS},
    /* many, which widen the weights, in more than one piece */
    {17, 2200, 512, 4, 32, BIAS | RESIDUAL},
    {40, 70, 128, 4, 32, NORM | GATE | BIAS | RESIDUAL},
    {20, 66, 100, 0, 0, NORM | GATE},
    {5, 9, 77, 2, 16, PACKED_ZEROS},
    {3, 7, 51, 4, 7, FLOAT_ZEROS},
    {1, 206, 576, 4, 32, NORM | GATE | ROUNDED},
    {5, 30, 2304, 4, 96, PACKED_ZEROS | RESIDUAL | ROUNDED},
};

static PolyopShape matrix_shape(int64_t height, int64_t width)
{
    return (PolyopShape){.ndim = 2, .dims = {height, width}};
}

static Array *draw_bytes(Case *c, bool is_signed, PolyopShape shape)
{
    return draw_integers(c, is_signed ? TYPE_INT8 : TYPE_UINT8, shape, is_signed ? -128 : 0,
                         is_signed ? 127 : 255);
}

static Row draw_row(Case *c)
{
    Row row = {.rows = draw_int(c, 1, 5), .bits = 2 << c->index % 3};
    row.outputs = 2 * draw_int(c, 1, 20);
    row.width = draw_int(c, 1, 9) * (c->index < 3 ? 32 : 5);
    row.block = c->index < 3 ? 32 : draw_int(c, 0, 12);
    row.features = (unsigned)draw_int(c, 0, 2 * PACKED_ZEROS - 1);
    return row;
}

static PackedProblem draw_weights(Case *c, const Row *row)
{
    bool is_signed = c->dtype == TYPE_FLOAT64;
    c->dtype = is_signed ? TYPE_FLOAT32 : c->dtype;
    c->layout = LAYOUT_CHANNELS_FIRST;
    PackedProblem p = {.options = {sizeof p.options, row->bits, row->block, row->features & GATE,
                                   1e-3, row->features & ROUNDED}};
    if (row->bits == 0) {
        p.weights = draw_uniform(c, matrix_shape(row->outputs, row->width), -0.1, 0.1);
        return p;
    }
    int blocks = row->block ? (row->width + row->block - 1) / row->block : 1;
    PolyopShape each =
        row->features & ONE_SCALE ? matrix_shape(1, 1) : matrix_shape(row->outputs, blocks);
    p.weights =
        draw_bytes(c, is_signed, matrix_shape(row->outputs, (row->width * row->bits + 7) / 8));
    p.scales = draw_uniform(c, each, 0.1 / (1 << row->bits), 0.3 / (1 << row->bits));
    if (row->features & PACKED_ZEROS)
        p.zero_points = draw_bytes(c, is_signed,
                                   matrix_shape(each.dims[0], (each.dims[1] * row->bits + 7) / 8));
    else if (row->features & FLOAT_ZEROS)
        p.zero_points = draw_uniform(c, each, 0, 9);
    return p;
}

static void linear_case(Case *c)
{
    const Row *given = CASE_ROW(c, rows);
    Row row = given ? *given : draw_row(c);
    PackedProblem p = draw_weights(c, &row);
    p.input = draw_signed(c, matrix_shape(row.rows, row.width));
    p.norm_scale =
        row.features & NORM ? draw_signed(c, (PolyopShape){.ndim = 1, .dims = {row.width}}) : NULL;
    p.bias = row.features & BIAS ? draw_signed(c, (PolyopShape){.ndim = 1, .dims = {row.outputs}})
                                 : NULL;
    p.residual = row.features & RESIDUAL
                     ? draw_signed(c, matrix_shape(row.rows, row.outputs >> p.options.gated))
                     : NULL;
    Tensor output = NULL;
    case_call(c, polyop_packed_linear(case_upload(c, p.input), case_upload(c, p.weights),
                                      case_upload(c, p.scales), case_upload(c, p.zero_points),
                                      case_upload(c, p.bias), case_upload(c, p.residual),
                                      case_upload(c, p.norm_scale), &p.options, &output));
    case_expect(c, "output", output, reference_packed_linear(&p));
}

static const Row table_rows[] = {
    {0, 4, 32, 4, 32, 0},
    {5, 300, 576, 4, 32, 0},
    {7, 20, 72, 8, 24, FLOAT_ZEROS},
    {3, 20, 48, 2, 16, PACKED_ZEROS},
    {3, 9, 6, 4, 0, ONE_SCALE},
};

static void gather_case(Case *c)
{
    const Row *given = CASE_ROW(c, table_rows);
    Row row = given ? *given : draw_row(c);
    row.width = (row.width + 3) / 4 * 4;
    PackedProblem p = draw_weights(c, &row);
    Array *indices = c->index % 4 == 1 ? NULL
                                       : draw_integers(c, TYPE_INT64, matrix_shape(2, row.rows),
                                                       -row.outputs, row.outputs - 1);
    Tensor output = NULL;
    case_call(c, polyop_packed_gather(case_upload(c, p.weights), case_upload(c, p.scales),
                                      case_upload(c, p.zero_points), case_upload(c, indices),
                                      &p.options, &output));
    case_expect(c, "output", output, reference_packed_gather(&p, indices));
}

static const Operator operators[] = {
    {"packed_linear", linear_case, CASE_COUNT(rows), 0, 0},
    {"packed_gather", gather_case, CASE_COUNT(table_rows), 0, 0},
};

DEFINE_FAMILY_WITHOUT_GRADIENTS(packed, operators);
