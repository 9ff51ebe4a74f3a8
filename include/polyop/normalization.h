/* Normalisation of floating tensors.
 *
 * Batch, group, instance and layer norm all give
 *
 *     output = (input - mean) / sqrt(variance + epsilon) * scale + bias
 *
 * and differ in the elements that the mean and the biased variance are taken over. An absent scale
 * is 1 and an absent bias 0. Beside a 16-bit input they, and given statistics, may be float32;
 * returned statistics are float32, or float64 for a float64 input. A parameter's gradient has the
 * parameter's type and shape, else the other parameter's, else the input's type. output_cache is
 * ignored, and any output but `output` may be NULL.
 *
 * Everywhere here, axes may be negative, and epsilon is 0 or more, usually 1e-5; with 0, a zero
 * divisor gives NaN or an infinity. A missing tensor is UNINITIALIZED_OBJECT, a wrong type
 * TYPE_MISMATCH, and a wrong shape, axis or number INVALID_ARGUMENT. */
#ifndef POLYOP_NORMALIZATION_H
#define POLYOP_NORMALIZATION_H

#include <polyop/types.h>

/* Statistics for each of the C channels along `axis`, over all other axes. scale, bias and all
 * statistics are [C].
 *
 * Training normalises by the batch's statistics, and returns
 * running = (1 - momentum) * given + momentum * batch, with momentum from 0 to 1, usually 0.1.
 * There the batch's variance is unbiased (0 for one element), an absent mean is 0 and an absent
 * variance 1, and an empty batch changes nothing.
 *
 * Inference normalises by mean and variance, or by the batch's if both are absent, and returns what
 * it used as the running statistics. */
POLYOP_API PolyopStatus op_batch_norm_forward(PolyopTensor *input, int axis, PolyopTensor *scale,
                                              PolyopTensor *bias, PolyopTensor *const *mean,
                                              PolyopTensor *const *variance, double epsilon,
                                              float momentum, bool is_train, PolyopTensor **output,
                                              PolyopTensor **running_mean,
                                              PolyopTensor **running_var);

/* If the forward call on this input and scale normalised by given statistics, they must be given
 * again, and count as constants. Otherwise they are not used, and the gradient goes through the
 * statistics of the input itself. Where that cannot be known, as when calls of both kinds await
 * their gradients: INVALID_ARGUMENT. */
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

/* The C channels fall into `groups` equal runs. Statistics are taken over a run together with
 * reduced_axes, which must not hold channel_axis; NULL means all axes but that and axis 0. scale
 * and bias are [C]. Statistics have the unreduced axes, with `groups` in the channels' place:
 * [N,groups] by default. Given mean and variance are used instead of the input's, and whichever
 * were used are returned. */
POLYOP_API PolyopStatus op_group_norm_forward(PolyopTensor *input, int channel_axis,
                                              const int *reduced_axes, int reduced_axes_len,
                                              PolyopTensor *const *mean,
                                              PolyopTensor *const *variance, PolyopTensor *scale,
                                              PolyopTensor *bias, double epsilon, int groups,
                                              PolyopTensor **output, PolyopTensor **running_mean,
                                              PolyopTensor **running_var);

/* These two treat mean and variance as batch norm's two backward functions do. */
POLYOP_API PolyopStatus op_group_norm_backward(
    PolyopTensor *grad_out, PolyopTensor *input, PolyopTensor *output_cache, int groups,
    int channel_axis, const int *reduced_axes, int reduced_axes_len, PolyopTensor *scale,
    PolyopTensor *bias, PolyopTensor *const *mean, PolyopTensor *const *variance, double epsilon,
    PolyopTensor **grad_scale, PolyopTensor **grad_bias, PolyopTensor **grad_in);
POLYOP_API PolyopStatus polyop_group_norm_backward(
    PolyopTensor *grad_out, PolyopTensor *input, int groups, int channel_axis,
    const int *reduced_axes, int reduced_axes_len, PolyopTensor *scale, PolyopTensor *mean,
    PolyopTensor *variance, double epsilon, PolyopTensor **grad_scale, PolyopTensor **grad_bias,
    PolyopTensor **grad_in);

/* Statistics for each sample (axis 0) and each of the C channels along `axis`, over all other axes.
 * The rank is 2 or more, and scale and bias are [C]. */
POLYOP_API PolyopStatus op_instance_norm_forward(PolyopTensor *input, int axis, PolyopTensor *scale,
                                                 PolyopTensor *bias, double epsilon,
                                                 PolyopTensor **output);
