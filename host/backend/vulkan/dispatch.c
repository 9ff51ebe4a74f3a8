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
static BufferRange place_in_arena(VulkanDevice *device, const void *parameters, size_t bytes)
{
    size_t offset = (size_t)timeline_open_slot(&device->timeline) * PARAMETER_BYTES_PER_SLOT +
                    (size_t)device->timeline.enqueued * PARAMETER_STRIDE;
    memcpy(device->parameter_arena->mapped + offset, parameters, bytes);
    return (BufferRange){(BackendBuffer *)device->parameter_arena, offset, bytes};
}

static void push_parameters(VulkanDevice *device, const Encoder *encoder,
                            const VulkanKernel *kernel, const void *parameters)
{
    char padded[BACKEND_PUSH_CONSTANT_BYTES] = {0};
    memcpy(padded, parameters, kernel->spec.parameter_bytes);
    device->vk.vkCmdPushConstants(encoder->commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  vulkan_push_bytes(kernel), padded);
}

static Status allocate_set(VulkanDevice *device, const Encoder *encoder, const VulkanKernel *kernel,
                           VkDescriptorSet *set, Error *error)
{
    const VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = encoder->descriptor_pool,
        .descriptorSetCount = 1,
        .pSetLayouts = &kernel->set_layout,
    };
    return VULKAN_CALL(device, error, vkAllocateDescriptorSets, &info, set);
}

static Status bind_buffers(VulkanDevice *device, const Encoder *encoder, const VulkanKernel *kernel,
                           const VkDescriptorBufferInfo *buffers, uint32_t count, Error *error)
{
    VkDescriptorSet set = VK_NULL_HANDLE;
    Status status = device->push_descriptors ? STATUS_SUCCESS
                                             : allocate_set(device, encoder, kernel, &set, error);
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
        device->vk.vkCmdPushDescriptorSetKHR(encoder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                             kernel->layout, 0, count, writes);
    } else {
        device->vk.vkUpdateDescriptorSets(device->handle, count, writes, 0, NULL);
        device->vk.vkCmdBindDescriptorSets(encoder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                           kernel->layout, 0, 1, &set, 0, NULL);
    }
    return STATUS_SUCCESS;
}

/* The form of the kernel that takes these buffers, or NULL. */
static const VulkanKernel *choose_form(VulkanDevice *device, VulkanKernel *kernel,
                                       const BufferRange *bindings, Error *error)
{
    const PolyopDeviceProperties *limits = &device->info.properties;
    Split split = {.part_bytes = 1u << 31};
    split.first_spare_binding = vulkan_descriptor_count(kernel, &split);
    size_t longest = 0;
    for (int i = 0; i < kernel->spec.binding_count; i++)
        longest = MAX(longest, bindings[i].bytes);
    if (longest <= limits->max_binding_bytes)
        return kernel;

    while (split.part_bytes > limits->max_binding_bytes)
        split.part_bytes /= 2;
    for (int i = 0; i < kernel->spec.binding_count; i++)
        if (bindings[i].bytes > limits->max_binding_bytes)
            split.parts[i] =
                (uint8_t)MIN(ceil_div((int64_t)bindings[i].bytes, split.part_bytes), UINT8_MAX);
    if (vulkan_descriptor_count(kernel, &split) <= limits->max_bindings)
        return vulkan_kernel_split(device, kernel, &split, error);
    error_set(error, STATUS_NOT_SUPPORTED,
              "its tensors and workspaces, of up to %zu bytes, do not fit in a kernel's bindings; "
              "max_bindings is %" PRIu32 ", and max_binding_bytes %" PRIu64,
              longest, limits->max_bindings, limits->max_binding_bytes);
    return NULL;
}

/* Fills in all descriptors but that of long parameters. */
static void describe_buffers(const VulkanKernel *kernel, const Access *accesses,
                             VkDescriptorBufferInfo *buffers)
{
    const Split *split = &kernel->split;
    VkDescriptorBufferInfo *spare = buffers + split->first_spare_binding;
    for (int i = 0; i < kernel->spec.binding_count; i++) {
        BufferRange range = accesses[i].range;
        size_t step = split->parts[i] ? split->part_bytes : range.bytes;
        for (size_t start = 0; start < range.bytes; start += step)
            *(start ? spare++ : &buffers[i]) = (VkDescriptorBufferInfo){
                vulkan_handle_of(range), range.offset + start, MIN(step, range.bytes - start)};
    }
}

Status vulkan_plan_dispatch(VulkanDevice *device, BackendKernel *kernel,
                            const BufferRange *bindings, Dispatch *dispatch, Error *error)
{
    dispatch->form = choose_form(device, (VulkanKernel *)kernel, bindings, error);
    if (!dispatch->form)
        return error->status;
    const KernelSpec *spec = &dispatch->form->spec;
    dispatch->bytes = 0;
    for (int i = 0; i < spec->binding_count; i++) {
        dispatch->accesses[i] = (Access){bindings[i], spec->written_bindings >> i & 1};
        dispatch->accesses[i].range.bytes = bound_bytes(bindings[i].bytes);
        dispatch->bytes += bindings[i].bytes;
    }
    return STATUS_SUCCESS;
}

Status vulkan_bind_dispatch(VulkanDevice *device, Encoder *encoder, const Dispatch *dispatch,
                            const void *parameters, BufferRange long_parameters, Error *error)
{
    const VulkanKernel *kernel = dispatch->form;
    VkDescriptorBufferInfo buffers[VULKAN_MAX_DESCRIPTORS];
    describe_buffers(kernel, dispatch->accesses, buffers);
    if (vulkan_has_long_parameters(kernel))
        buffers[kernel->spec.binding_count] =
            (VkDescriptorBufferInfo){vulkan_handle_of(long_parameters), long_parameters.offset,
                                     bound_bytes(long_parameters.bytes)};
    if (bind_buffers(device, encoder, kernel, buffers,
                     vulkan_descriptor_count(kernel, &kernel->split), error))
        return error->status;
    if (encoder->bound_pipeline != kernel->pipeline)
        device->vk.vkCmdBindPipeline(encoder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                     kernel->pipeline);
    encoder->bound_pipeline = kernel->pipeline;
    if (vulkan_push_bytes(kernel))
        push_parameters(device, encoder, kernel, parameters);
    return STATUS_SUCCESS;
}

Status vulkan_dispatch(BackendDevice *handle, BackendKernel *kernel_handle,
                       const BufferRange *bindings, const void *parameters, GroupGrid grid,
                       Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    Dispatch dispatch;
    if (vulkan_plan_dispatch(device, kernel_handle, bindings, &dispatch, error) ||
        vulkan_timers_make_room(device, error) ||
        vulkan_begin_command(device, dispatch.accesses, dispatch.form->spec.binding_count, error))
        return error->status;
    BufferRange long_parameters = {0};
    if (vulkan_has_long_parameters(dispatch.form))
        long_parameters = place_in_arena(device, parameters, dispatch.form->spec.parameter_bytes);
    if (vulkan_bind_dispatch(device, &device->encoder, &dispatch, parameters, long_parameters,
                             error))
        return error->status;
    vulkan_stamp(device, false);
    device->vk.vkCmdDispatch(device->encoder.commands, grid.columns, grid.rows, 1);
    vulkan_stamp(device, true);
    return timeline_end_command(&device->timeline, dispatch.bytes, error);
}
