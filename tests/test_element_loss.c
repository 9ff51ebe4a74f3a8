/* The element-wise losses, cross-entropy and label smoothing: the standard's examples, with integer
 * targets where they show them, and the errors. */
#include "support.h"

#include <float.h>

#define integers_of(shape, ...) typed_tensor(TYPE_INT32, shape, __VA_ARGS__)

START_TEST(annex_a_examples)
{
    Tensor p = tensor_of("3", 0.1, 0.2, 0.7), one_hot = integers_of("3", 0, 0, 1);
    Tensor weight = tensor_of("3", 1), loss = NULL;
    assert_ok(op_l1_loss_forward(p, one_hot, "sum", &loss));
    assert_near(loss, 1e-6, "", 0.6);
    assert_ok(op_mse_loss_forward(p, one_hot, "sum", &loss));
    assert_near(loss, 1e-6, "", 0.14);
    assert_ok(op_cross_entropy_forward(p, one_hot, &weight, "sum", &loss));
    assert_near(loss, 1e-6, "", 0.356674944);
    assert_ok(op_smooth_l1_loss_forward(tensor_of("3", 1, 0.5, 0.7), tensor_of("3", 0.5, 1, 2),
                                        "none", &loss));
    assert_near(loss, 1e-6, "3", 0.125, 0.125, 0.8);
    assert_ok(op_kldiv_loss_forward(tensor_of("2x3", 0.3, 0.1, -0.5, 1.5, -3, 1.5),
                                    tensor_of("2x3", 0.35, -0.1, 0.8, -2, 0, 1.5), "none", &loss));
    assert_near(loss, 5e-5, "2x3", -0.4724, 0, 0.2215, 0, 0, -1.6418);
    assert_ok(op_soft_margin_loss_forward(tensor_of("2x2", 0.2, -0.5, -1, 0),
                                          tensor_of("2x2", 1, 1, 1, -1), "none", &loss));
    assert_near(loss, 5e-5, "2x2", 0.5981, 0.9741, 1.3133, 0.6931);
    assert_ok(op_margin_ranking_loss_forward(tensor_of("2x2", 1, 2, 3, 4),
                                             tensor_of("2x2", 2, 1, 2, 4),
                                             integers_of("2x2", 1, -1, -1, -1), 0, "none", &loss));
    assert_values(loss, "2x2", 1, 1, 1, 0);
}
END_TEST

START_TEST(either_ranking_gradient_may_be_left_out)
{
    Tensor first = tensor_of("3", 1, 2, 4), second = tensor_of("3", 2, 1, 4);
    Tensor target = integers_of("3", 1), g = tensor_of("", 6), gradient = NULL;
    assert_ok(op_margin_ranking_loss_backward(g, first, second, target, 0, NULL, &gradient, NULL));
    assert_near(gradient, 1e-6, "3", -2, 0, -2);
    assert_ok(op_margin_ranking_loss_backward(g, first, second, target, 0, NULL, NULL, &gradient));
    assert_near(gradient, 1e-6, "3", 2, 0, 2);
    assert_ok(op_margin_ranking_loss_backward(g, first, second, target, 0, NULL, NULL, NULL));
}
END_TEST

START_TEST(a_probability_of_zero_stays_finite)
{
    Tensor p = tensor_of("3", 0, 0, 1), one_hot = integers_of("3", 1, 0, 0), result = NULL;
    assert_ok(op_cross_entropy_forward(p, one_hot, NULL, "none", &result));
    assert_near(result, 2e-5, "", -log((double)FLT_MIN));
    assert_ok(op_cross_entropy_backward(tensor_of("", 8), p, one_hot, NULL, "mean", &result));
    assert_values(result, "3", -FLT_MAX, 0, 0);
}
END_TEST

START_TEST(a_long_sum_loses_no_element)
{
    Tensor loss = NULL;
    assert_ok(op_l1_loss_forward(tensor_of("3000001", 1), integers_of("3000001", 3), "sum", &loss));
    assert_values(loss, "", 6000002);
}
END_TEST

START_TEST(smoothing_gives_the_type_asked_for)
{
    Tensor label = integers_of("2x4", 0, 1, 0, 0), output = NULL;
    assert_ok(op_label_smooth(label, NULL, 0.5f, TYPE_FLOAT16, &output));
    ck_assert_int_eq(polyop_tensor_dtype(output), TYPE_FLOAT16);
    assert_values(output, "2x4", 0.125, 0.625, 0.125, 0.125);
}
END_TEST

