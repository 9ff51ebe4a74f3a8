#include "core/tensor/tensor.h"

#include "core/tensor/scope.h"

#include <polyop/view.h>
#include <stdlib.h>
#include <string.h>

static Storage *storage_create(Error *error)
{
    static atomic_uint_least64_t last_id;
    Storage *storage = calloc(1, sizeof *storage);
    if (storage)
        storage->id = atomic_fetch_add(&last_id, 1) + 1;
    else
        error_out_of_host_memory(error);
    return storage;
}

static void storage_destroy(PolyopDevice *device, Storage *storage)
{
    if (storage->holds)
        storage->forget_hold(storage->holds);
    if (storage->notes)
        storage->destroy_notes(storage->notes);
    if (storage->derived)
        storage->drop_derived(device, storage);
    segment_release(device, storage->producer);
    pool_release(&device->pool, storage->block);
    free(storage);
}

void storage_release(PolyopDevice *device, Storage *storage)
{
    if (--storage->references == 0)
        storage_destroy(device, storage);
}

/* Destroys a new storage if it fails. */
static Tensor handle_create(PolyopDevice *device, Storage *storage, DataType dtype,
                            const Shape *shape, const Placement *place, Error *error)
{
    Tensor tensor = calloc(1, sizeof *tensor);
    if (!tensor) {
        if (storage->references == 0)
            storage_destroy(device, storage);
        error_out_of_host_memory(error);
        return NULL;
    }
    tensor->dtype = dtype;
    tensor->shape = (Shape){.ndim = shape->ndim, .layout = shape->layout};
    for (int i = 0; i < shape->ndim; i++)
        tensor->shape.dims[i] = shape->dims[i];
    tensor->count = shape_count(shape);
    tensor->device = device_retain(device);
    tensor->storage = storage;
    tensor->is_dense = tensor->count == 0 || placement_is_dense(place, shape);
    tensor->is_whole =
        tensor->is_dense && (int64_t)polyop_tensor_bytes(tensor) == storage_bytes(storage);
    shape_strides(shape, tensor->place.strides);
    tensor->place.offset = place->offset;
    for (int i = 0; i < shape->ndim && !tensor->is_dense; i++)
        tensor->place.strides[i] = shape->dims[i] == 1 ? 0 : place->strides[i];
    storage->references++;
    atomic_init(&tensor->references, 1);
    return tensor;
}

Tensor tensor_in_block(PolyopDevice *device, Block *block, DataType dtype, const Shape *shape,
                       Error *error)
{
    Storage *storage = storage_create(error);
    if (!storage) {
        pool_release(&device->pool, block);
        return NULL;
    }
    storage->block = block;
    storage->count = shape_count(shape);
    storage->dtype = dtype;
    Placement place = placement_dense(shape);
    return handle_create(device, storage, dtype, shape, &place, error);
}

Tensor tensor_view_as(Tensor tensor, DataType dtype, const Shape *shape, const Placement *place,
                      Error *error)
{
    if (shape_count(shape) == 0 && tensor->storage->count > 0)
        return tensor_in_block(tensor->device, NULL, dtype, shape, error);
    return handle_create(tensor->device, tensor->storage, dtype, shape, place, error);
}

Tensor tensor_view(Tensor tensor, const Shape *shape, const Placement *place, Error *error)
{
    return tensor_view_as(tensor, tensor->dtype, shape, place, error);
}

Tensor tensor_snapshot(Tensor tensor, Error *error)
{
    Block *block = tensor->storage->block;
    if (block)
        block->references++;
    Tensor snapshot = tensor_in_block(tensor->device, block, tensor->dtype, &tensor->shape, error);
    if (snapshot)
        snapshot->storage->producer = segment_retain(tensor->storage->producer);
    return snapshot;
}

void tensor_unreference(Tensor tensor)
{
    if (!tensor || atomic_fetch_sub(&tensor->references, 1) > 1)
        return;
    PolyopDevice *device = tensor->device;
    scope_remove(tensor);
    mutex_lock(&device->lock);
    storage_release(device, tensor->storage);
    mutex_unlock(&device->lock);
    free(tensor);
    device_release(device);
}

