/* polyop_packed_linear with a chain on its results, for models. */
#ifndef POLYOP_OPS_QUANTIZED_PACKED_H
#define POLYOP_OPS_QUANTIZED_PACKED_H

#include "ops/elementwise/fused.h"

#include <polyop/packed.h>

/* What it takes beside a Fused, whose second factor is the weights. */
typedef struct {
    Tensor scales, zero_points, norm_scale;
    PolyopPackedOptions options;
} Packing;

Status fused_packed_linear(const Fused *job, const Packing *packing, Tensor *output);

#endif
