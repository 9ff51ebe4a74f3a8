/* One pass of the pooling engine, as its kernels take it. */
#ifndef POLYOP_ENGINES_POOL_POOLING_PLAN_H
#define POLYOP_ENGINES_POOL_POOLING_PLAN_H

#include "base/numbers.h"
#include "engines/pool/pooling_passes.h"

enum {
    X = 2
};

typedef struct {
    int64_t parts, each;
} Split;

typedef struct {
    Pooling pooling;
    Split taps; /* of a window along x */
    bool along_x;
    Span winners;
} Pass;

/* The arguments of pool/pooling.inc that depend on the direction. */
typedef struct {
    Work work;
    int64_t extent[3], target_row, source_volume, target_volume, block, blocks;
    uint32_t geometry[3][POOLING_FIELDS];
} Grid;

#define EACH_AXIS(pass, field)                                                                     \
    {                                                                                              \
        (pass)->pooling.axes[0].field, (pass)->pooling.axes[1].field,                              \
            (pass)->pooling.axes[X].field                                                          \
    }

/* All but the geometry, which is copied afterwards. */
#define PASS_ARGUMENTS(pass, grid)                                                                 \
    .ALONG_X = (pass)->along_x, .stride = EACH_AXIS(pass, stride),                                 \
    .dilation = EACH_AXIS(pass, dilation),                                                         \
    .extent = {(grid).extent[0], (grid).extent[1], (grid).extent[X]}, .blocks = (grid).blocks,     \
    .parts = (pass)->taps.parts, .part_taps = (pass)->taps.each,                                   \
    .takes_maximum = (pass)->pooling.takes_maximum, .divisor_kind = (pass)->pooling.divisor,       \
    .outer = (pass)->pooling.outer, .inner = (pass)->pooling.inner, .block = (grid).block,         \
    .source_volume = (grid).source_volume, .target_volume = (grid).target_volume,                  \
    .target_row = (grid).target_row

/* The most elements that one window has inside the input. */
static inline int64_t most_taps(const PoolingAxis *axis)
{
    if (axis->size == 0)
        return MIN(ceil_div(axis->length, axis->windows) + 1, axis->length);
    return MIN(axis->size, ceil_div(axis->length, axis->dilation));
}

static inline int64_t product_over_axes(const Pooling *pooling, int64_t (*of)(const PoolingAxis *))
{
    return of(&pooling->axes[0]) * of(&pooling->axes[1]) * of(&pooling->axes[X]);
}

static inline int64_t length_of(const PoolingAxis *axis)
{
    return axis->length;
}

/* reader_parts is 0 if the target is the pass's output. */
Grid pooling_grid(const Call *call, DataType real, const Pass *pass, int64_t reader_parts);

/* Returns false, having done nothing, if pooling_bands does not suit the pass. */
bool pooling_backward_in_bands(Call *call, const Pass *pass, Span grad_out, Span input,
                               Span grad_in);

#endif
