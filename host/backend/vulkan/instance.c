#include "backend/vulkan/instance.h"

#include "backend/shared/complaints.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const validation_layer = VULKAN_VALIDATION_LAYER;

static Mutex globals_lock = MUTEX_INITIALIZER;

void vulkan_enter(VkInstance instance)
{
    mutex_lock(&globals_lock);
    if (instance)
        volkLoadInstanceOnly(instance);
}

/* macOS searches neither Homebrew's folders nor the SDK's. */
static const char *const loader_names[] = {
#if defined(_WIN32)
    "vulkan-1.dll",
#elif defined(__APPLE__)
    "libvulkan.1.dylib",
    "/opt/homebrew/lib/libvulkan.1.dylib",
    "/usr/local/lib/libvulkan.1.dylib",
    "/opt/local/lib/libvulkan.1.dylib",
    "libMoltenVK.dylib",
    "/opt/homebrew/lib/libMoltenVK.dylib",
    "/usr/local/lib/libMoltenVK.dylib",
#else
    "libvulkan.so.1", "libvulkan.so",
#endif
    NULL};

static void *open_loader_of_sdk(void)
{
    char *sdk = os_environment("VULKAN_SDK"), path[1024];
    bool fits =
        sdk && (size_t)snprintf(path, sizeof path, "%s/lib/%s", sdk, loader_names[0]) < sizeof path;
    free(sdk);
    return fits ? os_library_open((const char *const[]){path, NULL}) : NULL;
}

static Status open_loader(Error *error)
{
    void *library = os_library_open(loader_names);
    if (!library)
        library = open_loader_of_sdk();
    OsFunction entry = library ? os_library_function(library, "vkGetInstanceProcAddr") : NULL;
    if (!entry)
        return error_set(error, STATUS_NOT_SUPPORTED, "no Vulkan loader " VULKAN_LOADER_ADVICE);
    volkInitializeCustom((PFN_vkGetInstanceProcAddr)entry);
    return STATUS_SUCCESS;
}

Status vulkan_enter_foreign(const PolyopVulkanContext *context, Error *error)
{
    mutex_lock(&globals_lock);
    if (!context->get_instance_proc_addr && open_loader(error)) {
        vulkan_leave();
        return error->status;
    }
    PFN_vkGetInstanceProcAddr own = vkGetInstanceProcAddr;
    if (context->get_instance_proc_addr)
        vkGetInstanceProcAddr = (PFN_vkGetInstanceProcAddr)context->get_instance_proc_addr;
    volkLoadInstanceOnly(context->instance);
    vkGetInstanceProcAddr = own;
    return STATUS_SUCCESS;
}

void vulkan_leave(void)
{
    mutex_unlock(&globals_lock);
}

bool vulkan_has_extension(const VkExtensionProperties *extensions, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(extensions[i].extensionName, name) == 0)
            return true;
    return false;
}

static VkResult find_loader_extension(const char *name, bool *has)
{
    uint32_t count = 0;
    vkEnumerateInstanceExtensionProperties(NULL, &count, NULL);
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    if (!extensions)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    *has = vkEnumerateInstanceExtensionProperties(NULL, &count, extensions) >= VK_SUCCESS &&
           vulkan_has_extension(extensions, count, name);
    free(extensions);
    return VK_SUCCESS;
}

/* layer_settings: NULL, or the chain that turns the validation layer on. */
static VkResult create_instance(const void *layer_settings, VkInstance *instance)
{
    const VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .pEngineName = "polyop",
        .engineVersion = VK_MAKE_API_VERSION(0, POLYOP_VERSION_MAJOR, POLYOP_VERSION_MINOR,
                                             POLYOP_VERSION_PATCH),
        .apiVersion = VK_API_VERSION_1_3, /* the most that is used; 1.1 is enough */
    };
    const char *extensions[3];
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pNext = layer_settings,
        .pApplicationInfo = &application,
        .ppEnabledExtensionNames = extensions,
    };
    bool portability;
    VkResult result =
        find_loader_extension(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME, &portability);
    if (result != VK_SUCCESS)
        return result;
    if (portability) {
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
        extensions[info.enabledExtensionCount++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    }
    if (layer_settings) {
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &validation_layer;
        extensions[info.enabledExtensionCount++] = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
        extensions[info.enabledExtensionCount++] = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
    }
    VkInstance created;
    result = vkCreateInstance(&info, NULL, &created);
    if (result == VK_SUCCESS) {
        volkLoadInstanceOnly(created);
        *instance = created;
    }
    return result;
}

