/* Ending a recording: its kernels are compiled, and its buffers get their lifetimes. */
#include "core/replay/replay.h"

#include "base/list.h"
#include "base/numbers.h"
#include "core/device/compile.h"
#include "core/exec/notes.h"

enum {
    MAX_COMPUTED_CONSTANT_BYTES = 256 << 10 /* a larger one is cheaper to make again than to keep */
};

static Status compile(Recording *recording, Observer *observer, Error *error)
{
    CachedKernel **kernels = calloc((size_t)recording->task_count + 1, sizeof(CachedKernel *));
    if (!kernels)
        return error_out_of_host_memory(error);
    size_t count = 0;
    for (int i = 0; i < recording->task_count; i++)
        if (recording->tasks[i].task.kernel)
            kernels[count++] = recording->tasks[i].task.kernel;
    Status status = kernels_build_all(recording->device, kernels, count, observer, error);
    free(kernels);
    return status;
}

static bool starts_in(BufferRange range, BufferRange other)
{
    return range.buffer == other.buffer && range.offset - other.offset < other.bytes;
}

static void make_port(Recording *recording, int index, int buffer)
{
    recording->replay->ports[index].buffer = buffer;
    recording->buffers[buffer].is_port = true;
    recording->buffers[buffer].port = index;
}

static Status make_ports(Recording *recording, const PlanEnds *ends, Error *error)
{
    Replay *replay = recording->replay;
    replay->input_count = ends->input_count;
    replay->port_count = ends->input_count + ends->output_count;
    replay->ports = calloc((size_t)replay->port_count + 1, sizeof(Port));
    if (!replay->ports)
        return error_out_of_host_memory(error);
    for (int i = 0; i < replay->port_count; i++) {
        Tensor tensor =
            i < ends->input_count ? ends->inputs[i] : ends->outputs[i - ends->input_count];
        BufferRange range = span_of(tensor).range;
        replay->ports[i] =
            (Port){-1, polyop_tensor_dtype(tensor), polyop_tensor_shape(tensor), range};
        if (range.bytes == 0)
            continue;
        int buffer = is_stand_in(range) ? stand_in_number(range)
                                        : recording_add_buffer(recording, range.bytes, error);
        if (buffer < 0)
            return error->status;
        make_port(recording, i, buffer);
        Hold *hold = hold_find(recording, tensor->storage);
        if (hold && !hold->is_born)
            hold_drop(hold);
    }
    orphan_results(recording);
    return STATUS_SUCCESS;
}

/* Results are real from now on, and a plan's inputs no longer are. */
static void redirect(const Recording *recording, BufferRange *range)
{
    const Replay *replay = recording->replay;
    const Buffer *buffer = buffer_of(recording, *range);
    if (buffer && buffer->place.buffer)
        *range =
            (BufferRange){buffer->place.buffer, buffer->place.offset + range->offset, range->bytes};
    for (const Port *port = replay->ports;
         !buffer && port && port < replay->ports + replay->input_count; port++)
        if (starts_in(*range, port->place))
            *range = stand_in_range(port->buffer, range->offset - port->place.offset, range->bytes);
}

static int by_parameter(const void *a, const void *b)
{
    const Varying *x = *(Varying *const *)a, *y = *(Varying *const *)b;
    if (x->stepped != y->stepped)
        return (uintptr_t)x->stepped < (uintptr_t)y->stepped ? -1 : 1;
    return (x->stepped_offset > y->stepped_offset) - (x->stepped_offset < y->stepped_offset);
}

static Status place_varying(Recording *recording, Error *error)
{
    Replay *replay = recording->replay;
    size_t count = (size_t)recording->varying_count;
    if (count == 0)
        return STATUS_SUCCESS;
    Varying **sorted = calloc(count, sizeof(Varying *));
    replay->varying_values = calloc(count, VARYING_BYTES);
    if (!sorted || !replay->varying_values) {
        free(sorted);
        return error_out_of_host_memory(error);
    }
    for (size_t i = 0; i < count; i++)
        sorted[i] = &recording->varying[i];
    qsort(sorted, count, sizeof(Varying *), by_parameter);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && by_parameter(&sorted[start], &sorted[end]) == 0)
            end++;
        for (size_t i = start; i < end; i++)
            sorted[i]->steps_per_replay = (int)(end - start);
    }
    free(sorted);
    replay->varying = pool_allocate(&recording->device->pool, count * VARYING_BYTES, error);
    if (!replay->varying)
        return error->status;
    recording->buffers[recording->varying_buffer].place = replay->varying->range;
    return STATUS_SUCCESS;
}

/* The one buffer that a task writes, or NULL. */
static Buffer *only_target(const Recording *recording, const Task *task)
{
    Buffer *target = NULL;
    for (int i = 0; i < task->command.range_count; i++) {
        Buffer *buffer = buffer_of(recording, task->command.ranges[i]);
        if ((task->written >> i & 1) && (!buffer || (target && target != buffer)))
            return NULL;
        target = task->written >> i & 1 ? buffer : target;
    }
    return target;
}

/* A buffer is constant if tasks that read nothing fill it, one after the other, and all others only
 * read it. */
