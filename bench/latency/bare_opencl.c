#include "bare.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LISTED = 16
};

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;

static void require(cl_int code, const char *step)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL could not %s: error %d\n", step, code);
        exit(EXIT_FAILURE);
    }
}

static cl_device_id find_device(const char *name)
{
    cl_platform_id platforms[MAX_LISTED];
    cl_uint platform_count = 0;
    require(clGetPlatformIDs(MAX_LISTED, platforms, &platform_count), "list its platforms");
    for (cl_uint p = 0; p < platform_count && p < MAX_LISTED; p++) {
        cl_device_id devices[MAX_LISTED];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_LISTED, devices, &count))
            continue;
        for (cl_uint d = 0; d < count && d < MAX_LISTED; d++) {
            char found[1024] = "";
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof found, found, NULL);
            if (strncmp(found, name, strlen(name)) == 0)
                return devices[d];
        }
    }
    require(CL_DEVICE_NOT_FOUND, "find the device");
    return NULL;
}

void bare_open(const char *name)
{
    const char *source = "kernel void empty(int unused) {}";
    cl_device_id device = find_device(name);
    cl_int code;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    require(code, "make a context");
    queue = clCreateCommandQueue(context, device, 0, &code);
    require(code, "make a queue");
    program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    require(code, "make a program");
    require(clBuildProgram(program, 1, &device, "-w", NULL, NULL), "build the program");
    kernel = clCreateKernel(program, "empty", &code);
    require(code, "make a kernel");
    require(clSetKernelArg(kernel, 0, sizeof(cl_int), &(cl_int){0}), "set an argument");
}

void bare_launch_and_wait(void)
{
    const size_t one = 1;
    require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL), "launch");
    require(clFinish(queue), "wait");
}

void bare_close(void)
{
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
