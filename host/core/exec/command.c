#include "core/exec/command.h"

#include "core/exec/recording.h"

/* A desktop's watchdog allows about 2 s, and its
 * slowest GPU should need less than one. Those of Panfrost and Turnip allow 0.5 s, on far slower
 * GPUs. */
double submission_budget(const PolyopDevice *device)
{
    const PolyopDeviceProperties *properties = &device->info.properties;
    uint32_t vendor = properties->vendor_id;
    if (device->settings.options.restrictions & POLYOP_RESTRICT_SHORT_SUBMISSIONS)
        return 0x1p20;
    if (properties->kind == POLYOP_DEVICE_DISCRETE_GPU)
        return 0x1p33;
    bool is_mobile = properties->kind == POLYOP_DEVICE_INTEGRATED_GPU && vendor != VENDOR_AMD &&
                     vendor != VENDOR_INTEL && vendor != VENDOR_NVIDIA && vendor != VENDOR_APPLE;
    return is_mobile ? 0x1p25 : 0x1p29;
}

Status submission_make_room(PolyopDevice *device, double cost, Error *error)
{
    const PolyopDeviceProperties *properties = &device->info.properties;
    bool has_watchdog =
        properties->backend != POLYOP_BACKEND_OPENCL || properties->kernels != POLYOP_KERNELS_CPU;
    device->unsubmitted_cost += has_watchdog ? cost : 0;
    if (device->unsubmitted_cost <= submission_budget(device))
        return STATUS_SUCCESS;
    Ticket unused;
    device->unsubmitted_cost = cost;
    return device->backend->submit(device->driver, &unused, error);
}

static Status run_library_gemm(PolyopDevice *device, const Command *command, Error *error)
{
    LibraryGemm gemm = *(const LibraryGemm *)command->data;
    LibraryMatrix *matrices[] = {&gemm.a, &gemm.b, &gemm.c};
    for (int i = 0; i < 3; i++) {
        matrices[i]->buffer = command->ranges[i].buffer;
        matrices[i]->offset += command->ranges[i].offset / polyop_dtype_size(gemm.dtype);
    }
    return device->backend->library_gemm(device->driver, &gemm, error);
}

Status task_run(PolyopDevice *device, const Task *task, Error *error)
{
    const Backend *backend = device->backend;
    const Command *command = &task->command;
    const BufferRange *ranges = command->ranges;
    switch (command->kind) {
    case COMMAND_COPY: return backend->copy(device->driver, ranges[0], ranges[1], error);
    case COMMAND_ZERO: return backend->zero(device->driver, ranges[0], error);
    case COMMAND_WRITE: return backend->write(device->driver, ranges[0], command->data, error);
    case COMMAND_LIBRARY_GEMM: return run_library_gemm(device, command, error);
    case COMMAND_DISPATCH: break;
    }
    BackendKernel *kernel = kernel_cache_get(device, task->kernel, error);
    if (!kernel || submission_make_room(device, task->cost, error))
        return error->status;
    device->launches++;
    return backend->dispatch(device->driver, kernel, ranges, command->data, command->grid, error);
}

void call_enqueue(Call *call, const Task *task)
{
    if (call->recording)
        recording_add_task(call->recording, task, &call->error);
    else
        task_run(call->device, task, &call->error);
}

static Task task_filling(CommandKind kind, BufferRange range)
{
    return (Task){.command = {.kind = kind, .range_count = 1, .ranges = {range}},
                  .used = 1,
                  .written = 1,
                  .cost = (double)range.bytes};
}

Task task_copy(BufferRange to, BufferRange from)
{
    Task task = task_filling(COMMAND_COPY, to);
    task.command.ranges[task.command.range_count++] = from;
    task.used = 3;
    return task;
}

void call_upload(Call *call, Span to, const void *data)
{
    if (!span_present(to) || !call_will_enqueue(call))
        return;
    Task task = task_filling(COMMAND_WRITE, to.range);
    task.command.data = data;
    task.command.data_bytes = to.range.bytes;
    call_enqueue(call, &task);
}

void call_copy(Call *call, Span to, Span from)
{
    bool is_in_place = to.range.buffer == from.range.buffer && to.range.offset == from.range.offset;
    if (!span_present(to) || !call_will_enqueue(call) || is_in_place)
        return;
    Task task = task_copy(to.range, from.range);
    call_enqueue(call, &task);
}

void call_zero(Call *call, Span span)
{
    if (!span_present(span) || !call_will_enqueue(call))
        return;
    Task task = task_filling(COMMAND_ZERO, span.range);
    call_enqueue(call, &task);
}
