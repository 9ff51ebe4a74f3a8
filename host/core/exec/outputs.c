/* What a call writes: new tensors, and those of the caller's own. */
#include "core/exec/checks.h"
#include "core/exec/derived.h"
#include "core/exec/move.h"
#include "core/exec/notes.h"
#include "core/exec/operands.h"
#include "core/exec/recording.h"
#include "core/memory/guard.h"
#include "core/tensor/scope.h"

#include <stdlib.h>

/* A tensor of the caller's that is written. */
typedef struct Target {
    Tensor tensor;
    Tensor aside;            /* where it is computed, or NULL */
    bool is_reserved;        /* checked, and not yet taken */
    bool is_modified;        /* by call_modify, in its dense copy */
    bool is_spared;          /* see call_updates_state */
    bool is_successor;       /* see call_successor */
    Segment *inherited;      /* a successor's fate */
    int64_t enqueued_before; /* the call's count when it was last known to be untouched */
    struct Target *next;
} Target;

bool call_needs_output(Call *call, const char *name, const void *destination)
{
    if (!destination)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "%s is NULL; it must point to where the result goes", name);
    return call_ok(call);
}

/* NULL cures a storage, but only if all of it has been written. */
static void set_producer(Call *call, Tensor tensor, Segment *segment)
{
    if (!segment && !tensor->is_whole)
        return;
    if (call->recording) {
        Hold *hold = hold_find(call->recording, tensor->storage);
        if (hold) {
            hold->is_at_risk = segment != NULL;
            hold->is_replaced |= tensor->is_whole && !hold->is_read;
        }
        return;
    }
    segment_retain(segment);
    segment_release(call->device, tensor->storage->producer);
    tensor->storage->producer = segment;
    tensor->storage->is_void &= !tensor->is_whole;
}

void call_share_fate(Call *call, Tensor tensor, Tensor source)
{
    if (call_ok(call) && tensor)
        set_producer(call, tensor, call_producer_of(call, source));
}

/* A recording that failed leaves its results with stand-ins, which get memory here. */
void call_take_own_block(Call *call, Tensor tensor, bool keep_contents)
{
    Storage *storage = tensor->storage;
    if (!call_ok(call) || !storage->block)
        return;
    bool is_orphan = is_stand_in(storage->block->range) && !storage->holds;
    if (storage->block->references == 1 && !is_orphan)
        return;
    size_t bytes = (size_t)storage_bytes(storage);
    Block *block = call_new_block(call, bytes);
    if (block && keep_contents && !is_orphan)
        call_copy(call, span_in_block(block, storage->dtype, bytes),
                  span_in_block(storage->block, storage->dtype, bytes));
    pool_release(&call->device->pool, call_ok(call) ? storage->block : block);
    if (call_ok(call))
        storage->block = block;
}

static void prepare_block(Call *call, Tensor tensor, bool keep_contents)
{
    call_take_own_block(call, tensor, keep_contents);
    guard_watch(&call->device->pool, tensor->storage->block);
    derived_drop(call->device, tensor->storage);
}

/* Counts the write, if it is allowed. */
static bool admit_write(Call *call, const char *name, Tensor tensor)
{
    if (tensor->storage->read_only)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "%s, %s, wraps a read-only buffer; it must be writable", name,
                         shape_text(&tensor->shape).text);
    if (!tensor->is_dense && placement_may_repeat(&tensor->place, &tensor->shape))
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "%s, %s, is a view that repeats elements or interleaves its axes; it must "
                         "not be, to be written",
                         name, shape_text(&tensor->shape).text);
    for (const Target *other = call->targets; other; other = other->next)
        if (tensor->count > 0 && tensors_overlap(tensor, other->tensor))
            return call_fail(
                call, STATUS_INVALID_ARGUMENT,
                "%s, %s, overlaps another tensor that is written; each must have its own elements",
                name, shape_text(&tensor->shape).text);
    if (!tensor->is_whole && !check_producer(call, name, tensor))
        return false;
    Hold *hold = call_hold(call, tensor);
    if (hold)
        hold->is_written = true;
    tensor->storage->version++;
    notes_mark_overwritten(tensor);
    return call_ok(call);
}

static Target *add_target(Call *call, Tensor tensor)
{
    Target *target = malloc(sizeof *target);
    if (!target) {
        error_out_of_host_memory(&call->error);
        return NULL;
    }
    *target = (Target){.tensor = tensor, .enqueued_before = INT64_MAX, .next = call->targets};
    return call->targets = target;
}

static bool would_spoil_an_input(const Call *call, Tensor tensor, ViewWriter writer)
{
    bool spoils = tensor->storage->last_reader == call->serial && !writer.is_elementwise;
    for (int i = 0; i < call->input_count; i++)
        spoils |=
            tensors_overlap(call->inputs[i], tensor) && !tensors_coincide(call->inputs[i], tensor);
    return spoils || (tensor->storage->shared && call->reads_shared);
}

