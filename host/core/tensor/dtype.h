/* Facts about element types. */
#ifndef POLYOP_CORE_TENSOR_DTYPE_H
#define POLYOP_CORE_TENSOR_DTYPE_H

#include <polyop/types.h>

/* Bit t stands for DataType t. */
typedef unsigned TypeSet;
#define TYPE_BIT(dtype) (1u << (dtype))
enum {
    TYPES_INTEGER = TYPE_BIT(TYPE_FLOAT32) - 1,
    TYPES_SIGNED_INTEGER =
        TYPE_BIT(TYPE_INT8) | TYPE_BIT(TYPE_INT16) | TYPE_BIT(TYPE_INT32) | TYPE_BIT(TYPE_INT64),
    TYPES_FLOATING = TYPE_BIT(TYPE_BOOL) - TYPE_BIT(TYPE_FLOAT32),
    TYPES_NUMERIC = TYPES_INTEGER | TYPES_FLOATING,
    TYPES_ALL = TYPES_NUMERIC | TYPE_BIT(TYPE_BOOL)
};

static inline bool dtype_in(DataType dtype, TypeSet set)
{
    return (unsigned)dtype <= TYPE_BOOL && (TYPE_BIT(dtype) & set) != 0;
}

/* The type that kernels compute in, `real`: float64 for float64, and float32 for all others. */
static inline DataType dtype_real(DataType dtype)
{
    return dtype == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
}

static inline int dtype_width(DataType dtype)
{
    return 8 * (int)polyop_dtype_size(dtype);
}

/* The stored bits of the significand; 0 unless the type is floating. */
int dtype_fraction_bits(DataType dtype);

/* For floating types: the largest finite value, and a finite value rounded by floor, ceil or rint.
 */
double dtype_largest(DataType dtype);
double dtype_quantize(DataType dtype, double value, double (*to_whole)(double));

/* A scalar argument as an element, converted as polyop_cast does it. */
uint64_t dtype_bits(DataType dtype, double value);

#endif
