#include "interop.h"

#include <polyop/vulkan.h>
#include <vulkan/vulkan.h>

extern PolyopVulkanContext gpu; /* the camera's */

static int locks, depth, lookups;

static void lock(void *counter)
{
    ++*(int *)counter;
    depth++;
}

static void unlock(void *counter)
{
    (void)counter;
    depth--;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL look_up(VkInstance instance, const char *name)
{
    lookups++;
    return vkGetInstanceProcAddr(instance, name);
}

START_TEST(the_applications_loader_lock_and_features_are_used)
{
    PolyopDevice *first = NULL, *device = NULL;
    assert_ok(camera.open(NULL, &first));
    PolyopVulkanContext context = gpu;
    context.get_instance_proc_addr = (void (*)(void))look_up;
    context.lock_queue = lock;
    context.unlock_queue = unlock;
    context.queue_user_data = &locks;
    assert_ok(polyop_device_from_vulkan(&context, NULL, &device));
    ck_assert_int_gt(lookups, 0);
    ck_assert(!properties_of(device).float64);

    assert_ok(polyop_scope_begin());
    Tensor x = tensor_on(device, TYPE_FLOAT16, "3", 1, 2, 3), sum = NULL;
    assert_ok(polyop_add(x, x, &sum));
    assert_values(sum, "3", 2, 4, 6);
    ck_assert(locks > 0 && depth == 0);
    assert_ok(polyop_scope_end());

    int lookups_before = lookups;
    polyop_device_close(open_device(test_options())); /* polyop's own instance works beside it */
    ck_assert_int_eq(lookups, lookups_before);

    PolyopDevice *unused = NULL;
    context.unlock_queue = NULL;
    assert_fails(polyop_device_from_vulkan(&context, NULL, &unused), STATUS_INVALID_ARGUMENT,
                 "unlock_queue");
    context = gpu;
    context.queue_family = 77;
    assert_fails(polyop_device_from_vulkan(&context, NULL, &unused), STATUS_INVALID_ARGUMENT, "77");
    context.queue = NULL;
    assert_fails(polyop_device_from_vulkan(&context, NULL, &unused), STATUS_INVALID_ARGUMENT,
                 "context->queue is NULL");
    assert_fails(polyop_device_from_vulkan(NULL, NULL, &unused), STATUS_INVALID_ARGUMENT,
                 "context");
    polyop_device_close(device);
    polyop_device_close(first);
    camera.close();
}
END_TEST

void add_handle_tests(TCase *tests)
{
    tcase_add_test(tests, the_applications_loader_lock_and_features_are_used);
}
