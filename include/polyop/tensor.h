/* Tensors: arrays in a device's memory, behind reference-counted handles. See also view.h.
 *
 * Every function that gives a tensor gives the caller one reference to it. It never reads or
 * releases what the output pointer held before, and on failure it leaves that untouched. */
#ifndef POLYOP_TENSOR_H
#define POLYOP_TENSOR_H

#include <polyop/types.h>

/* Copies data, which is dense and in the shape's order; NULL gives zeros. A tensor holds fewer
 * than 2^31 elements. */
POLYOP_API PolyopStatus polyop_tensor_create(PolyopDevice *device, PolyopDataType dtype,
                                             PolyopShape shape, const void *data,
                                             PolyopTensor **tensor);

/* Copy the whole tensor out or in: bytes must be its size, else INVALID_ARGUMENT. */
POLYOP_API PolyopStatus polyop_tensor_read(PolyopTensor *tensor, void *data, size_t bytes);
POLYOP_API PolyopStatus polyop_tensor_write(PolyopTensor *tensor, const void *data, size_t bytes);

/* Overwrites destination with source, which has its type and dimensions and may be on another
 * device. */
POLYOP_API PolyopStatus polyop_tensor_copy(PolyopTensor *source, PolyopTensor *destination);

/* A new, dense tensor on device with source's type, shape and contents. */
POLYOP_API PolyopStatus polyop_tensor_to_device(PolyopTensor *source, PolyopDevice *device,
                                                PolyopTensor **copy);

/* A view of the same elements under another shape and layout: a write to either shows in both.
 * One dimension may be -1, and is then worked out. Joining axes of a view that lie apart in memory
 * is NOT_SUPPORTED. */
POLYOP_API PolyopStatus polyop_tensor_reshape(PolyopTensor *tensor, PolyopShape shape,
                                              PolyopTensor **view);

/* Stands for an operator's output pointer, and has the result written to a tensor of your own:
 *     polyop_add(a, b, polyop_into(sum));
 * No reference is given. The tensor may be any view, and may overlap the inputs, but not another
 * output. It has the result's type (TYPE_MISMATCH), dimensions (DIMENSIONS_MISMATCH) and layout. A
 * bad argument leaves it as it was. A failure once writing has begun, such as a bad label, poisons
 * its whole storage until that is overwritten. But bad data from an earlier call spares a tensor
 * that an earlier batch left and this one has read, such as a weight. The pointer is not to be read
 * or written through. */
POLYOP_API PolyopTensor **polyop_into(PolyopTensor *tensor);

/* For a weight in inference: lets convolutions and linear layers keep rearranged copies of it, and
 * of its views, however large the model is. That trades memory for speed. The copies go when the
 * tensor is written or memory runs short. */
POLYOP_API PolyopStatus polyop_tensor_allow_packing(PolyopTensor *tensor);

/* For NULL these give a shape with ndim -1, float32, 0, 0 and NULL. The device is borrowed. */
POLYOP_API PolyopShape polyop_tensor_shape(PolyopTensor *tensor);
POLYOP_API PolyopDataType polyop_tensor_dtype(PolyopTensor *tensor);
POLYOP_API int64_t polyop_tensor_count(PolyopTensor *tensor);
POLYOP_API size_t polyop_tensor_bytes(PolyopTensor *tensor);
POLYOP_API PolyopDevice *polyop_tensor_device(PolyopTensor *tensor);

/* Add and drop a reference. Both ignore NULL; retain returns its argument. */
POLYOP_API PolyopTensor *polyop_tensor_retain(PolyopTensor *tensor);
POLYOP_API void polyop_tensor_release(PolyopTensor *tensor);

/* Moves the caller's reference to next into *slot, out of any scope, and releases the tensor that
 * was there. Either tensor may be NULL:
 *     op_sgd(weight, grad, 0.1, &next); polyop_tensor_replace(&weight, next); */
POLYOP_API void polyop_tensor_replace(PolyopTensor **slot, PolyopTensor *next);

/* A scope holds the first reference to each tensor that the calling thread is given while it is
 * open, and its end drops them. A tensor leaves it early when it is kept, moved into a slot, or
 * released down to no references; retaining one adds a reference beside the scope's, to be
 * released on its own. Scopes nest. */
POLYOP_API PolyopStatus polyop_scope_begin(void);
POLYOP_API PolyopStatus polyop_scope_end(void);

/* Takes a tensor out of every scope, so that the caller must release it. Returns its argument. */
POLYOP_API PolyopTensor *polyop_tensor_keep(PolyopTensor *tensor);

#endif
