#include "case.h"
#include "reference.h"

#include <float.h>

typedef enum {
    ADDED, /* small numbers, and -inf */
    BOOLEAN,
    LOWEST,   /* 0 and the type's lowest number, as transformers write their masks */
    NAN_KEYS, /* bool, along the keys alone; those that it excludes hold NaN */
} MaskKind;

typedef struct {
    int batches, heads, key_heads, queries, keys, depth, width;
    const char *mask;
    MaskKind kind;
    PolyopAttentionOptions options;
    bool nan_query;
    double rate; /* of dropout */
} Row;

#define SIZES(b, h, hkv, lq, lk, d, dv)                                                            \
    .batches = (b), .heads = (h), .key_heads = (hkv), .queries = (lq), .keys = (lk), .depth = (d), \
    .width = (dv)
#define CAUSAL(offset) .options.causal = true, .options.causal_offset = (offset)
#define HEADS_LAST .options.heads_last = true
#define WINDOW(offset, keys) CAUSAL(offset), .options.window = (keys)

static const Row rows[] = {
    {SIZES(1, 1, 1, 1, 1, 1, 1)},
    {SIZES(0, 2, 2, 3, 3, 4, 4)},
    {SIZES(2, 0, 0, 3, 3, 4, 4)},
    {SIZES(2, 2, 1, 0, 3, 4, 4)},
    {SIZES(2, 2, 1, 3, 0, 4, 5), "3x0"},
    {SIZES(1, 2, 1, 17, 5, 0, 4), "17x5"},
    {SIZES(1, 1, 1, 1, 5, 0, 4)},
    {SIZES(2, 2, 1, 3, 5, 4, 0)},
    /* an encoder's, with its padding masks */
    {SIZES(2, 3, 3, 64, 64, 32, 32), "2x1x1x64", LOWEST, HEADS_LAST},
    {SIZES(2, 2, 2, 67, 131, 64, 64), "2x1x1x131", NAN_KEYS},
    {SIZES(1, 2, 2, 33, 70, 24, 24), "1x1x33x70", LOWEST},
    /* every way to broadcast; a mask that is the same for all keys excludes whole rows */
    {SIZES(2, 4, 2, 19, 37, 9, 7), "2x4x19x37", ADDED, HEADS_LAST},
    {SIZES(2, 4, 2, 19, 37, 9, 7), "4x1x37", BOOLEAN},
    {SIZES(2, 2, 2, 35, 67, 8, 12), "35x1", BOOLEAN},
    {SIZES(2, 2, 2, 35, 67, 8, 12), "35x1", LOWEST},
    {SIZES(3, 2, 1, 13, 9, 5, 3), "3x1x1x1"},
    {SIZES(1, 2, 2, 13, 9, 5, 3), ""},
    {SIZES(3, 4, 2, 2, 41, 6, 10), "3x4x2x1", BOOLEAN},
    {SIZES(3, 2, 2, 2, 41, 6, 10), "3x1x2x41"},
    /* causal */
    {SIZES(1, 2, 2, 131, 131, 16, 16), CAUSAL(0)},
    {SIZES(2, 6, 2, 23, 100, 12, 20), "23x100", BOOLEAN, CAUSAL(77), HEADS_LAST},
    {SIZES(1, 9, 9, 100, 40, 8, 8), "40", CAUSAL(-70)},
    {SIZES(1, 2, 2, 3, 9, 8, 8), CAUSAL(-1)},
    {SIZES(1, 1, 1, 20, 20, 4, 4), CAUSAL(INT64_MIN)},
    {SIZES(1, 1, 1, 20, 20, 4, 4), CAUSAL(INT64_MAX)},
    /* a decoder's step */
    {SIZES(2, 8, 2, 1, 301, 128, 128), "2x1x1x301", NAN_KEYS, HEADS_LAST},
    {SIZES(1, 3, 3, 1, 1031, 67, 131), CAUSAL(1000)},
    /* scores far apart, so that the largest keeps rising */
    {SIZES(1, 2, 2, 40, 200, 16, 16), .options.scale = 20},
    {SIZES(1, 2, 2, 1, 200, 16, 16), .options.scale = -20},
    /* a NaN stays in its row */
    {SIZES(1, 2, 2, 21, 300, 8, 8), .nan_query = true},
    {SIZES(1, 3, 3, 1, 21, 8, 8), .nan_query = true},
    /* deeper and wider than a slab, a slice or a tile */
    {SIZES(1, 1, 1, 70, 50, 131, 67), HEADS_LAST},
    {SIZES(1, 1, 1, 35, 37, 512, 531)},
    {SIZES(1, 1, 1, 12, 9, 9001, 3)},
    {SIZES(1, 9, 9, 270, 20, 4, 4)},
    /* keys in shares, some of which a row does not see; then more than a driver's loops, and passes
     */
    {SIZES(1, 1, 1, 20, 700, 8, 131), "20x700", CAUSAL(250)},
    {SIZES(1, 1, 1, 11, 70001, 2, 3), "70001", BOOLEAN},
    {SIZES(1, 1, 1, 1, 600001, 1, 1), .options.scale = 5},
    /* windows: narrow, wider than a block, past either end, in shares, and of a decoder's step */
    {SIZES(1, 4, 2, 150, 150, 16, 16), WINDOW(0, 5)},
    {SIZES(2, 2, 2, 70, 300, 12, 8), "70x300", WINDOW(200, 77), HEADS_LAST},
    {SIZES(1, 1, 1, 90, 40, 8, 8), WINDOW(-20, 30)},
    {SIZES(1, 1, 1, 20, 20, 4, 4), WINDOW(INT64_MAX, INT64_MAX)},
    {SIZES(1, 1, 1, 20, 20, 4, 4), WINDOW(INT64_MIN, INT64_MAX)},
    {SIZES(1, 1, 1, 20, 900, 8, 8), WINDOW(800, 600)},
    {SIZES(1, 2, 2, 1, 1031, 32, 32), WINDOW(1030, 257)},
    /* the heads of real models, as matrix units take them */
    {SIZES(1, 2, 1, 75, 100, 80, 80), CAUSAL(25), HEADS_LAST},
    {SIZES(1, 8, 2, 1, 531, 128, 128), "531", ADDED},
    {SIZES(1, 1, 1, 67, 70, 256, 256), CAUSAL(3)},
    {SIZES(1, 1, 1, 33, 40, 192, 136)},
};

