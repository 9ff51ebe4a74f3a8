#include "core/batch.h"

#include "core/last_error.h"
#include "core/thread_exit.h"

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
    }
    Error error = batch->first_error;
    if (error.status == STATUS_DEVICE_LOST)
        atomic_store(&device->lost, true);
    if (error.status)
        device_log(device, POLYOP_LOG_ERROR, "a batch failed: %s", error.text);
    Batch **link = &open_batches;
    while (*link != batch)
        link = &(*link)->next;
    *link = batch->next;
    free(batch);
    device_release(device);
    return error;
}

void batch_end_all(void)
{
    while (open_batches)
        close_batch(open_batches);
}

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
        clean_up_at_thread_exit();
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
        error_set(&error, STATUS_INVALID_ARGUMENT,
                  "this thread has no batch open on %s; each end needs a polyop_batch_begin",
                  acquired->info.properties.selector);
    }
    device_release(acquired);
    return report(__func__, &error);
}