Status vulkan_instance_create(VkInstance *instance, Error *error)
{
    if (open_loader(error))
        return error->status;
    if (volkGetInstanceVersion() < VK_API_VERSION_1_1)
        return error_set(error, STATUS_NOT_SUPPORTED,
                         "the Vulkan loader is older than 1.1 (upgrade libvulkan1)");
    VkResult result = create_instance(NULL, instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return error_set(error, STATUS_NOT_SUPPORTED, "no Vulkan driver " VULKAN_DRIVER_ADVICE);
    return vulkan_status("vkCreateInstance", result, error);
}

static VKAPI_ATTR VkBool32 VKAPI_CALL receive_message(
    VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT types,
    const VkDebugUtilsMessengerCallbackDataEXT *message, void *user_data)
{
    (void)severity;
    (void)types;
    /* The loader remarks on every installed driver and layer, used or not. */
    if (message->pMessageIdName && strcmp(message->pMessageIdName, "Loader Message") == 0)
        return VK_FALSE;

    Validation *validation = user_data;
    Error complaint = complaint_log(validation->options, "Vulkan validation", message->pMessage);
    mutex_lock(&validation->lock);
    if (!validation->complaint.status)
        validation->complaint = complaint;
    mutex_unlock(&validation->lock);
    return VK_FALSE;
}

Status vulkan_validation_create(Validation *validation, const BackendOptions *options, Error *error)
{
    validation->options = options;
    mutex_init(&validation->lock);
    const VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = receive_message,
        .pUserData = validation,
    };
    const VkValidationFeatureEnableEXT synchronization =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT features = {
        .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
        .pNext = &messenger, /* hears the instance being created and destroyed */
        .enabledValidationFeatureCount = 1,
        .pEnabledValidationFeatures = &synchronization,
    };
    VkResult result = create_instance(&features, &validation->instance);
    if (result != VK_SUCCESS) {
        mutex_destroy(&validation->lock);
        if (result == VK_ERROR_LAYER_NOT_PRESENT)
            return error_set(error, STATUS_NOT_SUPPORTED,
                             "validation was asked for, but %s is missing (install "
                             "vulkan-validationlayers)",
                             validation_layer);
        return vulkan_status("vkCreateInstance", result, error);
    }
    VkDebugUtilsMessengerEXT created;
    result = vkCreateDebugUtilsMessengerEXT(validation->instance, &messenger, NULL, &created);
    if (result == VK_SUCCESS)
        validation->messenger = created;
    else
        vulkan_validation_destroy(validation);
    return vulkan_status("vkCreateDebugUtilsMessengerEXT", result, error);
}

void vulkan_validation_destroy(Validation *validation)
{
    if (!validation->instance)
        return;
    volkLoadInstanceOnly(validation->instance);
    vkDestroyDebugUtilsMessengerEXT(validation->instance, validation->messenger, NULL);
    vkDestroyInstance(validation->instance, NULL);
    validation->instance = VK_NULL_HANDLE;
    mutex_destroy(&validation->lock);
}

Status vulkan_validation_check(Validation *validation, Status status, Error *error)
{
    if (status || !validation->instance)
        return status;
    mutex_lock(&validation->lock);
    status = validation->complaint.status;
    if (status)
        *error = validation->complaint;
    validation->complaint.status = STATUS_SUCCESS;
    mutex_unlock(&validation->lock);
    return status;
}
