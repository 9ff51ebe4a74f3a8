#ifndef CONFORM_REDUCE_REFERENCE_H
#define CONFORM_REDUCE_REFERENCE_H

#include "array.h"

typedef enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX
} ReduceKind;

/* Bit n of axes is set if axis n is reduced. */
PolyopShape reference_reduced_shape(PolyopShape input, unsigned axes, bool keep_dims);
Array *reference_reduce(ReduceKind kind, const Array *input, unsigned axes, bool keep_dims);
Array *reference_reduce_backward(ReduceKind kind, const Array *grad_out, const Array *input,
                                 unsigned axes);

/* Gives the values, and sets *indices. */
Array *reference_top_k(const Array *input, int64_t k, int axis, bool smallest, Array **indices);
Array *reference_cumulative(const Array *input, int axis, bool multiplies, bool exclusive,
                            bool reverse);

#endif
