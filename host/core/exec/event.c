#include "core/exec/event.h"

#include "base/numbers.h"
#include "core/device/last_error.h"

#include <math.h>
#include <stdlib.h>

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

static Error outcome(const PolyopEvent *event)
{
    Error error = event->earlier_error;
    if (error.status || !event->segment)
        return error;
    mutex_lock(&event->device->lock);
    segment_settle(event->device, event->segment);
    if (event->segment->error.status)
        segment_explain(event->segment, "", &error);
    mutex_unlock(&event->device->lock);
    return error;
}

PolyopStatus polyop_event_wait(PolyopEvent *event, double timeout_seconds, bool *done)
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
        return report(__func__, &error);

    bool finished;
    if (await(event, timeout_seconds, &finished, &error) == STATUS_SUCCESS && finished)
        error = outcome(event);
    if (done)
        *done = finished || error.status;
    device_note_batch_failure(event->device, &error);
    return report(__func__, &error);
}

void polyop_event_release(PolyopEvent *event)
{
    if (!event)
        return;
    mutex_lock(&event->device->lock);
    segment_release(event->device, event->segment);
    mutex_unlock(&event->device->lock);
    device_release(event->device);
    free(event);
}
