/* Broadcasting arithmetic for other operators to build on. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_ARITHMETIC_H
#define POLYOP_ENGINES_ELEMENTWISE_ARITHMETIC_H

#include "kernels/arithmetic.h"

/* The operands broadcast to the result's shape. Most operations have no c: pass (Operand){0}. The
 * result's rows are dense; see tensor_has_dense_rows. */
void arithmetic_run(Call *call, Arithmetic operation, Operand result, Operand a, Operand b,
                    Operand c);

#endif
