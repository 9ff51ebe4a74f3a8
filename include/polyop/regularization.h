/* Regularisation. */
#ifndef POLYOP_REGULARIZATION_H
#define POLYOP_REGULARIZATION_H

#include <polyop/types.h>

/* (1 - epsilon) label + epsilon prior_dist, for one-hot labels [..., C] of any type. It has no
 * gradient. prior_dist is [1,C] or [C] (else DIMENSIONS_MISMATCH) of any numeric type, and NULL
 * means 1/C. epsilon, usually 0.1, is 0 to 1 (INVALID_ARGUMENT). The output has label's shape and
 * the type dtype, which must be floating (TYPE_MISMATCH). */
POLYOP_API PolyopStatus op_label_smooth(PolyopTensor *label, PolyopTensor *prior_dist,
                                        float epsilon, PolyopDataType dtype, PolyopTensor **output);

#endif
