/* Runs a product on one of the GPU-shaped kernels, fetching each operand as its layout allows. */
#include "engines/gemm/contraction_gpu_tiles.h"

#include "base/numbers.h"
#include "kernels/gemm_gpu.h"
#include "kernels/gemm_gpu_registers.h"
#include "kernels/gemm_gpu_rows.h"
#ifdef POLYOP_COOPERATIVE_MATRICES
#include "kernels/gemm_gpu_matrices.h"
#endif

typedef struct {
    const GpuTile *tile;
    GemmFetch a_fetch, b_fetch;
} GpuChoice;

static GemmFetch choose_fetch(const Gemm *gemm, const GpuTile *tile, ContractionOperand operand,
                              ContractionAxis rows, bool may_take_vectors)
{
    int64_t quad = 16 / (int64_t)polyop_dtype_size(gemm->problem.b.dtype);
    bool has_slabs = tile->slab_words > 0,
         is_thin = tile->method == BY_FEW_ROWS && operand == OPERAND_A;
    int64_t in_rows = !has_slabs ? 4 : tile->method == BY_SLABS ? MIN(quad, 4) : quad;
    int64_t in_depth = has_slabs                                 ? quad
                       : tile->method == BY_FEW_ROWS && !is_thin ? MAX(quad, 4)
                                                                 : 4;
    if (may_take_vectors && !is_thin && gemm_has_vectors(gemm, operand, rows, in_rows))
        return FETCH_ROW_VECTORS;
    if (may_take_vectors && gemm_has_vectors(gemm, operand, AXIS_K, in_depth))
        return FETCH_DEPTH_VECTORS;
    /* Without slabs, the two ways of reading single elements are the same. */
    return tile->method == BY_REGISTERS || is_thin ||
                   gemm_step(gemm, rows, operand) <= gemm_step(gemm, AXIS_K, operand)
               ? FETCH_ROWS
               : FETCH_DEPTH;
}

static bool is_by_vectors(GemmFetch fetch)
{
    return fetch == FETCH_ROW_VECTORS || fetch == FETCH_DEPTH_VECTORS;
}

/* Each pair of fetches is a kernel to compile. Where one operand of a small tile must go element by
 * element, the other's vectors are not worth one. */
static void choose_fetches(const Gemm *gemm, GpuChoice *choice)
{
    const GpuTile *tile = choice->tile;
    choice->a_fetch = choose_fetch(gemm, tile, OPERAND_A, AXIS_M, true);
    choice->b_fetch = choose_fetch(gemm, tile, OPERAND_B, AXIS_N, true);
    bool is_small = tile->method == BY_SLABS && tile->own_m * tile->own_n <= 16;
    bool is_one_by_elements = !is_by_vectors(choice->b_fetch) || !is_by_vectors(choice->a_fetch);
    if (tile->method == BY_FEW_ROWS
            ? !is_by_vectors(choice->b_fetch)
            : is_small && is_one_by_elements && gemm_has_plain_depth(gemm)) {
        choice->a_fetch = choose_fetch(gemm, tile, OPERAND_A, AXIS_M, false);
        choice->b_fetch = choose_fetch(gemm, tile, OPERAND_B, AXIS_N, false);
    }
}

#define OPERAND_ARGUMENTS                                                                          \
    GEMM_TILE_ARGUMENTS(gemm, tiling, pass),                                                       \
        .a = gemm->problem.a, .b = gemm->problem.b, .TILE_M = tile->m, .TILE_N = tile->n,          \
        .A_FETCH = choice->a_fetch, .B_FETCH = choice->b_fetch,                                    \
        .A_DEPTH = gemm_depth(gemm, OPERAND_A), .B_DEPTH = gemm_depth(gemm, OPERAND_B)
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
    if (tile->method == BY_FEW_ROWS)
        launch_gemm_gpu_rows(call, dtype, work, &(GemmGpuRowsArgs){OPERAND_ARGUMENTS});
#ifdef POLYOP_COOPERATIVE_MATRICES
    if (tile->method == BY_MATRICES) {
        const MatrixUnits *units = &call->device->info.matrix_units;
        SubgroupGrid grid = gpu_tile_subgroups(tile, units);
        uint32_t slabs = gpu_tile_slab_quads(tile, tile->m,
                                             choice->a_fetch == FETCH_ROWS ||
                                                 choice->a_fetch == FETCH_DEPTH_VECTORS) +
                         gpu_tile_slab_quads(tile, tile->n,
                                             choice->b_fetch == FETCH_ROWS ||
                                                 choice->b_fetch == FETCH_DEPTH_VECTORS);
        work.uses_matrix_units = true;
        launch_gemm_gpu_matrices(
            call, dtype, work,
            &(GemmGpuMatricesArgs){OPERAND_ARGUMENTS, SLAB_ARGUMENTS, .MATRIX_M = units->m,
                                   .MATRIX_N = units->n, .MATRIX_K = units->k,
                                   .SUBGROUPS_M = grid.m, .SUBGROUPS_N = grid.n,
                                   .SHARED_QUADS = MAX(slabs, gpu_tile_band_quads(tile, units))});
    }
#endif
}

void gemm_gpu_shape(Call *call, const Gemm *given)
{
    /* Neighbouring invocations write along n. */
    Gemm gemm = gemm_is_along_n(given) ? *given : gemm_transposed(given);
    bool is_generic;
    const GpuTile *tile = gpu_tile_for(call, &gemm, &is_generic);
    if (tile->method == BY_FEW_ROWS && gemm.m > gemm.n)
        gemm = gemm_transposed(&gemm);
    gemm.bounds_both = is_generic && !gemm_has_plain_depth(&gemm);
    GpuChoice choice = {tile, tile->method == BY_REGISTERS ? FETCH_ROWS : FETCH_DEPTH, FETCH_ROWS};
    if (!is_generic)
        choose_fetches(&gemm, &choice);
    GemmTiling tiling = gpu_tile_tiling(call, &gemm, tile);
    gemm_make_maps(call, &gemm);
    gemm_run_passes(call, &gemm, &tiling, launch_pass, &choice);
}
