#include "engines/gemm/contraction_plan.h"

#include "base/numbers.h"

#include <stdlib.h>

enum {
    MAX_SPLITS = 256,
    MAX_PARTIAL_ELEMENTS = 8 << 20,
    MIN_K_SHARE = 256,
    MAX_K_SHARE = 16384,
    /* A driver that counts loop iterations may unroll none of the inner loops. */
    ITERATIONS_PER_K = 64
};

/* Innermost first. */
static void sort_levels(Nest *nest, ContractionOperand by)
{
    for (int i = 1; i < nest->count; i++) {
        Level level = nest->levels[i];
        int place = i;
        for (; place > 0 && llabs(nest->levels[place - 1].strides[by]) > llabs(level.strides[by]);
             place--)
            nest->levels[place] = nest->levels[place - 1];
        nest->levels[place] = level;
    }
}

/* A batch along which one operand does not change is just more rows or columns of the other. */
static void fold_broadcast_batches(Contraction *problem)
{
    Nest batches = problem->axes[AXIS_BATCH];
    problem->axes[AXIS_BATCH].count = 0;
    for (int i = 0; i < batches.count; i++) {
        Level level = batches.levels[i];
        ContractionAxis axis = AXIS_BATCH;
        if (level.strides[OPERAND_BIAS] == 0 && level.strides[OPERAND_B] == 0)
            axis = AXIS_M;
        else if (level.strides[OPERAND_BIAS] == 0 && level.strides[OPERAND_A] == 0)
            axis = AXIS_N;
        contraction_add(problem, axis, level);
    }
}

Gemm gemm_describe(const Contraction *contraction)
{
    Gemm gemm = {.problem = *contraction};
    Nest *axes = gemm.problem.axes;
    if (!span_present(contraction->bias))
        gemm.problem.bias.dtype = contraction->c.dtype;
    fold_broadcast_batches(&gemm.problem);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        sort_levels(&axes[axis], axis == AXIS_K ? OPERAND_A : OPERAND_C);
    gemm.batches = nest_length(&axes[AXIS_BATCH]);
    gemm.m = nest_length(&axes[AXIS_M]);
    gemm.n = nest_length(&axes[AXIS_N]);
    gemm.k = nest_length(&axes[AXIS_K]);
    return gemm;
}

Gemm gemm_transposed(const Gemm *gemm)
{
    const Contraction *old = &gemm->problem;
    Gemm result = {
        .problem = *old, .batches = gemm->batches, .m = gemm->n, .n = gemm->m, .k = gemm->k};
    Contraction *problem = &result.problem;
    problem->a = old->b;
    problem->b = old->a;
    problem->b_is_weight = false;
    problem->bounds.operand = old->bounds.operand == OPERAND_A ? OPERAND_B : OPERAND_A;
    problem->a_offset = old->b_offset;
    problem->b_offset = old->a_offset;
    problem->axes[AXIS_M] = old->axes[AXIS_N];
    problem->axes[AXIS_N] = old->axes[AXIS_M];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        for (int i = 0; i < problem->axes[axis].count; i++) {
            int64_t *strides = problem->axes[axis].levels[i].strides, a_stride = strides[OPERAND_A];
            strides[OPERAND_A] = strides[OPERAND_B];
            strides[OPERAND_B] = a_stride;
        }
    }
    return result;
}

Nest gemm_levels(const Gemm *gemm, ContractionAxis axis, ContractionOperand operand)
{
    const Nest *nest = &gemm->problem.axes[axis];
    Nest merged = {0};
    for (int i = 0; i < nest->count; i++) {
        Level level = nest->levels[i], *last = &merged.levels[MAX(merged.count - 1, 0)];
        if (operand != gemm->problem.bounds.operand)
            level.strides[OPERAND_POSITION] = 0;
        if (merged.count > 0 && level.strides[operand] == last->strides[operand] * last->extent &&
            level.strides[OPERAND_POSITION] == last->strides[OPERAND_POSITION] * last->extent)
            last->extent *= level.extent;
        else
            merged.levels[merged.count++] = level;
    }
    return merged;
}

GemmDepth gemm_depth(const Gemm *gemm, ContractionOperand operand)
{
    const Bounds *bounds = &gemm->problem.bounds;
    if (gemm->bounds_both || (bounds->guards && bounds->operand == operand))
        return DEPTH_BOUNDED;
    return gemm->is_phase || gemm_levels(gemm, AXIS_K, operand).count > 1 ? DEPTH_NESTED
                                                                          : DEPTH_PLAIN;
}

int64_t gemm_step(const Gemm *gemm, ContractionAxis axis, ContractionOperand operand)
{
    const Nest *nest = &gemm->problem.axes[axis];
    return nest->count ? llabs(nest->levels[0].strides[operand]) : INT64_MAX;
}

bool gemm_is_along_n(const Gemm *gemm)
{
    return gemm->problem.integers.applies ||
           gemm_step(gemm, AXIS_N, OPERAND_C) <= gemm_step(gemm, AXIS_M, OPERAND_C);
}

