/* Compute pipelines. Each has a pipeline cache of its own, which is its compiled form. */
#include "backend/vulkan/device.h"

#include "backend/shared/limits.h"
#include "backend/vulkan/loop_exits.h"

#include <stdlib.h>
#include <string.h>

static Status create_layouts(VulkanDevice *device, VulkanKernel *kernel, Error *error)
{
    VkDescriptorSetLayoutBinding bindings[VULKAN_MAX_DESCRIPTORS];
    uint32_t count = vulkan_descriptor_count(kernel, &kernel->split);
    for (uint32_t i = 0; i < count; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){
            .binding = i,
            .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            .descriptorCount = 1,
            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
        };
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .flags =
            device->push_descriptors ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0,
        .bindingCount = count,
        .pBindings = bindings,
    };
    Status status =
        VULKAN_CREATE(device, error, vkCreateDescriptorSetLayout, &set, kernel->set_layout);
    if (status)
        return status;

    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, vulkan_push_bytes(kernel)};
    const VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &kernel->set_layout,
        .pushConstantRangeCount = range.size ? 1 : 0,
        .pPushConstantRanges = &range,
    };
    return VULKAN_CREATE(device, error, vkCreatePipelineLayout, &layout, kernel->layout);
}

/* Drivers should ignore another's data, but do not say when they have, and some crash on it. */
static bool suits_driver(const VulkanDevice *device, const Blob *cached)
{
    const VkPhysicalDeviceProperties *properties = &device->adapter.properties;
    VkPipelineCacheHeaderVersionOne header;
    if (!cached || !cached->data || cached->bytes <= sizeof header)
        return false;
    memcpy(&header, cached->data, sizeof header);
    return header.headerSize == sizeof header &&
           header.headerVersion == VK_PIPELINE_CACHE_HEADER_VERSION_ONE &&
           header.vendorID == properties->vendorID && header.deviceID == properties->deviceID &&
           memcmp(header.pipelineCacheUUID, properties->pipelineCacheUUID, VK_UUID_SIZE) == 0;
}

typedef struct {
    VkShaderModule handle;
    VkPipelineShaderStageCreateFlags flags;
} Module;

static Status create_pipeline(VulkanDevice *device, Module module, VulkanKernel *kernel,
                              Error *error)
{
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage =
            {
                .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = module.flags,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.handle,
                .pName = "main",
            },
        .layout = kernel->layout,
        .basePipelineIndex = -1,
    };
    return VULKAN_CALL(device, error, vkCreateComputePipelines, kernel->cache, 1, &info, NULL,
                       &kernel->pipeline);
}

/* Leaves no cache behind if it fails, so that it can be tried again from nothing. */
static Status compile(VulkanDevice *device, Module module, Blob cached, VulkanKernel *kernel,
                      Error *error)
{
    const VkPipelineCacheCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
        .initialDataSize = cached.bytes,
        .pInitialData = cached.data,
    };
    Status status = VULKAN_CREATE(device, error, vkCreatePipelineCache, &info, kernel->cache);
    if (!status)
        status = create_pipeline(device, module, kernel, error);
    if (status) {
        device->vk.vkDestroyPipelineCache(device->handle, kernel->cache, NULL);
        kernel->cache = VK_NULL_HANDLE;
    }
    return status;
}

static Status create_module(VulkanDevice *device, const KernelSpec *spec, Module *module,
                            Error *error)
{
    ModuleFeatures features = device->adapter.module_features;
    features.shuffles = device->info.subgroup != 0;
    features.dot_products = device->info.dot_products;
    Blob code;
    if (adapt_module(spec, &features, &code, error))
        return error->status;
    if (device->adapter.needs_loop_exits) {
        void *plain = code.data;
        code.data = separate_loop_exits(plain, &code.bytes);
        free(plain);
        if (!code.data)
            return error_out_of_host_memory(error);
    }
    /* Full subgroups alone would hold Intel's driver to its widest, which runs out of registers. */
    if (features.shuffles || spec->uses_matrix_units)
        module->flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    if (features.shuffles && !spec->uses_matrix_units)
        module->flags |= VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT_EXT;
    const VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = code.bytes,
        .pCode = code.data,
    };
    Status status = VULKAN_CREATE(device, error, vkCreateShaderModule, &info, module->handle);
    free(code.data);
    return status;
}

