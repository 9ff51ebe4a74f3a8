/* Secondary command buffers, with their descriptors written and their barriers worked out once. */
#include "backend/vulkan/device.h"

#include <stdlib.h>

typedef struct {
    VkCommandBuffer commands;
    VkDescriptorPool descriptor_pool; /* only without push descriptors */
    uint64_t bytes;                   /* that it touches */
    Ticket last_use;
} VulkanSequence;

static Status create_descriptor_pool(VulkanDevice *device, const Command *commands, int count,
                                     VulkanSequence *sequence, Error *error)
{
    uint32_t sets = 0, descriptors = 0;
    for (const Command *command = commands; command < commands + count; command++) {
        Dispatch dispatch;
        if (command->kind != COMMAND_DISPATCH)
            continue;
        if (vulkan_plan_dispatch(device, command->kernel, command->ranges, &dispatch, error))
            return error->status;
        sets++;
        descriptors += vulkan_descriptor_count(dispatch.form, &dispatch.form->split);
    }
    return sets ? vulkan_descriptor_pool_create(device, sets, descriptors,
                                                &sequence->descriptor_pool, error)
                : STATUS_SUCCESS;
}

static Status begin(VulkanDevice *device, VulkanSequence *sequence, Error *error)
{
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = device->adapter.queue_family};
    if (!device->sequence_pool &&
        VULKAN_CREATE(device, error, vkCreateCommandPool, &pool, device->sequence_pool))
        return error->status;
    const VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = device->sequence_pool,
        .level = VK_COMMAND_BUFFER_LEVEL_SECONDARY,
        .commandBufferCount = 1,
    };
    VkCommandBuffer commands;
    if (VULKAN_CALL(device, error, vkAllocateCommandBuffers, &allocation, &commands))
        return error->status;
    sequence->commands = commands;
    const VkCommandBufferInheritanceInfo nothing = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
        .pInheritanceInfo = &nothing,
    };
    return vulkan_check(device, "vkBeginCommandBuffer",
                        device->vk.vkBeginCommandBuffer(commands, &info), error);
}

static Status encode(VulkanDevice *device, Encoder *encoder, const Command *command, Error *error)
{
    const BufferRange *ranges = command->ranges;
    Dispatch dispatch;
    if (command->kind != COMMAND_DISPATCH)
        for (int i = 0; i < command->range_count; i++)
            dispatch.accesses[i] = (Access){ranges[i], i == 0};
    else if (vulkan_plan_dispatch(device, command->kernel, ranges, &dispatch, error))
        return error->status;
    if (hazards_add(&encoder->hazards, dispatch.accesses, command->range_count))
        vulkan_encode_barrier(device, encoder->commands, false);
    if (command->kind == COMMAND_COPY)
        vulkan_encode_copy(device, encoder->commands, ranges[0], ranges[1]);
    else if (command->kind == COMMAND_ZERO)
        device->vk.vkCmdFillBuffer(encoder->commands, vulkan_handle_of(ranges[0]), ranges[0].offset,
                                   ranges[0].bytes, 0);
    else if (vulkan_bind_dispatch(device, encoder, &dispatch, command->data,
                                  command->long_parameters, error))
        return error->status;
    else
        device->vk.vkCmdDispatch(encoder->commands, command->grid.columns, command->grid.rows, 1);
    return STATUS_SUCCESS;
}

Status vulkan_sequence_create(BackendDevice *handle, const Command *commands, int count,
                              BackendSequence **created, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    VulkanSequence *sequence = calloc(1, sizeof *sequence);
    if (!sequence)
        return error_out_of_host_memory(error);
    Status status = timeline_check(&device->timeline, error);
    if (!status && !device->push_descriptors)
        status = create_descriptor_pool(device, commands, count, sequence, error);
    if (!status)
        status = begin(device, sequence, error);
    Encoder encoder = {.commands = sequence->commands,
                       .descriptor_pool = sequence->descriptor_pool};
    for (int i = 0; i < count && !status; i++) {
        status = encode(device, &encoder, &commands[i], error);
        for (int j = 0; j < commands[i].range_count; j++)
            sequence->bytes += commands[i].ranges[j].bytes;
    }
    if (!status)
        status = vulkan_check(device, "vkEndCommandBuffer",
                              device->vk.vkEndCommandBuffer(sequence->commands), error);
    if (status)
        vulkan_sequence_destroy(handle, (BackendSequence *)sequence);
    else
        *created = (BackendSequence *)sequence;
    return status;
}

Status vulkan_sequence_run(BackendDevice *handle, BackendSequence *sequence_handle, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    VulkanSequence *sequence = (VulkanSequence *)sequence_handle;
    Encoder *encoder = &device->encoder;
    if (vulkan_begin_command(device, NULL, 0, error))
        return error->status;
    if (hazards_add_anything(&encoder->hazards))
        vulkan_encode_barrier(device, encoder->commands, false);
    device->vk.vkCmdExecuteCommands(encoder->commands, 1, &sequence->commands);
    encoder->bound_pipeline = VK_NULL_HANDLE;
    sequence->last_use = device->timeline.submitted + 1;
    return timeline_end_command(&device->timeline, sequence->bytes, error);
}

void vulkan_sequence_destroy(BackendDevice *handle, BackendSequence *sequence_handle)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    VulkanSequence *sequence = (VulkanSequence *)sequence_handle;
    Error kept_by_timeline;
    if (sequence->last_use > device->timeline.submitted ||
        timeline_wait(&device->timeline, sequence->last_use, &kept_by_timeline))
        vulkan_settle(device);
    if (sequence->commands)
        device->vk.vkFreeCommandBuffers(device->handle, device->sequence_pool, 1,
                                        &sequence->commands);
    device->vk.vkDestroyDescriptorPool(device->handle, sequence->descriptor_pool, NULL);
    free(sequence);
}
