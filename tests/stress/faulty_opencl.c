/* Stand-ins in the backend's table of OpenCL functions, which also count the driver's objects. */
#include "backend/opencl/loader.h"
#include "faults.h"

#include <stdatomic.h>

static cl_icd_dispatch real;
static atomic_long live_objects;

static cl_int fault_code(Site site, const char *function)
{
    if (!fault_strikes(site, function))
        return CL_SUCCESS;
    return fault_is_loss() ? CL_DEVICE_NOT_AVAILABLE : CL_OUT_OF_HOST_MEMORY;
}

#define LIST(...) __VA_ARGS__

#define PLAIN(name, site, parameters, arguments)                                                   \
    static cl_int CL_API_CALL faulty_##name(LIST parameters)                                       \
    {                                                                                              \
        cl_int code = fault_code(site, #name);                                                     \
        return code ? code : real.name(LIST arguments);                                            \
    }

#define ENQUEUE(name, site, parameters, arguments)                                                 \
    static cl_int CL_API_CALL faulty_##name(cl_command_queue queue, LIST parameters,               \
                                            cl_uint waits, const cl_event *after, cl_event *event) \
    {                                                                                              \
        cl_int code = fault_code(site, #name);                                                     \
        if (!code)                                                                                 \
            code = real.name(queue, LIST arguments, waits, after, event);                          \
        live_objects += !code && event;                                                            \
        return code;                                                                               \
    }

#define CREATE(name, type, is_object, parameters, arguments)                                       \
    static type CL_API_CALL faulty_##name(LIST parameters, cl_int *code)                           \
    {                                                                                              \
        *code = fault_code(SITE_DRIVER, #name);                                                    \
        type created = *code ? NULL : real.name(LIST arguments, code);                             \
        live_objects += created && (is_object);                                                    \
        return created;                                                                            \
    }

#define RELEASE(name, type)                                                                        \
    static cl_int CL_API_CALL faulty_##name(type object)                                           \
    {                                                                                              \
        live_objects--;                                                                            \
        return real.name(object);                                                                  \
    }

typedef void(CL_CALLBACK *Complaint)(const char *, const void *, size_t, void *);
typedef void(CL_CALLBACK *BuildDone)(cl_program, void *);

/* clang-format off */
#define FUNCTIONS(PLAIN, ENQUEUE, CREATE, RELEASE) \
    CREATE(clCreateContext, cl_context, true, (const cl_context_properties *a, cl_uint b, \
           const cl_device_id *c, Complaint d, void *e), (a, b, c, d, e)) \
    CREATE(clCreateCommandQueue, cl_command_queue, true, (cl_context a, cl_device_id b, \
           cl_command_queue_properties c), (a, b, c)) \
    CREATE(clCreateBuffer, cl_mem, true, (cl_context a, cl_mem_flags b, size_t c, void *d), \
           (a, b, c, d)) \
    CREATE(clCreateProgramWithSource, cl_program, true, (cl_context a, cl_uint b, const char **c, \
           const size_t *d), (a, b, c, d)) \
    CREATE(clCreateProgramWithBinary, cl_program, true, (cl_context a, cl_uint b, \
           const cl_device_id *c, const size_t *d, const unsigned char **e, cl_int *f), \
           (a, b, c, d, e, f)) \
    CREATE(clCreateKernel, cl_kernel, true, (cl_program a, const char *b), (a, b)) \
    CREATE(clEnqueueMapBuffer, void *, false, (cl_command_queue a, cl_mem b, cl_bool c, \
           cl_map_flags d, size_t e, size_t f, cl_uint g, const cl_event *h, cl_event *i), \
           (a, b, c, d, e, f, g, h, i)) \
    PLAIN(clBuildProgram, SITE_DRIVER, (cl_program a, cl_uint b, const cl_device_id *c, \
          const char *d, BuildDone e, void *f), (a, b, c, d, e, f)) \
    PLAIN(clGetProgramInfo, SITE_DRIVER, (cl_program a, cl_program_info b, size_t c, void *d, \
          size_t *e), (a, b, c, d, e)) \
    PLAIN(clGetKernelWorkGroupInfo, SITE_DRIVER, (cl_kernel a, cl_device_id b, \
          cl_kernel_work_group_info c, size_t d, void *e, size_t *f), (a, b, c, d, e, f)) \
    PLAIN(clFlush, SITE_SUBMISSION, (cl_command_queue a), (a)) \
    PLAIN(clWaitForEvents, SITE_SUBMISSION, (cl_uint a, const cl_event *b), (a, b)) \
    ENQUEUE(clEnqueueUnmapMemObject, SITE_SUBMISSION, (cl_mem a, void *b), (a, b)) \
    ENQUEUE(clEnqueueMigrateMemObjects, SITE_DRIVER, (cl_uint a, const cl_mem *b, \
            cl_mem_migration_flags c), (a, b, c)) \
    ENQUEUE(clEnqueueReadBuffer, SITE_DRIVER, (cl_mem a, cl_bool b, size_t c, size_t d, void *e), \
            (a, b, c, d, e)) \
    ENQUEUE(clEnqueueWriteBuffer, SITE_DRIVER, (cl_mem a, cl_bool b, size_t c, size_t d, \
            const void *e), (a, b, c, d, e)) \
    ENQUEUE(clEnqueueCopyBuffer, SITE_DRIVER, (cl_mem a, cl_mem b, size_t c, size_t d, size_t e), \
            (a, b, c, d, e)) \
    ENQUEUE(clEnqueueFillBuffer, SITE_DRIVER, (cl_mem a, const void *b, size_t c, size_t d, \
            size_t e), (a, b, c, d, e)) \
    ENQUEUE(clEnqueueNDRangeKernel, SITE_DRIVER, (cl_kernel a, cl_uint b, const size_t *c, \
            const size_t *d, const size_t *e), (a, b, c, d, e)) \
    RELEASE(clReleaseContext, cl_context) \
    RELEASE(clReleaseCommandQueue, cl_command_queue) \
    RELEASE(clReleaseMemObject, cl_mem) \
    RELEASE(clReleaseProgram, cl_program) \
    RELEASE(clReleaseKernel, cl_kernel) \
    RELEASE(clReleaseEvent, cl_event)

FUNCTIONS(PLAIN, ENQUEUE, CREATE, RELEASE)
/* clang-format on */

static cl_int CL_API_CALL counted_marker(cl_command_queue queue, cl_uint waits,
                                         const cl_event *after, cl_event *event)
{
    cl_int code = real.clEnqueueMarkerWithWaitList(queue, waits, after, event);
    live_objects += !code && event;
    return code;
}

void make_opencl_faulty(void)
{
    real = opencl;
    opencl.clEnqueueMarkerWithWaitList = counted_marker;
#define INSTALL(name, ...) opencl.name = faulty_##name;
    FUNCTIONS(INSTALL, INSTALL, INSTALL, INSTALL)
}

long live_opencl_objects(void)
{
    return live_objects;
}
