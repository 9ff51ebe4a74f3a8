/* Finding, opening and watching devices, and batching calls on them.
 *
 * Several devices can be open at once, and any thread may call anything. Wherever a function takes
 * a device, NULL means the default one: $POLYOP_DEVICE, else the best found. Drivers do not survive
 * fork(): open devices after it.
 *
 * Structs that may grow begin with struct_size, which the caller sets to their sizeof. */
#ifndef POLYOP_DEVICE_H
#define POLYOP_DEVICE_H

#include <polyop/types.h>

typedef enum {
    POLYOP_BACKEND_VULKAN = 0,
    POLYOP_BACKEND_OPENCL
} PolyopBackend;

typedef enum {
    POLYOP_DEVICE_DISCRETE_GPU = 0,
    POLYOP_DEVICE_INTEGRATED_GPU,
    POLYOP_DEVICE_CPU,
    POLYOP_DEVICE_OTHER /* a virtual GPU, an accelerator or a simulator */
} PolyopDeviceKind;

/* How kernels divide their work. */
typedef enum {
    POLYOP_KERNELS_AUTO = 0, /* $POLYOP_KERNELS ("gpu" or "cpu"), else what suits the device */
    POLYOP_KERNELS_GPU,      /* workgroup tiles in shared memory, coalesced loads */
    POLYOP_KERNELS_CPU       /* wide vectors, packed panels, no barriers */
} PolyopKernelShape;

/* Who multiplies plain float32 and float64 matrices. */
typedef enum {
    POLYOP_GEMM_AUTO = 0, /* $POLYOP_GEMM ("builtin" or "clblast"), else the built-in kernels,
                             but for sizes at which `polyop tune` found CLBlast right and faster */
    POLYOP_GEMM_BUILTIN,
    POLYOP_GEMM_CLBLAST /* an OpenCL device fails to open without it; Vulkan ignores it */
} PolyopGemmProvider;

typedef enum {
    POLYOP_LOG_DEFAULT = 0, /* $POLYOP_LOG, else TRACE with a callback and OFF without one */
    POLYOP_LOG_OFF,
    POLYOP_LOG_ERROR, /* failed calls and the driver's complaints */
    POLYOP_LOG_INFO,  /* also device choice, kernel compilation and cache trouble */
    POLYOP_LOG_TRACE  /* also each call, with its shapes, kernels and time */
} PolyopLogLevel;

/* Features to do without, so that a strong device runs the paths that a weak one needs. The names
 * in quotes go in $POLYOP_RESTRICT, separated by commas. */
typedef enum {
    POLYOP_RESTRICT_STAGING = 1,             /* "staging": copy as to a discrete card */
    POLYOP_RESTRICT_NO_STORAGE16 = 2,        /* "no-storage16": Vulkan stores whole words only */
    POLYOP_RESTRICT_NO_PUSH_DESCRIPTORS = 4, /* "no-push-descriptors" */
    POLYOP_RESTRICT_NO_FLOAT64 = 8,          /* "no-float64" */
    POLYOP_RESTRICT_SMALL_GROUPS = 16,       /* "small-groups": 128 invocations, 16 KiB shared */
    POLYOP_RESTRICT_SMALL_RANGE = 32,        /* "small-range": Vulkan's bindings end at 1 MiB */
    POLYOP_RESTRICT_SHORT_SUBMISSIONS = 64,  /* "short-submissions": as for a hasty watchdog */
    POLYOP_RESTRICT_NO_SUBGROUPS = 128,      /* "no-subgroups": reduce through shared memory */
    POLYOP_RESTRICT_NO_MATRIX_UNITS = 256,   /* "no-matrix-units": no cooperative matrices */
    POLYOP_RESTRICT_DISCRETE = 1,            /* "discrete": whatever a discrete card lacks */
    POLYOP_RESTRICT_PHONE = 0xfffe,          /* "phone": the others above, and later releases' */
    /* "no-pool": each tensor is a new buffer of its own size, so that a memory checker such as
     * Oclgrind sees where it ends. It is slow, and a release waits for the queue. */
    POLYOP_RESTRICT_NO_POOL = 0x10000
} PolyopRestriction;

/* Receives one line, without a newline, on any thread. It must not call polyop. */
typedef void (*PolyopLogCallback)(void *user_data, PolyopLogLevel level, const char *message);

/* Zero is every field's default: PolyopDeviceOptions options = {.struct_size = sizeof options}; */
typedef struct {
    size_t struct_size;
    const char *selector;           /* as for polyop_device_open */
    const char *cache_dir;          /* NULL: $POLYOP_CACHE_DIR, else the user's cache; "": none */
    PolyopLogCallback log_callback; /* NULL: standard error */
    void *log_user_data;
    uint64_t memory_budget; /* the most bytes that the tensor pool may hold; 0: no limit */
    PolyopLogLevel log_level;
    PolyopKernelShape kernels;
    PolyopGemmProvider gemm;
    uint32_t restrictions; /* PolyopRestriction bits, added to $POLYOP_RESTRICT's */
    bool validation; /* or $POLYOP_VALIDATION=1: Vulkan's validation layer must be installed, and
                        any message from it fails a call with INTERNAL_ERROR */
    /* Or $POLYOP_GUARDS=1: new outputs and scratch are filled with NaN, and a write just outside
     * one fails the call with INTERNAL_ERROR. Calls wait in batches too. */
    bool guards;
    bool timers; /* or $POLYOP_TIMERS=1: the device times each kernel, and runs no two at once */
    /* The file of `polyop tune`. NULL: $POLYOP_TUNING, else the device's own in the cache folder;
     * "off" or "": none. One that is missing, damaged or another device's costs only speed. */
    const char *tuning;
    /* Choices that overrule the tuning, such as "conv=direct". NULL: $POLYOP_FORCE. */
    const char *force;
} PolyopDeviceOptions;

