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

#endif
