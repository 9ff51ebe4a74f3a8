/* Convolution (cross-correlation, as in PyTorch), plain and transposed.
 *
 * Shapes are given for LAYOUT_CHANNELS_FIRST; with LAYOUT_CHANNELS_LAST, axis 1 of the input, the
 * filter and the output moves to the end. All tensors share one layout and one floating type.
 *
 * stride, padding and dilation hold one value, or one per spatial axis; padding may also hold a
 * (begin, end) pair per axis. NULL means 1, 0 and 1, and dilation 0 means 1. group_count is 1 or
 * more, and equal to the input's channels for a depthwise convolution.
 *
 * A NULL tensor: UNINITIALIZED_OBJECT. Types that differ or are not floating: TYPE_MISMATCH. Shapes
 * or layouts that disagree, or a bad geometry: INVALID_ARGUMENT. */
#ifndef POLYOP_CONVOLUTION_H
#define POLYOP_CONVOLUTION_H

#include <polyop/activation.h>

/* Input [N,C,spatial...] and filter [Cout,C/groups,kernel...] give [N,Cout,spatial...]. Per axis,
 * out = (in + padding at both ends - dilation (kernel - 1) - 1) / stride + 1. */
POLYOP_API PolyopStatus op_conv1d_forward(PolyopTensor *input, PolyopTensor *filter,
                                          const int *stride, int stride_len, const int *padding,
                                          int padding_len, const int *dilation, int dilation_len,
                                          int group_count, PolyopTensor **output);
POLYOP_API PolyopStatus op_conv2d_forward(PolyopTensor *input, PolyopTensor *filter,
                                          const int *stride, int stride_len, const int *padding,
                                          int padding_len, const int *dilation, int dilation_len,
                                          int group_count, PolyopTensor **output);
POLYOP_API PolyopStatus op_conv3d_forward(PolyopTensor *input, PolyopTensor *filter,
                                          const int *stride, int stride_len, const int *padding,
                                          int padding_len, const int *dilation, int dilation_len,
                                          int group_count, PolyopTensor **output);

/* With a stride, several input or filter sizes give the same output size. These take the size from
 * the forward call with that filter or input, or its original, and the same geometry; without one,
 * the size that leaves no remainder. If calls of two sizes await their gradients: INVALID_ARGUMENT.
 */
