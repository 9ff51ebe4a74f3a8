#ifndef POLYOP_OPS_ELEMENTWISE_BINARY_H
#define POLYOP_OPS_ELEMENTWISE_BINARY_H

#include "core/tensor/dtype.h"

#include <polyop/binary.h>

/* Whether its result is bool whatever its operands are; and the types that those may have. */
bool binary_compares(PolyopBinary function);
TypeSet binary_types(PolyopBinary function);

#endif
