#include "core/exec/stream.h"

#include "core/device/last_error.h"
#include "core/device/thread_exit.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The device's lock guards all but what only the thread that has entered it uses. */
struct PolyopStream {
    PolyopDevice *device;
    Segment *segment;
    Outcome outcome; /* kept for the next finish, even if a read has reported it already */
    Ticket ticket;   /* of its work, as of its last leave */
    bool is_entered, is_released;

    bool is_batch;
    int64_t batch_depth;
    Stream *outer; /* entered before it, on any device */
};

static _Thread_local Stream *entered;

Stream *stream_of_thread(const PolyopDevice *device)
{
    Stream *stream = entered;
    while (stream && stream->device != device)
        stream = stream->outer;
    return stream;
}

static void retire_segment(Stream *stream)
{
    if (stream->segment)
        outcome_add(stream->device, &stream->outcome, stream->segment);
    stream->segment = NULL;
}

Segment *stream_segment(Stream *stream, Error *error)
{
    if (stream->segment && stream->segment->settled)
        retire_segment(stream);
    if (!stream->segment)
        stream->segment = segment_create(error);
    return stream->segment;
}

static Stream *create(PolyopDevice *device, Error *error)
{
    Stream *stream = calloc(1, sizeof *stream);
    if (stream)
        stream->device = device_retain(device);
    else
        error_out_of_host_memory(error);
    return stream;
}

static void destroy(Stream *stream)
{
    PolyopDevice *device = stream->device;
    mutex_lock(&device->lock);
    segment_release(device, stream->segment);
    outcome_forget(device, &stream->outcome);
    mutex_unlock(&device->lock);
    free(stream);
    device_release(device);
}

/* Starts the work so far, to whose segment nothing is added afterwards. */
static Status submit(Stream *stream, Error *error)
{
    bool has_work = stream->segment && (stream->is_entered || stream->segment->fault_record);
    if (has_work && segment_submit(stream->device, stream->segment, &stream->ticket, error))
        return error->status;
    if (stream->segment && !has_work)
        stream->segment->settled = true;
    retire_segment(stream);
    return STATUS_SUCCESS;
}

static Error finish(Stream *stream)
{
    PolyopDevice *device = stream->device;
    Error waiting = {0};
    mutex_lock(&device->lock);
    if (submit(stream, &waiting)) {
        segment_settle(device, stream->segment); /* which may yet succeed, in another way */
        if (waiting.status == STATUS_ALLOC_FAILED)
            waiting = stream->segment->failed_function ? (Error){0} : stream->segment->error;
        retire_segment(stream);
    }
    Ticket ticket = stream->ticket;
    mutex_unlock(&device->lock); /* so that others can enqueue */
    if (!waiting.status)
        device->backend->wait(device->driver, ticket, &waiting);
    mutex_lock(&device->lock);
    outcome_settle(device, &stream->outcome);
    Error error = stream->outcome.first_error.status ? stream->outcome.first_error : waiting;
    stream->outcome.first_error.status = STATUS_SUCCESS;
    mutex_unlock(&device->lock);
    device_note_batch_failure(device, &error);
    return error;
}

static Status mark(Stream *stream, PolyopEvent **event, Error *error)
{
    PolyopDevice *device = stream->device;
    PolyopEvent *created = malloc(sizeof *created);
    if (!created)
        return error_out_of_host_memory(error);
    mutex_lock(&device->lock);
    Status status = submit(stream, error);
    if (!status) {
        *created = (PolyopEvent){device_retain(device), stream->ticket, stream->outcome};
        for (int i = 0; i < created->outcome.pending_count; i++)
            segment_retain(created->outcome.pending[i]);
        *event = created;
    }
    mutex_unlock(&device->lock);
    if (status)
        free(created);
    return status;
}

static void unlink_stream(Stream *stream)
{
    Stream **link = &entered;
    while (*link != stream)
        link = &(*link)->outer;
    *link = stream->outer;
}

static Error close_batch(Stream *batch)
{
    Error error = finish(batch);
    unlink_stream(batch);
    destroy(batch);
    return error;
}

static Error leave(Stream *stream)
{
    PolyopDevice *device = stream->device;
    Error error = {0};
    unlink_stream(stream);
    stream->batch_depth = 0;
    mutex_lock(&device->lock);
    if (device->backend->submit(device->driver, &stream->ticket, &error))
        device_note_loss(device, &error);
    stream->is_entered = false;
    bool is_released = stream->is_released;
    mutex_unlock(&device->lock);
    if (is_released)
        destroy(stream);
    return error;
}

static void leave_all(void)
{
    while (entered)
        (entered->is_batch ? close_batch : leave)(entered);
}

static void link_stream(Stream *stream)
{
    static _Thread_local ThreadCleanup cleanup = {.run = leave_all};
    stream->outer = entered;
    entered = stream;
    run_at_thread_exit(&cleanup);
}