static Target *admit_given(Call *call, const char *name, Tensor tensor, DataType dtype,
                           const Shape *shape)
{
    bool is_admitted =
        check_device(call, name, tensor) &&
        check_dtype(call, name, tensor->dtype, TYPE_BIT(dtype)) &&
        check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, name, tensor, "the result", shape) &&
        admit_write(call, name, tensor);
    return is_admitted ? add_target(call, tensor) : NULL;
}

void call_reserve_output(Call *call, Tensor *destination, DataType dtype, Shape shape)
{
    Target *target =
        call_ok(call) && is_given(destination)
            ? admit_given(call, "a given output", given_tensor(destination), dtype, &shape)
            : NULL;
    if (target)
        target->is_reserved = true;
}

static bool was_read_in_batch(const Call *call, Tensor tensor)
{
    return call->batched && call->segment &&
           tensor->storage->last_reader >= call->segment->first_call;
}

bool call_updates_state(const Call *call, Tensor tensor)
{
    if (!call->is_at_risk || !was_read_in_batch(call, tensor) || tensor->count == 0 ||
        call_producer_of(call, tensor))
        return false;
    const Hold *hold = call->recording ? hold_find(call->recording, tensor->storage) : NULL;
    return hold ? !hold->is_replaced : tensor->storage->replaced_at < call->segment->first_call;
}

/* The tensor to be written in place of the one that was given, which may be the same. */
static Tensor take_given(Call *call, const char *name, Tensor tensor, DataType dtype,
                         const Shape *shape, ViewWriter writer)
{
    Target *target = call->targets;
    while (target && !(target->is_reserved && target->tensor == tensor))
        target = target->next;
    target = target ? target : admit_given(call, name, tensor, dtype, shape);
    if (!target)
        return NULL;
    target->is_reserved = false;
    call->operand_bytes += polyop_tensor_bytes(tensor);
    trace_tensor(call->trace, NULL, dtype, shape);
    target->is_spared = call_updates_state(call, tensor);
    if (target->is_spared || tensor->copy || would_spoil_an_input(call, tensor, writer) ||
        (writer.takes && !writer.takes(tensor)))
        return target->aside = call_new_tensor(call, dtype, shape);
    int64_t enqueued = call->enqueued;
    prepare_block(call, tensor, true);
    for (Target *other = call->targets; other; other = other->next)
        if (other->enqueued_before == enqueued)
            other->enqueued_before = call->enqueued; /* moving a block spoils nothing */
    tensor->storage->last_writer = call->serial;
    target->enqueued_before = call->enqueued;
    return call_ok(call) ? tensor : NULL;
}

void call_hand_over(Call *call, Tensor *destination, Tensor tensor)
{
    if (!tensor)
        return;
    if (is_given(destination))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "the result's pointer comes from polyop_into; this function makes a tensor, so "
                  "it must point to a variable");
    tensor->destination = destination;
    tensor->next_output = call->outputs;
    call->outputs = tensor;
    call->operand_bytes += polyop_tensor_bytes(tensor);
    trace_tensor(call->trace, NULL, tensor->dtype, &tensor->shape);
}

static Tensor take_output(Call *call, const char *name, Tensor *destination, DataType dtype,
                          const Shape *shape, ViewWriter writer)
{
    if (!call_ok(call) || !destination)
        return NULL;
    if (is_given(destination))
        return take_given(call, name, given_tensor(destination), dtype, shape, writer);
    Tensor tensor = call_new_tensor(call, dtype, shape);
    call_hand_over(call, destination, tensor);
    if (tensor)
        tensor->is_computed = true;
    return tensor;
}

static const ViewWriter dense_writer = {.takes = tensor_is_bindable};

Tensor call_output_tensor(Call *call, Tensor *destination, DataType dtype, Shape shape)
{
    return take_output(call, "a given output", destination, dtype, &shape, dense_writer);
}

Span call_optional_output(Call *call, Tensor *destination, DataType dtype, Shape shape)
{
    return span_of(call_output_tensor(call, destination, dtype, shape));
}

Span call_output(Call *call, const char *name, Tensor *destination, DataType dtype, Shape shape)
{
    call_needs_output(call, name, destination);
    return span_of(take_output(call, name, destination, dtype, &shape, dense_writer));
}

Operand call_view_output(Call *call, const char *name, Tensor *destination, DataType dtype,
                         const Shape *shape, ViewWriter writer)
{
    call_needs_output(call, name, destination);
    Tensor tensor = take_output(call, name, destination, dtype, shape, writer);
    Operand output = tensor ? operand_in_place(tensor) : (Operand){.span.dtype = dtype};
    output.shape = shape;
    return output;
}

static void record_succession(Call *call, const Tensor *destination, Tensor old)
{
    Tensor tensor = call_output_at(call, destination);
    Hold *hold = tensor ? call_hold(call, tensor) : NULL;
    Hold *parent = old ? call_hold(call, old) : NULL;
    if (!hold)
        return;
    hold->is_state = true;
    if (!parent || parent == hold || parent->ancestor == hold)
        return;
    if (!is_given(destination))
        hold->parent = parent;
    hold->ancestor = parent->ancestor ? parent->ancestor : parent;
    hold->ancestor_offset = tensor->is_whole ? parent->ancestor_offset + old->place.offset : 0;
    hold->is_changed = parent->is_changed || !call->keeps_state;
    hold->is_unlike_ancestor = parent->is_unlike_ancestor || !old->is_whole || !tensor->is_whole ||
                               old->dtype != tensor->dtype || old->count != tensor->count;
}

