#include "backend/vulkan/adapters.h"

#include "backend/vulkan/matrix_units.h"
#include "backend/vulkan/quirks.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_QUEUE_FAMILIES = 32,
    MAX_SUBGROUP = 128, /* every workgroup is a multiple of it */
    LLVMPIPE_LOOP_LIMIT = 65535
};

/* Written once, between vulkan_enter and vulkan_leave. The instance is kept for the process's life:
 * destroying it unloads the drivers, which each open would then load again. */
static struct {
    bool done;
    VulkanAdapter adapters[BACKEND_MAX_DEVICES];
    int count;
    Error why_none;
} found;

/* What extensions tell of a device. A struct stays zero where its extension is missing. */
typedef struct {
    VkPhysicalDeviceMaintenance3Properties allocation;
    VkPhysicalDeviceMaintenance4Properties buffer;
    VkPhysicalDeviceDriverProperties driver;
    VkPhysicalDeviceSubgroupProperties subgroup;
    VkPhysicalDeviceSubgroupSizeControlProperties subgroup_sizes;
    VkPhysicalDeviceFloatControlsProperties float_controls;
    VkPhysicalDeviceShaderIntegerDotProductProperties dot_products;
    VkPhysicalDeviceShaderCorePropertiesAMD amd;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia;
} Details;

static void query_properties(VulkanAdapter *adapter, const VkExtensionProperties *extensions,
                             uint32_t extension_count, Details *details)
{
    const struct {
        const char *extension; /* NULL: part of Vulkan 1.1 */
        VkStructureType type;
        void *answer;
    } queries[] = {
        {NULL, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES, &adapter->identity},
        {NULL, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, &details->allocation},
        {NULL, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, &details->subgroup},
        {VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
         &details->subgroup_sizes},
        {VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES, &details->float_controls},
        {VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES,
         &details->dot_products},
        {VK_KHR_MAINTENANCE_4_EXTENSION_NAME,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, &details->buffer},
        {VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES, &details->driver},
        {VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD, &details->amd},
        {VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV, &details->nvidia},
    };
    VkPhysicalDeviceProperties2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        if (queries[i].extension &&
            !vulkan_has_extension(extensions, extension_count, queries[i].extension))
            continue;
        const VkBaseOutStructure link = {queries[i].type, chain.pNext};
        chain.pNext = memcpy(queries[i].answer, &link, sizeof link);
    }
    vkGetPhysicalDeviceProperties2(adapter->physical, &chain);
    adapter->identity.pNext = NULL;
}

static Status query_extensions(VulkanAdapter *adapter, bool is_adopted, Details *details)
{
    uint32_t count = 0;
    vkEnumerateDeviceExtensionProperties(adapter->physical, NULL, &count, NULL);
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    VkResult result = extensions ? vkEnumerateDeviceExtensionProperties(adapter->physical, NULL,
                                                                        &count, extensions)
                                 : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result >= VK_SUCCESS) {
        adapter->push_descriptors =
            vulkan_has_extension(extensions, count, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
        adapter->portability_subset =
            vulkan_has_extension(extensions, count, PORTABILITY_SUBSET_EXTENSION);
        query_properties(adapter, extensions, count, details);
        if (!is_adopted) { /* an application cannot yet say that it has enabled them */
            adapter->info.matrices =
                vulkan_matrix_support(adapter->instance, adapter->physical, extensions, count);
            /* The extension requires its one feature. */
            adapter->info.dot_products = details->dot_products.sType != 0;
        }
    }
    free(extensions);
    return result >= VK_SUCCESS                    ? STATUS_SUCCESS
           : result == VK_ERROR_OUT_OF_HOST_MEMORY ? STATUS_ALLOC_FAILED
                                                   : STATUS_NOT_SUPPORTED;
}

