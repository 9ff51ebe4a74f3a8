/* Packed weights are kept between calls, and never outlive the values that they came from. */
#include "support.h"

static PolyopDevice *cpu_shaped_device(uint64_t budget)
{
    PolyopDeviceOptions options = test_options();
    options.kernels = POLYOP_KERNELS_CPU;
    options.memory_budget = budget;
    return open_device(options);
}

/* Returns how many launches it took. */
static uint64_t check_linear(Tensor x, Tensor weight, double expected)
{
    PolyopDevice *device = polyop_tensor_device(x);
    uint64_t before = kernels_of(device).launches;
    Tensor y = NULL;
    assert_ok(polyop_linear_forward(x, weight, NULL, &y));
    assert_values(y, "96x32", expected);
    polyop_tensor_release(y);
    return kernels_of(device).launches - before;
}

START_TEST(a_weight_is_packed_twice_and_again_after_each_write)
{
    PolyopDevice *device = cpu_shaped_device(0);
    Tensor x = tensor_on(device, TYPE_FLOAT32, "96x64", 1), view = NULL;
    Tensor weight = tensor_on(device, TYPE_FLOAT32, "32x64", 1),
           twos = tensor_on(device, TYPE_FLOAT32, "2048", 2);
    assert_ok(polyop_tensor_reshape(weight, shape_parse("2048"), &view));
    uint64_t bytes = memory_of(device).bytes_in_use, launches = check_linear(x, weight, 64);
    ck_assert_uint_eq(memory_of(device).bytes_in_use, bytes);
    ck_assert_uint_eq(check_linear(x, weight, 64), launches);
    ck_assert_uint_eq(check_linear(x, weight, 64), launches - 1);

    assert_ok(polyop_tensor_copy(twos, view));
    ck_assert_uint_eq(memory_of(device).bytes_in_use, bytes);
    for (int i = 0; i < 3; i++)
        check_linear(x, weight, 128);
    PolyopOptimizerOptions sgd = {.struct_size = sizeof sgd, .learning_rate = 2};
    assert_ok(polyop_optimizer_step(view, twos, NULL, 0, 1, &sgd));
    for (int i = 0; i < 3; i++)
        check_linear(x, weight, -128);
    assert_ok(polyop_memory_trim(device));
    ck_assert_uint_eq(memory_of(device).bytes_in_use, bytes);
    polyop_device_close(device);
}
END_TEST

START_TEST(kept_weights_give_way_to_tensors)
{
    PolyopDevice *device = cpu_shaped_device(1 << 20);
    Tensor x = tensor_on(device, TYPE_FLOAT32, "96x1024", 1), large = NULL;
    Tensor weight = tensor_on(device, TYPE_FLOAT32, "32x1024", 1);
    for (int i = 0; i < 3; i++)
        check_linear(x, weight, 1024);
    ck_assert_uint_eq(memory_of(device).bytes_in_use, (96 + 32 + 32) * 4096);
    assert_ok(polyop_tensor_create(device, TYPE_FLOAT32, shape_parse("128x1024"), NULL, &large));
    polyop_tensor_release(large);
    check_linear(x, weight, 1024);
    polyop_device_close(device);
}
END_TEST

static Tensor filter_of(PolyopDevice *device, int64_t outputs, double value)
{
    Shape shape = {.ndim = 3, .dims = {outputs, 4, 128}, .layout = LAYOUT_CHANNELS_LAST};
    return make_tensor(device, TYPE_FLOAT32, shape, &value, 1);
}

/* How many more bytes are in use after three convolutions, each of which sums `expected`. */
static uint64_t kept_by_convolving(Tensor x, Tensor filter, const char *shape, double expected)
{
    PolyopDevice *device = polyop_tensor_device(x);
    uint64_t before = memory_of(device).bytes_in_use;
    for (int i = 0; i < 3; i++) {
        Tensor y = NULL;
        assert_ok(polyop_conv_forward(x, filter, NULL, NULL, &y));
        assert_values(y, shape, expected);
        polyop_tensor_release(y);
    }
    return memory_of(device).bytes_in_use - before;
}

START_TEST(a_large_model_keeps_only_small_weights_unless_allowed)
{
    bool is_allowed = _i;
    PolyopDevice *device = cpu_shaped_device(0);
    Tensor x = channels_last(tensor_on(device, TYPE_FLOAT32, "1x6x128", 1)), y = NULL;
    Tensor small = filter_of(device, 32, 1), medium = filter_of(device, 128, 2),
           large = filter_of(device, 16384, 3);
    if (is_allowed)
        assert_ok(polyop_tensor_allow_packing(medium));
    assert_ok(polyop_conv_forward(x, large, NULL, NULL, &y));
    ck_assert_uint_eq(kept_by_convolving(x, small, "1x3x32", 512), 64 << 10);
    uint64_t kept = kept_by_convolving(x, medium, "1x3x128", 1024);
    ck_assert_uint_eq(kept, is_allowed ? 256 << 10 : 0);
    polyop_tensor_release(large);
    ck_assert_uint_eq(kept + kept_by_convolving(x, medium, "1x3x128", 1024), 256 << 10);
    polyop_device_close(device);
}
END_TEST

START_TEST(a_weight_that_may_be_packed_gives_the_same_from_its_first_call)
{
    PolyopDevice *device = cpu_shaped_device(0);
    Tensor x = tensor_on(device, TYPE_FLOAT32, "96x2051", 1),
           weight = tensor_on(device, TYPE_FLOAT32, "32x2051", 2);
    assert_ok(polyop_tensor_allow_packing(weight));
    uint64_t bytes = memory_of(device).bytes_in_use;
    for (int i = 0; i < 3; i++)
        check_linear(x, weight, 4102);
    ck_assert_uint_ge(memory_of(device).bytes_in_use, bytes + polyop_tensor_bytes(weight));
    assert_fails(polyop_tensor_allow_packing(NULL), STATUS_UNINITIALIZED_OBJECT, "tensor");
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_weight_is_packed_twice_and_again_after_each_write);
    tcase_add_test(tests, kept_weights_give_way_to_tensors);
    tcase_add_test(tests, a_weight_that_may_be_packed_gives_the_same_from_its_first_call);
    tcase_add_loop_test(tests, a_large_model_keeps_only_small_weights_unless_allowed, 0, 2);
}
