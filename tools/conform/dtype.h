/* Element types on the host, converted by arithmetic that shares nothing with the library's. */
#ifndef CONFORM_DTYPE_H
#define CONFORM_DTYPE_H

#include <polyop/types.h>

/* "f32", "bf16", "u8": the name in a case's id. */
const char *dtype_tag(PolyopDataType dtype);
size_t dtype_bytes(PolyopDataType dtype);
bool dtype_is_floating(PolyopDataType dtype);

/* For floating types: the gap above 1, and the smallest normal number. */
double dtype_epsilon(PolyopDataType dtype);
double dtype_smallest_normal(PolyopDataType dtype);

/* The type's nearest value, ties to even. Floating types overflow to infinity; integers saturate,
 * the 64-bit ones at the last value that a double holds, and take NaN as 0. */
double dtype_round(PolyopDataType dtype, double value);

void dtype_store(PolyopDataType dtype, void *data, int64_t index, double value);
double dtype_load(PolyopDataType dtype, const void *data, int64_t index);

#endif
