/* For `polyop tune`, whose device is its own and is not NULL. */
#ifndef POLYOP_PRIVATE_TUNER_H
#define POLYOP_PRIVATE_TUNER_H

#include "core/device/tuning.h"
#include "private/interface.h"

typedef struct {
    /* The file changes only when it is stored, and keeps what another tuner has stored meanwhile.
     * With no winners left it goes. */
    const TuningFile *(*tuning)(PolyopDevice *device);
    Status (*store_tuning)(const char *function, PolyopDevice *device, const TuningWinner *winners,
                           int count);
    Status (*force)(const char *function, PolyopDevice *device, const char *choices);
    void (*listen)(PolyopDevice *device, TuningListener listener, void *context);
    const char *(*decision_name)(Decision decision);
    const char *(*tuning_state_text)(TuningState state);
} TunerInterface;

POLYOP_API const TunerInterface *polyop_tuner_interface(int version);

#endif
