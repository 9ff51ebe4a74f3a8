#include "engines/attention/attention.h"

#include "base/numbers.h"
#include "core/device/family.h"
#include "core/exec/move.h"
#include "engines/attention/matrices.h"
#include "kernels/attention_cpu.h"
#include "kernels/attention_gpu.h"
#include "kernels/attention_matrices.h"

#include <inttypes.h>

enum {
    ROW_TEAM = 8,
    MIN_MATRIX_ROWS = 3,
    MAX_SHARES = 256,
    MIN_SHARE_KEYS = 128,
    FEW_CACHED_KEYS = 1024,
    MAX_SHARE_KEYS = 1 << 15, /* for watchdogs, and so that a key's number is exact as a real */
    MAX_PARTIAL_ELEMENTS = 8 << 20
};

typedef enum {
    BY_ROWS,
    BY_GPU_TILES,
    BY_MATRIX_TILES,
    BY_CPU_TILES
} Method;

typedef struct {
    Method method;
    uint32_t team;
    int64_t vectors; /* of sums, for each invocation and row */
    int64_t tile_rows, slice_columns, block_keys;
    MatrixTiling matrices;
    int64_t
        block_iterations; /* of an invocation's loops, if a driver unrolls none; 0 if uncounted */
    int64_t tiles, slices, shares, share_keys;
    Span places; /* absent unless there are views */
} Tiling;

/* Results for shares of the keys; see attention/attention_output.inc. */
typedef struct {
    Span means, totals;
} Parts;

static Tiling row_tiling(const Call *call, const Attention *problem)
{
    int64_t lanes = device_lanes(call, problem->query.span.dtype);
    uint32_t team = MIN(device_max_team(call), (uint32_t)ROW_TEAM);
    int64_t vectors = team == 1 ? 8 : device_family(call->device) == FAMILY_MALI ? 2 : 4;
    return (Tiling){.method = BY_ROWS,
                    .team = team,
                    .vectors = vectors,
                    .tile_rows = 1,
                    .slice_columns = vectors * team * lanes,
                    .block_keys = lanes,
                    .block_iterations = 6 * ceil_div(problem->depth, team * lanes) + 100};
}

/* As many strips as fit, as they share the copying of the keys, but enough tiles for every core. */
static Tiling cpu_tiling(const Call *call, const Attention *problem)
{
    int64_t lanes = device_lanes(call, problem->query.span.dtype), strip = 2 * lanes;
    int64_t columns = MAX(problem->depth, MIN(problem->width, ATTENTION_CPU_COLUMNS));
    int64_t fitting = MIN(ATTENTION_CPU_COLUMNS / round_up(columns, lanes), ATTENTION_CPU_STRIPS);
    int64_t strips = ceil_div(rows_of(problem), strip);
    int64_t tiles = MAX(ceil_div(strips, fitting),
                        ceil_div(device_parallelism(call), problem->batches * problem->key_heads));
    return (Tiling){.method = BY_CPU_TILES,
                    .team = 1,
                    .tile_rows = ceil_div(strips, tiles) * strip,
                    .slice_columns = ATTENTION_CPU_COLUMNS,
                    .block_keys = ATTENTION_CPU_KEYS};
}

static Tiling gpu_tiling(const Call *call, const Attention *problem)
{
    /* Each slice works the scores out again, so there are as few as the registers allow. */
    int64_t most = device_has_many_registers(call->device) ? 4 : 2;
    if (problem->query.span.dtype == TYPE_FLOAT64)
        most /= 2;
    int64_t vectors = MIN(problem->width <= 32 ? 1 : problem->width <= 64 ? 2 : 4, most);
    return (Tiling){.method = BY_GPU_TILES,
                    .team = ATTENTION_GPU_TEAM,
                    .vectors = vectors,
                    .tile_rows = ATTENTION_GPU_ROWS,
                    .slice_columns = 32 * vectors,
                    .block_keys = ATTENTION_GPU_KEYS,
                    .block_iterations =
                        320 * ceil_div(problem->depth, ATTENTION_GPU_SLAB) + 200 * vectors + 150};
}

