/* It takes Vulkan 1.2, for the timeline semaphore that stands in for the sensor. */
#include "camera.h"

#include <polyop/vulkan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
} Buffer;

PolyopVulkanContext gpu = {.struct_size = sizeof gpu};
static VkCommandPool command_pool;
static VkSemaphore sensor;
static uint64_t frame_number;
static Buffer frame, display;

static void check(VkResult result)
{
    if (result < VK_SUCCESS) {
        fprintf(stderr, "Vulkan failed with %d\n", result);
        exit(EXIT_FAILURE);
    }
}

static void create_device(void)
{
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};
    check(vkCreateInstance(&instance, NULL, &gpu.instance));
    uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical_device));
    check(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);

    VkQueueFamilyProperties families[16];
    count = sizeof families / sizeof families[0];
    vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical_device, &count, families);
    while (gpu.queue_family + 1 < count &&
           !(families[gpu.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        gpu.queue_family++;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = gpu.queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &(float){1}};
    VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .timelineSemaphore = VK_TRUE};
    const VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .pNext = &features,
                                       .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &queue};
    check(vkCreateDevice(gpu.physical_device, &device, NULL, &gpu.device));
    vkGetDeviceQueue(gpu.device, gpu.queue_family, 0, &gpu.queue);
}

static Buffer create_buffer(VkMemoryPropertyFlags wanted)
{
    Buffer buffer;
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = CAMERA_BYTES,
                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                              VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                              VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    check(vkCreateBuffer(gpu.device, &info, NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu.device, buffer.handle, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(gpu.physical_device, &memory);
    uint32_t type = 0; /* Vulkan promises that one fits */
    while (!(needs.memoryTypeBits >> type & 1) ||
           (memory.memoryTypes[type].propertyFlags & wanted) != wanted)
        type++;
    const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL,
                                             needs.size, type};
    check(vkAllocateMemory(gpu.device, &allocation, NULL, &buffer.memory));
    check(vkBindBufferMemory(gpu.device, buffer.handle, buffer.memory, 0));
    return buffer;
}

static PolyopStatus open_camera(const PolyopDeviceOptions *options, PolyopDevice **device)
{
    create_device();
    frame = create_buffer(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    display =
        create_buffer(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = gpu.queue_family};
    check(vkCreateCommandPool(gpu.device, &pool, NULL, &command_pool));
    const VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
                                                VK_SEMAPHORE_TYPE_TIMELINE, frame_number};
    const VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline, 0};
    check(vkCreateSemaphore(gpu.device, &semaphore, NULL, &sensor));
    return polyop_device_from_vulkan(&gpu, options, device);
}

static PolyopStatus wrap(PolyopDevice *device, uint64_t offset, PolyopDataType dtype,
                         PolyopShape shape, PolyopTensor **tensor)
{
    return polyop_tensor_wrap_vulkan(device, frame.handle, CAMERA_BYTES, offset, dtype, shape,
                                     tensor);
}

static void await_frame(void)
{
    frame_number++;
    const VkTimelineSemaphoreSubmitInfo value = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = 1,
        .pWaitSemaphoreValues = &frame_number};
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .pNext = &value,
                               .waitSemaphoreCount = 1,
                               .pWaitSemaphores = &sensor,
                               .pWaitDstStageMask =
                                   &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT}};
    check(vkQueueSubmit(gpu.queue, 1, &info, VK_NULL_HANDLE));
}

static void deliver(void)
{
    const VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, sensor,
                                        frame_number};
    check(vkSignalSemaphore(gpu.device, &info));
}

static VkCommandBuffer begin_commands(void)
{
    const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                              command_pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands;
    check(vkAllocateCommandBuffers(gpu.device, &info, &commands));
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

/* The barrier is for the application's own later commands and reads; polyop brings its own. */
static void submit(VkCommandBuffer commands)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &barrier, 0, NULL, 0, NULL);
    check(vkEndCommandBuffer(commands));
    const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    check(vkQueueSubmit(gpu.queue, 1, &info, VK_NULL_HANDLE));
}

static void paint(size_t offset, size_t bytes, uint32_t word)
{
    VkCommandBuffer commands = begin_commands();
    vkCmdFillBuffer(commands, frame.handle, offset, bytes, word);
    submit(commands);
}

static PolyopStatus show(PolyopTensor *tensor, void *screen)
{
    VkBuffer buffer;
    VkBufferCopy region = {.size = polyop_tensor_bytes(tensor)};
    PolyopStatus status = polyop_tensor_vulkan_buffer(tensor, &buffer, &region.srcOffset);
    if (status != POLYOP_STATUS_SUCCESS)
        return status;
    VkCommandBuffer commands = begin_commands();
    vkCmdCopyBuffer(commands, buffer, display.handle, 1, &region);
    submit(commands);
    check(vkQueueWaitIdle(gpu.queue));
    void *mapped;
    check(vkMapMemory(gpu.device, display.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    memcpy(screen, mapped, region.size);
    vkUnmapMemory(gpu.device, display.memory);
    return status;
}

static void destroy_buffer(Buffer buffer)
{
    vkDestroyBuffer(gpu.device, buffer.handle, NULL);
    vkFreeMemory(gpu.device, buffer.memory, NULL);
}

static void close_camera(void)
{
    check(vkDeviceWaitIdle(gpu.device));
    destroy_buffer(frame);
    destroy_buffer(display);
    vkDestroySemaphore(gpu.device, sensor, NULL);
    vkDestroyCommandPool(gpu.device, command_pool, NULL);
    vkDestroyDevice(gpu.device, NULL);
    vkDestroyInstance(gpu.instance, NULL);
}

const Camera camera = {open_camera, wrap, await_frame, deliver, paint, show, close_camera};
