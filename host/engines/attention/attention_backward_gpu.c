/* Attention's gradient in three launches; see shaders/attention/gradient.inc. */
#include "engines/attention/matrices.h"

#include "base/numbers.h"
#include "core/device/family.h"
#include "core/exec/walk.h"
#include "kernels/attention_gradient.h"
#include "kernels/attention_gradient_matrices.h"

enum {
    TEAM = 128,
    TILE_LINES = 64,
    BLOCK_LINES = 32,
    MIN_LINES = 12, /* of either side, below which a tile is nearly empty */
    ROW_TABLE_QUADS = 2
};

typedef enum {
    BY_PRODUCTS,
    BY_TILES,
    BY_MATRICES
} Method;

typedef struct {
    Method method;
    MatrixTiling matrices;
    uint32_t team, lines, columns;
    Span stats;
} Plan;

static void launch_role(Call *call, const Attention *problem, const Plan *plan, GradientRole role,
                        Span first_result, Span second_result)
{
    bool owns_keys = role == FOR_KEYS;
    int64_t own = owns_keys ? problem->keys : rows_of(problem), tiles = ceil_div(own, plan->lines);
    int64_t first_slices =
        role == FOR_STATS ? 1
                          : span_present(first_result) * ceil_div(problem->depth, plan->columns);
    int64_t slices =
        first_slices + span_present(second_result) * ceil_div(problem->width, plan->columns);
    Work work = work_teams(problem->batches * problem->key_heads * slices * tiles, plan->team);
    work.uses_matrix_units = plan->method == BY_MATRICES;
    work.multiply_adds = (double)(lines_of(problem) * slices) * (double)problem->keys *
                         (double)(problem->depth + problem->width + plan->columns);
    const Span firsts[] = {problem->query.span, problem->key.span},
               seconds[] = {problem->output.span, problem->value.span};
#define ARGUMENTS                                                                                  \
    .ROLE = role, .own_first = firsts[owns_keys], .other_first = firsts[!owns_keys],               \
    .own_second = seconds[owns_keys], .other_second = seconds[!owns_keys],                         \
    .mask = span_present(problem->addends) ? problem->addends : problem->keeps,                    \
    .stats = plan->stats, .first_result = first_result, .second_result = second_result,            \
    .group = problem->heads / problem->key_heads, .key_heads = problem->key_heads, .tiles = tiles, \
    .slices = slices, .first_slices = first_slices, .scale = problem->scale,                       \
    .queries = problem->queries, .keys = problem->keys, .depth = problem->depth,                   \
    .width = problem->width, .heads_last = problem->heads_last,                                    \
    .mask_offset = problem->mask_offset, .mask_strides = {WALK_FOUR(problem->mask_strides, 0)},    \
    .first_skips = problem->first_skips, .first_sees = problem->first_sees
    DataType dtype = problem->query.span.dtype;
    uint32_t vectors = role == FOR_STATS ? 1 : plan->columns / 32;
    if (plan->method == BY_MATRICES)
        launch_attention_gradient_matrices(
            call, dtype, work,
            &(AttentionGradientMatricesArgs){ARGUMENTS, DROPOUT_ARGUMENTS(problem),
                                             MATRIX_TILING_ARGUMENTS(plan->matrices)});
    else if (span_present(problem->seed))
        launch_attention_gradient_dropout(
            call, dtype, work,
            &(AttentionGradientDropoutArgs){ARGUMENTS, DROPOUT_ARGUMENTS(problem),
                                            .VECTORS = vectors});
    else
        launch_attention_gradient(call, dtype, work,
                                  &(AttentionGradientArgs){ARGUMENTS, .VECTORS = vectors});
#undef ARGUMENTS
}

/* An invocation goes through all of the other side. */
static bool has_loops_for(const Call *call, const Attention *problem, int64_t block_lines)
{
    int64_t block_iterations = 10 * round_up(problem->depth + problem->width, 32) + 1000;
    return !call->device->info.max_loop_iterations ||
           ceil_div(MAX(rows_of(problem), problem->keys), block_lines) * block_iterations <=
               MAX_LOOP_ITERATIONS;
}

static Plan choose_plan(Call *call, const Attention *problem)
{
    static const char *const names[] = {"products", "tiles", "matrices"};
    DataType real = dtype_real(problem->query.span.dtype);
    int64_t longest = MAX(problem->depth, problem->width);
    Plan plan = {0};
    bool has_tiles = device_max_team(call) >= TEAM && has_loops_for(call, problem, BLOCK_LINES) &&
                     call->device->info.properties.shared_memory_bytes >=
                         4 * polyop_dtype_size(real) * ATTENTION_GRADIENT_SHARED_VECTORS;
    bool has_matrices = matrix_tiling(call, problem, &attention_gradient_matrices_kernel, longest,
                                      longest, ROW_TABLE_QUADS, &plan.matrices) &&
                        has_loops_for(call, problem, plan.matrices.keys);
    bool is_filled = MIN(rows_of(problem), problem->keys) >= MIN_LINES;
    /* Tiles would spill on Mali, and in float64. */
    bool prefers_tiles =
        has_tiles && real == TYPE_FLOAT32 && device_family(call->device) != FAMILY_MALI;
    TuningQuestion question = {
        attention_tuning_problem(problem, DECIDE_ATTENTION_BACKWARD), names, COUNT_OF(names),
        (uint64_t)!has_tiles << BY_TILES | (uint64_t)!has_matrices << BY_MATRICES,
        .usual = is_filled && has_matrices    ? BY_MATRICES
                 : is_filled && prefers_tiles ? BY_TILES
                                              : BY_PRODUCTS};
    plan.method = (Method)tuning_choose(call->device, &question, &call->error);
    bool is_on_matrices = plan.method == BY_MATRICES;
    plan.team = is_on_matrices ? plan.matrices.team : TEAM;
    plan.lines = is_on_matrices ? plan.matrices.rows : TILE_LINES;
    plan.columns = is_on_matrices                                            ? plan.matrices.columns
                   : longest > 64 && device_has_many_registers(call->device) ? 128
                                                                             : 64;
    return plan;
}

bool attention_backward_in_tiles(Call *call, const Attention *problem, AttentionGradients gradients)
{
    if (device_is_cpu_shaped(call) || !span_present(problem->output.span) ||
        !span_present(problem->key.span) || problem->queries + problem->keys > INT32_MAX / 2)
        return false;
    Plan plan = choose_plan(call, problem);
    if (plan.method == BY_PRODUCTS)
        return false;
    plan.stats = call_scratch(call, dtype_real(problem->query.span.dtype), 4 * lines_of(problem));
    call_count_multiply_adds(call, (double)lines_of(problem) * (double)problem->keys *
                                       (double)(3 * problem->depth + 2 * problem->width));
    launch_role(call, problem, &plan, FOR_STATS, (Span){0}, (Span){0});
    launch_role(call, problem, &plan, FOR_QUERIES, gradients.query, (Span){0});
    launch_role(call, problem, &plan, FOR_KEYS, gradients.key, gradients.value);
    return true;
}
