#ifndef CONFORM_CONV_TBC_REFERENCE_H
#define CONFORM_CONV_TBC_REFERENCE_H

#include "array.h"

/* bias may be NULL. */
Array *reference_conv_tbc(const Array *input, const Array *weight, const Array *bias, int64_t pad);

typedef struct {
    Array *weight, *bias, *input;
} TbcGradients;

TbcGradients reference_conv_tbc_backward(const Array *grad_out, const Array *input,
                                         const Array *weight, int64_t pad);

#endif
