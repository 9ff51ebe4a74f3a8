#include "core/exec/event.h"

#include "base/numbers.h"
#include "core/device/last_error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void settle_oldest(PolyopDevice *device, Outcome *outcome)
{
    Segment *oldest = outcome->pending[0];
    segment_settle(device, oldest);
    if (oldest->error.status && !outcome->first_error.status)
        segment_explain(oldest, "", &outcome->first_error);
    segment_release(device, oldest);
    memmove(outcome->pending, outcome->pending + 1,
            (size_t)--outcome->pending_count * sizeof(Segment *));
}

void outcome_add(PolyopDevice *device, Outcome *outcome, Segment *segment)
{
    if (segment->settled && !segment->error.status) {
        segment_release(device, segment);
        return;
    }
    if (outcome->pending_count == MAX_PENDING_SEGMENTS)
        settle_oldest(device, outcome);
    outcome->pending[outcome->pending_count++] = segment;
}

void outcome_settle(PolyopDevice *device, Outcome *outcome)
{
    while (outcome->pending_count > 0)
        settle_oldest(device, outcome);
}

void outcome_forget(PolyopDevice *device, Outcome *outcome)
{
    while (outcome->pending_count > 0)
        segment_release(device, outcome->pending[--outcome->pending_count]);
}

/* OpenCL has no wait with a timeout, so this looks again and again, ever less often. */
static Status await(const PolyopEvent *event, double timeout, bool *done, Error *error)
{
    const PolyopDevice *device = event->device;
    *done = isinf(timeout);
    for (double start = os_seconds(); !*done;) {
        if (device->backend->poll(device->driver, event->ticket, done, error))
            return error->status;
        double elapsed = os_seconds() - start;
        if (!*done && elapsed >= timeout)
            return STATUS_SUCCESS;
        if (!*done)
            os_sleep(MIN(MIN(elapsed / 8, 1e-3), timeout - elapsed));
    }
    return device->backend->wait(device->driver, event->ticket, error);
}

static Error outcome(PolyopEvent *event)
{
    mutex_lock(&event->device->lock);
    outcome_settle(event->device, &event->outcome);
    Error error = event->outcome.first_error;
    mutex_unlock(&event->device->lock);
    return error;
}

Status event_wait_as(const char *function, PolyopEvent *event, double timeout_seconds, bool *done)
{
    Error error = {0};
    if (!event)
        error_set(&error, STATUS_UNINITIALIZED_OBJECT, "event is NULL; it must be an event");
    else if (!(timeout_seconds >= 0))
        error_set(&error, STATUS_INVALID_ARGUMENT,
                  "timeout_seconds is %g; it must be 0 or more, or INFINITY", timeout_seconds);
    else if (!done && !isinf(timeout_seconds))
        error_set(&error, STATUS_INVALID_ARGUMENT, "done is NULL; a finite timeout requires it");
    if (!event || error.status)
        return report(function, &error);

    bool finished;
    if (await(event, timeout_seconds, &finished, &error) == STATUS_SUCCESS && finished)
        error = outcome(event);
    if (done)
        *done = finished || error.status;
    device_note_batch_failure(event->device, &error);
    return report(function, &error);
}

PolyopStatus polyop_event_wait(PolyopEvent *event, double timeout_seconds, bool *done)
{
    return event_wait_as(__func__, event, timeout_seconds, done);
}

void polyop_event_release(PolyopEvent *event)
{
    if (!event)
        return;
    mutex_lock(&event->device->lock);
    outcome_forget(event->device, &event->outcome);
    mutex_unlock(&event->device->lock);
    device_release(event->device);
    free(event);
}
