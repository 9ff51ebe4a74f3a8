/* The standard's pooling examples, the rules that PyTorch sets, and what pooling refuses. */
#include "support.h"

#include <limits.h>

#define INTS(...) (const int[]){__VA_ARGS__}, LENGTH(((const int[]){__VA_ARGS__}))
#define NONE NULL, 0

START_TEST(the_standards_window_examples)
{
    Tensor y;
    assert_ok(op_pool1d_forward(tensor_of("1x3x6", 1, 2, 3, 4, 5, 6), "max", INTS(2), INTS(2),
                                INTS(0), INTS(0), false, true, false, &y));
    assert_values(y, "1x3x3", 2, 4, 6);
    assert_ok(op_pool2d_forward(tensor_of("3x3", 1, 1, 1, 2, 2, 2, 3, 3, 3), "max", INTS(2, 2),
                                INTS(1, 1), INTS(0, 0), INTS(0, 0), false, true, false, &y));
    assert_values(y, "2x2", 2, 2, 3, 3);
}
END_TEST

START_TEST(the_standards_adaptive_examples)
{
    Tensor y;
    assert_ok(
        op_adaptive_pool1d_forward(tensor_of("1x3x6", 1, 2, 3, 4, 5, 6), "max", (int[]){3}, &y));
    assert_values(y, "1x3x3", 2, 4, 6);
    assert_ok(
        op_adaptive_pool2d_forward(tensor_of("1x3x3x4", 1, 2, 3, 4), "max", (int[]){2, 2}, &y));
    assert_values(y, "1x3x2x2", 2, 4);
    Tensor x = tensor_of("1x3x2x2x2", 0.18808374, 0.02505297, 0.54680401, 0.59056723, 0.89189357,
                         0.78992540, 0.12694182, 0.90172297, 0.62920904, 0.23778178, 0.43813652,
                         0.13374270, 0.59860146, 0.12039188, 0.46718234, 0.84129763, 0.84327465,
                         0.81297994, 0.47787419, 0.86686862, 0.83672047, 0.54137236, 0.90560102,
                         0.99288368);
    assert_ok(op_adaptive_pool3d_forward(x, "max", (int[]){1, 1, 1}, &y));
    assert_near(y, 1e-7, "1x3x1x1x1", 0.90172297, 0.84129763, 0.99288368);
}
END_TEST

START_TEST(defaults_and_the_adaptive_flag)
{
    Tensor x = tensor_of("5", 1, 2, 3, 4, 6), y;
    assert_ok(op_pool1d_forward(x, "AVG", INTS(2, 2), NONE, NONE, NONE, false, true, false, &y));
    assert_near(y, 1e-6, "4", 1.5, 2.5, 3.5, 5);
    assert_ok(op_pool1d_forward(x, "Max", INTS(2), INTS(0), INTS(9), NONE, true, true, true, &y));
    assert_values(y, "2", 3, 6);
    assert_ok(op_pool1d_backward(y, x, "avg", INTS(2), NONE, NONE, NONE, false, true, true, &y));
    assert_near(y, 1e-6, "5", 1, 1, 3, 2, 2);
}
END_TEST

START_TEST(averages_count_padding_but_not_the_overhang)
{
    Tensor x = tensor_of("4", 6), y;
    assert_ok(op_pool1d_forward(x, "avg", INTS(3), INTS(2), INTS(1), NONE, true, false, false, &y));
    assert_near(y, 1e-5, "3", 4, 6, 3);
    assert_ok(op_pool1d_forward(x, "avg", INTS(3), INTS(2), INTS(1), NONE, true, true, false, &y));
    assert_near(y, 1e-5, "3", 6);
    /* A third window would start in the padding. */
    assert_ok(op_pool1d_forward(tensor_of("3", 6), "avg", INTS(2), INTS(2), INTS(1), NONE, true,
                                false, false, &y));
    assert_near(y, 1e-5, "2", 3, 6);
}
END_TEST

START_TEST(the_first_maximum_or_the_last_nan_takes_the_gradient)
{
    Tensor x = tensor_of("8", -INFINITY, -INFINITY, 1, 5, 5, NAN, 9, NAN), grad;
    assert_ok(op_pool1d_backward(tensor_of("3", 1, 2, 3), x, "max", INTS(3), INTS(3), INTS(1, 0),
                                 NONE, false, true, false, &grad));
    assert_values(grad, "8", 1, 0, 0, 2, 0, 0, 0, 3);
}
END_TEST

