/* A case's type is that of its scales, and of a floating output. Float64, which neither can be,
 * stands for an int32 output. */
#include "case.h"
#include "reference.h"

typedef struct {
    const char *a, *b;
    bool transpose_b;
} ProductRow;

static const ProductRow product_rows[] = {
    {"1x1", "1x1", false},         {"0x8", "8x3", false},        {"3x0", "0x5", false},
    {"7", "7x5", false},           {"5x12", "12", false},        {"2x1x5x9", "3x9x6", false},
    {"3x17x32", "3x19x32", true},  {"1x4096", "130x4096", true}, {"5x772", "67x772", true},
    {"131x384", "141x384", true},  {"150x260", "260x70", false}, {"9x20000", "10x20000", true},
    {"1x70001", "70001x2", false}, {"200x64", "300x64", true},
};

typedef struct {
    const char *input, *filter; /* channels-first */
    PolyopConvOptions geometry;
} ConvRow;

#define PADDING(...) .padding_begin = {__VA_ARGS__}, .padding_end = {__VA_ARGS__}

static const ConvRow conv_rows[] = {
    {"0x4x5x5", "4x4x3x3", {0}},
    {"1x0x2", "4x0x1", {.groups = 2}},
    {"1x3x23x21", "17x3x7x7", {.stride = {2, 2}, PADDING(3, 3)}},
    {"2x64x12x13", "70x64x3x3", {PADDING(1, 1)}},
    {"2x24x15x16", "40x24x3x3", {.stride = {2, 1}, .dilation = {1, 2}, PADDING(1, 2)}},
    {"3x96x7x9", "24x96x1x1", {0}},
    {"1x128x2x2", "33x128x3x3", {PADDING(1, 1)}},
    {"2x15x7x6", "21x5x3x3", {.groups = 3, PADDING(1, 0)}},
    {"2x19x9x11", "19x1x3x3", {.groups = 19, PADDING(1, 1)}},
    {"1x32x12x17", "32x1x5x3", {.groups = 32, .stride = {2, 2}, .dilation = {1, 2}, PADDING(2, 1)}},
    {"1x5x12x11", "15x1x5x5", {.groups = 5, PADDING(2, 2)}},
    {"2x6x300", "6x1x257", {.groups = 6}},
    {"1x8x5x6x7", "9x8x3x3x3", {PADDING(1, 1, 1)}},
    {"1x2x3x4", "3x2x2x2", {PADDING(4, 3)}},
};

static Array *draw_bytes(Case *c, PolyopDataType dtype, PolyopShape shape)
{
    return draw_integers(c, dtype, shape, dtype == TYPE_INT8 ? -128 : 0,
                         dtype == TYPE_INT8 ? 127 : 255);
}

static PolyopShape vector_shape(int64_t length)
{
    return (PolyopShape){.ndim = 1, .dims = {length}};
}

/* Powers of two round nothing, so a quantised output has one right value, ties and all. */
static Array *draw_scales(Case *c, PolyopShape shape, bool are_powers)
{
    Array *scales = draw_uniform(c, shape, 0x1p-7, 0x1p-5);
    for (int64_t i = 0; are_powers && i < scales->count; i++)
        scales->values[i] = exp2(floor(log2(scales->values[i])));
    return scales;
}

static QuantizedProblem draw_problem(Case *c, PolyopShape first, PolyopShape second,
                                     int64_t channels, int64_t depth)
{
    int turn = c->index + (int)c->dtype;
    bool is_quantized = c->dtype != TYPE_FLOAT64 && turn % 2;
    QuantizedProblem p = {.dtype = c->dtype == TYPE_FLOAT64 ? TYPE_INT32
                                   : !is_quantized          ? c->dtype
                                   : draw_bool(c)           ? TYPE_INT8
                                                            : TYPE_UINT8,
                          .options.struct_size = sizeof p.options};
    PolyopShape each = c->index % 3 ? vector_shape(channels) : (PolyopShape){0};
    p.first.values = draw_bytes(c, c->index % 4 == 3 ? TYPE_INT8 : TYPE_UINT8, first);
    p.second.values = draw_bytes(c, c->index % 5 == 4 ? TYPE_UINT8 : TYPE_INT8, second);
    if (c->index % 8 != 3)
        p.first.zero_point = draw_bytes(c, p.first.values->dtype, (PolyopShape){0});
    if (c->index % 2 == 0)
        p.second.zero_point = draw_bytes(c, p.second.values->dtype, each);
    if (c->index % 4 == 1 && p.dtype != TYPE_INT32 && !is_quantized)
        p.bias = draw_signed(c, vector_shape(channels));
    else if (c->index % 4 != 2)
        p.bias = draw_integers(c, TYPE_INT32, vector_shape(channels), -9999, 9999);
    if (p.dtype == TYPE_INT32)
        return p;
    p.first.scale = draw_scales(c, (PolyopShape){0}, is_quantized);
    p.second.scale = draw_scales(c, each, is_quantized);
    p.options.relu = c->index % 7 == 2;
    if (is_quantized) {
        p.options.output_scale = exp2f(floorf(log2f(1 + (float)depth) / 2) - 5);
        p.options.output_zero_point = draw_int(c, 0, 127);
    }
    return p;
}

