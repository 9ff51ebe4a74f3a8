/* Buffers, each with an allocation of its own: the core's pool does the sub-allocating. */
#include "backend/vulkan/device.h"

#include "backend/shared/limits.h"
#include "base/numbers.h"

#include <stdlib.h>

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

/* The properties to look for, best first, up to a 0. A card's tensors never spill into the host's
 * memory, where they would be many times slower with no sign of why. */
static const VkMemoryPropertyFlags *wishes_for(const VulkanDevice *device, MemoryUse use)
{
    static const VkMemoryPropertyFlags discrete[] = {LOCAL, 0};
    static const VkMemoryPropertyFlags unified[] = {LOCAL | VISIBLE | CACHED, LOCAL | VISIBLE,
                                                    LOCAL, VISIBLE, 0};
    static const VkMemoryPropertyFlags staging[] = {VISIBLE | CACHED | COHERENT, VISIBLE | CACHED,
                                                    VISIBLE, 0};
    static const VkMemoryPropertyFlags parameters[] = {LOCAL | VISIBLE | COHERENT,
                                                       VISIBLE | COHERENT, 0};
    switch (use) {
    case MEMORY_FOR_STAGING: return staging;
    case MEMORY_FOR_PARAMETERS: return parameters;
    /* The adapter's word counts: restricted to staging, an integrated GPU keeps all its memory. */
    default: return device->adapter.info.properties.unified_memory ? unified : discrete;
    }
}

/* Protected, lazily allocated and device-coherent types need features that are not enabled. */
static bool grants(VkMemoryPropertyFlags flags, VkMemoryPropertyFlags wish)
{
    return (flags & wish) == wish &&
           !(flags & ~(VkMemoryPropertyFlags)(LOCAL | VISIBLE | COHERENT | CACHED));
}

/* Tries the suitable types until one has room. Drivers list the plainest and fastest first. */
static Status allocate_memory(VulkanDevice *device, VulkanBuffer *buffer, MemoryUse use,
                              Error *error)
{
    const VkPhysicalDeviceMemoryProperties *memory = &device->adapter.memory;
    VkMemoryRequirements needs;
    device->vk.vkGetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
    buffer->memory_bytes = needs.size;
    uint32_t untried = needs.memoryTypeBits;
    Error attempt; /* *error is touched only if every type fails */
    error_set(&attempt, STATUS_ALLOC_FAILED, "no memory heap can hold %llu bytes",
              (unsigned long long)needs.size);
    for (const VkMemoryPropertyFlags *wish = wishes_for(device, use); *wish; wish++) {
        for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
            const VkMemoryType *type = &memory->memoryTypes[i];
            if (!(untried >> i & 1) || !grants(type->propertyFlags, *wish) ||
                memory->memoryHeaps[type->heapIndex].size < needs.size)
                continue;
            untried &= ~(1u << i);
            const VkMemoryAllocateInfo info = {
                .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                .allocationSize = needs.size,
                .memoryTypeIndex = i,
            };
            buffer->flags = type->propertyFlags;
            if (attempt.status == STATUS_ALLOC_FAILED &&
                !VULKAN_CREATE(device, &attempt, vkAllocateMemory, &info, buffer->memory))
                return STATUS_SUCCESS;
        }
    }
    *error = attempt;
    return error->status;
}

static Status build_buffer(VulkanDevice *device, VulkanBuffer *buffer, size_t bytes, MemoryUse use,
                           Error *error)
{
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = (VkDeviceSize)round_up((int64_t)bytes, VULKAN_RANGE_STEP),
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT,
        .sharingMode = VK_SHARING_MODE_EXCLUSIVE,
    };
    Status status = VULKAN_CREATE(device, error, vkCreateBuffer, &info, buffer->handle);
    if (!status)
        status = allocate_memory(device, buffer, use, error);
    if (!status)
        status = VULKAN_CALL(device, error, vkBindBufferMemory, buffer->handle, buffer->memory, 0);
    /* Only a copy on the queue is ordered against the application's own work. */
    bool wants_mapping = use != MEMORY_FOR_TENSORS ||
                         (device->info.properties.unified_memory && !vulkan_is_adopted(device));
    void *mapped = NULL;
    if (!status && wants_mapping && (buffer->flags & VISIBLE))
        status =
            VULKAN_CALL(device, error, vkMapMemory, buffer->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer->mapped = mapped;
    return status;
}

