/* Streams and their events. */
#include "support.h"

#include <pthread.h>
#include <stdlib.h>

static PolyopStream *new_stream(PolyopDevice *device)
{
    PolyopStream *stream = NULL;
    assert_ok(polyop_stream_create(device, &stream));
    return stream;
}

START_TEST(a_stream_follows_another_across_devices)
{
    PolyopDevice *other = open_device(test_options());
    PolyopStream *first = new_stream(test_device()), *second = new_stream(test_device()),
                 *far = new_stream(other);
    Tensor x = tensor_of("2", 1, 2), twice, thrice;
    PolyopEvent *event = NULL;
    assert_ok(polyop_stream_enter(first));
    assert_ok(polyop_add(x, x, &twice));
    assert_ok(polyop_stream_leave(first));
    assert_ok(polyop_stream_mark(first, &event));
    polyop_stream_release(first);

    assert_ok(polyop_stream_follow(second, event));
    assert_ok(polyop_stream_follow(far, event));
    bool done = false;
    assert_ok(polyop_event_wait(event, 0, &done));
    ck_assert(done);
    assert_ok(polyop_stream_enter(second));
    assert_ok(polyop_add(twice, x, &thrice));
    assert_ok(polyop_stream_leave(second));
    assert_ok(polyop_stream_finish(second));
    assert_values(thrice, "2", 3, 6);
    polyop_event_release(event);
    polyop_stream_release(second);
    polyop_device_close(other);
    polyop_stream_release(far);
}
END_TEST

START_TEST(each_stream_has_its_own_failures)
{
    PolyopStream *bad = new_stream(test_device()), *good = new_stream(test_device());
    Tensor table = tensor_of("2", 5, 6), spoiled, fine, unused;
    Tensor one = typed_tensor(TYPE_INT32, "1", 1), nine = typed_tensor(TYPE_INT32, "1", 9);
    PolyopEvent *before = NULL, *after = NULL;
    assert_ok(polyop_stream_enter(bad));
    assert_ok(polyop_gather(table, one, 0, &unused));
    assert_ok(polyop_stream_mark(bad, &before));
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(polyop_gather(table, nine, 0, &spoiled));
    assert_ok(polyop_batch_end(test_device()));
    assert_ok(polyop_stream_enter(good));
    assert_ok(polyop_gather(table, one, 0, &fine));
    assert_ok(polyop_stream_leave(good));
    /* More marks than a stream keeps unsettled. */
    for (int i = 0; i < 40; i++) {
        polyop_event_release(after);
        assert_ok(polyop_gather(table, one, 0, &unused));
        assert_ok(polyop_stream_mark(bad, &after));
    }
    assert_ok(polyop_stream_leave(bad));

    assert_ok(polyop_stream_finish(good));
    assert_ok(polyop_event_wait(before, INFINITY, NULL));
    assert_fails(polyop_event_wait(after, INFINITY, NULL), STATUS_INVALID_ARGUMENT, "is 9");
    assert_fails(polyop_stream_finish(bad), STATUS_INVALID_ARGUMENT, "polyop_gather", "is 9");
    assert_ok(polyop_stream_finish(bad));
    assert_values(fine, "1", 6);
    assert_fails(op_relu_forward(spoiled, &unused), STATUS_INVALID_ARGUMENT, "is 9");
    polyop_event_release(before);
    polyop_event_release(after);
    polyop_stream_release(bad);
    polyop_stream_release(good);
}
END_TEST

START_TEST(misuse_is_refused)
{
    PolyopStream *outer = new_stream(test_device()), *inner = new_stream(test_device());
    assert_fails(polyop_stream_create(test_device(), NULL), STATUS_INVALID_ARGUMENT,
                 "stream is NULL");
    assert_fails(polyop_stream_enter(NULL), STATUS_UNINITIALIZED_OBJECT, "stream is NULL");
    assert_fails(polyop_stream_follow(outer, NULL), STATUS_UNINITIALIZED_OBJECT, "event is NULL");
    assert_fails(polyop_stream_mark(outer, NULL), STATUS_INVALID_ARGUMENT, "event is NULL");
    assert_fails(polyop_stream_leave(outer), STATUS_INVALID_ARGUMENT, "not in the stream");
    assert_ok(polyop_stream_enter(outer));
    assert_fails(polyop_stream_enter(outer), STATUS_INVALID_ARGUMENT, "already");
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "no batch open");
    assert_ok(polyop_stream_enter(inner));
    assert_fails(polyop_stream_leave(outer), STATUS_INVALID_ARGUMENT, "the last");
    assert_ok(polyop_batch_begin(test_device()));
    assert_fails(polyop_stream_leave(inner), STATUS_INVALID_ARGUMENT, "a batch is open");
    assert_ok(polyop_batch_end(test_device()));
    assert_ok(polyop_stream_leave(inner));
    assert_ok(polyop_stream_leave(outer));
    polyop_stream_release(inner);
    polyop_stream_release(outer);
    polyop_stream_release(NULL);
}
END_TEST

/* Each is written while the work that reads the one before is still queued. */
START_TEST(large_uploads_keep_their_order)
{
    enum {
        COUNT = 5 << 20,
        ROUNDS = 4
    };
    PolyopStream *stream = new_stream(test_device());
    float *data = malloc(COUNT * sizeof *data);
    Tensor x, largest[ROUNDS], heads[ROUNDS], head;
    ck_assert_ptr_nonnull(data);
    assert_ok(polyop_tensor_create(test_device(), TYPE_FLOAT32, (Shape){.ndim = 1, .dims = {COUNT}},
                                   NULL, &x));
    assert_ok(polyop_view_strided(x, shape_parse("2"), (int64_t[]){1}, 0, &head));
    assert_ok(polyop_stream_enter(stream));
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            data[i] = (float)(i - round);
        assert_ok(polyop_tensor_write(x, data, COUNT * sizeof *data));
        assert_ok(polyop_max(x, NULL, 0, true, &largest[round]));
        assert_ok(polyop_add(head, head, &heads[round]));
    }
    assert_ok(polyop_stream_leave(stream));
    free(data);
    assert_ok(polyop_stream_finish(stream));
    for (int round = 0; round < ROUNDS; round++) {
        assert_values(largest[round], "1", COUNT - 1 - round);
        assert_values(heads[round], "2", -2 * round, 2 - 2 * round);
    }
    polyop_stream_release(stream);
}
END_TEST

typedef struct {
    PolyopStream *stream;
    Tensor total;
    Status status;
} Worker;

static void *double_and_exit(void *argument)
{
    Worker *worker = argument;
    worker->status = polyop_stream_enter(worker->stream);
    if (!worker->status)
        worker->status = polyop_add(worker->total, worker->total, polyop_into(worker->total));
    return NULL;
}

START_TEST(a_thread_that_ends_leaves_its_stream)
{
    Worker worker = {new_stream(test_device()), tensor_of("1", 1), STATUS_SUCCESS};
    for (int turn = 0; turn < 3; turn++) {
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, double_and_exit, &worker), 0);
        pthread_join(thread, NULL);
        assert_ok(worker.status);
    }
    assert_ok(polyop_stream_finish(worker.stream));
    assert_values(worker.total, "1", 8);
    polyop_stream_release(worker.stream);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_stream_follows_another_across_devices);
    tcase_add_test(tests, each_stream_has_its_own_failures);
    tcase_add_test(tests, misuse_is_refused);
    tcase_add_test(tests, large_uploads_keep_their_order);
    tcase_add_test(tests, a_thread_that_ends_leaves_its_stream);
}
