/* Max and average pooling. */
#ifndef POLYOP_POOLING_H
#define POLYOP_POOLING_H

#include <polyop/types.h>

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

#endif
