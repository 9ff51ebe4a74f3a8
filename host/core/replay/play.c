/* One replay, as one call. */
#include "core/replay/replay.h"

#include "core/exec/derived.h"
#include "core/exec/notes.h"
#include "core/exec/operands.h"
#include "core/memory/guard.h"

typedef struct {
    Call *call;
    Recording *recording;
    Tensor *outputs;
    Observer *observer;
    double cost; /* since the observer's last turn */
    Ticket ticket;
} Play;

Task task_in_place(const Recording *recording, const Task *task)
{
    Task placed = *task;
    FOR_EACH_RANGE(range, placed)
    {
        const Buffer *buffer = buffer_of(recording, *range);
        if (!buffer)
            continue;
        BufferRange place =
            buffer->port < 0 ? buffer->place : recording->replay->ports[buffer->port].place;
        range->buffer = place.buffer;
        range->offset += place.offset + (size_t)buffer->port_offset;
    }
    return placed;
}

static void run_task(Play *play, const Task *recorded)
{
    Task task = task_in_place(play->recording, recorded);
    if (call_will_enqueue(play->call))
        task_run(play->call->device, &task, &play->call->error);
}

/* Work that is enqueued cannot be called back, so a caller who may want to stop has at most two
 * pieces' worth ahead of the device. */
static void pace(Play *play, double cost)
{
    Call *call = play->call;
    PolyopDevice *device = call->device;
    if (!play->observer || !play->observer->should_stop || !call_ok(call))
        return;
    play->cost += cost;
    if (play->cost <= piece_budget(device))
        return;
    play->cost = cost;
    Ticket earlier = play->ticket;
    if (device->backend->submit(device->driver, &play->ticket, &call->error))
        return;
    mutex_unlock(&device->lock);
    if (!device->backend->wait(device->driver, earlier, &call->error))
        observer_check(play->observer, &call->error);
    mutex_lock(&device->lock);
}

static void make_output(Play *play, int index)
{
    Replay *replay = play->recording->replay;
    Port *port = &replay->ports[index];
    port->place = call_output(play->call, "an output", &play->outputs[index - replay->input_count],
                              port->dtype, port->shape)
                      .range;
}

static void take_memory(Play *play, Buffer *buffer)
{
    Call *call = play->call;
    const Replay *replay = play->recording->replay;
    if (buffer->is_port && buffer->port >= replay->input_count &&
        !replay->ports[buffer->port].place.buffer)
        make_output(play, buffer->port);
    if (buffer->is_port || buffer->block || !call_ok(call))
        return;
    Storage *source = buffer->source ? buffer->source->storage : NULL;
    if (source)
        buffer->block =
            derived_take(call->device, source, buffer->key, buffer->bytes, &call->error);
    buffer->needs_filling = !buffer->block || derived_renew(buffer->block, source);
    if (!buffer->block && call_ok(call))
        buffer->block = call_new_block(call, buffer->bytes);
    if (buffer->block)
        buffer->place = buffer->block->range;
}

static void play_loose(Play *play)
{
    Recording *recording = play->recording;
    for (int index = 0; index < recording->task_count && call_ok(play->call); index++) {
        RecordedTask *recorded = &recording->tasks[index];
        pace(play, recorded->task.cost);
        FOR_EACH_RANGE(range, recorded->task)
        if (is_stand_in(*range))
            take_memory(play, buffer_of(recording, *range));
        if (recorded->fills < 0 || recording->buffers[recorded->fills].needs_filling)
            run_task(play, &recorded->task);
        FOR_EACH_RANGE(range, recorded->task)
        {
            Buffer *buffer = buffer_of(recording, *range);
            if (buffer && buffer->last == index && call_ok(play->call)) {
                pool_release(&play->call->device->pool, buffer->block);
                buffer->block = NULL;
            }
        }
    }
}

static void renew_derived(Play *play)
{
    const Recording *recording = play->recording;
    const Replay *replay = recording->replay;
    for (int i = 0; i < replay->filler_count; i++) {
        const RecordedTask *recorded = &recording->tasks[replay->fillers[i]];
        Buffer *buffer = &recording->buffers[recorded->fills];
        if (buffer->block && replay->fillers[i] == buffer->first)
            buffer->needs_filling = derived_renew(buffer->block, buffer->source->storage);
        if (buffer->block && buffer->needs_filling)
            run_task(play, &recorded->task);
    }
}

static void play_loaded(Play *play)
{
    Call *call = play->call;
    PolyopDevice *device = call->device;
    const Replay *replay = play->recording->replay;
    renew_derived(play);
    for (int i = 0; i < replay->piece_count; i++) {
        const Piece *piece = &replay->pieces[i];
        pace(play, piece->cost);
        if (!piece->sequence)
            run_task(play, &play->recording->tasks[piece->task].task);
        else if (call_will_enqueue(call) &&
                 !submission_make_room(device, piece->cost, &call->error) &&
                 !device->backend->sequence_run(device->driver, piece->sequence, &call->error))
            device->launches += (uint64_t)piece->launches;
    }
}

