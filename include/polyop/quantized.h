/* Products and convolutions of quantised tensors.
 *
 * An operand is int8 or uint8, and stands for (value - zero_point) scale. A zero point has its
 * operand's type, and NULL means 0. A scale is float32, float16 or bfloat16, and NULL means 1. The
 * first operand has one of each; the second has one, or one for each output channel. Sums are
 * exact, in int32, and wrap round if they overflow. */
#ifndef POLYOP_QUANTIZED_H
#define POLYOP_QUANTIZED_H

#include <polyop/convolution.h>

/* What becomes of the sums. Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopQuantizedOptions) */
    /* For an int8 or uint8 output: it is round(result / output_scale) + output_zero_point, with
     * ties to even, and saturated. The scale is not negative, and 0 means 1. */
    float output_scale;
    int output_zero_point;
    bool relu; /* of the result, before it is quantised; not for an int32 output */
} PolyopQuantizedOptions;

/* product[..., M, N] = a[..., M, K] b[..., K, N] + bias[N], with leading axes and vectors as in
 * polyop_matmul. With transpose_b, b is [..., N, K]: keep weights so, as they are then read where
 * they lie if K is a multiple of 4.
 *
 * dtype is the output's: int8, uint8, float32, float16, bfloat16, or int32, which takes no scales.
 * An int32 bias is added to the sums, and a floating one after the scales; it may be NULL. Shapes
 * that disagree: DIMENSIONS_MISMATCH. */
POLYOP_API PolyopStatus polyop_quantized_matmul(
    PolyopTensor *a, PolyopTensor *a_scale, PolyopTensor *a_zero_point, PolyopTensor *b,
    PolyopTensor *b_scale, PolyopTensor *b_zero_point, PolyopTensor *bias, bool transpose_b,
    PolyopDataType dtype, const PolyopQuantizedOptions *options, PolyopTensor **product);

/* As polyop_conv_forward, with a bias and an output as above, and no activation in `geometry`. The
 * padding is the input's zero point. It is fastest channels-last. */
POLYOP_API PolyopStatus polyop_quantized_conv(
    PolyopTensor *input, PolyopTensor *input_scale, PolyopTensor *input_zero_point,
    PolyopTensor *filter, PolyopTensor *filter_scale, PolyopTensor *filter_zero_point,
    PolyopTensor *bias, PolyopDataType dtype, const PolyopConvOptions *geometry,
    const PolyopQuantizedOptions *options, PolyopTensor **output);

#endif
