/* Layer norm or RMS norm, for models. */
#ifndef POLYOP_OPS_NORM_LAYER_NORM_H
#define POLYOP_OPS_NORM_LAYER_NORM_H

#include "core/exec/measure.h"

typedef struct {
    Tensor input, scale, bias;
    double epsilon;
    int first_axis;
    bool is_centred;
    Tensor residual; /* only if it is not, and then there is no bias */
    Measure measure;
} RowNorm;

Status normalize_rows(const RowNorm *job, Tensor *output);

#endif