static const Row backward_rows[] = {
    {SIZES(1, 1, 1, 1, 1, 1, 1)},
    {SIZES(0, 2, 2, 3, 3, 4, 4)},
    {SIZES(2, 0, 2, 3, 3, 4, 4)},
    {SIZES(2, 2, 1, 0, 3, 4, 4)},
    {SIZES(2, 2, 1, 3, 0, 4, 5), "3x0"},
    {SIZES(1, 2, 1, 17, 5, 0, 4), "17x5"},
    {SIZES(2, 2, 1, 3, 5, 4, 0)},
    {SIZES(2, 3, 3, 64, 64, 32, 32), "2x1x1x64", LOWEST, HEADS_LAST},
    {SIZES(2, 4, 2, 19, 37, 9, 7), "2x4x19x37", ADDED, HEADS_LAST},
    {SIZES(2, 2, 2, 35, 67, 8, 12), "35x1", BOOLEAN},
    {SIZES(1, 9, 9, 100, 40, 8, 8), "40", CAUSAL(-70)},
    {SIZES(1, 1, 1, 20, 20, 4, 4), CAUSAL(INT64_MIN)},
    {SIZES(1, 2, 2, 40, 200, 16, 16), .options.scale = 3},
    {SIZES(2, 8, 2, 1, 301, 64, 64)},
    /* several blocks: of queries, with keys that none of them sees; then of heads and of batches */
    {SIZES(1, 4, 2, 600, 610, 4, 4), "600x610", BOOLEAN, WINDOW(7, 99), HEADS_LAST},
    {SIZES(1, 1, 1, 300, 300, 8, 8), CAUSAL(0)},
    {SIZES(2, 3, 3, 130, 11001, 1, 1), "2x3x1x11001"},
    /* the heads of real models, as matrix units take them; then in several slices */
    {SIZES(1, 4, 2, 75, 100, 128, 128), CAUSAL(25), HEADS_LAST},
    {SIZES(1, 2, 1, 70, 90, 64, 64), "70x90", ADDED, WINDOW(10, 33)},
    {SIZES(1, 1, 1, 33, 40, 256, 136)},
};

