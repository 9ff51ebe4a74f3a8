/* What the core needs from a compute API.
 *
 * A device has one queue, and everything put on it takes effect in order. The core serialises all
 * calls on a device but for wait, poll, kernel_create and kernel_export, which any thread may call
 * at any time. Different devices are used at the same time. A function that fails fills in *error
 * and leaves nothing behind; one that succeeds leaves *error alone. */
#ifndef POLYOP_BACKEND_H
#define POLYOP_BACKEND_H

#include "base/error.h"

#include <polyop/device.h>
#include <polyop/opencl.h>
#include <polyop/vulkan.h>

enum {
    BACKEND_MAX_DEVICES = 32,
    BACKEND_MAX_BINDINGS = 11, /* one less than the floor of 12: long parameters take one */
    BACKEND_MAX_CONSTANTS = 112,
    BACKEND_MAX_PARAMETER_BYTES = 640,
    BACKEND_PUSH_CONSTANT_BYTES = 128,
    BACKEND_MAX_REPORT_BYTES = 16,
    BACKEND_ALIGNMENT = 256 /* of every binding's offset */
};

enum {
    VENDOR_AMD = 0x1002,
    VENDOR_APPLE = 0x106b,
    VENDOR_NVIDIA = 0x10de,
    VENDOR_INTEL = 0x8086
};

/* Each backend casts these to its own types. */
typedef struct BackendDevice BackendDevice;
typedef struct BackendBuffer BackendBuffer;
typedef struct BackendKernel BackendKernel;
typedef struct BackendSequence BackendSequence;

/* A subgroup multiplies matrices, m by k and k by n, into 32-bit sums. 0: it cannot. */
typedef struct {
    uint32_t m, n, k, subgroup_size;
} MatrixUnits;

typedef struct {
    MatrixUnits float16, bfloat16, int8;
    /* VK_NV_cooperative_matrix2: a team of so many multiplies float16 matrices as one, whose sides
     * are multiples of 64, 64 and 32. The driver then keeps some of the shared memory. */
    uint32_t team, reserved_shared_bytes;
} MatrixSupport;

typedef struct {
    PolyopDeviceProperties properties; /* all but struct_size, selector and kernels */
    uint32_t cpu_vector_floats;        /* an OpenCL CPU's native vector: 4, 8 or 16; else 4 */
    uint32_t max_loop_iterations;      /* per invocation, all loops together; 0: no limit */
    /* The least size of a subgroup, all of which are full and can shuffle. A power of two, or 0
     * without shuffles. */
    uint32_t subgroup;
    bool storage16;    /* Vulkan: 16-bit stores are enabled */
    bool dot_products; /* of four bytes */
    /* OpenCL: the most quads in an image of a buffer; and the size, 8 or 16, of subgroups that have
     * Intel's block reads. Each is 0 without them. */
    size_t image_quads;
    uint32_t block_subgroup;
    bool multiplies_blocks; /* by Intel's matrix instructions */
    MatrixSupport matrices;
} BackendInfo;

typedef struct {
    uint32_t restrictions; /* PolyopRestriction bits */
    bool validation, timers;
    PolyopGemmProvider gemm;
    PolyopLogCallback log; /* never NULL; may be called until close returns */
    void *log_user_data;
} BackendOptions;

typedef struct {
    BackendBuffer *buffer;
    size_t offset;
    size_t bytes; /* never 0. The buffer reaches on to the next multiple of 16 at least */
} BufferRange;

/* A buffer as the application knows it. */
typedef union {
    uint64_t bits;
    PolyopVkBuffer vulkan;
    struct _cl_mem *opencl;
} BufferHandle;

typedef struct {
    BufferHandle handle;
    uint64_t buffer_bytes; /* only where the API cannot be asked */
    uint64_t offset, bytes;
} ForeignBuffer;

typedef struct {
    const char *name;
    uint32_t value;
} KernelConstant;

