#ifndef CONFORM_BINARY_REFERENCE_H
#define CONFORM_BINARY_REFERENCE_H

#include "array.h"

#include <polyop/binary.h>

/* Of two elements of an integer type or bool, each extended to 64 bits as the result is. */
uint64_t reference_integer_binary(PolyopBinary function, PolyopDataType dtype, uint64_t x,
                                  uint64_t y);

Array *reference_binary(PolyopBinary function, const Array *a, const Array *b);
Array *reference_where(const Array *condition, const Array *a, const Array *b);

#endif
