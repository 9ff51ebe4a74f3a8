/* The convolution engine: 1 to 3 spatial axes, both layouts, all three directions, by one of
 * the paths in paths.h. A transposed convolution is the same three
 * with input and output exchanged. */
#ifndef POLYOP_ENGINES_CONV_CONVOLUTION_H
#define POLYOP_ENGINES_CONV_CONVOLUTION_H

#include "engines/elementwise/activation.h"
#include "engines/elementwise/chain.h"
#include "engines/gemm/contraction.h"

/* One value for each of the `rank` spatial axes. */
typedef struct {
    int rank;
    int64_t stride[3], dilation[3], padding_begin[3];
    int64_t padding_end[3]; /* less a transposed convolution's output padding, so maybe negative */
    int64_t groups;
} ConvGeometry;

/* Shapes that agree with each other and with the geometry. */
typedef struct {
    ConvGeometry geometry;
    Shape input, filter, output;
    const int64_t *filter_strides; /* for each of its axes; NULL if it is dense */
} ConvPlan;

/* What is done to the sums. All zeros: nothing. */
typedef struct {
    Span bias;     /* one element for each channel of the result */
    Span residual; /* forward only: of the output's type and shape, added before the activation */
    Activation activation;
    const ChainEnding *ending;    /* what follows a piecewise one, if twins can do it; or NULL */
    const Quantization *integers; /* for conv_of_integers, which takes only this and the bias */
} ConvEpilogue;

void conv_forward(Call *call, const ConvPlan *plan, Span input, Span filter, ConvEpilogue epilogue,
                  Span output);
/* Forward, of a dense image and filter of 8-bit integers. */
void conv_of_integers(Call *call, const ConvPlan *plan, Span input, Span filter,
                      ConvEpilogue epilogue, Span output);
void conv_backward_data(Call *call, const ConvPlan *plan, Span grad_out, Span filter,
                        ConvEpilogue epilogue, Span grad_in);
void conv_backward_filter(Call *call, const ConvPlan *plan, Span grad_out, Span input,
                          Span grad_filter);

#endif
