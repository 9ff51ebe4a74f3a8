/* Recording commands into a ring of command buffers, with the barriers that keep them in order. */
#include "backend/vulkan/device.h"

#include <string.h>

Status vulkan_descriptor_pool_create(VulkanDevice *device, uint32_t sets, uint32_t descriptors,
                                     VkDescriptorPool *pool, Error *error)
{
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, descriptors};
    const VkDescriptorPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = sets,
        .poolSizeCount = 1,
        .pPoolSizes = &size,
    };
    return VULKAN_CREATE(device, error, vkCreateDescriptorPool, &info, *pool);
}

static void destroy_slot(VulkanDevice *device, VulkanSlot *slot)
{
    device->vk.vkDestroyCommandPool(device->handle, slot->command_pool, NULL);
    device->vk.vkDestroyDescriptorPool(device->handle, slot->descriptor_pool, NULL);
    device->vk.vkDestroyFence(device->handle, slot->fence, NULL);
    *slot = (VulkanSlot){0};
}

/* A slot is made when its first turn comes. */
static Status create_slot(VulkanDevice *device, VulkanSlot *slot, Error *error)
{
    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
        .queueFamilyIndex = device->adapter.queue_family,
    };
    Status status = VULKAN_CREATE(device, error, vkCreateCommandPool, &pool, slot->command_pool);
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = slot->command_pool,
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
        .commandBufferCount = 1,
    };
    if (!status)
        status = VULKAN_CALL(device, error, vkAllocateCommandBuffers, &commands, &slot->commands);
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (!status)
        status = VULKAN_CREATE(device, error, vkCreateFence, &fence, slot->fence);
    if (!status && !device->push_descriptors)
        status = vulkan_descriptor_pool_create(device, TIMELINE_COMMANDS_PER_SLOT,
                                               TIMELINE_COMMANDS_PER_SLOT * VULKAN_MAX_DESCRIPTORS,
                                               &slot->descriptor_pool, error);
    if (status)
        destroy_slot(device, slot);
    return status;
}

static Status reset_slot(VulkanDevice *device, const VulkanSlot *slot, Error *error)
{
    Status status = VULKAN_CALL(device, error, vkResetCommandPool, slot->command_pool, 0);
    if (!status && slot->descriptor_pool)
        status = VULKAN_CALL(device, error, vkResetDescriptorPool, slot->descriptor_pool, 0);
    return status;
}

void vulkan_queue_destroy(VulkanDevice *device)
{
    for (int i = 0; i < TIMELINE_SLOTS; i++)
        destroy_slot(device, &device->slots[i]);
    device->vk.vkDestroyCommandPool(device->handle, device->sequence_pool, NULL);
}

void vulkan_encode_barrier(VulkanDevice *device, VkCommandBuffer commands, bool before_host)
{
    const VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    const VkAccessFlags reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
    const VkAccessFlags host = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
    const VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes,
        .dstAccessMask = reads | writes | (before_host ? host : 0),
    };
    device->vk.vkCmdPipelineBarrier(commands, stages,
                                    stages | (before_host ? VK_PIPELINE_STAGE_HOST_BIT : 0), 0, 1,
                                    &barrier, 0, NULL, 0, NULL);
}

/* Between polyop's commands and whatever else the application puts on the queue. */
static void record_border(VulkanDevice *device)
{
    const VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
    };
    if (vulkan_is_adopted(device))
        device->vk.vkCmdPipelineBarrier(
            device->encoder.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void lock_queue(const VulkanDevice *device, bool locked)
{
    const PolyopVulkanContext *application = &device->application;
    if (application->lock_queue)
        (locked ? application->lock_queue
                : application->unlock_queue)(application->queue_user_data);
}

static Status begin_recording(VulkanDevice *device, Error *error)
{
    VulkanSlot *slot = &device->slots[timeline_open_slot(&device->timeline)];
    Status status =
        slot->commands ? reset_slot(device, slot, error) : create_slot(device, slot, error);
    const VkCommandBufferBeginInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
    };
    if (!status)
        status = vulkan_check(device, "vkBeginCommandBuffer",
                              device->vk.vkBeginCommandBuffer(slot->commands, &info), error);
    if (!status) {
        device->encoder.commands = slot->commands;
        device->encoder.descriptor_pool = slot->descriptor_pool;
        record_border(device);
    }
    return status;
}

