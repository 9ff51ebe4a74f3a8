/* An open device. */
#ifndef POLYOP_CORE_DEVICE_DEVICE_H
#define POLYOP_CORE_DEVICE_DEVICE_H

#include "backend/backend.h"
#include "base/os.h"
#include "core/device/kernel_cache.h"
#include "core/device/settings.h"
#include "core/device/tuning.h"
#include "core/memory/pool.h"

#include <stdatomic.h>

typedef struct Segment Segment;
typedef struct Derived Derived;
typedef struct PolyopRecording Recording;

struct PolyopDevice {
    atomic_int references;
    atomic_bool lost;
    const Backend *backend;
    BackendDevice *driver;
    BackendInfo info;
    Settings settings;
    bool adopted; /* it works on the application's handles */

    /* Guards the rest, the backend, and the storage of every tensor on the device. A call holds it
     * while it enqueues, and not while it waits. */
    Mutex lock;
    Pool pool;
    KernelCache kernels;
    Tuning tuning;
    uint64_t calls, launches, multiply_adds, operand_bytes;
    double unsubmitted_cost; /* at the most; see command.c */
    Derived *derived;        /* of all its tensors */
    uint64_t derived_demand; /* the bytes that it would take to keep all of that */
    Segment *reporting;      /* those that the backend may yet write a fault record to */
    uint32_t last_rule;      /* see DataRule */
    Recording *plans;        /* that hold memory between their runs */
    /* What frees the memory that can be done without, set by whoever takes it. */
    void (*unload_plans)(PolyopDevice *device);
    void (*drop_derived)(PolyopDevice *device);
};

/* A new reference to device, or with NULL to the default one; NULL and an error if that fails. */
PolyopDevice *device_acquire(PolyopDevice *device, Error *error);
/* handles is as for the backend's adopt. options may be NULL. */
PolyopDevice *device_adopt(const Backend *backend, void *handles,
                           const PolyopDeviceOptions *options, Error *error);
PolyopDevice *device_retain(PolyopDevice *device);
void device_release(PolyopDevice *device);

/* Takes the device, whose lock the caller holds. */
void device_make_room(void *device);

/* Waits for all that has been enqueued. The caller holds the lock, which is let go meanwhile. */
Status device_finish(PolyopDevice *device, Error *error);

/* Remembers if the error is this device's loss, rather than that of an operand's. */
void device_note_loss(PolyopDevice *device, const Error *error);
/* Logs it, and remembers if it was the device's loss. Success is ignored. */
void device_note_batch_failure(PolyopDevice *device, const Error *error);

bool device_logs(const PolyopDevice *device, PolyopLogLevel level);
void device_log(const PolyopDevice *device, PolyopLogLevel level, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