static void query_features(VulkanAdapter *adapter, const Details *details)
{
    VkPhysicalDeviceSubgroupSizeControlFeatures sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
    VkPhysicalDevice16BitStorageFeatures storage16 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
        .pNext = details->subgroup_sizes.sType ? &sizes : NULL};
    VkPhysicalDeviceFeatures2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                       .pNext = &storage16};
    vkGetPhysicalDeviceFeatures2(adapter->physical, &chain);
    adapter->info.properties.float64 = chain.features.shaderFloat64;
    adapter->info.storage16 = storage16.storageBuffer16BitAccess;
    /* Only in full subgroups can invocations be numbered by their places there. */
    const VkPhysicalDeviceSubgroupProperties *subgroup = &details->subgroup;
    adapter->module_features = (ModuleFeatures){
        .shuffles = (subgroup->supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
                    (subgroup->supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) &&
                    sizes.subgroupSizeControl && sizes.computeFullSubgroups &&
                    details->subgroup_sizes.maxSubgroupSize <= MAX_SUBGROUP,
        .preserves_float32 = details->float_controls.shaderSignedZeroInfNanPreserveFloat32,
        .preserves_float64 = details->float_controls.shaderSignedZeroInfNanPreserveFloat64,
    };
}

/* A family without graphics runs beside the desktop's drawing instead of holding it up. */
static bool choose_queue_family(VulkanAdapter *adapter)
{
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = COUNT_OF(families);
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->physical, &count, families);
    const VkQueueFlags masks[] = {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT,
                                  VK_QUEUE_COMPUTE_BIT};
    for (size_t mask = 0; mask < COUNT_OF(masks); mask++) {
        for (uint32_t i = 0; i < count; i++) {
            if ((families[i].queueFlags & masks[mask]) == VK_QUEUE_COMPUTE_BIT) {
                adapter->queue_family = i;
                adapter->queue_count = families[i].queueCount;
                adapter->timestamp_bits = families[i].timestampValidBits;
                return true;
            }
        }
    }
    return false;
}

static PolyopDeviceKind kind_of(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return POLYOP_DEVICE_DISCRETE_GPU;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return POLYOP_DEVICE_INTEGRATED_GPU;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return POLYOP_DEVICE_CPU;
    default: return POLYOP_DEVICE_OTHER;
    }
}

static void describe_driver(VulkanAdapter *adapter, const VkPhysicalDeviceDriverProperties *driver)
{
    char cache_id[2 * VK_UUID_SIZE + 1];
    for (size_t i = 0; i < VK_UUID_SIZE; i++)
        snprintf(cache_id + 2 * i, 3, "%02x", adapter->properties.pipelineCacheUUID[i]);
    snprintf(adapter->info.properties.driver, sizeof adapter->info.properties.driver,
             "%.60s %.120s (version 0x%" PRIx32 ", cache %s)",
             driver->driverName[0] ? driver->driverName : "Vulkan",
             driver->driverInfo[0] ? driver->driverInfo : "driver",
             adapter->properties.driverVersion, cache_id);
}

static void describe_memory(VulkanAdapter *adapter, const Details *details)
{
    PolyopDeviceProperties *properties = &adapter->info.properties;
    properties->unified_memory =
        properties->kind == POLYOP_DEVICE_INTEGRATED_GPU || properties->kind == POLYOP_DEVICE_CPU;

    /* An integrated GPU may call only a part of the RAM local, and buffers go in all of it. */
    uint64_t largest_heap = 0, all_heaps = 0;
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &adapter->memory.memoryHeaps[i];
        if (properties->unified_memory || (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT))
            largest_heap = MAX(largest_heap, heap->size);
        all_heaps += heap->size;
    }
    properties->memory_bytes = properties->unified_memory ? all_heaps : largest_heap;

    uint64_t buffer_bytes = MIN(largest_heap, details->allocation.maxMemoryAllocationSize);
    if (details->buffer.maxBufferSize)
        buffer_bytes = MIN(buffer_bytes, details->buffer.maxBufferSize);
    buffer_bytes = MIN(buffer_bytes, SIZE_MAX);
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    uint64_t binding_bytes = MIN(buffer_bytes, limits->maxStorageBufferRange);
    properties->max_tensor_bytes = buffer_bytes - buffer_bytes % BACKEND_ALIGNMENT;
    properties->max_binding_bytes = binding_bytes - binding_bytes % BACKEND_ALIGNMENT;
    properties->max_bindings = MIN(
        MIN(limits->maxPerStageDescriptorStorageBuffers, limits->maxDescriptorSetStorageBuffers),
        VULKAN_MAX_DESCRIPTORS);
}

