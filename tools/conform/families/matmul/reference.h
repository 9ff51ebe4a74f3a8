#ifndef CONFORM_MATMUL_REFERENCE_H
#define CONFORM_MATMUL_REFERENCE_H

#include "array.h"

typedef struct {
    Array *weight, *bias, *input;
} LinearGradients;

Array *reference_matmul(const Array *a, const Array *b, bool transpose_a, bool transpose_b);

/* bias may be NULL. */
Array *reference_linear(const Array *input, const Array *weight, const Array *bias);
LinearGradients reference_linear_backward(const Array *grad_out, const Array *input,
                                          const Array *weight);

#endif
