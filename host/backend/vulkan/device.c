#include "backend/vulkan/device.h"

#include "backend/shared/limits.h"
#include "backend/vulkan/matrix_units.h"

#include <stdlib.h>

Status vulkan_check(VulkanDevice *device, const char *call, VkResult result, Error *error)
{
    Status status = vulkan_status(call, result, error);
    return status == STATUS_DEVICE_LOST ? timeline_lose(&device->timeline, error) : status;
}

static Status create_logical_device(VulkanDevice *device, Error *error)
{
    const float priorities[] = {0.5f, 0.5f};
    bool is_across_bus = !device->info.properties.unified_memory;
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = device->adapter.queue_family,
        .queueCount = is_across_bus && device->adapter.queue_count > 1 ? 2 : 1,
        .pQueuePriorities = priorities,
    };
    const VkPhysicalDeviceFeatures features = {.shaderFloat64 = device->info.properties.float64};
    VkPhysicalDevice16BitStorageFeatures storage16 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
        .storageBuffer16BitAccess = device->info.storage16,
    };
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .subgroupSizeControl = VK_TRUE,
        .computeFullSubgroups = VK_TRUE,
    };
    const char *extensions[5 + MAX_MATRIX_EXTENSIONS];
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &features,
    };
    if (device->push_descriptors)
        extensions[info.enabledExtensionCount++] = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
    if (device->adapter.portability_subset)
        extensions[info.enabledExtensionCount++] = PORTABILITY_SUBSET_EXTENSION;
    const ModuleFeatures *modules = &device->adapter.module_features;
    if (modules->preserves_float32 || modules->preserves_float64)
        extensions[info.enabledExtensionCount++] = VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME;
    if (device->info.subgroup) {
        storage16.pNext = &subgroups;
        extensions[info.enabledExtensionCount++] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
    }
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_products = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
        .pNext = &storage16,
        .shaderIntegerDotProduct = VK_TRUE,
    };
    void *chain = &storage16;
    if (device->info.dot_products) {
        chain = &dot_products;
        extensions[info.enabledExtensionCount++] = VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;
    }
    MatrixFeatures matrices;
    info.pNext = vulkan_matrix_features(&device->info.matrices, &matrices, chain);
    for (uint32_t i = 0; i < matrices.extension_count; i++)
        extensions[info.enabledExtensionCount++] = matrices.extensions[i];

    VkDevice created;
    Status status = vulkan_status(
        "vkCreateDevice", vkCreateDevice(device->adapter.physical, &info, NULL, &created), error);
    if (!status) {
        device->handle = created;
        volkLoadDeviceTable(&device->vk, created);
        device->vk.vkGetDeviceQueue(created, device->adapter.queue_family, 0, &device->queue);
        /* A device that only pretends to be a card takes a card's path, if on its one queue. */
        if (queue.queueCount > 1 ||
            (is_across_bus && device->adapter.info.properties.unified_memory))
            device->vk.vkGetDeviceQueue(created, device->adapter.queue_family, queue.queueCount - 1,
                                        &device->side.queue);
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
        if (!status)
            vulkan_matrices_for_layer(&device->info.matrices);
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
        vulkan_trim(handle);
        vulkan_queue_destroy(device);
        device->vk.vkDestroyQueryPool(device->handle, device->timestamps, NULL);
        vulkan_free(device, device->staging_buffer);
        vulkan_free(device, device->parameter_arena);
        vulkan_free(device, device->report_arena);
    }
    vulkan_enter(VK_NULL_HANDLE);
    if (device->handle && !vulkan_is_adopted(device))
        device->vk.vkDestroyDevice(device->handle, NULL);
    vulkan_validation_destroy(&device->validation);
    vulkan_leave();
    timeline_destroy(&device->timeline);
    free(device);
}

static VulkanDevice *new_device(const VulkanAdapter *adapter, const BackendOptions *options,
                                Error *error)
{
    VulkanDevice *device = calloc(1, sizeof *device);
    if (!device) {
        error_out_of_host_memory(error);
        return NULL;
    }
    device->options = *options;
    device->adapter = *adapter;
    device->info = adapter->info;
    device->info.properties.gemm = POLYOP_GEMM_BUILTIN;
    limits_restrict(&device->info, options->restrictions);
    device->push_descriptors =
        adapter->push_descriptors && !(options->restrictions & POLYOP_RESTRICT_NO_PUSH_DESCRIPTORS);
    vulkan_timeline_init(device);
    return device;
}

