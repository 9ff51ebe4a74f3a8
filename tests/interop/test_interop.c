/* polyop on an application's device and buffer, and events. While the camera awaits a frame the
 * queue stands still, so a call that waited where it should not would hang. */
#include "interop.h"

#include <math.h>

enum {
    ONE = 0x3f800000, /* as float32 */
    TWO = 0x40000000
};

static PolyopDevice *device;

static void begin(void)
{
    PolyopDeviceOptions options = test_options();
    assert_ok(camera.open(&options, &device));
    assert_ok(polyop_scope_begin());
}

static void end(void)
{
    assert_ok(polyop_scope_end());
    ck_assert_uint_eq(memory_of(device).bytes_in_use, 0);
    polyop_device_close(device);
    camera.close();
}

static Tensor wrapped(uint64_t offset, DataType dtype, const char *shape)
{
    Tensor tensor = NULL;
    assert_ok(camera.wrap(device, offset, dtype, shape_parse(shape), &tensor));
    return tensor;
}

static Tensor sum_of(Tensor a, Tensor b)
{
    Tensor sum = NULL;
    assert_ok(polyop_add(a, b, &sum));
    return sum;
}

static PolyopEvent *submitted(void)
{
    PolyopEvent *event = NULL;
    assert_ok(polyop_batch_submit(device, &event));
    return event;
}

static bool is_done(PolyopEvent *event, double timeout)
{
    bool done = true;
    assert_ok(polyop_event_wait(event, timeout, &done));
    return done;
}

START_TEST(writes_go_both_ways_and_stay_inside_the_tensor)
{
    begin();
    camera.paint(0, CAMERA_BYTES, ONE);
    Tensor x = wrapped(512, TYPE_FLOAT32, "3"), around = wrapped(512, TYPE_FLOAT32, "4");
    assert_ok(polyop_batch_begin(device));
    assert_ok(polyop_tensor_copy(sum_of(x, x), x));
    Tensor seen_through_another_wrapping = sum_of(around, around);
    assert_ok(polyop_batch_end(device));
    assert_values(seen_through_another_wrapping, "4", 4, 4, 4, 2);

    float screen[3];
    assert_ok(polyop_tensor_write(x, (float[]){7, 8, 9}, sizeof screen));
    assert_ok(camera.show(x, screen));
    ck_assert(screen[0] == 7 && screen[2] == 9);
    assert_ok(camera.show(sum_of(x, x), screen));
    ck_assert(screen[0] == 14 && screen[2] == 18);
    end();
}
END_TEST

START_TEST(a_forward_note_keeps_what_the_application_overwrites)
{
    begin();
    Tensor indices = wrapped(0, TYPE_INT32, "1"), output = NULL, gradient = NULL;
    Tensor table = tensor_on(device, TYPE_FLOAT32, "2x1", 0);
    camera.paint(0, 4, 1);
    assert_ok(op_embedding_forward(indices, &table, 0, 2, true, &output));
    camera.paint(0, 4, 0);
    assert_values(indices, "1", 0);
    assert_ok(
        op_embedding_backward(tensor_on(device, TYPE_FLOAT32, "1x1", 5), &table, &gradient, NULL));
    assert_values(gradient, "2x1", 0, 5);
    end();
}
END_TEST

START_TEST(bad_wrappings_are_refused)
{
    begin();
    Tensor tensor = NULL;
    Shape shape = shape_parse("65");
    assert_fails(camera.wrap(device, 4, TYPE_FLOAT32, shape, &tensor), STATUS_INVALID_ARGUMENT,
                 "offset is 4", "256");
    assert_fails(camera.wrap(device, CAMERA_BYTES - 256, TYPE_FLOAT32, shape, &tensor),
                 STATUS_INVALID_ARGUMENT, "65536 bytes", "260 bytes");
    assert_fails(camera.wrap(device, UINT64_MAX - 255, TYPE_FLOAT32, shape, &tensor),
                 STATUS_INVALID_ARGUMENT, "offset");
    assert_fails(camera.wrap(device, 0, (DataType)99, shape, &tensor), STATUS_INVALID_ARGUMENT,
                 "99");
    assert_fails(camera.wrap(device, 0, TYPE_INT8, (Shape){.ndim = 9}, &tensor),
                 STATUS_INVALID_ARGUMENT, "9");
    assert_fails(camera.wrap(device, 0, TYPE_INT8, shape, NULL), STATUS_INVALID_ARGUMENT, "tensor");
    assert_fails(camera.wrap(NULL, 0, TYPE_INT8, shape, &tensor), STATUS_INVALID_ARGUMENT, "NULL");
    assert_fails(camera.wrap(test_device(), 0, TYPE_INT8, shape, &tensor), STATUS_INVALID_ARGUMENT,
                 "polyop_device_from_");
    assert_fails(camera.show(tensor_of("1", 0), NULL), STATUS_INVALID_ARGUMENT,
                 "polyop_device_from_");
    assert_fails(camera.show(NULL, NULL), STATUS_UNINITIALIZED_OBJECT, "tensor");
    ck_assert_ptr_null(tensor);
    ck_assert_int_eq(polyop_tensor_count(wrapped(0, TYPE_FLOAT32, "0x3")), 0);
    end();
}
END_TEST

