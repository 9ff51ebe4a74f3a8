/* Eight threads on one device and on two, sharing weights. Check's assertions belong to the main
 * thread, so workers only report. `./run sanitize` runs this under the thread sanitizer. */
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    THREADS = 8,
    ROUNDS = 12
};

typedef struct {
    PolyopDevice *device;
    Tensor table;  /* on the first device, whichever this worker's is */
    Tensor filter; /* on this worker's: every thread leaves notes on it */
    _Atomic(Tensor) *mailbox;
    int number;
    char fault[1024];
} Worker;

static bool check(Worker *worker, const char *fault)
{
    if (fault && !*worker->fault)
        snprintf(worker->fault, sizeof worker->fault, "%s", fault);
    return !*worker->fault;
}

static bool succeeds(Worker *worker, Status status)
{
    return check(worker, status ? polyop_last_error() : NULL);
}

/* Each element of the result is 18 times the table's row, which holds 1 + label. */
static Tensor enqueue_round(Worker *worker, int64_t label)
{
    static const int one = 1, zero = 0;
    Tensor table = NULL, labels = NULL, row = NULL, x = NULL, y = NULL, result = NULL;
    Shape shape = {.ndim = 1, .dims = {1}};
    succeeds(worker, polyop_tensor_to_device(worker->table, worker->device, &table));
    succeeds(worker, polyop_tensor_create(worker->device, TYPE_INT64, shape, &label, &labels));
    succeeds(worker, op_embedding_forward(labels, &table, -1, -1, false, &row));
    succeeds(worker, polyop_tensor_reshape(row, shape_parse("1x1x4"), &x));
    succeeds(worker, op_conv1d_forward(x, worker->filter, &one, 1, &zero, 1, &one, 1, 1, &y));
    succeeds(worker,
             op_conv1d_backward_data(y, worker->filter, &one, 1, &zero, 1, &one, 1, 1, &result));
    return result;
}

/* Leaves a result for whoever comes next, its batch perhaps unfinished, and checks the one there.
 */
static void trade(Worker *worker, Tensor own)
{
    Tensor other = atomic_exchange(worker->mailbox, polyop_tensor_retain(own));
    float values[4];
    if (other && succeeds(worker, polyop_tensor_read(other, values, sizeof values)) &&
        values[3] != 18 && values[3] != 36)
        check(worker, "another thread's result is wrong");
    polyop_tensor_release(other);
}

static void run_round(Worker *worker, int round)
{
    enum {
        WAITED,
        BATCHED,
        SUBMITTED,
        MANNERS
    };
    int manner = (round + worker->number) % MANNERS, label = round % 2;
    if (manner != WAITED)
        succeeds(worker, polyop_batch_begin(worker->device));
    Tensor result = enqueue_round(worker, label);
    trade(worker, result);
    PolyopEvent *event = NULL;
    if (manner == BATCHED)
        succeeds(worker, polyop_batch_end(worker->device));
    else if (manner == SUBMITTED)
        succeeds(worker, polyop_batch_submit(worker->device, &event));
    for (bool done = !event; !done && succeeds(worker, polyop_event_wait(event, 1e-3, &done));)
        continue;
    polyop_event_release(event);
    check(worker, values_fault(result, 0, "1x1x4", VALUES(18 * (1 + label))));
}

static void *work(void *argument)
{
    Worker *worker = argument;
    for (int round = 0; round < ROUNDS && succeeds(worker, polyop_scope_begin()); round++) {
        run_round(worker, round);
        succeeds(worker, polyop_scope_end());
        succeeds(worker, polyop_memory_trim(worker->device));
    }
    /* What a thread leaves open is ended for it. */
    succeeds(worker, polyop_scope_begin());
    succeeds(worker, polyop_batch_begin(worker->device));
    enqueue_round(worker, 0);
    return NULL;
}

static void run_threads(void *(*function)(void *), Worker workers[THREADS])
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, function, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < THREADS; i++)
        ck_assert_str_eq(workers[i].fault, "");
}

START_TEST(eight_threads_share_weights)
{
    PolyopDevice *devices[] = {test_device(),
                               _i == 2 ? open_device(test_options()) : test_device()};
    Tensor table = tensor_of("2x4", 1, 1, 1, 1, 2, 2, 2, 2);
    Tensor filters[] = {tensor_of("2x1x1", 3), tensor_on(devices[1], TYPE_FLOAT32, "2x1x1", 3)};
    uint64_t before = memory_of(devices[1]).bytes_in_use;
    _Atomic(Tensor) mailbox = NULL;
    Worker workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        workers[i] = (Worker){devices[i % 2], table, filters[i % 2], &mailbox, i, ""};
    run_threads(work, workers);
    polyop_tensor_release(mailbox);
    ck_assert_uint_eq(memory_of(devices[1]).bytes_in_use, before);
    if (devices[1] != devices[0])
        polyop_device_close(devices[1]);
}
END_TEST

/* The default device dies with its last reference, perhaps just as another thread asks for it. */
static void *open_and_close(void *argument)
{
    Worker *worker = argument;
    for (int round = 0; round < 2; round++) {
        PolyopDevice *device = NULL;
        Tensor x = NULL;
        if (!succeeds(worker, polyop_device_open(NULL, &device)))
            break;
        succeeds(worker, polyop_tensor_to_device(worker->table, device, &x));
        polyop_device_close(device);
        check(worker, values_fault(x, 0, "2", VALUES(1, 2)));
        polyop_tensor_release(x);
    }
    return NULL;
}

START_TEST(threads_race_to_open_and_close_the_default_device)
{
    Tensor table = tensor_of("2", 1, 2);
    Worker workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        workers[i] = (Worker){.table = table};
    run_threads(open_and_close, workers);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, eight_threads_share_weights, 1, 3); /* on so many devices */
    tcase_add_test(tests, threads_race_to_open_and_close_the_default_device);
}
