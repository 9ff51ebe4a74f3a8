#ifndef CONFORM_UNARY_REFERENCE_H
#define CONFORM_UNARY_REFERENCE_H

#include "array.h"

#include <polyop/unary.h>

enum {
    FUNCTION_POW = -1
};

typedef struct {
    int name; /* a PolyopUnary, or FUNCTION_POW */
    double exponent;
} Function;

Array *reference_unary(Function f, const Array *x);
Array *reference_unary_backward(Function f, const Array *grad_out, const Array *x);

#endif
