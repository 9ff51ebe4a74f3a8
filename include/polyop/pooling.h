/* Max and average pooling over 1, 2 or 3 spatial axes.
 *
 * The input is floating (TYPE_MISMATCH) and [N,C,spatial...], or [N,spatial...,C] with
 * LAYOUT_CHANNELS_LAST. N, or N and C, may be missing; no spatial axis may be empty. mode is "max"
 * or "avg". A NaN in a window makes its maximum NaN.
 *
 * Backward takes the forward call's arguments, and a grad_out of its output's type, shape and
 * layout. The first of a window's equal maxima takes the gradient, or else its last NaN, as in
 * PyTorch. A bad shape, mode or array: INVALID_ARGUMENT. */
#ifndef POLYOP_POOLING_H
#define POLYOP_POOLING_H

#include <polyop/types.h>

/* ksize, stride, padding and dilation hold one value, or one per spatial axis; padding may also
 * hold a (begin, end) pair per axis. NULL means a stride of 1, no padding and a dilation of 1,
 * which 0 means too. Per axis, with span = dilation (ksize - 1) + 1,
 *
 *     out = (in + begin + end - span) / stride + 1,
 *
 * rounded down, or with ceil_mode up unless the last window would start after the input's end.
 * begin + end may not exceed the span, and each must be less than it.
 *
 * The maximum ignores padding. The average divides by the number of the window's elements that are
 * in the input if `exclusive`, and otherwise in the input or its padding. A dilated window that
 * misses the input gives -inf or 0.
 *
 * With `adaptive`, ksize is the output size, as below, and the other settings are ignored. */
POLYOP_API PolyopStatus op_pool1d_forward(PolyopTensor *input, const char *mode, const int *ksize,
                                          int ksize_len, const int *stride, int stride_len,
                                          const int *padding, int padding_len, const int *dilation,
                                          int dilation_len, bool ceil_mode, bool exclusive,
                                          bool adaptive, PolyopTensor **output);
POLYOP_API PolyopStatus op_pool1d_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                           const char *mode, const int *ksize, int ksize_len,
                                           const int *stride, int stride_len, const int *padding,
                                           int padding_len, const int *dilation, int dilation_len,
                                           bool ceil_mode, bool exclusive, bool adaptive,
                                           PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_pool2d_forward(PolyopTensor *input, const char *mode, const int *ksize,
                                          int ksize_len, const int *stride, int stride_len,
                                          const int *padding, int padding_len, const int *dilation,
                                          int dilation_len, bool ceil_mode, bool exclusive,
                                          bool adaptive, PolyopTensor **output);
POLYOP_API PolyopStatus op_pool2d_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                           const char *mode, const int *ksize, int ksize_len,
                                           const int *stride, int stride_len, const int *padding,
                                           int padding_len, const int *dilation, int dilation_len,
                                           bool ceil_mode, bool exclusive, bool adaptive,
                                           PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_pool3d_forward(PolyopTensor *input, const char *mode, const int *ksize,
                                          int ksize_len, const int *stride, int stride_len,
                                          const int *padding, int padding_len, const int *dilation,
                                          int dilation_len, bool ceil_mode, bool exclusive,
                                          bool adaptive, PolyopTensor **output);
POLYOP_API PolyopStatus op_pool3d_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                           const char *mode, const int *ksize, int ksize_len,
                                           const int *stride, int stride_len, const int *padding,
                                           int padding_len, const int *dilation, int dilation_len,
                                           bool ceil_mode, bool exclusive, bool adaptive,
                                           PolyopTensor **grad_in);

/* output_size holds one length, 0 or more, for each spatial axis; it may exceed the input's. Output
 * i pools the elements from floor(i in / out) up to but not including ceil((i + 1) in / out). */
POLYOP_API PolyopStatus op_adaptive_pool1d_forward(PolyopTensor *input, const char *mode,
                                                   const int *output_size, PolyopTensor **output);
POLYOP_API PolyopStatus op_adaptive_pool1d_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                    const char *mode, const int *output_size,
                                                    PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_adaptive_pool2d_forward(PolyopTensor *input, const char *mode,
                                                   const int *output_size, PolyopTensor **output);
POLYOP_API PolyopStatus op_adaptive_pool2d_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                    const char *mode, const int *output_size,
                                                    PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_adaptive_pool3d_forward(PolyopTensor *input, const char *mode,
                                                   const int *output_size, PolyopTensor **output);
POLYOP_API PolyopStatus op_adaptive_pool3d_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                                    const char *mode, const int *output_size,
                                                    PolyopTensor **grad_in);

#endif
