/* Convolution over [time, batch, channels], as a channels-last image of height T and width B. */
#ifndef POLYOP_OPS_CONV_CONV_TBC_H
#define POLYOP_OPS_CONV_CONV_TBC_H

#include "engines/conv/convolution.h"

/* convolution points into it, so it is not to be copied. */
typedef struct {
    ConvPlan convolution;
    int64_t filter_strides[4];
    Shape output;
} TbcPlan;

/* input_name is what the caller calls the input. bias may be NULL. The output's shape may be too
 * large to exist. */
bool tbc_plan(Call *call, const char *input_name, const Shape *input, const Shape *weight,
              const Shape *bias, int64_t pad, TbcPlan *plan);

#endif
