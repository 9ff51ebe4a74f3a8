/* Softmax along one axis. */
#ifndef POLYOP_SOFTMAX_H
#define POLYOP_SOFTMAX_H

#include <polyop/types.h>

POLYOP_API PolyopStatus op_softmax_forward(PolyopTensor *x, int axis, PolyopTensor **y);
POLYOP_API PolyopStatus op_softmax_backward(PolyopTensor *grad_out, PolyopTensor *output, int axis,
                                            PolyopTensor **grad_in);

#endif
