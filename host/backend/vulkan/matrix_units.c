#include "backend/vulkan/matrix_units.h"

#include <string.h>

/* The extensions' numbers and types, as Vulkan's registry has them. */
enum {
    STRUCTURE_TYPE_FEATURES = 1000506000,
    STRUCTURE_TYPE_SHAPE = 1000506001,
    STRUCTURE_TYPE_BFLOAT16_FEATURES = 1000141000,
    STRUCTURE_TYPE_TEAM_FEATURES = 1000593000,
    STRUCTURE_TYPE_TEAM_SHAPE = 1000593001,
    STRUCTURE_TYPE_TEAM_LIMITS = 1000593002,
    COMPONENT_FLOAT16 = 0,
    COMPONENT_FLOAT32 = 1,
    COMPONENT_INT8 = 3,
    COMPONENT_INT32 = 5,
    COMPONENT_BFLOAT16 = 1000141000,
    SCOPE_WORKGROUP = 2,
    SCOPE_SUBGROUP = 3,
    FIRST_RELEASE = VK_MAKE_API_VERSION(0, 1, 3, 255),
    TEAM_RELEASE = VK_MAKE_API_VERSION(0, 1, 3, 300),
    BFLOAT16_RELEASE = VK_MAKE_API_VERSION(0, 1, 4, 311)
};

/* Places in NewFeatures. */
enum {
    HAS_MATRICES = 0,
    HAS_BFLOAT16_TYPE = 0,
    HAS_BFLOAT16_MATRICES = 2,
    HAS_WORKGROUP_SCOPE = 0,
    HAS_FLEXIBLE_DIMENSIONS = 1,
    HAS_TENSOR_ADDRESSING = 5
};

enum {
    MAX_SHAPES = 256,
    MAX_LAYERS = 64,
    TEAM = 256
};

typedef struct {
    uint32_t sType;
    void *pNext;
    uint32_t m, n, k, a_type, b_type, c_type, result_type;
    VkBool32 saturates;
    uint32_t scope;
    uint32_t team;
} TeamShape; /* its sides may be any multiples of those */

typedef struct {
    uint32_t sType;
    void *pNext;
    uint32_t m, n, k, a_type, b_type, c_type, result_type;
    VkBool32 saturates;
    uint32_t scope;
} MatrixShape;

typedef VkResult(VKAPI_PTR *GetShapes)(VkPhysicalDevice, uint32_t *count, void *shapes);

static void *add_features(MatrixFeatures *features, const char *extension, uint32_t type, void *own,
                          void *next)
{
    const VkBaseOutStructure link = {(VkStructureType)type, next};
    features->extensions[features->extension_count++] = extension;
    return memcpy(own, &link, sizeof link);
}

/* Once the memory model is on, other kernels' atomics need its device scope. */
void *vulkan_matrix_features(const MatrixSupport *wanted, MatrixFeatures *features, void *next)
{
    *features = (MatrixFeatures){
        .matrices.has = {[HAS_MATRICES] = VK_TRUE},
        .team_matrices.has = {[HAS_WORKGROUP_SCOPE] = VK_TRUE,
                              [HAS_FLEXIBLE_DIMENSIONS] = VK_TRUE,
                              [HAS_TENSOR_ADDRESSING] = VK_TRUE},
        .bfloat16.has = {[HAS_BFLOAT16_TYPE] = VK_TRUE, [HAS_BFLOAT16_MATRICES] = VK_TRUE},
        .memory_model = {.vulkanMemoryModel = VK_TRUE, .vulkanMemoryModelDeviceScope = VK_TRUE},
        .group_size_by_id.maintenance4 = VK_TRUE,
        .narrow = {.shaderFloat16 = wanted->float16.m != 0, .shaderInt8 = wanted->int8.m != 0}};
    if (!wanted->float16.m && !wanted->bfloat16.m && !wanted->int8.m)
        return next;
    next = add_features(features, "VK_KHR_cooperative_matrix", STRUCTURE_TYPE_FEATURES,
                        &features->matrices, next);
    next = add_features(features, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
                        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
                        &features->memory_model, next);
    next = add_features(features, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
                        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
                        &features->narrow, next);
    if (wanted->bfloat16.m)
        next = add_features(features, "VK_KHR_shader_bfloat16", STRUCTURE_TYPE_BFLOAT16_FEATURES,
                            &features->bfloat16, next);
    if (!wanted->team)
        return next;
    next = add_features(features, VK_KHR_MAINTENANCE_4_EXTENSION_NAME,
                        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES,
                        &features->group_size_by_id, next);
    return add_features(features, "VK_NV_cooperative_matrix2", STRUCTURE_TYPE_TEAM_FEATURES,
                        &features->team_matrices, next);
}

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    const VkExtensionProperties *extensions;
    uint32_t extension_count;
} Offer;

