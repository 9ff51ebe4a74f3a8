/* Convolution (cross-correlation, as in PyTorch).
 *
 * Input [N,C,spatial...] and filter [Cout,C/groups,kernel...] give [N,Cout,spatial...]; with
 * LAYOUT_CHANNELS_LAST, axis 1 of each moves to the end. All tensors share one layout and one
 * floating type. Per axis, out = (in + padding - dilation (kernel - 1) - 1) / stride + 1.
 *
 * stride, padding and dilation hold one value, or one per spatial axis; padding may also hold a
 * (begin, end) pair per axis. NULL means 1, 0 and 1, and dilation 0 means 1. Shapes that disagree:
 * INVALID_ARGUMENT. */
#ifndef POLYOP_CONVOLUTION_H
#define POLYOP_CONVOLUTION_H

#include <polyop/types.h>

POLYOP_API PolyopStatus op_conv2d_forward(PolyopTensor *input, PolyopTensor *filter,
                                          const int *stride, int stride_len, const int *padding,
                                          int padding_len, const int *dilation, int dilation_len,
                                          int group_count, PolyopTensor **output);

/* With a stride, several input or filter sizes give the same output size. These take the size from
 * the newest forward call with that filter or input and the same geometry, and without one the size
 * that leaves no remainder. */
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

/* The geometry of the explicit forms, which take 1, 2 or 3 spatial axes. Zero is every field's
 * default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopConvOptions) */
    int stride[3];      /* 0 means 1 */
    int padding_begin[3];
    int padding_end[3];
    int dilation[3]; /* 0 means 1 */
    int groups;      /* 0 means 1 */
} PolyopConvOptions;

/* Convolution plus bias[Cout], which may be NULL. */
POLYOP_API PolyopStatus polyop_conv_forward(PolyopTensor *input, PolyopTensor *filter,
                                            PolyopTensor *bias, const PolyopConvOptions *options,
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

#endif
