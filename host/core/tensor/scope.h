/* The calling thread's scopes. */
#ifndef POLYOP_CORE_TENSOR_SCOPE_H
#define POLYOP_CORE_TENSOR_SCOPE_H

#include "core/tensor/tensor.h"

/* Hands a new tensor to the innermost scope, if there is one. */
void scope_adopt(Tensor tensor);

/* Any thread may take a tensor out of its scope. */
void scope_remove(Tensor tensor);

#endif
