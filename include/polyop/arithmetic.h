/* Element-wise arithmetic with NumPy's broadcasting, on two tensors of one floating type.
 * Broadcasting goes by the dimensions as stored, and operands of rank 3 or more must share their
 * layout. Shapes that disagree: DIMENSIONS_MISMATCH. */
#ifndef POLYOP_ARITHMETIC_H
#define POLYOP_ARITHMETIC_H

#include <polyop/types.h>

POLYOP_API PolyopStatus polyop_add(PolyopTensor *a, PolyopTensor *b, PolyopTensor **result);
POLYOP_API PolyopStatus polyop_sub(PolyopTensor *a, PolyopTensor *b, PolyopTensor **result);
POLYOP_API PolyopStatus polyop_mul(PolyopTensor *a, PolyopTensor *b, PolyopTensor **result);
POLYOP_API PolyopStatus polyop_div(PolyopTensor *a, PolyopTensor *b, PolyopTensor **result);

/* Each gradient has its operand's shape, summed over the broadcast axes. Either may be NULL. */
POLYOP_API PolyopStatus polyop_add_backward(PolyopTensor *grad_out, PolyopTensor *a,
                                            PolyopTensor *b, PolyopTensor **grad_a,
                                            PolyopTensor **grad_b);
POLYOP_API PolyopStatus polyop_sub_backward(PolyopTensor *grad_out, PolyopTensor *a,
                                            PolyopTensor *b, PolyopTensor **grad_a,
                                            PolyopTensor **grad_b);
POLYOP_API PolyopStatus polyop_mul_backward(PolyopTensor *grad_out, PolyopTensor *a,
                                            PolyopTensor *b, PolyopTensor **grad_a,
                                            PolyopTensor **grad_b);
POLYOP_API PolyopStatus polyop_div_backward(PolyopTensor *grad_out, PolyopTensor *a,
                                            PolyopTensor *b, PolyopTensor **grad_a,
                                            PolyopTensor **grad_b);

#endif
