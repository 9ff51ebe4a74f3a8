/* Building and launching kernels. Each is a program of its own. */
#include "backend/opencl/device.h"

#include "backend/shared/limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Without -w, PoCL prints a count of warnings on standard error. */
#define USUAL_OPTIONS "-cl-std=CL1.2 -w"
/* The first is the guard of Clang's list of built-in functions; see cl_kernels/prelude.cl. */
#define OWN_BUILT_INS_OPTIONS USUAL_OPTIONS " -D _OPENCL_H_ -D DECLARE_BUILT_INS"

/* The caller frees the result. */
static char *build_options(const KernelSpec *spec, const char *fixed)
{
    size_t capacity = strlen(fixed) + 1;
    for (int i = 0; i < spec->constant_count; i++)
        capacity += strlen(spec->constants[i].name) + sizeof " -D =4294967295";
    char *options = malloc(capacity);
    if (!options)
        return NULL;
    size_t length = (size_t)snprintf(options, capacity, "%s", fixed);
    for (int i = 0; i < spec->constant_count; i++)
        length += (size_t)snprintf(options + length, capacity - length, " -D %s=%" PRIu32,
                                   spec->constants[i].name, spec->constants[i].value);
    return options;
}

static Status report_build_log(OpenclDevice *device, cl_program program, const char *name,
                               Error *error)
{
    size_t bytes = 0;
    opencl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(bytes + 1, 1);
    if (log)
        opencl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    error_set(error, STATUS_INTERNAL_ERROR, "kernel %s does not compile: %s", name,
              log && log[0] ? log : "the driver left no log");
    free(log);
    return STATUS_INTERNAL_ERROR;
}

/* Builds kernel->program, and releases it if that fails. */
static Status build(OpenclDevice *device, const KernelSpec *spec, const char *options,
                    OpenclKernel *kernel, Error *error)
{
    const char *call = "clBuildProgram";
    cl_int code = opencl.clBuildProgram(kernel->program, 1, &device->id, options, NULL, NULL);
    if (!code) {
        call = "clCreateKernel";
        kernel->entry = opencl.clCreateKernel(kernel->program, spec->name, &code);
    }
    if (!code)
        return STATUS_SUCCESS;
    Status status = code == CL_BUILD_PROGRAM_FAILURE
                        ? report_build_log(device, kernel->program, spec->name, error)
                        : opencl_fail(device, call, code, error);
    opencl.clReleaseProgram(kernel->program);
    return status;
}

static bool build_from_binary(OpenclDevice *device, const KernelSpec *spec, const char *options,
                              const Blob *binary, OpenclKernel *kernel)
{
    const unsigned char *bytes = binary->data;
    cl_int code;
    kernel->program = opencl.clCreateProgramWithBinary(device->context, 1, &device->id,
                                                       &binary->bytes, &bytes, NULL, &code);
    Error ignored;
    return !code && !build(device, spec, options, kernel, &ignored);
}

static Status build_from_source(OpenclDevice *device, const KernelSpec *spec, const char *options,
                                OpenclKernel *kernel, Error *error)
{
    cl_int code;
    kernel->program = opencl.clCreateProgramWithSource(device->context, 1,
                                                       (const char *[]){spec->source}, NULL, &code);
    if (code)
        return opencl_fail(device, "clCreateProgramWithSource", code, error);
    return build(device, spec, options, kernel, error);
}

static Status build_with(OpenclDevice *device, const KernelSpec *spec, const char *fixed_options,
                         const Blob *cached, OpenclKernel *kernel, bool *used_cache, Error *error)
{
    char *options = build_options(spec, fixed_options);
    if (!options) {
        error_out_of_host_memory(error);
        return STATUS_ALLOC_FAILED;
    }
    *used_cache =
        cached && cached->data && build_from_binary(device, spec, options, cached, kernel);
    Status status =
        *used_cache ? STATUS_SUCCESS : build_from_source(device, spec, options, kernel, error);
    free(options);
    return status;
}

/* A kernel that needs many registers gets smaller workgroups than the device's largest. */
static Status check_group_size(OpenclDevice *device, const KernelSpec *spec, cl_kernel entry,
                               Error *error)
{
    size_t limit;
    cl_int code = opencl.clGetKernelWorkGroupInfo(entry, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                                  sizeof limit, &limit, NULL);
    if (code)
        return opencl_fail(device, "clGetKernelWorkGroupInfo", code, error);
    return limits_check_group(spec, limit, error);
}

