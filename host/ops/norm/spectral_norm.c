/* Spectral norm. Its products of a matrix and a vector are bound by memory, so they are reductions.
 */
#include "kernels/spectral_norm.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/elementwise/arithmetic.h"
#include "engines/reduce/reduction.h"
#include "ops/norm/vector_norm.h"

#include <math.h>
#include <polyop/normalization.h>

enum {
    MAX_ITERATIONS = 10000
};

typedef struct {
    Span elements;
    int64_t rows, columns;
    bool transposed; /* stored column by column */
} Matrix;

static Matrix matrix_along(Call *call, Tensor weight, int axis)
{
    AxisView view = shape_around(&weight->shape, axis);
    Matrix matrix = {span_of(weight), view.axis, view.outer * view.inner, view.inner == 1};
    if (view.outer == 1 || view.inner == 1)
        return matrix;
    Walk walk = walk_over(&(Shape){.ndim = 3, .dims = {view.axis, view.outer, view.inner}});
    walk.strides[1][0] = view.inner;
    walk.strides[1][1] = view.axis * view.inner;
    walk.strides[1][2] = 1;
    matrix.elements = call_scratch(call, weight->dtype, weight->count);
    walk_copy(call, &walk, matrix.elements, span_of(weight), 1);
    return matrix;
}

static Matrix transpose(Matrix matrix)
{
    return (Matrix){matrix.elements, matrix.columns, matrix.rows, !matrix.transposed};
}

static Span multiply(Call *call, Matrix matrix, Span vector)
{
    AxisView view = matrix.transposed ? (AxisView){1, matrix.columns, matrix.rows}
                                      : (AxisView){matrix.rows, matrix.columns, 1};
    Reduction stage = reduction_begin(call, REDUCE_SUM, matrix.elements.dtype, view);
    launch_weighted_sums(
        call, matrix.elements.dtype, stage.work,
        &(WeightedSumsArgs){REDUCTION_ARGUMENTS(stage), .x = matrix.elements, .weights = vector});
    return reduction_finish(call, &stage);
}

/* Returns the product, and stores its direction. */
static Span step(Call *call, Matrix matrix, Span vector, double epsilon, Span direction)
{
    Span product = multiply(call, matrix, vector);
    vector_norm_run(call, (VectorNorm){.p = 2, .added = epsilon}, (AxisView){1, matrix.rows, 1},
                    product, (Span){0}, direction);
    return product;
}

static Span largest_singular_value(Call *call, Matrix matrix, int iterations, double epsilon)
{
    DataType real = dtype_real(matrix.elements.dtype);
    Span u = call_scratch(call, real, matrix.rows), v = call_scratch(call, real, matrix.columns);
    launch_spectral_start(call, real, work_items(matrix.rows), &(SpectralStartArgs){.start = u});
    ScratchMark mark = call_mark_scratch(call);
    Matrix product = {.elements.dtype = real, .rows = 1, .columns = matrix.rows};
    for (int i = 0; i < iterations && call_ok(call); i++) {
        call_rewind_scratch(call, mark);
        step(call, transpose(matrix), u, epsilon, v);
        product.elements = step(call, matrix, v, epsilon, u);
    }
    return multiply(call, product, u);
}

Status op_spectral_norm(Tensor weight, int axis, int num_iters, double epsilon, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "weight", weight, TYPES_FLOATING) ||
        !check_rank(&call, STATUS_INVALID_ARGUMENT, "weight", weight, 1, POLYOP_MAX_DIMS))
        return call_end(&call);
    axis = check_axis(&call, STATUS_INVALID_ARGUMENT, "axis", axis, weight->shape.ndim);
    check_between(&call, "num_iters", num_iters, 1, MAX_ITERATIONS);
    check_between(&call, "epsilon", epsilon, 0, INFINITY);
    Span result = call_output(&call, "output", output, weight->dtype, weight->shape);
    if (span_present(result)) {
        Span sigma =
            largest_singular_value(&call, matrix_along(&call, weight, axis), num_iters, epsilon);
        arithmetic_run(&call, ARITHMETIC_DIV, (Operand){result, .shape = &weight->shape},
                       operand_of(weight), (Operand){sigma, .shape = &(Shape){0}}, (Operand){0});
    }
    return call_end(&call);
}
