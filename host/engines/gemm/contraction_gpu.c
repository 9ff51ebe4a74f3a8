/* Runs a product on one of the GPU-shaped kernels, fetching each operand as its layout allows. */
#include "engines/gemm/contraction_gpu_tiles.h"

#include "base/numbers.h"
#include "kernels/gemm_gpu.h"
#include "kernels/gemm_gpu_registers.h"
#ifdef POLYOP_COOPERATIVE_MATRICES
#include "kernels/gemm_gpu_matrices.h"
#endif

typedef struct {
    const GpuTile *tile;
    GemmFetch a_fetch, b_fetch;
} GpuChoice;

/* Whether the axis comes in vectors of neighbours that start on a multiple of their length. */
static bool has_vectors(const Gemm *gemm, ContractionOperand operand, ContractionAxis along,
                        int64_t length)
{
    bool aligned =
        (operand == OPERAND_A ? gemm->problem.a_offset : gemm->problem.b_offset) % length == 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        Nest nest = gemm_levels(gemm, (ContractionAxis)axis, operand);
        bool is_along = axis == (int)along;
        if (is_along)
            aligned &= nest.levels[0].strides[operand] == 1 && nest.levels[0].extent % length == 0;
        for (int i = is_along; i < nest.count; i++)
            aligned &= nest.levels[i].strides[operand] % length == 0;
    }
    return aligned;
}

static GemmFetch choose_fetch(const Gemm *gemm, const GpuTile *tile, ContractionOperand operand,
                              ContractionAxis rows)
{
    int64_t quad = 16 / (int64_t)polyop_dtype_size(gemm->problem.b.dtype);
    int64_t in_depth = tile->method == BY_REGISTERS ? 4 : quad;
    if (has_vectors(gemm, operand, rows, tile->method == BY_SLABS ? MIN(quad, 4) : in_depth))
        return FETCH_ROW_VECTORS;
    if (has_vectors(gemm, operand, AXIS_K, in_depth))
        return FETCH_DEPTH_VECTORS;
    /* Without slabs, the two ways of reading single elements are the same. */
    return tile->method == BY_REGISTERS ||
                   gemm_step(gemm, rows, operand) <= gemm_step(gemm, AXIS_K, operand)
               ? FETCH_ROWS
               : FETCH_DEPTH;
}

#define OPERAND_ARGUMENTS                                                                          \
    GEMM_TILE_ARGUMENTS(gemm, tiling, pass),                                                       \
        .a = gemm->problem.a, .b = gemm->problem.b, .TILE_M = tile->m, .TILE_N = tile->n,          \
        .A_FETCH = choice->a_fetch, .B_FETCH = choice->b_fetch
#define SLAB_ARGUMENTS .SLAB_WORDS = tile->slab_words, .BUFFERS = tile->buffers
#define SUM_ARGUMENTS .THREAD_M = tile->own_m / 4, .THREAD_N = tile->own_n / 4

static void launch_pass(Call *call, const Gemm *gemm, const GemmTiling *tiling, int64_t pass,
                        const void *data)
{
    const GpuChoice *choice = data;
    const GpuTile *tile = choice->tile;
    DataType dtype = gemm->problem.b.dtype;
    Work work = gemm_work(gemm, tiling);
    if (tile->method == BY_SLABS)
        launch_gemm_gpu(call, dtype, work,
                        &(GemmGpuArgs){OPERAND_ARGUMENTS, SLAB_ARGUMENTS, SUM_ARGUMENTS});
    if (tile->method == BY_REGISTERS)
        launch_gemm_gpu_registers(call, dtype, work,
                                  &(GemmGpuRegistersArgs){OPERAND_ARGUMENTS, SUM_ARGUMENTS});
#ifdef POLYOP_COOPERATIVE_MATRICES
    if (tile->method == BY_MATRICES) {
        const MatrixUnits *units = &call->device->info.matrix_units;
        SubgroupGrid grid = gpu_tile_subgroups(tile, units);
        work.uses_matrix_units = true;
        launch_gemm_gpu_matrices(call, dtype, work,
                                 &(GemmGpuMatricesArgs){OPERAND_ARGUMENTS, SLAB_ARGUMENTS,
                                                        .MATRIX_M = units->m, .MATRIX_N = units->n,
                                                        .MATRIX_K = units->k, .SUBGROUPS_M = grid.m,
                                                        .SUBGROUPS_N = grid.n,
                                                        .SHARED_QUADS = gpu_tile_quads(tile)});
    }
#endif
}

void gemm_gpu_shape(Call *call, const Gemm *given)
{
    enum {
        DEEPEST_SLAB = 32
    };
    /* Neighbouring invocations write along n. */
    Gemm gemm = gemm_is_along_n(given) ? *given : gemm_transposed(given);
    bool is_generic;
    const GpuTile *tile = gpu_tile_for(call, &gemm, &is_generic);
    GpuChoice choice = {tile, tile->method == BY_REGISTERS ? FETCH_ROWS : FETCH_DEPTH, FETCH_ROWS};
    if (!is_generic) {
        choice.a_fetch = choose_fetch(&gemm, tile, OPERAND_A, AXIS_M);
        choice.b_fetch = choose_fetch(&gemm, tile, OPERAND_B, AXIS_N);
    }
    GemmTiling tiling = {.m_tiles = ceil_div(gemm.m, tile->m),
                         .n_tiles = ceil_div(gemm.n, tile->n),
                         .team = gpu_tile_team(tile)};
    gemm_split_k(call, &gemm, device_parallelism(call) / 2 / tiling.team, DEEPEST_SLAB, &tiling);
    gemm_make_maps(call, &gemm);
    gemm_run_passes(call, &gemm, &tiling, launch_pass, &choice);
}
