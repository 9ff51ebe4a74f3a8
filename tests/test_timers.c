/* What polyop_kernel_stats counts. How long kernels take is no test's business, only that it adds
 * up. */
#include "support.h"

START_TEST(timers_add_up_over_more_kernels_than_are_kept)
{
    PolyopDeviceOptions options = test_options();
    options.timers = true;
    PolyopDevice *device = open_device(options);
    Tensor a = tensor_on(device, TYPE_FLOAT32, "3x5", 1),
           b = tensor_on(device, TYPE_FLOAT32, "5x7", 2), c = NULL;
    PolyopKernelStats stats = kernels_of(device);
    ck_assert(stats.kernel_seconds == 0 && stats.multiply_adds == 0 && stats.operand_bytes == 0);

    assert_ok(polyop_matmul(a, b, false, false, &c));
    stats = kernels_of(device);
    ck_assert(stats.kernel_seconds > 0);
    ck_assert_uint_eq(stats.multiply_adds, 3 * 5 * 7);
    ck_assert_uint_eq(stats.operand_bytes, (15 + 35 + 21) * sizeof(float));

    assert_ok(polyop_batch_begin(device));
    for (int i = 0; i < 300; i++)
        assert_ok(polyop_matmul(a, b, false, false, &c));
    assert_ok(polyop_batch_end(device));
    assert_values(c, "3x7", 10);
    double seconds = kernels_of(device).kernel_seconds;
    ck_assert(seconds > stats.kernel_seconds && kernels_of(device).kernel_seconds == seconds);
    polyop_device_close(device);
}
END_TEST

START_TEST(without_timers_there_is_no_time)
{
    Tensor x = tensor_of("3", 1), y = NULL;
    assert_ok(polyop_add(x, x, &y));
    ck_assert(kernels_of(test_device()).kernel_seconds == 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, timers_add_up_over_more_kernels_than_are_kept);
    tcase_add_test(tests, without_timers_there_is_no_time);
}
