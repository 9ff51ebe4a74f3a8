/* Attention's gradient, where tiles do not suit, as five products on the GEMM engine for each block
 * of the scores. A block has whole rows, less the keys that none of them sees, and stays in the
 * device's cache. */
#include "engines/attention/attention.h"

#include "base/numbers.h"
#include "core/exec/walk.h"
#include "engines/gemm/contraction.h"
#include "kernels/attention_backward.h"

#include <inttypes.h>

enum {
    CPU_BLOCK_SCORES = 1 << 19,
    GPU_BLOCK_SCORES = 1 << 22,
    MAX_CAUSAL_QUERIES = 256, /* with more, much of a block would be unseen */
    ROW_TEAM = 128,
    ROW_PASSES = 3
};

/* The axes of a block. A head is a key head and a place in its group. */
typedef enum {
    ALONG_BATCH,
    ALONG_KEY_HEAD,
    ALONG_GROUP,
    ALONG_QUERY,
    ALONG_KEY,
    ALONG_COLUMN,
    ALONG_COUNT
} Along;

typedef struct {
    int64_t first[ALONG_COUNT], extent[ALONG_COUNT];
} Region;

/* A stride of 0: it lacks that axis. */
typedef struct {
    Span span;
    int64_t strides[ALONG_COUNT], columns;
    bool is_block; /* it holds only the block at work */
} Table;

static Table table_of(Span span, const Attention *problem, bool by_queries, int64_t columns)
{
    int64_t heads = by_queries ? problem->heads : problem->key_heads;
    int64_t length = by_queries ? problem->queries : problem->keys;
    int64_t head = problem->heads_last ? columns : length * columns;
    Table table = {span,
                   {heads * length * columns, heads / problem->key_heads * head,
                    by_queries ? head : 0, [ALONG_COLUMN] = 1},
                   .columns = columns};
    table.strides[by_queries ? ALONG_QUERY : ALONG_KEY] =
        problem->heads_last ? heads * columns : columns;
    return table;
}

static Table block_of(Span span, const Region *block)
{
    Table table = {span, .is_block = true};
    int64_t stride = 1;
    for (int axis = ALONG_KEY; axis >= 0; axis--) {
        table.strides[axis] = stride;
        stride *= block->extent[axis];
    }
    return table;
}

static int64_t start_of(const Table *table, const Region *block)
{
    int64_t offset = 0;
    for (int axis = 0; axis < ALONG_COUNT && !table->is_block; axis++)
        offset += block->first[axis] * table->strides[axis];
    return offset;
}

/* Sums over the axes that c lacks. What lacks the queries is added to, as each block has a part. */
static void multiply(Call *call, const Region *block, const Table *c, const Table *a,
                     const Table *b)
{
    Contraction product = {a->span,
                           b->span,
                           c->span,
                           .a_offset = start_of(a, block),
                           .b_offset = start_of(b, block),
                           .c_offset = start_of(c, block),
                           .accumulate = !c->strides[ALONG_QUERY]};
    for (int axis = 0; axis < ALONG_COUNT && span_present(c->span); axis++) {
        Level level = {axis == ALONG_COLUMN ? b->columns : block->extent[axis],
                       {a->strides[axis], b->strides[axis], c->strides[axis]}};
        contraction_add(&product,
                        axis <= ALONG_KEY_HEAD ? AXIS_BATCH
                        : !c->strides[axis]    ? AXIS_K
                        : a->strides[axis]     ? AXIS_M
                                               : AXIS_N,
                        level);
    }
    if (span_present(c->span))
        contract(call, &product);
}

/* The largest block. */
static Region plan_blocks(const Call *call, const Attention *problem)
{
    int64_t group = problem->heads / problem->key_heads, queries = problem->queries;
    if (problem->first_sees < problem->keys || problem->first_skips + queries > 1)
        queries = MIN(queries, MAX_CAUSAL_QUERIES);
    int64_t keys = MIN(problem->keys, problem->first_sees - problem->first_skips + queries - 1);
    int64_t rows =
        (device_is_cpu_shaped(call) ? CPU_BLOCK_SCORES : GPU_BLOCK_SCORES) / (group * keys);
    queries = clamp(rows, 1, queries);
    int64_t heads = clamp(rows / queries, 1, problem->key_heads);
    int64_t batches = clamp(rows / queries / problem->key_heads, 1, problem->batches);
    return (Region){.extent = {batches, heads, group, queries, keys}};
}

