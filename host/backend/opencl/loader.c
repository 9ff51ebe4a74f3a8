#include "backend/opencl/loader.h"

#include "base/numbers.h"
#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 16,
    TEXT_SIZE = 256
};

cl_icd_dispatch opencl;

/* Written once, under the lock. */
static struct {
    Mutex lock;
    bool done, loaded;
    OpenclAdapter adapters[BACKEND_MAX_DEVICES];
    int count;
    int unusable;
    bool has_idle_rusticl;
    Error why_none;
} found = {.lock = MUTEX_INITIALIZER};

#define ENTRY(name)                                                                                \
    {                                                                                              \
#name, offsetof(cl_icd_dispatch, name)                                                     \
    }
static const struct {
    const char *name;
    size_t offset;
} entries[] = {
    ENTRY(clBuildProgram),
    ENTRY(clCreateBuffer),
    ENTRY(clCreateCommandQueue),
    ENTRY(clCreateContext),
    ENTRY(clCreateImage),
    ENTRY(clCreateKernel),
    ENTRY(clCreateProgramWithBinary),
    ENTRY(clCreateProgramWithSource),
    ENTRY(clEnqueueCopyBuffer),
    ENTRY(clEnqueueFillBuffer),
    ENTRY(clEnqueueMapBuffer),
    ENTRY(clEnqueueMarkerWithWaitList),
    ENTRY(clEnqueueMigrateMemObjects),
    ENTRY(clEnqueueNDRangeKernel),
    ENTRY(clEnqueueReadBuffer),
    ENTRY(clEnqueueUnmapMemObject),
    ENTRY(clEnqueueWriteBuffer),
    ENTRY(clFinish),
    ENTRY(clFlush),
    ENTRY(clGetCommandQueueInfo),
    ENTRY(clGetDeviceIDs),
    ENTRY(clGetDeviceInfo),
    ENTRY(clGetEventInfo),
    ENTRY(clGetEventProfilingInfo),
    ENTRY(clGetKernelWorkGroupInfo),
    ENTRY(clGetMemObjectInfo),
    ENTRY(clGetPlatformIDs),
    ENTRY(clGetPlatformInfo),
    ENTRY(clGetProgramBuildInfo),
    ENTRY(clGetProgramInfo),
    ENTRY(clReleaseCommandQueue),
    ENTRY(clReleaseContext),
    ENTRY(clReleaseEvent),
    ENTRY(clReleaseKernel),
    ENTRY(clReleaseMemObject),
    ENTRY(clReleaseProgram),
    ENTRY(clRetainCommandQueue),
    ENTRY(clRetainContext),
    ENTRY(clRetainEvent),
    ENTRY(clRetainMemObject),
    ENTRY(clSetKernelArg),
    ENTRY(clWaitForEvents),
};

/* Android has no common loader: each vendor names its own, and a stub may come first. */
static const char *const library_names[] = {
    "libOpenCL.so.1",
    "libOpenCL.so",
    "OpenCL.dll",
    "/System/Library/Frameworks/OpenCL.framework/OpenCL",
    "libOpenCL-pixel.so",
    "libOpenCL-car.so",
    "libOpenCL_adreno.so",
    "libGLES_mali.so",
    "libmali.so",
    "libPVROCL.so",
#ifdef __ANDROID__
#define VENDOR_LIBRARY(name) (sizeof(void *) == 8 ? "/vendor/lib64/" name : "/vendor/lib/" name)
    VENDOR_LIBRARY("libOpenCL.so"),
    VENDOR_LIBRARY("egl/libGLES_mali.so"),
    VENDOR_LIBRARY("libPVROCL.so"),
#endif
};

/* False if a function is missing. Google's libraries must be woken, and hand out theirs. */
static bool load_functions(void *library, cl_icd_dispatch *functions)
{
    OsFunction enable = os_library_function(library, "enableOpenCL");
    OsFunction (*look_up)(const char *) =
        (OsFunction(*)(const char *))os_library_function(library, "loadOpenCLPointer");
    if (enable)
        enable();
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const char *name = entries[i].name;
        OsFunction function = look_up ? look_up(name) : os_library_function(library, name);
        if (!function)
            return false;
        memcpy((char *)functions + entries[i].offset, &function, sizeof function);
    }
    return true;
}

