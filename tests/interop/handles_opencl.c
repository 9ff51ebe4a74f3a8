#include "interop.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <polyop/opencl.h>
#include <polyop/vulkan.h>

static cl_device_id id;

static cl_context new_context(void)
{
    cl_platform_id platform;
    ck_assert(!clGetPlatformIDs(1, &platform, NULL));
    ck_assert(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    return clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
}

/* polyop holds the only reference to the queue. */
static PolyopDevice *device_in(cl_context context)
{
    PolyopDevice *device = NULL;
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, NULL);
    assert_ok(polyop_device_from_opencl(queue, NULL, &device));
    clReleaseCommandQueue(queue);
    return device;
}

static Status wrap_new(PolyopDevice *device, cl_context context, cl_mem_flags flags, float *host,
                       Tensor *tensor)
{
    cl_mem buffer = clCreateBuffer(context, flags, 3 * sizeof(float), host, NULL);
    Status status =
        polyop_tensor_wrap_opencl(device, buffer, 0, TYPE_FLOAT32, shape_parse("3"), tensor);
    clReleaseMemObject(buffer);
    return status;
}

START_TEST(bad_queues_are_refused)
{
    PolyopDevice *device = NULL;
    cl_context context = new_context();
    cl_command_queue queue =
        clCreateCommandQueue(context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    assert_fails(polyop_device_from_opencl(queue, NULL, &device), STATUS_INVALID_ARGUMENT, "order");
    assert_fails(polyop_device_from_opencl(NULL, NULL, &device), STATUS_INVALID_ARGUMENT, "queue");
    assert_fails(polyop_device_from_opencl(queue, NULL, NULL), STATUS_INVALID_ARGUMENT, "device");
    ck_assert_ptr_null(device);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
END_TEST

START_TEST(a_buffers_flags_and_context_are_respected)
{
    _Alignas(64) float host[] = {1, 2, 3, 4};
    cl_context context = new_context(), other = new_context();
    PolyopDevice *device = device_in(context);
    Tensor tensor = NULL, sum = NULL;
    assert_fails(wrap_new(device, other, 0, NULL, &tensor), STATUS_INVALID_ARGUMENT, "context");
    assert_fails(wrap_new(device, context, CL_MEM_WRITE_ONLY, NULL, &tensor),
                 STATUS_INVALID_ARGUMENT, "WRITE_ONLY");
    assert_fails(wrap_new(device, context, CL_MEM_USE_HOST_PTR, host + 1, &tensor),
                 STATUS_INVALID_ARGUMENT, "multiple of 64");
    assert_ok(wrap_new(device, context, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, host, &tensor));
    clReleaseContext(context);
    clReleaseContext(other);
    polyop_device_close(device);

    assert_ok(polyop_add(tensor, tensor, &sum));
    assert_values(sum, "3", 2, 4, 6);
    assert_fails(polyop_tensor_copy(sum, tensor), STATUS_INVALID_ARGUMENT, "read-only");
    assert_values(tensor, "3", 1, 2, 3);
    PolyopVkBuffer buffer;
    assert_fails(polyop_tensor_vulkan_buffer(sum, &buffer, &(uint64_t){0}), STATUS_INVALID_ARGUMENT,
                 "polyop_device_from_vulkan");
    polyop_tensor_release(tensor); /* before `host` goes */
}
END_TEST

void add_handle_tests(TCase *tests)
{
    tcase_add_test(tests, bad_queues_are_refused);
    tcase_add_test(tests, a_buffers_flags_and_context_are_respected);
}
