/* Accuracy and AUC: worked examples, the history's rules, and the errors. */
#include "support.h"

#include <pthread.h>

#define labels_of(shape, ...) typed_tensor(TYPE_INT64, shape, __VA_ARGS__)

START_TEST(ties_go_to_the_lower_class)
{
    Tensor scores = tensor_of("3x3", 1), correct = NULL, rate = NULL;
    assert_ok(op_accuracy(scores, labels_of("3", 0, 1, 2), 2, &correct, NULL, &rate));
    assert_values(correct, "1", 2);
    assert_ok(op_accuracy(scores, labels_of("3x1", 0), 1, NULL, NULL, &rate));
    assert_values(rate, "1", 1);
}
END_TEST

/* scikit-learn's documented example, and its trapezoids over precision_recall_curve. */
START_TEST(areas_by_hand)
{
    Tensor scores = tensor_of("4x1", 0.1, 0.4, 0.35, 0.8), labels = labels_of("4", 0, 0, 1, 1);
    Tensor area = NULL;
    assert_ok(op_auc(scores, labels, NULL, 4095, 1, &area));
    assert_near(area, 1e-6, "1", 0.75);
    assert_ok(op_auc(scores, labels, "PR", 4095, 1, &area));
    assert_near(area, 1e-6, "1", 19.0 / 24);
    assert_ok(op_auc(scores, labels_of("4", 1), "PR", 4095, 1, &area));
    assert_values(area, "1", 0);
    /* In float32, 0.7 is just below seven tenths, though its product with 10 rounds to 7. */
    assert_ok(op_auc(tensor_of("2x1", 0.7, 0.75), labels_of("2", 0, 1), "ROC", 10, 1, &area));
    assert_values(area, "1", 1);
}
END_TEST

/* With labels 0, 1 the pair is ranked rightly, and with 1, 0 wrongly. */
static Status step(PolyopAuc *auc, int first_label, int second_label, Tensor *area)
{
    Tensor scores = tensor_of("2x2", 0.9, 0.1, 0.1, 0.9);
    Tensor labels = labels_of("2", first_label, second_label);
    return auc ? polyop_auc_update(auc, scores, labels, area)
               : op_auc(scores, labels, "ROC", 200, 3, area);
}

static void assert_step(PolyopAuc *auc, bool is_right, double expected)
{
    Tensor area = NULL;
    assert_ok(step(auc, !is_right, is_right, &area));
    assert_near(area, 1e-6, "1", expected);
}

START_TEST(a_failed_step_leaves_the_history_alone)
{
    Tensor area = NULL;
    assert_step(NULL, true, 1);
    assert_fails(step(NULL, 1, 2, &area), STATUS_INVALID_ARGUMENT, "label[1] is 2");
    assert_fails(step(NULL, 1, 0, NULL), STATUS_INVALID_ARGUMENT, "output");
    ck_assert_ptr_null(area);
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(step(NULL, 1, -1, &area));
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "op_auc", "-1");
    assert_step(NULL, false, 0.5);
    assert_step(NULL, false, 1.0 / 3);
    assert_step(NULL, false, 0);
    polyop_auc_reset();
    assert_step(NULL, true, 1);
    polyop_auc_reset();
}
END_TEST

static void *one_wrong_step(void *area)
{
    polyop_scope_begin();
    Tensor result = NULL;
    if (step(NULL, 1, 0, &result) == STATUS_SUCCESS)
        polyop_tensor_read(result, area, sizeof(float));
    polyop_scope_end();
    return NULL;
}

START_TEST(threads_and_accumulators_keep_streams_apart)
{
    PolyopAuc *auc = NULL;
    assert_ok(polyop_auc_create(test_device(), "ROC", 200, 3, &auc));
    assert_step(NULL, true, 1);
    assert_step(auc, false, 0);

    uint64_t bytes = memory_of(test_device()).bytes_in_use;
    float area = -1;
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, one_wrong_step, &area), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_float_eq(area, 0);
    ck_assert_uint_eq(memory_of(test_device()).bytes_in_use, bytes);

    assert_step(NULL, true, 1);
    polyop_auc_reset();
    assert_step(auc, true, 0.5);
    polyop_auc_destroy(auc);
    polyop_auc_destroy(NULL);
}
END_TEST

START_TEST(errors)
{
    Tensor x = tensor_of("3x2", 0.5), labels = labels_of("3", 1), y = NULL;
    assert_fails(op_accuracy(NULL, labels, 1, &y, &y, &y), STATUS_UNINITIALIZED_OBJECT, "input");
    assert_fails(op_accuracy(x, tensor_of("3", 1), 1, &y, &y, &y), STATUS_TYPE_MISMATCH, "label");
    assert_fails(op_accuracy(x, labels_of("2", 1), 1, &y, &y, &y), STATUS_DIMENSIONS_MISMATCH,
                 "[3]");
    assert_fails(op_accuracy(tensor_of("", 1), labels, 1, &y, &y, &y), STATUS_DIMENSIONS_MISMATCH,
                 "rank");
    assert_fails(op_accuracy(x, labels, 0, &y, &y, &y), STATUS_INVALID_ARGUMENT, "k is 0");
    assert_fails(op_accuracy(x, labels_of("3", 0, 0x1p32, 1), 1, &y, &y, &y),
                 STATUS_INVALID_ARGUMENT, "label[1] is 4294967296");
    assert_fails(op_accuracy(tensor_of("3x0", 0), labels, 1, &y, &y, &y), STATUS_INVALID_ARGUMENT,
                 "below 0");
    assert_fails(op_auc(labels, labels, "ROC", 9, 1, &y), STATUS_TYPE_MISMATCH, "input");
    assert_fails(op_auc(tensor_of("3x0", 0), labels, "ROC", 9, 1, &y), STATUS_DIMENSIONS_MISMATCH,
                 "column");
    assert_fails(op_auc(x, labels, "DET", 9, 1, &y), STATUS_INVALID_ARGUMENT, "ROC, PR");
    assert_fails(op_auc(x, labels, "ROC", 0, 1, &y), STATUS_INVALID_ARGUMENT, "num_thresholds");
    assert_fails(op_auc(x, labels, "ROC", 9, -1, &y), STATUS_INVALID_ARGUMENT, "slide_steps");
    assert_fails(polyop_auc_create(test_device(), "PR", 9, 0, NULL), STATUS_INVALID_ARGUMENT,
                 "auc is NULL");
    assert_fails(polyop_auc_update(NULL, x, labels, &y), STATUS_UNINITIALIZED_OBJECT, "auc");
    ck_assert_ptr_null(y);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, ties_go_to_the_lower_class);
    tcase_add_test(tests, areas_by_hand);
    tcase_add_test(tests, a_failed_step_leaves_the_history_alone);
    tcase_add_test(tests, threads_and_accumulators_keep_streams_apart);
    tcase_add_test(tests, errors);
}
