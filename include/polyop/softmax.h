/* Softmax along one axis.
 *
 * The axis counts from the end if it is negative, so -1 is the last; one that does not exist is
 * OUT_OF_RANGE. x may be of any floating or integer type, and integers give float32. An element of
 * -inf has probability 0; a line that holds NaN or +inf, or only -inf, becomes NaN.
 *
 * The backward functions take the forward one's result. grad_out must have its type
 * (TYPE_MISMATCH), dimensions (DIMENSIONS_MISMATCH) and layout (INVALID_ARGUMENT). */
#ifndef POLYOP_SOFTMAX_H
#define POLYOP_SOFTMAX_H

#include <polyop/types.h>

/* y = exp(x) / sum(exp(x)) */
POLYOP_API PolyopStatus op_softmax_forward(PolyopTensor *x, int axis, PolyopTensor **y);
POLYOP_API PolyopStatus op_softmax_backward(PolyopTensor *grad_out, PolyopTensor *output, int axis,
                                            PolyopTensor **grad_in);

/* y = x - ln(sum(exp(x))) */
POLYOP_API PolyopStatus op_log_softmax_forward(PolyopTensor *x, int axis, PolyopTensor **y);
POLYOP_API PolyopStatus op_log_softmax_backward(PolyopTensor *grad_out, PolyopTensor *output,
                                                int axis, PolyopTensor **grad_in);

#endif
