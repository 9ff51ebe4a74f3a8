/* What a kernel that includes reduce/keys.inc needs to order the elements of a span of any type. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_KEYS_H
#define POLYOP_ENGINES_ELEMENTWISE_KEYS_H

#include "core/exec/move.h"

#include <math.h>

static inline uint32_t infinity_key_bits(DataType dtype)
{
    uint64_t infinity = dtype_in(dtype, TYPES_FLOATING) ? dtype_bits(dtype, INFINITY) : 0;
    return (uint32_t)(infinity << (64 - dtype_width(dtype)) >> 32);
}

#define KEY_ARGUMENTS(span)                                                                        \
    .x = span_as_bits(span), .infinity_bits = infinity_key_bits((span).dtype),                     \
    .sign_bit = dtype_in((span).dtype, TYPES_SIGNED_INTEGER) ? 0x80000000u : 0

#endif