/* One kernel with all its choices made.
 *
 * Vulkan: the entry point is "main"; constant i is specialization constant i, the first being the
 * workgroup's size; binding i is a storage buffer in set 0. Parameters are push constants if they
 * fit in BACKEND_PUSH_CONSTANT_BYTES, else a storage buffer after the last binding.
 *
 * OpenCL: the entry point is `name`, and constants are defined as macros with plain decimal
 * values. Each binding is two arguments, a global pointer and a ulong offset in bytes, split into
 * a uint2 (low word first); the parameters follow as one struct. Last comes the whole buffer of
 * image_binding, as far as an image of quads can reach.
 *
 * All that a spec points to lasts as long as the kernel, but for the array of constants. */
typedef struct {
    const char *name;
    const uint32_t *spirv;
    size_t spirv_bytes;
    const char *source; /* OpenCL C */
    const KernelConstant *constants;
    int constant_count;
    int binding_count;
    uint32_t written_bindings; /* bit i: binding i may be written */
    int image_binding;         /* 1 + its number, or 0 */
    size_t parameter_bytes;
    uint32_t group_size; /* workgroups are one-dimensional */
    bool uses_matrix_units;
} KernelSpec;

typedef struct {
    uint32_t columns, rows;
} GroupGrid;

typedef struct {
    void *data; /* from malloc */
    size_t bytes;
} Blob;

/* A row-major product, c = op(a) op(b), repeated `batches` times. Offsets, leading dimensions and
 * batch strides count elements from the start of the buffer. No extent is 0. */
typedef struct {
    BackendBuffer *buffer;
    size_t offset, leading, batch_stride;
    bool transposed;
} LibraryMatrix;

typedef struct {
    DataType dtype; /* float32 or float64 */
    size_t m, n, k, batches;
    LibraryMatrix a, b, c; /* c's old contents, NaN included, have no effect */
} LibraryGemm;

typedef enum {
    COMMAND_DISPATCH,
    COMMAND_COPY, /* to the first range, from the second */
    COMMAND_ZERO,
    COMMAND_WRITE,
    COMMAND_LIBRARY_GEMM /* the ranges are those of a, b and c, whose offsets count from there */
} CommandKind;

typedef struct {
    CommandKind kind;
    BackendKernel *kernel;
    GroupGrid grid;
    int range_count;
    BufferRange ranges[BACKEND_MAX_BINDINGS];
    const void *data; /* the parameters, what is written, or a LibraryGemm */
    size_t data_bytes;
    /* In a sequence, where the device has a copy of parameters that are too long to push. */
    BufferRange long_parameters;
} Command;

/* Vulkan fills whole words only. */
static inline bool command_suits_sequence(const Command *command)
{
    const BufferRange *first = command->ranges;
    return command->kind == COMMAND_DISPATCH || command->kind == COMMAND_COPY ||
           (command->kind == COMMAND_ZERO && (first->offset | first->bytes) % 4 == 0);
}

/* Numbers a submission. They count up from 1. */
typedef uint64_t Ticket;

