/* Streams, and batches, which are streams without a handle. */
#ifndef POLYOP_CORE_EXEC_STREAM_H
#define POLYOP_CORE_EXEC_STREAM_H

#include "core/exec/event.h"

typedef struct PolyopStream Stream;

/* Where the calling thread's calls on this device go; NULL if they wait. */
Stream *stream_of_thread(const PolyopDevice *device);

/* The segment that new work joins, or NULL and an error. The caller holds the device's lock. */
Segment *stream_segment(Stream *stream, Error *error);

#endif
