/* Views: tensors that share the elements of another, so that a write to either shows in both.
 *
 * A tensor is a storage, an offset into it and a stride for each axis, all counted in elements.
 * Making a view moves no data. The storage lasts until its last view is released.
 *
 * Every function takes any view. Most operators first make a dense copy of one that is not dense or
 * does not start at a multiple of 256 bytes; docs/runtime.md lists those that need none. A view
 * that repeats elements, as a broadcast one does, cannot be written: INVALID_ARGUMENT. */
#ifndef POLYOP_VIEW_H
#define POLYOP_VIEW_H

#include <polyop/types.h>

/* As polyop_permute, polyop_slice and polyop_broadcast of rearrange.h, which copy. */
POLYOP_API PolyopStatus polyop_view_permute(PolyopTensor *input, const int *axes, int axes_len,
                                            PolyopLayout layout, PolyopTensor **view);
POLYOP_API PolyopStatus polyop_view_slice(PolyopTensor *input, const int *axes, int axes_len,
                                          const int64_t *starts, const int64_t *ends,
                                          const int64_t *steps, PolyopTensor **view);
POLYOP_API PolyopStatus polyop_view_broadcast(PolyopTensor *input, PolyopShape shape,
                                              PolyopTensor **view);

/* Fills the array `views` with sizes_len parts. The sizes add up to the axis's length, or else
 * DIMENSIONS_MISMATCH. */
POLYOP_API PolyopStatus polyop_view_split(PolyopTensor *input, int axis, const int64_t *sizes,
                                          int sizes_len, PolyopTensor **views);

/* Any elements of input's storage: offset counts from the start of that, not of input. There is a
 * stride for each axis, which may be 0 or negative. Leaving the storage is OUT_OF_RANGE. Such a
 * view can be written if each axis steps over all those with shorter strides. */
POLYOP_API PolyopStatus polyop_view_strided(PolyopTensor *input, PolyopShape shape,
                                            const int64_t *strides, int64_t offset,
                                            PolyopTensor **view);

/* The same with the storage's bytes taken for elements of another type, in which the strides and
 * the offset count. A bool must be 0 or 1. A storage of 2^31 such elements or more is
 * NOT_SUPPORTED.
 */
POLYOP_API PolyopStatus polyop_view_bits(PolyopTensor *input, PolyopDataType dtype,
                                         PolyopShape shape, const int64_t *strides, int64_t offset,
                                         PolyopTensor **view);

/* Dense: the elements follow each other in the shape's order, from any offset. Axes count from 0.
 * For NULL, or an axis that does not exist, these give false and 0. */
POLYOP_API bool polyop_tensor_is_dense(PolyopTensor *tensor);
POLYOP_API int64_t polyop_tensor_offset(PolyopTensor *tensor);
POLYOP_API int64_t polyop_tensor_stride(PolyopTensor *tensor, int axis);

#endif
