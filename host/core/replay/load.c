/* Giving a recording its memory for good, and handing its tasks to the backend. */
#include "core/replay/replay.h"

#include "base/list.h"
#include "base/numbers.h"
#include "core/exec/derived.h"
#include "core/replay/layout.h"

#include <string.h>

/* Kernels index a binding with 32 bits, and CLBlast a whole buffer. */
#define MAX_REGION_BYTES ((uint64_t)1 << 31)

static uint64_t aligned(uint64_t bytes)
{
    return (uint64_t)round_up((int64_t)bytes, BACKEND_ALIGNMENT);
}

bool replay_may_load(const Recording *recording)
{
    const Pool *pool = &recording->device->pool;
    return !pool->guards.enabled && !pool->unpooled;
}

/* A CPU has no watchdog, but a caller who wants to stop it waits for the piece at work. */
double piece_budget(const PolyopDevice *device)
{
    double budget = submission_budget(device);
    return device->info.properties.kind == POLYOP_DEVICE_CPU ? MIN(budget, 0x1p27) : budget;
}

void replay_unload(Recording *recording)
{
    PolyopDevice *device = recording->device;
    Replay *replay = recording->replay;
    for (int i = 0; i < replay->piece_count; i++)
        if (replay->pieces[i].sequence)
            device->backend->sequence_destroy(device->driver, replay->pieces[i].sequence);
    while (replay->region_count > 0)
        pool_release(&device->pool, replay->arena[--replay->region_count]);
    pool_release(&device->pool, replay->constants);
    for (int i = 0; i < recording->buffer_count; i++) {
        Buffer *buffer = &recording->buffers[i];
        pool_release(&device->pool, buffer->block);
        buffer->block = NULL;
        buffer->port = buffer->is_port ? buffer->port : -1;
        buffer->port_offset = 0;
    }
    for (Recording **link = &device->plans; *link; link = &(*link)->replay->next_plan)
        if (*link == recording) {
            *link = replay->next_plan;
            break;
        }
    free(replay->pieces);
    free(replay->arena);
    replay->pieces = NULL;
    replay->arena = NULL;
    replay->constants = NULL;
    replay->piece_count = 0;
    replay->is_loaded = false;
}

static void unload_plans(PolyopDevice *device)
{
    for (Recording *plan = device->plans, *next; plan; plan = next) {
        next = plan->replay->next_plan;
        if (!plan->replay->is_playing)
            replay_unload(plan);
    }
}

/* Twice, as data is kept from the second asking on, when it is known how much is wanted in all. */
static Status take_derived(Recording *recording, Error *error)
{
    Error failure = {0};
    for (int i = 0; i < 2 * recording->buffer_count && !failure.status; i++) {
        Buffer *buffer = &recording->buffers[i % recording->buffer_count];
        if (buffer->source && !buffer->block)
            buffer->block = derived_take(recording->device, buffer->source->storage, buffer->key,
                                         buffer->bytes, &failure);
        if (buffer->block)
            buffer->place = buffer->block->range;
    }
    if (failure.status)
        *error = failure;
    return failure.status;
}

/* A block of the model's other plans if one is large enough. If not, they let go of theirs, and
 * share the new one when they are next loaded. */
static Block *take_region(Recording *recording, int region, uint64_t bytes, Error *error)
{
    const void *model = recording->replay->model;
    for (Recording *plan = recording->device->plans, *next; plan && model; plan = next) {
        const Replay *other = plan->replay;
        next = other->next_plan;
        if (other->model != model || !other->arena || region >= other->region_count)
            continue;
        if (other->arena[region]->range.bytes >= bytes) {
            other->arena[region]->references++;
            return other->arena[region];
        }
        replay_unload(plan);
    }
    return pool_allocate(&recording->device->pool, bytes, error);
}

static Status take_arena(Recording *recording, const MemoryLayout *layout, Error *error)
{
    Replay *replay = recording->replay;
    replay->arena = calloc((size_t)layout->region_count + 1, sizeof(Block *));
    if (!replay->arena)
        return error_out_of_host_memory(error);
    for (int region = layout->loan_count; region < layout->region_count; region++) {
        Block *block =
            take_region(recording, replay->region_count, layout->region_bytes[region], error);
        if (!block)
            return error->status;
        replay->arena[replay->region_count++] = block;
    }
    for (const Lifetime *placed = layout->lifetimes; placed < layout->lifetimes + layout->count;
         placed++) {
        Buffer *buffer = &recording->buffers[placed->owner];
        if (placed->region < layout->loan_count) {
            buffer->port = replay->input_count + placed->region;
            buffer->port_offset = placed->offset;
        } else {
            buffer->place = replay->arena[placed->region - layout->loan_count]->range;
            buffer->place.offset += (size_t)placed->offset;
        }
    }
    return STATUS_SUCCESS;
}

