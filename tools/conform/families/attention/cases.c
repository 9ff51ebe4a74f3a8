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
} Row;

#define SIZES(b, h, hkv, lq, lk, d, dv)                                                            \
    .batches = (b), .heads = (h), .key_heads = (hkv), .queries = (lq), .keys = (lk), .depth = (d), \
    .width = (dv)
#define CAUSAL(offset) .options.causal = true, .options.causal_offset = (offset)
#define HEADS_LAST .options.heads_last = true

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

static void attention_case(Case *c)
{
    const Row *given = CASE_ROW(c, rows);
    Row row = given ? *given : draw_row(c);
    row.options.struct_size = sizeof row.options;
    Array *query = draw_operand(c, &row, row.heads, row.queries, row.depth);
    Array *key = draw_operand(c, &row, row.key_heads, row.keys, row.depth);
    Array *value = draw_operand(c, &row, row.key_heads, row.keys, row.width);
    Array *mask = row.mask ? draw_mask(c, shape_parse(row.mask), row.kind) : NULL;
    if (mask && row.kind == NAN_KEYS)
        spoil_excluded_keys(&row, mask, key);
    if (row.nan_query)
        query->values[query->count / 2] = NAN;
    Tensor output = NULL;
    case_call(c, polyop_attention(case_upload(c, query), case_upload(c, key), case_upload(c, value),
                                  case_upload(c, mask), &row.options, &output));
    case_expect(c, "output", output, reference_attention(query, key, value, mask, &row.options));
}

static const Operator operators[] = {{"attention", attention_case, CASE_COUNT(rows), 0, 0}};

DEFINE_FAMILY_WITHOUT_GRADIENTS(attention, operators);
