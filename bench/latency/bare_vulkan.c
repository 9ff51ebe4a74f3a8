#include "bare.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum {
    MAX_LISTED = 16
};

static const uint32_t empty_shader[] = {
#include "empty_shader.inc"
};

static VkInstance instance;
static VkDevice device;
static VkQueue queue;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static VkCommandPool pool;
static VkCommandBuffer commands;
static VkFence fence;

static void require(VkResult result, const char *step)
{
    if (result < VK_SUCCESS) {
        fprintf(stderr, "Vulkan could not %s: error %d\n", step, result);
        exit(EXIT_FAILURE);
    }
}

static VkPhysicalDevice find_device(const char *name)
{
    VkPhysicalDevice listed[MAX_LISTED];
    uint32_t count = MAX_LISTED;
    require(vkEnumeratePhysicalDevices(instance, &count, listed), "list its devices");
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(listed[i], &properties);
        if (strncmp(properties.deviceName, name, strlen(name)) == 0)
            return listed[i];
    }
    require(VK_ERROR_INCOMPATIBLE_DRIVER, "find the device");
    return VK_NULL_HANDLE;
}

static uint32_t compute_family(VkPhysicalDevice physical)
{
    VkQueueFamilyProperties families[MAX_LISTED];
    uint32_t count = MAX_LISTED;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count; i++)
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
            return i;
    require(VK_ERROR_FEATURE_NOT_PRESENT, "find a queue that computes");
    return 0;
}

static void create_pipeline(void)
{
    const VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = sizeof empty_shader,
                                           .pCode = empty_shader};
    VkShaderModule module;
    require(vkCreateShaderModule(device, &code, NULL, &module), "load the shader");
    const VkPipelineLayoutCreateInfo none = {.sType =
                                                 VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    require(vkCreatePipelineLayout(device, &none, NULL, &layout), "make a layout");
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = layout};
    require(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline),
            "make a pipeline");
    vkDestroyShaderModule(device, module, NULL);
}

void bare_open(const char *name)
{
    const VkInstanceCreateInfo plain = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    require(vkCreateInstance(&plain, NULL, &instance), "start");
    VkPhysicalDevice physical = find_device(name);
    const uint32_t family = compute_family(physical);
    const VkDeviceCreateInfo one_queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                        NULL, 0, family, 1, &(float){1}}};
    require(vkCreateDevice(physical, &one_queue, NULL, &device), "open the device");
    vkGetDeviceQueue(device, family, 0, &queue);
    create_pipeline();

    const VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, 0,
                                               family};
    require(vkCreateCommandPool(device, &pool_info, NULL, &pool), "make a command pool");
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                             pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    require(vkAllocateCommandBuffers(device, &one, &commands), "make a command buffer");
    const VkFenceCreateInfo unsignalled = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    require(vkCreateFence(device, &unsignalled, NULL, &fence), "make a fence");
}

/* It is recorded anew each time, as a call with new arguments must be. */
void bare_launch_and_wait(void)
{
    const VkCommandBufferBeginInfo once = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    require(vkResetCommandPool(device, pool, 0), "reset the pool");
    require(vkBeginCommandBuffer(commands, &once), "record");
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(commands, 1, 1, 1);
    require(vkEndCommandBuffer(commands), "record");
    const VkSubmitInfo submission = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                     .commandBufferCount = 1,
                                     .pCommandBuffers = &commands};
    require(vkQueueSubmit(queue, 1, &submission, fence), "submit");
    require(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX), "wait");
    require(vkResetFences(device, 1, &fence), "reset the fence");
}

void bare_close(void)
{
    vkDestroyFence(device, fence, NULL);
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
}
