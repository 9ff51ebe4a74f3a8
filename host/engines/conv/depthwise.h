/* What the depthwise paths share: one filter for each channel, over one or two axes. */
#ifndef POLYOP_ENGINES_CONV_DEPTHWISE_H
#define POLYOP_ENGINES_CONV_DEPTHWISE_H

#include "core/exec/launch.h"
#include "engines/conv/paths.h"

/* The job as kernels see it; arrays are for y and x. A data gradient is an unstrided convolution
 * with the filter reversed, of an image whose positions are `spread` apart. */
typedef struct {
    Span image, result;
    int64_t samples, channels; /* the second counts groups */
    int64_t inputs,
        outputs; /* a group's planes in the image and the result; only a CPU takes more than 1 */
    int64_t image_size[2], result_size[2], taps[2], stride[2], spread[2], dilation[2], padding[2];
    bool is_reversed;
} Depthwise;

#define PAIR(array)                                                                                \
    {                                                                                              \
        (array)[0], (array)[1]                                                                     \
    }
#define DEPTHWISE_ARGUMENTS(d)                                                                     \
    .image = (d)->image, .image_size = PAIR((d)->image_size), .channels = (d)->channels,           \
    .taps = PAIR((d)->taps), .stride = PAIR((d)->stride), .spread = PAIR((d)->spread),             \
    .dilation = PAIR((d)->dilation), .padding = PAIR((d)->padding),                                \
    .is_reversed = (d)->is_reversed

/* Whether the kernels can take the rank and the windows. */
bool conv_fits_depthwise(const ConvPlan *plan);
bool conv_is_depthwise(const ConvPlan *plan);
Depthwise depthwise_of(const ConvJob *job);
/* How many results an invocation takes along an axis: as many as its registers hold. */
uint32_t depthwise_run(const Call *call);
Work depthwise_work(const Depthwise *d, int64_t items);

/* The filter as `real`, and [tap][channel]. */
Span depthwise_filter_by_taps(Call *call, const Depthwise *d, Span filter);

#endif
