/* An open Vulkan device, and what the files of this backend offer each other. */
#ifndef POLYOP_VULKAN_DEVICE_H
#define POLYOP_VULKAN_DEVICE_H

#include "backend/shared/landing.h"
#include "backend/vulkan/adapters.h"
#include "backend/vulkan/hazards.h"
#include "backend/vulkan/split_module.h"

enum {
    VULKAN_RANGE_STEP = 16 /* kernels may load whole vectors at the end of a binding */
};

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDeviceSize memory_bytes;
    VkMemoryPropertyFlags flags;
    bool is_foreign; /* the application's: only the handle is set */
    char *mapped;    /* NULL: out of the host's reach */
} VulkanBuffer;

static inline VkBuffer vulkan_handle_of(BufferRange range)
{
    return ((const VulkanBuffer *)range.buffer)->handle;
}

typedef enum {
    MEMORY_FOR_TENSORS,
    MEMORY_FOR_STAGING,
    MEMORY_FOR_PARAMETERS /* coherent, and for reports too */
} MemoryUse;

typedef struct VulkanKernel {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipelineCache cache;
    VkPipeline pipeline;
    KernelSpec spec;
    KernelConstant constants[BACKEND_MAX_CONSTANTS];
    Split split; /* all zeros, but in the forms for long buffers */
    struct VulkanKernel *next_form;
} VulkanKernel;

/* A command buffer that is being written. */
typedef struct {
    VkCommandBuffer commands;
    VkDescriptorPool descriptor_pool; /* only without push descriptors */
    VkPipeline bound_pipeline;
    Hazards hazards;
} Encoder;

/* What uploads past the main queue need; made on first use. */
typedef struct {
    VkQueue queue; /* of the same family; or null, and pads are then the host's memory */
    VkCommandPool command_pool;
    VkCommandBuffer commands[STAGING_PARTS];
    VkFence fence;
    VulkanBuffer *staging_buffer;
} SideQueue;

/* What one submission needs. */
typedef struct {
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkDescriptorPool descriptor_pool; /* only without push descriptors */
    VkFence fence;
    void *report; /* where the slot's place in the report arena goes when it finishes */
    size_t report_bytes;
} VulkanSlot;

typedef struct {
    BackendInfo info; /* the adapter's, restricted */
    BackendOptions options;
    VulkanAdapter adapter;
    Validation validation;
    VkDevice handle;
    struct VolkDeviceTable vk;
    VkQueue queue;
    PolyopVulkanContext application; /* zero unless the handles are the application's */
    bool push_descriptors;
    uint64_t allocation_count;
    uint32_t live_allocations;

    Timeline timeline;
    VulkanSlot slots[TIMELINE_SLOTS];
    Encoder encoder; /* the open slot's; its commands are null until it has been begun */
    VkCommandPool sequence_pool;

    Landing landing;
    SideQueue side;
    Staging staging;
    VulkanBuffer *staging_buffer;
    VulkanBuffer *parameter_arena; /* a place for each command of each slot */
    VulkanBuffer *report_arena;    /* a place for each slot */

    VkQueryPool timestamps; /* only with timers */
    uint32_t timed;         /* kernels whose time is yet to be added */
    double kernel_seconds;
} VulkanDevice;

static inline bool vulkan_is_adopted(const VulkanDevice *device)
{
    return device->application.device != VK_NULL_HANDLE;
}

/* device.c. As vulkan_status, and it loses the device if the result says so. */
Status vulkan_check(VulkanDevice *device, const char *call, VkResult result, Error *error);

