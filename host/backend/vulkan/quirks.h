/* Features that a driver offers, but that are known to be wrong or slow there. */
#ifndef POLYOP_VULKAN_QUIRKS_H
#define POLYOP_VULKAN_QUIRKS_H

#include "backend/vulkan/instance.h"

typedef struct {
    uint32_t vendor;
    VkDriverId driver;
    uint32_t min_subgroup_size;
    bool has_mixed_sign_dot_product; /* integerDotProduct4x8BitPackedMixedSignednessAccelerated */
} DriverIdentity;

typedef struct {
    bool shuns_matrix_units, shuns_shuffles;
    bool needs_loop_exits; /* see loop_exits.h */
} Quirks;

Quirks vulkan_quirks(DriverIdentity identity);

#endif
