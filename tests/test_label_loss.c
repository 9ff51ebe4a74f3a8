/* The losses that take labels: the standard's example, the rules for weights, and the errors. */
#include "support.h"

#include <float.h>
#include <limits.h>

#define labels_of(shape, ...) typed_tensor(TYPE_INT64, shape, __VA_ARGS__)

START_TEST(annex_a_example)
{
    Tensor weight = tensor_of("3", 1), loss = NULL;
    assert_ok(op_sparse_cross_entropy_forward(tensor_of("3", 0.1, 0.2, 0.7), labels_of("1", 2),
                                              &weight, "sum", &loss));
    assert_near(loss, 1e-6, "", 0.356674944);
}
END_TEST

START_TEST(labels_have_any_integer_type)
{
    Tensor x = tensor_of("2x3", -1), g = tensor_of("2", 3, 5), gradient = NULL;
    for (int type = TYPE_INT8; type <= TYPE_UINT64; type++) {
        Tensor labels = typed_tensor((DataType)type, "2", 2, 1);
        assert_ok(op_nll_loss_backward(g, x, labels, NULL, -100, "NONE", &gradient));
        assert_values(gradient, "2x3", 0, 0, -3, 0, -5, 0);
    }
}
END_TEST

START_TEST(only_nll_weighs_by_class_and_divides_by_the_weights)
{
    Tensor x = tensor_of("2x2", -1, -2, -3, -4), labels = labels_of("2", 1, 0);
    Tensor weight = tensor_of("2", 1, 3), loss = NULL;
    assert_ok(op_nll_loss_forward(x, labels, &weight, -100, NULL, &loss));
    assert_near(loss, 1e-6, "", (3 * 2 + 1 * 3) / 4.0);
    Tensor p = tensor_of("2x2", exp(-1), exp(-2), exp(-3), exp(-4));
    assert_ok(op_sparse_cross_entropy_forward(p, labels, &weight, NULL, &loss));
    assert_near(loss, 1e-6, "", (1 * 2 + 3 * 3) / 2.0);
}
END_TEST

START_TEST(ignored_samples_count_for_nothing)
{
    Tensor x = tensor_of("2x2", NAN, -INFINITY, -3, -4), one = tensor_of("1", 1), result = NULL;
    assert_ok(op_nll_loss_forward(x, labels_of("2", -100, 1), NULL, -100, "mean", &result));
    assert_values(result, "", 4);
    assert_ok(op_nll_loss_forward(x, labels_of("2", 1), NULL, 1, "mean", &result));
    assert_values(result, "", NAN);
    assert_ok(op_nll_loss_backward(one, x, labels_of("2", 1), NULL, 1, "mean", &result));
    assert_values(result, "2x2", 0);
    assert_fails(op_nll_loss_forward(x, labels_of("2", 0, 0x1p40), NULL, INT_MAX, "sum", &result),
                 STATUS_INVALID_ARGUMENT, "1099511627776", "ignore_index");
}
END_TEST

START_TEST(a_probability_of_zero_stays_finite)
{
    Tensor p = tensor_of("2", 0, 1), label = labels_of("", 0), result = NULL;
    assert_ok(op_sparse_cross_entropy_forward(p, label, NULL, "none", &result));
    assert_near(result, 2e-5, "", -log((double)FLT_MIN));
    assert_ok(op_sparse_cross_entropy_backward(tensor_of("", 8), p, label, NULL, "sum", &result));
    assert_values(result, "2", -FLT_MAX, 0);
    assert_ok(
        op_sparse_cross_entropy_backward(tensor_of("", INFINITY), p, label, NULL, "sum", &result));
    assert_values(result, "2", -INFINITY, 0);
    assert_ok(polyop_softmax_cross_entropy_forward(tensor_of("2", -500, 500), label, NULL, "sum",
                                                   &result));
    assert_values(result, "", 1000);
}
END_TEST

