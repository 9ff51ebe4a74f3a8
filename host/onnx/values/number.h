/* Single elements on the host, and the arithmetic that shapes are worked out with. */
#ifndef POLYOP_ONNX_NUMBER_H
#define POLYOP_ONNX_NUMBER_H

#include "core/tensor/dtype.h"

#include <polyop/polyop.h>

/* `real` for a floating type, and `whole` for the others. */
typedef union {
    int64_t whole;
    double real;
} Number;

static inline bool is_floating(DataType dtype)
{
    return dtype_in(dtype, TYPES_FLOATING);
}

/* To and from an element as tensors store it. */
Number number_load(DataType dtype, const void *element);
void number_store(DataType dtype, Number number, void *element);

Number number_from_real(DataType dtype, double real);
double number_to_real(DataType dtype, Number number);
Number number_cast(DataType from, Number number, DataType to);

/* These give what the device would. They return false for a case that is left to it. */
bool number_binary(PolyopBinary function, DataType dtype, Number a, Number b, Number *result);
bool number_unary(PolyopUnary function, DataType dtype, Number x, Number *result);

bool is_comparison(PolyopBinary function);

#endif