POLYOP_API PolyopStatus op_instance_norm_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                  PolyopTensor *output_cache, PolyopTensor *scale,
                                                  PolyopTensor *bias, int axis, double epsilon,
                                                  PolyopTensor **grad_scale,
                                                  PolyopTensor **grad_bias, PolyopTensor **grad_in);

/* Statistics for each row, a row being the L elements of the axes from begin_norm_axis on. scale
 * and bias are [L] or have those axes' shape; with both absent, their gradients are [L].
 * running_mean and running_var are the rows' own statistics, 1-D, and NaN if L is 0. */
POLYOP_API PolyopStatus op_layer_norm_forward(PolyopTensor *input, PolyopTensor *const *scale,
                                              PolyopTensor *const *bias, double epsilon,
                                              int begin_norm_axis, PolyopTensor **output,
                                              PolyopTensor **running_mean,
                                              PolyopTensor **running_var);
POLYOP_API PolyopStatus op_layer_norm_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                               PolyopTensor *output_cache, PolyopTensor *scale,
                                               PolyopTensor *bias, int begin_norm_axis,
                                               double epsilon, PolyopTensor **grad_scale,
                                               PolyopTensor **grad_bias, PolyopTensor **grad_in);

/* input / sqrt(mean(input^2) + epsilon) * scale, with rows and a scale as in layer norm. */
POLYOP_API PolyopStatus polyop_rms_norm_forward(PolyopTensor *input, PolyopTensor *scale,
                                                double epsilon, int begin_norm_axis,
                                                PolyopTensor **output);
/* The same of input + residual, which is also given as `sum`, in one pass. residual has the input's
 * type and shape, or is NULL. The backward function then takes `sum` as its input. */
POLYOP_API PolyopStatus polyop_rms_norm_add_forward(PolyopTensor *input, PolyopTensor *residual,
                                                    PolyopTensor *scale, double epsilon,
                                                    int begin_norm_axis, PolyopTensor **output,
                                                    PolyopTensor **sum);
POLYOP_API PolyopStatus polyop_rms_norm_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                 PolyopTensor *scale, double epsilon,
                                                 int begin_norm_axis, PolyopTensor **grad_scale,
                                                 PolyopTensor **grad_in);

/* Local response normalisation: x / (bias + alpha * sum(x^2))^beta, summed over the channels at
 * most `radius`, 0 or more, from x's own. The layout says which axis holds them, and the rank is 2
 * or more. Usually alpha is 1e-4, beta 0.75 and bias 1; they must be finite. alpha is not divided
 * by the window's length, as PyTorch's is. */
POLYOP_API PolyopStatus op_lrn_norm_forward(PolyopTensor *input, int radius, double alpha,
                                            double beta, double bias, PolyopTensor **output);
POLYOP_API PolyopStatus op_lrn_norm_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                             int radius, double alpha, double beta, double bias,
                                             PolyopTensor **grad_in);

/* x / sqrt(sum(x^2) + epsilon), summed along `axis`. */
POLYOP_API PolyopStatus op_l2_norm_forward(PolyopTensor *input, int axis, double epsilon,
                                           PolyopTensor **output);
POLYOP_API PolyopStatus op_l2_norm_backward(PolyopTensor *grad_out, PolyopTensor *input, int axis,
                                            double epsilon, PolyopTensor **grad_in);

/* x / max(sum(|x|^p)^(1/p), epsilon), summed along `axis`. p is above 0, usually 2; infinity gives
 * the largest |x|. The norm has no gradient at an x of 0, and equal largest ones share theirs. */
POLYOP_API PolyopStatus op_lp_norm_forward(PolyopTensor *input, float p, int axis, double epsilon,
                                           PolyopTensor **output);
POLYOP_API PolyopStatus op_lp_norm_backward(PolyopTensor *grad_out, PolyopTensor *input, float p,
                                            int axis, double epsilon, PolyopTensor **grad_in);

/* Splits a weight into g * v / |v|. weight_g, 1-D and of the weight's type, is the 2-norm over all
 * axes but `axis`. weight_v, which may be NULL, is a copy of the weight. */
POLYOP_API PolyopStatus op_weight_norm(PolyopTensor *weight, int axis, PolyopTensor **weight_g,
                                       PolyopTensor **weight_v);

/* weight / sigma, where sigma estimates the largest singular value of the matrix W whose rows go
 * along `axis`. From a fixed pseudo-random u, num_iters (1 to 10,000) rounds of
 *
 *     v = W^T u / (|W^T u| + epsilon),  u = W v / (|W v| + epsilon)
 *
 * give sigma = u^T W v. */
POLYOP_API PolyopStatus op_spectral_norm(PolyopTensor *weight, int axis, int num_iters,
                                         double epsilon, PolyopTensor **output);

#endif
