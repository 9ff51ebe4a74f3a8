/* Timestamps round each kernel, for a device that was opened with timers. */
#include "backend/vulkan/device.h"

enum {
    MAX_TIMED = 256
};

Status vulkan_timers_create(VulkanDevice *device, Error *error)
{
    if (!device->options.timers)
        return STATUS_SUCCESS;
    if (device->adapter.timestamp_bits == 0)
        return error_set(error, STATUS_NOT_SUPPORTED, "timers were asked for; the queue has none");
    const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = 2 * MAX_TIMED};
    return VULKAN_CREATE(device, error, vkCreateQueryPool, &info, device->timestamps);
}

static Status collect(VulkanDevice *device, Error *error)
{
    uint64_t stamps[MAX_TIMED][2], mask = UINT64_MAX >> (64 - device->adapter.timestamp_bits);
    if (timeline_drain(&device->timeline, error) ||
        VULKAN_CALL(device, error, vkGetQueryPoolResults, device->timestamps, 0, 2 * device->timed,
                    sizeof stamps, stamps, sizeof(uint64_t),
                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT))
        return error->status;
    double tick = 1e-9 * device->adapter.properties.limits.timestampPeriod;
    for (; device->timed > 0; device->timed--) {
        const uint64_t *pair = stamps[device->timed - 1];
        device->kernel_seconds += tick * (double)((pair[1] - pair[0]) & mask);
    }
    return STATUS_SUCCESS;
}

Status vulkan_timers_make_room(VulkanDevice *device, Error *error)
{
    return device->timed == MAX_TIMED ? collect(device, error) : STATUS_SUCCESS;
}

/* Each stamp waits for the commands before it. */
void vulkan_stamp(VulkanDevice *device, bool is_end)
{
    if (!device->timestamps)
        return;
    uint32_t query = 2 * device->timed + is_end;
    if (!is_end)
        device->vk.vkCmdResetQueryPool(device->encoder.commands, device->timestamps, query, 2);
    device->vk.vkCmdWriteTimestamp(device->encoder.commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                   device->timestamps, query);
    device->timed += is_end;
}

Status vulkan_kernel_seconds(BackendDevice *handle, double *seconds, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    Status status = device->timed > 0 ? collect(device, error) : STATUS_SUCCESS;
    *seconds = device->kernel_seconds;
    return status;
}
