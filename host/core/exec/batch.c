#include "core/exec/batch.h"

#include "core/device/last_error.h"
#include "core/device/thread_exit.h"
#include "core/exec/event.h"

#include <inttypes.h>
#include <stdlib.h>

struct Batch {
    PolyopDevice *device;
    int64_t depth;
    Segment *segment;
    Error first_error; /* kept for the outermost end, even if a read has reported it already */
    Batch *next;
};

static _Thread_local Batch *open_batches;

Batch *batch_find(const PolyopDevice *device)
{
    Batch *batch = open_batches;
    while (batch && batch->device != device)
        batch = batch->next;
    return batch;
}

static void retire_segment(Batch *batch)
{
    if (batch->segment->error.status && !batch->first_error.status)
        segment_explain(batch->segment, "", &batch->first_error);
    segment_release(batch->device, batch->segment);
    batch->segment = NULL;
}

Segment *batch_segment(Batch *batch, Error *error)
{
    if (batch->segment && batch->segment->settled)
        retire_segment(batch);
    if (!batch->segment)
        batch->segment = segment_create(error);
    return batch->segment;
}

static void destroy_batch(Batch *batch)
{
    Batch **link = &open_batches;
    while (*link != batch)
        link = &(*link)->next;
    *link = batch->next;
    device_release(batch->device);
    free(batch);
}

static Error close_batch(Batch *batch)
{
    PolyopDevice *device = batch->device;
    if (batch->segment) {
        Error waiting = {0};
        mutex_lock(&device->lock);
        device_finish(device, &waiting); /* first without the lock, so that others can enqueue */
        segment_settle(device, batch->segment);
        if (waiting.status && !batch->segment->error.status)
            batch->segment->error = waiting;
        retire_segment(batch);
        mutex_unlock(&device->lock);
    } else if (!batch->first_error.status) {
        bool done; /* nothing was enqueued, but a lost device must say so */
        device->backend->poll(device->driver, 0, &done, &batch->first_error);
    }
    Error error = batch->first_error;
    device_note_batch_failure(device, &error);
    destroy_batch(batch);
    return error;
}

/* Ends the batch, whatever else happens. */
static Error submit_batch(Batch *batch, PolyopEvent **event)
{
    PolyopDevice *device = batch->device;
    Error error = {0};
    Ticket ticket;
    PolyopEvent *created = malloc(sizeof *created);
    mutex_lock(&device->lock);
    bool submitted = created && !segment_submit(device, batch->segment, &ticket, &error);
    mutex_unlock(&device->lock);
    if (!submitted) {
        if (!created)
            error_out_of_host_memory(&error);
        free(created);
        close_batch(batch);
        return error;
    }
    *created = (PolyopEvent){device_retain(device), ticket, batch->segment, batch->first_error};
    *event = created;
    destroy_batch(batch);
    return error;
}

static void end_all(void)
{
    while (open_batches)
        close_batch(open_batches);
}

static _Thread_local ThreadCleanup cleanup = {.run = end_all};

PolyopStatus polyop_batch_begin(PolyopDevice *device)
{
    Error error = {0};
    device = device_acquire(device, &error);
    if (!device)
        return report(__func__, &error);
    Batch *batch = batch_find(device);
    if (batch) {
        batch->depth++;
    } else if ((batch = malloc(sizeof *batch)) != NULL) {
        *batch = (Batch){.device = device_retain(device), .depth = 1, .next = open_batches};
        open_batches = batch;
        run_at_thread_exit(&cleanup);
    } else {
        error_out_of_host_memory(&error);
    }
    device_release(device);
    return report(__func__, &error);
}

/* The default device is replaced once it is lost, but a batch on the old one must still end. */
static Batch *find_batch_to_end(const PolyopDevice *device, bool is_default)
{
    Batch *batch = batch_find(device);
    for (Batch *other = open_batches; other && !batch && is_default; other = other->next)
        if (atomic_load(&other->device->lost))
            batch = other;
    return batch;
}

static void refuse_unopened(const PolyopDevice *device, Error *error)
{
    error_set(error, STATUS_INVALID_ARGUMENT,
              "this thread has no batch open on %s; each end needs a polyop_batch_begin",
              device->info.properties.selector);
}

PolyopStatus polyop_batch_end(PolyopDevice *device)
{
    Error error = {0};
    PolyopDevice *acquired = device_acquire(device, &error);
    Batch *batch = find_batch_to_end(acquired, !device);
    if (batch && --batch->depth == 0) {
        double start = os_seconds();
        PolyopDevice *owner = device_retain(batch->device);
        error = close_batch(batch);
        device_log(owner, POLYOP_LOG_TRACE, "%s() waited %.3f ms", __func__,
                   1e3 * (os_seconds() - start));
        device_release(owner);
    } else if (!batch && acquired) {
        refuse_unopened(acquired, &error);
    }
    device_release(acquired);
    return report(__func__, &error);
}

PolyopStatus polyop_batch_submit(PolyopDevice *device, PolyopEvent **event)
{
    if (!event)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT, "event is NULL; it is required");
    Error error = {0};
    PolyopDevice *acquired = device_acquire(device, &error);
    Batch *batch = find_batch_to_end(acquired, !device);
    if (batch && batch->depth == 1)
        error = submit_batch(batch, event);
    else if (batch)
        error_set(&error, STATUS_INVALID_ARGUMENT,
                  "batches are nested %" PRId64 " deep; only the outermost can be submitted",
                  batch->depth);
    else if (acquired)
        refuse_unopened(acquired, &error);
    device_release(acquired);
    return report(__func__, &error);
}