/* status is that of connecting to the driver. */
static Status finish_opening(VulkanDevice *device, Status status, BackendDevice **opened,
                             BackendInfo *info, Error *error)
{
    vulkan_landing_init(device);
    if (!status)
        status = vulkan_staging_create(device, error);
    if (!status)
        status = vulkan_parameter_arena_create(device, error);
    if (!status)
        status = vulkan_allocate(device, (size_t)TIMELINE_SLOTS * BACKEND_MAX_REPORT_BYTES,
                                 MEMORY_FOR_PARAMETERS, &device->report_arena, error);
    if (!status)
        status = vulkan_timers_create(device, error);
    if (status) {
        close_device((BackendDevice *)device);
        return status;
    }
    *opened = (BackendDevice *)device;
    *info = device->info;
    return STATUS_SUCCESS;
}

static Status open_device(int index, const BackendOptions *options, BackendDevice **opened,
                          BackendInfo *info, Error *error)
{
    const VulkanAdapter *adapter = vulkan_adapter(index);
    if (!adapter)
        return error_set(error, STATUS_OUT_OF_RANGE, "there is no Vulkan device %d", index);
    VulkanDevice *device = new_device(adapter, options, error);
    if (!device)
        return error->status;
    return finish_opening(device, connect_to_driver(device, error), opened, info, error);
}

static Status check_context(const PolyopVulkanContext *context, Error *error)
{
    const char *missing = !context->instance                              ? "instance"
                          : !context->physical_device                     ? "physical_device"
                          : !context->device                              ? "device"
                          : !context->queue                               ? "queue"
                          : context->unlock_queue && !context->lock_queue ? "lock_queue"
                          : context->lock_queue && !context->unlock_queue ? "unlock_queue"
                                                                          : NULL;
    if (missing)
        return error_set(error, STATUS_INVALID_ARGUMENT, "context->%s is NULL; it is required",
                         missing);
    return STATUS_SUCCESS;
}

static Status adopt_device(void *handles, const BackendOptions *options, BackendDevice **opened,
                           BackendInfo *info, Error *error)
{
    const PolyopVulkanContext *context = handles;
    if (check_context(context, error) || vulkan_enter_foreign(context, error))
        return error->status;
    VulkanAdapter adapter;
    VulkanDevice *device =
        vulkan_adapter_of(context, &adapter, error) ? NULL : new_device(&adapter, options, error);
    if (device) {
        device->application = *context;
        device->handle = context->device;
        device->queue = context->queue;
        volkLoadDeviceTable(&device->vk, context->device);
        device->push_descriptors &= device->vk.vkCmdPushDescriptorSetKHR != NULL;
    }
    vulkan_leave();
    return device ? finish_opening(device, STATUS_SUCCESS, opened, info, error) : error->status;
}

const Backend vulkan_backend = {
    .name = "vulkan",
    .list = vulkan_list,
    .open = open_device,
    .adopt = adopt_device,
    .close = close_device,
    .buffer_create = vulkan_buffer_create,
    .buffer_wrap = vulkan_buffer_wrap,
    .buffer_handle = vulkan_buffer_handle,
    .buffer_destroy = vulkan_buffer_destroy,
    .trim = vulkan_trim,
    .allocation_count = vulkan_allocation_count,
    .kernel_create = vulkan_kernel_create,
    .kernel_export = vulkan_kernel_export,
    .kernel_destroy = vulkan_kernel_destroy,
    .dispatch = vulkan_dispatch,
    .write = vulkan_write,
    .copy = vulkan_copy,
    .zero = vulkan_zero,
    .sequence_create = vulkan_sequence_create,
    .sequence_run = vulkan_sequence_run,
    .sequence_destroy = vulkan_sequence_destroy,
    .pushes_parameters = true,
    .read = vulkan_read,
    .submit = vulkan_submit,
    .submit_and_report = vulkan_submit_and_report,
    .wait = vulkan_wait,
    .poll = vulkan_poll,
    .kernel_seconds = vulkan_kernel_seconds,
};
