/* How attention is cut for matrix units, in both directions; see shaders/attention/matrices.inc. */
#ifndef POLYOP_ENGINES_ATTENTION_MATRICES_H
#define POLYOP_ENGINES_ATTENTION_MATRICES_H

#include "engines/attention/attention.h"

typedef struct {
    MatrixUnits units;
    uint32_t team, rows, keys, depth, columns, terms;
} MatrixTiling;

/* For lines up to `depth` long, and results up to `width` wide. `line_quads` is the shared memory
 * that the kernel adds for each of its rows. False if the device or the problem does not suit it.
 */
bool matrix_tiling(const Call *call, const Attention *problem, const KernelInfo *kernel,
                   int64_t depth, int64_t width, uint32_t line_quads, MatrixTiling *tiling);

#define MATRIX_TILING_ARGUMENTS(tiling)                                                            \
    .MATRIX_M = (tiling).units.m, .MATRIX_N = (tiling).units.n, .MATRIX_K = (tiling).units.k,      \
    .ROWS = (tiling).rows, .KEYS = (tiling).keys, .DEPTH = (tiling).depth,                         \
    .COLUMNS = (tiling).columns, .TERMS = (tiling).terms

#endif
