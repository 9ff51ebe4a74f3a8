/* The public functions of recordings. */
#include "core/replay/replay.h"

#include "core/exec/checks.h"

#include <float.h>
#include <math.h>
#include <polyop/recording.h>
#include <stdlib.h>

static void abandon(Recording *recording)
{
    PolyopDevice *device = recording->device;
    mutex_lock(&device->lock);
    recording_give_up(recording);
    bool is_released = recording->is_released;
    mutex_unlock(&device->lock);
    if (is_released)
        recording_destroy(recording);
}

PolyopStatus polyop_recording_begin(PolyopDevice *device, PolyopRecording **recording)
{
    Call call = call_begin(__func__);
    call_needs_output(&call, "recording", recording);
    if (call_on_device(&call, device) && recording_of_thread(call.device))
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "this thread is recording on %s already; that must end first",
                  call.device->info.properties.selector);
    if (!call_ok(&call))
        return call_end(&call);
    Recording *created = malloc(sizeof *created);
    Segment *segment = created ? segment_create(&call.error) : NULL;
    if (segment) {
        *created = (Recording){.device = device_retain(call.device), .segment = segment};
        recording_enter(*recording = created, abandon);
    } else {
        error_out_of_host_memory(&call.error);
        free(created);
    }
    return call_end(&call);
}

static bool call_on_recording(Call *call, const Recording *recording)
{
    if (!recording)
        return call_fail(call, STATUS_UNINITIALIZED_OBJECT,
                         "recording is NULL; it must come from polyop_recording_begin");
    return call_on_device(call, recording->device);
}

PolyopStatus polyop_recording_end(PolyopRecording *recording)
{
    Call call = call_begin(__func__);
    if (call_on_recording(&call, recording) &&
        (call.recording != recording || recording->models_running > 0))
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "this thread is not making that recording; each end needs its own begin");
    if (!call_ok(&call))
        return call_end(&call);
    call.recording = NULL;
    recording->is_ending = true;
    recording_end(recording, NULL, &(Observer){0}, &call.error);
    recording->is_ending = false;
    return call_end(&call);
}

void polyop_recording_release(PolyopRecording *recording)
{
    if (!recording)
        return;
    PolyopDevice *device = recording->device;
    mutex_lock(&device->lock);
    recording->is_released = true;
    bool is_busy = recording->is_open && recording_of_thread(device) != recording;
    mutex_unlock(&device->lock);
    if (!is_busy)
        recording_destroy(recording);
}

static bool call_on_ended(Call *call, const Recording *recording)
{
    if (call_on_recording(call, recording) && (!recording->replay || recording->is_ending))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "the recording %s; polyop_recording_end must succeed first",
                  recording->is_open || recording->is_ending ? "has not ended" : "failed");
    return call_ok(call);
}

PolyopStatus polyop_recording_replay(PolyopRecording *recording)
{
    Call call = call_begin(__func__);
    if (call_on_ended(&call, recording) &&
        call_outside_recording(&call, "recordings do not nest; record its calls instead"))
        replay_play(&call, recording, NULL, NULL, NULL);
    return call_end(&call);
}

PolyopStatus polyop_recording_set_step_offset(PolyopRecording *recording, int64_t offset)
{
    Call call = call_begin(__func__);
    if (call_on_ended(&call, recording) &&
        check_between(&call, "offset", (double)offset, 0, INFINITY)) {
        recording->replay->step_offset = offset;
        recording->replay->plays_at_offset = recording->replay->plays;
    }
    return call_end(&call);
}

PolyopStatus polyop_recording_set_seed_offset(PolyopRecording *recording, int64_t offset)
{
    Call call = call_begin(__func__);
    if (call_on_ended(&call, recording))
        recording->replay->seed_offset = offset;
    return call_end(&call);
}

PolyopStatus polyop_recording_set_rate_scale(PolyopRecording *recording, double scale)
{
    Call call = call_begin(__func__);
    if (call_on_ended(&call, recording) && check_between(&call, "scale", scale, 0, DBL_MAX))
        recording->replay->rate_scale = scale;
    return call_end(&call);
}
