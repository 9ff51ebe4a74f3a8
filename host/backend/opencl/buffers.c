/* Buffers, and transfers to, from and between them. */
#include "backend/opencl/device.h"

#include "backend/shared/limits.h"

#include <string.h>

enum {
    /* Mapping and unmapping are two commands and a round trip, which cost more than copying this.
     */
    MIN_MAPPED_BYTES = 64 << 10,
    HOST_POINTER_ALIGNMENT = 64
};

static Status allocate(OpenclDevice *device, cl_mem_flags flags, size_t bytes, cl_mem *buffer,
                       Error *error)
{
    cl_int code;
    device->allocation_count++;
    *buffer = opencl.clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, bytes, NULL, &code);
    return code ? opencl_fail(device, "clCreateBuffer", code, error) : STATUS_SUCCESS;
}

/* A card's driver allocates at first use, when the pool can no longer make room and try again. */
static Status make_resident(OpenclDevice *device, cl_mem buffer, Error *error)
{
    cl_int code = opencl.clEnqueueMigrateMemObjects(
        device->queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    if (opencl_is_out_of_memory(code))
        return opencl_fail(device, "clEnqueueMigrateMemObjects", code, error);
    return STATUS_SUCCESS;
}

Status opencl_buffer_create(BackendDevice *handle, size_t bytes, BackendBuffer **buffer,
                            Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    bool unified = device->info.properties.unified_memory;
    cl_mem memory = NULL;
    Status status = timeline_check(&device->timeline, error);
    if (!status)
        status = limits_check_buffer(&device->info, bytes, error);
    if (!status)
        status = allocate(device, unified ? CL_MEM_ALLOC_HOST_PTR : 0, bytes, &memory, error);
    if (!status && !unified)
        status = make_resident(device, memory, error);
    if (!status)
        *buffer = (BackendBuffer *)memory;
    else if (memory)
        opencl.clReleaseMemObject(memory);
    return status;
}

static Status check_foreign(const OpenclDevice *device, const ForeignBuffer *foreign,
                            cl_mem_flags *flags, Error *error)
{
    cl_mem memory = foreign->handle.opencl;
    cl_mem_object_type type;
    cl_context context;
    size_t bytes;
    void *host;
    if (opencl.clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof type, &type, NULL) ||
        opencl.clGetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL) ||
        opencl.clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof *flags, flags, NULL) ||
        opencl.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL) ||
        opencl.clGetMemObjectInfo(memory, CL_MEM_HOST_PTR, sizeof host, &host, NULL) ||
        type != CL_MEM_OBJECT_BUFFER || context != device->context)
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "buffer is not a buffer of the device's context; it must be one");
    if (*flags & CL_MEM_WRITE_ONLY)
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "buffer is CL_MEM_WRITE_ONLY; kernels must be able to read it");
    /* A CPU's driver gives kernels the very address, and they take it to be aligned. */
    if ((*flags & CL_MEM_USE_HOST_PTR) && (uintptr_t)host % HOST_POINTER_ALIGNMENT != 0)
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "buffer's host pointer is %p; it must be a multiple of %d", host,
                         HOST_POINTER_ALIGNMENT);
    return limits_check_foreign(foreign, bytes, 1, error);
}

Status opencl_buffer_wrap(BackendDevice *handle, const ForeignBuffer *foreign,
                          BackendBuffer **buffer, bool *read_only, Error *error)
{
    cl_mem_flags flags = 0;
    Status status = check_foreign((OpenclDevice *)handle, foreign, &flags, error);
    if (status)
        return status;
    opencl.clRetainMemObject(foreign->handle.opencl);
    *buffer = (BackendBuffer *)foreign->handle.opencl;
    *read_only = flags & CL_MEM_READ_ONLY;
    return STATUS_SUCCESS;
}

BufferHandle opencl_buffer_handle(BackendBuffer *buffer)
{
    return (BufferHandle){.opencl = (cl_mem)buffer};
}

void opencl_buffer_destroy(BackendDevice *handle, BackendBuffer *buffer)
{
    /* The pool destroys buffers to make room, and the memory is not free while work uses it. */
    Error kept_by_timeline;
    timeline_drain(&((OpenclDevice *)handle)->timeline, &kept_by_timeline);
    opencl_drop_image((OpenclDevice *)handle, (cl_mem)buffer);
    opencl.clReleaseMemObject((cl_mem)buffer);
}

