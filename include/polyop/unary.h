/* Element-wise mathematical functions of one floating tensor. y has x's type, shape and layout.
 * Outside a function's domain the result is NaN, and at a pole it is infinite.
 *
 * Backward takes the forward call's x as `input`, and gives grad_in = grad_out * f'(input); grad_in
 * may be NULL. A grad_out of another type: TYPE_MISMATCH; of another shape: DIMENSIONS_MISMATCH. */
#ifndef POLYOP_UNARY_H
#define POLYOP_UNARY_H

#include <polyop/types.h>

typedef enum {
    POLYOP_UNARY_NEG = 0,
    POLYOP_UNARY_ABS,  /* its gradient at 0 is 0 */
    POLYOP_UNARY_SIGN, /* -1, 0 or 1, and 0 for NaN */
    POLYOP_UNARY_EXP,
    POLYOP_UNARY_LOG, /* natural */
    POLYOP_UNARY_SQRT,
    POLYOP_UNARY_RSQRT, /* 1 / sqrt(x) */
    POLYOP_UNARY_RECIPROCAL,
    POLYOP_UNARY_SQUARE,
    POLYOP_UNARY_FLOOR,
    POLYOP_UNARY_CEIL,
    POLYOP_UNARY_ROUND, /* halves go to the even neighbour */
    POLYOP_UNARY_SIN,   /* in radians, and accurate for arguments of any size */
    POLYOP_UNARY_COS
} PolyopUnary;

/* The gradients of sign, floor, ceil and round are 0. An unknown function: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus polyop_unary(PolyopTensor *x, PolyopUnary function, PolyopTensor **y);
POLYOP_API PolyopStatus polyop_unary_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                              PolyopUnary function, PolyopTensor **grad_in);

/* y = x^exponent, as C's pow, except that 0.5 and -0.5 are sqrt and rsqrt. The exponent is rounded
 * to float32 unless x is float64. An exponent that is NaN: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus polyop_pow(PolyopTensor *x, double exponent, PolyopTensor **y);
POLYOP_API PolyopStatus polyop_pow_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                            double exponent, PolyopTensor **grad_in);

#endif
