/* Products with packed weights, as polyop/packed.h describes them. */
#ifndef POLYOP_ENGINES_QUANTIZED_PACKED_H
#define POLYOP_ENGINES_QUANTIZED_PACKED_H

#include "core/exec/call.h"

typedef struct {
    Span values, scales, zero_points;
    int bits; /* 0 for floating values */
    int64_t rows, width, row_bytes, block_size;
} PackedWeights;

/* Rows from first_row on, or those that `picks` names, until the result is full. */
void packed_widen(Call *call, const PackedWeights *weights, int64_t first_row, Span picks,
                  Span result);

typedef struct {
    Span input, norm_scale, bias, residual, output;
    PackedWeights weights;
    int64_t rows;
    double epsilon;
    bool is_gated, may_round;
} Projection;

/* In one kernel, unless it declines. */
bool project_few_rows(Call *call, const Projection *problem);
/* Without the norm. */
void project_many_rows(Call *call, const Projection *problem);

#endif