START_TEST(the_largest_settings_do_not_overflow)
{
    Tensor x = tensor_of("3", 1, 5, 3), y;
    assert_ok(
        op_pool1d_forward(x, "max", INTS(2), INTS(INT_MAX), NONE, NONE, true, true, false, &y));
    assert_values(y, "1", 5);
    assert_ok(op_pool1d_forward(x, "avg", INTS(2000000001), NONE, INTS(1000000000), NONE, false,
                                true, false, &y));
    assert_near(y, 1e-6, "3", 3);
    assert_ok(op_pool1d_backward(y, x, "max", INTS(2000000001), NONE, INTS(1000000000), NONE, false,
                                 true, false, &y));
    assert_near(y, 1e-5, "3", 0, 9, 0);
    assert_fails(op_pool1d_forward(x, "max", INTS(INT_MAX), NONE, INTS(INT_MAX / 2), NONE, false,
                                   true, false, &y),
                 STATUS_NOT_SUPPORTED, "limit");
    assert_fails(op_pool1d_forward(x, "max", INTS(INT_MAX), NONE, NONE, INTS(INT_MAX), false, true,
                                   false, &y),
                 STATUS_INVALID_ARGUMENT, "must fit");
    assert_fails(op_adaptive_pool3d_forward(tensor_of("1x1x1", 1), "avg",
                                            (int[]){INT_MAX, INT_MAX, INT_MAX}, &y),
                 STATUS_INVALID_ARGUMENT, "too large");
}
END_TEST

/* Sizes too dear for the conformance cases, which run in every type and layout. */

static const double *values_of(Arena *arena, Tensor tensor)
{
    Array *array = NULL;
    assert_ok(array_download(arena, tensor, &array));
    return array->values;
}

/* Ones, but for a 2 at `peak` and another at the end. */
static Tensor two_peaks(Arena *arena, DataType dtype, const char *shape, int64_t peak)
{
    Array *array = array_new(arena, dtype, shape_parse(shape));
    for (int64_t i = 0; i < array->count; i++)
        array->values[i] = i == peak || i == array->count - 1 ? 2 : 1;
    Tensor tensor = NULL;
    assert_ok(array_upload(array, test_device(), &tensor));
    return tensor;
}

static void assert_only(Arena *arena, Tensor tensor, int64_t index, double value)
{
    const double *values = values_of(arena, tensor);
    int64_t nonzero = 0;
    for (int64_t i = 0, count = polyop_tensor_count(tensor); i < count; i++)
        nonzero += values[i] != 0;
    ck_assert_int_eq(nonzero, 1);
    ck_assert_double_eq(values[index], value);
}

START_TEST(a_float16_window_of_a_million)
{
    Arena arena = {0};
    const int one[] = {1, 1};
    Tensor x = two_peaks(&arena, TYPE_FLOAT16, "1x1x1024x1024", 777777), y, grad;
    assert_ok(op_adaptive_pool2d_forward(x, "avg", one, &y));
    assert_values(y, "1x1x1x1", 1);
    assert_ok(op_adaptive_pool2d_forward(x, "max", one, &y));
    assert_values(y, "1x1x1x1", 2);
    y = typed_tensor(TYPE_FLOAT16, "1x1x1x1", 1024);
    assert_ok(op_adaptive_pool2d_backward(y, x, "avg", one, &grad));
    assert_values(grad, "1x1x1024x1024", 1.0 / 1024);
    assert_ok(op_adaptive_pool2d_backward(y, x, "max", one, &grad));
    assert_only(&arena, grad, 777777, 1024);
    arena_release(&arena, NULL);
}
END_TEST

START_TEST(overlapping_windows_longer_than_any_loop)
{
    Arena arena = {0};
    Tensor x = two_peaks(&arena, TYPE_FLOAT32, "200002", 150001), y;
    assert_ok(op_pool1d_forward(x, "avg", INTS(200000), NONE, NONE, NONE, false, true, false, &y));
    assert_near(y, 1e-6, "3", 1.000005, 1.000005, 1.00001);
    assert_ok(op_pool1d_backward(tensor_of("3", 1, 2, 4), x, "max", INTS(200000), NONE, NONE, NONE,
                                 false, true, false, &y));
    assert_only(&arena, y, 150001, 7);
    arena_release(&arena, NULL);
}
END_TEST

START_TEST(more_windows_on_one_element_than_any_loop)
{
    Tensor x = tensor_of("2", 3, 4), y;
    assert_ok(op_adaptive_pool1d_backward(tensor_of("140001", 1), x, "max", (int[]){140001}, &y));
    assert_values(y, "2", 70000, 70001);
}
END_TEST

/* Each window holds elements i and i + 1, where i times the output's length passes 2^32. */
START_TEST(adaptive_bounds_need_more_than_32_bits)
{
    Arena arena = {0};
    Tensor x = two_peaks(&arena, TYPE_FLOAT32, "70001", 69000), y;
    assert_ok(op_adaptive_pool1d_backward(tensor_of("70000", 1), x, "max", (int[]){70000}, &y));
    const double *grad = values_of(&arena, y);
    for (int i = 68990; i <= 70000; i++)
        ck_assert_double_eq(grad[i], i == 68999 || i == 69999 ? 0 : i == 69000 ? 2 : 1);
    arena_release(&arena, NULL);
}
END_TEST

static Status pool_2x2(Tensor x, const char *mode, Tensor *y)
{
    return op_pool2d_forward(x, mode, INTS(2), NONE, NONE, NONE, false, true, false, y);
}

