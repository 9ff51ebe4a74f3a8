#ifndef CONFORM_POOLING_REFERENCE_H
#define CONFORM_POOLING_REFERENCE_H

#include "array.h"

/* If adaptive, size is the output's. */
typedef struct {
    int rank;
    bool maximum, ceil_mode, exclusive, adaptive;
    int size[3], stride[3], dilation[3], padding[3][2];
} PoolSettings;

PolyopShape reference_pooled_shape(const PoolSettings *settings, PolyopShape input);
Array *reference_pool(const PoolSettings *settings, const Array *input);
Array *reference_pool_backward(const PoolSettings *settings, const Array *grad_out,
                               const Array *input);

#endif
