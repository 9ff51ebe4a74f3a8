/* Losses. */
#ifndef POLYOP_LOSS_H
#define POLYOP_LOSS_H

#include <polyop/types.h>

POLYOP_API PolyopStatus op_sparse_cross_entropy_forward(PolyopTensor *input, PolyopTensor *target,
                                                        PolyopTensor *const *weight,
                                                        const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_sparse_cross_entropy_backward(PolyopTensor *grad_loss,
                                                         PolyopTensor *input, PolyopTensor *target,
                                                         PolyopTensor *const *weight,
                                                         const char *reduction,
                                                         PolyopTensor **grad_in);

/* Softmax over axis 1 of logits (axis 0 of a 1-D input) and sparse cross-entropy, fused. The other
 * arguments are those of op_sparse_cross_entropy_forward; weight may be NULL. */
POLYOP_API PolyopStatus polyop_softmax_cross_entropy_forward(PolyopTensor *logits,
                                                             PolyopTensor *target,
                                                             PolyopTensor *weight,
                                                             const char *reduction,
                                                             PolyopTensor **loss);
POLYOP_API PolyopStatus polyop_softmax_cross_entropy_backward(
    PolyopTensor *grad_loss, PolyopTensor *logits, PolyopTensor *target, PolyopTensor *weight,
    const char *reduction, PolyopTensor **grad_in);

#endif
