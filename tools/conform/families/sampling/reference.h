#ifndef CONFORM_SAMPLING_REFERENCE_H
#define CONFORM_SAMPLING_REFERENCE_H

#include "array.h"

typedef enum {
    NEAREST,
    BILINEAR,
    BICUBIC
} Interpolation;

typedef struct {
    Array *x, *grid;
    Interpolation mode;
} Sampling;

typedef struct {
    Array *y, *grad_x, *grad_grid;
} Sampled;

/* The gradients are zeros if grad_out is NULL. */
Sampled reference_grid_sample(const Sampling *sampling, const Array *grad_out);

Array *reference_affine_grid(const Array *theta, int64_t height, int64_t width);
Array *reference_affine_grid_backward(const Array *grad_out);

#endif
