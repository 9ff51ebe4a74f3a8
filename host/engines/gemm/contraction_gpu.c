/* Runs a product on one of the GPU-shaped kernels, fetching each operand as its layout allows. */
#include "engines/gemm/contraction_gpu_tiles.h"

#include "base/numbers.h"
#include "kernels/gemm_gpu.h"
#include "kernels/gemm_gpu_blocks.h"
#include "kernels/gemm_gpu_matrices.h"
#include "kernels/gemm_gpu_registers.h"
#include "kernels/gemm_gpu_rows.h"

static bool uses_cells(const GpuTile *tile)
{
    return tile->method == BY_SLABS || tile->method == BY_IMAGES;
}

static GemmFetch choose_fetch(const Gemm *gemm, const GpuTile *tile, ContractionOperand operand,
                              ContractionAxis rows, bool may_take_vectors)
{
    int64_t quad = 16 / (int64_t)polyop_dtype_size(gemm->problem.b.dtype);
    bool has_slabs = tile->slab_words > 0,
         is_thin = tile->method == BY_FEW_ROWS && operand == OPERAND_A;
    int64_t in_rows = !has_slabs ? 4 : uses_cells(tile) ? MIN(quad, 4) : quad;
    int64_t in_depth = has_slabs                                 ? quad
                       : tile->method == BY_FEW_ROWS && !is_thin ? MAX(quad, 4)
                                                                 : 4;
    if (tile->method == BY_BLOCKS && operand == OPERAND_A)
        return FETCH_DEPTH_VECTORS;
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
    bool is_small = uses_cells(tile) && tile->own_m * tile->own_n <= 16;
    bool is_one_by_elements = !is_by_vectors(choice->b_fetch) || !is_by_vectors(choice->a_fetch);
    if (tile->method == BY_FEW_ROWS
            ? !is_by_vectors(choice->b_fetch)
            : is_small && is_one_by_elements && gemm_has_plain_depth(gemm)) {
        choice->a_fetch = choose_fetch(gemm, tile, OPERAND_A, AXIS_M, false);
        choice->b_fetch = choose_fetch(gemm, tile, OPERAND_B, AXIS_N, false);
    }
}

static bool has_quads_along_k(GemmFetch fetch)
{
    return fetch == FETCH_ROWS || fetch == FETCH_DEPTH_VECTORS;
}

/* The windows of a convolution can be one level of k, and longer than the step between them. */
static bool has_separate_lines(const Gemm *gemm, GemmFetch fetch, uint32_t own_stride,
                               uint32_t k_stride, int64_t own)
{
    return fetch == FETCH_DEPTH_VECTORS ? own_stride >= gemm->k : k_stride >= own;
}

/* Whether a driver can fetch a and b by itself. */
static bool are_plain_matrices(const Gemm *gemm, const GpuChoice *choice)
{
    uint32_t matrix_maps = 1u << MAP_A_M | 1u << MAP_A_K | 1u << MAP_B_N | 1u << MAP_B_K;
    return is_by_vectors(choice->a_fetch) && is_by_vectors(choice->b_fetch) &&
           !(gemm->tabled_maps & matrix_maps) && (int32_t)gemm->maps[MAP_B_K] > 0 &&
           has_separate_lines(gemm, choice->a_fetch, gemm->maps[MAP_A_M], gemm->maps[MAP_A_K],
                              gemm->m) &&
           has_separate_lines(gemm, choice->b_fetch, gemm->maps[MAP_B_N], gemm->maps[MAP_B_K],
                              gemm->n);
}

#define ARGUMENTS                                                                                  \
    GEMM_OUTPUT_ARGUMENTS(gemm), GEMM_TILE_ARGUMENTS(gemm, tiling, pass),                          \
        GEMM_OPERAND_ARGUMENTS(gemm, choice), .PHASED = gemm->is_phase

