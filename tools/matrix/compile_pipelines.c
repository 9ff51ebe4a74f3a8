/* Has the first Vulkan device compile shaders, runs none, and prints the driver's statistics. It
 * needs no memory heap, so it works where RADV only pretends to have a GPU.
 *
 * Each line of input is the values of the specialization constants, a tab, and a SPIR-V file. Each
 * line of output is "NAME=VALUE" for each statistic, with tabs between. An error ends the program.
 * A driver that has no statistics gives empty lines. Subgroups are full, as polyop has them, if
 * there is any argument. */
#include "backend/vulkan/loop_exits.h"

#include <vulkan/vulkan.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BINDINGS = 16,
    PUSH_CONSTANT_BYTES = 128,
    MAX_CONSTANTS = 128,
    MAX_STATISTICS = 64,
    MAX_EXTENSIONS = 512,
    MAX_MODULE_WORDS = 1 << 20
};

static bool is_panvk;

#define MUST(function, ...) must(#function, function(__VA_ARGS__))

static _Noreturn void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "compile_pipelines: %s %s\n", subject, problem);
    exit(EXIT_FAILURE);
}

static void must(const char *function, VkResult result)
{
    char problem[32];
    snprintf(problem, sizeof problem, "returned %d", result);
    if (result < VK_SUCCESS)
        fail(function, problem);
}

static bool has_extension(VkPhysicalDevice physical, const char *name)
{
    static VkExtensionProperties offered[MAX_EXTENSIONS];
    uint32_t count = MAX_EXTENSIONS;
    MUST(vkEnumerateDeviceExtensionProperties, physical, NULL, &count, offered);
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(offered[i].extensionName, name) == 0)
            return true;
    return false;
}

/* Prints the device's name and driver as the first line. */
static VkDevice open_device(VkInstance instance)
{
    uint32_t count = 1;
    VkPhysicalDevice physical;
    MUST(vkEnumeratePhysicalDevices, instance, &count, &physical);
    if (count == 0)
        fail("the driver", "has no device");
    VkPhysicalDeviceDriverProperties driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &driver};
    vkGetPhysicalDeviceProperties2(physical, &properties);
    printf("%s\t%s %s\n", properties.properties.deviceName, driver.driverName, driver.driverInfo);
    is_panvk = driver.driverID == VK_DRIVER_ID_MESA_PANVK;

    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
        .pipelineExecutableInfo = VK_TRUE};
    VkPhysicalDevice16BitStorageFeatures storage16 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
    VkPhysicalDeviceFeatures2 offered = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                         .pNext = &storage16};
    vkGetPhysicalDeviceFeatures2(physical, &offered);
    const VkPhysicalDeviceFeatures features = {.shaderFloat64 = offered.features.shaderFloat64};
    const char *extensions[2];
    uint32_t enabled = 0;
    if (has_extension(physical, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME)) {
        extensions[enabled++] = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
        storage16.pNext = &statistics;
    }
    if (has_extension(physical, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME))
        extensions[enabled++] = VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = &storage16,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount = enabled,
                                     .ppEnabledExtensionNames = extensions,
                                     .pEnabledFeatures = &features};
    VkDevice device;
    MUST(vkCreateDevice, physical, &info, NULL, &device);
    return device;
}

/* The largest layout suits every kernel. */
static VkPipelineLayout create_layout(VkDevice device, VkDescriptorSetLayout *set)
{
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    const VkDescriptorSetLayoutCreateInfo set_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = BINDINGS,
        .pBindings = bindings};
    MUST(vkCreateDescriptorSetLayout, device, &set_info, NULL, set);
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_CONSTANT_BYTES};
    const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = 1,
                                             .pSetLayouts = set,
                                             .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &range};
    VkPipelineLayout layout;
    MUST(vkCreatePipelineLayout, device, &info, NULL, &layout);
    return layout;
}

static VkShaderModule load_module(VkDevice device, const char *path)
{
    static uint32_t words[MAX_MODULE_WORDS];
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path, "cannot be opened");
    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = fread(words, 1, sizeof words, file),
                                     .pCode = words};
    if (!feof(file))
        fail(path, "cannot be read to its end");
    fclose(file);
    VkShaderModule module;
    uint32_t *adapted = is_panvk ? separate_loop_exits(words, &info.codeSize) : NULL;
    info.pCode = adapted ? adapted : words;
    MUST(vkCreateShaderModule, device, &info, NULL, &module);
    free(adapted);
    return module;
}

static VkPipeline compile(VkDevice device, VkPipelineLayout layout, bool has_full_subgroups,
                          char *line)
{
    VkSpecializationMapEntry entries[MAX_CONSTANTS];
    uint32_t values[MAX_CONSTANTS], count = 0;
    for (; *line != '\t'; count++) {
        const char *start = line;
        uint32_t value = (uint32_t)strtoul(start, &line, 10);
        if (line == start || count == MAX_CONSTANTS)
            fail(start, "is not constants, a tab and a file");
        values[count] = value;
        entries[count] =
            (VkSpecializationMapEntry){count, count * (uint32_t)sizeof value, sizeof value};
    }
    line[strcspn(line, "\n")] = '\0';
    const VkSpecializationInfo constants = {count, entries, count * sizeof *values, values};
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .flags = has_full_subgroups
                               ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT
                               : 0,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = load_module(device, line + 1),
                  .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = layout};
    VkPipeline pipeline;
    MUST(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline);
    vkDestroyShaderModule(device, info.stage.module, NULL);
    return pipeline;
}

static void print_statistics(VkDevice device, VkPipeline pipeline)
{
    PFN_vkGetPipelineExecutableStatisticsKHR get_statistics =
        (PFN_vkGetPipelineExecutableStatisticsKHR)vkGetDeviceProcAddr(
            device, "vkGetPipelineExecutableStatisticsKHR");
    const VkPipelineExecutableInfoKHR executable = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = pipeline};
    VkPipelineExecutableStatisticKHR statistics[MAX_STATISTICS];
    uint32_t count = get_statistics ? MAX_STATISTICS : 0;
    for (uint32_t i = 0; i < count; i++)
        statistics[i] = (VkPipelineExecutableStatisticKHR){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    if (get_statistics)
        MUST(get_statistics, device, &executable, &count, statistics);
    for (uint32_t i = 0; i < count; i++)
        if (statistics[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
            printf("%s=%" PRIu64 "\t", statistics[i].name, statistics[i].value.u64);
    putchar('\n');
}

int main(int argc, char **argv)
{
    (void)argv;
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ); /* a crash then shows which shader caused it */
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    VkInstance instance;
    MUST(vkCreateInstance, &info, NULL, &instance);
    VkDevice device = open_device(instance);
    VkDescriptorSetLayout set;
    VkPipelineLayout layout = create_layout(device, &set);
    for (char line[8192]; fgets(line, sizeof line, stdin);) {
        VkPipeline pipeline = compile(device, layout, argc > 1, line);
        print_statistics(device, pipeline);
        vkDestroyPipeline(device, pipeline, NULL);
    }
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyDescriptorSetLayout(device, set, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return EXIT_SUCCESS;
}