/* The team is 0 if they do not suit it. */
static Tiling tiling_on_matrices(const Call *call, const Attention *problem)
{
    MatrixTiling matrices;
    if (!matrix_tiling(call, problem, &attention_matrices_kernel, problem->depth, problem->width, 0,
                       &matrices))
        return (Tiling){0};
    return (Tiling){.method = BY_MATRIX_TILES,
                    .team = matrices.team,
                    .tile_rows = matrices.rows,
                    .slice_columns = matrices.columns,
                    .block_keys = matrices.keys,
                    .block_iterations = 16 * (int64_t)matrices.keys + 4 * (int64_t)matrices.depth,
                    .matrices = matrices};
}

/* How many blocks of keys an invocation has the loops for. */
static int64_t blocks_allowed(const Call *call, const Tiling *tiling)
{
    int64_t most = MAX_SHARE_KEYS / tiling->block_keys;
    if (!call->device->info.max_loop_iterations || !tiling->block_iterations)
        return most;
    return MIN(most, MAX_LOOP_ITERATIONS / tiling->block_iterations);
}

/* A tile pays once about a sixth of it is filled. */
static Tiling choose_method(Call *call, const Attention *problem)
{
    DataType real = dtype_real(problem->query.span.dtype);
    if (device_has_wide_invocations(call))
        return 3 * rows_of(problem) > device_lanes(call, real) &&
                       problem->depth <= ATTENTION_CPU_COLUMNS
                   ? cpu_tiling(call, problem)
                   : row_tiling(call, problem);
    static const char *const names[] = {"rows", "tiles", "matrices"};
    const Tiling ways[] = {row_tiling(call, problem), gpu_tiling(call, problem),
                           tiling_on_matrices(call, problem)};
    const Tiling *tiles = &ways[BY_GPU_TILES];
    size_t shared_bytes = polyop_dtype_size(real) * 4 * ATTENTION_GPU_SHARED_VECTORS;
    bool has_matrices = ways[BY_MATRIX_TILES].team > 0;
    bool has_tiles = device_max_team(call) >= tiles->team && blocks_allowed(call, tiles) > 0 &&
                     call->device->info.properties.shared_memory_bytes >= shared_bytes;
    TuningQuestion question = {
        attention_tuning_problem(problem, DECIDE_ATTENTION_FORWARD), names, COUNT_OF(names),
        (uint64_t)!has_tiles << BY_GPU_TILES | (uint64_t)!has_matrices << BY_MATRIX_TILES,
        .usual = has_matrices && rows_of(problem) >= MIN_MATRIX_ROWS    ? BY_MATRIX_TILES
                 : has_tiles && 6 * rows_of(problem) > tiles->tile_rows ? BY_GPU_TILES
                                                                        : BY_ROWS};
    return ways[tuning_choose(call->device, &question, &call->error)];
}

/* The keys are cut where the items would leave the device idle, or are too many for one. */
static void cut_keys(const Call *call, const Attention *problem, int64_t keys, Tiling *tiling)
{
    int64_t items = problem->batches * problem->key_heads * tiling->tiles * tiling->slices;
    int64_t longest = blocks_allowed(call, tiling) * tiling->block_keys;
    int64_t wanted = MIN(device_parallelism(call) / (items * tiling->team), keys / MIN_SHARE_KEYS);
    if (span_present(problem->lasts) && device_has_wide_invocations(call) &&
        keys <= FEW_CACHED_KEYS)
        wanted = 1; /* a merge costs a CPU more than an idle core does */
    int64_t affordable = MAX_PARTIAL_ELEMENTS / (lines_of(problem) * (problem->width + 2));
    int64_t shares = clamp(MAX(wanted, ceil_div(keys, longest)), 1, MIN(affordable, MAX_SHARES));
    tiling->share_keys = MIN(round_up(ceil_div(keys, shares), tiling->block_keys), longest);
    tiling->shares = MIN(shares, ceil_div(keys, tiling->share_keys));
}

