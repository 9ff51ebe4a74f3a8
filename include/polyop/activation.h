/* Element-wise activations.
 *
 * y has x's shape and layout, and its type if that is floating. An integer x gives float32, unless
 * the function is said to keep the type, which it then does exactly.
 *
 * Backward takes the forward call's x as `input`, and gives grad_in = grad_out * f'(input). Clips
 * have no gradient at their bounds. grad_out has the input's shape and type; beside an integer
 * input it may also be float32. grad_in has the type that forward would give for grad_out, and may
 * be NULL.
 *
 * A NULL tensor: UNINITIALIZED_OBJECT. A bool tensor, or a grad_out of another type: TYPE_MISMATCH;
 * of another shape: DIMENSIONS_MISMATCH; of another layout: INVALID_ARGUMENT. A coefficient that is
 * NaN: INVALID_ARGUMENT. */
#ifndef POLYOP_ACTIVATION_H
#define POLYOP_ACTIVATION_H

#include <polyop/types.h>

/* What a convolution or a linear layer can apply to its own result. */
typedef enum {
    POLYOP_ACTIVATION_NONE = 0,
    POLYOP_ACTIVATION_RELU,
    POLYOP_ACTIVATION_LEAKY_RELU,   /* x > 0 ? x : alpha x */
    POLYOP_ACTIVATION_CLIP,         /* clip(x, alpha, beta); ReLU6 is 0 and 6 */
    POLYOP_ACTIVATION_HARD_SIGMOID, /* clip(alpha x + beta, 0, 1) */
    POLYOP_ACTIVATION_HARD_SWISH,   /* x clip(x + 3, 0, 6) / 6 */
    POLYOP_ACTIVATION_SIGMOID,
    POLYOP_ACTIVATION_TANH,
    POLYOP_ACTIVATION_ELU,  /* x > 0 ? x : alpha (e^x - 1) */
    POLYOP_ACTIVATION_GELU, /* the exact one, with erf */
    POLYOP_ACTIVATION_SWISH /* x sigmoid(x) */
} PolyopActivation;

/* y = 1 / (1 + e^-x). */
POLYOP_API PolyopStatus op_sigmoid_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus op_sigmoid_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                            PolyopTensor **grad_in);

/* y = ln(sigmoid(x)). */
POLYOP_API PolyopStatus op_log_sigmoid_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus op_log_sigmoid_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                PolyopTensor **grad_in);

/* y = clip(slope x + offset, 0, 1); usually 0.2 and 0.5. A slope that is not above 0, or a
 * grad_out of another shape: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus op_hard_sigmoid_forward(PolyopTensor *x, float slope, float offset,
                                                PolyopTensor **y);
POLYOP_API PolyopStatus op_hard_sigmoid_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                 float slope, float offset, PolyopTensor **grad_in);

/* y = max(x, 0). The gradient at 0 is 0. Keeps an integer type. */
POLYOP_API PolyopStatus op_relu_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus op_relu_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                         PolyopTensor **grad_in);

/* y = x <= threshold ? 0 : x; usually 1. Keeps an integer type. */
POLYOP_API PolyopStatus op_thresholded_relu_forward(PolyopTensor *x, float threshold,
                                                    PolyopTensor **y);
POLYOP_API PolyopStatus op_thresholded_relu_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                     float threshold, PolyopTensor **grad_in);

/* y = x > 0 ? x : alpha (e^x - 1); usually 1. The gradient at 0 is alpha. */
POLYOP_API PolyopStatus op_elu_forward(PolyopTensor *x, float alpha, PolyopTensor **y);
POLYOP_API PolyopStatus op_elu_backward(PolyopTensor *grad_out, PolyopTensor *input, float alpha,
                                        PolyopTensor **grad_in);

/* y = x > 0 ? x : alpha x; usually 0.01. The gradient at 0 is alpha. */
POLYOP_API PolyopStatus op_leaky_relu_forward(PolyopTensor *x, float alpha, PolyopTensor **y);
POLYOP_API PolyopStatus op_leaky_relu_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                               float alpha, PolyopTensor **grad_in);

/* leaky_relu with one alpha, or one for each channel; x's layout says which axis that is, and below
 * rank 2 there is one channel. A NULL array is the single value 0.25, whatever its length. Any
 * other length, or a grad_out of another shape: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus op_prelu_forward(PolyopTensor *x, const float *alpha_array,
                                         int alpha_array_len, PolyopTensor **y);
POLYOP_API PolyopStatus op_prelu_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                          const float *alpha_array, int alpha_array_len,
                                          PolyopTensor **grad_in);

/* The same with slopes that can be learnt: a scalar, [1] or [C], else DIMENSIONS_MISMATCH. x is
 * floating; the slopes have its type, or are float32 beside a 16-bit x. grad_slopes has their type
 * and shape, and sums grad_out * min(input, 0). Either gradient may be NULL. */