/* For both directions: each kernel, keys in shares and past a window's start, and several blocks.
 */
static const Row dropout_rows[] = {
    {SIZES(2, 2, 1, 0, 3, 4, 4), .rate = 0.5},
    {SIZES(2, 2, 2, 3, 5, 4, 4), .rate = 1},
    {SIZES(2, 4, 2, 37, 70, 64, 64), "2x1x1x70", LOWEST, HEADS_LAST, .rate = 0.125},
    {SIZES(2, 2, 2, 1, 301, 64, 64), .rate = 0.5},
    {SIZES(1, 1, 1, 20, 900, 8, 8), WINDOW(800, 600), .rate = 0.75},
    {SIZES(1, 4, 2, 300, 310, 8, 8), WINDOW(7, 99), .rate = 0.25},
    {SIZES(2, 3, 3, 30, 9001, 1, 1), HEADS_LAST, .rate = 0.5},
};

static Row draw_row(Case *c)
{
    Row row = {.key_heads = draw_int(c, 1, 3), .mask = NULL};
    row.heads = row.key_heads * draw_int(c, 1, 3);
    row.batches = draw_int(c, 1, 2);
    row.queries = draw_int(c, 1, c->index % 3 ? 70 : 3);
    row.keys = draw_int(c, 1, 70);
    row.depth = draw_int(c, 1, 40);
    row.width = draw_int(c, 1, 32);
    row.options.heads_last = draw_bool(c);
    row.options.causal = draw_bool(c);
    row.options.causal_offset = draw_int(c, -3, row.keys);
    row.options.window = row.options.causal && c->index % 2 ? draw_int(c, 1, 40) : 0;
    return row;
}

static Array *draw_operand(Case *c, const Row *row, int heads, int length, int size)
{
    bool last = row->options.heads_last;
    return draw_signed(
        c, (Shape){.ndim = 4,
                   .dims = {row->batches, last ? length : heads, last ? heads : length, size}});
}

static Array *draw_mask(Case *c, PolyopShape shape, MaskKind kind)
{
    static const double lowest[] = {[TYPE_FLOAT16] = -65504,
                                    [TYPE_BFLOAT16] = -0x1.fep127,
                                    [TYPE_FLOAT32] = -FLT_MAX,
                                    [TYPE_FLOAT64] = -DBL_MAX};
    if (kind == BOOLEAN || kind == NAN_KEYS)
        return draw_integers(c, TYPE_BOOL, shape, 0, 1);
    Array *mask = draw_uniform(c, shape, -2, 2);
    for (int64_t i = 0; i < mask->count; i++) {
        bool excluded = mask->count > 1 && draw_int(c, 0, 2) == 0;
        if (kind == LOWEST)
            mask->values[i] = excluded ? lowest[c->dtype] : 0;
        else if (excluded)
            mask->values[i] = -INFINITY;
    }
    return mask;
}

/* mask is [batch, 1, 1, keys]. */
static void spoil_excluded_keys(const Row *row, const Array *mask, Array *key)
{
    for (int64_t line = 0; line < key->count / row->depth; line++) {
        int64_t position = (row->options.heads_last ? line / row->key_heads : line) % row->keys;
        int64_t batch = line / row->key_heads / row->keys;
        if (mask->values[batch * row->keys + position] == 0)
            key->values[line * row->depth] = NAN;
    }
}

static AttentionOperands draw_operands(Case *c, Row row)
{
    AttentionOperands p = {.options = row.options};
    p.options.struct_size = sizeof p.options;
    p.query = draw_operand(c, &row, row.heads, row.queries, row.depth);
    p.key = draw_operand(c, &row, row.key_heads, row.keys, row.depth);
    p.value = draw_operand(c, &row, row.key_heads, row.keys, row.width);
    p.mask = row.mask ? draw_mask(c, shape_parse(row.mask), row.kind) : NULL;
    if (p.mask && row.kind == NAN_KEYS)
        spoil_excluded_keys(&row, p.mask, p.key);
    if (row.nan_query)
        p.query->values[p.query->count / 2] = NAN;
    p.rate = row.rate;
    p.seed = row.rate > 0 ? draw_integers(c, TYPE_UINT32, shape_parse("2"), 0, INT32_MAX) : NULL;
    return p;
}

