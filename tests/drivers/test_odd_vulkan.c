#include "odd_vulkan.h"
#include "support.h"

#include <string.h>

START_TEST(validation_sees_a_missing_barrier_between_kernels)
{
    PolyopDeviceOptions options = test_options();
    options.log_level = POLYOP_LOG_OFF;
    PolyopDevice *device = open_device(options);
    Tensor x = tensor_on(device, TYPE_FLOAT32, "4", 1, -2), y = NULL, z = NULL;
    oddities()->drops_barriers = _i;
    assert_ok(polyop_batch_begin(device));
    assert_ok(op_relu_forward(x, &y));
    Status second = op_relu_forward(y, &z);
    oddities()->drops_barriers = false;
    Status end = polyop_batch_end(device);
    if (_i)
        assert_fails(second ? second : end, STATUS_INTERNAL_ERROR, "READ_AFTER_WRITE",
                     "vkCmdDispatch");
    else
        assert_values(z, "4", 1, 0);
    polyop_device_close(device);
}
END_TEST

START_TEST(teams_are_numbered_by_their_subgroups)
{
    PolyopDevice *device = open_device(test_options());
    Tensor x = tensor_on(device, TYPE_FLOAT32, "60x100", 1, 2, 3), y = NULL;
    oddities()->spoils_local_ids = true;
    assert_ok(polyop_sum(x, (int[]){1}, 1, false, &y));
    oddities()->spoils_local_ids = false;
    ck_assert_int_gt(oddities()->spoiled_modules, 0);
    assert_values(y, "60", 199, 200, 201);
    polyop_device_close(device);
}
END_TEST

/* The first case of each operator whose name begins so. */
static void run_operators(const char *prefix)
{
    int run = 0;
    for (const Family *const *family = catalog_families; *family; family++) {
        for (int i = 0; i < (*family)->operator_count; i++) {
            if (strncmp((*family)->operators[i].name, prefix, strlen(prefix)) != 0)
                continue;
            CaseKey key =
                catalog_key(&(*family)->operators[i], TYPE_FLOAT32, LAYOUT_CHANNELS_FIRST, 0);
            Outcome outcome = catalog_run(&key, 0, test_device());
            ck_assert_msg(outcome.verdict == VERDICT_PASS, "%s", outcome.message);
            run++;
        }
    }
    ck_assert_int_gt(run, 0);
}

START_TEST(twelve_storage_buffers_are_enough)
{
    ck_assert_uint_eq(properties_of(test_device()).max_bindings, 12);
    ck_assert(properties_of(test_device()).special_values);
    run_operators("lstm_"); /* its kernels have the most buffers */
}
END_TEST

START_TEST(panvk_gets_loops_that_it_can_unroll)
{
    run_operators("conv2d_");
    run_operators("attention");
    run_operators("layer_norm_");
    ck_assert_int_eq(oddities()->loops_tested_in_header, 0);
    ck_assert_int_gt(oddities()->other_unrolled_loops, 20);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, validation_sees_a_missing_barrier_between_kernels, 0, 2);
    tcase_add_test(tests, teams_are_numbered_by_their_subgroups);
    tcase_add_test(tests, twelve_storage_buffers_are_enough);
    tcase_add_test(tests, panvk_gets_loops_that_it_can_unroll);
}
