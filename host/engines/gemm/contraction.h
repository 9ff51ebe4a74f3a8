/* The GEMM engine: c[batch][m][n] = sum over k of a[batch][m][k] b[batch][k][n], plus a bias.
 *
 * Each of the four axes is a nest of levels, and each level has its own stride in every operand. So
 * one description covers transposes, broadcast batches, slices, and every direction, rank and
 * layout of convolution, whose windows are levels that overlap in a. Nothing is rearranged for it:
 * where an axis is more than one stride, a GPU's kernels work its offsets out, and a CPU's look
 * them up in a small table. */
#ifndef POLYOP_ENGINES_GEMM_CONTRACTION_H
#define POLYOP_ENGINES_GEMM_CONTRACTION_H

#include "engines/elementwise/activation.h"
#include "kernels/contraction.h"

typedef enum {
    AXIS_BATCH,
    AXIS_M,
    AXIS_N,
    AXIS_K,
    AXIS_COUNT
} ContractionAxis;

typedef enum {
    OPERAND_A,
    OPERAND_B,
    OPERAND_C,
    OPERAND_BIAS,
    OPERAND_POSITION, /* see Bounds */
    OPERAND_COUNT
} ContractionOperand;

/* Strides count elements, and are 0 in operands that lack the axis. Only b's may be negative. */
typedef struct {
    int64_t extent;
    int64_t strides[OPERAND_COUNT];
} Level;

typedef struct {
    int count;
    Level levels[CONTRACTION_LEVELS];
} Nest;

/* Lets the windows of a convolution reach outside their image, where they read zeros. Only for the
 * GPU shape, and for integers, which read their zero point. A position is a word with a field for
 * each axis that is overreached: its coordinate, plus a guard bit above it, which a negative one
 * clears. An element's is `origin` plus its levels' strides of OPERAND_POSITION. */
typedef struct {
    uint32_t origin, extents, guards; /* no guards, no bounds */
    ContractionOperand operand;
} Bounds;

/* For 8-bit integers, c = (the sum of (a - a_zero)(b - b_zero), plus an int32 bias) a_scale
 * b_scale, plus a floating bias. An int32 c takes no scales; an 8-bit one is that over c_scale,
 * rounded, plus c_zero. Any span may be absent. a has one scale and one zero point; b has one, or
 * one for each element of the bias, present or not.
 *
 * a and b are then words of four values of k, typed as float32, and their offsets and strides and
 * k's extents count words. Nothing else is done to the results, and the bias is along n. */
typedef struct {
    bool applies;
    uint32_t a_flips, b_flips; /* flips_of their types */
    Span a_scale, a_zero, b_scale, b_zero;
    double c_scale;
    int c_zero;
    bool rectifies;
    Span row_sums, column_sums; /* the engine's own */
} Quantization;

static inline uint32_t flips_of(DataType dtype)
{
    return dtype == TYPE_UINT8 ? 0x80808080u : 0;
}

/* a and b have one floating type, but see contraction_a_type. c and the bias, which may be absent,
 * have that type or its `real`. No two results share an element of c, and the bias
 * changes along m or along n, not both. */
typedef struct {
    Span a, b, c, bias;
    int64_t a_offset, b_offset, c_offset;
    bool accumulate;       /* adds to what c holds */
    Span residual;         /* else this is added, if present: it has c's type and addresses */
    bool b_is_weight;      /* it is likely to come again, so its packed form may be kept with it */
    Activation activation; /* applied last. Its c is taken to be half its a */
    const TwinArguments *chain; /* and after that, if not NULL; see engines/elementwise/chain.h */
    Nest axes[AXIS_COUNT];
    Bounds bounds;
    Quantization integers;
    Span packed_b; /* see contraction_keep_b */
} Contraction;

/* Levels may come in any order. An axis with none has length 1. */
void contraction_add(Contraction *contraction, ContractionAxis axis, Level level);

/* Whether a product with so many batches and columns is better off with bounds than with a padded
 * copy. */
bool contraction_takes_bounds(const Call *call, int64_t batches, int64_t n);

/* Its scratch memory is given back before it returns. */
void contract(Call *call, const Contraction *contraction);

/* Products with the same a, b and c, but for their offsets, extents and origins. On a GPU they
 * share a launch where they can. */
enum {
    CONTRACTIONS_AT_ONCE = 16
};
void contract_together(Call *call, const Contraction *contractions, int count);

/* For a finished description that will be run many times while b stays as it is: where kernels
 * want b rearranged, does that once, into scratch memory that the caller gives back. */
void contraction_keep_b(Call *call, Contraction *contraction);

/* For a caller that makes b, and can make packed_b instead: that is `real`, and for each batch
 * [panel][k][this many of n], with any gap after it. 0 if b is not packed. */
int64_t contraction_panel_width(const Call *call, DataType dtype, int64_t n);

/* The type in which the kernels read a. A caller that makes a copy of a anyway saves the engine
 * one by making it in this type. */
DataType contraction_a_type(const Call *call, DataType dtype);

/* Plain matrices, which need only their strides. */
typedef struct {
    Span span;
    int64_t offset, row_stride, column_stride;
} Matrix;

static inline Matrix matrix_dense(Span span, int64_t offset, int64_t columns)
{
    return (Matrix){span, offset, columns, 1};
}

static inline Matrix matrix_transposed(Matrix matrix)
{
    return (Matrix){matrix.span, matrix.offset, matrix.column_stride, matrix.row_stride};
}

/* c[m][n] = a[m][k] b[k][n], with a bias, if one is set, along n. */
Contraction contraction_of_matrices(Matrix c, Matrix a, Matrix b, int64_t m, int64_t n, int64_t k);

#endif
