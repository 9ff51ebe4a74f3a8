/* Converting and rearranging tensors of any type. All but polyop_cast move elements bit for bit.
 *
 * Axes may be negative. A result of the input's rank keeps its layout. A bad axis, mode or other
 * value is INVALID_ARGUMENT. */
#ifndef POLYOP_REARRANGE_H
#define POLYOP_REARRANGE_H

#include <polyop/types.h>

/* To a floating type: rounded once, to nearest. Floating to integer: toward zero and held to the
 * type's range, NaN giving 0. Integer to integer: the low bits. To bool: whether it is not zero.
 * This works for float64 on every device. A dtype that does not exist is TYPE_MISMATCH. */
POLYOP_API PolyopStatus polyop_cast(PolyopTensor *input, PolyopDataType dtype,
                                    PolyopTensor **output);

/* The output's axis i is the input's axes[i]; each axis is named once. layout is the output's:
 * {0, 2, 3, 1} with LAYOUT_CHANNELS_LAST turns [N,C,H,W] into [N,H,W,C]. */
POLYOP_API PolyopStatus polyop_permute(PolyopTensor *input, const int *axes, int axes_len,
                                       PolyopLayout layout, PolyopTensor **output);

/* Python's input[starts[i]:ends[i]:steps[i]] along each axes[i]: negative positions count from the
 * end, and those outside the axis are held to it, so INT64_MAX and INT64_MIN reach either end. Each
 * array has axes_len elements. NULL axes are 0, 1, ... and NULL steps are 1. No step may be 0. */
POLYOP_API PolyopStatus polyop_slice(PolyopTensor *input, const int *axes, int axes_len,
                                     const int64_t *starts, const int64_t *ends,
                                     const int64_t *steps, PolyopTensor **output);

/* Joins one or more tensors along an axis. They have one type (TYPE_MISMATCH) and layout, and agree
 * in all other dimensions (DIMENSIONS_MISMATCH). */
POLYOP_API PolyopStatus polyop_concat(PolyopTensor *const *inputs, int inputs_len, int axis,
                                      PolyopTensor **output);

/* padding holds a (begin, end) pair, each 0 or more, for every axis in order. mode is "constant",
 * the default, which pads with value; "reflect", which mirrors about the edge element and must pad
 * by less than the axis's length; or "edge", which repeats that element. */
POLYOP_API PolyopStatus polyop_pad(PolyopTensor *input, const int *padding, int padding_len,
                                   const char *mode, double value, PolyopTensor **output);

/* output[a..., i..., b...] = input[a..., indices[i...], b...], as NumPy's take and ONNX's Gather.
 * indices have any integer type (TYPE_MISMATCH) and, for an axis of length n, are -n to n - 1. */
POLYOP_API PolyopStatus polyop_gather(PolyopTensor *input, PolyopTensor *indices, int axis,
                                      PolyopTensor **output);

/* Repeats input up to the shape that it and `shape` broadcast to, as ONNX's Expand: where `shape`
 * has a 1, input's dimension stays. The output has shape's layout. Shapes that disagree:
 * DIMENSIONS_MISMATCH. */
POLYOP_API PolyopStatus polyop_broadcast(PolyopTensor *input, PolyopShape shape,
                                         PolyopTensor **output);

/* output[a..., i, b...] = input[a..., indices[a..., i, b...], b...], as ONNX's GatherElements and
 * PyTorch's gather. indices have input's rank, and off the axis none of their dimensions is longer
 * than input's (DIMENSIONS_MISMATCH). Their type and values are as for polyop_gather. */
POLYOP_API PolyopStatus polyop_gather_elements(PolyopTensor *input, PolyopTensor *indices, int axis,
                                               PolyopTensor **output);

/* A copy of input, with output[a..., indices[a..., i, b...], b...] = updates[a..., i, b...], as
 * ONNX's ScatterElements. Of several updates to one element, the last stands. indices are as for
 * polyop_gather_elements, and updates have their dimensions and input's type. */
POLYOP_API PolyopStatus polyop_scatter_elements(PolyopTensor *input, PolyopTensor *indices,
                                                PolyopTensor *updates, int axis,
                                                PolyopTensor **output);

#endif
