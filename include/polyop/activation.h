/* Element-wise activations. */
#ifndef POLYOP_ACTIVATION_H
#define POLYOP_ACTIVATION_H

#include <polyop/types.h>

POLYOP_API PolyopStatus op_relu_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus op_relu_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                         PolyopTensor **grad_in);

#endif
