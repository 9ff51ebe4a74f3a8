#include "core/exec/recording.h"

#include "base/list.h"
#include "core/device/thread_exit.h"
#include "core/exec/notes.h"

#include <string.h>

static _Thread_local Recording *open_recordings;
static _Thread_local void (*abandon_recording)(Recording *recording);

Recording *recording_of_thread(const PolyopDevice *device)
{
    Recording *recording = open_recordings;
    while (recording && recording->device != device)
        recording = recording->next_open;
    return recording;
}

static void abandon_all(void)
{
    while (open_recordings)
        abandon_recording(open_recordings);
}

void recording_enter(Recording *recording, void (*abandon)(Recording *recording))
{
    static _Thread_local ThreadCleanup cleanup = {.run = abandon_all};
    recording->is_open = true;
    recording->next_open = open_recordings;
    open_recordings = recording;
    abandon_recording = abandon;
    run_at_thread_exit(&cleanup);
}

void recording_leave(Recording *recording)
{
    Recording **link = &open_recordings;
    while (*link != recording)
        link = &(*link)->next_open;
    *link = recording->next_open;
    recording->is_open = false;
}

Status recording_add_task(Recording *recording, const Task *task, Error *error)
{
    RecordedTask *tasks =
        list_with_room(recording->tasks, recording->task_count, sizeof *tasks, error);
    if (!tasks)
        return error->status;
    recording->tasks = tasks;
    size_t bytes = task->command.data_bytes;
    void *data = bytes ? malloc(bytes) : NULL;
    if (bytes && !data)
        return error_out_of_host_memory(error);
    RecordedTask *added = &tasks[recording->task_count++];
    *added = (RecordedTask){*task, -1};
    added->task.command.data = data ? memcpy(data, task->command.data, bytes) : NULL;
    return STATUS_SUCCESS;
}

int recording_add_buffer(Recording *recording, uint64_t bytes, Error *error)
{
    Buffer *buffers =
        list_with_room(recording->buffers, recording->buffer_count, sizeof *buffers, error);
    if (!buffers)
        return -1;
    recording->buffers = buffers;
    buffers[recording->buffer_count] = (Buffer){.bytes = bytes, .first = -1, .port = -1};
    return recording->buffer_count++;
}

Hold *hold_find(const Recording *recording, const Storage *storage)
{
    Hold *hold = storage->holds;
    while (hold && hold->recording != recording)
        hold = hold->next_of_storage;
    return hold;
}

static void forget(Hold *hold)
{
    Hold **link = &hold->storage->holds;
    while (*link != hold)
        link = &(*link)->next_of_storage;
    *link = hold->next_of_storage;
    hold->storage = NULL;
}

void hold_drop(Hold *hold)
{
    Storage *storage = hold->storage;
    notes_destroy(hold->notes);
    hold->notes = NULL;
    if (storage)
        forget(hold);
    if (storage && !hold->is_born)
        storage_release(hold->recording->device, storage);
}

static Hold *add_hold(Call *call, Storage *storage, bool is_born)
{
    Recording *recording = call->recording;
    Hold *hold = malloc(sizeof *hold);
    if (!hold) {
        error_out_of_host_memory(&call->error);
        return NULL;
    }
    *hold = (Hold){recording,
                   storage,
                   recording->holds,
                   storage->holds,
                   is_born,
                   .is_written = is_born,
                   .is_replaced = is_born,
                   .may_go = recording->models_running > 0};
    storage->forget_hold = forget;
    storage->references += !is_born;
    return recording->holds = storage->holds = hold;
}

Hold *call_hold_new(Call *call, Tensor tensor)
{
    return call->recording && tensor && tensor->storage->block
               ? add_hold(call, tensor->storage, true)
               : NULL;
}

/* A later write would leave a block to the snapshots that share it, so that is done first. */
Hold *call_hold(Call *call, Tensor tensor)
{
    Recording *recording = call->recording;
    if (!recording || !call_ok(call) || !tensor->storage->block)
        return NULL;
    Hold *hold = hold_find(recording, tensor->storage);
    if (hold)
        return hold;
    int64_t enqueued = call->enqueued;
    call->recording = NULL;
    call_take_own_block(call, tensor, true);
    call->recording = recording;
    call->enqueued = enqueued;
    return call_ok(call) ? add_hold(call, tensor->storage, false) : NULL;
}

VaryingPlace call_vary(Call *call, Vary vary, const void *state, size_t state_bytes, Tensor stepped)
{
    Recording *recording = call->recording;
    if (!recording || !call_ok(call))
        return (VaryingPlace){0};
    int index = recording->varying_count;
    Varying *all = list_with_room(recording->varying, index, sizeof *all, &call->error);
    if (all)
        recording->varying = all;
    if (all && index == 0)
        recording->varying_buffer = recording_add_buffer(recording, 0, &call->error);
    if (!all || !call_ok(call))
        return (VaryingPlace){0};
    Hold *hold = stepped ? hold_find(recording, stepped->storage) : NULL;
    int64_t offset = hold ? hold->ancestor_offset + stepped->place.offset : 0;
    hold = hold && hold->ancestor ? hold->ancestor : hold;
    all[recording->varying_count++] =
        (Varying){.vary = vary, .stepped = hold, .stepped_offset = offset};
    memcpy(all[index].state, state, state_bytes);
    size_t bytes = recording->buffers[recording->varying_buffer].bytes += VARYING_BYTES;
    return (VaryingPlace){stand_in_range(recording->varying_buffer, 0, bytes),
                          (uint32_t)index * VARYING_BYTES};
}
