/* The extensions for matrix units, and the features that a shader needs beside them and full
 * subgroups. */
#ifndef POLYOP_VULKAN_MATRIX_UNITS_H
#define POLYOP_VULKAN_MATRIX_UNITS_H

#include "backend/vulkan/instance.h"

enum {
    MAX_MATRIX_EXTENSIONS = 6
};

/* A struct of features that Debian 12's headers lack. */
typedef struct {
    VkStructureType sType;
    void *pNext;
    VkBool32 has[7];
} NewFeatures;

typedef struct {
    NewFeatures matrices, team_matrices, bfloat16;
    VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
    VkPhysicalDeviceShaderFloat16Int8Features narrow;
    VkPhysicalDeviceMaintenance4Features group_size_by_id; /* as SPIR-V 1.6 has it */
    const char *extensions[MAX_MATRIX_EXTENSIONS];
    uint32_t extension_count;
} MatrixFeatures;

/* Asks for all that `wanted` needs, and returns a chain of them that goes on to `next`. */
void *vulkan_matrix_features(const MatrixSupport *wanted, MatrixFeatures *features, void *next);

/* Zeros if the device has none that suit. The caller has entered the instance. */
MatrixSupport vulkan_matrix_support(VkInstance instance, VkPhysicalDevice physical,
                                    const VkExtensionProperties *extensions,
                                    uint32_t extension_count);

/* Drops what the validation layer is too old for, as it would complain of that. */
void vulkan_matrices_for_layer(MatrixSupport *support);

#endif