static void launch_pass(Call *call, const Gemm *gemm, const GemmTiling *tiling, int64_t pass,
                        const void *data)
{
    const GpuChoice *choice = data;
    const GpuTile *tile = choice->tile;
    DataType dtype = gemm->problem.b.dtype;
    Work work = gemm_work(gemm, tiling);
    if (tile->method == BY_SLABS) {
        launch_gemm_gpu(call, dtype, work,
                        &(GemmGpuArgs){ARGUMENTS, SLAB_ARGUMENTS(tile), SUM_ARGUMENTS(tile)});
    } else if (tile->method == BY_IMAGES) {
        launch_gemm_gpu_images(
            call, dtype, work,
            &(GemmGpuImagesArgs){ARGUMENTS, SLAB_ARGUMENTS(tile), SUM_ARGUMENTS(tile)});
    } else if (tile->method == BY_REGISTERS) {
        launch_gemm_gpu_registers(call, dtype, work,
                                  &(GemmGpuRegistersArgs){ARGUMENTS, SUM_ARGUMENTS(tile)});
    } else if (tile->method == BY_FEW_ROWS) {
        launch_gemm_gpu_rows(call, dtype, work, &(GemmGpuRowsArgs){ARGUMENTS});
    } else if (tile->method == BY_BLOCKS) {
        launch_gemm_gpu_blocks(
            call, dtype, work,
            &(GemmGpuBlocksArgs){ARGUMENTS,
                                 .MULTIPLIES_BLOCKS = call->device->info.multiplies_blocks,
                                 .SUBGROUP = call->device->info.block_subgroup});
    } else {
        MatrixLayout layout = gpu_tile_layout(call, gemm, tile, has_quads_along_k(choice->a_fetch),
                                              has_quads_along_k(choice->b_fetch));
        work.uses_matrix_units = true;
        if (tile->method == BY_MATRICES)
            launch_gemm_gpu_matrices(
                call, dtype, work,
                &(GemmGpuMatricesArgs){ARGUMENTS, SLAB_ARGUMENTS(tile), MATRIX_ARGUMENTS(layout)});
        else
            launch_gemm_gpu_team_matrices(
                call, dtype, work,
                &(GemmGpuTeamMatricesArgs){ARGUMENTS, SLAB_ARGUMENTS(tile),
                                           MATRIX_ARGUMENTS(layout),
                                           .IN_PLACE = are_plain_matrices(gemm, choice)});
    }
}

static GpuChoice choose(Call *call, Gemm *gemm)
{
    bool is_generic;
    const GpuTile *tile = gpu_tile_for(call, gemm, &is_generic);
    if (gpu_tile_turns(gemm, tile))
        *gemm = gemm_transposed(gemm);
    gemm->bounds_both = is_generic && !gemm_has_plain_depth(gemm);
    GpuChoice choice = {tile, tile->method == BY_REGISTERS ? FETCH_ROWS : FETCH_DEPTH, FETCH_ROWS};
    if (!is_generic)
        choose_fetches(gemm, &choice);
    return choice;
}

void gemm_gpu_shape(Call *call, const Gemm *given)
{
    /* Neighbouring invocations write along n. */
    Gemm gemm = gemm_is_along_n(given) ? *given : gemm_transposed(given);
    GpuChoice choice = choose(call, &gemm);
    GemmTiling tiling = gpu_tile_tiling(call, &gemm, choice.tile);
    gemm_make_maps(call, &gemm);
    gemm_run_passes(call, &gemm, &tiling, launch_pass, &choice);
}

/* The choice is made for the first as if the others were more batches of it. */
bool gemm_gpu_phases(Call *call, Gemm *phases, int count)
{
    bool is_along_n = gemm_is_along_n(phases);
    for (Gemm *phase = phases; phase < phases + count; phase++) {
        *phase = is_along_n ? *phase : gemm_transposed(phase);
        phase->is_phase = true;
        if (phase->k == 0)
            return false;
    }
    Gemm all = *phases;
    all.batches *= count;
    GpuChoice choice = choose(call, &all);
    for (Gemm *phase = phases; phase < phases + count; phase++) {
        GpuChoice own = choice;
        phase->bounds_both = all.bounds_both;
        if (!all.bounds_both)
            choose_fetches(phase, &own);
        /* Single elements can be fetched either way. */
        if ((is_by_vectors(choice.a_fetch) && own.a_fetch != choice.a_fetch) ||
            (is_by_vectors(choice.b_fetch) && own.b_fetch != choice.b_fetch) ||
            !gpu_tile_fits(call, phase, choice.tile))
            return false;
        all.m = MAX(all.m, phase->m);
        all.n = MAX(all.n, phase->n);
        all.k = MAX(all.k, phase->k);
    }
    GemmTiling tiling = gpu_tile_tiling(call, &all, choice.tile);
    /* With k split, each would keep the device busier by itself. */
    if (tiling.splits * tiling.passes > 1 || !gemm_make_phase_maps(call, phases, count))
        return false;
    tiling.splits = count;
    launch_pass(call, phases, &tiling, 0, &choice);
    return true;
}