POLYOP_API PolyopStatus polyop_prelu_forward(PolyopTensor *x, PolyopTensor *slopes,
                                             PolyopTensor **y);
POLYOP_API PolyopStatus polyop_prelu_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                              PolyopTensor *slopes, PolyopTensor **grad_slopes,
                                              PolyopTensor **grad_in);

/* y = scale elu(x, alpha); usually 1.05070098 and 1.67326324. */
POLYOP_API PolyopStatus op_selu_forward(PolyopTensor *x, float scale, float alpha,
                                        PolyopTensor **y);
POLYOP_API PolyopStatus op_selu_backward(PolyopTensor *grad_out, PolyopTensor *input, float scale,
                                         float alpha, PolyopTensor **grad_in);

/* y = clip(x, low, high); usually 0 and 24. Keeps an integer type, to which a bound is rounded
 * toward zero and held. low above high: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus op_brelu_forward(PolyopTensor *x, float low, float high, PolyopTensor **y);
POLYOP_API PolyopStatus op_brelu_backward(PolyopTensor *grad_out, PolyopTensor *input, float low,
                                          float high, PolyopTensor **grad_in);

/* y = x (1 + erf(x / sqrt(2))) / 2, or if approximate
 * x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2. */
POLYOP_API PolyopStatus op_gelu_forward(PolyopTensor *x, bool approximate, PolyopTensor **y);
POLYOP_API PolyopStatus op_gelu_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                         bool approximate, PolyopTensor **grad_in);

/* y = beta x > threshold ? x : ln(1 + e^(beta x)) / beta; usually 1 and 20. Mind the order of
 * backward's arguments, which is the standard's. */
POLYOP_API PolyopStatus op_softplus_forward(PolyopTensor *x, float beta, float threshold,
                                            PolyopTensor **y);
POLYOP_API PolyopStatus op_softplus_backward(PolyopTensor *grad_out, float beta, float threshold,
                                             PolyopTensor *input, PolyopTensor **grad_in);

/* y = x / (1 + |x|). */
POLYOP_API PolyopStatus op_softsign_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus op_softsign_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                             PolyopTensor **grad_in);

/* y = x sigmoid(beta x); with 1, the usual value, it is SiLU. */
POLYOP_API PolyopStatus op_swish_forward(PolyopTensor *x, float beta, PolyopTensor **y);
POLYOP_API PolyopStatus op_swish_backward(PolyopTensor *grad_out, PolyopTensor *input, float beta,
                                          PolyopTensor **grad_in);

/* y = x clip(x + offset, 0, threshold) / scale; usually 6, 6 and 3. A negative threshold, a scale
 * of 0, or a grad_out of another shape: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus op_hard_swish_forward(PolyopTensor *x, float threshold, float scale,
                                              float offset, PolyopTensor **y);
POLYOP_API PolyopStatus op_hard_swish_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                               float threshold, float scale, float offset,
                                               PolyopTensor **grad_in);

/* y = erf(x), Gauss's error function. */
POLYOP_API PolyopStatus op_erf_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus op_erf_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                        PolyopTensor **grad_in);

/* y = |x| <= threshold ? 0 : x; usually 0.5. Keeps an integer type. */
POLYOP_API PolyopStatus op_hard_shrink_forward(PolyopTensor *x, float threshold, PolyopTensor **y);
POLYOP_API PolyopStatus op_hard_shrink_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                float threshold, PolyopTensor **grad_in);

/* y = x - tanh(x). */
POLYOP_API PolyopStatus op_tanh_shrink_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus op_tanh_shrink_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                PolyopTensor **grad_in);

/* The same as brelu; usually -1 and 1. */
POLYOP_API PolyopStatus op_hard_tanh_forward(PolyopTensor *x, float min, float max,
                                             PolyopTensor **y);
POLYOP_API PolyopStatus op_hard_tanh_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                              float min, float max, PolyopTensor **grad_in);

/* y = tanh(x). */
POLYOP_API PolyopStatus polyop_tanh_forward(PolyopTensor *x, PolyopTensor **y);
POLYOP_API PolyopStatus polyop_tanh_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                             PolyopTensor **grad_in);

#endif
