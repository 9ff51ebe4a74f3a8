/* Stand-ins in volk's tables of Vulkan functions. The validation layer finds leaked objects. Every
 * device of a test has the same layers and driver, so one table of real functions serves. */
#include "backend/vulkan/instance.h"
#include "faults.h"

static struct VolkDeviceTable real;
static PFN_vkCreateDevice real_create_device;

static VkResult fault_result(void)
{
    return fault_is_loss() ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

#define LIST(...) __VA_ARGS__

#define PLAIN(name, site, parameters, arguments)                                                   \
    static VKAPI_ATTR VkResult VKAPI_CALL faulty_##name(LIST parameters)                           \
    {                                                                                              \
        return fault_strikes(site, #name) ? fault_result() : real.name(LIST arguments);            \
    }

#define CREATE(name, info, type)                                                                   \
    PLAIN(name, SITE_DRIVER,                                                                       \
          (VkDevice a, const info *b, const VkAllocationCallbacks *c, type(*d)), (a, b, c, d))

/* clang-format off */
#define FUNCTIONS(PLAIN, CREATE) \
    CREATE(vkAllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory) \
    CREATE(vkCreateBuffer, VkBufferCreateInfo, VkBuffer) \
    CREATE(vkCreateCommandPool, VkCommandPoolCreateInfo, VkCommandPool) \
    CREATE(vkCreateDescriptorPool, VkDescriptorPoolCreateInfo, VkDescriptorPool) \
    CREATE(vkCreateDescriptorSetLayout, VkDescriptorSetLayoutCreateInfo, VkDescriptorSetLayout) \
    CREATE(vkCreateFence, VkFenceCreateInfo, VkFence) \
    CREATE(vkCreatePipelineCache, VkPipelineCacheCreateInfo, VkPipelineCache) \
    CREATE(vkCreatePipelineLayout, VkPipelineLayoutCreateInfo, VkPipelineLayout) \
    CREATE(vkCreateShaderModule, VkShaderModuleCreateInfo, VkShaderModule) \
    PLAIN(vkCreateComputePipelines, SITE_DRIVER, (VkDevice a, VkPipelineCache b, uint32_t c, \
          const VkComputePipelineCreateInfo *d, const VkAllocationCallbacks *e, VkPipeline *f), \
          (a, b, c, d, e, f)) \
    PLAIN(vkGetPipelineCacheData, SITE_DRIVER, (VkDevice a, VkPipelineCache b, size_t *c, void *d), \
          (a, b, c, d)) \
    PLAIN(vkAllocateCommandBuffers, SITE_DRIVER, (VkDevice a, const VkCommandBufferAllocateInfo *b, \
          VkCommandBuffer *c), (a, b, c)) \
    PLAIN(vkAllocateDescriptorSets, SITE_DRIVER, (VkDevice a, const VkDescriptorSetAllocateInfo *b, \
          VkDescriptorSet *c), (a, b, c)) \
    PLAIN(vkBindBufferMemory, SITE_DRIVER, (VkDevice a, VkBuffer b, VkDeviceMemory c, \
          VkDeviceSize d), (a, b, c, d)) \
    PLAIN(vkMapMemory, SITE_DRIVER, (VkDevice a, VkDeviceMemory b, VkDeviceSize c, VkDeviceSize d, \
          VkMemoryMapFlags e, void **f), (a, b, c, d, e, f)) \
    PLAIN(vkResetCommandPool, SITE_DRIVER, (VkDevice a, VkCommandPool b, VkCommandPoolResetFlags c), \
          (a, b, c)) \
    PLAIN(vkBeginCommandBuffer, SITE_DRIVER, (VkCommandBuffer a, const VkCommandBufferBeginInfo *b), \
          (a, b)) \
    PLAIN(vkEndCommandBuffer, SITE_RECORDING, (VkCommandBuffer a), (a)) \
    PLAIN(vkQueueSubmit, SITE_SUBMISSION, (VkQueue a, uint32_t b, const VkSubmitInfo *c, VkFence d), \
          (a, b, c, d)) \
    PLAIN(vkWaitForFences, SITE_SUBMISSION, (VkDevice a, uint32_t b, const VkFence *c, VkBool32 d, \
          uint64_t e), (a, b, c, d, e)) \
    PLAIN(vkResetFences, SITE_SUBMISSION, (VkDevice a, uint32_t b, const VkFence *c), (a, b, c))

FUNCTIONS(PLAIN, CREATE)

void __real_volkLoadDeviceTable(struct VolkDeviceTable *table, VkDevice device);
void __wrap_volkLoadDeviceTable(struct VolkDeviceTable *table, VkDevice device);
void __real_volkLoadInstanceOnly(VkInstance instance);
void __wrap_volkLoadInstanceOnly(VkInstance instance);
/* clang-format on */

void __wrap_volkLoadDeviceTable(struct VolkDeviceTable *table, VkDevice device)
{
    __real_volkLoadDeviceTable(table, device);
    real = *table;
#define INSTALL(name, ...) table->name = faulty_##name;
    FUNCTIONS(INSTALL, INSTALL)
}

static VKAPI_ATTR VkResult VKAPI_CALL faulty_create_device(VkPhysicalDevice physical,
                                                           const VkDeviceCreateInfo *info,
                                                           const VkAllocationCallbacks *allocator,
                                                           VkDevice *device)
{
    return fault_strikes(SITE_DRIVER, "vkCreateDevice")
               ? fault_result()
               : real_create_device(physical, info, allocator, device);
}

void __wrap_volkLoadInstanceOnly(VkInstance instance)
{
    __real_volkLoadInstanceOnly(instance);
    real_create_device = vkCreateDevice;
    vkCreateDevice = faulty_create_device;
}