static void weigh(Call *call, const Attention *problem, const Region *block, Span scores,
                  Span slopes)
{
    const int64_t *first = block->first, *extent = block->extent, *strides = problem->mask_strides;
    int64_t heads = extent[ALONG_KEY_HEAD] * extent[ALONG_GROUP],
            ahead = first[ALONG_QUERY] - first[ALONG_KEY];
    /* A team that is less than a workgroup could be a spare one, and write a row twice. */
    uint32_t team = MIN(device_max_team(call), (uint32_t)ROW_TEAM);
    if (call->device->info.max_loop_iterations &&
        ROW_PASSES * ceil_div(extent[ALONG_KEY], (int64_t)team * device_lanes(call, scores.dtype)) >
            MAX_LOOP_ITERATIONS)
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "there are %" PRId64 " keys; %s ends a kernel's loops before that", problem->keys,
                  call->device->info.properties.name);
    Table lines = table_of((Span){0}, problem, true, 1);
    launch_attention_backward(
        call, scores.dtype, work_teams(extent[ALONG_BATCH] * heads * extent[ALONG_QUERY], team),
        &(AttentionBackwardArgs){
            .mask = span_present(problem->addends) ? problem->addends : problem->keeps,
            .scores = scores,
            .slopes = slopes,
            .queries = extent[ALONG_QUERY],
            .heads = heads,
            .scale = problem->scale,
            .keys = extent[ALONG_KEY],
            .mask_offset = problem->mask_offset + first[ALONG_BATCH] * strides[0] +
                           first[ALONG_KEY_HEAD] * extent[ALONG_GROUP] * strides[1] +
                           first[ALONG_QUERY] * strides[2] + first[ALONG_KEY] * strides[3],
            .mask_strides = {WALK_FOUR(strides, 0)},
            .first_skips =
                clamp(problem->first_skips + ahead, -extent[ALONG_QUERY], extent[ALONG_KEY]),
            .first_sees =
                clamp(problem->first_sees + ahead, -extent[ALONG_QUERY], extent[ALONG_KEY]),
            DROPOUT_ARGUMENTS(problem),
            .first_key = first[ALONG_KEY],
            .first_line = start_of(&lines, block),
            .line_strides = {lines.strides[ALONG_BATCH], lines.strides[ALONG_GROUP],
                             lines.strides[ALONG_QUERY]},
            .SUBGROUP = device_subgroup(call)});
}

/* Weights are float32 beside 16-bit operands, so these are their other factors and their sums. */
static Span widened(Call *call, Span operand, bool is_needed)
{
    return is_needed ? span_as_real(call, operand) : (Span){0};
}

static Span zeroed_sums(Call *call, Span gradient)
{
    DataType real = dtype_real(gradient.dtype);
    Span sums = gradient.dtype == real ? gradient : call_scratch(call, real, span_count(gradient));
    call_zero(call, sums);
    return sums;
}

static void store_sums(Call *call, Span gradient, Span sums)
{
    if (span_present(gradient) && gradient.dtype != sums.dtype)
        convert_scaled(call, gradient, sums, 0, 1);
}

static void run_block(Call *call, const Attention *problem, const Region *block, Span scores,
                      Span slopes, const AttentionGradients *factors,
                      const AttentionGradients *sums)
{
    int64_t depth = problem->depth, width = problem->width;
    Table weights = block_of(scores, block), gradients = block_of(slopes, block);
    const struct {
        Table c, a, b;
    } products[] = {{weights, table_of(problem->query.span, problem, true, depth),
                     table_of(problem->key.span, problem, false, depth)},
                    {gradients, table_of(problem->output.span, problem, true, width),
                     table_of(problem->value.span, problem, false, width)},
                    {table_of(sums->query, problem, true, depth), gradients,
                     table_of(factors->query, problem, false, depth)},
                    {table_of(sums->key, problem, false, depth), gradients,
                     table_of(factors->key, problem, true, depth)},
                    {table_of(sums->value, problem, false, width), weights,
                     table_of(factors->value, problem, true, width)}};
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        if (i == 2)
            weigh(call, problem, block, scores, slopes);
        multiply(call, block, &products[i].c, &products[i].a, &products[i].b);
    }
}

void attention_backward(Call *call, const Attention *problem, AttentionGradients gradients)
{
    if (!call_ok(call) || attention_backward_in_tiles(call, problem, gradients))
        return;
    AttentionGradients sums = {zeroed_sums(call, gradients.query), zeroed_sums(call, gradients.key),
                               zeroed_sums(call, gradients.value)};
    if (call_ok(call) && span_present(problem->output.span) && problem->keys > 0 &&
        problem->first_sees > problem->first_skips) {
        AttentionGradients factors = {
            widened(call, problem->key.span, span_present(sums.query)),
            widened(call, problem->query.span, span_present(sums.key)),
            widened(call, problem->output.span, span_present(sums.value))};
        Region largest = plan_blocks(call, problem), block = largest;
        const int64_t *steps = largest.extent, whole[] = {problem->batches, problem->key_heads,
                                                          steps[ALONG_GROUP], problem->queries};
        int64_t count = steps[ALONG_KEY], blocks = 1;
        for (int axis = 0; axis < ALONG_KEY; axis++) {
            count *= steps[axis];
            blocks *= ceil_div(whole[axis], steps[axis]);
        }
        DataType real = dtype_real(problem->output.span.dtype);
        Span scores = call_scratch(call, real, count), slopes = call_scratch(call, real, count);
        for (int64_t number = 0; number < blocks && call_ok(call); number++) {
            int64_t rest = number;
            for (int axis = ALONG_QUERY; axis >= 0; axis--) {
                int64_t along = ceil_div(whole[axis], steps[axis]);
                block.first[axis] = rest % along * steps[axis];
                block.extent[axis] = MIN(steps[axis], whole[axis] - block.first[axis]);
                rest /= along;
            }
            int64_t query = block.first[ALONG_QUERY];
            block.first[ALONG_KEY] = MAX(problem->first_skips + query, 0);
            block.extent[ALONG_KEY] =
                MIN(problem->first_sees + query + block.extent[ALONG_QUERY] - 1, problem->keys) -
                block.first[ALONG_KEY];
            if (block.extent[ALONG_KEY] > 0)
                run_block(call, problem, &block, scores, slopes, &factors, &sums);
        }
    }
    store_sums(call, gradients.query, sums.query);
    store_sums(call, gradients.key, sums.key);
    store_sums(call, gradients.value, sums.value);
}
