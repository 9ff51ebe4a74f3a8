#include "backend/vulkan/errors.h"

#define NAME(result)                                                                               \
    case result: return #result

static const char *name_of(VkResult result)
{
    switch (result) {
        NAME(VK_TIMEOUT);
        NAME(VK_INCOMPLETE);
        NAME(VK_ERROR_OUT_OF_HOST_MEMORY);
        NAME(VK_ERROR_OUT_OF_DEVICE_MEMORY);
        NAME(VK_ERROR_INITIALIZATION_FAILED);
        NAME(VK_ERROR_DEVICE_LOST);
        NAME(VK_ERROR_MEMORY_MAP_FAILED);
        NAME(VK_ERROR_LAYER_NOT_PRESENT);
        NAME(VK_ERROR_EXTENSION_NOT_PRESENT);
        NAME(VK_ERROR_FEATURE_NOT_PRESENT);
        NAME(VK_ERROR_INCOMPATIBLE_DRIVER);
        NAME(VK_ERROR_TOO_MANY_OBJECTS);
        NAME(VK_ERROR_FRAGMENTED_POOL);
        NAME(VK_ERROR_UNKNOWN);
        NAME(VK_ERROR_OUT_OF_POOL_MEMORY);
        NAME(VK_ERROR_VALIDATION_FAILED_EXT);
        NAME(VK_ERROR_INVALID_SHADER_NV);
    default: return "error";
    }
}

static Status status_of(VkResult result)
{
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_TOO_MANY_OBJECTS: return STATUS_ALLOC_FAILED;
    case VK_ERROR_DEVICE_LOST: return STATUS_DEVICE_LOST;
    default: return STATUS_INTERNAL_ERROR;
    }
}

Status vulkan_status(const char *call, VkResult result, Error *error)
{
    if (result == VK_SUCCESS)
        return STATUS_SUCCESS;
    return error_set(error, status_of(result), "%s failed with %s (%d)", call, name_of(result),
                     (int)result);
}
