/* What a call reads. */
#include "core/exec/derived.h"
#include "core/exec/move.h"
#include "core/exec/notes.h"
#include "core/exec/operands.h"
#include "core/exec/recording.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct DenseCopy {
    Tensor tensor;
    struct DenseCopy *next;
} DenseCopy;

static bool check_exists(Call *call, const char *name, Tensor tensor)
{
    const Hold *hold = tensor->storage->holds;
    if (hold && hold->is_born && hold->recording != call->recording)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "%s comes from a recording that has not ended; only that can use it",
                         name);
    return true;
}

bool check_device(Call *call, const char *name, Tensor tensor)
{
    if (!tensor)
        return call_fail(call, STATUS_UNINITIALIZED_OBJECT, "%s is NULL; it must be a tensor",
                         name);
    if (!call_on_device(call, tensor->device))
        return false;
    if (tensor->device == call->device)
        return check_exists(call, name, tensor);
    /* The default device has been replaced, and the caller may not know. */
    if (atomic_load(&tensor->device->lost) || atomic_load(&call->device->lost))
        return call_fail(call, STATUS_DEVICE_LOST,
                         "%s is on a device that is lost; it must be made again",
                         atomic_load(&tensor->device->lost) ? name : "an earlier tensor");
    return call_fail(call, STATUS_INVALID_ARGUMENT,
                     "%s is on %s, and an earlier tensor on a separately opened %s; all must be on "
                     "one device",
                     name, tensor->device->info.properties.selector,
                     call->device->info.properties.selector);
}

/* Another thread's unfinished batch is waited for, as only then is it known to have gone well. */
bool check_storage_producer(Call *call, const char *name, Storage *storage)
{
    if (storage->is_void)
        return call_fail(
            call, STATUS_INVALID_ARGUMENT,
            "%s comes from a recording that has not been replayed; it has no contents before that",
            name);
    Segment *producer = storage->producer;
    bool is_pending = producer && producer == call->segment && !producer->settled;
    call->is_at_risk |= is_pending;
    if (!producer || is_pending)
        return true;
    segment_settle(call->device, producer);
    if (producer->error.status) {
        char preamble[128];
        snprintf(preamble, sizeof preamble, "%s comes from a batch that failed: ", name);
        segment_explain(producer, preamble, &call->error);
        return false;
    }
    segment_release(call->device, producer);
    storage->producer = NULL;
    return true;
}

bool check_producer(Call *call, const char *name, Tensor tensor)
{
    Hold *hold = call_hold(call, tensor);
    if (!hold)
        return call_ok(call) && check_storage_producer(call, name, tensor->storage);
    call->is_at_risk |= hold->is_at_risk;
    hold->is_read |= !hold->is_replaced;
    return true; /* what it holds now plays no part */
}

Segment *call_producer_of(const Call *call, Tensor tensor)
{
    if (!tensor || !call->recording)
        return tensor ? tensor->storage->producer : NULL;
    const Hold *hold = hold_find(call->recording, tensor->storage);
    return hold && hold->is_at_risk ? call->segment : NULL;
}

static Block *dense_block(Call *call, Tensor tensor)
{
    size_t bytes = polyop_tensor_bytes(tensor);
    Block *block = call_ok(call) && bytes > 0 ? call_new_block(call, bytes) : NULL;
    if (block)
        move_operand(call,
                     (Operand){span_in_block(block, tensor->dtype, bytes), .shape = &tensor->shape},
                     operand_in_place(tensor));
    return block;
}

void call_copy_aside(Call *call, Tensor tensor)
{
    if (!call_ok(call) || tensor->copy || tensor->count == 0)
        return;
    DenseCopy *entry = malloc(sizeof *entry);
    if (!entry) {
        error_out_of_host_memory(&call->error);
        return;
    }
    *entry = (DenseCopy){tensor, call->copies};
    call->copies = entry;
    tensor->copy = dense_block(call, tensor);
}

void call_drop_copies(Call *call)
{
    while (call->copies) {
        DenseCopy *entry = call->copies;
        call->copies = entry->next;
        pool_release(&call->device->pool, entry->tensor->copy);
        entry->tensor->copy = NULL;
        free(entry);
    }
}

bool call_view_input(Call *call, const char *name, Tensor tensor, TypeSet allowed)
{
    if (!call_ok(call) || !check_device(call, name, tensor))
        return false;
    call->operand_bytes += polyop_tensor_bytes(tensor);
    trace_tensor(call->trace, name, tensor->dtype, &tensor->shape);
    if (call->input_count < CALL_REMEMBERED_INPUTS)
        call->inputs[call->input_count++] = tensor;
    call->reads_shared |= tensor->storage->shared;
    tensor->storage->last_reader = call->serial;
    if (check_producer(call, name, tensor) && check_dtype(call, name, tensor->dtype, allowed) &&
        tensor->storage->last_writer == call->serial)
        call_copy_aside(call, tensor); /* an output was taken first */
    return call_ok(call);
}

void call_make_dense(Call *call, Tensor tensor)
{
    if (call_ok(call) && !tensor_is_bindable(tensor))
        call_copy_aside(call, tensor);
}

bool call_input(Call *call, const char *name, Tensor tensor, TypeSet allowed)
{
    if (call_view_input(call, name, tensor, allowed))
        call_make_dense(call, tensor);
    return call_ok(call);
}

bool call_optional_input(Call *call, const char *name, Tensor tensor, TypeSet allowed)
{
    return tensor ? call_input(call, name, tensor, allowed) : call_ok(call);
}

/* Sharing the block of part of a storage would make the next write copy it all. One that the
 * application or a recording knows cannot be left to a snapshot. */
Tensor call_snapshot(Call *call, Tensor tensor)
{
    if (!call_ok(call))
        return NULL;
    const Hold *hold = tensor->storage->holds;
    bool shares = tensor->is_whole && !tensor->storage->shared && (!hold || hold->is_born);
    Block *block = shares ? NULL : dense_block(call, tensor);
    Tensor snapshot = shares                   ? tensor_snapshot(tensor, &call->error)
                      : block || call_ok(call) ? tensor_in_block(call->device, block, tensor->dtype,
                                                                 &tensor->shape, &call->error)
                                               : NULL;
    call_hold_new(call, snapshot);
    call_share_fate(call, snapshot, tensor);
    if (snapshot && !shares && !tensor->storage->shared &&
        !call->targets) /* whose writes are counted early */
        snapshot->storage->origin =
            key_with(key_with(1, note_identity(tensor)), (int64_t)tensor->storage->version);
    return snapshot;
}
