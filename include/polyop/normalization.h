/* Normalisation layers. */
#ifndef POLYOP_NORMALIZATION_H
#define POLYOP_NORMALIZATION_H

#include <polyop/types.h>

POLYOP_API PolyopStatus op_batch_norm_forward(PolyopTensor *input, int axis, PolyopTensor *scale,
                                              PolyopTensor *bias, PolyopTensor *const *mean,
                                              PolyopTensor *const *variance, double epsilon,
                                              float momentum, bool is_train, PolyopTensor **output,
                                              PolyopTensor **running_mean,
                                              PolyopTensor **running_var);
POLYOP_API PolyopStatus op_batch_norm_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                               PolyopTensor *output_cache, int axis,
                                               PolyopTensor *scale, PolyopTensor *bias,
                                               PolyopTensor *const *mean,
                                               PolyopTensor *const *variance, double epsilon,
                                               PolyopTensor **grad_scale, PolyopTensor **grad_bias,
                                               PolyopTensor **grad_in);

/* The explicit form: with mean and variance, the gradient of normalising by those constants; with
 * both NULL, the gradient through the statistics of the input itself. */
POLYOP_API PolyopStatus polyop_batch_norm_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                   int axis, PolyopTensor *scale,
                                                   PolyopTensor *mean, PolyopTensor *variance,
                                                   double epsilon, PolyopTensor **grad_scale,
                                                   PolyopTensor **grad_bias,
                                                   PolyopTensor **grad_in);

#endif
