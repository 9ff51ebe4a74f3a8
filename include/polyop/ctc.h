/* Connectionist temporal classification: a loss for sequences whose alignment is not known.
 *
 * A sample's loss is -ln P, where P is the total probability of the paths, one class a frame, that
 * give its target once repeats are merged and blanks are removed. If there is no such path the loss
 * is +inf and the gradient is zero. Frames past a sample's length have a zero gradient.
 *
 *   input           [T,N,C], floating
 *   target          [N,S], any integer type; what lies past a sample's length is not read
 *   input_lengths   [N], any integer type, from 0 to T
 *   target_lengths  [N], any integer type, from 0 to S
 *   reduction       "none" gives [N] and "sum" a scalar. "mean", also for NULL, divides each loss
 *                   by its target's length, or by 1 for an empty one, and averages those
 *   log_alphas      [N,T,2S+1], float64 for a float64 input and else float32: ln of the
 *                   probability of reaching, at frame t, position s of the target with blanks put
 *                   around its labels; -inf past either length. Forward gives it, unless the
 *                   pointer is NULL, and backward needs it
 *   grad_loss       the loss's type, and its shape or one element
 *
 * As in PyTorch, the rounding of those logarithms grows with the loss and with T: in float32 a
 * loss of thousands can leave errors of about a percent in the gradient.
 *
 * A wrong type is TYPE_MISMATCH. A wrong shape or reduction is INVALID_ARGUMENT. So is a length out
 * of range, and a label that is outside [0, C) or is the blank; the device finds these, so inside a
 * batch they are reported later: see polyop_batch_begin. */
#ifndef POLYOP_CTC_H
#define POLYOP_CTC_H

#include <polyop/types.h>

/* input holds probabilities, and the blank is class 0. Unless is_train is set, *log_alphas is left
 * alone. The gradient is the true one with respect to the probabilities, also where they are 0. */
POLYOP_API PolyopStatus op_ctc_loss_forward(PolyopTensor *input, PolyopTensor *target,
                                            PolyopTensor *input_lengths,
                                            PolyopTensor *target_lengths, const char *reduction,
                                            bool is_train, PolyopTensor **loss,
                                            PolyopTensor **log_alphas);
POLYOP_API PolyopStatus op_ctc_loss_backward(PolyopTensor *grad_loss, PolyopTensor *input,
                                             PolyopTensor *target, PolyopTensor *input_lengths,
                                             PolyopTensor *target_lengths, const char *reduction,
                                             PolyopTensor **log_alphas, PolyopTensor **grad_in);

/* The loss of softmax(logits) over the classes: the two steps fused, so that no probability can
 * underflow. Log-probabilities serve as logits too. blank is any class in [0, C). */
POLYOP_API PolyopStatus polyop_softmax_ctc_loss_forward(PolyopTensor *logits, PolyopTensor *target,
                                                        PolyopTensor *input_lengths,
                                                        PolyopTensor *target_lengths, int blank,
                                                        const char *reduction, PolyopTensor **loss,
                                                        PolyopTensor **log_alphas);
POLYOP_API PolyopStatus polyop_softmax_ctc_loss_backward(
    PolyopTensor *grad_loss, PolyopTensor *logits, PolyopTensor *target,
    PolyopTensor *input_lengths, PolyopTensor *target_lengths, int blank, const char *reduction,
    PolyopTensor *log_alphas, PolyopTensor **grad_in);

#endif
