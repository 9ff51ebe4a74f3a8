#ifndef CONFORM_NORMALIZATION_REFERENCE_H
#define CONFORM_NORMALIZATION_REFERENCE_H

#include "array.h"

/* Batch, group, instance, layer and RMS norm alike. The input is seen in the shape `view`. Bit n of
 * `reduced` is set if a statistic is taken over its axis n, and of `varying` if scale and bias
 * differ along it. */
typedef struct {
    Array *input, *scale, *bias; /* the last two may be NULL */
    Array *mean, *variance;      /* constants to normalise by, or NULL */
    int rank;
    int64_t view[POLYOP_MAX_DIMS + 1];
    unsigned reduced, varying;
    PolyopShape statistic_shape, parameter_shape;
    double epsilon;
    bool is_rms; /* the mean counts as 0 */
} Norm;

typedef struct {
    Array *mean, *variance;
} Moments;

typedef struct {
    Array *scale, *bias, *input;
} NormGradients;

/* The statistics that the input is normalised by. */
Moments reference_norm_moments(const Norm *norm);

/* Batch norm's running statistics after a step; either old one may be NULL. */
Moments reference_running_moments(const Norm *norm, Moments old, double momentum);

Array *reference_norm(const Norm *norm);
NormGradients reference_norm_backward(const Norm *norm, const Array *grad_out);

#endif
