/* From a formula, and those that it rests on, to one call. */
#ifndef POLYOP_ONNX_CHAIN_H
#define POLYOP_ONNX_CHAIN_H

#include "onnx/values/formula.h"

/* Whether one program holds them all. */
bool chain_fits(const Value *root);
/* One of them that rests on a product and is also needed elsewhere, so that it must be computed by
 * itself first; or NULL. */
Value *chain_shared_part(const Value *root);
/* The elements, in the value's order. */
Tensor chain_compute(Context *c, const Value *root);

#endif
