/* Chooses tiles and ways of fetching for shaders/gemm_gpu.kernel. */
#include "ops/contraction_plan.h"

#include "base/numbers.h"
#include "kernels/gemm_gpu.h"

typedef struct {
    const char *name; /* in tuning files */
    uint32_t m, n, thread_m, thread_n;
    double cost; /* of a multiply-add: smaller tiles load more for each */
} GpuTile;

static const GpuTile tiles[] = {
    {"32x32", 32, 32, 1, 1, 3.0}, {"64x32", 64, 32, 1, 1, 2.0},     {"32x64", 32, 64, 1, 1, 2.0},
    {"64x64", 64, 64, 2, 1, 1.4}, {"128x128", 128, 128, 2, 2, 1.0},
};

typedef struct {
    const GpuTile *tile;
    GemmFetch a_fetch, b_fetch;
} GpuChoice;

static uint32_t team_of(const GpuTile *tile)
{
    return tile->m * tile->n / (16 * tile->thread_m * tile->thread_n);
}

static bool fits_device(const Call *call, const GpuTile *tile, DataType dtype)
{
    const PolyopDeviceProperties *device = &call->device->info.properties;
    size_t shared_bytes =
        (size_t)GEMM_SLAB * (tile->m + tile->n + 8) * polyop_dtype_size(dtype_real(dtype));
    /* 64 sums an invocation spill on phones, and in double precision everywhere. */
    bool has_registers = tile->thread_m * tile->thread_n < 4 ||
                         (dtype != TYPE_FLOAT64 && device->kind != POLYOP_DEVICE_INTEGRATED_GPU);
    /* A tile has its workgroup to itself, and those are no smaller than need be. */
    bool fills_group = team_of(tile) >= MIN(device_max_team(call), 128u);
    return has_registers && fills_group && team_of(tile) <= device_max_team(call) &&
           shared_bytes <= device->shared_memory_bytes;
}

/* The tile that does the least work, counting its padding and the part of the device left idle. */
static const GpuTile *choose_tile(const Call *call, const Gemm *gemm)
{
    const GpuTile *best = &tiles[0];
    double best_cost = -1;
    for (const GpuTile *tile = tiles; tile < tiles + COUNT_OF(tiles); tile++) {
        int64_t groups = gemm->batches * ceil_div(gemm->m, tile->m) * ceil_div(gemm->n, tile->n);
        double busy = (double)(groups * team_of(tile)) * (double)MAX(gemm->k / 512, 1);
        double idleness = MAX((double)device_parallelism(call) / 4 / busy, 1);
        double cost = tile->cost * (double)(groups * tile->m * tile->n) * idleness;
        if (fits_device(call, tile, gemm->problem.b.dtype) && (best_cost < 0 || cost < best_cost)) {
            best = tile;
            best_cost = cost;
        }
    }
    return best;
}

static const GpuTile *tuned_tile(Call *call, const Gemm *gemm)
{
    const char *names[COUNT_OF(tiles)];
    TuningQuestion question = {gemm_tuning_problem(gemm, DECIDE_GEMM_TILE), .names = names,
                               .count = COUNT_OF(tiles),
                               .usual = (int)(choose_tile(call, gemm) - tiles)};
    for (int i = 0; i < question.count; i++) {
        names[i] = tiles[i].name;
        question.unfit |= (uint64_t)!fits_device(call, &tiles[i], gemm->problem.b.dtype) << i;
    }
    return &tiles[tuning_choose(call->device, &question, &call->error)];
}

/* Whether every four elements along the axis are neighbours that start on a multiple of four. */
static bool has_aligned_vectors(const Gemm *gemm, ContractionOperand operand, ContractionAxis along)
{
    bool aligned =
        (operand == OPERAND_A ? gemm->problem.a_offset : gemm->problem.b_offset) % 4 == 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        Nest nest = gemm_levels(gemm, (ContractionAxis)axis, operand);
        bool is_along = axis == (int)along;
        if (is_along)
            aligned &= nest.levels[0].strides[operand] == 1 && nest.levels[0].extent % 4 == 0;
        for (int i = is_along; i < nest.count; i++)
            aligned &= nest.levels[i].strides[operand] % 4 == 0;
    }
    return aligned;
}

static GemmFetch choose_fetch(const Gemm *gemm, ContractionOperand operand, ContractionAxis rows)
{
    if (has_aligned_vectors(gemm, operand, rows))
        return FETCH_ROW_VECTORS;
    if (has_aligned_vectors(gemm, operand, AXIS_K))
        return FETCH_DEPTH_VECTORS;
    return gemm_step(gemm, rows, operand) <= gemm_step(gemm, AXIS_K, operand) ? FETCH_ROWS
                                                                              : FETCH_DEPTH;
}

static GpuChoice choose(Call *call, const Gemm *gemm)
{
    /* Less work than this is over before a launch is, so it is not worth compiling a kernel to
     * suit. */
    const double small = 1 << 20;
    if ((double)(gemm->batches * gemm->m * gemm->n) * (double)gemm->k >= small)
        return (GpuChoice){tuned_tile(call, gemm), choose_fetch(gemm, OPERAND_A, AXIS_M),
                           choose_fetch(gemm, OPERAND_B, AXIS_N)};
    bool smallest_fits = fits_device(call, &tiles[0], gemm->problem.b.dtype);
    return (GpuChoice){&tiles[smallest_fits ? 0 : 1], FETCH_DEPTH, FETCH_ROWS};
}

static void launch_pass(Call *call, const Gemm *gemm, const GemmTiling *tiling, int64_t pass,
                        const void *data)
{
    const GpuChoice *choice = data;
    const GpuTile *tile = choice->tile;
    launch_gemm_gpu(call, gemm->problem.b.dtype, gemm_work(gemm, tiling),
                    &(GemmGpuArgs){GEMM_TILE_ARGUMENTS(gemm, tiling, pass), .a = gemm->problem.a,
                                   .b = gemm->problem.b, .TILE_M = tile->m, .TILE_N = tile->n,
                                   .THREAD_M = tile->thread_m, .THREAD_N = tile->thread_n,
                                   .A_FETCH = choice->a_fetch, .B_FETCH = choice->b_fetch});
}

void gemm_gpu_shape(Call *call, const Gemm *given)
{
    if (device_max_team(call) < team_of(&tiles[0])) {
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "the device's workgroups have %u invocations; GPU-shaped products need %u, so "
                  "set POLYOP_KERNELS=cpu",
                  device_max_team(call), team_of(&tiles[0]));
        return;
    }
    /* Neighbouring invocations write along n. */
    Gemm gemm = gemm_is_along_n(given) ? *given : gemm_transposed(given);
    GpuChoice choice = choose(call, &gemm);
    GemmTiling tiling = {.m_tiles = ceil_div(gemm.m, choice.tile->m),
                         .n_tiles = ceil_div(gemm.n, choice.tile->n),
                         .team = team_of(choice.tile)};
    gemm_split_k(call, &gemm, device_parallelism(call) / 2 / tiling.team, GEMM_SLAB, &tiling);
    gemm_make_maps(call, &gemm);
    gemm_run_passes(call, &gemm, &tiling, launch_pass, &choice);
}