/* Calls a device-level function that takes the device first and returns a VkResult. */
#define VULKAN_CALL(device, error, function, ...)                                                  \
    vulkan_check(device, #function, (device)->vk.function((device)->handle, __VA_ARGS__), error)

/* The same for the calls that make a handle from one struct. A failure leaves the handle undefined,
 * so it is made null here, which is safe to destroy. */
#define VULKAN_CREATE(device, error, function, info, created)                                      \
    (VULKAN_CALL(device, error, function, info, NULL, &(created))                                  \
         ? ((created) = VK_NULL_HANDLE, (error)->status)                                           \
         : STATUS_SUCCESS)

/* queue.c */
void vulkan_timeline_init(VulkanDevice *device);
void vulkan_queue_destroy(VulkanDevice *device);
/* Makes device->encoder ready for one command. timeline_end_command follows that. */
Status vulkan_begin_command(VulkanDevice *device, const Access *accesses, int count, Error *error);
/* One barrier over all memory: drivers flush whole caches whatever ranges they are given. */
void vulkan_encode_barrier(VulkanDevice *device, VkCommandBuffer commands, bool before_host);
Status vulkan_descriptor_pool_create(VulkanDevice *device, uint32_t sets, uint32_t descriptors,
                                     VkDescriptorPool *pool, Error *error);
/* Returns once the device uses nothing, even if it is lost. */
void vulkan_settle(VulkanDevice *device);
Status vulkan_submit(BackendDevice *handle, Ticket *ticket, Error *error);
Status vulkan_submit_and_report(BackendDevice *handle, BufferRange from, void *report,
                                Ticket *ticket, Error *error);
Status vulkan_wait(BackendDevice *handle, Ticket ticket, Error *error);
Status vulkan_poll(BackendDevice *handle, Ticket ticket, bool *done, Error *error);

/* memory.c */
Status vulkan_allocate(VulkanDevice *device, size_t bytes, MemoryUse use, VulkanBuffer **allocated,
                       Error *error);
/* The device must be done with the buffer. NULL is ignored. */
void vulkan_free(VulkanDevice *device, VulkanBuffer *buffer);
/* For mapped memory: the first follows the host's writes; the second comes before its reads. */
Status vulkan_flush(VulkanDevice *device, const VulkanBuffer *buffer, size_t offset, size_t bytes,
                    Error *error);
Status vulkan_invalidate(VulkanDevice *device, const VulkanBuffer *buffer, size_t offset,
                         size_t bytes, Error *error);
Status vulkan_buffer_create(BackendDevice *handle, size_t bytes, BackendBuffer **buffer,
                            Error *error);
Status vulkan_buffer_wrap(BackendDevice *handle, const ForeignBuffer *foreign,
                          BackendBuffer **buffer, bool *read_only, Error *error);
BufferHandle vulkan_buffer_handle(BackendBuffer *buffer);
void vulkan_buffer_destroy(BackendDevice *handle, BackendBuffer *buffer);
uint64_t vulkan_allocation_count(BackendDevice *handle);

/* transfers.c */
Status vulkan_staging_create(VulkanDevice *device, Error *error);
Status vulkan_write(BackendDevice *handle, BufferRange to, const void *data, Error *error);
Status vulkan_read(BackendDevice *handle, BufferRange from, void *data, Error *error);
Status vulkan_copy(BackendDevice *handle, BufferRange to, BufferRange from, Error *error);
Status vulkan_zero(BackendDevice *handle, BufferRange range, Error *error);

void vulkan_encode_copy(VulkanDevice *device, VkCommandBuffer commands, BufferRange to,
                        BufferRange from);

/* side_queue.c */
void vulkan_landing_init(VulkanDevice *device);
void vulkan_trim(BackendDevice *handle);

/* sequences.c */
Status vulkan_sequence_create(BackendDevice *handle, const Command *commands, int count,
                              BackendSequence **created, Error *error);
Status vulkan_sequence_run(BackendDevice *handle, BackendSequence *sequence_handle, Error *error);
void vulkan_sequence_destroy(BackendDevice *handle, BackendSequence *sequence_handle);

/* kernels.c */
Status vulkan_kernel_create(BackendDevice *handle, const KernelSpec *spec, const Blob *cached,
                            BackendKernel **created, bool *used_cache, Error *error);
/* The kernel's form for buffers that are split so, which is built on first use; NULL on failure. */
const VulkanKernel *vulkan_kernel_split(VulkanDevice *device, VulkanKernel *kernel,
                                        const Split *split, Error *error);
Blob vulkan_kernel_export(BackendDevice *handle, BackendKernel *kernel_handle);
void vulkan_kernel_destroy(BackendDevice *handle, BackendKernel *kernel_handle);

static inline bool vulkan_has_long_parameters(const VulkanKernel *kernel)
{
    return kernel->spec.parameter_bytes > BACKEND_PUSH_CONSTANT_BYTES;
}

static inline uint32_t vulkan_descriptor_count(const VulkanKernel *kernel, const Split *split)
{
    uint32_t count = vulkan_has_long_parameters(kernel);
    for (int i = 0; i < kernel->spec.binding_count; i++)
        count += split->parts[i] ? split->parts[i] : 1;
    return count;
}

/* Push constants come in whole words. */
static inline uint32_t vulkan_push_bytes(const VulkanKernel *kernel)
{
    return vulkan_has_long_parameters(kernel) ? 0
                                              : ((uint32_t)kernel->spec.parameter_bytes + 3) & ~3u;
}

/* timers.c. Without timers these do nothing. Room is made before a command is begun. */
Status vulkan_timers_create(VulkanDevice *device, Error *error);
Status vulkan_timers_make_room(VulkanDevice *device, Error *error);
void vulkan_stamp(VulkanDevice *device, bool is_end);
Status vulkan_kernel_seconds(BackendDevice *handle, double *seconds, Error *error);

/* dispatch.c */
Status vulkan_parameter_arena_create(VulkanDevice *device, Error *error);
typedef struct {
    const VulkanKernel *form;
    Access accesses[BACKEND_MAX_BINDINGS];
    uint64_t bytes;
} Dispatch;
Status vulkan_plan_dispatch(VulkanDevice *device, BackendKernel *kernel,
                            const BufferRange *bindings, Dispatch *dispatch, Error *error);
/* Binds all that it needs. long_parameters holds those that cannot be pushed. */
Status vulkan_bind_dispatch(VulkanDevice *device, Encoder *encoder, const Dispatch *dispatch,
                            const void *parameters, BufferRange long_parameters, Error *error);
Status vulkan_dispatch(BackendDevice *handle, BackendKernel *kernel_handle,
                       const BufferRange *bindings, const void *parameters, GroupGrid grid,
                       Error *error);

#endif
