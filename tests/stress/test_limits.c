/* Shapes at and past the limits, on the mock, where a tensor of any size is free. */
#include "mock_backend.h"
#include "support.h"

static PolyopDevice *device;

static Tensor typed(DataType dtype, const char *shape)
{
    if (!device) {
        PolyopDeviceOptions options = test_options();
        options.selector = MOCK_CPU;
        device = open_device(options);
    }
    Tensor tensor = NULL;
    assert_ok(polyop_tensor_create(device, dtype, shape_parse(shape), NULL, &tensor));
    mock_queue.commands = 0;
    return tensor;
}

static Tensor of(const char *shape)
{
    return typed(TYPE_FLOAT32, shape);
}

/* At once: nothing has been enqueued since the operands were made. */
#define assert_refused(call, status, ...)                                                          \
    do {                                                                                           \
        assert_fails(call, status, __VA_ARGS__);                                                   \
        ck_assert_uint_eq(mock_queue.commands, 0);                                                 \
    } while (0)
#define assert_too_large(call) assert_refused(call, STATUS_NOT_SUPPORTED, "2147483647")

#define INTS(...) (const int[]){__VA_ARGS__}, LENGTH(((const int[]){__VA_ARGS__}))

START_TEST(results_of_too_many_elements_are_refused)
{
    Tensor y = NULL;
    assert_too_large(polyop_add(of("65536x1"), of("32768"), &y));
    assert_too_large(polyop_matmul(of("65536x1"), of("1x32768"), false, false, &y));
    assert_too_large(polyop_linear_forward(of("65536x1"), of("32768x1"), NULL, &y));
    assert_too_large(op_one_hot(typed(TYPE_INT64, "65536"), 32768, &y));
    assert_too_large(polyop_gather(of("1x32768"), typed(TYPE_INT64, "65536"), 0, &y));
    assert_too_large(polyop_pad(of("1"), INTS(INT32_MAX, INT32_MAX), "constant", 0, &y));
    Tensor halves[] = {of("1073741824"), of("1073741824")};
    assert_too_large(polyop_concat(halves, 2, 0, &y));
    Tensor table = of("1x32768");
    assert_too_large(op_embedding_forward(typed(TYPE_INT64, "65536"), &table, -1, -1, false, &y));
    assert_too_large(op_conv2d_forward(of("1x1x256x256"), of("32768x1x1x1"), INTS(1, 1), INTS(0, 0),
                                       INTS(1, 1), 1, &y));
    assert_too_large(op_conv1d_transpose_forward(of("1x1x65537"), of("1x1x1"), INTS(32768), INTS(0),
                                                 INTS(1), 1, &y));
    assert_too_large(
        op_adaptive_pool2d_forward(of("1x1x2x2"), "max", (const int[]){65536, 32768}, &y));
    assert_too_large(op_affine_grid(of("1x2x3"), shape_parse("1x1x32768x32768"), &y));
    ck_assert_ptr_null(y);
}
END_TEST

START_TEST(the_largest_tensor_is_accepted)
{
    Tensor x = typed(TYPE_FLOAT16, "2147483647"), y = NULL;
    assert_ok(op_relu_forward(x, &y));
    assert_ok(polyop_sum(x, NULL, 0, false, &y));
    assert_ok(op_softmax_forward(x, 0, &y));
}
END_TEST

START_TEST(more_than_a_device_allocates_at_once_is_refused)
{
    PolyopDeviceOptions options = test_options();
    options.selector = MOCK_PHONE;
    PolyopDevice *phone = open_device(options);
    Tensor y = NULL;
    mock_queue.commands = 0;
    assert_refused(polyop_fill(phone, TYPE_FLOAT32, shape_parse("268435457"), 1, &y),
                   STATUS_ALLOC_FAILED, "at most 1073741824");
    polyop_device_close(phone);
}
END_TEST

START_TEST(a_filter_of_too_many_phases_is_refused)
{
    Tensor y = NULL;
    assert_refused(op_conv1d_transpose_forward(of("1x1x1"), of("1x1x268435456"), INTS(1 << 28),
                                               INTS(1), INTS(1), 1, &y),
                   STATUS_NOT_SUPPORTED, "phases", "65536");
    assert_refused(op_conv2d_transpose_forward(of("1x1x1x1"), of("1x1x257x256"), INTS(257, 256),
                                               INTS(1, 1), INTS(1, 1), 1, &y),
                   STATUS_NOT_SUPPORTED, "phases", "65536");
}
END_TEST

/* The arrays are empty, so the address sanitizer objects to any look at them. */
START_TEST(no_layer_is_read_from_a_network_of_none)
{
    Tensor storage[1] = {NULL}, *none = storage + 1, y = NULL;
    assert_refused(op_rnn_backward(of("1x1x1x1"), none, none, none, none, none, NULL, 0, false,
                                   "tanh", none, NULL, NULL, NULL, NULL, NULL, &y),
                   STATUS_INVALID_ARGUMENT, "num_layers is 0", "1024");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_filter_of_too_many_phases_is_refused);
    tcase_add_test(tests, no_layer_is_read_from_a_network_of_none);
    tcase_add_test(tests, results_of_too_many_elements_are_refused);
    tcase_add_test(tests, the_largest_tensor_is_accepted);
    tcase_add_test(tests, more_than_a_device_allocates_at_once_is_refused);
}
