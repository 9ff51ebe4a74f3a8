/* Reductions of a floating tensor over a set of axes.
 *
 * Axes may be negative; one that repeats or does not exist is INVALID_ARGUMENT. NULL axes means
 * all of them. With keep_dims the reduced axes stay, with length 1. Over no elements the sum is 0,
 * the mean NaN and the maximum INVALID_ARGUMENT. A NaN anywhere makes the maximum NaN. */
#ifndef POLYOP_REDUCE_H
#define POLYOP_REDUCE_H

#include <polyop/types.h>

POLYOP_API PolyopStatus polyop_sum(PolyopTensor *input, const int *axes, int axes_len,
                                   bool keep_dims, PolyopTensor **output);
POLYOP_API PolyopStatus polyop_mean(PolyopTensor *input, const int *axes, int axes_len,
                                    bool keep_dims, PolyopTensor **output);
POLYOP_API PolyopStatus polyop_max(PolyopTensor *input, const int *axes, int axes_len,
                                   bool keep_dims, PolyopTensor **output);

/* The int64 position of the first maximum along one axis, or of the first NaN. input may have any
 * type. An axis of length 0 is INVALID_ARGUMENT. */
POLYOP_API PolyopStatus polyop_argmax(PolyopTensor *input, int axis, bool keep_dims,
                                      PolyopTensor **output);

/* The k largest elements along an axis, largest first, or the k smallest, smallest first, and their
 * int64 positions. Equal ones keep their order, and NaN counts as above infinity. input may have
 * any type; either result may be NULL. A k below 0 or above the axis's length is INVALID_ARGUMENT.
 */
POLYOP_API PolyopStatus polyop_top_k(PolyopTensor *input, int64_t k, int axis, bool smallest,
                                     PolyopTensor **values, PolyopTensor **indices);

/* Running sums or products along an axis: from its end with `reverse`, and with `exclusive` without
 * each element itself. input may have any type but bool. Integers wrap round, and 16-bit floating
 * types accumulate in float32. */
POLYOP_API PolyopStatus polyop_cumulative_sum(PolyopTensor *input, int axis, bool exclusive,
                                              bool reverse, PolyopTensor **output);
POLYOP_API PolyopStatus polyop_cumulative_product(PolyopTensor *input, int axis, bool exclusive,
                                                  bool reverse, PolyopTensor **output);

/* grad_out has the shape of the result, with or without the reduced axes. Equal maxima share the
 * gradient evenly, as in PyTorch's amax. */
POLYOP_API PolyopStatus polyop_sum_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                            const int *axes, int axes_len, PolyopTensor **grad_in);
POLYOP_API PolyopStatus polyop_mean_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                             const int *axes, int axes_len, PolyopTensor **grad_in);
POLYOP_API PolyopStatus polyop_max_backward(PolyopTensor *grad_out, PolyopTensor *input,
                                            const int *axes, int axes_len, PolyopTensor **grad_in);

#endif