typedef struct {
    const char *name; /* as in selectors */

    /* Fills in the usable devices, in an order that stays the same, and returns how many. With
     * none, *why_none says what is missing. It may also tell of a driver that hides its devices. */
    int (*list)(BackendInfo devices[BACKEND_MAX_DEVICES], Error *why_none);
    /* *info describes the device as opened: restricted, and with its GEMM provider settled. */
    Status (*open)(int index, const BackendOptions *options, BackendDevice **device,
                   BackendInfo *info, Error *error);
    /* The same on the application's handles: a PolyopVulkanContext, or a cl_command_queue. */
    Status (*adopt)(void *handles, const BackendOptions *options, BackendDevice **device,
                    BackendInfo *info, Error *error);
    /* Waits for the queue. Every buffer and kernel has been destroyed. */
    void (*close)(BackendDevice *device);

    Status (*buffer_create)(BackendDevice *device, size_t bytes, BackendBuffer **buffer,
                            Error *error);
    /* Checks the application's buffer, and gives one that stands for it until it is destroyed. */
    Status (*buffer_wrap)(BackendDevice *device, const ForeignBuffer *foreign,
                          BackendBuffer **buffer, bool *read_only, Error *error);
    BufferHandle (*buffer_handle)(BackendBuffer *buffer);
    /* Queued work may still use a buffer or kernel that is destroyed: the backend lets it end. */
    void (*buffer_destroy)(BackendDevice *device, BackendBuffer *buffer);
    /* Frees the memory that the backend keeps for large uploads. */
    void (*trim)(BackendDevice *device);
    /* How many buffers the driver has been asked for, the backend's own included. */
    uint64_t (*allocation_count)(BackendDevice *device);

    /* Builds from *cached, an earlier kernel_export, if that is given and the driver takes it, and
     * else from the spec alone. *used_cache tells which. */
    Status (*kernel_create)(BackendDevice *device, const KernelSpec *spec, const Blob *cached,
                            BackendKernel **kernel, bool *used_cache, Error *error);
    /* The driver's compiled form of a new kernel; data is NULL if there is none. */
    Blob (*kernel_export)(BackendDevice *device, BackendKernel *kernel);
    void (*kernel_destroy)(BackendDevice *device, BackendKernel *kernel);

    /* These enqueue, and have copied what their arguments point to when they return. Ranges start
     * at a multiple of BACKEND_ALIGNMENT for dispatch, and at any byte for the others. */
    Status (*dispatch)(BackendDevice *device, BackendKernel *kernel, const BufferRange *bindings,
                       const void *parameters, GroupGrid grid, Error *error);
    Status (*write)(BackendDevice *device, BufferRange to, const void *data, Error *error);
    Status (*copy)(BackendDevice *device, BufferRange to, BufferRange from, Error *error);
    Status (*zero)(BackendDevice *device, BufferRange range, Error *error);
    /* NULL if the API has no GEMM library. The first call loads it, which takes a while. */
    bool (*has_library_gemm)(void);
    /* These two only where that is true. The second only if the first, which ignores c, agrees. */
    bool (*library_is_sound)(BackendDevice *device, const LibraryGemm *gemm);
    Status (*library_gemm)(BackendDevice *device, const LibraryGemm *gemm, Error *error);

    /* Commands that are prepared once and enqueued as often as wanted, which costs the host next to
     * nothing. Their buffers and kernels outlast the sequence. Not on a device with timers. */
    Status (*sequence_create)(BackendDevice *device, const Command *commands, int count,
                              BackendSequence **sequence, Error *error);
    Status (*sequence_run)(BackendDevice *device, BackendSequence *sequence, Error *error);
    /* Lets its queued runs end. */
    void (*sequence_destroy)(BackendDevice *device, BackendSequence *sequence);
    bool pushes_parameters; /* so its sequences need Command's long_parameters */

    /* Waits for the queue, then copies. */
    Status (*read)(BackendDevice *device, BufferRange from, void *data, Error *error);
    /* Starts everything enqueued so far. A backend also starts work unasked, so that the device is
     * busy during a long batch and the queue's memory stays bounded. */
    Status (*submit)(BackendDevice *device, Ticket *ticket, Error *error);
    /* Submits too, and has a few bytes copied to `report` by the time that a wait for the ticket
     * returns. `report` must last until then, or until close. */
    Status (*submit_and_report)(BackendDevice *device, BufferRange from, void *report,
                                Ticket *ticket, Error *error);
    Status (*wait)(BackendDevice *device, Ticket ticket, Error *error);
    /* Whether a wait would return at once. Ticket 0 only asks whether the device is lost. */
    Status (*poll)(BackendDevice *device, Ticket ticket, bool *done, Error *error);
    /* With timers: the time of all kernels so far, for which it waits. */
    Status (*kernel_seconds)(BackendDevice *device, double *seconds, Error *error);
} Backend;

extern const Backend vulkan_backend;
extern const Backend opencl_backend;

#endif
