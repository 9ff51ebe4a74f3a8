/* Convolution over any number of spatial axes. Every option is spelled out: none may be 0 to mean
 * its default. */
#ifndef CONFORM_CONVOLUTION_REFERENCE_H
#define CONFORM_CONVOLUTION_REFERENCE_H

#include "array.h"

#include <polyop/convolution.h>

PolyopShape reference_conv_shape(PolyopShape input, PolyopShape filter,
                                 const PolyopConvOptions *options);

/* bias may be NULL. */
Array *reference_conv(const Array *input, const Array *filter, const Array *bias,
                      const PolyopConvOptions *options);
Array *reference_conv_backward_data(const Array *grad_out, const Array *filter,
                                    PolyopShape input_shape, const PolyopConvOptions *options);
Array *reference_conv_backward_filter(const Array *grad_out, const Array *input,
                                      PolyopShape filter_shape, const PolyopConvOptions *options);

/* Its filter gradient is the plain one's, with the input and grad_out exchanged. */
Array *reference_conv_transpose(const Array *input, const Array *filter, const Array *bias,
                                const PolyopConvOptions *options);
Array *reference_conv_transpose_backward_data(const Array *grad_out, const Array *filter,
                                              PolyopShape input_shape,
                                              const PolyopConvOptions *options);

#endif