uint64_t opencl_allocation_count(BackendDevice *handle)
{
    return ((OpenclDevice *)handle)->allocation_count;
}

/* Waits for the queue. */
static Status map(OpenclDevice *device, BufferRange range, cl_map_flags flags, void **mapped,
                  Error *error)
{
    Status status = timeline_drain(&device->timeline, error);
    if (status)
        return status;
    cl_int code;
    *mapped = opencl.clEnqueueMapBuffer(device->queue, (cl_mem)range.buffer, CL_TRUE, flags,
                                        range.offset, range.bytes, 0, NULL, NULL, &code);
    return code ? opencl_fail(device, "clEnqueueMapBuffer", code, error) : STATUS_SUCCESS;
}

/* The timeline need not know: whatever could see the difference is queued behind it. No kernel may
 * write to a buffer that is still mapped, so this cannot be given up. */
static Status unmap(OpenclDevice *device, cl_mem buffer, void *mapped, Error *error)
{
    Error failure;
    int attempts = 0;
    do {
        cl_int code = opencl.clEnqueueUnmapMemObject(device->queue, buffer, mapped, 0, NULL, NULL);
        if (!code)
            return STATUS_SUCCESS;
        opencl_fail(device, "clEnqueueUnmapMemObject", code, &failure);
    } while (timeline_should_retry(&failure, &attempts));
    *error = failure;
    return timeline_lose(&device->timeline, error);
}

static Status upload(BackendDevice *handle, BufferRange to, size_t offset, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    Status status = timeline_begin_command(&device->timeline, error);
    if (status)
        return status;
    cl_event event = NULL;
    cl_int code =
        opencl.clEnqueueWriteBuffer(device->queue, (cl_mem)to.buffer, CL_FALSE, to.offset, to.bytes,
                                    device->staging.memory + offset, 0, NULL, &event);
    return opencl_end_command(device, "clEnqueueWriteBuffer", code, event, to.bytes, error);
}

Status opencl_enqueue_read(OpenclDevice *device, BufferRange from, void *data, Error *error)
{
    Status status = timeline_begin_command(&device->timeline, error);
    if (status)
        return status;
    cl_event event = NULL;
    cl_int code = opencl.clEnqueueReadBuffer(device->queue, (cl_mem)from.buffer, CL_FALSE,
                                             from.offset, from.bytes, data, 0, NULL, &event);
    return opencl_end_command(device, "clEnqueueReadBuffer", code, event, from.bytes, error);
}

static Status download(BackendDevice *handle, BufferRange from, size_t offset, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    return opencl_enqueue_read(device, from, device->staging.memory + offset, error);
}

static Status create_pad(BackendDevice *handle, BackendBuffer **pad, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    cl_int code = CL_SUCCESS;
    if (!device->side_queue)
        device->side_queue = opencl.clCreateCommandQueue(device->context, device->id, 0, &code);
    if (code)
        return opencl_fail(device, "clCreateCommandQueue", code, error);
    /* Not opencl_buffer_create, which would have it wait its turn on the main queue. */
    cl_mem buffer;
    Status status = allocate(device, 0, PAD_BYTES, &buffer, error);
    if (!status)
        *pad = (BackendBuffer *)buffer;
    return status;
}

static Status fill_pad(BackendDevice *handle, BufferRange pad, const void *data, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    cl_int code = opencl.clEnqueueWriteBuffer(device->side_queue, (cl_mem)pad.buffer, CL_TRUE, 0,
                                              pad.bytes, data, 0, NULL, NULL);
    if (!code) /* a blocking write promises only that the data has left the host */
        code = opencl.clFinish(device->side_queue);
    return code ? opencl_fail(device, "clEnqueueWriteBuffer", code, error) : STATUS_SUCCESS;
}

void opencl_trim(BackendDevice *handle)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    landing_trim(&device->landing);
    if (device->side_queue)
        opencl.clReleaseCommandQueue(device->side_queue);
    device->side_queue = NULL;
}

