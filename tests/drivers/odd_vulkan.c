#include "odd_vulkan.h"

#include "backend/vulkan/instance.h"
#include "backend/vulkan/spirv.h"

static struct VolkDeviceTable real;
static PFN_vkGetPhysicalDeviceProperties real_properties;
static PFN_vkGetPhysicalDeviceProperties2 real_details;
static Oddities current;

Oddities *oddities(void)
{
    return &current;
}

static VKAPI_ATTR void VKAPI_CALL get_properties(VkPhysicalDevice physical,
                                                 VkPhysicalDeviceProperties *properties)
{
    real_properties(physical, properties);
    properties->limits.maxPerStageDescriptorStorageBuffers = 12;
}

static VKAPI_ATTR void VKAPI_CALL get_details(VkPhysicalDevice physical,
                                              VkPhysicalDeviceProperties2 *chain)
{
    real_details(physical, chain);
    for (VkBaseOutStructure *link = chain->pNext; link; link = link->pNext)
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
            ((VkPhysicalDeviceDriverProperties *)link)->driverID = VK_DRIVER_ID_MESA_PANVK;
}

static VKAPI_ATTR void VKAPI_CALL record_barrier(
    VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
    VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *barriers, uint32_t buffer_count,
    const VkBufferMemoryBarrier *buffers, uint32_t image_count, const VkImageMemoryBarrier *images)
{
    if (!current.drops_barriers)
        real.vkCmdPipelineBarrier(commands, from, to, flags, count, barriers, buffer_count, buffers,
                                  image_count, images);
}

/* A kernel that shuffles must take no notice of LocalInvocationId, which says nothing of subgroups.
 */
static VKAPI_ATTR VkResult VKAPI_CALL create_module(VkDevice device,
                                                    const VkShaderModuleCreateInfo *info,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkShaderModule *module)
{
    enum {
        BUILT_IN = 11,
        LOCAL_INVOCATION_ID = 27,
        GLOBAL_INVOCATION_ID = 28
    };
    uint32_t *words = (uint32_t *)info->pCode, *end = words + info->codeSize / sizeof *words;
    for (uint32_t *in = words + HEADER_WORDS; current.spoils_local_ids && in < end;
         in += length_of(in)) {
        if (opcode_of(in) == OP_DECORATE && in[2] == BUILT_IN && in[3] == LOCAL_INVOCATION_ID) {
            in[3] = GLOBAL_INVOCATION_ID;
            current.spoiled_modules++;
        }
    }
    for (uint32_t *in = words + HEADER_WORDS; in < end; in += length_of(in)) {
        if (opcode_of(in) == OP_LOOP_MERGE && in[3] == 1) {
            bool is_tested = opcode_of(in + length_of(in)) == OP_BRANCH_CONDITIONAL;
            current.loops_tested_in_header += is_tested;
            current.other_unrolled_loops += !is_tested;
        }
    }
    return real.vkCreateShaderModule(device, info, allocator, module);
}

/* clang-format off */
void __real_volkLoadDeviceTable(struct VolkDeviceTable *table, VkDevice device);
void __wrap_volkLoadDeviceTable(struct VolkDeviceTable *table, VkDevice device);
void __real_volkLoadInstanceOnly(VkInstance instance);
void __wrap_volkLoadInstanceOnly(VkInstance instance);
/* clang-format on */

void __wrap_volkLoadDeviceTable(struct VolkDeviceTable *table, VkDevice device)
{
    __real_volkLoadDeviceTable(table, device);
    real = *table;
    table->vkCmdPipelineBarrier = record_barrier;
    table->vkCreateShaderModule = create_module;
}

void __wrap_volkLoadInstanceOnly(VkInstance instance)
{
    __real_volkLoadInstanceOnly(instance);
    real_properties = vkGetPhysicalDeviceProperties;
    vkGetPhysicalDeviceProperties = get_properties;
    real_details = vkGetPhysicalDeviceProperties2;
    vkGetPhysicalDeviceProperties2 = get_details;
}
