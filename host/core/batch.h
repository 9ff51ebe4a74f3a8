/* The calling thread's open batches. */
#ifndef POLYOP_CORE_BATCH_H
#define POLYOP_CORE_BATCH_H

#include "core/segment.h"

typedef struct Batch Batch;

/* NULL if the thread has none on this device. */
Batch *batch_find(const PolyopDevice *device);

/* The segment that new work joins, or NULL and an error. The caller holds the device's lock. */
Segment *batch_segment(Batch *batch, Error *error);

/* For a thread that exits with batches open. */
void batch_end_all(void);

#endif
