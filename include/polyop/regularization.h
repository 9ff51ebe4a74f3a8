/* Regularisation. */
#ifndef POLYOP_REGULARIZATION_H
#define POLYOP_REGULARIZATION_H

#include <polyop/types.h>

/* Training: output = input * mask / (1 - rate), each mask element being 0 with probability rate,
 * which is 0 to 1, usually 0.5; rate 1 gives zeros. Inference copies, with a mask of ones. Integers
 * give float32. The optional mask is uint8, in the input's shape.
 *
 * Axis -1 drops single elements. Another axis names the channels, and whole (sample, channel)
 * slices are dropped; axis 0 drops samples. A nonzero seed gives the same mask on every device and
 * for every type; seed 0 draws a new one (see polyop_seed). A bad rate or axis is
 * INVALID_ARGUMENT. */
POLYOP_API PolyopStatus op_dropout_forward(PolyopTensor *input, double rate, int axis, int64_t seed,
                                           bool is_train, PolyopTensor **output,
                                           PolyopTensor **mask);

/* grad_in = grad_out * mask / (1 - rate), the gradient in training. mask is uint8 or bool, in
 * grad_out's shape (INVALID_ARGUMENT). A NULL or empty one is drawn again from rate, axis and seed,
 * which must then not be 0 (INVALID_ARGUMENT). */
POLYOP_API PolyopStatus op_dropout_backward(PolyopTensor *grad_out, double rate, int axis,
                                            int64_t seed, PolyopTensor *mask,
                                            PolyopTensor **grad_in);

/* (1 - epsilon) label + epsilon prior_dist, for one-hot labels [..., C] of any type. It has no
 * gradient. prior_dist is [1,C] or [C] (else DIMENSIONS_MISMATCH) of any numeric type, and NULL
 * means 1/C. epsilon, usually 0.1, is 0 to 1 (INVALID_ARGUMENT). The output has label's shape and
 * the type dtype, which must be floating (TYPE_MISMATCH). */
POLYOP_API PolyopStatus op_label_smooth(PolyopTensor *label, PolyopTensor *prior_dist,
                                        float epsilon, PolyopDataType dtype, PolyopTensor **output);

#endif
