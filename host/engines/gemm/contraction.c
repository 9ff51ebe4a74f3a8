#include "engines/gemm/contraction_plan.h"

#include "engines/reduce/reduction.h"

void contraction_add(Contraction *contraction, ContractionAxis axis, Level level)
{
    Nest *nest = &contraction->axes[axis];
    if (level.extent != 1)
        nest->levels[nest->count++] = level;
}

Contraction contraction_of_matrices(Matrix c, Matrix a, Matrix b, int64_t m, int64_t n, int64_t k)
{
    Contraction contraction = {.a = a.span,
                               .b = b.span,
                               .c = c.span,
                               .a_offset = a.offset,
                               .b_offset = b.offset,
                               .c_offset = c.offset};
    contraction_add(&contraction, AXIS_M, (Level){m, {a.row_stride, 0, c.row_stride, 0}});
    contraction_add(&contraction, AXIS_N, (Level){n, {0, b.column_stride, c.column_stride, 1}});
    contraction_add(&contraction, AXIS_K, (Level){k, {a.column_stride, b.row_stride, 0, 0}});
    return contraction;
}

DataType contraction_a_type(const Call *call, DataType dtype)
{
    return device_is_cpu_shaped(call) ? dtype_real(dtype) : dtype;
}

bool contraction_takes_bounds(const Call *call, int64_t batches, int64_t n)
{
    return !device_is_cpu_shaped(call) && (batches == 1 || n > MAX_THIN_WIDTH);
}

/* Takes a dense a times a single column. */
static bool gemm_by_vector(Call *call, Gemm gemm)
{
    const Contraction *problem = &gemm.problem;
    Nest rows = gemm_levels(&gemm, AXIS_M, OPERAND_A),
         depth = gemm_levels(&gemm, AXIS_K, OPERAND_A);
    Nest vector = gemm_levels(&gemm, AXIS_K, OPERAND_B);
    if (gemm.n != 1 || gemm.batches != 1 || rows.count > 1 || depth.count != 1 ||
        vector.count != 1 || problem->a.dtype != problem->b.dtype)
        return false;
    int64_t row_stride = rows.levels[0].strides[OPERAND_A],
            k_stride = depth.levels[0].strides[OPERAND_A];
    bool by_rows = k_stride == 1 && (gemm.m == 1 || row_stride == gemm.k);
    if (!by_rows && (row_stride != 1 || k_stride != gemm.m))
        return false;
    AxisView view = by_rows ? (AxisView){gemm.m, gemm.k, 1} : (AxisView){1, gemm.k, gemm.m};
    Reduction stage = reduction_begin(call, REDUCE_SUM, problem->a.dtype, view);
    launch_gemm_vector(call, problem->a.dtype, stage.work,
                       &(GemmVectorArgs){REDUCTION_ARGUMENTS(stage), .matrix = problem->a,
                                         .vector = problem->b, .matrix_offset = problem->a_offset,
                                         .vector_offset = problem->b_offset,
                                         .vector_stride = vector.levels[0].strides[OPERAND_B]});
    gemm_make_maps(call, &gemm);
    gemm_finish(call, &gemm, reduction_finish(call, &stage), 1);
    return true;
}

/* Many short ones are better done directly. */
static bool is_matrix_by_vector(const Gemm *gemm)
{
    enum {
        LONG_DEPTH = 64
    };
    return (gemm->m == 1 || gemm->n == 1) && gemm_has_plain_depth(gemm) &&
           (gemm->batches == 1 || gemm->k >= LONG_DEPTH);
}

void contract(Call *call, const Contraction *contraction)
{
    Gemm gemm = gemm_describe(contraction);
    if (!call_ok(call) || gemm.batches * gemm.m * gemm.n == 0)
        return;
    ScratchMark mark = call_mark_scratch(call);
    call_count_multiply_adds(call, (double)(gemm.batches * gemm.m * gemm.n) * (double)gemm.k);
    if (contraction->integers.applies) {
        gemm_of_integers(call, &gemm);
    } else if (gemm.k == 0) {
        gemm_make_maps(call, &gemm);
        gemm_finish(call, &gemm, (Span){0}, 0);
    } else if (span_present(contraction->packed_b)) {
        gemm_cpu_shape(call, &gemm);
    } else if (device_is_cpu_shaped(call)) {
        if (!gemm_by_vector(call, gemm.n == 1 ? gemm : gemm_transposed(&gemm)) &&
            !gemm_directly(call, &gemm) && !gemm_by_library(call, &gemm))
            gemm_cpu_shape(call, &gemm);
    } else if (contraction->bounds.guards || is_matrix_by_vector(&gemm) ||
               (!gemm_directly(call, &gemm) && !gemm_by_library(call, &gemm))) {
        gemm_gpu_shape(call, &gemm);
    }
    call_rewind_scratch(call, mark);
}

void contract_together(Call *call, const Contraction *contractions, int count)
{
    Gemm phases[CONTRACTIONS_AT_ONCE];
    int busy = 0;
    double multiply_adds = 0;
    for (int i = 0; i < count; i++) {
        Gemm *gemm = &phases[busy];
        *gemm = gemm_describe(&contractions[i]);
        multiply_adds += (double)(gemm->batches * gemm->m * gemm->n) * (double)gemm->k;
        busy += gemm->batches * gemm->m * gemm->n > 0;
    }
    ScratchMark mark = call_mark_scratch(call);
    if (call_ok(call) && busy > 1 && contraction_takes_bounds(call, phases->batches, phases->n) &&
        gemm_gpu_phases(call, phases, busy))
        call_count_multiply_adds(call, multiply_adds);
    else
        for (int i = 0; i < count; i++)
            contract(call, &contractions[i]);
    call_rewind_scratch(call, mark);
}
