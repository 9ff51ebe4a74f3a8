#ifndef CONFORM_REARRANGE_REFERENCE_H
#define CONFORM_REARRANGE_REFERENCE_H

#include "array.h"

typedef enum {
    PADDING_CONSTANT,
    PADDING_REFLECT,
    PADDING_EDGE
} Padding;

/* Axes count from 0. */
Array *reference_cast(const Array *x, PolyopDataType dtype);
Array *reference_permute(const Array *x, const int *axes, PolyopLayout layout);
Array *reference_slice(const Array *x, int axis, int64_t start, int64_t end, int64_t step);
Array *reference_concat(const Array *a, const Array *b, int axis);
Array *reference_pad(const Array *x, int axis, int before, int after, Padding mode, double value);
Array *reference_gather(const Array *x, const Array *indices, int axis);
Array *reference_broadcast(const Array *x, PolyopShape shape);
Array *reference_gather_elements(const Array *x, const Array *indices, int axis);
Array *reference_scatter_elements(const Array *x, const Array *indices, const Array *updates,
                                  int axis);
Array *reference_argmax(const Array *x, int axis, bool keep_dims);

/* Of rank 4. */
Array *reference_pixel_shuffle(const Array *x, int factor);
Array *reference_pixel_shuffle_backward(const Array *grad_out, int factor);

#endif
