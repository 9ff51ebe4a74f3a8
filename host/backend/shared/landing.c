#include "backend/shared/landing.h"

#include "base/numbers.h"

enum {
    MIN_BYTES_ACROSS_BUS = 1 << 20
};

static bool has_finished(Landing *landing, Ticket ticket)
{
    Error reported_by_next_command;
    bool done = false;
    timeline_poll(landing->staging->timeline, ticket, &done, &reported_by_next_command);
    return done;
}

/* A card's transfers are slow enough to be worth hiding; elsewhere only the host's wait is. */
static bool is_large(const Landing *landing, size_t bytes)
{
    return landing->is_in_host_memory ? !staging_spares_a_wait(landing->staging, bytes)
                                      : bytes >= MIN_BYTES_ACROSS_BUS;
}

/* A free pad, a new one, or else the one that is free first; NULL if there is no memory for any. */
static Pad *choose_pad(Landing *landing)
{
    Pad *oldest = NULL;
    for (Pad *pad = landing->pads; pad < landing->pads + landing->pad_count; pad++)
        oldest = oldest && oldest->last_use <= pad->last_use ? oldest : pad;
    if (landing->pad_count == MAX_PADS || (oldest && has_finished(landing, oldest->last_use)))
        return oldest;
    Error no_memory;
    BackendBuffer *buffer;
    if (landing->create_pad(landing->staging->timeline->device, &buffer, &no_memory))
        return oldest;
    landing->pads[landing->pad_count] = (Pad){buffer, 0};
    return &landing->pads[landing->pad_count++];
}

Status landing_write(Landing *landing, BufferRange *to, const void **data, Error *error)
{
    Timeline *timeline = landing->staging->timeline;
    if (timeline_is_idle(timeline) || !is_large(landing, to->bytes))
        return STATUS_SUCCESS;
    Ticket work;
    if (timeline_submit(timeline, &work, error))
        return error->status;
    for (Pad *pad;
         to->bytes > 0 && !has_finished(landing, work) && (pad = choose_pad(landing)) != NULL;) {
        size_t bytes = MIN(to->bytes, (size_t)PAD_BYTES);
        BufferRange landed = {pad->buffer, 0, bytes}, target = {to->buffer, to->offset, bytes};
        if (timeline_wait(timeline, pad->last_use, error) ||
            landing->fill_pad(timeline->device, landed, *data, error) ||
            landing->backend->copy(timeline->device, target, landed, error) ||
            timeline_submit(timeline, &pad->last_use, error))
            return error->status;
        to->offset += bytes;
        to->bytes -= bytes;
        *data = (const char *)*data + bytes;
    }
    return STATUS_SUCCESS;
}

void landing_trim(Landing *landing)
{
    while (landing->pad_count > 0)
        landing->backend->buffer_destroy(landing->staging->timeline->device,
                                         landing->pads[--landing->pad_count].buffer);
}