/* The variant says whether it has dropout. */
static AttentionOperands draw_case(Case *c, const Row *plain)
{
    const Row *given = c->variant ? CASE_ROW(c, dropout_rows) : plain;
    Row row = given ? *given : draw_row(c);
    if (c->variant && !given)
        row.rate = draw_int(c, 1, 15) / 16.0;
    return draw_operands(c, row);
}

#define UPLOADED_OPERANDS(c, p)                                                                    \
    case_upload(c, (p).query), case_upload(c, (p).key), case_upload(c, (p).value),                 \
        case_upload(c, (p).mask)

static void attention_case(Case *c)
{
    AttentionOperands p = draw_case(c, CASE_ROW(c, rows));
    Tensor output = NULL;
    case_call(c, p.seed ? polyop_attention_dropout(UPLOADED_OPERANDS(c, p), p.rate,
                                                   case_upload(c, p.seed), &p.options, &output)
                        : polyop_attention(UPLOADED_OPERANDS(c, p), &p.options, &output));
    case_expect(c, "output", output, reference_attention(&p));
}

static Array *draw_grad_out(Case *c, const AttentionOperands *p)
{
    PolyopShape shape = p->query->shape;
    shape.dims[3] = p->value->shape.dims[3];
    return draw_signed(c, shape);
}

static void backward_case(Case *c)
{
    AttentionOperands p = draw_case(c, CASE_ROW(c, backward_rows));
    const Array *grad_out = draw_grad_out(c, &p);
    Tensor query = NULL, key = NULL, value = NULL;
    Tensor *wanted[] = {c->index == 0 ? NULL : &query, c->index == 1 ? NULL : &key,
                        c->index == 2 ? NULL : &value};
    Tensor given = case_upload(c, grad_out);
    case_call(c, p.seed ? polyop_attention_dropout_backward(given, UPLOADED_OPERANDS(c, p), p.rate,
                                                            case_upload(c, p.seed), &p.options,
                                                            wanted[0], wanted[1], wanted[2])
                        : polyop_attention_backward(given, UPLOADED_OPERANDS(c, p), &p.options,
                                                    wanted[0], wanted[1], wanted[2]));
    AttentionGradients expected = reference_attention_backward(&p, grad_out);
    if (c->index != 0)
        case_expect(c, "grad_query", query, expected.query);
    if (c->index != 1)
        case_expect(c, "grad_key", key, expected.key);
    if (c->index != 2)
        case_expect(c, "grad_value", value, expected.value);
}

static Array *forward(const void *operands)
{
    return reference_attention(operands);
}

static void gradient_check(Case *c)
{
    Row row = {SIZES(2, 4, 2, 5, 6, 3, 2),
               c->index % 2 ? "5x6" : NULL,
               .options.heads_last = c->index % 3 == 1,
               .options.causal = c->index >= 2,
               .options.causal_offset = 1,
               .options.window = c->index >= 4 ? 3 : 0,
               .rate = c->index % 3 == 2 ? 0.25 : 0};
    AttentionOperands p = draw_operands(c, row);
    const Array *grad_out = draw_grad_out(c, &p);
    AttentionGradients gradients = reference_attention_backward(&p, grad_out);
    case_check_gradient(c, "grad_query", forward, &p, p.query, grad_out, gradients.query);
    case_check_gradient(c, "grad_key", forward, &p, p.key, grad_out, gradients.key);
    case_check_gradient(c, "grad_value", forward, &p, p.value, grad_out, gradients.value);
}

static const Operator operators[] = {
    {"attention", attention_case, CASE_COUNT(rows), 0, 0},
    {"attention_backward", backward_case, CASE_COUNT(backward_rows), 0, 0},
    {"attention_dropout", attention_case, CASE_COUNT(dropout_rows), 1, 0},
    {"attention_dropout_backward", backward_case, CASE_COUNT(dropout_rows), 1, 0},
};

static const Operator gradient_checks[] = {{"attention", gradient_check, RANDOM_CASES, 0, 0}};

DEFINE_FAMILY(attention, operators, gradient_checks);