typedef struct {
    size_t struct_size;
    char selector[32]; /* opens this device, such as "vulkan:0" */
    char name[256];
    char driver[256]; /* its name and version */
    PolyopBackend backend;
    PolyopDeviceKind kind;
    uint32_t vendor_id;
    uint32_t compute_units; /* 0 if the driver does not say */
    uint32_t max_group_size;
    uint32_t shared_memory_bytes;
    uint64_t memory_bytes;
    uint64_t max_tensor_bytes; /* of one allocation */
    /* A kernel takes a longer tensor in several bindings, and has only so many for all of its own.
     */
    uint64_t max_binding_bytes;
    uint32_t max_bindings;
    bool unified_memory;
    bool float64;
    PolyopKernelShape kernels; /* in use on an open device; AUTO in a listing */
    PolyopGemmProvider gemm;   /* likewise */
    bool special_values; /* the driver promises to keep NaN, infinities and the sign of zero */
} PolyopDeviceProperties;

typedef struct {
    size_t struct_size;
    uint64_t bytes_in_use; /* by live tensors, with their forward notes and packed forms */
    uint64_t peak_bytes_in_use;
    uint64_t bytes_reserved;     /* held by the pool, in use or not */
    uint64_t driver_allocations; /* how often the driver has been asked for device memory */
} PolyopMemoryStats;

typedef struct {
    size_t struct_size;
    uint64_t launches;
    uint64_t compiled;      /* kernels built from source or SPIR-V */
    uint64_t loaded;        /* kernels taken from the cache on disk */
    uint64_t multiply_adds; /* that products and convolutions stand for, however they were done */
    uint64_t operand_bytes; /* of the inputs and outputs of the calls that launched a kernel */
    double kernel_seconds;  /* by the device's timers, if it has them on: asking then waits */
} PolyopKernelStats;

/* The devices of both APIs, best first: discrete GPUs, integrated ones, OpenCL on a CPU, software
 * Vulkan. With none, count is 0 and the status NOT_SUPPORTED, with what to install. */
POLYOP_API PolyopStatus polyop_device_count(int *count);
POLYOP_API PolyopStatus polyop_device_describe(int index, PolyopDeviceProperties *properties);

/* selector: "vulkan" or "opencl" for that API's best device, "vulkan:1" for its second, or part of
 * a device's name, in either letter case. NULL or "" opens the default device, whose tensors mix
 * with those made with a NULL device. Each other call gives a device of its own. */
POLYOP_API PolyopStatus polyop_device_open(const char *selector, PolyopDevice **device);
POLYOP_API PolyopStatus polyop_device_open_with(const PolyopDeviceOptions *options,
                                                PolyopDevice **device);

/* Drops the caller's reference; the device lives until its last tensor is released. NULL is
 * ignored. */
POLYOP_API void polyop_device_close(PolyopDevice *device);

POLYOP_API PolyopStatus polyop_device_properties(PolyopDevice *device,
                                                 PolyopDeviceProperties *properties);
POLYOP_API PolyopStatus polyop_memory_stats(PolyopDevice *device, PolyopMemoryStats *stats);
POLYOP_API PolyopStatus polyop_kernel_stats(PolyopDevice *device, PolyopKernelStats *stats);

/* Has peak_bytes_in_use start again from bytes_in_use. */
POLYOP_API PolyopStatus polyop_memory_reset_peak(PolyopDevice *device);

/* Drops the packed forms of weights, and gives the pool's unused memory back to the driver. */
POLYOP_API PolyopStatus polyop_memory_trim(PolyopDevice *device);

/* A call normally returns when its work is done. Between begin and end, which nest and belong to
 * the calling thread, calls on the device only enqueue it, and the outermost end waits. Reading a
 * result, or using it from another thread, waits too.
 *
 * Argument errors are still returned at once. An error found on the device, such as a label out of
 * range, is returned by the outermost end. It poisons the results of the calls that checked data
 * since the last wait, and all that is computed from them: using one fails; releasing or
 * overwriting it works. Optimizers and batch norm's running statistics skip their update after it,
 * so weights and state keep their last good values. */
POLYOP_API PolyopStatus polyop_batch_begin(PolyopDevice *device);
POLYOP_API PolyopStatus polyop_batch_end(PolyopDevice *device);

typedef struct PolyopEvent PolyopEvent;

/* Ends the outermost batch as polyop_batch_end does, but starts its work without waiting for it.
 * Later calls come after it on the device. One that uses its results waits for it only if it checks
 * data, such as labels, on the device. With a bad argument the batch stays open. */
POLYOP_API PolyopStatus polyop_batch_submit(PolyopDevice *device, PolyopEvent **event);

/* Waits until the batch is done or the time is up: 0 only looks, and INFINITY has no limit, when
 * done may be NULL. Once *done is true, the status is the batch's, as often as it is asked for. */
POLYOP_API PolyopStatus polyop_event_wait(PolyopEvent *event, double timeout_seconds, bool *done);

/* The work goes on. NULL is ignored. */
POLYOP_API void polyop_event_release(PolyopEvent *event);

#endif
