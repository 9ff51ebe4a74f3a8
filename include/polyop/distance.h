/* Distances and similarities between floating tensors. */
#ifndef POLYOP_DISTANCE_H
#define POLYOP_DISTANCE_H

#include <polyop/types.h>

/* y = x1 . x2 / max(|x1| * |x2|, epsilon), with the product and the 2-norms taken along `axis`,
 * which may be negative and which y lacks. epsilon is 0 or more, usually 1e-8.
 *
 * x2 is like x1: another type is TYPE_MISMATCH, and another shape or layout INVALID_ARGUMENT, as is
 * a bad axis or epsilon. */
POLYOP_API PolyopStatus op_cosine_similarity(PolyopTensor *x1, PolyopTensor *x2, int axis,
                                             double epsilon, PolyopTensor **y);

/* grad_out has y's shape. Either gradient may be NULL. */
POLYOP_API PolyopStatus polyop_cosine_similarity_backward(PolyopTensor *grad_out, PolyopTensor *x1,
                                                          PolyopTensor *x2, int axis,
                                                          double epsilon, PolyopTensor **grad_x1,
                                                          PolyopTensor **grad_x2);

#endif
