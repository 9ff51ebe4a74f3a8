/* What polyop_into gives: the tensor's address with its lowest bit set, which that of no variable
 * has. So an output pointer tells which kind it is without being read. */
#ifndef POLYOP_CORE_TENSOR_GIVEN_H
#define POLYOP_CORE_TENSOR_GIVEN_H

#include "base/error.h"

static inline bool is_given(const Tensor *destination)
{
    return (uintptr_t)destination & 1;
}

static inline Tensor given_tensor(const Tensor *destination)
{
    return (Tensor)((uintptr_t)destination - 1); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
