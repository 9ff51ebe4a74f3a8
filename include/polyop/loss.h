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

/* Element-wise losses. The target t has the shape of the input x, and its type or any integer type.
 * "none" keeps that shape, and "mean" divides by the number of elements. */

/* |x - t|, with no gradient where they are equal. */
POLYOP_API PolyopStatus op_l1_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                           const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_l1_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                            PolyopTensor *target, const char *reduction,
                                            PolyopTensor **grad_in);

/* (x - t)^2 */
POLYOP_API PolyopStatus op_mse_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                            const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_mse_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                             PolyopTensor *target, const char *reduction,
                                             PolyopTensor **grad_in);

/* d^2 / 2 where d = |x - t| is below 1, else d - 1/2. */
POLYOP_API PolyopStatus op_smooth_l1_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                                  const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_smooth_l1_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                                   PolyopTensor *target, const char *reduction,
                                                   PolyopTensor **grad_in);

/* -t ln(x + epsilon) - (1 - t) ln(1 - x + epsilon), for probabilities x. epsilon is 0 or more, and
 * usually 0.0001. */
POLYOP_API PolyopStatus op_log_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                            float epsilon, const char *reduction,
                                            PolyopTensor **loss);
POLYOP_API PolyopStatus op_log_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                             PolyopTensor *target, float epsilon,
                                             const char *reduction, PolyopTensor **grad_in);

/* t (ln t - x) for log-probabilities x; 0, with no gradient, where t <= 0. */
POLYOP_API PolyopStatus op_kldiv_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                              const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_kldiv_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                               PolyopTensor *target, const char *reduction,
                                               PolyopTensor **grad_in);

/* ln(1 + exp(-t x)) for t of 1 or -1, without overflow in the exponential. */
POLYOP_API PolyopStatus op_soft_margin_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                                    const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_soft_margin_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                                     PolyopTensor *target, const char *reduction,
                                                     PolyopTensor **grad_in);

/* max(0, margin - t (input1 - input2)) for t of 1 or -1. The inputs have one type and shape, and
 * margin, usually 0, is not NaN. At the kink the gradient is that of the slope. Either gradient
 * may be NULL. */
POLYOP_API PolyopStatus op_margin_ranking_loss_forward(PolyopTensor *input1, PolyopTensor *input2,
                                                       PolyopTensor *target, float margin,
                                                       const char *reduction, PolyopTensor **loss);
POLYOP_API PolyopStatus op_margin_ranking_loss_backward(
    PolyopTensor *grad_loss, PolyopTensor *input1, PolyopTensor *input2, PolyopTensor *target,
    float margin, const char *reduction, PolyopTensor **grad_in1, PolyopTensor **grad_in2);

/* Class losses. input is [N,C] or [N,C,d1,...] with the classes on axis 1 whatever its layout, or
 * [C] for one sample. "none" gives a loss for each sample, [N] or [N,d1,...]. weight has the
 * input's type, and is absent if the pointer or the handle is NULL.
 *
 * Labels have any integer type and the shape of the samples; a single sample's is a scalar or [1].
 * One outside [0, C) is INVALID_ARGUMENT. The device finds that, so inside a batch it is reported
 * later: see polyop_batch_begin. */

/* -sum(w t ln p) over the classes, for probabilities p; a term with t = 0 is 0. target has the
 * input's shape, and its type or any integer type. weight has that shape too, or is [C]. "mean"
 * divides by the number of samples. p is held at or above its type's smallest normal number, and
 * the gradient saturates where it would overflow. */
POLYOP_API PolyopStatus op_cross_entropy_forward(PolyopTensor *input, PolyopTensor *target,
                                                 PolyopTensor *const *weight, const char *reduction,
                                                 PolyopTensor **loss);
POLYOP_API PolyopStatus op_cross_entropy_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                                  PolyopTensor *target, PolyopTensor *const *weight,
                                                  const char *reduction, PolyopTensor **grad_in);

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
