/* Recording a kernel's launch: its buffers, its parameters and its grid. */
#include "backend/vulkan/device.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <string.h>

enum {
    PARAMETER_STRIDE = (BACKEND_MAX_PARAMETER_BYTES + BACKEND_ALIGNMENT - 1) / BACKEND_ALIGNMENT *
                       BACKEND_ALIGNMENT,
    PARAMETER_BYTES_PER_SLOT = TIMELINE_COMMANDS_PER_SLOT * PARAMETER_STRIDE
};

static size_t bound_bytes(size_t bytes)
{
    return (size_t)round_up((int64_t)bytes, VULKAN_RANGE_STEP);
}

Status vulkan_parameter_arena_create(VulkanDevice *device, Error *error)
{
    return vulkan_allocate(device, (size_t)TIMELINE_SLOTS * PARAMETER_BYTES_PER_SLOT,
                           MEMORY_FOR_PARAMETERS, &device->parameter_arena, error);
}

/* The arena is coherent, and a submission shows the device what the host wrote before it. */
static VkDescriptorBufferInfo place_in_arena(VulkanDevice *device, const void *parameters,
                                             size_t bytes)
{
    size_t offset = (size_t)timeline_open_slot(&device->timeline) * PARAMETER_BYTES_PER_SLOT +
                    (size_t)device->timeline.enqueued * PARAMETER_STRIDE;
    memcpy(device->parameter_arena->mapped + offset, parameters, bytes);
    return (VkDescriptorBufferInfo){device->parameter_arena->handle, offset, bound_bytes(bytes)};
}

static void push_parameters(VulkanDevice *device, const VulkanKernel *kernel,
                            const void *parameters)
{
    char padded[BACKEND_PUSH_CONSTANT_BYTES] = {0};
    memcpy(padded, parameters, kernel->parameter_bytes);
    device->vk.vkCmdPushConstants(device->recording, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  vulkan_push_bytes(kernel), padded);
}

static Status allocate_set(VulkanDevice *device, const VulkanKernel *kernel, VkDescriptorSet *set,
                           Error *error)
{
    const VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = device->slots[timeline_open_slot(&device->timeline)].descriptor_pool,
        .descriptorSetCount = 1,
        .pSetLayouts = &kernel->set_layout,
    };
    return VULKAN_CALL(device, error, vkAllocateDescriptorSets, &info, set);
}

static Status bind_buffers(VulkanDevice *device, const VulkanKernel *kernel,
                           const VkDescriptorBufferInfo *buffers, uint32_t count, Error *error)
{
    VkDescriptorSet set = VK_NULL_HANDLE;
    Status status =
        device->push_descriptors ? STATUS_SUCCESS : allocate_set(device, kernel, &set, error);
    if (status)
        return status;
    VkWriteDescriptorSet writes[VULKAN_MAX_DESCRIPTORS];
    for (uint32_t i = 0; i < count; i++)
        writes[i] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = set,
            .dstBinding = i,
            .descriptorCount = 1,
            .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            .pBufferInfo = &buffers[i],
        };
    if (device->push_descriptors) {
        device->vk.vkCmdPushDescriptorSetKHR(device->recording, VK_PIPELINE_BIND_POINT_COMPUTE,
                                             kernel->layout, 0, count, writes);
    } else {
        device->vk.vkUpdateDescriptorSets(device->handle, count, writes, 0, NULL);
        device->vk.vkCmdBindDescriptorSets(device->recording, VK_PIPELINE_BIND_POINT_COMPUTE,
                                           kernel->layout, 0, 1, &set, 0, NULL);
    }
    return STATUS_SUCCESS;
}

/* Past these limits a driver does anything it likes, and most say nothing. */
static Status check_limits(const VulkanDevice *device, const VulkanKernel *kernel,
                           const BufferRange *bindings, const uint32_t groups[2], Error *error)
{
    const uint32_t *max_groups = device->adapter.properties.limits.maxComputeWorkGroupCount;
    if (groups[0] > max_groups[0] || groups[1] > max_groups[1])
        return error_set(error, STATUS_NOT_SUPPORTED,
                         "a grid of %" PRIu32 " x %" PRIu32
                         " workgroups is too large for the device",
                         groups[0], groups[1]);
    uint64_t max_bytes = device->info.properties.max_tensor_bytes;
    for (int i = 0; i < kernel->binding_count; i++)
        if (bindings[i].bytes > max_bytes)
            return error_set(error, STATUS_NOT_SUPPORTED,
                             "a kernel on this device addresses at most %" PRIu64 " bytes, not %zu",
                             max_bytes, bindings[i].bytes);
    return STATUS_SUCCESS;
}

Status vulkan_dispatch(BackendDevice *handle, BackendKernel *kernel_handle,
                       const BufferRange *bindings, const void *parameters,
                       const uint32_t groups[2], Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    const VulkanKernel *kernel = (VulkanKernel *)kernel_handle;
    Status status = check_limits(device, kernel, bindings, groups, error);
    if (status)
        return status;

    Access accesses[BACKEND_MAX_BINDINGS];
    VkDescriptorBufferInfo buffers[VULKAN_MAX_DESCRIPTORS];
    uint32_t count = (uint32_t)kernel->binding_count;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        BufferRange range = bindings[i];
        range.bytes = bound_bytes(range.bytes);
        accesses[i] = (Access){range, kernel->written_bindings >> i & 1};
        buffers[i] = (VkDescriptorBufferInfo){vulkan_handle_of(range), range.offset, range.bytes};
        bytes += range.bytes;
    }
    status = vulkan_begin_command(device, accesses, kernel->binding_count, error);
    if (status)
        return status;

    if (vulkan_has_long_parameters(kernel))
        buffers[count++] = place_in_arena(device, parameters, kernel->parameter_bytes);
    if (count > 0)
        status = bind_buffers(device, kernel, buffers, count, error);
    if (status)
        return status;
    if (device->bound_pipeline != kernel->pipeline)
        device->vk.vkCmdBindPipeline(device->recording, VK_PIPELINE_BIND_POINT_COMPUTE,
                                     kernel->pipeline);
    device->bound_pipeline = kernel->pipeline;
    if (vulkan_push_bytes(kernel))
        push_parameters(device, kernel, parameters);
    device->vk.vkCmdDispatch(device->recording, groups[0], groups[1], 1);
    return timeline_end_command(&device->timeline, bytes, error);
}
