/* The discrete Fourier transform, as products with small matrices. */
#ifndef POLYOP_ONNX_FOURIER_H
#define POLYOP_ONNX_FOURIER_H

#include "onnx/values/algebra.h"

#define FULL_TURN 6.283185307179586

/* Of each row of x[rows, n, parts], where the parts are a real one and perhaps an imaginary one.
 * The result has both, and is not scaled. `sign` is the exponent's: -1, or 1 for the inverse. */
Value *value_fourier(Context *c, Value *x, int sign);

#endif