static void find_lifetimes(Recording *recording)
{
    for (int index = 0; index < recording->task_count; index++) {
        Task *task = &recording->tasks[index].task;
        FOR_EACH_RANGE(range, *task)
        redirect(recording, range);
        const Buffer *made = task->used == task->written ? only_target(recording, task) : NULL;
        for (int i = 0; i < task->command.range_count; i++) {
            Buffer *buffer = buffer_of(recording, task->command.ranges[i]);
            if (!buffer)
                continue;
            if (buffer->first < 0) {
                buffer->first = buffer->last = index;
                buffer->is_constant = !buffer->is_port && !buffer->source && buffer == made;
            }
            if (task->written >> i & 1)
                buffer->is_constant &= buffer == made && !buffer->was_read;
            buffer->was_read |= buffer != made;
            buffer->last = index;
        }
    }
}

static bool reads_only_constants_and(const Recording *recording, const Task *task,
                                     const Storage *source)
{
    bool does = true;
    for (int i = 0; i < task->command.range_count; i++) {
        const Buffer *buffer = buffer_of(recording, task->command.ranges[i]);
        if ((task->used & ~task->written) >> i & 1)
            does &= buffer ? buffer->is_constant
                           : starts_in(task->command.ranges[i], source->block->range);
    }
    return does;
}

static void choose_what_to_keep(Recording *recording)
{
    for (int index = 0; index < recording->task_count; index++) {
        Task *task = &recording->tasks[index].task;
        const Buffer *target = only_target(recording, task);
        for (int i = 0; i < task->command.range_count; i++) {
            Buffer *buffer = buffer_of(recording, task->command.ranges[i]);
            const Hold *source = buffer && (task->written >> i & 1) ? buffer->source : NULL;
            if (source && (!source->storage || source->is_written || buffer != target ||
                           !reads_only_constants_and(recording, task, source->storage)))
                buffer->source = NULL;
            if (buffer && (task->command.kind == COMMAND_WRITE || (target && target->source)))
                buffer->is_worth_keeping = true;
        }
    }
    for (int i = 0; i < recording->buffer_count; i++) {
        Buffer *buffer = &recording->buffers[i];
        buffer->is_constant &=
            buffer->is_worth_keeping || buffer->bytes <= MAX_COMPUTED_CONSTANT_BYTES;
        buffer->source = buffer->first < 0 ? NULL : buffer->source;
        buffer->place = (BufferRange){0};
    }
}

static Status list_fillers(Recording *recording, Error *error)
{
    Replay *replay = recording->replay;
    for (int index = 0; index < recording->task_count; index++) {
        RecordedTask *recorded = &recording->tasks[index];
        const Buffer *target = only_target(recording, &recorded->task);
        if (!target || !(target->is_constant || target->source))
            continue;
        int *fillers = list_with_room(replay->fillers, replay->filler_count, sizeof(int), error);
        if (!fillers)
            return error->status;
        replay->fillers = fillers;
        fillers[replay->filler_count++] = index;
        recorded->fills = (int)(target - recording->buffers);
    }
    return STATUS_SUCCESS;
}

static void free_spent_holds(Recording *recording)
{
    for (Hold **link = &recording->holds; *link;) {
        Hold *hold = *link;
        if (hold->storage) {
            link = &hold->next;
        } else {
            *link = hold->next;
            free(hold);
        }
    }
}

Status recording_end(Recording *recording, const PlanEnds *ends, Observer *observer, Error *error)
{
    recording_leave(recording);
    if (recording->failure.status)
        error_set(error, recording->failure.status,
                  "a recorded call failed in the middle of its work: %s", recording->failure.text);
    else if ((recording->replay = malloc(sizeof(Replay))) != NULL)
        *recording->replay = (Replay){.model = ends ? ends->model : NULL, .rate_scale = 1};
    else
        error_out_of_host_memory(error);
    if (!recording->replay || compile(recording, observer, error) ||
        place_varying(recording, error) ||
        (ends && ends->has_ports ? make_ports(recording, ends, error)
                                 : place_results(recording, error))) {
        recording_give_up(recording);
        return error->status;
    }
    find_lifetimes(recording);
    choose_what_to_keep(recording);
    free_spent_holds(recording);
    if (list_fillers(recording, error) || (!ends && notes_keep(recording, error)) ||
        (!ends && replay_may_load(recording) && replay_load(recording, error))) {
        recording_give_up(recording);
        return error->status;
    }
    return STATUS_SUCCESS;
}

void recording_give_up(Recording *recording)
{
    Replay *replay = recording->replay;
    if (recording->is_open)
        recording_leave(recording);
    if (replay) {
        replay_unload(recording);
        pool_release(&recording->device->pool, replay->varying);
        free(replay->varying_values);
        free(replay->fillers);
        free(replay->ports);
        free(replay);
    }
    recording->replay = NULL;
    revert_successors(recording);
    orphan_results(recording);
    for (Hold *hold = recording->holds; hold; hold = hold->next)
        hold_drop(hold);
    free_spent_holds(recording);
}

void recording_destroy(Recording *recording)
{
    PolyopDevice *device = recording->device;
    mutex_lock(&device->lock);
    recording_give_up(recording);
    segment_release(device, recording->segment);
    mutex_unlock(&device->lock);
    for (int i = 0; i < recording->task_count; i++)
        free((void *)recording->tasks[i].task.command.data);
    free(recording->tasks);
    free(recording->buffers);
    free(recording->varying);
    free(recording);
    device_release(device);
}
