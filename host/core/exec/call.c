#include "core/exec/call.h"

#include "base/numbers.h"
#include "core/device/last_error.h"
#include "core/exec/derived.h"
#include "core/exec/notes.h"
#include "core/exec/operands.h"
#include "core/exec/recording.h"
#include "core/exec/stream.h"
#include "core/memory/guard.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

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
    Recording *recording = recording_of_thread(call->device);
    call->is_quiet = recording && recording->is_rehearsal;
    if (!call->is_quiet && device_logs(call->device, POLYOP_LOG_TRACE))
        call->trace = trace_begin();
    mutex_lock(&call->device->lock);
    call->serial = ++call->device->calls;
    call->recording = recording && !recording->is_paused ? recording : NULL;
    call_join_segment(call);
    return call_ok(call);
}

void call_join_segment(Call *call)
{
    Stream *stream = stream_of_thread(call->device);
    call->batched = stream || call->recording;
    if (!call->batched)
        return;
    Segment *segment = segment_retain(call->recording ? call->recording->segment
                                                      : stream_segment(stream, &call->error));
    segment_release(call->device, call->segment);
    call->segment = segment;
    if (segment && !segment->first_call)
        segment->first_call = call->serial;
}

bool call_outside_recording(Call *call, const char *reason)
{
    if (call->recording)
        call_fail(call, STATUS_NOT_SUPPORTED, "it cannot be recorded, as %s", reason);
    return call_ok(call);
}

bool check_dtype(Call *call, const char *name, DataType dtype, TypeSet allowed)
{
    if (dtype_in(dtype, allowed))
        return call_ok(call);
    char names[160] = "";
    int length = 0;
    for (int type = 0; type < TYPE_COUNT; type++)
        if (dtype_in((DataType)type, allowed))
            length += snprintf(names + length, sizeof names - (size_t)length, "%s%s",
                               length ? ", " : "", polyop_dtype_name((DataType)type));
    return call_fail(call, STATUS_TYPE_MISMATCH, "%s is %s; it must be %s%s", name,
                     polyop_dtype_name(dtype), allowed & (allowed - 1) ? "one of " : "", names);
}

bool check_is_dtype(Call *call, DataType dtype)
{
    if (!dtype_exists(dtype))
        call_fail(call, STATUS_INVALID_ARGUMENT, "dtype is %d; it must be a DataType, 0 to %d",
                  (int)dtype, TYPE_COUNT - 1);
    return call_ok(call);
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

Block *call_new_block(Call *call, uint64_t bytes)
{
    Pool *pool = &call->device->pool;
    if (!call->recording || bytes > pool->max_chunk_bytes) /* which the pool refuses */
        return pool_allocate(pool, bytes, &call->error);
    int number = recording_add_buffer(call->recording, bytes, &call->error);
    Block *block = number < 0 ? NULL : malloc(sizeof *block);
    if (block)
        *block = (Block){.range = stand_in_range(number, 0, (size_t)bytes), .references = 1};
    else
        error_out_of_host_memory(&call->error);
    return block;
}

Tensor call_new_tensor(Call *call, DataType dtype, const Shape *shape)
{
    if (!call_ok(call) || shape_validate(shape, &call->error))
        return NULL;
    uint64_t bytes = dtype_storage_bytes(dtype, shape_count(shape));
    Block *block = bytes > 0 ? call_new_block(call, bytes) : NULL;
    if (bytes > 0 && !block)
        return NULL;
    Tensor tensor = tensor_in_block(call->device, block, dtype, shape, &call->error);
    call_hold_new(call, tensor);
    return tensor;
}

void call_keep_as_scratch(Call *call, Block *block)
{
    block->is_scratch = true;
    block->next_scratch = call->scratch;
    call->scratch = block;
}

Span call_scratch(Call *call, DataType dtype, int64_t count)
{
    if (count > MAX_ELEMENTS)
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "it needs a workspace of %" PRId64 " elements; the limit is %d", count,
                  MAX_ELEMENTS);
    if (!call_ok(call) || count <= 0)
        return (Span){.dtype = dtype};
    uint64_t bytes = dtype_storage_bytes(dtype, count);
    if (call->workspace)
        return take_from_workspace(call, dtype, bytes);
    Block *block = call_new_block(call, bytes);
    if (!block)
        return (Span){.dtype = dtype};
    call_keep_as_scratch(call, block);
    return span_in_block(block, dtype, bytes);
}

void call_rewind_scratch(Call *call, ScratchMark mark)
{
    if (call->workspace)
        call->workspace->used = mark.workspace_used;
    while (call->scratch != mark.block) {
        Block *block = call->scratch;
        call->scratch = block->next_scratch;
        block->is_scratch = false;
        pool_release(&call->device->pool, block);
    }
}

uint64_t *call_multiply_adds(const Call *call)
{
    return call->recording ? &call->recording->multiply_adds : &call->device->multiply_adds;
}

void call_count_multiply_adds(Call *call, double count)
{
    if (call_will_enqueue(call))
        *call_multiply_adds(call) += (uint64_t)count;
    call->has_launched = true;
}

bool call_will_enqueue(Call *call)
{
    bool will = call_ok(call) && !(call->workspace && call->workspace->measuring);
    call->enqueued += will;
    return will;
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

Span call_fault_record(Call *call)
{
    if (call->recording && call_ok(call)) /* it may be replayed in a batch that has one */
        segment_make_record(call->device, call->segment, &call->error);
    const Block *record = call->segment ? call->segment->fault_record : NULL;
    return record ? span_in_block(record, TYPE_UINT32, record->range.bytes) : (Span){0};
}

static void wait_for_results(Call *call)
{
    if (device_finish(call->device, &call->error) || !call->segment)
        return;
    segment_settle(call->device, call->segment);
    call->error = call->segment->error;
    if (!call_ok(call) && call->segment->failed_function != call->function) /* in a replay */
        segment_explain(call->segment, "", &call->error);
}

Status call_end(Call *call)
{
    PolyopDevice *device = call->device;
    if (!device)
        return report(call->function, &call->error);
    call_store_copies(call);
    call_drop_copies(call);
    call_rewind_scratch(call, (ScratchMark){0});
    guard_check(&device->pool, &call->error);
    for (int i = 0; i < call->input_count && call->has_derived && !call_ok(call); i++)
        derived_drop(device, call->inputs[i]->storage); /* it may not have been filled */
    Ticket ticket;
    if (call_ok(call) && call->enqueued > 0 && call->detached)
        device->backend->submit(device->driver, &ticket, &call->error);
    else if (call_ok(call) && call->enqueued > 0 && !call->batched)
        wait_for_results(call);
    Recording *recording = call->recording;
    *(recording ? &recording->operand_bytes : &device->operand_bytes) +=
        call->has_launched ? call->operand_bytes : 0;
    if (recording && !call_ok(call) && call->enqueued > 0 && !recording->failure.status)
        error_set(&recording->failure, call->error.status, "%s: %s", call->function,
                  call->error.text);
    call_judge_outputs(call);
    notes_end_call(call);
    segment_release(device, call->segment);
    mutex_unlock(&device->lock);

    call_deliver_outputs(call);
    trace_end(call->trace, device, call->function, call->batched || call->detached);
    device_note_loss(device, &call->error);
    if (!call_ok(call) && !call->is_quiet)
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