static void matmul_case(Case *c)
{
    const ProductRow *row = CASE_ROW(c, product_rows);
    PolyopShape a = row ? shape_parse(row->a) : draw_shape(c, 2 + c->index % 2, 40);
    PolyopShape b = row ? shape_parse(row->b) : draw_shape(c, 2, 40);
    bool transpose_b = row ? row->transpose_b : c->index % 3 == 0;
    if (!row)
        b.dims[transpose_b] = a.dims[a.ndim - 1];
    QuantizedProblem p = draw_problem(c, a, b, b.ndim == 1 ? 1 : b.dims[b.ndim - 1 - transpose_b],
                                      a.dims[a.ndim - 1]);
    Tensor product = NULL;
    case_call(c, polyop_quantized_matmul(
                     case_upload(c, p.first.values), case_upload(c, p.first.scale),
                     case_upload(c, p.first.zero_point), case_upload(c, p.second.values),
                     case_upload(c, p.second.scale), case_upload(c, p.second.zero_point),
                     case_upload(c, p.bias), transpose_b, p.dtype, &p.options, &product));
    case_expect(c, "product", product, reference_quantized_matmul(&p, transpose_b));
}

static ConvRow random_layer(Case *c, PolyopShape *input, PolyopShape *filter)
{
    ConvRow layer = {.geometry.groups = draw_int(c, 1, 2)};
    *filter = draw_shape(c, 3 + c->index % 3, 3);
    filter->dims[0] = (int64_t)layer.geometry.groups * draw_int(c, 1, 9);
    filter->dims[1] = draw_int(c, 1, 9);
    *input = *filter;
    input->dims[0] = draw_int(c, 1, 2);
    input->dims[1] *= layer.geometry.groups;
    for (int i = 0; i < input->ndim - 2; i++) {
        input->dims[2 + i] += draw_int(c, 0, 6);
        layer.geometry.stride[i] = draw_int(c, 1, 2);
        layer.geometry.padding_begin[i] = draw_int(c, 0, 2);
        layer.geometry.padding_end[i] = draw_int(c, 0, 2);
    }
    return layer;
}

static void conv_case(Case *c)
{
    const ConvRow *row = CASE_ROW(c, conv_rows);
    PolyopShape input = shape_parse(row ? row->input : "1"),
                filter = shape_parse(row ? row->filter : "1");
    PolyopConvOptions geometry = row ? row->geometry : random_layer(c, &input, &filter).geometry;
    geometry.struct_size = sizeof geometry;
    geometry.groups += !geometry.groups;
    for (int i = 0; i < 3; i++) {
        geometry.stride[i] += !geometry.stride[i];
        geometry.dilation[i] += !geometry.dilation[i];
    }
    QuantizedProblem p =
        draw_problem(c, shape_in_layout(input, c->layout), shape_in_layout(filter, c->layout),
                     filter.dims[0], shape_count(filter) / filter.dims[0]);
    Tensor output = NULL;
    case_call(c, polyop_quantized_conv(
                     case_upload(c, p.first.values), case_upload(c, p.first.scale),
                     case_upload(c, p.first.zero_point), case_upload(c, p.second.values),
                     case_upload(c, p.second.scale), case_upload(c, p.second.zero_point),
                     case_upload(c, p.bias), p.dtype, &geometry, &p.options, &output));
    case_expect(c, "output", output, reference_quantized_conv(&p, &geometry));
}

static const Operator operators[] = {
    {"quantized_matmul", matmul_case, CASE_COUNT(product_rows), 0, 0},
    {"quantized_conv", conv_case, CASE_COUNT(conv_rows), 0, BOTH_LAYOUTS},
};

DEFINE_FAMILY_WITHOUT_GRADIENTS(quantized, operators);
