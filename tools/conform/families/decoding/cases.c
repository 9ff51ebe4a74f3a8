#include "case.h"
#include "reference.h"

typedef struct {
    int batches, tokens, heads, key_heads, capacity, width, pairs, lowest_last;
    PolyopCacheOptions options;
} CacheRow;

static const CacheRow cache_rows[] = {
    {1, 1, 1, 1, 1, 1, 0, 0, {0}},
    {0, 2, 2, 1, 4, 4, 1, 0, {0}},
    /* a step, early and late in its cache */
    {3, 1, 9, 3, 256, 64, 32, 0, {0}},
    {2, 1, 8, 2, 1024, 128, 64, 900, {.window = 300}},
    {2, 1, 2, 2, 300, 80, 12, 100, {.interleaved = true}},
    /* a prompt, a padded one, and a later piece */
    {1, 70, 6, 2, 70, 64, 32, 69, {0}},
    {3, 19, 4, 4, 19, 16, 8, 3, {.scale = 0.5}},
    {2, 37, 4, 1, 512, 32, 0, 40, {.window = 50}},
};

/* Eighths, whose products and their sums every type holds: a turned key then has one right value.
 */
static Array *draw_eighths(Case *c, PolyopShape shape)
{
    Array *array = draw_integers(c, c->dtype, shape, -8, 8);
    for (int64_t i = 0; i < array->count; i++)
        array->values[i] /= 8;
    return array;
}

static CacheRow draw_cache_row(Case *c)
{
    CacheRow row = {.batches = draw_int(c, 1, 3), .options.interleaved = c->index % 2};
    row.tokens = draw_int(c, 1, 6);
    row.key_heads = draw_int(c, 1, 3);
    row.heads = row.key_heads * draw_int(c, 1, 3);
    row.capacity = row.tokens + draw_int(c, 0, 40);
    row.width = draw_int(c, 2, 40);
    row.pairs = draw_int(c, 0, row.width / 2);
    row.options.window = c->index % 3 ? 0 : draw_int(c, 1, 9);
    return row;
}

static void cache_case(Case *c)
{
    const CacheRow *given = CASE_ROW(c, cache_rows);
    CacheRow row = given ? *given : draw_cache_row(c);
    PolyopShape keys = {.ndim = 4, .dims = {row.batches, row.tokens, row.key_heads, row.width}},
                queries = keys;
    PolyopShape cache = {.ndim = 4, .dims = {row.batches, row.key_heads, row.capacity, row.width}};
    PolyopShape table = {.ndim = 2, .dims = {row.capacity, row.pairs}};
    queries.dims[2] = row.heads;
    c->layout = LAYOUT_CHANNELS_FIRST;
    CachedAttention p = {draw_eighths(c, queries), .options = row.options};
    p.options.struct_size = sizeof p.options;
    p.key = draw_eighths(c, keys);
    p.value = draw_signed(c, keys);
    p.key_cache = draw_signed(c, cache);
    p.value_cache = draw_signed(c, cache);
    p.lasts = draw_integers(c, TYPE_INT32, (PolyopShape){.ndim = 1, .dims = {row.batches}},
                            row.lowest_last, row.capacity - 1);
    p.cosines = row.pairs ? draw_eighths(c, table) : NULL;
    p.sines = row.pairs ? draw_eighths(c, table) : NULL;
    Tensor key_cache = case_upload(c, p.key_cache), value_cache = case_upload(c, p.value_cache),
           output = NULL;
    case_call(c, polyop_cached_attention(case_upload(c, p.query), case_upload(c, p.key),
                                         case_upload(c, p.value), key_cache, value_cache,
                                         case_upload(c, p.lasts), case_upload(c, p.cosines),
                                         case_upload(c, p.sines), NULL, NULL, &p.options, &output));
    case_expect(c, "output", output, reference_cached_attention(&p));
    p.key_cache->exact = p.value_cache->exact = true;
    case_expect(c, "key_cache", key_cache, p.key_cache);
    case_expect(c, "value_cache", value_cache, p.value_cache);
}

typedef struct {
    int rows, count;
    PolyopSamplingOptions options;
} SampleRow;

static const SampleRow sample_rows[] = {
    {1, 1, {.temperature = 1}},
    {0, 5, {.temperature = 1}},
    {3, 49152, {0}},
    {5, 49152, {.temperature = 0.2}},
    {5, 49152, {.temperature = 0.7, .top_k = 50, .top_p = 0.9}},
    {9, 3001, {.temperature = 0.5, .top_p = 0.6}},
    {9, 700, {.temperature = 3, .top_k = 1000}},
};

/* Float64, which it lacks, stands for float32 with most tokens ruled out. */
static void sample_case(Case *c)
{
    SampleRow row = {
        20,
        draw_int(c, 1, 90),
        {.temperature = 0.3 * c->index, .top_k = c->index % 2 * 7, .top_p = c->index % 3 * 0.4}};
    const SampleRow *given = CASE_ROW(c, sample_rows);
    row = given ? *given : row;
    row.options.struct_size = sizeof row.options;
    bool rules_out = c->dtype == TYPE_FLOAT64;
    c->dtype = rules_out ? TYPE_FLOAT32 : c->dtype;
    c->layout = LAYOUT_CHANNELS_FIRST;
    Array *logits = draw_uniform(c, (PolyopShape){.ndim = 2, .dims = {row.rows, row.count}}, -9, 9);
    for (int64_t i = 0; rules_out && i < logits->count; i++)
        logits->values[i] = i % row.count % 5 ? -INFINITY : logits->values[i];
    Array *draws = draw_uniform(c, (PolyopShape){.ndim = 1, .dims = {row.rows}}, 0, 1);
    draws->dtype = TYPE_FLOAT32;
    Array *expected = reference_sample(logits, draws, &row.options);
    Tensor tokens = NULL;
    case_call(c,
              polyop_sample(case_upload(c, logits), case_upload(c, draws), &row.options, &tokens));
    case_expect(c, "tokens", tokens, expected);
}

static const Operator operators[] = {
    {"cached_attention", cache_case, CASE_COUNT(cache_rows), 0, 0},
    {"sample", sample_case, CASE_COUNT(sample_rows), 0, 0},
};

DEFINE_FAMILY_WITHOUT_GRADIENTS(decoding, operators);
