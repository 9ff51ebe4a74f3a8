#include "core/exec/call.h"

#include "base/numbers.h"
#include "core/device/last_error.h"
#include "core/exec/batch.h"
#include "core/exec/derived.h"
#include "core/exec/notes.h"
#include "core/memory/guard.h"
#include "core/tensor/scope.h"

#include <inttypes.h>
#include <stdio.h>

bool call_fail(Call *call, Status status, const char *format, ...)
{
    if (call_ok(call)) {
        va_list arguments;
        va_start(arguments, format);
        error_set_list(&call->error, status, format, arguments);
        va_end(arguments);
    }
    return false;
}

bool call_on_device(Call *call, PolyopDevice *device)
{
    if (!call_ok(call) || call->device)
        return call_ok(call);
    call->device = device_acquire(device, &call->error);
    if (!call->device)
        return false;
    if (device_logs(call->device, POLYOP_LOG_TRACE))
        call->trace = trace_begin();
    mutex_lock(&call->device->lock);
    Batch *batch = batch_find(call->device);
    call->batched = batch != NULL;
    if (batch)
        call->segment = segment_retain(batch_segment(batch, &call->error));
    return call_ok(call);
}

static bool check_device(Call *call, const char *name, Tensor tensor)
{
    if (!tensor)
        return call_fail(call, STATUS_UNINITIALIZED_OBJECT, "%s is NULL; it must be a tensor",
                         name);
    if (!call_on_device(call, tensor->device))
        return false;
    call->operand_bytes += polyop_tensor_bytes(tensor);
    trace_tensor(call->trace, name, tensor->dtype, &tensor->shape);
    if (tensor->device == call->device && call->input_count < CALL_REMEMBERED_INPUTS)
        call->inputs[call->input_count++] = tensor;
    if (tensor->device == call->device)
        return true;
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

bool check_dtype(Call *call, const char *name, DataType dtype, TypeSet allowed)
{
    if (dtype_in(dtype, allowed))
        return call_ok(call);
    char names[160] = "";
    int length = 0;
    for (int type = 0; type <= TYPE_BOOL; type++)
        if (dtype_in((DataType)type, allowed))
            length += snprintf(names + length, sizeof names - (size_t)length, "%s%s",
                               length ? ", " : "", polyop_dtype_name((DataType)type));
    return call_fail(call, STATUS_TYPE_MISMATCH, "%s is %s; it must be %s%s", name,
                     polyop_dtype_name(dtype), allowed & (allowed - 1) ? "one of " : "", names);
}

bool check_is_dtype(Call *call, DataType dtype)
{
    if (!dtype_in(dtype, TYPES_ALL))
        call_fail(call, STATUS_INVALID_ARGUMENT, "dtype is %d; it must be a DataType, 0 to %d",
                  (int)dtype, TYPE_BOOL);
    return call_ok(call);
}

/* Another thread's unfinished batch is waited for, as only then is it known to have gone well. */
static bool check_producer(Call *call, const char *name, Storage *storage)
{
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

bool call_input(Call *call, const char *name, Tensor tensor, TypeSet allowed)
{
    return call_ok(call) && check_device(call, name, tensor) &&
           check_producer(call, name, tensor->storage) &&
           check_dtype(call, name, tensor->dtype, allowed);
}

bool call_optional_input(Call *call, const char *name, Tensor tensor, TypeSet allowed)
{
    return tensor ? call_input(call, name, tensor, allowed) : call_ok(call);
}

bool call_needs_output(Call *call, const char *name, const void *destination)
{
    if (!destination)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "%s is NULL; it must point to where the result goes", name);
    return call_ok(call);
}

static void set_producer(Call *call, Storage *storage, Segment *segment)
{
    segment_retain(segment);
    segment_release(call->device, storage->producer);
    storage->producer = segment;
}

void call_share_fate(Call *call, Tensor tensor, Tensor source)
{
    if (call_ok(call) && tensor)
        set_producer(call, tensor->storage, source ? source->storage->producer : NULL);
}

void call_hand_over(Call *call, Tensor *destination, Tensor tensor)
{
    if (!tensor)
        return;
    tensor->destination = destination;
    tensor->next_output = call->outputs;
    call->outputs = tensor;
    call->operand_bytes += polyop_tensor_bytes(tensor);
    trace_tensor(call->trace, NULL, tensor->dtype, &tensor->shape);
}

Tensor call_output_tensor(Call *call, Tensor *destination, DataType dtype, Shape shape)
{
    if (!call_ok(call) || !destination)
        return NULL;
    Tensor tensor = tensor_allocate(call->device, dtype, &shape, &call->error);
    call_hand_over(call, destination, tensor);
    if (tensor)
        tensor->is_computed = true;
    return tensor;
}

Span call_successor(Call *call, Tensor *destination, Tensor old, DataType dtype, Shape shape)
{
    Tensor tensor = call_output_tensor(call, destination, dtype, shape);
    if (tensor)
        tensor->is_computed = false;
    call_share_fate(call, tensor, old);
    return span_of(tensor);
}

Span call_optional_output(Call *call, Tensor *destination, DataType dtype, Shape shape)
{
    return span_of(call_output_tensor(call, destination, dtype, shape));
}

Span call_output(Call *call, const char *name, Tensor *destination, DataType dtype, Shape shape)
{
    call_needs_output(call, name, destination);
    return call_optional_output(call, destination, dtype, shape);
}

/* Leaves the old block to the snapshots that share it. */
static void take_own_block(Call *call, Tensor tensor, bool keep_contents)
{
    Storage *storage = tensor->storage;
    if (storage->block && storage->block->references > 1) {
        Span old = span_of(tensor);
        Block *block = pool_allocate(&call->device->pool, old.range.bytes, &call->error);
        if (block && keep_contents)
            call_copy(call, span_in_block(block, old.dtype, old.range.bytes), old);
        pool_release(&call->device->pool, call_ok(call) ? storage->block : block);
        if (call_ok(call))
            storage->block = block;
    }
}

static void prepare_for_writing(Call *call, Tensor tensor, bool keep_contents)
{
    if (tensor->storage->read_only)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "the tensor to be changed, %s, wraps a read-only buffer; it must be writable",
                  shape_text(&tensor->shape).text);
    take_own_block(call, tensor, keep_contents);
    guard_watch(&call->device->pool, tensor->storage->block);
    tensor->storage->version++;
    derived_drop(call->device, tensor->storage);
}

