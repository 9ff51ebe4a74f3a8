/* The calling thread's open batches. */
#ifndef POLYOP_CORE_EXEC_BATCH_H
#define POLYOP_CORE_EXEC_BATCH_H

#include "core/device/segment.h"

typedef struct Batch Batch;

/* NULL if the thread has none on this device. */
Batch *batch_find(const PolyopDevice *device);

/* The segment that new work joins, or NULL and an error. The caller holds the device's lock. */
Segment *batch_segment(Batch *batch, Error *error);

#endif
