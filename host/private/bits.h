/* For models: a tensor's bits as elements of another type of the same size. */
#ifndef POLYOP_PRIVATE_BITS_H
#define POLYOP_PRIVATE_BITS_H

#include <polyop/types.h>

Status reinterpret_bits(Tensor input, DataType dtype, Tensor *output);

#endif
