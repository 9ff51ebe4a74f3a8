#ifndef CONFORM_QUANTIZED_REFERENCE_H
#define CONFORM_QUANTIZED_REFERENCE_H

#include "array.h"

#include <polyop/quantized.h>

typedef struct {
    Array *values, *scale, *zero_point; /* the last two may be NULL */
} QuantizedArray;

typedef struct {
    QuantizedArray first, second;
    Array *bias; /* or NULL */
    PolyopDataType dtype;
    PolyopQuantizedOptions options;
} QuantizedProblem;

Array *reference_quantized_matmul(const QuantizedProblem *p, bool transpose_b);
Array *reference_quantized_conv(const QuantizedProblem *p, const PolyopConvOptions *geometry);

#endif