Span call_share(Call *call, Tensor tensor)
{
    take_own_block(call, tensor, true);
    tensor->storage->shared |= call_ok(call);
    derived_drop(call->device, tensor->storage);
    return span_of(tensor);
}

Tensor call_snapshot(Call *call, Tensor tensor)
{
    Tensor snapshot = call_ok(call) ? tensor_snapshot(tensor, &call->error) : NULL;
    if (snapshot && tensor->storage->shared)
        take_own_block(call, snapshot, true);
    return snapshot;
}

Span call_modify(Call *call, Tensor tensor)
{
    if (!call_ok(call) || !tensor)
        return (Span){0};
    prepare_for_writing(call, tensor, true);
    return span_of(tensor);
}

Span call_overwrite(Call *call, const char *name, Tensor tensor)
{
    if (!call_ok(call) || !check_device(call, name, tensor))
        return (Span){0};
    prepare_for_writing(call, tensor, false);
    if (call_ok(call))
        set_producer(call, tensor->storage, NULL);
    return span_of(tensor);
}

static Span take_from_workspace(Call *call, DataType dtype, size_t bytes)
{
    Workspace *workspace = call->workspace;
    Span span = {{workspace->range.buffer, workspace->range.offset + workspace->used, bytes},
                 dtype};
    workspace->used += (size_t)round_up((int64_t)bytes, BACKEND_ALIGNMENT);
    workspace->peak = MAX(workspace->peak, workspace->used);
    if (!workspace->measuring && workspace->used > workspace->range.bytes)
        call_fail(call, STATUS_INTERNAL_ERROR, "the workspace of %zu bytes was measured too small",
                  workspace->range.bytes);
    return span;
}

Span call_scratch(Call *call, DataType dtype, int64_t count)
{
    if (count > MAX_ELEMENTS)
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "it needs a workspace of %" PRId64 " elements; the limit is %d", count,
                  MAX_ELEMENTS);
    if (!call_ok(call) || count <= 0)
        return (Span){.dtype = dtype};
    uint64_t bytes = (uint64_t)count * polyop_dtype_size(dtype);
    if (call->workspace)
        return take_from_workspace(call, dtype, bytes);
    Block *block = pool_allocate(&call->device->pool, bytes, &call->error);
    if (!block)
        return (Span){.dtype = dtype};
    block->next_scratch = call->scratch;
    call->scratch = block;
    return span_in_block(block, dtype, bytes);
}

