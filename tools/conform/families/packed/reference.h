#ifndef CONFORM_PACKED_REFERENCE_H
#define CONFORM_PACKED_REFERENCE_H

#include "array.h"

#include <polyop/packed.h>

/* Any but the weights may be NULL. */
typedef struct {
    Array *weights, *scales, *zero_points, *input, *bias, *residual, *norm_scale;
    PolyopPackedOptions options;
} PackedProblem;

Array *reference_packed_linear(const PackedProblem *p);
Array *reference_packed_gather(const PackedProblem *p, const Array *indices);

#endif
