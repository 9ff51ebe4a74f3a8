/* Matrix products. All operands have one floating type; 16-bit types accumulate in float32. */
#ifndef POLYOP_MATMUL_H
#define POLYOP_MATMUL_H

#include <polyop/activation.h>

/* product[..., M, N] = a[..., M, K] b[..., K, N], as NumPy's matmul: the leading axes broadcast,
 * and a 1-D operand is a vector whose axis is dropped from the result. A transpose swaps that
 * operand's last two axes, and does nothing to a vector. Shapes that disagree:
 * DIMENSIONS_MISMATCH. */
POLYOP_API PolyopStatus polyop_matmul(PolyopTensor *a, PolyopTensor *b, bool transpose_a,
                                      bool transpose_b, PolyopTensor **product);

/* output[..., O] = input[..., I] weight[O, I]^T + bias[O]. bias may be NULL. */
POLYOP_API PolyopStatus polyop_linear_forward(PolyopTensor *input, PolyopTensor *weight,
                                              PolyopTensor *bias, PolyopTensor **output);

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopLinearOptions) */
    PolyopActivation activation;
    float activation_alpha, activation_beta;
} PolyopLinearOptions;

/* activation(input weight^T + bias + residual), in one pass. residual has the output's type, shape
 * and layout. It and bias may each be NULL. */
POLYOP_API PolyopStatus polyop_linear_add_forward(PolyopTensor *input, PolyopTensor *weight,
                                                  PolyopTensor *bias, PolyopTensor *residual,
                                                  const PolyopLinearOptions *options,
                                                  PolyopTensor **output);

/* Any gradient may be NULL, and is then not computed. */
POLYOP_API PolyopStatus polyop_linear_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                               PolyopTensor *weight, PolyopTensor **grad_weight,
                                               PolyopTensor **grad_bias, PolyopTensor **grad_in);

#endif
