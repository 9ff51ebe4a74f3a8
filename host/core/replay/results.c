/* What becomes of the tensors that recorded calls gave, and of the state that they replace. */
#include "core/replay/replay.h"

void orphan_results(Recording *recording)
{
    for (Hold *hold = recording->holds; hold; hold = hold->next)
        if (hold->is_born && hold->storage) {
            hold->storage->is_void = true;
            hold_drop(hold);
        }
}

static BufferRange whole(const Storage *storage, const Buffer *buffer)
{
    return (BufferRange){storage->block->range.buffer, storage->block->range.offset,
                         (size_t)buffer->bytes};
}

static void settle_in(Hold *hold, Block *block)
{
    pool_release(&hold->recording->device->pool, hold->storage->block);
    hold->storage->block = block;
    hold->storage->references++;
    hold->is_born = false;
}

/* The successor of a tensor that is gone moves into its block, where the next replay reads it. */
static Status take_over_from_ancestor(Hold *hold, const Buffer *buffer, Error *error)
{
    Storage *old = hold->ancestor->storage;
    Task copy = task_copy(whole(old, buffer), whole(hold->storage, buffer));
    if (recording_add_task(hold->recording, &copy, error))
        return error->status;
    settle_in(hold, old->block);
    old->block = NULL;
    hold->storage->producer = segment_retain(old->producer);
    hold->storage->is_void = old->is_void;
    hold->is_read = true;
    hold->is_replaced = false;
    hold_drop(hold->ancestor);
    return STATUS_SUCCESS;
}

/* Snapshots may share a buffer, but a result that is written between replays must not. */
static Status give_block(Hold *hold, Buffer *buffer, Error *error)
{
    Pool *pool = &hold->recording->device->pool;
    Block *block = pool_allocate(pool, buffer->bytes, error);
    if (!block)
        return error->status;
    BufferRange place = {block->range.buffer, block->range.offset, (size_t)buffer->bytes};
    Task copy = task_copy(place, whole(hold->storage, buffer));
    if (buffer->place.buffer && recording_add_task(hold->recording, &copy, error)) {
        pool_release(pool, block);
        return error->status;
    }
    if (!buffer->place.buffer)
        buffer->place = place;
    settle_in(hold, block);
    hold->storage->is_void = true;
    return STATUS_SUCCESS;
}

static bool is_left_to_recording(const Hold *hold)
{
    if (!hold || !hold->storage || hold->is_born)
        return false;
    int references = hold->storage->references;
    for (const Hold *other = hold->storage->holds; other; other = other->next_of_storage)
        references--;
    return references == 0;
}

static bool descends_from(const Hold *hold, const Hold *other)
{
    while (hold && hold != other && hold->is_born)
        hold = hold->parent;
    return hold == other;
}

static bool is_successor_of_state(const Hold *hold)
{
    return hold->is_born && hold->storage && hold->ancestor && hold->ancestor->storage &&
           !hold->ancestor->is_born;
}

static bool is_vacated(const Hold *ancestor)
{
    return is_left_to_recording(ancestor) && ancestor->storage->references == 1 &&
           !ancestor->storage->shared;
}

/* The newest come first, so of a line of successors the last is the heir. */
static Status choose_heirs(Recording *recording, Error *error)
{
    for (Hold *hold = recording->holds; hold; hold = hold->next) {
        if (!is_successor_of_state(hold) || hold->is_unlike_ancestor || !is_vacated(hold->ancestor))
            continue;
        Hold **heir = &hold->ancestor->heir;
        if (!*heir || (hold->is_changed && !(*heir)->is_changed))
            *heir = hold;
        else if (hold->is_changed && !descends_from(*heir, hold))
            return error_set(error, STATUS_INVALID_ARGUMENT,
                             "one tensor of %lld elements is where two states start, and a replay "
                             "cannot carry both on in it; each must have its own",
                             (long long)hold->storage->count);
    }
    return STATUS_SUCCESS;
}

static Status check_released(const Recording *recording, Error *error)
{
    for (const Hold *hold = recording->holds; hold; hold = hold->next)
        if (hold->storage && !hold->storage->shared && hold->is_read && !hold->heir &&
            !hold->may_go && is_left_to_recording(hold))
            return error_set(error, STATUS_INVALID_ARGUMENT,
                             "a tensor of %lld elements from before the recording was read in it "
                             "and then released, so every replay would read its old contents; keep "
                             "it, and update it in place",
                             (long long)hold->storage->count);
    return STATUS_SUCCESS;
}

Status place_results(Recording *recording, Error *error)
{
    if (choose_heirs(recording, error) || check_released(recording, error))
        return error->status;
    for (Hold *hold = recording->holds; hold; hold = hold->next) {
        if (!hold->is_born || !hold->storage)
            continue;
        Hold *ancestor = hold->ancestor;
        hold->restarts = is_successor_of_state(hold) && hold->is_changed && !ancestor->heir &&
                         !ancestor->storage->shared;
        Buffer *buffer = buffer_of(recording, hold->storage->block->range);
        if (ancestor && ancestor->heir == hold ? take_over_from_ancestor(hold, buffer, error)
                                               : give_block(hold, buffer, error))
            return error->status;
    }
    return STATUS_SUCCESS;
}

/* A block that the application or another recording knows cannot be shared; but then it is not
 * lost either. */
void revert_successors(Recording *recording)
{
    for (Hold *hold = recording->holds; hold; hold = hold->next) {
        if (!is_successor_of_state(hold) || hold->is_unlike_ancestor)
            continue;
        const Storage *old = hold->ancestor->storage;
        if (old->shared || old->holds->next_of_storage)
            continue;
        old->block->references++;
        settle_in(hold, old->block);
        hold->storage->producer = segment_retain(old->producer);
        hold->storage->is_void = old->is_void;
    }
}

/* Whether the caller meant the old tensor or the new one to be the state cannot be known. */
void check_restarts(Call *call, const Recording *recording)
{
    for (const Hold *hold = recording->holds; hold && recording->replay->plays > 0;
         hold = hold->next)
        if (hold->restarts && hold->ancestor_version == hold->ancestor->storage->version &&
            !is_left_to_recording(hold))
            call_fail(call, STATUS_INVALID_ARGUMENT,
                      "a tensor of %lld elements was replaced in the recording but still held at "
                      "its end, so this replay would repeat the last one's step from its old "
                      "contents; release it and its views before the end, or update it in place",
                      (long long)hold->storage->count);
}