START_TEST(bad_tensors_are_refused)
{
    Tensor x = tensor_of("1x2x4x4", 1), out = x;
    assert_fails(pool_2x2(NULL, "max", &out), STATUS_UNINITIALIZED_OBJECT, "op_pool2d_forward");
    assert_fails(pool_2x2(x, "max", NULL), STATUS_INVALID_ARGUMENT, "output");
    assert_fails(pool_2x2(typed_tensor(TYPE_INT32, "4x4", 1), "max", &out), STATUS_TYPE_MISMATCH,
                 "int32");
    assert_fails(pool_2x2(tensor_of("4", 1), "max", &out), STATUS_INVALID_ARGUMENT, "rank");
    assert_fails(pool_2x2(tensor_of("1x1x1x4x4", 1), "max", &out), STATUS_INVALID_ARGUMENT, "rank");
    assert_fails(pool_2x2(tensor_of("2x0x4", 1), "max", &out), STATUS_INVALID_ARGUMENT, "empty");

    const int size[] = {2, 2};
    Tensor grad = tensor_of("1x2x2x2", 1);
    assert_fails(op_adaptive_pool2d_backward(NULL, x, "avg", size, &out),
                 STATUS_UNINITIALIZED_OBJECT, "grad_out");
    assert_fails(op_adaptive_pool2d_backward(grad, NULL, "avg", size, &out),
                 STATUS_UNINITIALIZED_OBJECT, "input");
    assert_fails(
        op_adaptive_pool2d_backward(typed_tensor(TYPE_FLOAT16, "1x2x2x2", 1), x, "avg", size, &out),
        STATUS_TYPE_MISMATCH, "float16");
    assert_fails(op_adaptive_pool2d_backward(x, x, "avg", size, &out), STATUS_INVALID_ARGUMENT,
                 "[1,2,2,2]");
    assert_fails(op_adaptive_pool2d_backward(channels_last(grad), x, "avg", size, &out),
                 STATUS_INVALID_ARGUMENT, "layout");
    assert_fails(op_adaptive_pool2d_backward(grad, x, "avg", size, NULL), STATUS_INVALID_ARGUMENT,
                 "grad_in");
    ck_assert_ptr_eq(out, x);
}
END_TEST

#define assert_refused(word, ...)                                                                  \
    assert_fails(op_pool2d_forward(x, "max", __VA_ARGS__, false, true, false, &out),               \
                 STATUS_INVALID_ARGUMENT, word)

START_TEST(bad_settings_are_refused)
{
    Tensor x = tensor_of("1x2x4x4", 1), out = x;
    assert_fails(pool_2x2(x, "min", &out), STATUS_INVALID_ARGUMENT, "min", "max, avg");
    assert_fails(pool_2x2(x, NULL, &out), STATUS_INVALID_ARGUMENT, "mode");
    assert_refused("ksize", NONE, NONE, NONE, NONE);
    assert_refused("ksize", INTS(2, 0), NONE, NONE, NONE);
    assert_refused("ksize", INTS(2, 2, 2), NONE, NONE, NONE);
    assert_refused("stride", INTS(2), INTS(0), NONE, NONE);
    assert_refused("padding", INTS(2), NONE, INTS(-1), NONE);
    assert_refused("padding", INTS(3), NONE, INTS(2), NONE);
    assert_refused("padding", INTS(2), NONE, INTS(0, 0, 2, 0), NONE);
    assert_refused("dilation", INTS(2), NONE, NONE, INTS(-1));
    assert_refused("must fit", INTS(5), NONE, NONE, NONE);
    assert_refused("must fit", INTS(2), NONE, NONE, INTS(4));
    assert_fails(op_adaptive_pool2d_forward(x, "max", NULL, &out), STATUS_INVALID_ARGUMENT,
                 "output_size");
    assert_fails(op_adaptive_pool2d_forward(x, "max", (int[]){2, -1}, &out),
                 STATUS_INVALID_ARGUMENT, "output_size[1]");
    ck_assert_ptr_eq(out, x);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_standards_window_examples);
    tcase_add_test(tests, the_standards_adaptive_examples);
    tcase_add_test(tests, defaults_and_the_adaptive_flag);
    tcase_add_test(tests, averages_count_padding_but_not_the_overhang);
    tcase_add_test(tests, the_first_maximum_or_the_last_nan_takes_the_gradient);
    tcase_add_test(tests, the_largest_settings_do_not_overflow);
    tcase_add_test(tests, a_float16_window_of_a_million);
    tcase_add_test(tests, overlapping_windows_longer_than_any_loop);
    tcase_add_test(tests, more_windows_on_one_element_than_any_loop);
    tcase_add_test(tests, adaptive_bounds_need_more_than_32_bits);
    tcase_add_test(tests, bad_tensors_are_refused);
    tcase_add_test(tests, bad_settings_are_refused);
}