Span call_successor(Call *call, Tensor *destination, Tensor old, DataType dtype, Shape shape)
{
    Tensor tensor = call_output_tensor(call, destination, dtype, shape);
    if (tensor && is_given(destination)) {
        call->targets->is_successor = true;
        call->targets->inherited = segment_retain(call_producer_of(call, old));
    } else if (tensor) {
        tensor->is_computed = false;
        call_share_fate(call, tensor, old);
    }
    if (tensor && call->recording)
        record_succession(call, destination, old);
    return span_of(tensor);
}

Tensor call_output_at(const Call *call, const Tensor *destination)
{
    if (is_given(destination))
        return call_ok(call) ? given_tensor(destination) : NULL;
    Tensor tensor = call->outputs;
    while (tensor && tensor->destination != destination)
        tensor = tensor->next_output;
    return tensor;
}

Span call_share(Call *call, Tensor tensor)
{
    call_outside_recording(call, "the application would use the buffer at once");
    if (!tensor_is_bindable(tensor))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "tensor is a view; it must be dense, and start at a multiple of %d bytes",
                  BACKEND_ALIGNMENT);
    call_take_own_block(call, tensor, true);
    tensor->storage->shared |= call_ok(call);
    derived_drop(call->device, tensor->storage);
    return call_ok(call) ? span_of(tensor) : (Span){0};
}

Span call_modify(Call *call, Tensor tensor)
{
    if (!call_ok(call) || !tensor || !admit_write(call, "the tensor to be changed", tensor))
        return (Span){0};
    Hold *hold = call_hold(call, tensor);
    if (hold)
        hold->is_state = true;
    if (tensor->is_whole) {
        prepare_block(call, tensor, true);
        return span_of(tensor);
    }
    call_copy_aside(call, tensor); /* another input may be a shifted view of it */
    Target *target = call_ok(call) ? add_target(call, tensor) : NULL;
    if (target)
        target->is_modified = true;
    return span_of(tensor);
}

Operand call_overwrite(Call *call, const char *name, Tensor tensor)
{
    static const Shape nothing = {.ndim = 1};
    if (!call_ok(call) || !check_device(call, name, tensor) || !admit_write(call, name, tensor))
        return (Operand){.shape = &nothing};
    trace_tensor(call->trace, name, tensor->dtype, &tensor->shape);
    prepare_block(call, tensor, !tensor->is_whole);
    return operand_in_place(tensor);
}

void call_store_copies(Call *call)
{
    for (Target *target = call->targets; target && call_ok(call); target = target->next) {
        Tensor tensor = target->tensor;
        if (!target->aside && !target->is_modified)
            continue;
        Operand computed = operand_of(target->aside ? target->aside : tensor);
        prepare_block(call, tensor, true);
        Block *copy = tensor->copy;
        tensor->copy = NULL;
        target->enqueued_before = call->enqueued;
        (target->is_spared ? move_unless_failed : move_operand)(call, operand_in_place(tensor),
                                                                computed);
        tensor->copy = copy;
    }
}

/* A call that fails after it has begun to write leaves what is neither the old contents nor a
 * result. */
static void poison(Call *call, Tensor tensor)
{
    Segment *failure = segment_of_failure(call->function, &call->error);
    if (!failure)
        return;
    set_producer(call, tensor, failure);
    segment_release(call->device, failure);
}

void call_judge_outputs(Call *call)
{
    Segment *risk = call->is_at_risk && call->batched ? call->segment : NULL;
    for (Tensor output = call->outputs; output; output = output->next_output)
        if (output->is_computed) {
            set_producer(call, output, risk);
            output->storage->replaced_at = call->serial;
        }
    while (call->targets) {
        Target *target = call->targets;
        call->targets = target->next;
        Hold *hold = call->recording ? hold_find(call->recording, target->tensor->storage) : NULL;
        if (target->tensor->is_whole && !was_read_in_batch(call, target->tensor))
            target->tensor->storage->replaced_at = call->serial;
        if (target->is_spared && hold)
            hold->is_state = true;
        if (!target->is_modified && !target->is_spared && call_ok(call))
            set_producer(call, target->tensor, target->is_successor ? target->inherited : risk);
        else if (!target->is_modified && !call_ok(call) && call->enqueued > target->enqueued_before)
            poison(call, target->tensor);
        segment_release(call->device, target->inherited);
        tensor_unreference(target->aside);
        free(target);
    }
}

void call_deliver_outputs(Call *call)
{
    while (call->outputs) {
        Tensor tensor = call->outputs;
        call->outputs = tensor->next_output;
        if (call_ok(call)) {
            scope_adopt(tensor);
            *tensor->destination = tensor;
        } else {
            tensor_unreference(tensor);
        }
    }
}
