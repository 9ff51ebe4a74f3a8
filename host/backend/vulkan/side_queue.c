/* Filling the pads of landing.h: by a second queue on a card, and elsewhere by the host. */
#include "backend/vulkan/device.h"

#include "backend/vulkan/errors.h"
#include "base/numbers.h"

#include <string.h>

_Static_assert((int)PAD_BYTES <= (int)STAGING_RING_BYTES,
               "a pad is staged in the parts of one ring");

static void destroy_side(VulkanDevice *device)
{
    SideQueue *side = &device->side;
    device->vk.vkDestroyCommandPool(device->handle, side->command_pool, NULL);
    device->vk.vkDestroyFence(device->handle, side->fence, NULL);
    vulkan_free(device, side->staging_buffer);
    *side = (SideQueue){.queue = side->queue};
}

static Status create_side(VulkanDevice *device, Error *error)
{
    SideQueue *side = &device->side;
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                          .queueFamilyIndex = device->adapter.queue_family};
    Status status = VULKAN_CREATE(device, error, vkCreateCommandPool, &pool, side->command_pool);
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = side->command_pool,
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
        .commandBufferCount = STAGING_PARTS,
    };
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (status || VULKAN_CALL(device, error, vkAllocateCommandBuffers, &commands, side->commands) ||
        VULKAN_CREATE(device, error, vkCreateFence, &fence, side->fence) ||
        vulkan_allocate(device, PAD_BYTES, MEMORY_FOR_STAGING, &side->staging_buffer, error)) {
        destroy_side(device);
        return error->status;
    }
    return STATUS_SUCCESS;
}

static Status create_pad(BackendDevice *handle, BackendBuffer **pad, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    VulkanBuffer *buffer;
    if ((device->side.queue && !device->side.staging_buffer && create_side(device, error)) ||
        vulkan_allocate(device, PAD_BYTES,
                        device->side.queue ? MEMORY_FOR_TENSORS : MEMORY_FOR_STAGING, &buffer,
                        error))
        return error->status;
    *pad = (BackendBuffer *)buffer;
    return STATUS_SUCCESS;
}

static Status put(VulkanDevice *device, BufferRange mapped, const void *data, Error *error)
{
    const VulkanBuffer *buffer = (const VulkanBuffer *)mapped.buffer;
    memcpy(buffer->mapped + mapped.offset, data, mapped.bytes);
    return vulkan_flush(device, buffer, mapped.offset, mapped.bytes, error);
}

/* The fence makes the writes available, and the main queue's next submission visible to it. */
static Status send_part(VulkanDevice *device, BufferRange part, const void *data, VkFence fence,
                        Error *error)
{
    const SideQueue *side = &device->side;
    VkCommandBuffer commands = side->commands[part.offset / STAGING_PART_BYTES];
    BufferRange staged = {(BackendBuffer *)side->staging_buffer, part.offset, part.bytes};
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (put(device, staged, data, error) ||
        vulkan_check(device, "vkBeginCommandBuffer",
                     device->vk.vkBeginCommandBuffer(commands, &begin), error))
        return error->status;
    vulkan_encode_copy(device, commands, part, staged);
    const VkSubmitInfo submission = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                     .commandBufferCount = 1,
                                     .pCommandBuffers = &commands};
    if (vulkan_check(device, "vkEndCommandBuffer", device->vk.vkEndCommandBuffer(commands), error))
        return error->status;
    return vulkan_check(device, "vkQueueSubmit",
                        device->vk.vkQueueSubmit(side->queue, 1, &submission, fence), error);
}

/* In parts, so that the host stages one while the card takes another. */
static Status fill_pad(BackendDevice *handle, BufferRange pad, const void *data, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    const SideQueue *side = &device->side;
    if (!side->queue)
        return put(device, pad, data, error);
    Status status = VULKAN_CALL(device, error, vkResetCommandPool, side->command_pool, 0);
    if (!status)
        status = VULKAN_CALL(device, error, vkResetFences, 1, &side->fence);
    for (size_t start = 0; !status && start < pad.bytes; start += STAGING_PART_BYTES) {
        BufferRange part = {pad.buffer, start, MIN(pad.bytes - start, (size_t)STAGING_PART_BYTES)};
        status = send_part(device, part, (const char *)data + start,
                           start + part.bytes == pad.bytes ? side->fence : VK_NULL_HANDLE, error);
    }
    if (!status)
        status = VULKAN_CALL(device, error, vkWaitForFences, 1, &side->fence, VK_TRUE, UINT64_MAX);
    if (status)
        device->vk.vkQueueWaitIdle(side->queue);
    return status;
}

void vulkan_landing_init(VulkanDevice *device)
{
    device->landing = (Landing){.backend = &vulkan_backend,
                                .staging = &device->staging,
                                .is_in_host_memory = !device->side.queue,
                                .create_pad = create_pad,
                                .fill_pad = fill_pad};
}

void vulkan_trim(BackendDevice *handle)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    landing_trim(&device->landing);
    destroy_side(device);
}
