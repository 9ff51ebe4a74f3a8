/* Uploads that overlap with the work on the queue.
 *
 * The queue is in order, so a transfer on it would wait its turn, and the host for the transfer.
 * While the device is busy, data therefore lands in a pad, a buffer that no queued work uses, by a
 * way that passes the queue. Only the quick copy from there is queued. */
#ifndef POLYOP_BACKEND_LANDING_H
#define POLYOP_BACKEND_LANDING_H

#include "backend/shared/staging.h"

enum {
    PAD_BYTES = 8 << 20,
    MAX_PADS = 16
};

typedef struct {
    BackendBuffer *buffer;
    Ticket last_use;
} Pad;

/* The backend sets the first five fields and zeroes the rest. */
typedef struct {
    const Backend *backend;
    Staging *staging;
    bool is_in_host_memory; /* each pad */
    Status (*create_pad)(BackendDevice *device, BackendBuffer **pad, Error *error);
    /* The data is in the pad when this returns. */
    Status (*fill_pad)(BackendDevice *device, BufferRange pad, const void *data, Error *error);
    Pad pads[MAX_PADS];
    int pad_count;
} Landing;

/* Uploads as much from the start of the range as is worth it, and leaves the rest in *to and *data.
 */
Status landing_write(Landing *landing, BufferRange *to, const void **data, Error *error);
void landing_trim(Landing *landing);

#endif