/* As attention/attention_output.inc reads them. */
static Span upload_places(Call *call, const Attention *problem)
{
    const Operand *operands[] = {[PLACED_QUERY] = &problem->query,
                                 [PLACED_KEY] = &problem->key,
                                 [PLACED_VALUE] = &problem->value,
                                 [PLACED_RESULT] = &problem->output};
    uint32_t words[PLACED_DIVISORS + 4] = {[4 * PLACED_MASK] = (uint32_t)problem->mask_offset};
    bool has_views = problem->mask_offset != 0;
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        Placement place = operand_placement(operands[i]);
        bool swaps = problem->heads_last && (i == PLACED_KEY || i == PLACED_VALUE);
        has_views |= operands[i]->is_placed;
        words[4 * i] = (uint32_t)place.offset;
        words[4 * i + 1] = (uint32_t)place.strides[0];
        words[4 * i + 2] = (uint32_t)place.strides[1 + swaps];
        words[4 * i + 3] = (uint32_t)place.strides[2 - swaps];
    }
    for (int i = 0; i < 2; i++) {
        uint32_t length = words[PLACED_DIVISORS + 2 * i] =
            (uint32_t)problem->output.shape->dims[1 + i];
        words[PLACED_DIVISORS + 2 * i + 1] = divisor_multiplier(length);
    }
    Span places = call_scratch(call, TYPE_UINT32, has_views ? (int64_t)COUNT_OF(words) : 0);
    call_upload(call, places, words);
    return places;
}

static bool parks_sums(const Call *call, const Attention *problem, const Tiling *tiling)
{
    size_t vectors = ATTENTION_GPU_SHARED_VECTORS + 4 * (size_t)tiling->vectors * tiling->team + 1;
    return device_family(call->device) == FAMILY_MALI &&
           4 * vectors * polyop_dtype_size(dtype_real(problem->query.span.dtype)) <=
               call->device->info.properties.shared_memory_bytes;
}

#define PLACES(span) .PLACED = span_present(span), .places = (span)

static void launch_pass(Call *call, const Attention *problem, const Tiling *tiling,
                        int64_t first_key, Parts parts)
{
    DataType dtype = problem->query.span.dtype;
    Work work = work_teams(problem->batches * problem->key_heads * tiling->shares * tiling->slices *
                               tiling->tiles,
                           tiling->team);
    work.multiply_adds = (double)(work.items * tiling->tile_rows) * (double)tiling->share_keys *
                         (double)(problem->depth + MIN(problem->width, tiling->slice_columns));
#define ARGUMENTS                                                                                  \
    .query = problem->query.span, .key = problem->key.span, .value = problem->value.span,          \
    PLACES(tiling->places), .addends = problem->addends, .allowed = problem->keeps,                \
    .lasts = problem->lasts, .fill = problem->fill, .softmax_rule = problem->rule,                 \
    .result = problem->output.span, .partials = parts.means, .totals = parts.totals,               \
    .lines = lines_of(problem), .width = problem->width, .query_scale = problem->query_scale,      \
    .scale = problem->scale, .group = problem->heads / problem->key_heads,                         \
    .key_heads = problem->key_heads, .tiles = tiling->tiles, .slices = tiling->slices,             \
    .shares = tiling->shares, .queries = problem->queries, .keys = problem->keys,                  \
    .depth = problem->depth, .heads_last = problem->heads_last,                                    \
    .mask_strides = {WALK_FOUR(problem->mask_strides, 0)}, DROPOUT_ARGUMENTS(problem),             \
    .first_key = MAX(problem->first_skips, 0) + first_key, .share_keys = tiling->share_keys,       \
    .ahead = MAX(problem->first_sees, 0), .behind = MAX(-problem->first_sees, 0),                  \
    .window = problem->first_sees - problem->first_skips
    bool has_32_registers = device_lanes(call, TYPE_FLOAT32) == 16;
    if (tiling->method == BY_CPU_TILES)
        launch_attention_cpu(call, dtype, work,
                             &(AttentionCpuArgs){ARGUMENTS, .tile_rows = tiling->tile_rows,
                                                 .HEIGHT = has_32_registers ? 8 : 4});
    else if (tiling->method == BY_GPU_TILES)
        launch_attention_gpu(call, dtype, work,
                             &(AttentionGpuArgs){ARGUMENTS, .VECTORS = tiling->vectors,
                                                 .PARKS_SUMS = parks_sums(call, problem, tiling)});
    else if (tiling->method == BY_ROWS)
        launch_attention_rows(call, dtype, work,
                              &(AttentionRowsArgs){ARGUMENTS, .VECTORS = tiling->vectors,
                                                   .SUBGROUP = device_subgroup(call)});
    work.uses_matrix_units = true;
    if (tiling->method == BY_MATRIX_TILES)
        launch_attention_matrices(
            call, dtype, work,
            &(AttentionMatricesArgs){ARGUMENTS, MATRIX_TILING_ARGUMENTS(tiling->matrices)});
#undef ARGUMENTS
}