static int list_lifetimes(const Recording *recording, Lifetime *lifetimes)
{
    int count = 0;
    for (int i = 0; i < recording->buffer_count; i++) {
        const Buffer *buffer = &recording->buffers[i];
        if (buffer->first >= 0 && !buffer->is_port && !buffer->is_constant && !buffer->block)
            lifetimes[count++] =
                (Lifetime){aligned(buffer->bytes), buffer->first, buffer->last, .owner = i};
    }
    return count;
}

/* A plan's outputs are free until they are written. But a task that uses a port cannot be part of a
 * sequence, so they are borrowed only if that saves a good part of the memory. */
static Status choose_layout(const Recording *recording, MemoryLayout *layout, Loan *loans,
                            Error *error)
{
    const Replay *replay = recording->replay;
    int outputs = replay->port_count - replay->input_count;
    uint64_t plain, borrowing, lent = 0;
    for (int i = 0; i < outputs; i++) {
        int number = replay->ports[replay->input_count + i].buffer;
        if (number >= 0)
            loans[i] = (Loan){recording->buffers[number].bytes, recording->buffers[number].first};
        lent += loans[i].bytes;
    }
    if (lay_out(layout, &plain, error))
        return error->status;
    uint64_t worthwhile = (plain + lent) / 20;
    if (lent <= worthwhile)
        return STATUS_SUCCESS;
    layout->loan_count = outputs;
    layout->count = list_lifetimes(recording, layout->lifetimes);
    if (lay_out(layout, &borrowing, error))
        return error->status;
    if (borrowing + worthwhile < plain)
        return STATUS_SUCCESS;
    layout->loan_count = 0;
    layout->count = list_lifetimes(recording, layout->lifetimes);
    return lay_out(layout, &plain, error);
}

static Status place_buffers(Recording *recording, Error *error)
{
    size_t ports = (size_t)recording->replay->port_count + 1,
           buffers = (size_t)recording->buffer_count + 1;
    Loan *loans = calloc(ports, sizeof *loans);
    MemoryLayout layout = {.lifetimes = calloc(buffers, sizeof(Lifetime)),
                           .loans = loans,
                           .max_region_bytes =
                               MIN(recording->device->pool.max_chunk_bytes, MAX_REGION_BYTES),
                           .region_bytes = calloc(ports + buffers, sizeof(uint64_t))};
    Status status = STATUS_ALLOC_FAILED;
    if (loans && layout.lifetimes && layout.region_bytes) {
        layout.count = list_lifetimes(recording, layout.lifetimes);
        status = choose_layout(recording, &layout, loans, error);
    } else {
        error_out_of_host_memory(error);
    }
    if (!status)
        status = take_arena(recording, &layout, error);
    free(loans);
    free(layout.lifetimes);
    free(layout.region_bytes);
    return status;
}

static bool is_kept(const Recording *recording, const RecordedTask *recorded)
{
    const Buffer *filled = recorded->fills < 0 ? NULL : &recording->buffers[recorded->fills];
    return filled && (filled->is_constant || filled->block);
}

static uint64_t long_parameter_bytes(const Recording *recording, const Command *command)
{
    bool is_long =
        command->kind == COMMAND_DISPATCH && command->data_bytes > BACKEND_PUSH_CONSTANT_BYTES;
    return is_long && recording->device->backend->pushes_parameters ? aligned(command->data_bytes)
                                                                    : 0;
}

static Status upload_parameters(Recording *recording, uint64_t bytes, Error *error)
{
    BufferRange block = recording->replay->constants->range;
    char *all = calloc((size_t)bytes, 1);
    if (!all)
        return error_out_of_host_memory(error);
    size_t offset = 0;
    for (int i = 0; i < recording->task_count; i++) {
        Command *command = &recording->tasks[i].task.command;
        if (!long_parameter_bytes(recording, command))
            continue;
        memcpy(all + offset, command->data, command->data_bytes);
        command->long_parameters =
            (BufferRange){block.buffer, block.offset + offset, command->data_bytes};
        offset += (size_t)aligned(command->data_bytes);
    }
    block.bytes = (size_t)bytes;
    Status status = recording->device->backend->write(recording->device->driver, block, all, error);
    free(all);
    return status;
}

