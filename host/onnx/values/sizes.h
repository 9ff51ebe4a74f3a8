/* How large a float32 value's elements are, and so whether float16 can hold it. */
#ifndef POLYOP_ONNX_SIZES_H
#define POLYOP_ONNX_SIZES_H

#include <math.h>
#include <stdbool.h>

#define LARGEST_HALF 65504.0f
#define SMALLEST_NORMAL_HALF 0x1p-14f
#define SMALLEST_HALF 0x1p-24f

/* Of the finite elements other than 0; both are 0 if there is none. */
typedef struct {
    float largest, smallest;
    bool has_special; /* an infinity or a NaN */
} Sizes;

static inline void sizes_add(Sizes *sizes, float element)
{
    float size = fabsf(element);
    if (!isfinite(size)) {
        sizes->has_special = true;
    } else if (size > 0) {
        sizes->smallest = sizes->smallest > 0 && sizes->smallest < size ? sizes->smallest : size;
        sizes->largest = sizes->largest > size ? sizes->largest : size;
    }
}

/* Elements far below the largest may still be lost, as they would be in any sum with it. */
static inline bool size_fits_half(float size)
{
    return size == 0 || (size >= SMALLEST_NORMAL_HALF && size <= LARGEST_HALF);
}

#endif
