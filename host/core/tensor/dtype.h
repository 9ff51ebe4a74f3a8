/* Arithmetic on element types and their values. */
#ifndef POLYOP_CORE_TENSOR_DTYPE_H
#define POLYOP_CORE_TENSOR_DTYPE_H

#include "base/types.h"

/* The type that kernels compute in, `real`: float64 for float64, and float32 for all others. */
static inline DataType dtype_real(DataType dtype)
{
    return dtype == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
}

static inline int dtype_width(DataType dtype)
{
    return 8 * dtype_traits(dtype)->block_bytes / dtype_traits(dtype)->block_elements;
}

/* The stored bits of the significand; 0 unless the type is floating. */
static inline int dtype_fraction_bits(DataType dtype)
{
    return dtype_traits(dtype)->fraction_bits;
}

/* For floating types: the largest finite value, and a finite value rounded by floor, ceil or rint.
 */
double dtype_largest(DataType dtype);
double dtype_quantize(DataType dtype, double value, double (*to_whole)(double));

/* A scalar argument as an element, converted as polyop_cast does it. */
uint64_t dtype_bits(DataType dtype, double value);

#endif
