/* The life of a queue's commands: enqueued, submitted under a ticket, finished.
 *
 * Submissions take turns in a ring of slots, in each of which a backend keeps what one needs, such
 * as a fence. The ring bounds how far the host runs ahead, and with that the queue's memory.
 * timeline_wait, _poll, _check and _lose may be called from any thread; the rest are serialised. */
#ifndef POLYOP_BACKEND_TIMELINE_H
#define POLYOP_BACKEND_TIMELINE_H

#include "backend/backend.h"
#include "base/os.h"

#include <stdatomic.h>

enum {
    TIMELINE_SLOTS = 16,
    TIMELINE_COMMANDS_PER_SLOT = 32
};

/* After ALLOC_FAILED it is called again, as for timeline_should_retry. Any other failure, or one
 * that lasts, loses the device: the commands belong to calls that have returned, and can neither
 * be taken back nor be left to take effect after a failure was reported. */
typedef Status (*SlotFunction)(BackendDevice *device, int slot, Error *error);

typedef struct {
    SlotFunction start;  /* hands the enqueued commands to the driver */
    SlotFunction finish; /* waits for them, once for each start */
    bool (*is_pending)(BackendDevice *device, int slot); /* false if they failed, too */
} SlotFunctions;

typedef struct {
    Mutex lock;            /* held while waiting, so that the slot is not reused under a waiter */
    _Atomic Ticket ticket; /* 0: free */
} TimelineSlot;

typedef struct {
    BackendDevice *device;
    PolyopDeviceKind kind;
    SlotFunctions functions;
    TimelineSlot slots[TIMELINE_SLOTS];
    int enqueued;          /* commands since the last submission */
    uint64_t queued_bytes; /* that those commands touch */
    Ticket submitted;
    _Atomic Ticket finished;
    atomic_bool lost;
    Mutex loss_lock;
    Error loss;
} Timeline;

void timeline_init(Timeline *timeline, BackendDevice *device, PolyopDeviceKind kind,
                   SlotFunctions functions);
void timeline_destroy(Timeline *timeline);

/* DEVICE_LOST with the first cause once timeline_lose has been called, else success. */
Status timeline_check(Timeline *timeline, Error *error);
/* Takes the cause from *error, and then answers as timeline_check does. */
Status timeline_lose(Timeline *timeline, Error *error);

/* For a step that cannot be given up. Whether *error, its latest failure, is a lack of memory that
 * may yet pass; if so, this has paused for a while. *attempts starts at 0. */
bool timeline_should_retry(const Error *error, int *attempts);

/* These go round each command. The first frees the slot that the command will be submitted in;
 * the second submits once enough has gathered. A command that fails skips the second. */
Status timeline_begin_command(Timeline *timeline, Error *error);
Status timeline_end_command(Timeline *timeline, uint64_t bytes_touched, Error *error);
int timeline_open_slot(const Timeline *timeline);

Status timeline_submit(Timeline *timeline, Ticket *ticket, Error *error);
Status timeline_wait(Timeline *timeline, Ticket ticket, Error *error);
Status timeline_poll(Timeline *timeline, Ticket ticket, bool *done, Error *error);
/* Submits, and waits for everything. */
Status timeline_drain(Timeline *timeline, Error *error);
/* Whether everything is known to have finished. It does not ask the driver. */
bool timeline_is_idle(const Timeline *timeline);

#endif
