/* The pooling engine: windows over the three middle axes of [outer, z, y, x, inner]. */
#ifndef POLYOP_ENGINES_POOL_POOLING_PASSES_H
#define POLYOP_ENGINES_POOL_POOLING_PASSES_H

#include "kernels/pooling.h"

/* The padded length and the span are at most MAX_ELEMENTS, and every window starts before the end
 * of the input. */
typedef struct {
    int64_t length, windows;
    int64_t size; /* 0 if adaptive */
    int64_t stride, dilation, before, after;
} PoolingAxis;

typedef struct {
    bool takes_maximum;
    PoolingDivisor divisor;
    int64_t outer, inner;
    PoolingAxis axes[3];
} Pooling;

/* Windows that lie side by side and cover the axis. */
static inline PoolingAxis pooling_tiles(int64_t windows, int64_t size)
{
    return (PoolingAxis){
        .length = windows * size, .windows = windows, .size = size, .stride = size, .dilation = 1};
}

static inline int64_t pooling_span(const PoolingAxis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

void pooling_forward(Call *call, const Pooling *pooling, Span input, Span output);
void pooling_backward(Call *call, const Pooling *pooling, Span grad_out, Span input, Span grad_in);

#endif
