/* Softmax: the standard's examples, the extremes, and the errors. */
#include "support.h"

#include <limits.h>

START_TEST(annex_a_examples)
{
    Tensor x = tensor_of("2x3", 0, 2.2, 3.5, 1, 2, 3), y = NULL;
    assert_ok(op_softmax_forward(x, -1, &y));
    assert_near(y, 1e-6, "2x3", 0.02318009, 0.20920065, 0.76761926, 0.09003057, 0.24472847,
                0.66524095);
    assert_ok(op_log_softmax_forward(x, 1, &y)); /* printed with axis 0 */
    assert_near(y, 1e-6, "2x3", -3.76446156, -1.56446144, -0.26446142, -2.40760599, -1.40760597,
                -0.40760597);
}
END_TEST

START_TEST(extreme_rows_give_what_pytorch_gives)
{
    Tensor x = tensor_of("6x2", -200, -200, -INFINITY, 3, -INFINITY, -INFINITY, INFINITY, 0, NAN, 0,
                         3e38, 3e38);
    Tensor y = NULL;
    assert_ok(op_softmax_forward(x, 1, &y));
    assert_near(y, 1e-7, "6x2", 0.5, 0.5, 0, 1, NAN, NAN, NAN, NAN, NAN, NAN, 0.5, 0.5);
    assert_ok(op_log_softmax_forward(x, 1, &y));
    double half = log(0.5);
    assert_near(y, 1e-6, "6x2", half, half, -INFINITY, 0, NAN, NAN, NAN, NAN, NAN, NAN, half, half);
}
END_TEST

START_TEST(integers_give_float32)
{
    const DataType types[] = {TYPE_UINT8, TYPE_INT64};
    for (int i = 0; i < LENGTH(types); i++) {
        Tensor y = NULL;
        assert_ok(op_softmax_forward(typed_tensor(types[i], "3", 101, 102, 103), 0, &y));
        ck_assert_int_eq(polyop_tensor_dtype(y), TYPE_FLOAT32);
        assert_near(y, 1e-6, "3", 0.09003057, 0.24472847, 0.66524095);
    }
}
END_TEST

START_TEST(a_short_line_takes_one_launch_and_a_million_take_few)
{
    Tensor rows = tensor_of("3x10", 1), long_row = tensor_of("1048576", 1), y = NULL;
    uint64_t launches = kernels_of(test_device()).launches;
    assert_ok(op_softmax_forward(rows, -1, &y));
    ck_assert_uint_eq(kernels_of(test_device()).launches - launches, 1);
    assert_ok(op_softmax_forward(long_row, -1, &y));
    ck_assert_uint_le(kernels_of(test_device()).launches - launches, 5);
    assert_near(y, 1e-12, "1048576", 0x1p-20);
}
END_TEST

START_TEST(errors)
{
    Tensor x = tensor_of("2x3x1", 1), y = NULL;
    assert_fails(op_softmax_forward(NULL, 0, &y), STATUS_UNINITIALIZED_OBJECT, "x is NULL");
    assert_fails(op_softmax_forward(x, 0, NULL), STATUS_INVALID_ARGUMENT, "y is NULL");
    assert_fails(op_softmax_forward(x, 3, &y), STATUS_OUT_OF_RANGE, "axis is 3");
    assert_fails(op_log_softmax_forward(x, INT_MIN, &y), STATUS_OUT_OF_RANGE, "-3 to 2");
    assert_fails(op_softmax_forward(typed_tensor(TYPE_BOOL, "2", 1), 0, &y), STATUS_TYPE_MISMATCH,
                 "bool");
    assert_fails(op_softmax_backward(x, x, -4, &y), STATUS_OUT_OF_RANGE, "axis is -4");
    assert_fails(op_softmax_backward(NULL, x, 0, &y), STATUS_UNINITIALIZED_OBJECT, "grad_out");
    assert_fails(op_log_softmax_backward(typed_tensor(TYPE_FLOAT16, "2x3x1", 1), x, 0, &y),
                 STATUS_TYPE_MISMATCH, "float16");
    assert_fails(op_softmax_backward(tensor_of("2x3", 1), x, 0, &y), STATUS_DIMENSIONS_MISMATCH,
                 "[2,3]");
    assert_fails(op_softmax_backward(channels_last(x), x, 0, &y), STATUS_INVALID_ARGUMENT,
                 "layout");
    ck_assert_ptr_null(y);
}
END_TEST

START_TEST(a_near_certain_class_keeps_its_logarithm)
{
    Tensor x = tensor_of("1x3", -18, 0, -18), y = NULL, middle = NULL;
    assert_ok(op_log_softmax_forward(x, 1, &y));
    assert_ok(polyop_slice(y, (int[]){1}, 1, (int64_t[]){1}, (int64_t[]){2}, NULL, &middle));
    assert_near(middle, 1e-12, "1x1", -2 * exp(-18));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_near_certain_class_keeps_its_logarithm);
    tcase_add_test(tests, annex_a_examples);
    tcase_add_test(tests, extreme_rows_give_what_pytorch_gives);
    tcase_add_test(tests, integers_give_float32);
    tcase_add_test(tests, a_short_line_takes_one_launch_and_a_million_take_few);
    tcase_add_test(tests, errors);
}
