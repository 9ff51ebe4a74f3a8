#include "backend/shared/timeline.h"

enum {
    WORTH_SUBMITTING_BYTES = 4 << 20,
    SUBMISSIONS_IN_FLIGHT = 2
};

static const double spin_seconds = 2e-3;

void timeline_init(Timeline *timeline, BackendDevice *device, PolyopDeviceKind kind,
                   SlotFunctions functions)
{
    *timeline = (Timeline){.device = device, .kind = kind, .functions = functions};
    for (int i = 0; i < TIMELINE_SLOTS; i++)
        mutex_init(&timeline->slots[i].lock);
    mutex_init(&timeline->loss_lock);
}

void timeline_destroy(Timeline *timeline)
{
    for (int i = 0; i < TIMELINE_SLOTS; i++)
        mutex_destroy(&timeline->slots[i].lock);
    mutex_destroy(&timeline->loss_lock);
}

Status timeline_check(Timeline *timeline, Error *error)
{
    if (!timeline->lost)
        return STATUS_SUCCESS;
    *error = timeline->loss;
    return error->status;
}

Status timeline_lose(Timeline *timeline, Error *error)
{
    mutex_lock(&timeline->loss_lock);
    if (!timeline->lost) {
        error_set(&timeline->loss, STATUS_DEVICE_LOST, "the device is lost: %s", error->text);
        timeline->lost = true;
    }
    mutex_unlock(&timeline->loss_lock);
    return timeline_check(timeline, error);
}

bool timeline_should_retry(const Error *error, int *attempts)
{
    enum {
        MAX_RETRIES = 9 /* half a second in all, in which earlier work ends and frees its memory */
    };
    if (error->status != STATUS_ALLOC_FAILED || *attempts == MAX_RETRIES)
        return false;
    os_sleep(1e-3 * (1 << (*attempts)++));
    return true;
}

static Status insist(Timeline *timeline, SlotFunction function, int slot, Error *error)
{
    Error failure;
    for (int attempts = 0; function(timeline->device, slot, &failure);) {
        if (!timeline_should_retry(&failure, &attempts)) {
            *error = failure;
            return timeline_lose(timeline, error);
        }
    }
    return STATUS_SUCCESS;
}

static int slot_of(Ticket ticket)
{
    return (int)(ticket % TIMELINE_SLOTS);
}

int timeline_open_slot(const Timeline *timeline)
{
    return slot_of(timeline->submitted + 1);
}

/* A thread that sleeps is woken later than a card ends a short call. Other devices share their
 * power, or their cores, with the host. */
static void spin_briefly(Timeline *timeline, int slot)
{
    if (timeline->kind != POLYOP_DEVICE_DISCRETE_GPU)
        return;
    double end = os_seconds() + spin_seconds;
    while (os_seconds() < end && timeline->functions.is_pending(timeline->device, slot))
        continue;
}

/* Waits for a submission and frees its slot, unless another thread has done so. */
static Status retire(Timeline *timeline, Ticket ticket, Error *error)
{
    TimelineSlot *slot = &timeline->slots[slot_of(ticket)];
    mutex_lock(&slot->lock);
    Status status = timeline_check(timeline, error);
    if (!status && slot->ticket == ticket) {
        spin_briefly(timeline, slot_of(ticket));
        status = insist(timeline, timeline->functions.finish, slot_of(ticket), error);
        if (!status) {
            Ticket known = timeline->finished;
            while (known < ticket &&
                   !atomic_compare_exchange_weak(&timeline->finished, &known, ticket))
                continue;
            slot->ticket = 0;
        }
    }
    mutex_unlock(&slot->lock);
    return status;
}

Status timeline_begin_command(Timeline *timeline, Error *error)
{
    if (timeline->enqueued == 0 && timeline->submitted >= TIMELINE_SLOTS)
        return retire(timeline, timeline->submitted + 1 - TIMELINE_SLOTS, error);
    return timeline_check(timeline, error);
}

/* Large commands are submitted sooner: a watchdog resets a GPU whose submission runs long. */
static bool is_full(const Timeline *timeline)
{
    uint64_t limit = (uint64_t)(timeline->kind == POLYOP_DEVICE_DISCRETE_GPU ? 4096 : 256) << 20;
    return timeline->enqueued == TIMELINE_COMMANDS_PER_SLOT || timeline->queued_bytes >= limit;
}

/* A GPU should work while the host records, but each submission costs them both some time. */
static bool is_running_dry(Timeline *timeline)
{
    if (timeline->kind == POLYOP_DEVICE_CPU || timeline->queued_bytes < WORTH_SUBMITTING_BYTES)
        return false;
    Error reported_by_next_command;
    bool done = timeline->submitted < SUBMISSIONS_IN_FLIGHT;
    if (!done)
        timeline_poll(timeline, timeline->submitted + 1 - SUBMISSIONS_IN_FLIGHT, &done,
                      &reported_by_next_command);
    return done;
}

Status timeline_end_command(Timeline *timeline, uint64_t bytes_touched, Error *error)
{
    timeline->enqueued++;
    timeline->queued_bytes += bytes_touched;
    if (!is_full(timeline) && !is_running_dry(timeline))
        return STATUS_SUCCESS;
    Ticket ticket;
    return timeline_submit(timeline, &ticket, error);
}

Status timeline_submit(Timeline *timeline, Ticket *ticket, Error *error)
{
    *ticket = timeline->submitted;
    Status status = timeline_check(timeline, error);
    if (status || timeline->enqueued == 0)
        return status;
    int open = timeline_open_slot(timeline);
    if (insist(timeline, timeline->functions.start, open, error))
        return error->status;
    timeline->enqueued = 0;
    timeline->queued_bytes = 0;
    *ticket = ++timeline->submitted;
    mutex_lock(&timeline->slots[open].lock);
    timeline->slots[open].ticket = *ticket;
    mutex_unlock(&timeline->slots[open].lock);
    return STATUS_SUCCESS;
}

/* Even a ticket that is known to have finished is retired, as that delivers its report. */
Status timeline_wait(Timeline *timeline, Ticket ticket, Error *error)
{
    TimelineSlot *slot = &timeline->slots[slot_of(ticket)];
    if (ticket == 0 || slot->ticket != ticket)
        return timeline_check(timeline, error);
    return retire(timeline, ticket, error);
}

Status timeline_poll(Timeline *timeline, Ticket ticket, bool *done, Error *error)
{
    TimelineSlot *slot = &timeline->slots[slot_of(ticket)];
    *done = ticket <= timeline->finished;
    /* Whoever has the lock is waiting for the slot, and will make its end known. */
    if (!*done && mutex_try_lock(&slot->lock)) {
        *done = slot->ticket != ticket ||
                !timeline->functions.is_pending(timeline->device, slot_of(ticket));
        mutex_unlock(&slot->lock);
    }
    return timeline_check(timeline, error);
}

Status timeline_drain(Timeline *timeline, Error *error)
{
    Ticket ticket;
    Status status = timeline_submit(timeline, &ticket, error);
    return status ? status : timeline_wait(timeline, ticket, error);
}

bool timeline_is_idle(const Timeline *timeline)
{
    return timeline->enqueued == 0 && timeline->finished == timeline->submitted;
}
