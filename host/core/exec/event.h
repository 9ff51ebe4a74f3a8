/* A point in a stream's work, and how the work before it went. */
#ifndef POLYOP_CORE_EXEC_EVENT_H
#define POLYOP_CORE_EXEC_EVENT_H

#include "core/device/segment.h"

#include <polyop/stream.h>

enum {
    MAX_PENDING_SEGMENTS = 16
};

/* The device's lock guards it. */
typedef struct {
    Error first_error;
    Segment *pending[MAX_PENDING_SEGMENTS]; /* submitted, with data still to check; oldest first */
    int pending_count;
} Outcome;

/* Takes over the reference to a segment that is settled or submitted. */
void outcome_add(PolyopDevice *device, Outcome *outcome, Segment *segment);
/* Waits for the pending ones, which leaves the answer in first_error. */
void outcome_settle(PolyopDevice *device, Outcome *outcome);
void outcome_forget(PolyopDevice *device, Outcome *outcome);

struct PolyopEvent {
    PolyopDevice *device;
    Ticket ticket;
    Outcome outcome;
};

Status event_wait_as(const char *function, PolyopEvent *event, double timeout_seconds, bool *done);

#endif
