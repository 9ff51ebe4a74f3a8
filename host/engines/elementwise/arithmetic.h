/* Broadcasting arithmetic for other operators to build on. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_ARITHMETIC_H
#define POLYOP_ENGINES_ELEMENTWISE_ARITHMETIC_H

#include "kernels/arithmetic.h"

/* Dense memory and the shape that it has. */
typedef struct {
    Span span;
    const Shape *shape;
} Operand;

static inline Operand operand_of(Tensor tensor)
{
    return (Operand){span_of(tensor), &tensor->shape};
}

/* The operands broadcast to the result's shape. Most operations have no c: pass (Operand){0}. */
void arithmetic_run(Call *call, Arithmetic operation, Operand result, Operand a, Operand b,
                    Operand c);

#endif
