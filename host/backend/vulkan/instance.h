/* The Vulkan loader, opened at run time, and instances with or without the validation layer. */
#ifndef POLYOP_VULKAN_INSTANCE_H
#define POLYOP_VULKAN_INSTANCE_H

#include "backend/backend.h"
#include "backend/vulkan/errors.h"
#include "base/os.h"

#define VULKAN_VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"
#ifdef __APPLE__
#define VULKAN_LOADER_ADVICE                                                                       \
    "(install vulkan-loader and molten-vk with Homebrew, or set VULKAN_SDK)"
#define VULKAN_DRIVER_ADVICE "(install molten-vk, or set VK_DRIVER_FILES to its MoltenVK_icd.json)"
#else
#define VULKAN_LOADER_ADVICE "(install libvulkan1, and a driver such as mesa-vulkan-drivers)"
#define VULKAN_DRIVER_ADVICE "(install mesa-vulkan-drivers, or nvidia-vulkan-icd for NVIDIA)"
#endif

/* volk keeps the instance-level functions in globals, which suit one instance at a time. They may
 * be used only between these two, as may everything in this header that has no note to the
 * contrary. With VK_NULL_HANDLE the first only locks. */
void vulkan_enter(VkInstance instance);
/* The same for an application's instance, which may come from a loader of its own. On failure it
 * has not entered. */
Status vulkan_enter_foreign(const PolyopVulkanContext *context, Error *error);
void vulkan_leave(void);

bool vulkan_has_extension(const VkExtensionProperties *extensions, uint32_t count,
                          const char *name);

/* Opens the loader. On success, volk's globals are the new instance's. */
Status vulkan_instance_create(VkInstance *instance, Error *error);

/* An instance for one device, so that the layer's messages reach that device alone. */
typedef struct {
    VkInstance instance; /* VK_NULL_HANDLE: validation is off */
    VkDebugUtilsMessengerEXT messenger;
    const BackendOptions *options;
    Mutex lock;
    Error complaint; /* the first since vulkan_validation_check last returned one */
} Validation;

/* *validation is zeroed and stays where it is. On success, volk's globals are its instance's. */
Status vulkan_validation_create(Validation *validation, const BackendOptions *options,
                                Error *error);
void vulkan_validation_destroy(Validation *validation);

/* Passes a failure on, and turns success into the layer's complaint if there is one. Any thread
 * may call it at any time. */
Status vulkan_validation_check(Validation *validation, Status status, Error *error);

#endif
