#include "backend/vulkan/matrix_units.h"

#include <string.h>

#ifdef POLYOP_COOPERATIVE_MATRICES
static const bool has_kernel = true;
#else
static const bool has_kernel = false;
#endif

/* The extension's numbers and types, as Vulkan's registry has them. */
enum {
    STRUCTURE_TYPE_FEATURES = 1000506000,
    STRUCTURE_TYPE_SHAPE = 1000506001,
    COMPONENT_FLOAT16 = 0,
    COMPONENT_FLOAT32 = 1,
    SCOPE_SUBGROUP = 3,
    FIRST_RELEASE = VK_MAKE_API_VERSION(0, 1, 3, 255),
    MAX_SHAPES = 128,
    MAX_LAYERS = 64
};

typedef struct {
    uint32_t sType;
    void *pNext;
    uint32_t m, n, k, a_type, b_type, c_type, result_type;
    VkBool32 saturates;
    uint32_t scope;
} MatrixShape;

typedef VkResult(VKAPI_PTR *GetShapes)(VkPhysicalDevice, uint32_t *count, MatrixShape *shapes);

const char *const vulkan_matrix_extensions[MATRIX_EXTENSION_COUNT] = {
    "VK_KHR_cooperative_matrix", VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
    VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME};

/* Once the memory model is on, other kernels' atomics need its device scope. */
void *vulkan_matrix_features(MatrixFeatures *features, void *next)
{
    *features = (MatrixFeatures){
        .matrices = {(VkStructureType)STRUCTURE_TYPE_FEATURES, &features->memory_model,
                     .cooperativeMatrix = VK_TRUE},
        .memory_model = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
                         &features->float16, .vulkanMemoryModel = VK_TRUE,
                         .vulkanMemoryModelDeviceScope = VK_TRUE},
        .float16 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, next,
                    .shaderFloat16 = VK_TRUE}};
    return &features->matrices;
}

static bool has_features(VkPhysicalDevice physical)
{
    MatrixFeatures has;
    VkPhysicalDeviceFeatures2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                       .pNext = vulkan_matrix_features(&has, NULL)};
    vkGetPhysicalDeviceFeatures2(physical, &chain);
    return has.matrices.cooperativeMatrix && has.memory_model.vulkanMemoryModel &&
           has.memory_model.vulkanMemoryModelDeviceScope && has.float16.shaderFloat16;
}

static uint32_t subgroup_size(VkPhysicalDevice physical)
{
    VkPhysicalDeviceSubgroupProperties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         .pNext = &subgroups};
    vkGetPhysicalDeviceProperties2(physical, &chain);
    return subgroups.subgroupSize;
}

/* A matrix has to start on a whole 16 bytes, whichever way it lies. */
static bool suits_side(uint32_t side)
{
    return side == 8 || side == 16 || side == 32;
}

static bool suits(const MatrixShape *shape)
{
    return shape->a_type == COMPONENT_FLOAT16 && shape->b_type == COMPONENT_FLOAT16 &&
           shape->c_type == COMPONENT_FLOAT32 && shape->result_type == COMPONENT_FLOAT32 &&
           !shape->saturates && shape->scope == SCOPE_SUBGROUP && suits_side(shape->m) &&
           suits_side(shape->n) && suits_side(shape->k);
}

MatrixUnits vulkan_matrix_units(VkInstance instance, VkPhysicalDevice physical,
                                const VkExtensionProperties *extensions, uint32_t extension_count)
{
    MatrixUnits best = {0};
    bool offered = has_kernel;
    for (int i = 0; i < MATRIX_EXTENSION_COUNT; i++)
        offered &= vulkan_has_extension(extensions, extension_count, vulkan_matrix_extensions[i]);
    if (!offered || !has_features(physical))
        return best;
    GetShapes get_shapes = (GetShapes)vkGetInstanceProcAddr(
        instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    MatrixShape shapes[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = (MatrixShape){.sType = STRUCTURE_TYPE_SHAPE};
    if (!get_shapes || get_shapes(physical, &count, shapes) < VK_SUCCESS)
        return best;
    for (const MatrixShape *shape = shapes; shape < shapes + count; shape++)
        if (suits(shape) && shape->m * shape->n * shape->k > best.m * best.n * best.k)
            best = (MatrixUnits){shape->m, shape->n, shape->k, subgroup_size(physical)};
    return best;
}

bool vulkan_layer_knows_matrices(void)
{
    VkLayerProperties layers[MAX_LAYERS];
    uint32_t count = MAX_LAYERS;
    if (vkEnumerateInstanceLayerProperties(&count, layers) < VK_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(layers[i].layerName, VULKAN_VALIDATION_LAYER) == 0)
            return layers[i].specVersion >= FIRST_RELEASE;
    return false;
}
