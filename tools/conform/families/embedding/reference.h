#ifndef CONFORM_EMBEDDING_REFERENCE_H
#define CONFORM_EMBEDDING_REFERENCE_H

#include "array.h"

/* The table after max_norm has acted on the rows that are looked up. */
Array *reference_renormalize(const Array *indices, const Array *weight, double max_norm, double p);
Array *reference_embedding(const Array *indices, const Array *weight);
Array *reference_embedding_backward(const Array *grad_out, const Array *indices,
                                    const Array *weight);
Array *reference_one_hot(const Array *indices, int classes);

#endif
