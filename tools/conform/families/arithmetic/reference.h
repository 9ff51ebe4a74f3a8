#ifndef CONFORM_ARITHMETIC_REFERENCE_H
#define CONFORM_ARITHMETIC_REFERENCE_H

#include "array.h"

typedef enum {
    ARITHMETIC_ADD,
    ARITHMETIC_SUB,
    ARITHMETIC_MUL,
    ARITHMETIC_DIV
} ArithmeticKind;

typedef struct {
    Array *a, *b;
} ArithmeticGradients;

Array *reference_arithmetic(ArithmeticKind kind, const Array *a, const Array *b);
ArithmeticGradients reference_arithmetic_backward(ArithmeticKind kind, const Array *grad_out,
                                                  const Array *a, const Array *b);

#endif
