/* The public functions that make tensors and move their contents. */
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "core/exec/notes.h"
#include "core/exec/operands.h"

#include <inttypes.h>
#include <stdlib.h>

static Status create(const char *function, PolyopDevice *device, DataType dtype, Shape shape,
                     const void *data, Tensor *result)
{
    Call call = call_begin(function);
    call_needs_output(&call, "tensor", result);
    check_is_dtype(&call, dtype);
    if (call_on_device(&call, device)) {
        Tensor tensor = call_new_tensor(&call, dtype, &shape);
        call_hand_over(&call, result, tensor);
        if (data)
            call_upload(&call, span_of(tensor), data);
        else
            call_zero(&call, span_of(tensor));
    }
    return call_end(&call);
}

PolyopStatus polyop_tensor_create(PolyopDevice *device, PolyopDataType dtype, PolyopShape shape,
                                  const void *data, PolyopTensor **tensor)
{
    return create(__func__, device, dtype, shape, data, tensor);
}

static bool check_host_array(Call *call, Tensor tensor, const void *data, size_t bytes)
{
    if (tensor && bytes != polyop_tensor_bytes(tensor))
        call_fail(call, STATUS_INVALID_ARGUMENT, "bytes is %zu; it must be %zu, the size of %s %s",
                  bytes, polyop_tensor_bytes(tensor), polyop_dtype_name(tensor->dtype),
                  shape_text(&tensor->shape).text);
    if (tensor && !data && bytes > 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "data is NULL; it must point to %zu bytes", bytes);
    return call_ok(call);
}

static void call_await(Call *call, Tensor tensor)
{
    PolyopDevice *device = call->device;
    Segment *producer = segment_retain(tensor->storage->producer);
    if (device_finish(device, &call->error) == STATUS_SUCCESS && producer) {
        segment_settle(device, producer);
        if (producer->error.status)
            segment_explain(producer, "", &call->error);
    }
    segment_release(device, producer);
}

static Status read_whole(const char *function, const char *name, Tensor tensor, void *data,
                         size_t bytes)
{
    Call call = call_begin(function);
    if (!check_device(&call, name, tensor) ||
        !call_outside_recording(&call, "the host reads a tensor; read it after a replay") ||
        !call_view_input(&call, name, tensor, TYPES_ALL) ||
        !check_host_array(&call, tensor, data, bytes))
        return call_end(&call);
    call_await(&call, tensor);
    if (!tensor->is_dense)
        call_copy_aside(&call, tensor);
    if (call_ok(&call) && bytes > 0)
        call.device->backend->read(call.device->driver, span_of(tensor).range, data, &call.error);
    return call_end(&call);
}

PolyopStatus polyop_tensor_read(PolyopTensor *tensor, void *data, size_t bytes)
{
    return read_whole(__func__, "tensor", tensor, data, bytes);
}

static Status write_whole(const char *function, const char *name, Tensor tensor, const void *data,
                          size_t bytes)
{
    Call call = call_begin(function);
    check_host_array(&call, tensor, data, bytes);
    Operand target = call_overwrite(&call, name, tensor);
    if (!call_ok(&call))
        return call_end(&call);
    Span dense =
        tensor->is_dense ? span_of(tensor) : call_scratch(&call, tensor->dtype, tensor->count);
    call_upload(&call, dense, data);
    call_share_fate(&call, tensor, NULL);
    if (!tensor->is_dense)
        move_operand(&call, target, (Operand){dense, .shape = &tensor->shape});
    return call_end(&call);
}

PolyopStatus polyop_tensor_write(PolyopTensor *tensor, const void *data, size_t bytes)
{
    return write_whole(__func__, "tensor", tensor, data, bytes);
}

/* Between devices, data goes through the host in two calls, so that no thread holds two locks. */
static Status download(const char *function, Tensor source, PolyopDevice *target, void **data)
{
    *data = NULL;
    Call on_target = call_begin(function);
    if (call_on_device(&on_target, target))
        call_outside_recording(&on_target, "it goes through the host to another device");
    Status status = call_end(&on_target);
    if (status)
        return status;
    size_t bytes = polyop_tensor_bytes(source);
    *data = malloc(bytes + 1);
    if (*data)
        return read_whole(function, "source", source, *data, bytes);
    Call call = call_begin(function);
    error_out_of_host_memory(&call.error);
    return call_end(&call);
}