/* The ring is a buffer that stays mapped, which is how OpenCL hands out pinned host memory. */
Status opencl_staging_create(OpenclDevice *device, Error *error)
{
    Status status =
        allocate(device, CL_MEM_ALLOC_HOST_PTR, STAGING_BYTES, &device->staging_buffer, error);
    BufferRange whole = {(BackendBuffer *)device->staging_buffer, 0, STAGING_BYTES};
    void *mapped = NULL;
    if (!status)
        status = map(device, whole, CL_MAP_READ | CL_MAP_WRITE, &mapped, error);
    device->staging = (Staging){
        .timeline = &device->timeline, .memory = mapped, .upload = upload, .download = download};
    device->landing = (Landing){.backend = &opencl_backend,
                                .staging = &device->staging,
                                .is_in_host_memory = device->info.properties.unified_memory,
                                .create_pad = create_pad,
                                .fill_pad = fill_pad};
    return status;
}

void opencl_staging_destroy(OpenclDevice *device)
{
    if (device->staging.memory) {
        Error ignored;
        unmap(device, device->staging_buffer, device->staging.memory, &ignored);
        opencl.clFinish(device->queue);
    }
    if (device->staging_buffer)
        opencl.clReleaseMemObject(device->staging_buffer);
}

static bool is_worth_mapping(const OpenclDevice *device, BufferRange range)
{
    return device->info.properties.unified_memory && range.bytes >= MIN_MAPPED_BYTES;
}

Status opencl_write(BackendDevice *handle, BufferRange to, const void *data, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    Status status = landing_write(&device->landing, &to, &data, error);
    if (status || to.bytes == 0)
        return status;
    if (!is_worth_mapping(device, to) || staging_spares_a_wait(&device->staging, to.bytes))
        return staging_write(&device->staging, to, data, error);
    void *mapped;
    status = map(device, to, CL_MAP_WRITE_INVALIDATE_REGION, &mapped, error);
    if (status)
        return status;
    memcpy(mapped, data, to.bytes);
    return unmap(device, (cl_mem)to.buffer, mapped, error);
}

Status opencl_read(BackendDevice *handle, BufferRange from, void *data, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    if (!is_worth_mapping(device, from))
        return staging_read(&device->staging, from, data, error);
    void *mapped;
    Status status = map(device, from, CL_MAP_READ, &mapped, error);
    if (status)
        return status;
    memcpy(data, mapped, from.bytes);
    return unmap(device, (cl_mem)from.buffer, mapped, error);
}

cl_int opencl_enqueue_copy(OpenclDevice *device, BufferRange to, BufferRange from, cl_event *event)
{
    return opencl.clEnqueueCopyBuffer(device->queue, (cl_mem)from.buffer, (cl_mem)to.buffer,
                                      from.offset, to.offset, to.bytes, 0, NULL, event);
}

Status opencl_copy(BackendDevice *handle, BufferRange to, BufferRange from, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    Status status = timeline_begin_command(&device->timeline, error);
    if (status || (to.buffer == from.buffer && to.offset == from.offset))
        return status;
    cl_event event = NULL;
    cl_int code = opencl_enqueue_copy(device, to, from, &event);
    return opencl_end_command(device, "clEnqueueCopyBuffer", code, event, to.bytes, error);
}

/* Drivers store one pattern at a time, so this takes the widest that divides the range. */
cl_int opencl_enqueue_zero(OpenclDevice *device, BufferRange range, cl_event *event)
{
    static const cl_uint4 zeros;
    size_t pattern_bytes = sizeof zeros;
    while ((range.offset | range.bytes) % pattern_bytes)
        pattern_bytes /= 2;
    return opencl.clEnqueueFillBuffer(device->queue, (cl_mem)range.buffer, &zeros, pattern_bytes,
                                      range.offset, range.bytes, 0, NULL, event);
}

Status opencl_zero(BackendDevice *handle, BufferRange range, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    Status status = timeline_begin_command(&device->timeline, error);
    if (status)
        return status;
    cl_event event = NULL;
    cl_int code = opencl_enqueue_zero(device, range, &event);
    return opencl_end_command(device, "clEnqueueFillBuffer", code, event, range.bytes, error);
}