POLYOP_API PolyopStatus op_conv1d_backward_data(PolyopTensor *grad_out, PolyopTensor *filter,
                                                const int *stride, int stride_len,
                                                const int *padding, int padding_len,
                                                const int *dilation, int dilation_len,
                                                int group_count, PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_conv1d_backward_filter(PolyopTensor *grad_out, PolyopTensor *input,
                                                  const int *stride, int stride_len,
                                                  const int *padding, int padding_len,
                                                  const int *dilation, int dilation_len,
                                                  int group_count, PolyopTensor **grad_filter);
POLYOP_API PolyopStatus op_conv2d_backward_data(PolyopTensor *grad_out, PolyopTensor *filter,
                                                const int *stride, int stride_len,
                                                const int *padding, int padding_len,
                                                const int *dilation, int dilation_len,
                                                int group_count, PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_conv2d_backward_filter(PolyopTensor *grad_out, PolyopTensor *input,
                                                  const int *stride, int stride_len,
                                                  const int *padding, int padding_len,
                                                  const int *dilation, int dilation_len,
                                                  int group_count, PolyopTensor **grad_filter);
POLYOP_API PolyopStatus op_conv3d_backward_data(PolyopTensor *grad_out, PolyopTensor *filter,
                                                const int *stride, int stride_len,
                                                const int *padding, int padding_len,
                                                const int *dilation, int dilation_len,
                                                int group_count, PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_conv3d_backward_filter(PolyopTensor *grad_out, PolyopTensor *input,
                                                  const int *stride, int stride_len,
                                                  const int *padding, int padding_len,
                                                  const int *dilation, int dilation_len,
                                                  int group_count, PolyopTensor **grad_filter);

/* Input [N,C,spatial...] and filter [C,Cout/groups,kernel...] give [N,Cout,spatial...]. Per axis,
 * out = (in - 1) stride - padding at both ends + dilation (kernel - 1) + 1. */
POLYOP_API PolyopStatus op_conv1d_transpose_forward(PolyopTensor *input, PolyopTensor *filter,
                                                    const int *stride, int stride_len,
                                                    const int *padding, int padding_len,
                                                    const int *dilation, int dilation_len,
                                                    int group_count, PolyopTensor **output);
POLYOP_API PolyopStatus op_conv1d_transpose_backward_data(PolyopTensor *grad_out,
                                                          PolyopTensor *filter, const int *stride,
                                                          int stride_len, const int *padding,
                                                          int padding_len, const int *dilation,
                                                          int dilation_len, int group_count,
                                                          PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_conv1d_transpose_backward_filter(PolyopTensor *grad_out,
                                                            PolyopTensor *input, const int *stride,
                                                            int stride_len, const int *padding,
                                                            int padding_len, const int *dilation,
                                                            int dilation_len, int group_count,
                                                            PolyopTensor **grad_filter);
POLYOP_API PolyopStatus op_conv2d_transpose_forward(PolyopTensor *input, PolyopTensor *filter,
                                                    const int *stride, int stride_len,
                                                    const int *padding, int padding_len,
                                                    const int *dilation, int dilation_len,
                                                    int group_count, PolyopTensor **output);
POLYOP_API PolyopStatus op_conv2d_transpose_backward_data(PolyopTensor *grad_out,
                                                          PolyopTensor *filter, const int *stride,
                                                          int stride_len, const int *padding,
                                                          int padding_len, const int *dilation,
                                                          int dilation_len, int group_count,
                                                          PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_conv2d_transpose_backward_filter(PolyopTensor *grad_out,
                                                            PolyopTensor *input, const int *stride,
                                                            int stride_len, const int *padding,
                                                            int padding_len, const int *dilation,
                                                            int dilation_len, int group_count,
                                                            PolyopTensor **grad_filter);
POLYOP_API PolyopStatus op_conv3d_transpose_forward(PolyopTensor *input, PolyopTensor *filter,
                                                    const int *stride, int stride_len,
                                                    const int *padding, int padding_len,
                                                    const int *dilation, int dilation_len,
                                                    int group_count, PolyopTensor **output);
POLYOP_API PolyopStatus op_conv3d_transpose_backward_data(PolyopTensor *grad_out,
                                                          PolyopTensor *filter, const int *stride,
                                                          int stride_len, const int *padding,
                                                          int padding_len, const int *dilation,
                                                          int dilation_len, int group_count,
                                                          PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_conv3d_transpose_backward_filter(PolyopTensor *grad_out,
                                                            PolyopTensor *input, const int *stride,
                                                            int stride_len, const int *padding,
                                                            int padding_len, const int *dilation,
                                                            int dilation_len, int group_count,
                                                            PolyopTensor **grad_filter);

/* The options of the explicit forms, which take 1, 2 or 3 spatial axes. Zero is every field's
 * default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopConvOptions) */
    int stride[3];      /* 0 means 1 */
    int padding_begin[3];
    int padding_end[3];
    int dilation[3];       /* 0 means 1 */
    int groups;            /* 0 means 1 */
    int output_padding[3]; /* transposed only: added to the output's size; below the stride or the
                              dilation */
    PolyopActivation activation; /* forward only */
    float activation_alpha, activation_beta;
} PolyopConvOptions;

/* activation(convolution + bias[Cout]). bias may be NULL; its gradient is polyop_sum of grad_out
 * over all axes but the channels. */
POLYOP_API PolyopStatus polyop_conv_forward(PolyopTensor *input, PolyopTensor *filter,
                                            PolyopTensor *bias, const PolyopConvOptions *options,
                                            PolyopTensor **output);
POLYOP_API PolyopStatus polyop_conv_transpose_forward(PolyopTensor *input, PolyopTensor *filter,
                                                      PolyopTensor *bias,
                                                      const PolyopConvOptions *options,
                                                      PolyopTensor **output);

/* activation(convolution + bias + residual), in one pass. residual has the output's type, shape and
 * layout, or is NULL. */
POLYOP_API PolyopStatus polyop_conv_add_forward(PolyopTensor *input, PolyopTensor *filter,
                                                PolyopTensor *bias, PolyopTensor *residual,
                                                const PolyopConvOptions *options,
                                                PolyopTensor **output);

/* The gradients, told the shape that the standard's forms have to find. */
POLYOP_API PolyopStatus polyop_conv_backward_data(PolyopTensor *grad_out, PolyopTensor *filter,
                                                  PolyopShape input_shape,
                                                  const PolyopConvOptions *options,
                                                  PolyopTensor **grad_in);
POLYOP_API PolyopStatus polyop_conv_backward_filter(PolyopTensor *grad_out, PolyopTensor *input,
                                                    PolyopShape filter_shape,
                                                    const PolyopConvOptions *options,
                                                    PolyopTensor **grad_filter);

/* The gradients of a transposed convolution, whose shapes follow from the options. */
POLYOP_API PolyopStatus polyop_conv_transpose_backward_data(PolyopTensor *grad_out,
                                                            PolyopTensor *filter,
                                                            const PolyopConvOptions *options,
                                                            PolyopTensor **grad_in);
POLYOP_API PolyopStatus polyop_conv_transpose_backward_filter(PolyopTensor *grad_out,
                                                              PolyopTensor *input,
                                                              const PolyopConvOptions *options,
                                                              PolyopTensor **grad_filter);

/* PyTorch's conv_tbc, a 1-D convolution over time: input [T,B,Cin], weight [K,Cin,Cout] and bias
 * [Cout], which may be NULL, give [T + 2 pad - K + 1, B, Cout]. Layouts play no part. */
POLYOP_API PolyopStatus polyop_conv_tbc_forward(PolyopTensor *input, PolyopTensor *weight,
                                                PolyopTensor *bias, int64_t pad,
                                                PolyopTensor **output);

/* Any gradient may be NULL, and is then not computed. */
POLYOP_API PolyopStatus polyop_conv_tbc_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                 PolyopTensor *weight, int64_t pad,
                                                 PolyopTensor **grad_weight,
                                                 PolyopTensor **grad_bias, PolyopTensor **grad_in);

#endif