static Status build(VulkanDevice *device, const KernelSpec *spec, const Blob *cached,
                    VulkanKernel *kernel, bool *used_cache, Error *error)
{
    Module module = {0};
    Status status = create_layouts(device, kernel, error);
    if (!status)
        status = create_module(device, spec, &module, error);
    if (status)
        return status;
    *used_cache = suits_driver(device, cached) && !compile(device, module, *cached, kernel, error);
    if (!*used_cache)
        status = compile(device, module, (Blob){0}, kernel, error);
    device->vk.vkDestroyShaderModule(device->handle, module.handle, NULL);
    return status;
}

static void free_kernel(VulkanDevice *device, VulkanKernel *kernel)
{
    device->vk.vkDestroyPipeline(device->handle, kernel->pipeline, NULL);
    device->vk.vkDestroyPipelineCache(device->handle, kernel->cache, NULL);
    device->vk.vkDestroyPipelineLayout(device->handle, kernel->layout, NULL);
    device->vk.vkDestroyDescriptorSetLayout(device->handle, kernel->set_layout, NULL);
    free(kernel);
}

/* spec has the code for that split. */
static VulkanKernel *create_form(VulkanDevice *device, const KernelSpec *spec, const Split *split,
                                 const Blob *cached, bool *used_cache, Error *error)
{
    VulkanKernel *kernel = malloc(sizeof *kernel);
    if (!kernel) {
        error_out_of_host_memory(error);
        return NULL;
    }
    *kernel = (VulkanKernel){.spec = *spec, .split = *split};
    kernel->spec.constants = memcpy(kernel->constants, spec->constants,
                                    (size_t)spec->constant_count * sizeof *spec->constants);
    Error cause;
    if (build(device, spec, cached, kernel, used_cache, &cause) == STATUS_SUCCESS)
        return kernel;
    free_kernel(device, kernel);
    error_set(error, cause.status, "kernel %s does not build: %s", spec->name, cause.text);
    return NULL;
}

Status vulkan_kernel_create(BackendDevice *handle, const KernelSpec *spec, const Blob *cached,
                            BackendKernel **created, bool *used_cache, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    Status status = timeline_check(&device->timeline, error);
    if (!status)
        status = limits_check_group(spec, device->info.properties.max_group_size, error);
    if (status)
        return status;

    VulkanKernel *kernel = create_form(device, spec, &(Split){0}, cached, used_cache, error);
    if (!kernel)
        return error->status;
    *created = (BackendKernel *)kernel;
    return STATUS_SUCCESS;
}

const VulkanKernel *vulkan_kernel_split(VulkanDevice *device, VulkanKernel *kernel,
                                        const Split *split, Error *error)
{
    VulkanKernel **form = &kernel;
    KernelSpec spec = kernel->spec;
    while (*form && memcmp((*form)->split.parts, split->parts, sizeof split->parts) != 0)
        form = &(*form)->next_form;
    Blob module;
    if (*form || split_module(spec.spirv, spec.spirv_bytes, split, &module, error))
        return *form;
    spec.spirv = module.data;
    spec.spirv_bytes = module.bytes;
    bool used_cache;
    *form = create_form(device, &spec, split, NULL, &used_cache, error);
    free(module.data);
    return *form;
}

Blob vulkan_kernel_export(BackendDevice *handle, BackendKernel *kernel_handle)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    VkPipelineCache cache = ((VulkanKernel *)kernel_handle)->cache;
    size_t bytes = 0;
    /* A driver that caches nothing, such as lavapipe, still writes the header. */
    if (device->vk.vkGetPipelineCacheData(device->handle, cache, &bytes, NULL) != VK_SUCCESS ||
        bytes <= sizeof(VkPipelineCacheHeaderVersionOne))
        return (Blob){0};
    void *data = malloc(bytes);
    if (data &&
        device->vk.vkGetPipelineCacheData(device->handle, cache, &bytes, data) == VK_SUCCESS)
        return (Blob){data, bytes};
    free(data);
    return (Blob){0};
}

void vulkan_kernel_destroy(BackendDevice *handle, BackendKernel *kernel_handle)
{
    vulkan_settle((VulkanDevice *)handle);
    for (VulkanKernel *form = (VulkanKernel *)kernel_handle, *next; form; form = next) {
        next = form->next_form;
        free_kernel((VulkanDevice *)handle, form);
    }
}
