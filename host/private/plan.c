#include "private/plan.h"

#include "core/device/compile.h"
#include "core/replay/replay.h"

static bool note_run(PolyopDevice *device, bool begins)
{
    Recording *recording = recording_of_thread(device);
    if (recording)
        recording->models_running += begins ? 1 : -1;
    return recording != NULL;
}

static void pause_recording(PolyopDevice *device, bool is_paused)
{
    Recording *recording = recording_of_thread(device);
    if (recording)
        recording->is_paused = is_paused;
}

static bool claim(Tensor tensor)
{
    mutex_lock(&tensor->device->lock);
    bool is_claimed = output_claim(tensor);
    mutex_unlock(&tensor->device->lock);
    return is_claimed;
}

static bool share_memory(Tensor a, Tensor b)
{
    mutex_lock(&a->device->lock);
    BufferRange x = span_of(a).range, y = span_of(b).range;
    mutex_unlock(&a->device->lock);
    return x.buffer == y.buffer && x.offset < y.offset + y.bytes && y.offset < x.offset + x.bytes;
}

static Status end(const char *function, PolyopRecording *plan, const PlanEnds *ends,
                  Observer *observer)
{
    Call call = call_begin(function);
    bool is_on_device = call_on_device(&call, plan->device);
    call.recording = NULL;
    if (is_on_device)
        recording_end(plan, ends, observer, &call.error);
    return call_end(&call);
}

static void rehearse(PolyopRecording *plan)
{
    plan->is_rehearsal = true;
}

static void foresee(PolyopRecording *plan)
{
    mutex_lock(&plan->device->lock);
    for (int i = 0; i < plan->task_count; i++)
        if (plan->tasks[i].task.kernel)
            plan->tasks[i].task.kernel->is_foreseen = true;
    mutex_unlock(&plan->device->lock);
}

static Status compile_foreseen(PolyopDevice *device, Observer *observer)
{
    Error error;
    mutex_lock(&device->lock);
    Status status = kernels_build_foreseen(device, observer, &error);
    mutex_unlock(&device->lock);
    return status == STATUS_STOPPED ? status : STATUS_SUCCESS;
}

const PlanInterface plan_interface = {
    note_run,  pause_recording, claim,   tensor_is_bindable, share_memory, end,
    plan_play, rehearse,        foresee, compile_foreseen};
