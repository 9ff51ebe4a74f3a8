/* The physical devices that polyop can use, and what each offers. */
#ifndef POLYOP_VULKAN_ADAPTERS_H
#define POLYOP_VULKAN_ADAPTERS_H

#include "backend/vulkan/adapt_module.h"
#include "backend/vulkan/instance.h"

/* Its macro is in the beta header. */
#define PORTABILITY_SUBSET_EXTENSION "VK_KHR_portability_subset"

enum {
    VULKAN_MAX_DESCRIPTORS = 32 /* as many as can always be pushed */
};

typedef struct {
    BackendInfo info;
    VkInstance instance;
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceIDProperties identity;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t queue_family, queue_count, timestamp_bits;
    ModuleFeatures module_features;
    bool needs_loop_exits;
    bool push_descriptors;
    bool portability_subset;
} VulkanAdapter;

int vulkan_list(BackendInfo devices[BACKEND_MAX_DEVICES], Error *why_none);
/* NULL if there is no such device. */
const VulkanAdapter *vulkan_adapter(int index);

/* The application's device, with only what it has enabled. The caller has entered its instance. */
Status vulkan_adapter_of(const PolyopVulkanContext *context, VulkanAdapter *adapter, Error *error);

/* Turns *adapter into the same device as another instance sees it. The caller has entered that. */
Status vulkan_adapter_move(VulkanAdapter *adapter, VkInstance instance, Error *error);

#endif
