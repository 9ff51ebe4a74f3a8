#include "backend/vulkan/device.h"

#include "backend/shared/limits.h"

#include <stdlib.h>

Status vulkan_check(VulkanDevice *device, const char *call, VkResult result, Error *error)
{
    Status status = vulkan_status(call, result, error);
    return status == STATUS_DEVICE_LOST ? timeline_lose(&device->timeline, error) : status;
}

static Status create_logical_device(VulkanDevice *device, Error *error)
{
    const float priority = 0.5f;
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = device->adapter.queue_family,
        .queueCount = 1,
        .pQueuePriorities = &priority,
    };
    const VkPhysicalDeviceFeatures features = {.shaderFloat64 = device->info.properties.float64};
    const VkPhysicalDevice16BitStorageFeatures storage16 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
        .storageBuffer16BitAccess = device->info.storage16,
    };
    const char *extensions[2];
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &storage16,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &features,
    };
    if (device->push_descriptors)
        extensions[info.enabledExtensionCount++] = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
    if (device->adapter.portability_subset)
        extensions[info.enabledExtensionCount++] = PORTABILITY_SUBSET_EXTENSION;

    VkDevice created;
    Status status = vulkan_status(
        "vkCreateDevice", vkCreateDevice(device->adapter.physical, &info, NULL, &created), error);
    if (!status) {
        device->handle = created;
        volkLoadDeviceTable(&device->vk, created);
        device->vk.vkGetDeviceQueue(created, device->adapter.queue_family, 0, &device->queue);
    }
    return status;
}

static Status connect_to_driver(VulkanDevice *device, Error *error)
{
    vulkan_enter(device->adapter.instance);
    Status status = STATUS_SUCCESS;
    if (device->options.validation) {
        status = vulkan_validation_create(&device->validation, &device->options, error);
        if (!status)
            status = vulkan_adapter_move(&device->adapter, device->validation.instance, error);
    }
    if (!status)
        status = create_logical_device(device, error);
    vulkan_leave();
    return status;
}

/* Also takes a device that is half open. */
static void close_device(BackendDevice *handle)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    if (device->handle) {
        vulkan_settle(device);
        vulkan_queue_destroy(device);
        vulkan_free(device, device->staging_buffer);
        vulkan_free(device, device->parameter_arena);
    }
    vulkan_enter(VK_NULL_HANDLE);
    if (device->handle)
        device->vk.vkDestroyDevice(device->handle, NULL);
    vulkan_validation_destroy(&device->validation);
    vulkan_leave();
    timeline_destroy(&device->timeline);
    free(device);
}

static Status open_device(int index, const BackendOptions *options, BackendDevice **opened,
                          BackendInfo *info, Error *error)
{
    const VulkanAdapter *adapter = vulkan_adapter(index);
    if (!adapter)
        return error_set(error, STATUS_OUT_OF_RANGE, "there is no Vulkan device %d", index);
    VulkanDevice *device = calloc(1, sizeof *device);
    if (!device)
        return error_out_of_host_memory(error);
    device->options = *options;
    device->adapter = *adapter;
    device->info = adapter->info;
    device->info.properties.gemm = POLYOP_GEMM_BUILTIN;
    limits_restrict(&device->info, options->restrictions);
    device->push_descriptors =
        adapter->push_descriptors && !(options->restrictions & POLYOP_RESTRICT_NO_PUSH_DESCRIPTORS);
    vulkan_timeline_init(device);

    Status status = connect_to_driver(device, error);
    if (!status)
        status = vulkan_staging_create(device, error);
    if (!status)
        status = vulkan_parameter_arena_create(device, error);
    if (status) {
        close_device((BackendDevice *)device);
        return status;
    }
    *opened = (BackendDevice *)device;
    *info = device->info;
    return STATUS_SUCCESS;
}

const Backend vulkan_backend = {
    .name = "vulkan",
    .list = vulkan_list,
    .open = open_device,
    .close = close_device,
    .buffer_create = vulkan_buffer_create,
    .buffer_destroy = vulkan_buffer_destroy,
    .allocation_count = vulkan_allocation_count,
    .kernel_create = vulkan_kernel_create,
    .kernel_export = vulkan_kernel_export,
    .kernel_destroy = vulkan_kernel_destroy,
    .dispatch = vulkan_dispatch,
    .write = vulkan_write,
    .copy = vulkan_copy,
    .zero = vulkan_zero,
    .read = vulkan_read,
    .submit = vulkan_submit,
    .wait = vulkan_wait,
};