static void upload_varying(Call *call, const Recording *recording)
{
    const Replay *replay = recording->replay;
    if (!replay->varying || !call_ok(call))
        return;
    for (int i = 0; i < recording->varying_count; i++) {
        const Varying *varying = &recording->varying[i];
        Variation variation = {(double)replay->step_offset +
                                   (double)(replay->plays - replay->plays_at_offset) *
                                       varying->steps_per_replay,
                               replay->seed_offset, replay->rate_scale};
        varying->vary(varying->state, &variation,
                      replay->varying_values + (size_t)i * VARYING_BYTES);
    }
    call_upload(call,
                span_in_block(replay->varying, TYPE_UINT8,
                              (size_t)recording->varying_count * VARYING_BYTES),
                replay->varying_values);
}

static Span record_of(const Segment *segment)
{
    return (Span){segment_record(segment), TYPE_UINT32};
}

/* The recorded kernels know only the recording's fault record, so the batch's goes through that. */
static void borrow_fault_record(Call *call, const Segment *own)
{
    if (own->fault_record && call->segment && call->segment->fault_record)
        call_copy(call, record_of(own), record_of(call->segment));
    else if (own->fault_record)
        call_zero(call, record_of(own));
}

static void return_fault_record(Call *call, const Segment *own)
{
    if (own->rule_count == 0 || !call_ok(call))
        return;
    call_join_segment(call);
    if (!call->segment && call_ok(call))
        call->segment = segment_create(&call->error);
    if (call_ok(call) && !segment_share_rules(call->device, call->segment, own, &call->error))
        call_copy(call, record_of(call->segment), record_of(own));
    call->is_at_risk = true;
}

static void take_inputs(Call *call, Recording *recording, Tensor const *inputs)
{
    Replay *replay = recording->replay;
    for (const Hold *hold = recording->holds; hold && call_ok(call); hold = hold->next)
        if (hold->is_read)
            check_storage_producer(call, "a tensor that it reads", hold->storage);
    for (int i = 0; i < replay->port_count; i++) {
        Tensor tensor = i < replay->input_count ? inputs[i] : NULL;
        call_optional_input(call, "an input", tensor, TYPES_ALL);
        replay->ports[i].place = span_of(tensor).range;
    }
}

static void judge_results(Call *call, const Recording *recording, bool reads_at_risk)
{
    Segment *failure = call_ok(call) ? NULL : segment_of_failure(call->function, &call->error);
    for (const Hold *hold = recording->holds; hold; hold = hold->next) {
        Storage *storage = hold->storage;
        if (!hold->is_written)
            continue;
        storage->version++;
        derived_drop(call->device, storage);
        notes_mark_all_overwritten(storage);
        guard_watch(&call->device->pool, storage->block);
        bool is_at_risk = hold->is_at_risk || (reads_at_risk && !hold->is_state);
        if (call_ok(call) ? !is_at_risk && !hold->is_replaced
                          : !failure || (hold->is_state && hold->is_read))
            continue;
        Segment *producer = segment_retain(failure ? failure : is_at_risk ? call->segment : NULL);
        segment_release(call->device, storage->producer);
        storage->producer = producer;
        storage->is_void = false;
    }
    segment_release(call->device, failure);
}

/* Derived data may have been counted as filled. */
static void clean_up_after_failure(Recording *recording)
{
    for (int i = 0; i < recording->buffer_count; i++) {
        Buffer *buffer = &recording->buffers[i];
        if (buffer->block)
            buffer->block->derived_at = 0;
    }
    if (!recording->replay->is_loaded)
        replay_unload(recording);
}

void replay_play(Call *call, Recording *recording, Tensor const *inputs, Tensor *outputs,
                 Observer *observer)
{
    Replay *replay = recording->replay;
    take_inputs(call, recording, inputs);
    check_restarts(call, recording);
    if (!call_ok(call))
        return;
    for (Hold *hold = recording->holds; hold; hold = hold->next)
        if (hold->restarts)
            hold->ancestor_version = hold->ancestor->storage->version;
    bool reads_at_risk = call->is_at_risk;
    replay->is_playing = true;
    Play play = {call, recording, outputs, observer, 0, 0};
    for (int i = replay->input_count; i < replay->port_count; i++)
        if (replay->is_loaded || replay->ports[i].buffer < 0)
            make_output(&play, i);
    borrow_fault_record(call, recording->segment);
    upload_varying(call, recording);
    (replay->is_loaded ? play_loaded : play_loose)(&play);
    return_fault_record(call, recording->segment);
    replay->is_playing = false;
    if (call->enqueued > 0 || call_ok(call))
        judge_results(call, recording, reads_at_risk);
    notes_renew(call, recording);
    if (!call_ok(call)) {
        clean_up_after_failure(recording);
        return;
    }
    replay->plays++;
    call->device->multiply_adds += recording->multiply_adds;
    call->device->operand_bytes += recording->operand_bytes;
}