PolyopStatus polyop_batch_begin(PolyopDevice *device)
{
    Error error = {0};
    device = device_acquire(device, &error);
    if (!device)
        return report(__func__, &error);
    Stream *stream = stream_of_thread(device);
    if (!stream && (stream = create(device, &error)) != NULL) {
        stream->is_batch = stream->is_entered = true;
        link_stream(stream);
    }
    if (stream)
        stream->batch_depth++;
    device_release(device);
    return report(__func__, &error);
}

/* The default device is replaced once it is lost, but a batch on the old one must still end. */
static Stream *find_batch_to_end(PolyopDevice *given, Error *error)
{
    PolyopDevice *device = device_acquire(given, error);
    Stream *stream = stream_of_thread(device);
    for (Stream *other = entered; other && !stream && !given; other = other->outer)
        if (atomic_load(&other->device->lost))
            stream = other;
    if (stream && stream->batch_depth > 0)
        error->status = STATUS_SUCCESS;
    else if (device)
        error_set(error, STATUS_INVALID_ARGUMENT,
                  "this thread has no batch open on %s%s; each end needs a polyop_batch_begin",
                  device->info.properties.selector, stream ? " since it entered a stream" : "");
    device_release(device);
    return error->status ? NULL : stream;
}

PolyopStatus polyop_batch_end(PolyopDevice *device)
{
    Error error = {0};
    Stream *stream = find_batch_to_end(device, &error);
    if (stream && --stream->batch_depth == 0 && stream->is_batch) {
        double start = os_seconds();
        PolyopDevice *owner = device_retain(stream->device);
        error = close_batch(stream);
        device_log(owner, POLYOP_LOG_TRACE, "%s() waited %.3f ms", __func__,
                   1e3 * (os_seconds() - start));
        device_release(owner);
    }
    return report(__func__, &error);
}

PolyopStatus polyop_batch_submit(PolyopDevice *device, PolyopEvent **event)
{
    if (!event)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT, "event is NULL; it is required");
    Error error = {0};
    Stream *stream = find_batch_to_end(device, &error);
    if (!stream)
        return report(__func__, &error);
    if (stream->batch_depth > 1)
        return report_format(__func__, STATUS_INVALID_ARGUMENT,
                             "batches are nested %" PRId64
                             " deep; only the outermost can be submitted",
                             stream->batch_depth);
    stream->batch_depth = 0;
    if (mark(stream, event, &error) && stream->is_batch)
        finish(stream);
    if (stream->is_batch) {
        unlink_stream(stream);
        destroy(stream);
    }
    return report(__func__, &error);
}

PolyopStatus polyop_stream_create(PolyopDevice *device, PolyopStream **stream)
{
    if (!stream)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT, "stream is NULL; it is required");
    Error error = {0};
    device = device_acquire(device, &error);
    Stream *created = device ? create(device, &error) : NULL;
    device_release(device);
    if (created)
        *stream = created;
    return report(__func__, &error);
}

void polyop_stream_release(PolyopStream *stream)
{
    if (!stream)
        return;
    PolyopDevice *device = stream->device;
    mutex_lock(&device->lock);
    stream->is_released = true;
    bool is_entered = stream->is_entered;
    mutex_unlock(&device->lock);
    if (!is_entered)
        destroy(stream);
}

static Status refuse_null(const char *function)
{
    return report_failure(function, STATUS_UNINITIALIZED_OBJECT,
                          "stream is NULL; it must come from polyop_stream_create");
}

PolyopStatus polyop_stream_enter(PolyopStream *stream)
{
    if (!stream)
        return refuse_null(__func__);
    mutex_lock(&stream->device->lock);
    bool was_entered = stream->is_entered;
    stream->is_entered = true;
    mutex_unlock(&stream->device->lock);
    if (was_entered)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT,
                              "a thread has entered the stream already; it must leave it first");
    link_stream(stream);
    return STATUS_SUCCESS;
}

PolyopStatus polyop_stream_leave(PolyopStream *stream)
{
    if (!stream)
        return refuse_null(__func__);
    if (stream_of_thread(stream->device) != stream)
        return report_failure(
            __func__, STATUS_INVALID_ARGUMENT,
            "this thread is not in the stream; it must be the last that it entered on its device");
    if (stream->batch_depth > 0)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT,
                              "a batch is open in the stream; it must end first");
    Error error = leave(stream);
    return report(__func__, &error);
}

PolyopStatus polyop_stream_mark(PolyopStream *stream, PolyopEvent **event)
{
    if (!stream)
        return refuse_null(__func__);
    if (!event)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT, "event is NULL; it is required");
    Error error = {0};
    if (mark(stream, event, &error))
        device_note_loss(stream->device, &error);
    return report(__func__, &error);
}

/* An event's work is on its device's one queue already, so whatever follows there comes after it.
 */
PolyopStatus polyop_stream_follow(PolyopStream *stream, PolyopEvent *event)
{
    if (!stream)
        return refuse_null(__func__);
    return event && event->device == stream->device
               ? STATUS_SUCCESS
               : event_wait_as(__func__, event, INFINITY, NULL);
}

PolyopStatus polyop_stream_finish(PolyopStream *stream)
{
    if (!stream)
        return refuse_null(__func__);
    Error error = finish(stream);
    return report(__func__, &error);
}
