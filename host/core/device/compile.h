/* Building many kernels at once, on all cores. */
#ifndef POLYOP_CORE_DEVICE_COMPILE_H
#define POLYOP_CORE_DEVICE_COMPILE_H

#include "base/observer.h"
#include "core/device/device.h"

/* The list may repeat kernels, and is overwritten. The caller holds the device's lock, which is let
 * go meanwhile. Those that were built before a failure are kept. */
Status kernels_build_all(PolyopDevice *device, CachedKernel **kernels, size_t count,
                         Observer *observer, Error *error);
/* The same for those that are foreseen. */
Status kernels_build_foreseen(PolyopDevice *device, Observer *observer, Error *error);

#endif
