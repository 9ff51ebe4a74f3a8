#include "backend/opencl/device.h"

#include "backend/shared/complaints.h"
#include "backend/shared/limits.h"

#include <stdlib.h>

static void CL_CALLBACK log_complaint(const char *text, const void *details, size_t detail_bytes,
                                      void *user_data)
{
    (void)details;
    (void)detail_bytes;
    if (user_data) /* Oclgrind passes NULL */
        complaint_log(user_data, "OpenCL driver", text);
}

static Status create_context(OpenclDevice *device, cl_platform_id platform, Error *error)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    cl_int code;
    device->context =
        opencl.clCreateContext(properties, 1, &device->id, log_complaint, &device->options, &code);
    return code ? opencl_fail(device, "clCreateContext", code, error) : STATUS_SUCCESS;
}

static Status retain_queue(OpenclDevice *device, cl_command_queue queue, Error *error)
{
    cl_context context;
    cl_int code =
        opencl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    if (code)
        return opencl_fail(device, "clGetCommandQueueInfo", code, error);
    opencl.clRetainContext(device->context = context);
    opencl.clRetainCommandQueue(device->queue = queue);
    return STATUS_SUCCESS;
}

/* Also takes a device that is half open. */
static void close_device(BackendDevice *handle)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    if (device->queue)
        opencl.clFinish(device->queue);
    opencl_trim(handle);
    opencl_timers_release(device);
    opencl_release_gemm(device);
    opencl_staging_destroy(device);
    opencl_queue_destroy(device);
    if (device->context)
        opencl.clReleaseContext(device->context);
    free(device);
}

/* queue is the application's, or NULL. */
static Status open_adapter(const OpenclAdapter *adapter, cl_command_queue queue,
                           const BackendOptions *options, BackendDevice **opened, BackendInfo *info,
                           Error *error)
{
    OpenclDevice *device = malloc(sizeof *device);
    if (!device)
        return error_out_of_host_memory(error);
    *device = (OpenclDevice){.info = adapter->info, .options = *options, .id = adapter->id};
    limits_restrict(&device->info, options->restrictions);
    opencl_timeline_init(device);

    Status status = opencl_choose_gemm(device, error);
    if (!status)
        status = queue ? retain_queue(device, queue, error)
                       : create_context(device, adapter->platform, error);
    if (!status && !queue)
        status = opencl_queue_create(device, error);
    if (!status)
        status = opencl_staging_create(device, error);
    if (status) {
        close_device((BackendDevice *)device);
        return status;
    }
    *opened = (BackendDevice *)device;
    *info = device->info;
    return STATUS_SUCCESS;
}

static Status open_device(int index, const BackendOptions *options, BackendDevice **opened,
                          BackendInfo *info, Error *error)
{
    const OpenclAdapter *adapter = opencl_adapter(index);
    if (!adapter)
        return error_set(error, STATUS_OUT_OF_RANGE, "there is no OpenCL device %d", index);
    return open_adapter(adapter, NULL, options, opened, info, error);
}

static Status adopt_device(void *queue, const BackendOptions *options, BackendDevice **opened,
                           BackendInfo *info, Error *error)
{
    OpenclAdapter adapter;
    Status status = opencl_adapter_of(queue, options->timers, &adapter, error);
    return status ? status : open_adapter(&adapter, queue, options, opened, info, error);
}

const Backend opencl_backend = {
    .name = "opencl",
    .list = opencl_list,
    .open = open_device,
    .adopt = adopt_device,
    .close = close_device,
    .buffer_create = opencl_buffer_create,
    .buffer_wrap = opencl_buffer_wrap,
    .buffer_handle = opencl_buffer_handle,
    .buffer_destroy = opencl_buffer_destroy,
    .trim = opencl_trim,
    .allocation_count = opencl_allocation_count,
    .kernel_create = opencl_kernel_create,
    .kernel_export = opencl_kernel_export,
    .kernel_destroy = opencl_kernel_destroy,
    .dispatch = opencl_dispatch,
    .write = opencl_write,
    .copy = opencl_copy,
    .zero = opencl_zero,
    .sequence_create = opencl_sequence_create,
    .sequence_run = opencl_sequence_run,
    .sequence_destroy = opencl_sequence_destroy,
    .has_library_gemm = opencl_has_library_gemm,
    .library_is_sound = opencl_library_is_sound,
    .library_gemm = opencl_timed_library_gemm,
    .read = opencl_read,
    .submit = opencl_submit,
    .submit_and_report = opencl_submit_and_report,
    .wait = opencl_wait,
    .poll = opencl_poll,
    .kernel_seconds = opencl_kernel_seconds,
};
