/* Which elements of an axis each resized element is made from, worked out on the host in double. */
#ifndef POLYOP_ENGINES_RESIZE_RESIZE_TAPS_H
#define POLYOP_ENGINES_RESIZE_RESIZE_TAPS_H

#include "core/exec/call.h"

#include <polyop/vision.h>

/* The scale is a fraction, so that sizes put a tie exactly on its half. */
typedef struct {
    int64_t from, to;
    double numerator, denominator;
} ResizedAxis;

/* Each of `positions` results is a sum of `count` taps, which are next to each other here. */
typedef struct {
    int64_t positions, count;
    int32_t *indices;
    double *weights;
} Taps;

/* floor(scale * length), which need not fit any type. */
double scaled_length(int64_t length, double scale);

/* At most how many elements make one result. */
int64_t taps_needed(const ResizedAxis *axis, const PolyopResizeOptions *options);

/* These fail the call if there is no memory; either way the result goes to taps_free. `count` is at
 * least taps_needed, and spare taps have no weight. */
Taps taps_for_axis(Call *call, const ResizedAxis *axis, const PolyopResizeOptions *options,
                   int64_t count);
/* Each result is the sum of its own `parts` neighbours; the rest of its `count` taps are spare. */
Taps taps_for_sums(Call *call, int64_t positions, int64_t parts, int64_t count);
void taps_free(Taps *taps);

#endif