Status vulkan_begin_command(VulkanDevice *device, const Access *accesses, int count, Error *error)
{
    Status status = timeline_begin_command(&device->timeline, error);
    if (!status && !device->encoder.commands)
        status = begin_recording(device, error);
    if (!status && hazards_add(&device->encoder.hazards, accesses, count))
        vulkan_encode_barrier(device, device->encoder.commands, false);
    return status;
}

static Status end_recording(VulkanDevice *device, Error *error)
{
    VkCommandBuffer commands = device->encoder.commands;
    /* A fence alone shows no writes to the host. This also orders the submissions that follow. */
    vulkan_encode_barrier(device, device->encoder.commands, true);
    record_border(device);
    device->encoder.hazards.count = 0;
    device->encoder.commands = VK_NULL_HANDLE;
    device->encoder.bound_pipeline = VK_NULL_HANDLE;
    /* A failure here leaves the commands invalid, whereas vkQueueSubmit can be tried again. */
    if (vulkan_status("vkEndCommandBuffer", device->vk.vkEndCommandBuffer(commands), error))
        return timeline_lose(&device->timeline, error);
    return STATUS_SUCCESS;
}

static Status start_slot(BackendDevice *handle, int index, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    const VulkanSlot *slot = &device->slots[index];
    if (device->encoder.commands && end_recording(device, error))
        return error->status;
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .commandBufferCount = 1,
        .pCommandBuffers = &slot->commands,
    };
    lock_queue(device, true);
    VkResult result = device->vk.vkQueueSubmit(device->queue, 1, &info, slot->fence);
    lock_queue(device, false);
    return vulkan_status("vkQueueSubmit", result, error);
}

static size_t report_offset(int slot)
{
    return (size_t)slot * BACKEND_MAX_REPORT_BYTES;
}

static Status finish_slot(BackendDevice *handle, int index, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    VulkanSlot *slot = &device->slots[index];
    const VkFence *fence = &slot->fence;
    VkResult result;
    do
        result = device->vk.vkWaitForFences(device->handle, 1, fence, VK_TRUE, UINT64_MAX);
    while (result == VK_TIMEOUT);
    if (vulkan_status("vkWaitForFences", result, error))
        return error->status;
    if (slot->report)
        memcpy(slot->report, device->report_arena->mapped + report_offset(index),
               slot->report_bytes);
    slot->report = NULL;
    return VULKAN_CALL(device, error, vkResetFences, 1, fence);
}

static bool slot_is_pending(BackendDevice *handle, int index)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    return device->vk.vkGetFenceStatus(device->handle, device->slots[index].fence) == VK_NOT_READY;
}

void vulkan_timeline_init(VulkanDevice *device)
{
    timeline_init(&device->timeline, (BackendDevice *)device, device->info.properties.kind,
                  (SlotFunctions){start_slot, finish_slot, slot_is_pending});
}

void vulkan_settle(VulkanDevice *device)
{
    Error kept_by_timeline;
    if (timeline_drain(&device->timeline, &kept_by_timeline)) {
        lock_queue(device, true);
        device->vk.vkQueueWaitIdle(device->queue);
        lock_queue(device, false);
    }
}

Status vulkan_submit(BackendDevice *handle, Ticket *ticket, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    Status status = timeline_submit(&device->timeline, ticket, error);
    return vulkan_validation_check(&device->validation, status, error);
}

Status vulkan_submit_and_report(BackendDevice *handle, BufferRange from, void *report,
                                Ticket *ticket, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    int index = timeline_open_slot(&device->timeline);
    BufferRange place = {(BackendBuffer *)device->report_arena, report_offset(index), from.bytes};
    Status status = vulkan_copy(handle, place, from, error);
    if (!status)
        status = vulkan_submit(handle, ticket, error);
    if (status)
        return status;
    /* Nobody can have finished the slot yet, as nobody has its ticket. */
    device->slots[index].report = report;
    device->slots[index].report_bytes = from.bytes;
    return STATUS_SUCCESS;
}

Status vulkan_wait(BackendDevice *handle, Ticket ticket, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    Status status = timeline_wait(&device->timeline, ticket, error);
    return vulkan_validation_check(&device->validation, status, error);
}

Status vulkan_poll(BackendDevice *handle, Ticket ticket, bool *done, Error *error)
{
    return timeline_poll(&((VulkanDevice *)handle)->timeline, ticket, done, error);
}
