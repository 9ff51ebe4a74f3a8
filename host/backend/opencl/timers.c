/* The kernels' profiling events, for a device that was opened with timers. */
#include "backend/opencl/device.h"

void opencl_timers_release(OpenclDevice *device)
{
    for (; device->timed > 0; device->timed--) {
        opencl.clReleaseEvent(device->timed_events[device->timed - 1][0]);
        opencl.clReleaseEvent(device->timed_events[device->timed - 1][1]);
    }
}

static Status collect(OpenclDevice *device, Error *error)
{
    cl_int code = opencl.clFinish(device->queue);
    for (int i = 0; i < device->timed && !code; i++) {
        cl_ulong start = 0, end = 0;
        code = opencl.clGetEventProfilingInfo(
            device->timed_events[i][0], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
        if (!code)
            code = opencl.clGetEventProfilingInfo(device->timed_events[i][1],
                                                  CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
        device->kernel_seconds += end > start ? 1e-9 * (double)(end - start) : 0;
    }
    opencl_timers_release(device);
    return code ? opencl_fail(device, "clGetEventProfilingInfo", code, error) : STATUS_SUCCESS;
}

Status opencl_time(OpenclDevice *device, cl_event first, cl_event last, Error *error)
{
    if (!device->options.timers || !first || !last)
        return STATUS_SUCCESS;
    opencl.clRetainEvent(device->timed_events[device->timed][0] = first);
    opencl.clRetainEvent(device->timed_events[device->timed][1] = last);
    return ++device->timed == OPENCL_MAX_TIMED ? collect(device, error) : STATUS_SUCCESS;
}

/* CLBlast gives the event of only the last of its kernels, so markers go round them all. */
Status opencl_timed_library_gemm(BackendDevice *handle, const LibraryGemm *gemm, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    if (!device->options.timers)
        return opencl_library_gemm(handle, gemm, error);
    cl_event before = NULL, after = NULL;
    opencl.clEnqueueMarkerWithWaitList(device->queue, 0, NULL, &before);
    Status status = opencl_library_gemm(handle, gemm, error);
    opencl.clEnqueueMarkerWithWaitList(device->queue, 0, NULL, &after);
    if (!status)
        status = opencl_time(device, before, after, error);
    if (before)
        opencl.clReleaseEvent(before);
    if (after)
        opencl.clReleaseEvent(after);
    return status;
}

Status opencl_kernel_seconds(BackendDevice *handle, double *seconds, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    Status status = device->timed > 0 ? collect(device, error) : STATUS_SUCCESS;
    *seconds = device->kernel_seconds;
    return status;
}