static Status place_constants(Recording *recording, Error *error)
{
    uint64_t parameters = 0;
    for (int i = 0; i < recording->task_count; i++)
        parameters += long_parameter_bytes(recording, &recording->tasks[i].task.command);
    uint64_t bytes = parameters;
    Buffer *buffers = recording->buffers;
    for (int i = 0; i < recording->buffer_count; i++)
        bytes += buffers[i].is_constant ? aligned(buffers[i].bytes) : 0;
    if (bytes == 0)
        return STATUS_SUCCESS;
    const Block *block = recording->replay->constants =
        pool_allocate(&recording->device->pool, bytes, error);
    if (!block)
        return error->status;
    BufferRange place = {block->range.buffer, block->range.offset + (size_t)parameters, 0};
    for (int i = 0; i < recording->buffer_count; i++)
        if (buffers[i].is_constant) {
            buffers[i].place = place;
            place.offset += (size_t)aligned(buffers[i].bytes);
        }
    return parameters ? upload_parameters(recording, parameters, error) : STATUS_SUCCESS;
}

static Status fill_constants(Recording *recording, Error *error)
{
    const Replay *replay = recording->replay;
    for (int i = 0; i < replay->filler_count; i++) {
        const RecordedTask *recorded = &recording->tasks[replay->fillers[i]];
        Task task = task_in_place(recording, &recorded->task);
        if (recording->buffers[recorded->fills].is_constant &&
            task_run(recording->device, &task, error))
            return error->status;
    }
    return STATUS_SUCCESS;
}

static bool suits_sequence(const Recording *recording, Task *task)
{
    bool suits = !recording->device->settings.options.timers;
    FOR_EACH_RANGE(range, *task)
    suits &= !is_stand_in(*range) || buffer_of(recording, *range)->port < 0;
    return suits && command_suits_sequence(&task->command);
}

/* The commands are those of a sequence; without any, it is the piece's task alone. */
static Status add_piece(Recording *recording, Piece piece, const Command *commands, int count,
                        Error *error)
{
    const PolyopDevice *device = recording->device;
    Replay *replay = recording->replay;
    Piece *pieces = list_with_room(replay->pieces, replay->piece_count, sizeof piece, error);
    if (!pieces)
        return error->status;
    replay->pieces = pieces;
    if (count > 0 &&
        device->backend->sequence_create(device->driver, commands, count, &piece.sequence, error))
        return error->status;
    pieces[replay->piece_count++] = piece;
    return STATUS_SUCCESS;
}

static Status cut_into_pieces(Recording *recording, Command *commands, Error *error)
{
    double budget = piece_budget(recording->device);
    Piece piece = {0};
    int count = 0;
    for (int index = 0; index < recording->task_count; index++) {
        Task *recorded = &recording->tasks[index].task;
        if (is_kept(recording, &recording->tasks[index]))
            continue;
        bool suits = suits_sequence(recording, recorded);
        if (count > 0 && (!suits || piece.cost + recorded->cost > budget)) {
            if (add_piece(recording, piece, commands, count, error))
                return error->status;
            piece = (Piece){0};
            count = 0;
        }
        if (!suits) {
            if (add_piece(recording, (Piece){.task = index, .cost = recorded->cost}, NULL, 0,
                          error))
                return error->status;
            continue;
        }
        commands[count] = task_in_place(recording, recorded).command;
        commands[count++].kernel = recorded->kernel ? recorded->kernel->built : NULL;
        piece.launches += recorded->kernel != NULL;
        piece.cost += recorded->cost;
    }
    return count > 0 ? add_piece(recording, piece, commands, count, error) : STATUS_SUCCESS;
}

Status replay_load(Recording *recording, Error *error)
{
    PolyopDevice *device = recording->device;
    Replay *replay = recording->replay;
    Command *commands = calloc((size_t)recording->task_count + 1, sizeof *commands);
    if (!commands)
        return error_out_of_host_memory(error);
    replay->is_loaded = !take_derived(recording, error) && !place_buffers(recording, error) &&
                        !place_constants(recording, error) && !fill_constants(recording, error) &&
                        !cut_into_pieces(recording, commands, error);
    free(commands);
    if (!replay->is_loaded) {
        replay_unload(recording);
        return error->status;
    }
    if (replay->model) {
        replay->next_plan = device->plans;
        device->plans = recording;
        device->unload_plans = unload_plans;
    }
    return STATUS_SUCCESS;
}