START_TEST(loss_errors)
{
    Tensor x = tensor_of("2x3x1", 0.5), halves = typed_tensor(TYPE_FLOAT16, "2x3x1", 1);
    Tensor two = tensor_of("2", 1), g = tensor_of("", 1), out = NULL;
    assert_fails(op_l1_loss_forward(NULL, x, NULL, &out), STATUS_UNINITIALIZED_OBJECT, "input");
    assert_fails(op_cross_entropy_forward(NULL, x, NULL, NULL, &out), STATUS_UNINITIALIZED_OBJECT,
                 "input");
    assert_fails(op_mse_loss_forward(x, NULL, NULL, &out), STATUS_UNINITIALIZED_OBJECT, "target");
    assert_fails(op_kldiv_loss_backward(NULL, x, x, NULL, &out), STATUS_UNINITIALIZED_OBJECT,
                 "grad_loss");
    assert_fails(op_margin_ranking_loss_forward(x, NULL, x, 0, NULL, &out),
                 STATUS_UNINITIALIZED_OBJECT, "input2");
    assert_fails(op_l1_loss_forward(integers_of("2x3x1", 1), x, NULL, &out), STATUS_TYPE_MISMATCH,
                 "input is int32");
    assert_fails(op_smooth_l1_loss_forward(x, halves, NULL, &out), STATUS_TYPE_MISMATCH,
                 "target is float16");
    assert_fails(op_soft_margin_loss_backward(halves, x, x, "none", &out), STATUS_TYPE_MISMATCH,
                 "grad_loss is float16");
    assert_fails(op_margin_ranking_loss_forward(x, halves, x, 0, NULL, &out), STATUS_TYPE_MISMATCH,
                 "input2 is float16");
    assert_fails(op_cross_entropy_forward(x, x, &halves, NULL, &out), STATUS_TYPE_MISMATCH,
                 "weight is float16");
    assert_fails(op_mse_loss_forward(x, two, NULL, &out), STATUS_DIMENSIONS_MISMATCH,
                 "target is [2]");
    assert_fails(op_mse_loss_backward(x, x, x, "mean", &out), STATUS_DIMENSIONS_MISMATCH,
                 "grad_loss is [2,3,1]");
    assert_fails(op_margin_ranking_loss_forward(x, two, x, 0, NULL, &out),
                 STATUS_DIMENSIONS_MISMATCH, "input2 is [2]");
    assert_fails(op_cross_entropy_forward(x, x, &two, NULL, &out), STATUS_DIMENSIONS_MISMATCH,
                 "weight is [2]");
    assert_fails(op_cross_entropy_forward(g, g, NULL, NULL, &out), STATUS_DIMENSIONS_MISMATCH,
                 "rank");
    assert_fails(op_cross_entropy_backward(x, x, x, NULL, "none", &out), STATUS_DIMENSIONS_MISMATCH,
                 "[2,1]");
    assert_fails(op_l1_loss_forward(x, channels_last(x), NULL, &out), STATUS_INVALID_ARGUMENT,
                 "layout");
    assert_fails(op_kldiv_loss_forward(x, x, "batchmean", &out), STATUS_INVALID_ARGUMENT,
                 "none, mean, sum");
    assert_fails(op_log_loss_forward(x, x, -1, NULL, &out), STATUS_INVALID_ARGUMENT,
                 "epsilon is -1");
    assert_fails(op_log_loss_backward(g, x, x, NAN, NULL, &out), STATUS_INVALID_ARGUMENT,
                 "epsilon");
    assert_fails(op_margin_ranking_loss_forward(x, x, x, NAN, NULL, &out), STATUS_INVALID_ARGUMENT,
                 "margin");
    assert_fails(op_l1_loss_forward(x, x, NULL, NULL), STATUS_INVALID_ARGUMENT, "loss is NULL");
    assert_fails(op_l1_loss_backward(g, x, x, NULL, NULL), STATUS_INVALID_ARGUMENT,
                 "grad_in is NULL");
    ck_assert_ptr_null(out);
}
END_TEST

START_TEST(smoothing_errors)
{
    Tensor label = tensor_of("2x3", 1), out = NULL;
    assert_fails(op_label_smooth(NULL, NULL, 0, TYPE_FLOAT32, &out), STATUS_UNINITIALIZED_OBJECT,
                 "label");
    assert_fails(op_label_smooth(label, NULL, 0, TYPE_INT32, &out), STATUS_TYPE_MISMATCH,
                 "dtype is int32");
    assert_fails(op_label_smooth(label, NULL, 0, (DataType)99, &out), STATUS_TYPE_MISMATCH,
                 "unknown");
    assert_fails(op_label_smooth(label, label, 0, TYPE_FLOAT32, &out), STATUS_DIMENSIONS_MISMATCH,
                 "[1,3]");
    assert_fails(op_label_smooth(tensor_of("", 1), NULL, 0, TYPE_FLOAT32, &out),
                 STATUS_DIMENSIONS_MISMATCH, "rank");
    assert_fails(op_label_smooth(label, NULL, 1.5f, TYPE_FLOAT32, &out), STATUS_INVALID_ARGUMENT,
                 "epsilon is 1.5");
    ck_assert_ptr_null(out);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, annex_a_examples);
    tcase_add_test(tests, either_ranking_gradient_may_be_left_out);
    tcase_add_test(tests, a_probability_of_zero_stays_finite);
    tcase_add_test(tests, a_long_sum_loses_no_element);
    tcase_add_test(tests, smoothing_gives_the_type_asked_for);
    tcase_add_test(tests, loss_errors);
    tcase_add_test(tests, smoothing_errors);
}