Status opencl_kernel_create(BackendDevice *handle, const KernelSpec *spec, const Blob *cached,
                            BackendKernel **created, bool *used_cache, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    Status status = timeline_check(&device->timeline, error);
    if (!status)
        status = limits_check_group(spec, device->info.properties.max_group_size, error);
    if (status)
        return status;

    OpenclKernel *kernel = malloc(sizeof *kernel);
    if (!kernel) {
        error_out_of_host_memory(error);
        return STATUS_ALLOC_FAILED;
    }
    *kernel = (OpenclKernel){.name = spec->name,
                             .binding_count = spec->binding_count,
                             .image_binding = spec->image_binding,
                             .parameter_bytes = spec->parameter_bytes,
                             .group_size = spec->group_size};
    Error first = {0};
    bool is_pocl_3 = strstr(device->info.properties.driver, " PoCL 3.");
    status = build_with(device, spec, is_pocl_3 ? OWN_BUILT_INS_OPTIONS : USUAL_OPTIONS, cached,
                        kernel, used_cache, &first);
    /* Another packaging of it may arrange its headers otherwise. */
    if (is_pocl_3 && status == STATUS_INTERNAL_ERROR)
        status = build_with(device, spec, USUAL_OPTIONS, NULL, kernel, used_cache, error);
    else if (status)
        *error = first;
    if (status) {
        free(kernel);
        return status;
    }

    status = check_group_size(device, spec, kernel->entry, error);
    if (status)
        opencl_kernel_destroy(handle, (BackendKernel *)kernel);
    else
        *created = (BackendKernel *)kernel;
    return status;
}

Blob opencl_kernel_export(BackendDevice *handle, BackendKernel *kernel_handle)
{
    (void)handle;
    cl_program program = ((OpenclKernel *)kernel_handle)->program;
    size_t bytes = 0;
    if (opencl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL) ||
        bytes == 0)
        return (Blob){0};
    unsigned char *data = malloc(bytes);
    if (data && !opencl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof data, &data, NULL))
        return (Blob){data, bytes};
    free(data);
    return (Blob){0};
}

void opencl_kernel_destroy(BackendDevice *handle, BackendKernel *kernel_handle)
{
    (void)handle;
    OpenclKernel *kernel = (OpenclKernel *)kernel_handle;
    opencl.clReleaseKernel(kernel->entry);
    opencl.clReleaseProgram(kernel->program);
    free(kernel);
}

cl_int opencl_set_arguments(OpenclDevice *device, const OpenclKernel *kernel,
                            const BufferRange *bindings, const void *parameters)
{
    cl_int code = CL_SUCCESS;
    cl_uint argument = 0;
    for (int i = 0; !code && i < kernel->binding_count; i++) {
        cl_mem buffer = (cl_mem)bindings[i].buffer;
        uint64_t offset = bindings[i].offset;
        cl_uint2 words = {{(cl_uint)offset, (cl_uint)(offset >> 32)}};
        code = opencl.clSetKernelArg(kernel->entry, argument++, sizeof(cl_mem), &buffer);
        if (!code)
            code = opencl.clSetKernelArg(kernel->entry, argument++, sizeof words, &words);
    }
    if (!code && kernel->parameter_bytes)
        code =
            opencl.clSetKernelArg(kernel->entry, argument++, kernel->parameter_bytes, parameters);
    if (!code && kernel->image_binding) {
        cl_mem image;
        code = opencl_image_of(device, (cl_mem)bindings[kernel->image_binding - 1].buffer, &image);
        if (!code)
            code = opencl.clSetKernelArg(kernel->entry, argument, sizeof(cl_mem), &image);
    }
    return code;
}

cl_int opencl_enqueue_kernel(OpenclDevice *device, const OpenclKernel *kernel, GroupGrid grid,
                             cl_event *event)
{
    const size_t global[2] = {grid.columns * kernel->group_size, grid.rows};
    const size_t local[2] = {kernel->group_size, 1};
    return opencl.clEnqueueNDRangeKernel(device->queue, kernel->entry, 2, NULL, global, local, 0,
                                         NULL, event);
}

Status opencl_dispatch(BackendDevice *handle, BackendKernel *kernel_handle,
                       const BufferRange *bindings, const void *parameters, GroupGrid grid,
                       Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    const OpenclKernel *kernel = (OpenclKernel *)kernel_handle;
    Status status = timeline_begin_command(&device->timeline, error);
    if (status)
        return status;
    cl_int code = opencl_set_arguments(device, kernel, bindings, parameters);
    if (code)
        return opencl_fail(device, "clSetKernelArg", code, error);

    cl_event event = NULL;
    code = opencl_enqueue_kernel(device, kernel, grid, &event);
    uint64_t bytes = 0;
    for (int i = 0; i < kernel->binding_count; i++)
        bytes += bindings[i].bytes;
    Status timed = code ? STATUS_SUCCESS : opencl_time(device, event, event, error);
    status = opencl_end_command(device, "clEnqueueNDRangeKernel", code, event, bytes, error);
    return status ? status : timed;
}