/* A query that fails gives 0 or "". */
static cl_uint device_uint(cl_device_id id, cl_device_info what)
{
    cl_uint value;
    return opencl.clGetDeviceInfo(id, what, sizeof value, &value, NULL) ? 0 : value;
}

static cl_ulong device_ulong(cl_device_id id, cl_device_info what)
{
    cl_ulong value;
    return opencl.clGetDeviceInfo(id, what, sizeof value, &value, NULL) ? 0 : value;
}

/* Drivers refuse a short buffer rather than truncate, and pad their names with spaces. */
static void keep_text(char text[TEXT_SIZE], const char *answer, cl_int code)
{
    snprintf(text, TEXT_SIZE, "%.*s", TEXT_SIZE - 1, code ? "" : answer + strspn(answer, " "));
    for (size_t end = strlen(text); end > 0 && text[end - 1] == ' '; end--)
        text[end - 1] = '\0';
}

static void device_text(cl_device_id id, cl_device_info what, char text[TEXT_SIZE])
{
    char answer[4096];
    keep_text(text, answer, opencl.clGetDeviceInfo(id, what, sizeof answer, answer, NULL));
}

static void platform_text(cl_platform_id platform, cl_platform_info what, char text[TEXT_SIZE])
{
    char answer[4096];
    keep_text(text, answer, opencl.clGetPlatformInfo(platform, what, sizeof answer, answer, NULL));
}

/* The version strings read "OpenCL 1.2 ..." and "OpenCL C 1.2 ...". */
static bool reaches_floor(cl_device_id id, cl_device_info which_version)
{
    char text[TEXT_SIZE];
    device_text(id, which_version, text);
    char *end;
    long major = strtol(text + strcspn(text, "0123456789"), &end, 10);
    return major > 1 || (major == 1 && *end == '.' && strtol(end + 1, NULL, 10) >= 2);
}

static bool is_usable(cl_device_id id)
{
    return device_uint(id, CL_DEVICE_AVAILABLE) && device_uint(id, CL_DEVICE_COMPILER_AVAILABLE) &&
           reaches_floor(id, CL_DEVICE_VERSION) && reaches_floor(id, CL_DEVICE_OPENCL_C_VERSION);
}

static PolyopDeviceKind kind_of(cl_device_id id, bool unified_memory)
{
    /* A simulator such as Oclgrind claims every type at once. */
    switch (device_ulong(id, CL_DEVICE_TYPE) & ~(cl_ulong)CL_DEVICE_TYPE_DEFAULT) {
    case CL_DEVICE_TYPE_CPU: return POLYOP_DEVICE_CPU;
    case CL_DEVICE_TYPE_GPU:
        return unified_memory ? POLYOP_DEVICE_INTEGRATED_GPU : POLYOP_DEVICE_DISCRETE_GPU;
    default: return POLYOP_DEVICE_OTHER;
    }
}

static uint32_t max_group_size(cl_device_id id)
{
    size_t group = 1, items[16] = {1};
    opencl.clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL);
    opencl.clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof items, items, NULL);
    return (uint32_t)MIN(MIN(group, items[0]), UINT32_MAX);
}

static void describe_driver(cl_platform_id platform, cl_device_id id,
                            PolyopDeviceProperties *properties)
{
    char name[TEXT_SIZE], version[TEXT_SIZE], driver[TEXT_SIZE];
    platform_text(platform, CL_PLATFORM_NAME, name);
    platform_text(platform, CL_PLATFORM_VERSION, version);
    device_text(id, CL_DRIVER_VERSION, driver);
    snprintf(properties->driver, sizeof properties->driver, "%.44s %.80s (%.127s)", name, driver,
             version);
}

