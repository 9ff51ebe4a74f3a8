/* Lists of commands, in which each launch has a kernel object of its own with its arguments set. */
#include "backend/opencl/device.h"

#include <stdlib.h>

typedef struct {
    CommandKind kind;
    OpenclKernel kernel;
    GroupGrid grid;
    BufferRange to, from;
} Entry;

typedef struct {
    uint64_t bytes; /* that it touches */
    int count;
    Entry entries[];
} OpenclSequence;

static Status prepare(OpenclDevice *device, const Command *command, Entry *entry, Error *error)
{
    *entry = (Entry){.kind = command->kind,
                     .grid = command->grid,
                     .to = command->ranges[0],
                     .from = command->ranges[command->range_count - 1]};
    if (command->kind != COMMAND_DISPATCH)
        return STATUS_SUCCESS;
    cl_int code;
    entry->kernel = *(const OpenclKernel *)command->kernel;
    entry->kernel.entry = opencl.clCreateKernel(entry->kernel.program, entry->kernel.name, &code);
    if (code)
        return opencl_fail(device, "clCreateKernel", code, error);
    code = opencl_set_arguments(device, &entry->kernel, command->ranges, command->data);
    return code ? opencl_fail(device, "clSetKernelArg", code, error) : STATUS_SUCCESS;
}

Status opencl_sequence_create(BackendDevice *handle, const Command *commands, int count,
                              BackendSequence **created, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    OpenclSequence *sequence = calloc(1, sizeof *sequence + (size_t)count * sizeof(Entry));
    if (!sequence)
        return error_out_of_host_memory(error);
    Status status = timeline_check(&device->timeline, error);
    for (const Command *command = commands; command < commands + count && !status; command++) {
        status = prepare(device, command, &sequence->entries[sequence->count++], error);
        for (int i = 0; i < command->range_count; i++)
            sequence->bytes += command->ranges[i].bytes;
    }
    if (status)
        opencl_sequence_destroy(handle, (BackendSequence *)sequence);
    else
        *created = (BackendSequence *)sequence;
    return status;
}

static cl_int enqueue(OpenclDevice *device, const Entry *entry, cl_event *event)
{
    switch (entry->kind) {
    case COMMAND_COPY: return opencl_enqueue_copy(device, entry->to, entry->from, event);
    case COMMAND_ZERO: return opencl_enqueue_zero(device, entry->to, event);
    default: return opencl_enqueue_kernel(device, &entry->kernel, entry->grid, event);
    }
}

Status opencl_sequence_run(BackendDevice *handle, BackendSequence *sequence_handle, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    const OpenclSequence *sequence = (const OpenclSequence *)sequence_handle;
    if (timeline_begin_command(&device->timeline, error))
        return error->status;
    cl_event last = NULL;
    cl_int code = CL_SUCCESS;
    int tried = 0;
    for (; tried < sequence->count && !code; tried++)
        code =
            enqueue(device, &sequence->entries[tried], tried + 1 == sequence->count ? &last : NULL);
    Error reported_by_next_command;
    if (code && tried > 1) /* the timeline must know of those that are on their way */
        opencl_end_command(device, "", CL_SUCCESS, NULL, 0, &reported_by_next_command);
    return opencl_end_command(device, "enqueuing a recorded command", code, last, sequence->bytes,
                              error);
}

void opencl_sequence_destroy(BackendDevice *handle, BackendSequence *sequence_handle)
{
    (void)handle;
    OpenclSequence *sequence = (OpenclSequence *)sequence_handle;
    for (int i = 0; i < sequence->count; i++)
        if (sequence->entries[i].kernel.entry)
            opencl.clReleaseKernel(sequence->entries[i].kernel.entry);
    free(sequence);
}