Span span_of(Tensor tensor)
{
    if (!tensor || !tensor->storage->block)
        return (Span){.dtype = tensor ? tensor->dtype : TYPE_INT8};
    if (tensor->copy)
        return span_in_block(tensor->copy, tensor->dtype, polyop_tensor_bytes(tensor));
    Span span = span_in_block(tensor->storage->block, tensor->dtype, polyop_tensor_bytes(tensor));
    span.range.offset += (size_t)tensor->place.offset * polyop_dtype_size(tensor->dtype);
    return span;
}

bool tensor_is_bindable(Tensor tensor)
{
    return tensor->is_dense &&
           (size_t)tensor->place.offset * polyop_dtype_size(tensor->dtype) % BACKEND_ALIGNMENT == 0;
}

bool tensors_overlap(Tensor a, Tensor b)
{
    return a->storage == b->storage &&
           (a->count == 0 || a->dtype != b->dtype ||
            placements_overlap(&a->place, &a->shape, &b->place, &b->shape));
}

bool tensors_coincide(Tensor a, Tensor b)
{
    return a->storage == b->storage && a->dtype == b->dtype &&
           shape_same_dims(&a->shape, &b->shape) &&
           memcmp(&a->place, &b->place, sizeof a->place) == 0;
}

Operand operand_in_span(Span span, const Shape *shape, Placement place)
{
    if (shape_count(shape) == 0)
        return (Operand){{.dtype = span.dtype}, .shape = shape};
    size_t size = polyop_dtype_size(span.dtype);
    Reach reach = placement_reach(&place, shape);
    reach.lowest -= reach.lowest % (int64_t)(BACKEND_ALIGNMENT / size);
    span.range.offset += (size_t)reach.lowest * size;
    span.range.bytes = (size_t)(reach.highest - reach.lowest + 1) * size;
    place.offset -= reach.lowest;
    return (Operand){span, shape, true, place};
}

Operand operand_in_place(Tensor tensor)
{
    if (tensor_is_bindable(tensor) || tensor->copy)
        return operand_of(tensor);
    return operand_in_span(span_in_block(tensor->storage->block, tensor->dtype, 0), &tensor->shape,
                           tensor->place);
}

PolyopTensor **polyop_into(PolyopTensor *tensor)
{
    return (Tensor *)((uintptr_t)tensor + 1); /* NOLINT(performance-no-int-to-ptr) */
}

bool polyop_tensor_is_dense(PolyopTensor *tensor)
{
    return tensor && tensor->is_dense;
}

int64_t polyop_tensor_offset(PolyopTensor *tensor)
{
    return tensor ? tensor->place.offset : 0;
}

int64_t polyop_tensor_stride(PolyopTensor *tensor, int axis)
{
    return tensor && axis >= 0 && axis < tensor->shape.ndim ? tensor->place.strides[axis] : 0;
}

PolyopShape polyop_tensor_shape(PolyopTensor *tensor)
{
    return tensor ? tensor->shape : (Shape){.ndim = -1};
}

PolyopDataType polyop_tensor_dtype(PolyopTensor *tensor)
{
    return tensor ? tensor->dtype : TYPE_FLOAT32;
}

int64_t polyop_tensor_count(PolyopTensor *tensor)
{
    return tensor ? tensor->count : 0;
}

size_t polyop_tensor_bytes(PolyopTensor *tensor)
{
    return tensor ? (size_t)dtype_storage_bytes(tensor->dtype, tensor->count) : 0;
}

PolyopDevice *polyop_tensor_device(PolyopTensor *tensor)
{
    return tensor ? tensor->device : NULL;
}

PolyopTensor *polyop_tensor_retain(PolyopTensor *tensor)
{
    if (tensor)
        atomic_fetch_add(&tensor->references, 1);
    return tensor;
}

void polyop_tensor_release(PolyopTensor *tensor)
{
    tensor_unreference(tensor);
}

void polyop_tensor_replace(PolyopTensor **slot, PolyopTensor *next)
{
    if (!slot || is_given(slot))
        return;
    Tensor old = *slot;
    *slot = polyop_tensor_keep(next);
    /* A tensor put in its own place may come with no second reference. */
    if (old != next || (old && atomic_load(&old->references) > 1))
        polyop_tensor_release(old);
}