START_TEST(every_kernel_refuses_a_bad_label)
{
    const char *const shapes[][2] = {{"2x3", "2"}, {"1x3x2", "1x2"}, {"2x0", "2"}};
    Tensor g = tensor_of("", 1), out = NULL;
    for (int i = 0; i < LENGTH(shapes); i++) {
        Tensor x = tensor_of(shapes[i][0], 0.5), labels = labels_of(shapes[i][1], 2000000000);
        const Status bad = STATUS_INVALID_ARGUMENT;
        const char *value = "is 2000000000";
        assert_fails(op_sparse_cross_entropy_forward(x, labels, NULL, NULL, &out), bad, value);
        assert_fails(op_sparse_cross_entropy_backward(g, x, labels, NULL, NULL, &out), bad, value);
        assert_fails(polyop_softmax_cross_entropy_forward(x, labels, NULL, NULL, &out), bad, value);
        assert_fails(polyop_softmax_cross_entropy_backward(g, x, labels, NULL, NULL, &out), bad,
                     value);
        assert_fails(op_nll_loss_backward(g, x, labels, NULL, -100, NULL, &out), bad, value);
    }
    assert_fails(
        op_sparse_cross_entropy_forward(tensor_of("3", 1), labels_of("", -100), NULL, NULL, &out),
        STATUS_INVALID_ARGUMENT, "is -100");
    ck_assert_ptr_null(out);
}
END_TEST

START_TEST(errors)
{
    Tensor x = tensor_of("2x3", 0.5), labels = labels_of("2", 0), out = NULL;
    Tensor three = tensor_of("3", 1), two = tensor_of("2", 1);
    Tensor halves = typed_tensor(TYPE_FLOAT16, "2", 1);
    assert_fails(polyop_softmax_cross_entropy_forward(NULL, labels, NULL, NULL, &out),
                 STATUS_UNINITIALIZED_OBJECT, "logits");
    assert_fails(op_nll_loss_forward(x, NULL, NULL, 0, NULL, &out), STATUS_UNINITIALIZED_OBJECT,
                 "target");
    assert_fails(op_nll_loss_backward(NULL, x, labels, NULL, 0, NULL, &out),
                 STATUS_UNINITIALIZED_OBJECT, "grad_loss");
    assert_fails(op_nll_loss_forward(labels, labels, NULL, 0, NULL, &out), STATUS_TYPE_MISMATCH,
                 "input is int64");
    assert_fails(op_nll_loss_forward(x, two, NULL, 0, NULL, &out), STATUS_TYPE_MISMATCH,
                 "target is float32");
    assert_fails(polyop_softmax_cross_entropy_forward(x, labels, halves, NULL, &out),
                 STATUS_TYPE_MISMATCH, "weight is float16");
    assert_fails(op_nll_loss_backward(halves, x, labels, NULL, 0, "none", &out),
                 STATUS_TYPE_MISMATCH, "grad_loss is float16");
    assert_fails(op_nll_loss_forward(tensor_of("", 1), labels, NULL, 0, NULL, &out),
                 STATUS_DIMENSIONS_MISMATCH, "rank");
    assert_fails(op_nll_loss_forward(x, labels_of("3", 0), NULL, 0, NULL, &out),
                 STATUS_DIMENSIONS_MISMATCH, "target is [3]");
    assert_fails(op_nll_loss_forward(three, labels, NULL, 0, NULL, &out),
                 STATUS_DIMENSIONS_MISMATCH, "target is [2]");
    assert_fails(op_nll_loss_forward(x, labels, &two, 0, NULL, &out), STATUS_DIMENSIONS_MISMATCH,
                 "weight is [2]");
    assert_fails(op_sparse_cross_entropy_forward(x, labels, &three, NULL, &out),
                 STATUS_DIMENSIONS_MISMATCH, "weight is [3]");
    assert_fails(op_nll_loss_backward(two, x, labels, NULL, 0, "sum", &out),
                 STATUS_DIMENSIONS_MISMATCH, "grad_loss is [2]");
    assert_fails(op_nll_loss_backward(three, x, labels, NULL, 0, "none", &out),
                 STATUS_DIMENSIONS_MISMATCH, "grad_loss is [3]");
    assert_fails(op_nll_loss_forward(x, labels, NULL, 0, "average", &out), STATUS_INVALID_ARGUMENT,
                 "average", "none, mean, sum");
    assert_fails(op_nll_loss_forward(x, labels, NULL, 0, NULL, NULL), STATUS_INVALID_ARGUMENT,
                 "loss is NULL");
    ck_assert_ptr_null(out);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, annex_a_example);
    tcase_add_test(tests, labels_have_any_integer_type);
    tcase_add_test(tests, only_nll_weighs_by_class_and_divides_by_the_weights);
    tcase_add_test(tests, ignored_samples_count_for_nothing);
    tcase_add_test(tests, a_probability_of_zero_stays_finite);
    tcase_add_test(tests, every_kernel_refuses_a_bad_label);
    tcase_add_test(tests, errors);
}
