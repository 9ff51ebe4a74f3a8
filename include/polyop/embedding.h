/* Turning indices into vectors.
 *
 * Indices have any integer type and any shape of rank 7 or less; the result has one more axis, at
 * the end. An index that is negative or too large is INVALID_ARGUMENT. The device finds that, so
 * inside a batch it is reported later: see polyop_batch_begin. A wrong type is TYPE_MISMATCH. */
#ifndef POLYOP_EMBEDDING_H
#define POLYOP_EMBEDDING_H

#include <polyop/types.h>

/* output[..., :] = weight[input[...], :], for a floating weight [V,D], whose type the output has.
 * A wrong shape is DIMENSIONS_MISMATCH.
 *
 * If max_norm and norm_type are both above 0, each looked-up row whose norm of that order exceeds
 * max_norm is first multiplied by max_norm / (norm + 1e-7): once, and in place in *weight. No row
 * changes if an index is bad. norm_type may be infinite; a NaN in either is INVALID_ARGUMENT.
 *
 * With is_train, weight remembers the indices for op_embedding_backward. */
POLYOP_API PolyopStatus op_embedding_forward(PolyopTensor *input, PolyopTensor **weight,
                                             float max_norm, float norm_type, bool is_train,
                                             PolyopTensor **output);

/* polyop_embedding_backward with the indices that weight remembers, which it then forgets. With
 * none it is UNINITIALIZED_OBJECT, and after two forward calls with different indices
 * INVALID_ARGUMENT. grad_in is zeros like the indices. Either output may be NULL. */
POLYOP_API PolyopStatus op_embedding_backward(PolyopTensor *grad_out, PolyopTensor *const *weight,
                                              PolyopTensor **grad_weight, PolyopTensor **grad_in);

/* Row v of grad_weight is the sum of grad_out's vectors whose index is v, added in the same order
 * on every run. grad_out has the output's type and shape. weight's values are not read. */
POLYOP_API PolyopStatus polyop_embedding_backward(PolyopTensor *grad_out, PolyopTensor *indices,
                                                  PolyopTensor *weight, PolyopTensor **grad_weight);

/* y[..., c] is 1 where indices[...] is c and 0 elsewhere, in the indices' type. num_classes below 1
 * and indices of rank 8 are INVALID_ARGUMENT. */
POLYOP_API PolyopStatus op_one_hot(PolyopTensor *indices, int num_classes, PolyopTensor **y);

#endif
