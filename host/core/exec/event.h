/* A batch that was submitted without waiting. */
#ifndef POLYOP_CORE_EXEC_EVENT_H
#define POLYOP_CORE_EXEC_EVENT_H

#include "core/device/segment.h"

struct PolyopEvent {
    PolyopDevice *device;
    Ticket ticket;
    Segment *segment;    /* the batch's last, if it has one */
    Error earlier_error; /* of the segments before that */
};

#endif