START_TEST(submitted_batches_build_on_each_other_without_waiting)
{
    begin();
    Tensor x = wrapped(0, TYPE_FLOAT32, "2");
    camera.await_frame();
    camera.paint(0, 8, TWO);
    assert_ok(polyop_batch_begin(device));
    Tensor twice = sum_of(x, x);
    PolyopEvent *first = submitted();
    assert_ok(polyop_batch_begin(device));
    Tensor total = sum_of(twice, tensor_on(device, TYPE_FLOAT32, "2", 10, 20));
    PolyopEvent *second = submitted();
    ck_assert(!is_done(first, 0) && !is_done(second, 0.01));
    camera.deliver();
    ck_assert(is_done(second, 100) && is_done(first, 0));
    assert_values(total, "2", 14, 24);
    polyop_event_release(first);
    polyop_event_release(second);
    end();
}
END_TEST

START_TEST(an_event_reports_a_bad_index_while_later_work_is_held_up)
{
    begin();
    Tensor index = wrapped(0, TYPE_INT32, "1"),
           table = tensor_on(device, TYPE_FLOAT32, "2x1", 3, 4);
    Tensor bad = NULL, good = NULL, unused = NULL;
    camera.paint(0, 4, 9);
    assert_ok(polyop_batch_begin(device));
    assert_ok(op_embedding_forward(index, &table, 0, 2, false, &bad));
    PolyopEvent *failing = submitted();
    camera.await_frame();
    camera.paint(0, 4, 1);
    assert_ok(polyop_batch_begin(device));
    assert_ok(op_embedding_forward(index, &table, 0, 2, false, &good));
    polyop_event_release(submitted());

    for (int repeat = 0; repeat < 2; repeat++) {
        bool done = false;
        assert_fails(polyop_event_wait(failing, 100, &done), STATUS_INVALID_ARGUMENT,
                     "op_embedding_forward", "is 9");
        ck_assert(done);
    }
    assert_fails(polyop_add(bad, bad, &unused), STATUS_INVALID_ARGUMENT, "batch that failed");
    camera.deliver();
    assert_values(good, "1x1", 4);
    polyop_event_release(failing);
    end();
}
END_TEST

START_TEST(many_events_outlast_the_ring_of_submissions)
{
    PolyopEvent *events[50];
    device = test_device();
    Tensor table = tensor_of("2x1", 3, 4), output = NULL;
    for (int i = 0; i < LENGTH(events); i++) {
        assert_ok(polyop_batch_begin(device));
        assert_ok(op_embedding_forward(typed_tensor(TYPE_INT32, "1", i % 3), &table, 0, 2, false,
                                       &output));
        events[i] = submitted();
    }
    for (int i = 0; i < LENGTH(events); i++) {
        ck_assert_int_eq(polyop_event_wait(events[i], INFINITY, NULL),
                         i % 3 == 2 ? STATUS_INVALID_ARGUMENT : STATUS_SUCCESS);
        polyop_event_release(events[i]);
    }
}
END_TEST

START_TEST(misused_events_are_refused)
{
    PolyopEvent *event = NULL;
    device = test_device();
    assert_fails(polyop_batch_submit(device, &event), STATUS_INVALID_ARGUMENT, "no batch");
    assert_ok(polyop_batch_begin(device));
    assert_fails(polyop_batch_submit(device, NULL), STATUS_INVALID_ARGUMENT, "event is NULL");
    assert_ok(polyop_batch_begin(device));
    assert_fails(polyop_batch_submit(device, &event), STATUS_INVALID_ARGUMENT, "outermost");
    assert_ok(polyop_batch_end(device));
    event = submitted();
    bool done;
    assert_fails(polyop_event_wait(event, -1, &done), STATUS_INVALID_ARGUMENT, "-1");
    assert_fails(polyop_event_wait(event, NAN, &done), STATUS_INVALID_ARGUMENT, "timeout");
    assert_fails(polyop_event_wait(event, 1, NULL), STATUS_INVALID_ARGUMENT, "done");
    assert_fails(polyop_event_wait(NULL, 1, &done), STATUS_UNINITIALIZED_OBJECT, "event");
    ck_assert(is_done(event, 100));
    polyop_event_release(event);
    polyop_event_release(NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, writes_go_both_ways_and_stay_inside_the_tensor);
    tcase_add_test(tests, a_forward_note_keeps_what_the_application_overwrites);
    tcase_add_test(tests, bad_wrappings_are_refused);
    tcase_add_test(tests, submitted_batches_build_on_each_other_without_waiting);
    tcase_add_test(tests, an_event_reports_a_bad_index_while_later_work_is_held_up);
    tcase_add_test(tests, many_events_outlast_the_ring_of_submissions);
    tcase_add_test(tests, misused_events_are_refused);
    add_handle_tests(tests);
}
