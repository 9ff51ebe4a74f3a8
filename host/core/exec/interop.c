/* Working on an application's own device and buffers. */
#include "core/device/device_list.h"
#include "core/device/last_error.h"
#include "core/exec/call.h"

#include <inttypes.h>
#include <polyop/opencl.h>
#include <polyop/vulkan.h>

static const char *const api_names[] = {
    [POLYOP_BACKEND_VULKAN] = "vulkan", [POLYOP_BACKEND_OPENCL] = "opencl"};

static Status adopt(const char *function, PolyopBackend api, void *handles,
                    const PolyopDeviceOptions *options, PolyopDevice **device)
{
    if (!device)
        return report_failure(function, STATUS_INVALID_ARGUMENT, "device is NULL; it is required");
    Error error = {0};
    const Backend *backend = backend_for(api);
    PolyopDevice *adopted = backend ? device_adopt(backend, handles, options, &error) : NULL;
    if (!backend)
        error_set(&error, STATUS_NOT_SUPPORTED, "this polyop was built without its %s backend",
                  api_names[api]);
    if (adopted)
        *device = adopted;
    return report(function, &error);
}

PolyopStatus polyop_device_from_vulkan(const PolyopVulkanContext *context,
                                       const PolyopDeviceOptions *options, PolyopDevice **device)
{
    Error error = {0};
    PolyopVulkanContext own;
    if (versioned_read("context", context, &own, sizeof own, &error))
        return report(__func__, &error);
    return adopt(__func__, POLYOP_BACKEND_VULKAN, &own, options, device);
}

PolyopStatus polyop_device_from_opencl(struct _cl_command_queue *queue,
                                       const PolyopDeviceOptions *options, PolyopDevice **device)
{
    return adopt(__func__, POLYOP_BACKEND_OPENCL, queue, options, device);
}

static bool check_adopted(Call *call, PolyopBackend api)
{
    if (call_ok(call) && !(call->device->adopted && call->device->info.properties.backend == api))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "the device is %s; it must come from polyop_device_from_%s",
                  call->device->info.properties.selector, api_names[api]);
    return call_ok(call);
}

static Tensor wrap_range(Call *call, ForeignBuffer foreign, DataType dtype, const Shape *shape)
{
    PolyopDevice *device = call->device;
    BackendBuffer *buffer;
    bool read_only = false;
    if (device->backend->buffer_wrap(device->driver, &foreign, &buffer, &read_only, &call->error))
        return NULL;
    Block *block = pool_enclose(&device->pool, (BufferRange){buffer, foreign.offset, foreign.bytes},
                                &call->error);
    Tensor tensor = block ? tensor_in_block(device, block, dtype, shape, &call->error) : NULL;
    if (tensor) {
        tensor->storage->shared = true;
        tensor->storage->read_only = read_only;
    }
    return tensor;
}

static Status wrap(const char *function, PolyopBackend api, PolyopDevice *device,
                   ForeignBuffer foreign, DataType dtype, Shape shape, Tensor *result)
{
    Call call = call_begin(function);
    call_needs_output(&call, "tensor", result);
    if (!device)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "device is NULL; it must come from polyop_device_from_%s", api_names[api]);
    if (!foreign.handle.bits)
        call_fail(&call, STATUS_INVALID_ARGUMENT, "buffer is NULL; it is required");
    if (foreign.offset % BACKEND_ALIGNMENT != 0 || foreign.offset > SIZE_MAX / 2)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "offset is %" PRIu64 "; it must be a multiple of %d inside the buffer",
                  foreign.offset, BACKEND_ALIGNMENT);
    check_is_dtype(&call, dtype);
    call_on_device(&call, device);
    if (!check_adopted(&call, api) || shape_validate(&shape, &call.error))
        return call_end(&call);
    foreign.bytes = dtype_storage_bytes(dtype, shape_count(&shape));
    call_hand_over(&call, result,
                   foreign.bytes ? wrap_range(&call, foreign, dtype, &shape)
                                 : call_new_tensor(&call, dtype, &shape));
    return call_end(&call);
}

PolyopStatus polyop_tensor_wrap_vulkan(PolyopDevice *device, PolyopVkBuffer buffer,
                                       uint64_t buffer_bytes, uint64_t offset, PolyopDataType dtype,
                                       PolyopShape shape, PolyopTensor **tensor)
{
    ForeignBuffer foreign = {{.vulkan = buffer}, buffer_bytes, offset, 0};
    return wrap(__func__, POLYOP_BACKEND_VULKAN, device, foreign, dtype, shape, tensor);
}

PolyopStatus polyop_tensor_wrap_opencl(PolyopDevice *device, struct _cl_mem *buffer,
                                       uint64_t offset, PolyopDataType dtype, PolyopShape shape,
                                       PolyopTensor **tensor)
{
    ForeignBuffer foreign = {.offset = offset};
    foreign.handle.opencl = buffer;
    return wrap(__func__, POLYOP_BACKEND_OPENCL, device, foreign, dtype, shape, tensor);
}

/* destination is the caller's pointer for the handle, and is only checked here. */
static Status reach(const char *function, PolyopBackend api, Tensor tensor, const void *destination,
                    BufferHandle *handle, uint64_t *offset)
{
    Call call = call_begin(function);
    call_needs_output(&call, "buffer", destination);
    call_needs_output(&call, "offset", offset);
    call_view_input(&call, "tensor", tensor, TYPES_ALL);
    if (!check_adopted(&call, api))
        return call_end(&call);
    Span span = call_share(&call, tensor);
    if (span_present(span))
        *handle = call.device->backend->buffer_handle(span.range.buffer);
    Status status = call_end(&call);
    if (status == STATUS_SUCCESS)
        *offset = span.range.offset;
    return status;
}

PolyopStatus polyop_tensor_vulkan_buffer(PolyopTensor *tensor, PolyopVkBuffer *buffer,
                                         uint64_t *offset)
{
    BufferHandle handle = {0};
    Status status = reach(__func__, POLYOP_BACKEND_VULKAN, tensor, buffer, &handle, offset);
    if (status == STATUS_SUCCESS)
        *buffer = handle.vulkan;
    return status;
}

PolyopStatus polyop_tensor_opencl_buffer(PolyopTensor *tensor, struct _cl_mem **buffer,
                                         uint64_t *offset)
{
    BufferHandle handle = {0};
    Status status = reach(__func__, POLYOP_BACKEND_OPENCL, tensor, buffer, &handle, offset);
    if (status == STATUS_SUCCESS)
        *buffer = handle.opencl;
    return status;
}
