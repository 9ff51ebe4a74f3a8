/* A convolution's argument checks and shapes. Every mistake here is INVALID_ARGUMENT. */
#ifndef POLYOP_OPS_CONV_CONVOLUTION_PLAN_H
#define POLYOP_OPS_CONV_CONVOLUTION_PLAN_H

#include "engines/conv/convolution.h"

#include <polyop/convolution.h>

/* The standard's way of giving a geometry. */
typedef struct {
    int rank;
    const int *stride;
    int stride_len;
    const int *padding;
    int padding_len;
    const int *dilation;
    int dilation_len;
    int groups;
} ConvArrays;

ConvGeometry conv_geometry_from_arrays(Call *call, const ConvArrays *arrays);

/* Only a forward call may have an activation: the others pass NULL for it. */
ConvGeometry conv_geometry_from_options(Call *call, const PolyopConvOptions *options, int rank,
                                        bool transposed, Activation *activation);

/* Takes the two tensors that a direction reads: one type, layout and rank. A rank of 0 allows any.
 */
bool conv_inputs(Call *call, const char *first_name, Tensor first, const char *second_name,
                 Tensor second, int rank);

/* Checks the input's and the filter's shapes, and works out the output's. */
bool conv_plan(Call *call, const ConvGeometry *geometry, const Shape *input, const Shape *filter,
               ConvPlan *plan);

/* The missing shape, where the windows leave no remainder. */
Shape conv_exact_input(Call *call, const ConvGeometry *geometry, const Shape *output,
                       const Shape *filter);
Shape conv_exact_filter(Call *call, const ConvGeometry *geometry, const Shape *output,
                        const Shape *input);

#endif