void call_rewind_scratch(Call *call, ScratchMark mark)
{
    if (call->workspace)
        call->workspace->used = mark.workspace_used;
    while (call->scratch != mark.block) {
        Block *block = call->scratch;
        call->scratch = block->next_scratch;
        pool_release(&call->device->pool, block);
    }
}

void call_count_multiply_adds(Call *call, double count)
{
    if (call_will_enqueue(call))
        call->device->multiply_adds += (uint64_t)count;
    call->has_launched = true;
}

bool call_will_enqueue(Call *call)
{
    bool will = call_ok(call) && !(call->workspace && call->workspace->measuring);
    call->has_enqueued |= will;
    return will;
}

void call_upload(Call *call, Span to, const void *data)
{
    if (span_present(to) && call_will_enqueue(call))
        call->device->backend->write(call->device->driver, to.range, data, &call->error);
}

void call_copy(Call *call, Span to, Span from)
{
    if (span_present(to) && call_will_enqueue(call))
        call->device->backend->copy(call->device->driver, to.range, from.range, &call->error);
}

void call_zero(Call *call, Span span)
{
    if (span_present(span) && call_will_enqueue(call))
        call->device->backend->zero(call->device->driver, span.range, &call->error);
}

DataCheck call_check_data(Call *call, const char *operand, DataType dtype, const char *rule, ...)
{
    if (call_ok(call) && !call->segment)
        call->segment = segment_create(&call->error);
    if (!call_ok(call))
        return (DataCheck){0};
    DataRule entry = {
        .function = call->function, .operand = operand, .is_unsigned = dtype == TYPE_UINT64};
    va_list arguments;
    va_start(arguments, rule);
    vsnprintf(entry.rule, sizeof entry.rule, rule, arguments);
    va_end(arguments);
    uint32_t number = segment_add_rule(call->device, call->segment, &entry, &call->error);
    if (number == 0)
        return (DataCheck){0};
    call->is_at_risk = true;
    return (DataCheck){call_fault_record(call), number};
}

Span call_fault_record(const Call *call)
{
    const Block *record = call->segment ? call->segment->fault_record : NULL;
    return record ? span_in_block(record, TYPE_UINT32, record->range.bytes) : (Span){0};
}

static void wait_for_results(Call *call)
{
    if (device_finish(call->device, &call->error) || !call->segment)
        return;
    segment_settle(call->device, call->segment);
    call->error = call->segment->error;
}

static void deliver_outputs(Call *call)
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

Status call_end(Call *call)
{
    PolyopDevice *device = call->device;
    if (!device)
        return report(call->function, &call->error);
    call_rewind_scratch(call, (ScratchMark){0});
    guard_check(&device->pool, &call->error);
    for (int i = 0; i < call->input_count && call->has_derived && !call_ok(call); i++)
        derived_drop(device, call->inputs[i]->storage); /* it may not have been filled */
    Ticket ticket;
    if (call_ok(call) && call->has_enqueued && call->detached)
        device->backend->submit(device->driver, &ticket, &call->error);
    else if (call_ok(call) && call->has_enqueued && !call->batched)
        wait_for_results(call);
    device->operand_bytes += call->has_launched ? call->operand_bytes : 0;
    for (Tensor output = call->outputs; output; output = output->next_output)
        if (output->is_computed && call->is_at_risk && call->batched)
            set_producer(call, output->storage, call->segment);
    notes_end_call(call);
    segment_release(device, call->segment);
    mutex_unlock(&device->lock);

    deliver_outputs(call);
    trace_end(call->trace, device, call->function, call->batched || call->detached);
    device_note_loss(device, &call->error);
    if (!call_ok(call))
        device_log(device, POLYOP_LOG_ERROR, "%s: %s (%s)", call->function, call->error.text,
                   polyop_status_name(call->error.status));
    device_release(device);
    return report(call->function, &call->error);
}

Status finish_as(const char *function, PolyopDevice *device)
{
    Call call = call_begin(function);
    if (call_on_device(&call, device))
        device_finish(call.device, &call.error);
    return call_end(&call);
}
