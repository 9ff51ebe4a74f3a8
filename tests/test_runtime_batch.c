/* Batches and threads. Check's assertions belong to the main thread, so workers only report. */
#include "support.h"

#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 8,
    ROUNDS = 25
};

static Tensor sum_of(Tensor a, Tensor b)
{
    Tensor sum = NULL;
    assert_ok(polyop_add(a, b, &sum));
    return sum;
}

START_TEST(batches_nest_and_can_be_read_from)
{
    Tensor x = tensor_of("2", 1, 2);
    assert_ok(polyop_batch_begin(test_device()));
    Tensor twice = sum_of(x, x);
    assert_ok(polyop_batch_begin(test_device()));
    Tensor thrice = sum_of(twice, x);
    assert_ok(polyop_batch_end(test_device()));
    assert_values(thrice, "2", 3, 6);
    Tensor last = sum_of(thrice, twice);
    assert_ok(polyop_batch_end(test_device()));
    assert_values(last, "2", 5, 10);
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "polyop_batch_end");
}
END_TEST

START_TEST(a_batch_copies_host_data_and_keeps_its_order)
{
    float data[] = {1, 2};
    Tensor x = NULL, copy = tensor_of("2", 0);
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(polyop_tensor_create(test_device(), TYPE_FLOAT32, shape_parse("2"), data, &x));
    data[0] = 10;
    Tensor before_write = sum_of(x, x);
    assert_ok(polyop_tensor_copy(x, copy));
    assert_ok(polyop_tensor_write(x, data, sizeof data));
    data[0] = 100;
    Tensor after_write = sum_of(x, x);
    polyop_tensor_release(x);
    Tensor in_its_place = tensor_of("2", -1); /* must not overwrite x before x is read */
    assert_ok(polyop_batch_end(test_device()));
    assert_values(before_write, "2", 2, 4);
    assert_values(copy, "2", 1, 2);
    assert_values(after_write, "2", 20, 4);
    assert_values(in_its_place, "2", -1);
}
END_TEST

START_TEST(an_argument_error_comes_at_once_and_spoils_nothing)
{
    Tensor x = tensor_of("2", 1, 2), unused = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    Tensor sum = sum_of(x, x);
    assert_fails(polyop_add(x, tensor_of("3", 0), &unused), STATUS_DIMENSIONS_MISMATCH, "3");
    assert_ok(polyop_batch_end(test_device()));
    assert_values(sum, "2", 2, 4);
}
END_TEST

START_TEST(a_long_batch_loses_no_call)
{
    Tensor total = tensor_of("3", 0), one = tensor_of("3", 1);
    uint64_t launches = kernels_of(test_device()).launches;
    assert_ok(polyop_batch_begin(test_device()));
    for (int i = 0; i < 2500; i++)
        polyop_tensor_replace(&total, sum_of(total, one));
    assert_ok(polyop_batch_end(test_device()));
    ck_assert_uint_eq(kernels_of(test_device()).launches - launches, 2500);
    assert_values(total, "3", 2500);
    polyop_tensor_release(total);
}
END_TEST

typedef struct {
    pthread_t thread;
    Tensor shared;
    int number;
    char fault[512];
} Worker;

static void report(Worker *worker, const char *fault)
{
    if (fault && !*worker->fault)
        snprintf(worker->fault, sizeof worker->fault, "%s", fault);
}

static void must_succeed(Worker *worker, Status status)
{
    report(worker, status == STATUS_SUCCESS ? NULL : polyop_last_error());
}

static void join(Worker *worker)
{
    ck_assert_int_eq(pthread_join(worker->thread, NULL), 0);
}

static void *look_from_outside(void *argument)
{
    Worker *worker = argument;
    if (*polyop_last_error())
        report(worker, "a new thread sees another's error");
    Tensor sum = NULL;
    must_succeed(worker, polyop_add(worker->shared, worker->shared, &sum));
    report(worker, values_fault(sum, 0, "2", VALUES(4, 8)));
    polyop_tensor_release(sum);
    if (polyop_batch_end(polyop_tensor_device(worker->shared)) == STATUS_SUCCESS ||
        polyop_scope_end() == STATUS_SUCCESS)
        report(worker, "a thread ended another's batch or scope");
    return NULL;
}

START_TEST(another_thread_sees_results_but_not_batches_or_errors)
{
    Tensor x = tensor_of("2", 1, 2), unused = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    Worker worker = {.shared = sum_of(x, x)};
    assert_fails(polyop_mul(x, NULL, &unused), STATUS_UNINITIALIZED_OBJECT, "polyop_mul");
    ck_assert_int_eq(pthread_create(&worker.thread, NULL, look_from_outside, &worker), 0);
    join(&worker);
    assert_contains(polyop_last_error(), "polyop_mul");
    assert_ok(polyop_batch_end(test_device()));
    ck_assert_str_eq(worker.fault, "");
}
END_TEST

static void *multiply_repeatedly(void *argument)
{
    Worker *worker = argument;
    PolyopDevice *device = polyop_tensor_device(worker->shared);
    bool batched = worker->number % 2;
    for (int i = 0; i < ROUNDS; i++) {
        float value = (float)(worker->number * ROUNDS + i), data[] = {value, 1, value, 1};
        Tensor weight = polyop_tensor_retain(worker->shared), x = NULL, y = NULL, sum = NULL;
        must_succeed(worker, polyop_scope_begin());
        if (batched)
            must_succeed(worker, polyop_batch_begin(device));
        must_succeed(worker,
                     polyop_tensor_create(device, TYPE_FLOAT32, shape_parse("2x2"), data, &x));
        must_succeed(worker, polyop_matmul(x, weight, false, false, &y));
        must_succeed(worker, polyop_add(y, y, &sum));
        if (batched)
            must_succeed(worker, polyop_batch_end(device));
        report(worker, values_fault(sum, 0, "2x33", VALUES(6 * (value + 1))));
        must_succeed(worker, polyop_scope_end());
        polyop_tensor_release(weight);
    }
    return NULL;
}

/* The device is new, so the threads also race to build its kernels. */
START_TEST(eight_threads_share_a_device_and_a_weight)
{
    PolyopDevice *device = open_device(test_options());
    Tensor weight = tensor_on(device, TYPE_FLOAT32, "2x33", 3);
    uint64_t before = memory_of(device).bytes_in_use;
    Worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){.shared = weight, .number = i};
        ck_assert(pthread_create(&workers[i].thread, NULL, multiply_repeatedly, &workers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        join(&workers[i]);
    for (int i = 0; i < THREADS; i++)
        ck_assert_str_eq(workers[i].fault, "");
    ck_assert_uint_eq(memory_of(device).bytes_in_use, before);
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, batches_nest_and_can_be_read_from);
    tcase_add_test(tests, a_batch_copies_host_data_and_keeps_its_order);
    tcase_add_test(tests, an_argument_error_comes_at_once_and_spoils_nothing);
    tcase_add_test(tests, a_long_batch_loses_no_call);
    tcase_add_test(tests, another_thread_sees_results_but_not_batches_or_errors);
    tcase_add_test(tests, eight_threads_share_a_device_and_a_weight);
}
