/* Errors that only the device can find, here a label out of range, and the poison that they leave
 * in a batch. Check's assertions belong to the main thread, so workers only report. */
#include "support.h"

#include <pthread.h>
#include <stdio.h>

static Status pick(Tensor labels, Tensor *loss)
{
    return op_nll_loss_forward(tensor_of("2x3", -1, -2, -3, -4, -5, -6), labels, NULL, -100, "none",
                               loss);
}

static Tensor labels_of(double second)
{
    return typed_tensor(TYPE_INT64, "2", 0, second);
}

static Tensor picked(double second_label)
{
    Tensor loss = NULL;
    assert_ok(pick(labels_of(second_label), &loss));
    return loss;
}

static Status read_pair(Tensor tensor)
{
    float values[2];
    return polyop_tensor_read(tensor, values, sizeof values);
}

static Tensor poisoned(void)
{
    assert_ok(polyop_batch_begin(test_device()));
    Tensor loss = picked(7);
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "target[1] is 7");
    return loss;
}

START_TEST(the_call_fails_and_leaves_its_output_alone)
{
    Tensor before = tensor_of("1", 5), loss = before;
    assert_fails(pick(labels_of(3), &loss), STATUS_INVALID_ARGUMENT, "op_nll_loss_forward",
                 "target[1] is 3;", "classes, 3");
    ck_assert_ptr_eq(loss, before);
    assert_values(before, "1", 5);
    assert_values(picked(2), "2", 1, 6);
}
END_TEST

START_TEST(the_message_has_all_of_the_value)
{
    Tensor loss = NULL;
    assert_fails(pick(labels_of(-1), &loss), STATUS_INVALID_ARGUMENT, "target[1] is -1;");
    /* The low word alone would be a valid label. */
    assert_fails(pick(labels_of(0x1p32 + 1), &loss), STATUS_INVALID_ARGUMENT, "is 4294967297;");
    assert_fails(pick(labels_of(-0x1p63), &loss), STATUS_INVALID_ARGUMENT,
                 "is -9223372036854775808;");
    assert_fails(pick(typed_tensor(TYPE_INT8, "2", -128, 0), &loss), STATUS_INVALID_ARGUMENT,
                 "target[0] is -128;");

    const uint64_t bits[] = {0, (uint64_t)-100}; /* not ignore_index, though it has its bits */
    Tensor labels = NULL;
    assert_ok(polyop_tensor_create(test_device(), TYPE_UINT64, shape_parse("2"), bits, &labels));
    assert_fails(pick(labels, &loss), STATUS_INVALID_ARGUMENT, "is 18446744073709551516;");
}
END_TEST

START_TEST(a_batch_reports_at_a_read_and_again_at_its_end)
{
    assert_ok(polyop_batch_begin(test_device()));
    Tensor loss = picked(-2);
    float values[] = {8, 9};
    assert_fails(polyop_tensor_read(loss, values, sizeof values), STATUS_INVALID_ARGUMENT,
                 "op_nll_loss_forward", "target[1] is -2;");
    ck_assert(values[0] == 8 && values[1] == 9);
    Tensor later = picked(1);
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "op_nll_loss_forward",
                 "target[1] is -2;");
    assert_values(later, "2", 1, 5);
}
END_TEST

START_TEST(the_outermost_end_names_the_first_call_at_fault)
{
    Tensor scores = tensor_of("2x3", 0.5), loss = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(polyop_batch_begin(test_device()));
    picked(1);
    assert_ok(op_sparse_cross_entropy_forward(scores, labels_of(4), NULL, "none", &loss));
    picked(5);
    assert_ok(polyop_batch_end(test_device()));
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT,
                 "op_sparse_cross_entropy_forward", "is 4;");
}
END_TEST

