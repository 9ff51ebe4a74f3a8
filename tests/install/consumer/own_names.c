/* An application with its own Vulkan, through the loader or through volk, and with functions named
 * as some inside polyop are. Linked with the static library, each side must get its own. */
#ifdef OWN_VOLK
#include <volk.c>
#else
#include <vulkan/vulkan.h>
#endif

#include <polyop/polyop.h>
#include <stdio.h>

#if __has_include(<acl/acl.h>)
#error "Ascend's headers are on the path of a program that did not ask for them"
#endif

static int own_calls;

#define OWN_FUNCTION(name)                                                                         \
    void name(void);                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        own_calls++;                                                                               \
    }
OWN_FUNCTION(pool_allocate)
OWN_FUNCTION(mutex_lock)
OWN_FUNCTION(error_set)

static bool polyop_computes(void)
{
    float values[] = {-1, 2};
    Tensor x = NULL, y = NULL;
    bool failed =
        polyop_tensor_create(NULL, TYPE_FLOAT32, (Shape){.ndim = 1, .dims = {2}}, values, &x) ||
        op_relu_forward(x, &y) || polyop_tensor_read(y, values, sizeof values);
    if (failed)
        fprintf(stderr, "%s\n", polyop_last_error());
    polyop_tensor_release(x);
    polyop_tensor_release(y);
    return !failed && values[0] == 0 && values[1] == 2;
}

int main(void)
{
#ifdef OWN_VOLK
    if (volkInitialize() != VK_SUCCESS)
        return 1;
#endif
    VkInstanceCreateInfo description = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    VkInstance instance;
    if (vkCreateInstance(&description, NULL, &instance) != VK_SUCCESS)
        return 1;
#ifdef OWN_VOLK
    volkLoadInstance(instance);
#endif
    bool computes = polyop_computes();
    uint32_t devices = 0;
    vkEnumeratePhysicalDevices(instance, &devices, NULL);
    vkDestroyInstance(instance, NULL);
    pool_allocate();
    printf("computes %d, sees devices %d, own calls %d\n", computes, devices > 0, own_calls);
    return 0;
}