static void describe_subgroups(VulkanAdapter *adapter, const Details *details)
{
    uint32_t least =
        details->subgroup_sizes.minSubgroupSize; /* a driver picks one for each kernel */
    Quirks quirks = vulkan_quirks((DriverIdentity){
        adapter->properties.vendorID, details->driver.driverID, least,
        details->dot_products.integerDotProduct4x8BitPackedMixedSignednessAccelerated});
    adapter->info.subgroup =
        adapter->module_features.shuffles && !quirks.shuns_shuffles ? least : 0;
    adapter->needs_loop_exits = quirks.needs_loop_exits;
    if (quirks.shuns_matrix_units)
        adapter->info.matrices = (MatrixSupport){0};
}

static void describe(VulkanAdapter *adapter, const Details *details)
{
    const VkPhysicalDeviceProperties *device = &adapter->properties;
    PolyopDeviceProperties *properties = &adapter->info.properties;
    snprintf(properties->name, sizeof properties->name, "%s", device->deviceName);
    properties->backend = POLYOP_BACKEND_VULKAN;
    properties->kind = kind_of(device->deviceType);
    properties->vendor_id = device->vendorID;
    properties->compute_units =
        details->nvidia.shaderSMCount + details->amd.shaderEngineCount *
                                            details->amd.shaderArraysPerEngineCount *
                                            details->amd.computeUnitsPerShaderArray;
    properties->max_group_size = MIN(device->limits.maxComputeWorkGroupInvocations,
                                     device->limits.maxComputeWorkGroupSize[0]);
    properties->shared_memory_bytes = device->limits.maxComputeSharedMemorySize;
    adapter->info.cpu_vector_floats = 4;
    properties->special_values = adapter->module_features.preserves_float32;
    describe_subgroups(adapter, details);
    if (details->driver.driverID == VK_DRIVER_ID_MESA_LLVMPIPE ||
        strstr(device->deviceName, "llvmpipe"))
        adapter->info.max_loop_iterations = LLVMPIPE_LOOP_LIMIT;
    describe_driver(adapter, &details->driver);
    describe_memory(adapter, details);
}

/* NOT_SUPPORTED if the device is below the floor, or ALLOC_FAILED. */
static Status examine(VkInstance instance, VkPhysicalDevice physical, bool is_adopted,
                      VulkanAdapter *adapter)
{
    *adapter = (VulkanAdapter){.instance = instance, .physical = physical};
    vkGetPhysicalDeviceProperties(physical, &adapter->properties);
    Details details = {0};
    if (adapter->properties.apiVersion < VK_API_VERSION_1_1 ||
        adapter->properties.limits.maxPerStageDescriptorStorageBuffers <= BACKEND_MAX_BINDINGS ||
        !choose_queue_family(adapter))
        return STATUS_NOT_SUPPORTED;
    Status status = query_extensions(adapter, is_adopted, &details);
    if (status)
        return status;
    vkGetPhysicalDeviceMemoryProperties(physical, &adapter->memory);
    query_features(adapter, &details);
    describe(adapter, &details);
    return STATUS_SUCCESS;
}

static uint32_t enumerate(VkInstance instance, VkPhysicalDevice physical[BACKEND_MAX_DEVICES])
{
    uint32_t count = BACKEND_MAX_DEVICES;
    return vkEnumeratePhysicalDevices(instance, &count, physical) >= VK_SUCCESS ? count : 0;
}

