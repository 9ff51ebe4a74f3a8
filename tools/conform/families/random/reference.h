#ifndef CONFORM_RANDOM_REFERENCE_H
#define CONFORM_RANDOM_REFERENCE_H

#include "array.h"

/* Philox4x32-10: turns the counter into its block. The key's first word is its low half. */
void reference_philox(uint32_t counter[4], uint64_t key);

Array *reference_dropout_mask(const Array *x, double rate, int axis, int64_t seed);

/* The backward pass is the same, on grad_out. */
Array *reference_dropout(const Array *x, const Array *mask, double rate);

/* like gives the type and shape. */
Array *reference_uniform(const Array *like, double low, double high, int64_t seed);
Array *reference_normal(const Array *like, double mean, double deviation, int64_t seed);

#endif