START_TEST(poison_covers_the_results_since_the_last_wait)
{
    Tensor input = tensor_of("2", 1, 2), derived = NULL, view = NULL, unused = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    Tensor early = picked(1);
    assert_ok(read_pair(early));
    Tensor loss = picked(3);
    assert_ok(polyop_add(loss, input, &derived));
    assert_ok(polyop_tensor_reshape(loss, shape_parse("1x2"), &view));
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "is 3;");

    assert_values(early, "2", 1, 5);
    assert_values(input, "2", 1, 2);
    assert_fails(read_pair(derived), STATUS_INVALID_ARGUMENT, "batch that failed", "is 3;");
    assert_fails(read_pair(view), STATUS_INVALID_ARGUMENT, "batch that failed");
    assert_fails(polyop_add(input, loss, &unused), STATUS_INVALID_ARGUMENT, "polyop_add",
                 "batch that failed", "op_nll_loss_forward");
    assert_fails(polyop_tensor_copy(loss, input), STATUS_INVALID_ARGUMENT, "batch that failed");
    ck_assert_ptr_null(unused);
    assert_values(input, "2", 1, 2);
}
END_TEST

START_TEST(a_poisoned_tensor_can_be_released)
{
    Tensor loss = poisoned();
    uint64_t in_use = memory_of(test_device()).bytes_in_use;
    polyop_tensor_release(loss);
    ck_assert_uint_lt(memory_of(test_device()).bytes_in_use, in_use);
}
END_TEST

START_TEST(overwriting_cures)
{
    Tensor written = poisoned(), copied = poisoned();
    const float values[] = {3, 4};
    assert_ok(polyop_tensor_write(written, values, sizeof values));
    assert_values(written, "2", 3, 4);
    assert_ok(polyop_tensor_copy(written, copied));
    assert_values(copied, "2", 3, 4);
}
END_TEST

START_TEST(the_next_batch_is_clean)
{
    Tensor old = poisoned(), unused = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    assert_fails(polyop_add(old, old, &unused), STATUS_INVALID_ARGUMENT, "batch that failed");
    Tensor loss = picked(2);
    assert_ok(polyop_batch_end(test_device()));
    assert_values(loss, "2", 1, 6);
}
END_TEST

typedef struct {
    Tensor input, good_labels;
    Status use_status, own_status;
    char message[512];
} Outsider;

static void *use_from_outside(void *argument)
{
    Outsider *outsider = argument;
    Tensor sum = NULL, loss = NULL;
    polyop_scope_begin();
    Tensor scores = NULL;
    polyop_tensor_create(polyop_tensor_device(outsider->input), TYPE_FLOAT32, shape_parse("2x3"),
                         NULL, &scores);
    outsider->own_status =
        op_nll_loss_forward(scores, outsider->good_labels, NULL, -100, "none", &loss);
    outsider->use_status = polyop_add(outsider->input, outsider->input, &sum);
    snprintf(outsider->message, sizeof outsider->message, "%s", polyop_last_error());
    polyop_scope_end();
    return NULL;
}

START_TEST(another_thread_is_refused_the_results_but_not_blamed)
{
    Outsider outsider = {.good_labels = labels_of(1)};
    assert_ok(polyop_batch_begin(test_device()));
    outsider.input = picked(9);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, use_from_outside, &outsider), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "is 9;");
    ck_assert_int_eq(outsider.own_status, STATUS_SUCCESS);
    ck_assert_int_eq(outsider.use_status, STATUS_INVALID_ARGUMENT);
    assert_contains(outsider.message, "target[1] is 9;");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_call_fails_and_leaves_its_output_alone);
    tcase_add_test(tests, the_message_has_all_of_the_value);
    tcase_add_test(tests, a_batch_reports_at_a_read_and_again_at_its_end);
    tcase_add_test(tests, the_outermost_end_names_the_first_call_at_fault);
    tcase_add_test(tests, poison_covers_the_results_since_the_last_wait);
    tcase_add_test(tests, a_poisoned_tensor_can_be_released);
    tcase_add_test(tests, overwriting_cures);
    tcase_add_test(tests, the_next_batch_is_clean);
    tcase_add_test(tests, another_thread_is_refused_the_results_but_not_blamed);
}
