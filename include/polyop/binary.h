/* Element-wise functions of two tensors of any one type, and choosing between two.
 *
 * Operands broadcast as in NumPy, by their dimensions as stored, whatever their layouts. The result
 * has the layout of the first operand of the highest rank. Shapes that disagree:
 * DIMENSIONS_MISMATCH. Types that differ, or that the function does not take: TYPE_MISMATCH. */
#ifndef POLYOP_BINARY_H
#define POLYOP_BINARY_H

#include <polyop/types.h>

typedef enum {
    /* Of floating and integer types. */
    POLYOP_BINARY_ADD = 0,
    POLYOP_BINARY_SUB,
    POLYOP_BINARY_MUL,
    POLYOP_BINARY_DIV,
    POLYOP_BINARY_MIN, /* NaN if either is */
    POLYOP_BINARY_MAX,
    POLYOP_BINARY_POW,  /* as C's pow */
    POLYOP_BINARY_MOD,  /* the remainder with b's sign, as Python's % */
    POLYOP_BINARY_FMOD, /* the remainder with a's sign, as C's fmod and % */
    /* Of the same, and EQUAL of bool too. The result is bool, and false beside a NaN. */
    POLYOP_BINARY_EQUAL,
    POLYOP_BINARY_LESS,
    POLYOP_BINARY_LESS_OR_EQUAL,
    POLYOP_BINARY_GREATER,
    POLYOP_BINARY_GREATER_OR_EQUAL,
    /* Of bool, and of integers bit by bit. */
    POLYOP_BINARY_AND,
    POLYOP_BINARY_OR,
    POLYOP_BINARY_XOR,
    /* Of integers. */
    POLYOP_BINARY_SHIFT_LEFT,
    POLYOP_BINARY_SHIFT_RIGHT /* keeps a's sign */
} PolyopBinary;

/* Integers are exact at every width and on every device, and wrap around on overflow. Their
 * quotients and negative powers go toward zero, and whatever divides by zero is 0. A shift by a
 * negative count, or by the type's width or more, shifts every bit out.
 * An unknown function: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus polyop_binary(PolyopTensor *a, PolyopTensor *b, PolyopBinary function,
                                      PolyopTensor **result);

/* a where the bool condition holds and b elsewhere, bit for bit. All three broadcast. */
POLYOP_API PolyopStatus polyop_where(PolyopTensor *condition, PolyopTensor *a, PolyopTensor *b,
                                     PolyopTensor **result);

#endif