static bool has_features(const Offer *offer, MatrixSupport wanted)
{
    MatrixFeatures has;
    VkPhysicalDeviceFeatures2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                       .pNext = vulkan_matrix_features(&wanted, &has, NULL)};
    for (uint32_t i = 0; i < has.extension_count; i++)
        if (!vulkan_has_extension(offer->extensions, offer->extension_count, has.extensions[i]))
            return false;
    vkGetPhysicalDeviceFeatures2(offer->physical, &chain);
    /* What was not asked for is as it was. */
    const VkBool32 *team = has.team_matrices.has;
    return has.matrices.has[HAS_MATRICES] && has.memory_model.vulkanMemoryModel &&
           has.memory_model.vulkanMemoryModelDeviceScope &&
           (has.narrow.shaderFloat16 || !wanted.float16.m) &&
           (has.narrow.shaderInt8 || !wanted.int8.m) && has.bfloat16.has[HAS_BFLOAT16_TYPE] &&
           has.bfloat16.has[HAS_BFLOAT16_MATRICES] && team[HAS_WORKGROUP_SCOPE] &&
           team[HAS_FLEXIBLE_DIMENSIONS] && team[HAS_TENSOR_ADDRESSING];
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

#define MULTIPLIES(shape, operands, sums)                                                          \
    ((shape)->a_type == (operands) && (shape)->b_type == (operands) &&                             \
     (shape)->c_type == (sums) && (shape)->result_type == (sums) && !(shape)->saturates)

static MatrixUnits largest_units(const Offer *offer, uint32_t operands, uint32_t sums)
{
    GetShapes get_shapes = (GetShapes)vkGetInstanceProcAddr(
        offer->instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    MatrixUnits best = {0};
    MatrixShape shapes[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = (MatrixShape){.sType = STRUCTURE_TYPE_SHAPE};
    if (!get_shapes || get_shapes(offer->physical, &count, shapes) < VK_SUCCESS)
        return best;
    for (const MatrixShape *shape = shapes; shape < shapes + count; shape++)
        if (MULTIPLIES(shape, operands, sums) && shape->scope == SCOPE_SUBGROUP &&
            suits_side(shape->m) && suits_side(shape->n) && suits_side(shape->k) &&
            shape->m * shape->n * shape->k > best.m * best.n * best.k)
            best = (MatrixUnits){shape->m, shape->n, shape->k, subgroup_size(offer->physical)};
    return best;
}

static void find_team(const Offer *offer, MatrixSupport *support)
{
    GetShapes get_shapes = (GetShapes)vkGetInstanceProcAddr(
        offer->instance, "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV");
    struct {
        uint32_t sType;
        void *pNext;
        uint32_t max_team, max_side, reserved_shared_bytes;
    } limits = {.sType = STRUCTURE_TYPE_TEAM_LIMITS};
    VkPhysicalDeviceProperties2 chain = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         .pNext = &limits};
    vkGetPhysicalDeviceProperties2(offer->physical, &chain);
    TeamShape shapes[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = (TeamShape){.sType = STRUCTURE_TYPE_TEAM_SHAPE};
    if (chain.properties.apiVersion < VK_API_VERSION_1_3 || !get_shapes ||
        get_shapes(offer->physical, &count, shapes) < VK_SUCCESS)
        return;
    for (const TeamShape *shape = shapes; shape < shapes + count; shape++) {
        if (MULTIPLIES(shape, COMPONENT_FLOAT16, COMPONENT_FLOAT32) &&
            shape->scope == SCOPE_WORKGROUP && shape->team == TEAM && limits.max_team >= TEAM &&
            64 % shape->m == 0 && 64 % shape->n == 0 && 32 % shape->k == 0) {
            support->team = TEAM;
            support->reserved_shared_bytes = limits.reserved_shared_bytes;
        }
    }
}

MatrixSupport vulkan_matrix_support(VkInstance instance, VkPhysicalDevice physical,
                                    const VkExtensionProperties *extensions,
                                    uint32_t extension_count)
{
    const Offer offer = {instance, physical, extensions, extension_count};
    MatrixSupport support = {0};
    if (has_features(&offer, (MatrixSupport){.float16.m = 1}))
        support.float16 = largest_units(&offer, COMPONENT_FLOAT16, COMPONENT_FLOAT32);
    if (has_features(&offer, (MatrixSupport){.bfloat16.m = 1}))
        support.bfloat16 = largest_units(&offer, COMPONENT_BFLOAT16, COMPONENT_FLOAT32);
    if (has_features(&offer, (MatrixSupport){.int8.m = 1}))
        support.int8 = largest_units(&offer, COMPONENT_INT8, COMPONENT_INT32);
    if (support.float16.m && has_features(&offer, (MatrixSupport){.float16.m = 1, .team = TEAM}))
        find_team(&offer, &support);
    return support;
}

static uint32_t layer_version(void)
{
    VkLayerProperties layers[MAX_LAYERS];
    uint32_t count = MAX_LAYERS;
    if (vkEnumerateInstanceLayerProperties(&count, layers) < VK_SUCCESS)
        return 0;
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(layers[i].layerName, VULKAN_VALIDATION_LAYER) == 0)
            return layers[i].specVersion;
    return 0;
}

void vulkan_matrices_for_layer(MatrixSupport *support)
{
    uint32_t version = layer_version();
    if (version < BFLOAT16_RELEASE)
        support->bfloat16 = (MatrixUnits){0};
    if (version < TEAM_RELEASE)
        support->team = 0;
    if (version < FIRST_RELEASE)
        *support = (MatrixSupport){0};
}