bool gemm_has_vectors(const Gemm *gemm, ContractionOperand operand, ContractionAxis along,
                      int64_t length)
{
    bool aligned =
        (operand == OPERAND_A ? gemm->problem.a_offset : gemm->problem.b_offset) % length == 0;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        Nest nest = gemm_levels(gemm, (ContractionAxis)axis, operand);
        bool is_along = axis == (int)along;
        if (is_along)
            aligned &= nest.levels[0].strides[operand] == 1 &&
                       nest.levels[0].extent % length == 0 &&
                       nest.levels[0].strides[OPERAND_POSITION] == 0;
        for (int i = is_along; i < nest.count; i++)
            aligned &= nest.levels[i].strides[operand] % length == 0;
    }
    return aligned;
}

uint32_t gemm_flags(const Gemm *gemm)
{
    bool bias_along_n = gemm->maps[MAP_BIAS_N] != 0 || (gemm->tabled_maps >> MAP_BIAS_N & 1);
    return gemm->tabled_maps | (gemm->problem.accumulate ? GEMM_FLAG_ACCUMULATE : 0) |
           (bias_along_n ? GEMM_FLAG_BIAS_ALONG_N : 0);
}

void gemm_split_k(const Call *call, const Gemm *gemm, int64_t wanted_splits, int64_t slab,
                  int64_t slices, GemmTiling *tiling)
{
    uint32_t loop_limit = call->device->info.max_loop_iterations;
    int64_t max_share =
        slices * (loop_limit ? round_up(loop_limit / ITERATIONS_PER_K, slab) : MAX_K_SHARE);
    int64_t splits = MAX(MIN(wanted_splits, gemm->k / MIN_K_SHARE), ceil_div(gemm->k, max_share));
    splits = clamp(splits, 1,
                   MIN(MAX_SPLITS, MAX_PARTIAL_ELEMENTS / (gemm->batches * gemm->m * gemm->n)));
    tiling->passes = ceil_div(gemm->k, splits * max_share);
    tiling->k_share = round_up(ceil_div(gemm->k, splits * tiling->passes), slab);
    tiling->splits = MIN(splits, ceil_div(gemm->k, tiling->k_share));
}

Gemm gemm_into_partials(Call *call, const Gemm *gemm, int64_t splits)
{
    Gemm target = *gemm;
    Contraction *problem = &target.problem;
    const Quantization *integers = &gemm->problem.integers;
    problem->integers = (Quantization){integers->applies, integers->a_flips, integers->b_flips,
                                       .a_zero = integers->a_zero, .b_zero = integers->b_zero};
    problem->c = call_scratch(call, integers->applies ? TYPE_INT32 : dtype_real(problem->b.dtype),
                              splits * gemm->batches * gemm->m * gemm->n);
    problem->c_offset = 0;
    problem->bias = problem->residual = (Span){0};
    problem->accumulate = false;
    problem->activation = (Activation){0};
    problem->chain = NULL;
    bool along_n = gemm_is_along_n(gemm);
    target.maps[MAP_C_BATCH] = (uint32_t)(gemm->m * gemm->n);
    target.maps[MAP_C_M] = along_n ? (uint32_t)gemm->n : 1;
    target.maps[MAP_C_N] = along_n ? 1 : (uint32_t)gemm->m;
    target.tabled_maps &= ~(1u << MAP_C_BATCH | 1u << MAP_C_M | 1u << MAP_C_N);
    return target;
}

void gemm_finish(Call *call, const Gemm *gemm, Span partials, int64_t splits)
{
    DataType real = dtype_real(gemm->problem.c.dtype);
    bool along_n = gemm_is_along_n(gemm);
    int64_t lines = along_n ? gemm->m : gemm->n;
    int64_t vectors = ceil_div(along_n ? gemm->n : gemm->m, device_lanes(call, real));
    Work work = {.items = gemm->batches * lines * vectors, .twin = gemm->problem.chain};
    launch_gemm_finish(call, real, work,
                       &(GemmFinishArgs){GEMM_OUTPUT_ARGUMENTS(gemm), .partials = partials,
                                         .vectors = vectors, .lines = lines, .splits = splits,
                                         .along_n = along_n,
                                         .split_stride = gemm->batches * gemm->m * gemm->n});
}

void gemm_run_passes(Call *call, const Gemm *gemm, const GemmTiling *tiling, GemmPass launch_pass,
                     const void *choice)
{
    ActivationKind activation = gemm->problem.activation.kind;
    if (tiling->splits * tiling->passes == 1 &&
        (activation < ACTIVATION_SIGMOID || activation == ACTIVATION_GELU ||
         !device_is_cpu_shaped(call))) {
        launch_pass(call, gemm, tiling, 0, choice);
        return;
    }
    Gemm target = gemm_into_partials(call, gemm, tiling->splits);
    for (int64_t pass = 0; pass < tiling->passes; pass++) {
        target.problem.accumulate = pass > 0;
        launch_pass(call, &target, tiling, pass, choice);
    }
    (gemm->problem.integers.applies ? gemm_finish_integers
                                    : gemm_finish)(call, gemm, target.problem.c, tiling->splits);
}