static bool has_extension(cl_device_id id, const char *extension)
{
    char extensions[16384] = "";
    opencl.clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, sizeof extensions - 1, extensions, NULL);
    return strstr(extensions, extension) != NULL;
}

/* The least size from `lowest` on, or 0. Only Intel's subgroups exist in OpenCL C 1.2, and its
 * compiler picks a size for each kernel. */
static uint32_t subgroup_of(cl_device_id id, const char *extension, size_t lowest)
{
    size_t sizes[16] = {0}, least = 0;
    if (!has_extension(id, extension) ||
        opencl.clGetDeviceInfo(id, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL))
        return 0;
    for (size_t i = 0; i < COUNT_OF(sizes) && sizes[i]; i++)
        if (sizes[i] >= lowest)
            least = least ? MIN(least, sizes[i]) : sizes[i];
    return least & (least - 1) ? 0 : (uint32_t)least;
}

static BackendInfo describe(cl_platform_id platform, cl_device_id id)
{
    bool unified_memory = device_uint(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    uint64_t max_bytes = MIN(device_ulong(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE), SIZE_MAX);
    max_bytes -= max_bytes % BACKEND_ALIGNMENT;
    cl_ulong shared_bytes = device_ulong(id, CL_DEVICE_LOCAL_MEM_SIZE);
    BackendInfo info = {
        .properties =
            {
                .backend = POLYOP_BACKEND_OPENCL,
                .kind = kind_of(id, unified_memory),
                .vendor_id = device_uint(id, CL_DEVICE_VENDOR_ID),
                .compute_units = device_uint(id, CL_DEVICE_MAX_COMPUTE_UNITS),
                .max_group_size = max_group_size(id),
                .shared_memory_bytes = (uint32_t)MIN(shared_bytes, UINT32_MAX),
                .memory_bytes = device_ulong(id, CL_DEVICE_GLOBAL_MEM_SIZE),
                .max_tensor_bytes = max_bytes,
                .max_binding_bytes = max_bytes,
                .max_bindings = BACKEND_MAX_BINDINGS,
                .unified_memory = unified_memory,
                .float64 = device_ulong(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                .special_values = device_ulong(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_INF_NAN,
            },
        .cpu_vector_floats = 4,
    };
    if (info.properties.kind == POLYOP_DEVICE_CPU) {
        cl_uint width = device_uint(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
        info.cpu_vector_floats = width >= 16 ? 16 : width >= 8 ? 8 : 4;
    } else if (info.properties.kind != POLYOP_DEVICE_OTHER) {
        info.subgroup = subgroup_of(id, "cl_intel_subgroups ", 1);
    }
    uint32_t block_subgroup = subgroup_of(id, "cl_intel_subgroups_short", 8);
    info.block_subgroup = block_subgroup <= 16 ? block_subgroup : 0;
    info.dot_products = has_extension(id, "cl_khr_integer_dot_product") ||
                        has_extension(id, "cl_arm_integer_dot_product_int8");
    info.multiplies_blocks =
        subgroup_of(id, "cl_intel_subgroup_matrix_multiply_accumulate", 8) != 0;
    _Static_assert(sizeof info.properties.name == TEXT_SIZE, "device_text fills the name");
    device_text(id, CL_DEVICE_NAME, info.properties.name);
    describe_driver(platform, id, &info.properties);
    /* PoCL claims them, and then cannot link a kernel that reads one. */
    if (device_uint(id, CL_DEVICE_IMAGE_SUPPORT) && !strstr(info.properties.driver, "PoCL"))
        opencl.clGetDeviceInfo(id, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, sizeof info.image_quads,
                               &info.image_quads, NULL);
    return info;
}

static void add_platform(cl_platform_id platform)
{
    cl_device_id ids[BACKEND_MAX_DEVICES];
    cl_uint count = 0;
    if (opencl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT_OF(ids), ids, &count))
        count = 0;
    char name[TEXT_SIZE];
    platform_text(platform, CL_PLATFORM_NAME, name);
    found.has_idle_rusticl |= count == 0 && strcmp(name, "rusticl") == 0;
    for (size_t i = 0; i < MIN(count, COUNT_OF(ids)) && found.count < BACKEND_MAX_DEVICES; i++) {
        if (is_usable(ids[i]))
            found.adapters[found.count++] =
                (OpenclAdapter){platform, ids[i], describe(platform, ids[i])};
        else
            found.unusable++;
    }
}

static cl_uint add_platforms(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (opencl.clGetPlatformIDs(COUNT_OF(platforms), platforms, &count))
        count = 0;
    for (size_t i = 0; i < MIN(count, COUNT_OF(platforms)); i++)
        add_platform(platforms[i]);
    return count;
}

/* The first library that has a driver is kept. */
static void search(void)
{
    cl_uint drivers = 0;
    for (size_t i = 0; i < COUNT_OF(library_names) && drivers == 0; i++) {
        void *library = os_library_open((const char *const[]){library_names[i], NULL});
        cl_icd_dispatch functions = {0};
        if (library && load_functions(library, &functions)) {
            opencl = functions;
            found.loaded = true;
            drivers = add_platforms();
        }
    }
    if (!found.loaded)
        error_set(&found.why_none, STATUS_NOT_SUPPORTED,
                  "no OpenCL loader of version 1.2 or later (install ocl-icd-libopencl1, and a "
                  "driver such as pocl-opencl-icd)");
    else if (found.has_idle_rusticl)
        error_set(&found.why_none, STATUS_NOT_SUPPORTED,
                  "the OpenCL driver Rusticl shows a GPU only if RUSTICL_ENABLE names its driver "
                  "(set it to radeonsi, iris, panfrost, freedreno, asahi, v3d or nouveau)");
    else if (found.count == 0)
        error_set(
            &found.why_none, STATUS_NOT_SUPPORTED,
            "%s (install pocl-opencl-icd for the CPU, or intel-opencl-icd, mesa-opencl-icd or "
            "nvidia-opencl-icd for a GPU)",
            found.unusable ? "no OpenCL device is available with version 1.2 and a compiler"
            : drivers      ? "no OpenCL driver has a device"
                           : "no OpenCL driver");
}

static void search_once(void)
{
    mutex_lock(&found.lock);
    if (!found.done)
        search();
    found.done = true;
    mutex_unlock(&found.lock);
}

int opencl_list(BackendInfo devices[BACKEND_MAX_DEVICES], Error *why_none)
{
    search_once();
    for (int i = 0; i < found.count; i++)
        devices[i] = found.adapters[i].info;
    if (found.why_none.status)
        *why_none = found.why_none;
    return found.count;
}

const OpenclAdapter *opencl_adapter(int index)
{
    search_once();
    return index >= 0 && index < found.count ? &found.adapters[index] : NULL;
}

Status opencl_adapter_of(cl_command_queue queue, bool timers, OpenclAdapter *adapter, Error *error)
{
    search_once();
    if (!found.loaded)
        return (*error = found.why_none).status;
    cl_command_queue_properties properties;
    if (!queue ||
        opencl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &adapter->id,
                                     NULL) ||
        opencl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                     NULL) ||
        opencl.clGetDeviceInfo(adapter->id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                               &adapter->platform, NULL))
        return error_set(error, STATUS_INVALID_ARGUMENT, "queue is %s; it must be a command queue",
                         queue ? "unknown to the driver" : "NULL");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "queue is out of order; it must be in order");
    if (timers && !(properties & CL_QUEUE_PROFILING_ENABLE))
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "queue lacks CL_QUEUE_PROFILING_ENABLE; timers need it");
    if (!is_usable(adapter->id))
        return error_set(error, STATUS_NOT_SUPPORTED,
                         "the queue's device lacks OpenCL 1.2 or a compiler; polyop needs both");
    adapter->info = describe(adapter->platform, adapter->id);
    return STATUS_SUCCESS;
}