static void copy_on_device(Call *call, Tensor source, Tensor destination)
{
    Operand from = operand_in_place(source);
    if (destination && call_updates_state(call, destination)) {
        move_operand(call,
                     call_view_output(call, "destination", polyop_into(destination), source->dtype,
                                      &source->shape, (ViewWriter){0}),
                     from);
        return;
    }
    if (destination && destination->storage == source->storage) {
        /* The storage may also move to a new block. */
        Operand between = {call_scratch(call, source->dtype, source->count),
                           .shape = &source->shape};
        move_operand(call, between, from);
        from = between;
    }
    move_operand(call, call_overwrite(call, "destination", destination), from);
    call_share_fate(call, destination, source);
    notes_copy(call, destination, source);
}

PolyopStatus polyop_tensor_copy(PolyopTensor *source, PolyopTensor *destination)
{
    Call call = call_begin(__func__);
    if (call_view_input(&call, "source", source, TYPES_ALL) && destination) {
        check_same_type(&call, "destination", destination, "source", source);
        check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "destination", destination, "source",
                         &source->shape);
    }
    if (!call_ok(&call) || (destination && tensors_coincide(source, destination)))
        return call_end(&call);
    if (!destination || destination->device == source->device) {
        copy_on_device(&call, source, destination);
        return call_end(&call);
    }
    call_end(&call);
    void *data;
    Status status = download(__func__, source, destination->device, &data);
    if (status == STATUS_SUCCESS)
        status =
            write_whole(__func__, "destination", destination, data, polyop_tensor_bytes(source));
    free(data);
    return status;
}

PolyopStatus polyop_tensor_to_device(PolyopTensor *source, PolyopDevice *device,
                                     PolyopTensor **copy)
{
    if (!source || !copy || device == source->device) {
        Call call = call_begin(__func__);
        if (call_view_input(&call, "source", source, TYPES_ALL) &&
            call_needs_output(&call, "copy", copy) && source) {
            Operand made = call_view_output(&call, "copy", copy, source->dtype, &source->shape,
                                            (ViewWriter){0});
            move_operand(&call, made, operand_in_place(source));
            notes_copy(&call, call_output_at(&call, copy), source);
        }
        return call_end(&call);
    }
    void *data;
    Status status = download(__func__, source, device, &data);
    if (status == STATUS_SUCCESS)
        status = create(__func__, device, source->dtype, source->shape, data, copy);
    free(data);
    return status;
}

/* Works out a dimension given as -1. */
static bool complete_shape(Call *call, Shape *shape, Tensor tensor)
{
    Shape known = *shape;
    int unknown = -1;
    for (int i = 0; i < shape->ndim && i < POLYOP_MAX_DIMS && unknown < 0; i++)
        if (shape->dims[i] == -1)
            known.dims[unknown = i] = 1;
    if (shape_validate(&known, &call->error))
        return false;
    int64_t count = shape_count(&known);
    if (unknown < 0 ? count != tensor->count : count == 0 || tensor->count % count != 0)
        return call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                         "shape is %s; it must hold the %" PRId64 " elements of %s",
                         shape_text(shape).text, tensor->count, shape_text(&tensor->shape).text);
    if (unknown >= 0)
        shape->dims[unknown] = tensor->count / count;
    return true;
}

PolyopStatus polyop_tensor_reshape(PolyopTensor *tensor, PolyopShape shape, PolyopTensor **view)
{
    Call call = call_begin(__func__);
    if (!call_view_input(&call, "tensor", tensor, TYPES_ALL) ||
        !call_needs_output(&call, "view", view) || !complete_shape(&call, &shape, tensor))
        return call_end(&call);
    Placement place = {0};
    if (tensor->count == 0 || placement_reshape(&tensor->place, &tensor->shape, &shape, &place))
        call_hand_over(&call, view, tensor_view(tensor, &shape, &place, &call.error));
    else
        call_fail(&call, STATUS_NOT_SUPPORTED,
                  "shape is %s, which joins axes of the view %s that lie apart; reshape a copy "
                  "from polyop_tensor_to_device",
                  shape_text(&shape).text, shape_text(&tensor->shape).text);
    return call_end(&call);
}

PolyopStatus polyop_tensor_allow_packing(PolyopTensor *tensor)
{
    Call call = call_begin(__func__);
    if (call_view_input(&call, "tensor", tensor, TYPES_ALL))
        tensor->storage->allows_packing = true;
    return call_end(&call);
}