static void search(void)
{
    VkInstance instance;
    if (vulkan_instance_create(&instance, &found.why_none))
        return;
    VkPhysicalDevice physical[BACKEND_MAX_DEVICES];
    uint32_t count = enumerate(instance, physical);
    Status status = STATUS_SUCCESS;
    for (uint32_t i = 0; i < count && status != STATUS_ALLOC_FAILED; i++) {
        status = examine(instance, physical[i], false, &found.adapters[found.count]);
        found.count = status == STATUS_ALLOC_FAILED ? 0 : found.count + !status;
    }
    if (found.count > 0)
        return;
    vkDestroyInstance(instance, NULL);
    if (status == STATUS_ALLOC_FAILED)
        error_out_of_host_memory(&found.why_none);
    else
        error_set(&found.why_none, STATUS_NOT_SUPPORTED, "%s " VULKAN_DRIVER_ADVICE,
                  count ? "no device has Vulkan 1.1 with 12 storage buffers a stage"
                        : "no Vulkan driver has a device");
}

/* How many there are. A search that ran out of memory is made again. */
static int search_once(Error *why_none)
{
    vulkan_enter(VK_NULL_HANDLE);
    if (!found.done)
        search();
    found.done = found.count > 0 || found.why_none.status != STATUS_ALLOC_FAILED;
    int count = found.count;
    if (count == 0)
        *why_none = found.why_none;
    vulkan_leave();
    return count;
}

int vulkan_list(BackendInfo devices[BACKEND_MAX_DEVICES], Error *why_none)
{
    int count = search_once(why_none);
    for (int i = 0; i < count; i++)
        devices[i] = found.adapters[i].info;
    return count;
}

const VulkanAdapter *vulkan_adapter(int index)
{
    Error ignored;
    return index >= 0 && index < search_once(&ignored) ? &found.adapters[index] : NULL;
}

Status vulkan_adapter_of(const PolyopVulkanContext *context, VulkanAdapter *adapter, Error *error)
{
    Status status = vkGetPhysicalDeviceProperties2
                        ? examine(context->instance, context->physical_device, true, adapter)
                        : STATUS_NOT_SUPPORTED;
    if (status == STATUS_ALLOC_FAILED)
        return error_out_of_host_memory(error);
    if (status)
        return error_set(error, STATUS_NOT_SUPPORTED,
                         "the instance or device lacks Vulkan 1.1 with 12 storage buffers a stage; "
                         "polyop needs that");
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = COUNT_OF(families), family = context->queue_family;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->physical, &count, families);
    if (family >= count || !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "context->queue_family is %" PRIu32 "; it must be a family that computes",
                         family);
    adapter->queue_family = family;
    adapter->timestamp_bits = families[family].timestampValidBits;
    adapter->push_descriptors &= context->push_descriptor;
    adapter->info.storage16 &= context->storage_buffer_16bit_access;
    adapter->info.properties.float64 &= context->shader_float64;
    adapter->info.properties.special_values &= context->shader_float_controls;
    adapter->module_features.preserves_float32 &= context->shader_float_controls;
    adapter->module_features.preserves_float64 &= context->shader_float_controls;
    if (!context->subgroup_size_control)
        adapter->info.subgroup = 0;
    return STATUS_SUCCESS;
}

static bool is_same_device(const VulkanAdapter *a, const VulkanAdapter *b)
{
    return memcmp(a->identity.deviceUUID, b->identity.deviceUUID, VK_UUID_SIZE) == 0 &&
           strcmp(a->info.properties.name, b->info.properties.name) == 0 &&
           strcmp(a->info.properties.driver, b->info.properties.driver) == 0;
}

Status vulkan_adapter_move(VulkanAdapter *adapter, VkInstance instance, Error *error)
{
    VkPhysicalDevice physical[BACKEND_MAX_DEVICES];
    uint32_t count = enumerate(instance, physical);
    for (uint32_t i = 0; i < count; i++) {
        VulkanAdapter candidate;
        Status status = examine(instance, physical[i], false, &candidate);
        if (status == STATUS_ALLOC_FAILED)
            return error_out_of_host_memory(error);
        if (!status && is_same_device(adapter, &candidate)) {
            *adapter = candidate;
            return STATUS_SUCCESS;
        }
    }
    return error_set(error, STATUS_DEVICE_LOST, "%s is no longer listed",
                     adapter->info.properties.name);
}
