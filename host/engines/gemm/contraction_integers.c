/* Products of 8-bit integers; see shaders/gemm/integers.inc. */
#include "engines/gemm/contraction_gpu_tiles.h"

#include "base/numbers.h"
#include "core/exec/derived.h"
#include "engines/gemm/quantization.h"
#include "kernels/gemm_integer_matrices.h"
#include "kernels/gemm_integers.h"
#include "kernels/gemm_integers_cpu.h"

enum {
    ONES = 0x01010101,
    CPU_SLAB_WORDS = 64,
    CPU_BLOCK_ROWS = 96,
    CPU_BLOCK_VECTORS = 16
};

#define OUTPUT_ARGUMENTS                                                                           \
    GEMM_ADDRESS_ARGUMENTS(gemm),                                                                  \
        QUANTIZATION_ARGUMENTS(&gemm->problem.integers, gemm->problem.bias, gemm->problem.c),      \
        .row_sums = gemm->problem.integers.row_sums,                                               \
        .column_sums = gemm->problem.integers.column_sums, .depth = 4 * gemm->k
#define ARGUMENTS                                                                                  \
    OUTPUT_ARGUMENTS, GEMM_TILE_ARGUMENTS(gemm, tiling, pass), GEMM_OPERAND_ARGUMENTS(gemm, choice)

static Span as_unsigned(Span sums)
{
    return (Span){sums.range, TYPE_UINT32};
}

void gemm_finish_integers(Call *call, const Gemm *gemm, Span partials, int64_t splits)
{
    int64_t vectors = ceil_div(gemm->n, device_lanes(call, TYPE_FLOAT32));
    launch_gemm_integer_finish(
        call, TYPE_FLOAT32, work_items(gemm->batches * gemm->m * vectors),
        &(GemmIntegerFinishArgs){OUTPUT_ARGUMENTS, .partials = as_unsigned(partials),
                                 .vectors = vectors, .lines = gemm->m, .splits = splits,
                                 .c_split_stride = gemm->batches * gemm->m * gemm->n});
}

static void launch_pass(Call *call, const Gemm *gemm, const GemmTiling *tiling, int64_t pass,
                        const void *data)
{
    const GpuChoice *choice = data;
    const GpuTile *tile = choice->tile;
    /* See shaders/lib/bytes.inc. */
    uint32_t dots = (uint32_t)call->device->info.dot_products +
                    (call->device->info.properties.backend == POLYOP_BACKEND_OPENCL);
    Work work = gemm_work(gemm, tiling);
    if (device_has_wide_invocations(call)) {
        launch_gemm_integers_cpu(
            call, TYPE_FLOAT32, work,
            &(GemmIntegersCpuArgs){ARGUMENTS, .OWN_ROWS = tile->own_m,
                                   .OWN_VECTORS = tile->own_n / device_lanes(call, TYPE_FLOAT32)});
    } else if (tile->method == BY_SLABS) {
        launch_gemm_integers(call, TYPE_FLOAT32, work,
                             &(GemmIntegersArgs){ARGUMENTS, SLAB_ARGUMENTS(tile),
                                                 SUM_ARGUMENTS(tile), .DOT_PRODUCTS = dots});
    } else if (tile->method == BY_MATRICES) {
        MatrixLayout layout = gpu_tile_layout(call, gemm, tile, true, true);
        work.uses_matrix_units = true;
        launch_gemm_integer_matrices(
            call, TYPE_FLOAT32, work,
            &(GemmIntegerMatricesArgs){ARGUMENTS, SLAB_ARGUMENTS(tile), MATRIX_ARGUMENTS(layout)});
    } else {
        launch_gemm_integer_rows(
            call, TYPE_FLOAT32, work,
            &(GemmIntegerRowsArgs){ARGUMENTS, .OWN_ROWS = tile->own_m, .DOT_PRODUCTS = dots});
    }
}

static GemmFetch fetch_of(const Gemm *gemm, ContractionOperand operand, int64_t words)
{
    return gemm_has_vectors(gemm, operand, AXIS_K, words) ? FETCH_DEPTH_VECTORS : FETCH_ROWS;
}

/* This kernel takes the zero points off by itself. */
static void run_on_cpu(Call *call, const Gemm *gemm)
{
    uint32_t lanes = (uint32_t)device_lanes(call, TYPE_FLOAT32);
    GpuTile tile = {
        .m = CPU_BLOCK_ROWS, .n = CPU_BLOCK_VECTORS * lanes, .own_m = 6, .own_n = 2 * lanes};
    int64_t blocks = gemm->batches * ceil_div(gemm->m, tile.m) * ceil_div(gemm->n, tile.n);
    if (blocks < device_parallelism(call))
        tile.n /= 4;
    GemmTiling tiling = {.m_tiles = ceil_div(gemm->m, tile.m),
                         .n_tiles = ceil_div(gemm->n, tile.n)};
    gemm_split_k(call, gemm, 1, CPU_SLAB_WORDS, 1, &tiling);
    gemm_run_passes(
        call, gemm, &tiling, launch_pass,
        &(GpuChoice){&tile, fetch_of(gemm, OPERAND_A, lanes), fetch_of(gemm, OPERAND_B, lanes)});
}

