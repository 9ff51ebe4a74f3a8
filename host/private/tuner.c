#include "private/tuner.h"

#include "core/exec/call.h"

static const TuningFile *tuning_of(PolyopDevice *device)
{
    return &device->tuning.file;
}

static Status store_tuning(const char *function, PolyopDevice *device, const TuningWinner *winners,
                           int count)
{
    Call call = call_begin(function);
    if (call_on_device(&call, device))
        tuning_store(device, winners, count, &call.error);
    return call_end(&call);
}

static Status force(const char *function, PolyopDevice *device, const char *choices)
{
    Call call = call_begin(function);
    if (call_on_device(&call, device))
        tuning_force(&device->tuning, choices, &call.error);
    return call_end(&call);
}

static void set_listener(PolyopDevice *device, TuningListener listener, void *context)
{
    mutex_lock(&device->lock);
    device->tuning.listener = listener;
    device->tuning.listener_context = context;
    mutex_unlock(&device->lock);
}

const TunerInterface *polyop_tuner_interface(int version)
{
    static const TunerInterface functions = {
        .tuning = tuning_of,
        .store_tuning = store_tuning,
        .force = force,
        .listen = set_listener,
        .decision_name = decision_name,
        .tuning_state_text = tuning_state_text,
    };
    return version == PRIVATE_INTERFACE_VERSION ? &functions : NULL;
}
