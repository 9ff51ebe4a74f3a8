#ifndef CONFORM_PRELU_REFERENCE_H
#define CONFORM_PRELU_REFERENCE_H

#include "array.h"

typedef struct {
    Array *slopes, *input;
} PreluGradients;

Array *reference_prelu(const Array *x, const Array *slopes);
PreluGradients reference_prelu_backward(const Array *grad_out, const Array *x, const Array *slopes);

#endif