Status vulkan_allocate(VulkanDevice *device, size_t bytes, MemoryUse use, VulkanBuffer **allocated,
                       Error *error)
{
    /* Going past this limit is undefined, not an error that the driver must report. */
    if (device->live_allocations >= device->adapter.properties.limits.maxMemoryAllocationCount)
        return error_set(error, STATUS_ALLOC_FAILED, "the device allows only %lu allocations",
                         (unsigned long)device->live_allocations);
    VulkanBuffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return error_out_of_host_memory(error);
    device->allocation_count++;
    device->live_allocations++;
    Status status = build_buffer(device, buffer, bytes, use, error);
    if (status)
        vulkan_free(device, buffer);
    else
        *allocated = buffer;
    return status;
}

void vulkan_free(VulkanDevice *device, VulkanBuffer *buffer)
{
    if (buffer && !buffer->is_foreign) {
        device->vk.vkDestroyBuffer(device->handle, buffer->handle, NULL);
        device->vk.vkFreeMemory(device->handle, buffer->memory, NULL);
        device->live_allocations--;
    }
    free(buffer);
}

static VkMappedMemoryRange whole_atoms(const VulkanDevice *device, const VulkanBuffer *buffer,
                                       size_t offset, size_t bytes)
{
    VkDeviceSize atom = device->adapter.properties.limits.nonCoherentAtomSize;
    VkDeviceSize start = offset - offset % atom;
    VkDeviceSize end = (VkDeviceSize)round_up((int64_t)(offset + bytes), (int64_t)atom);
    return (VkMappedMemoryRange){
        .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
        .memory = buffer->memory,
        .offset = start,
        .size = MIN(end, buffer->memory_bytes) - start,
    };
}

Status vulkan_flush(VulkanDevice *device, const VulkanBuffer *buffer, size_t offset, size_t bytes,
                    Error *error)
{
    if (buffer->flags & COHERENT)
        return STATUS_SUCCESS;
    const VkMappedMemoryRange range = whole_atoms(device, buffer, offset, bytes);
    return VULKAN_CALL(device, error, vkFlushMappedMemoryRanges, 1, &range);
}

Status vulkan_invalidate(VulkanDevice *device, const VulkanBuffer *buffer, size_t offset,
                         size_t bytes, Error *error)
{
    if (buffer->flags & COHERENT)
        return STATUS_SUCCESS;
    const VkMappedMemoryRange range = whole_atoms(device, buffer, offset, bytes);
    return VULKAN_CALL(device, error, vkInvalidateMappedMemoryRanges, 1, &range);
}

Status vulkan_buffer_create(BackendDevice *handle, size_t bytes, BackendBuffer **buffer,
                            Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    VulkanBuffer *allocated = NULL;
    Status status = timeline_check(&device->timeline, error);
    if (!status)
        status = limits_check_buffer(&device->info, bytes, error);
    if (!status)
        status = vulkan_allocate(device, bytes, MEMORY_FOR_TENSORS, &allocated, error);
    if (!status)
        *buffer = (BackendBuffer *)allocated;
    return status;
}

Status vulkan_buffer_wrap(BackendDevice *handle, const ForeignBuffer *foreign,
                          BackendBuffer **buffer, bool *read_only, Error *error)
{
    (void)handle;
    if (limits_check_foreign(foreign, foreign->buffer_bytes, VULKAN_RANGE_STEP, error))
        return error->status;
    VulkanBuffer *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return error_out_of_host_memory(error);
    *wrapper = (VulkanBuffer){.handle = foreign->handle.vulkan, .is_foreign = true};
    *buffer = (BackendBuffer *)wrapper;
    *read_only = false;
    return STATUS_SUCCESS;
}

BufferHandle vulkan_buffer_handle(BackendBuffer *buffer)
{
    return (BufferHandle){.vulkan = ((VulkanBuffer *)buffer)->handle};
}

void vulkan_buffer_destroy(BackendDevice *handle, BackendBuffer *buffer)
{
    /* The pool destroys buffers to make room, so the memory must be free on return. */
    vulkan_settle((VulkanDevice *)handle);
    vulkan_free((VulkanDevice *)handle, (VulkanBuffer *)buffer);
}

uint64_t vulkan_allocation_count(BackendDevice *handle)
{
    return ((VulkanDevice *)handle)->allocation_count;
}
