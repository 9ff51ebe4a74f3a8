#include "camera.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <polyop/opencl.h>
#include <stdio.h>
#include <stdlib.h>

static cl_context context;
static cl_command_queue queue;
static cl_mem frame;
static cl_event arrival;

static void check(cl_int code)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL failed with %d\n", code);
        exit(EXIT_FAILURE);
    }
}

static cl_device_id first_device(void)
{
    enum {
        MAX_PLATFORMS = 16
    };
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count;
    cl_device_id id = NULL;
    cl_int code = CL_DEVICE_NOT_FOUND;
    check(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count));
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS && code != CL_SUCCESS; i++)
        code = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &id, NULL);
    check(code);
    return id;
}

static PolyopStatus open_camera(const PolyopDeviceOptions *options, PolyopDevice **device)
{
    cl_device_id id = first_device();
    cl_int code;
    context = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    check(code);
    queue = clCreateCommandQueue(context, id, 0, &code);
    check(code);
    frame = clCreateBuffer(context, CL_MEM_READ_WRITE, CAMERA_BYTES, NULL, &code);
    check(code);
    return polyop_device_from_opencl(queue, options, device);
}

static PolyopStatus wrap(PolyopDevice *device, uint64_t offset, PolyopDataType dtype,
                         PolyopShape shape, PolyopTensor **tensor)
{
    return polyop_tensor_wrap_opencl(device, frame, offset, dtype, shape, tensor);
}

static void await_frame(void)
{
    cl_int code;
    arrival = clCreateUserEvent(context, &code);
    check(code);
    check(clEnqueueBarrierWithWaitList(queue, 1, &arrival, NULL));
}

static void deliver(void)
{
    check(clSetUserEventStatus(arrival, CL_COMPLETE));
    check(clReleaseEvent(arrival));
}

static void paint(size_t offset, size_t bytes, uint32_t word)
{
    check(clEnqueueFillBuffer(queue, frame, &word, sizeof word, offset, bytes, 0, NULL, NULL));
}

static PolyopStatus show(PolyopTensor *tensor, void *screen)
{
    cl_mem buffer;
    uint64_t offset;
    PolyopStatus status = polyop_tensor_opencl_buffer(tensor, &buffer, &offset);
    if (status == POLYOP_STATUS_SUCCESS)
        check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, polyop_tensor_bytes(tensor),
                                  screen, 0, NULL, NULL));
    return status;
}

static void close_camera(void)
{
    check(clFinish(queue));
    check(clReleaseMemObject(frame));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
}

const Camera camera = {open_camera, wrap, await_frame, deliver, paint, show, close_camera};
