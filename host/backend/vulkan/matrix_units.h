/* VK_KHR_cooperative_matrix, and the features that a shader needs beside it and full subgroups. */
#ifndef POLYOP_VULKAN_MATRIX_UNITS_H
#define POLYOP_VULKAN_MATRIX_UNITS_H

#include "backend/vulkan/instance.h"

enum {
    MATRIX_EXTENSION_COUNT = 3
};

extern const char *const vulkan_matrix_extensions[MATRIX_EXTENSION_COUNT];

/* VkPhysicalDeviceCooperativeMatrixFeaturesKHR, which headers before 1.3.255 lack. */
typedef struct {
    VkStructureType sType;
    void *pNext;
    VkBool32 cooperativeMatrix, cooperativeMatrixRobustBufferAccess;
} CooperativeMatrixFeatures;

typedef struct {
    CooperativeMatrixFeatures matrices;
    VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
    VkPhysicalDeviceShaderFloat16Int8Features float16;
} MatrixFeatures;

/* Asks for them all, and returns a chain of them that goes on to `next`. */
void *vulkan_matrix_features(MatrixFeatures *features, void *next);

/* Zero if the device has none that suit, or if this build has no kernel for them. The caller has
 * entered the instance. */
MatrixUnits vulkan_matrix_units(VkInstance instance, VkPhysicalDevice physical,
                                const VkExtensionProperties *extensions, uint32_t extension_count);

/* An older validation layer would complain of what it does not know. */
bool vulkan_layer_knows_matrices(void);

#endif