static void run_on_gpu(Call *call, const Gemm *gemm)
{
    bool is_small;
    GpuChoice choice = {gpu_tile_for(call, gemm, &is_small), fetch_of(gemm, OPERAND_A, 4),
                        fetch_of(gemm, OPERAND_B, 4)};
    if (is_small || choice.a_fetch != choice.b_fetch)
        choice.a_fetch = choice.b_fetch = FETCH_ROWS;
    GemmTiling tiling = gpu_tile_tiling(call, gemm, choice.tile);
    gemm_run_passes(call, gemm, &tiling, launch_pass, &choice);
}

/* Sums one operand along k, as its product with ones: zeros whose lowest bits are flipped. */
static void sum_along_k(Call *call, const Gemm *whole, ContractionOperand operand, Span sums)
{
    bool is_a = operand == OPERAND_A;
    ContractionOperand other = is_a ? OPERAND_B : OPERAND_A;
    const Quantization *integers = &whole->problem.integers;
    Gemm gemm = {whole->problem, whole->batches, is_a ? whole->m : 1, is_a ? 1 : whole->n,
                 .k = whole->k};
    Contraction *problem = &gemm.problem;
    problem->integers = (Quantization){.applies = true, .a_flips = ONES, .b_flips = ONES};
    if (is_a) {
        problem->integers.a_flips = integers->a_flips;
        problem->integers.a_zero = integers->a_zero;
    } else {
        problem->integers.b_flips = integers->b_flips;
    }
    problem->c = (Span){sums.range, TYPE_INT32};
    problem->bias = (Span){0};
    problem->c_offset = *(is_a ? &problem->b_offset : &problem->a_offset) = 0;
    problem->bounds.guards *= is_a;
    problem->axes[is_a ? AXIS_N : AXIS_M] = (Nest){0};
    int64_t strides[2] = {1, 1}; /* of the sums, and of the ones */
    for (int axis = AXIS_COUNT - 1; axis >= 0; axis--) {
        for (int i = 0; i < problem->axes[axis].count; i++) {
            Level *level = &problem->axes[axis].levels[i];
            level->strides[OPERAND_C] = axis == AXIS_K ? 0 : strides[0];
            level->strides[other] = axis == AXIS_K ? strides[1] : 0;
            level->strides[OPERAND_POSITION] *= is_a;
            strides[axis == AXIS_K] *= level->extent;
        }
    }
    call_zero(call, *(is_a ? &problem->b : &problem->a) = call_scratch(call, TYPE_FLOAT32, gemm.k));
    gemm_make_maps(call, &gemm);
    run_on_gpu(call, &gemm);
}

/* Those of a weight are kept with it. */
static Span column_sums(Call *call, const Gemm *gemm)
{
    uint64_t key = key_with('S', gemm->problem.b_offset);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const Nest *nest = &gemm->problem.axes[axis];
        for (int i = 0; axis != AXIS_M && i < nest->count; i++)
            key = key_with(key_with(key_with(key, axis), nest->levels[i].extent),
                           nest->levels[i].strides[OPERAND_B]);
    }
    bool is_filled;
    Span sums =
        call_derived(call, gemm->problem.b, key, TYPE_UINT32, gemm->batches * gemm->n, &is_filled);
    if (!is_filled)
        sum_along_k(call, gemm, OPERAND_B, sums);
    return sums;
}

void gemm_of_integers(Call *call, const Gemm *given)
{
    Gemm gemm = *given;
    Quantization *integers = &gemm.problem.integers;
    bool needs_sums = gemm.k > 0 && !device_has_wide_invocations(call);
    if (needs_sums && (integers->a_flips || span_present(integers->a_zero)))
        integers->column_sums = column_sums(call, given);
    if (needs_sums && (integers->b_flips || span_present(integers->b_zero))) {
        integers->row_sums = call_scratch(call, TYPE_UINT32, gemm.batches * gemm.m);
        sum_along_k(call, given, OPERAND_A, integers->row_sums);
    }
    gemm_make_maps(call, &gemm);
    if (gemm.k == 0)
        gemm_finish_integers(call, &gemm, (Span){0}, 0);
    else if (needs_sums)
        run_on_gpu(call, &gemm);
    else
        run_on_cpu(call, &gemm);
}
