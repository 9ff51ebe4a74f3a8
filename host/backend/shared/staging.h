/* Transfers through a fixed ring of host memory that the device can reach.
 *
 * The ring is cut into parts, so that the host fills or empties one while the device copies
 * another. A write waits only when the whole ring is in flight. Short reads have a place after it,
 * which only the device writes. */
#ifndef POLYOP_BACKEND_STAGING_H
#define POLYOP_BACKEND_STAGING_H

#include "backend/shared/timeline.h"

enum {
    STAGING_PARTS = 4,
    STAGING_PART_BYTES = 2 << 20,
    STAGING_RING_BYTES = STAGING_PARTS * STAGING_PART_BYTES,
    STAGING_SHORT_READ_BYTES = 64 << 10,
    STAGING_BYTES = STAGING_RING_BYTES + STAGING_SHORT_READ_BYTES
};

/* offset is into the ring, and a multiple of BACKEND_ALIGNMENT. */
typedef Status (*StagingStep)(BackendDevice *device, BufferRange range, size_t offset,
                              Error *error);

/* The backend sets the first five fields and zeroes the rest. */
typedef struct {
    Timeline *timeline;
    char *memory;         /* STAGING_BYTES */
    StagingStep upload;   /* enqueues a copy from the ring */
    StagingStep download; /* enqueues a copy to the ring */
    StagingStep reveal;   /* shows a finished download to the host; NULL if that takes nothing */
    Ticket last_use[STAGING_PARTS];
    int part;
    size_t part_used;
} Staging;

/* Whether a write is better staged even where the buffer is mapped: the queue is busy, and the
 * ring can take the bytes without waiting for it. */
bool staging_spares_a_wait(const Staging *staging, size_t bytes);

Status staging_write(Staging *staging, BufferRange to, const void *data, Error *error);
Status staging_read(Staging *staging, BufferRange from, void *data, Error *error);

#endif