static Parts allocate_parts(Call *call, const Attention *problem, int64_t count)
{
    DataType real = dtype_real(problem->query.span.dtype);
    Span means = call_scratch(call, real, count * lines_of(problem) * problem->width);
    return (Parts){means, call_scratch(call, real, count * lines_of(problem) * 2)};
}

/* Each pass gives a part for each share. Unless it is the last, they are merged into one more part
 * for the next pass. */
static void run_in_parts(Call *call, const Attention *problem, const Tiling *tiling, int64_t keys)
{
    DataType dtype = problem->query.span.dtype;
    int64_t pass_keys = tiling->shares * tiling->share_keys, passes = ceil_div(keys, pass_keys);
    int64_t vectors = ceil_div(problem->width, device_lanes(call, dtype));
    ScratchMark mark = call_mark_scratch(call);
    Parts parts[2] = {allocate_parts(call, problem, tiling->shares + (passes > 1))};
    parts[1] = allocate_parts(call, problem, passes > 1 ? tiling->shares + 1 : 0);
    for (int64_t pass = 0; pass < passes && call_ok(call); pass++) {
        Parts own = parts[pass % 2], next = pass + 1 < passes ? parts[(pass + 1) % 2] : (Parts){0};
        launch_pass(call, problem, tiling, pass * pass_keys, own);
        launch_attention_merge(call, dtype, work_items(lines_of(problem) * vectors),
                               &(AttentionMergeArgs){.part_means = own.means,
                                                     .part_totals = own.totals,
                                                     PLACES(tiling->places),
                                                     .softmax_rule = problem->rule,
                                                     .result = problem->output.span,
                                                     .partials = next.means,
                                                     .totals = next.totals,
                                                     .lines = lines_of(problem),
                                                     .width = problem->width,
                                                     .vectors = vectors,
                                                     .parts = tiling->shares + (pass > 0),
                                                     .merged_part = tiling->shares});
    }
    call_rewind_scratch(call, mark);
}

void attention_run(Call *call, const Attention *problem)
{
    if (!call_ok(call) || !span_present(problem->output.span))
        return;
    /* Those that any query sees. */
    int64_t keys = MIN(problem->first_sees + problem->queries - 1, problem->keys) -
                   MAX(problem->first_skips, 0);
    if (span_present(problem->lasts))
        keys = problem->keys;
    if (keys <= 0) {
        Operand zero = {call_scratch(call, problem->output.span.dtype, 1), .shape = &(Shape){0}};
        call_zero(call, zero.span);
        move_operand(call, problem->output, zero);
        return;
    }
    Tiling tiling = choose_method(call, problem);
    if (blocks_allowed(call, &tiling) == 0) {
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "query's last dimension is %" PRId64 "; %s ends a kernel's loops before that",
                  problem->depth, call->device->info.properties.name);
        return;
    }
    tiling.tiles = ceil_div(rows_of(problem), tiling.tile_rows);
    tiling.slices = ceil_div(problem->width, tiling.slice_columns);
    cut_keys(call, problem, keys, &tiling);
    tiling.places = upload_places(call, problem);
    call_count_multiply_adds(call, (double)lines_of(problem) * (double)problem->keys *
                                       (double)(problem->depth + problem->width));
    if (tiling.share_keys >= keys)
        launch_pass(call, problem, &tiling, 0, (Parts){0});
    else
        run_in_parts(call, problem, &tiling, keys);
}
