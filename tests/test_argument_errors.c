/* What arithmetic, matrix products and reductions refuse. No failed call may write its output. */
#include "support.h"

START_TEST(arithmetic_refuses_bad_operands)
{
    Tensor x = tensor_of("2x3x5", 1), whole = typed_tensor(TYPE_INT32, "5", 1), out = x;
    assert_fails(polyop_add(NULL, x, &out), STATUS_UNINITIALIZED_OBJECT, "polyop_add");
    assert_fails(polyop_add(x, x, NULL), STATUS_INVALID_ARGUMENT, "polyop_add");
    assert_fails(polyop_sub(x, typed_tensor(TYPE_FLOAT16, "5", 1), &out), STATUS_TYPE_MISMATCH,
                 "polyop_sub", "float16");
    assert_fails(polyop_mul(whole, whole, &out), STATUS_TYPE_MISMATCH, "polyop_mul", "int32");
    assert_fails(polyop_div(x, tensor_of("17", 1), &out), STATUS_DIMENSIONS_MISMATCH, "polyop_div",
                 "17");
    ck_assert_int_ne(polyop_add(x, channels_last(x), &out), STATUS_SUCCESS);
    assert_contains(polyop_last_error(), "layout");
    assert_fails(polyop_mul_backward(tensor_of("17", 1), x, x, &out, &out),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_mul_backward", "17");
    ck_assert_ptr_eq(out, x);
    assert_values(x, "2x3x5", 1);
}
END_TEST

START_TEST(products_refuse_bad_operands)
{
    Tensor x = tensor_of("3x2x5", 1), weight = tensor_of("4x5", 1), out = x;
    assert_fails(polyop_matmul(x, NULL, false, false, &out), STATUS_UNINITIALIZED_OBJECT,
                 "polyop_matmul");
    assert_fails(polyop_matmul(x, typed_tensor(TYPE_BFLOAT16, "5x2", 1), false, false, &out),
                 STATUS_TYPE_MISMATCH, "polyop_matmul", "bfloat16");
    assert_fails(polyop_matmul(x, tensor_of("17x2", 1), false, false, &out),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_matmul", "17");
    assert_fails(polyop_matmul(x, tensor_of("19x5x2", 1), false, false, &out),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_matmul", "19");
    assert_fails(polyop_matmul(x, tensor_of("", 1), false, false, &out), STATUS_DIMENSIONS_MISMATCH,
                 "polyop_matmul");
    assert_fails(polyop_linear_forward(x, weight, tensor_of("17", 1), &out),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_linear_forward", "17");
    assert_fails(polyop_linear_backward(tensor_of("3x2x17", 1), x, weight, &out, &out, &out),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_linear_backward", "17");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(reductions_refuse_bad_axes)
{
    Tensor x = tensor_of("2x3", 1), out = x;
    assert_fails(polyop_sum(NULL, NULL, 0, false, &out), STATUS_UNINITIALIZED_OBJECT, "polyop_sum");
    assert_fails(polyop_sum(x, (int[]){17}, 1, false, &out), STATUS_INVALID_ARGUMENT, "17");
    assert_fails(polyop_mean(x, (int[]){-3}, 1, false, &out), STATUS_INVALID_ARGUMENT,
                 "polyop_mean", "-3");
    assert_fails(polyop_sum(x, (int[]){1, -1}, 2, false, &out), STATUS_INVALID_ARGUMENT,
                 "polyop_sum");
    assert_fails(polyop_max(tensor_of("2x0", 0), (int[]){1}, 1, false, &out),
                 STATUS_INVALID_ARGUMENT, "polyop_max");
    assert_fails(polyop_sum_backward(tensor_of("17", 1), x, (int[]){1}, 1, &out),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_sum_backward", "17");
    ck_assert_ptr_eq(out, x);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, arithmetic_refuses_bad_operands);
    tcase_add_test(tests, products_refuse_bad_operands);
    tcase_add_test(tests, reductions_refuse_bad_axes);
}
