/* Open devices. Sessions that ask for the same one with the same options share it, and with that
 * its kernels, its pool and its budget. */
#ifndef POLYOP_PROVIDER_DEVICES_H
#define POLYOP_PROVIDER_DEVICES_H

#include "options.h"

#include <polyop/device.h>

/* Each gives a use, for device_release. The first opens the device if need be, or anew if it was
 * lost. The second takes one that is in use, and gives it back. */
PolyopDevice *device_acquire(Job *job, const Options *options);
PolyopDevice *device_retain(PolyopDevice *device);
/* NULL is ignored. */
void device_release(PolyopDevice *device);

/* As check_polyop, for a call on the device. */
void check_on(Job *job, PolyopDevice *device, PolyopStatus status);

/* Those with the default options stay open until this, so that the next session starts quickly. */
void devices_close_idle(void);

#endif
