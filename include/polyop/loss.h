/* Losses.
 *
 * input is floating, and the loss and its gradients have its type. reduction is "none", "mean"
 * (also for NULL) or "sum", in any letter case; the last two give a scalar, and the mean of nothing
 * is NaN. grad_loss has the loss's shape, or one element that serves for all. Logarithms are
 * natural.
 *
 * Another type than the one stated is TYPE_MISMATCH and another shape DIMENSIONS_MISMATCH. An
 * unknown reduction, a bad scalar or layouts that differ are INVALID_ARGUMENT. */
#ifndef POLYOP_LOSS_H
#define POLYOP_LOSS_H

#include <polyop/types.h>

/* Class losses. input is [N,C] or [N,C,d1,...] with the classes on axis 1 whatever its layout, or
 * [C] for one sample. "none" gives a loss for each sample, [N] or [N,d1,...]. weight has the
 * input's type, and is absent if the pointer or the handle is NULL.
 *
 * Labels have any integer type and the shape of the samples; a single sample's is a scalar or [1].
 * One outside [0, C) is INVALID_ARGUMENT. The device finds that, so inside a batch it is reported
 * later: see polyop_batch_begin. */

/* -w ln p[label], for probabilities p. weight has the target's shape; for a 1-D input it may also
 * be [C]. "mean" divides by the number of samples. p is held at or above its type's smallest normal
 * number, and the gradient saturates where it would overflow. */
POLYOP_API PolyopStatus op_sparse_cross_entropy_forward(PolyopTensor *input, PolyopTensor *target,
                                                        PolyopTensor *const *weight,
                                                        const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_sparse_cross_entropy_backward(PolyopTensor *grad_loss,
                                                         PolyopTensor *input, PolyopTensor *target,
                                                         PolyopTensor *const *weight,
                                                         const char *reduction,
                                                         PolyopTensor **grad_in);

/* -w ln softmax(logits)[label]: the two steps fused, which is faster, and exact however small the
 * probability. The other arguments are those of op_sparse_cross_entropy_forward. */
POLYOP_API PolyopStatus polyop_softmax_cross_entropy_forward(PolyopTensor *logits,
                                                             PolyopTensor *target,
                                                             PolyopTensor *weight,
                                                             const char *reduction,
                                                             PolyopTensor **loss);
POLYOP_API PolyopStatus polyop_softmax_cross_entropy_backward(
    PolyopTensor *grad_loss, PolyopTensor *logits, PolyopTensor *target, PolyopTensor *weight,
    const char *reduction, PolyopTensor **grad_in);

/* -weight[label] x[label], for log-probabilities x. weight is [C]. A sample whose label is
 * ignore_index, usually -100, has no loss, weight or gradient. "mean" divides by the sum of the
 * samples' weights. */
POLYOP_API PolyopStatus op_nll_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                            PolyopTensor *const *weight, int ignore_index,
                                            const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_nll_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                             PolyopTensor *target, PolyopTensor *const *weight,
                                             int ignore_index, const char *reduction,
                                             PolyopTensor **grad_in);

#endif
