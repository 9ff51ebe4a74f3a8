#include "mock_backend.h"

#include "backend/backend.h"
#include "base/numbers.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(rule)                                                                              \
    do {                                                                                           \
        if (!(rule)) {                                                                             \
            fprintf(stderr, "%s: the core broke the rule %s\n", __func__, #rule);                  \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define GIB ((uint64_t)1 << 30)

enum {
    BINARY_BYTES = 64 << 10,
    MAX_GROUPS = 65535
};

struct BackendDevice {
    BackendInfo info;
    uint64_t allocations;
    atomic_int live_objects; /* kernels are made on several threads */
    Ticket submitted;
};

struct BackendBuffer {
    BackendDevice *device;
    size_t bytes;
};

struct BackendKernel {
    int binding_count;
    size_t parameter_bytes;
    unsigned char fingerprint;
};

struct BackendSequence {
    int count;
    Command commands[];
};

MockQueue mock_queue;

static const BackendInfo models[] = {
    {.properties = {.name = MOCK_CPU,
                    .kind = POLYOP_DEVICE_CPU,
                    .compute_units = 8,
                    .max_group_size = 4096,
                    .shared_memory_bytes = 1 << 20,
                    .max_tensor_bytes = 16 * GIB,
                    .float64 = true},
     .cpu_vector_floats = 16},
    {.properties = {.name = MOCK_CARD,
                    .kind = POLYOP_DEVICE_DISCRETE_GPU,
                    .compute_units = 60,
                    .max_group_size = 1024,
                    .shared_memory_bytes = 64 << 10,
                    .max_tensor_bytes = 4 * GIB,
                    .float64 = true},
     .cpu_vector_floats = 4,
     .storage16 = true},
    {.properties = {.name = MOCK_PHONE,
                    .kind = POLYOP_DEVICE_INTEGRATED_GPU,
                    .max_group_size = 128,
                    .shared_memory_bytes = 16 << 10,
                    .max_tensor_bytes = GIB},
     .cpu_vector_floats = 4,
     .max_loop_iterations = 65535},
};

static BackendInfo model(int index)
{
    BackendInfo info = models[index];
    info.properties.backend = POLYOP_BACKEND_OPENCL;
    info.properties.gemm = POLYOP_GEMM_BUILTIN;
    info.properties.memory_bytes = 4 * info.properties.max_tensor_bytes;
    info.properties.max_binding_bytes = info.properties.max_tensor_bytes;
    info.properties.max_bindings = BACKEND_MAX_BINDINGS + 1;
    return info;
}

static int list(BackendInfo devices[BACKEND_MAX_DEVICES], Error *why_none)
{
    (void)why_none;
    for (int i = 0; i < (int)COUNT_OF(models); i++)
        devices[i] = model(i);
    return COUNT_OF(models);
}

static Status open_device(int index, const BackendOptions *options, BackendDevice **device,
                          BackendInfo *info, Error *error)
{
    (void)options;
    *device = calloc(1, sizeof **device);
    if (!*device)
        return error_out_of_host_memory(error);
    *info = (*device)->info = model(index);
    return STATUS_SUCCESS;
}

static void close_device(BackendDevice *device)
{
    REQUIRE(device->live_objects == 0);
    free(device);
}

static Status buffer_create(BackendDevice *device, size_t bytes, BackendBuffer **buffer,
                            Error *error)
{
    REQUIRE(bytes > 0 && bytes <= device->info.properties.max_tensor_bytes);
    *buffer = malloc(sizeof **buffer);
    if (!*buffer)
        return error_out_of_host_memory(error);
    **buffer = (BackendBuffer){device, bytes};
    device->allocations++;
    device->live_objects++;
    return STATUS_SUCCESS;
}

static void buffer_destroy(BackendDevice *device, BackendBuffer *buffer)
{
    device->live_objects--;
    free(buffer);
}

static uint64_t allocation_count(BackendDevice *device)
{
    return device->allocations;
}

static unsigned char fingerprint_of(const KernelSpec *spec)
{
    uint32_t hash = (uint32_t)strlen(spec->name);
    for (int i = 0; i < spec->constant_count; i++)
        hash = hash * 31 + spec->constants[i].value;
    return (unsigned char)(hash % 251);
}

/* A real driver would crash on a binary that is cut short or is another kernel's. */
static Status kernel_create(BackendDevice *device, const KernelSpec *spec, const Blob *cached,
                            BackendKernel **kernel, bool *used_cache, Error *error)
{
    REQUIRE(spec->binding_count <= BACKEND_MAX_BINDINGS);
    REQUIRE(spec->constant_count <= BACKEND_MAX_CONSTANTS);
    REQUIRE(spec->parameter_bytes <= BACKEND_MAX_PARAMETER_BYTES);
    REQUIRE(spec->group_size > 0 && spec->group_size <= device->info.properties.max_group_size);
    unsigned char fingerprint = fingerprint_of(spec);
    if (cached) {
        const unsigned char *binary = cached->data;
        REQUIRE(cached->bytes == BINARY_BYTES && binary[0] == fingerprint);
        REQUIRE(memcmp(binary, binary + 1, BINARY_BYTES - 1) == 0);
    }
    *kernel = malloc(sizeof **kernel);
    if (!*kernel)
        return error_out_of_host_memory(error);
    **kernel = (BackendKernel){spec->binding_count, spec->parameter_bytes, fingerprint};
    *used_cache = cached != NULL;
    device->live_objects++;
    return STATUS_SUCCESS;
}

static Blob kernel_export(BackendDevice *device, BackendKernel *kernel)
{
    (void)device;
    void *binary = malloc(BINARY_BYTES);
    return (Blob){binary ? memset(binary, kernel->fingerprint, BINARY_BYTES) : NULL, BINARY_BYTES};
}

static void kernel_destroy(BackendDevice *device, BackendKernel *kernel)
{
    device->live_objects--;
    free(kernel);
}

static void check_range(const BackendDevice *device, BufferRange range)
{
    REQUIRE(range.buffer && range.buffer->device == device && range.bytes > 0);
    REQUIRE(range.offset < range.buffer->bytes);
    REQUIRE(range.bytes <= range.buffer->bytes - range.offset);
}

static Status enqueue(Error *error)
{
    if (++mock_queue.commands >= mock_queue.command_limit && mock_queue.command_limit)
        return error_set(error, STATUS_ALLOC_FAILED, "the mock's queue is full");
    return STATUS_SUCCESS;
}

static Status dispatch(BackendDevice *device, BackendKernel *kernel, const BufferRange *bindings,
                       const void *parameters, GroupGrid grid, Error *error)
{
    REQUIRE(grid.columns > 0 && grid.columns <= MAX_GROUPS);
    REQUIRE(grid.rows > 0 && grid.rows <= MAX_GROUPS);
    for (int i = 0; i < kernel->binding_count; i++) {
        check_range(device, bindings[i]);
        REQUIRE(bindings[i].offset % BACKEND_ALIGNMENT == 0);
        REQUIRE(bindings[i].bytes <= device->info.properties.max_tensor_bytes);
    }
    /* Read, so that the address sanitizer checks the block. */
    static volatile unsigned char sum;
    for (size_t i = 0; i < kernel->parameter_bytes; i++)
        sum ^= ((const unsigned char *)parameters)[i];
    (void)sum;
    return enqueue(error);
}

static Status zero(BackendDevice *device, BufferRange range, Error *error)
{
    check_range(device, range);
    return enqueue(error);
}

static Status write_range(BackendDevice *device, BufferRange to, const void *data, Error *error)
{
    REQUIRE(data);
    static volatile char last;
    last = ((const char *)data)[to.bytes - 1];
    (void)last;
    return zero(device, to, error);
}

static Status copy(BackendDevice *device, BufferRange to, BufferRange from, Error *error)
{
    check_range(device, from);
    REQUIRE(to.bytes == from.bytes);
    REQUIRE(to.buffer != from.buffer || to.offset == from.offset ||
            to.offset + to.bytes <= from.offset || from.offset + from.bytes <= to.offset);
    return zero(device, to, error);
}

static void trim(BackendDevice *device)
{
    (void)device;
}

static Status sequence_create(BackendDevice *device, const Command *commands, int count,
                              BackendSequence **sequence, Error *error)
{
    REQUIRE(count > 0);
    *sequence = malloc(sizeof **sequence + (size_t)count * sizeof *commands);
    if (!*sequence)
        return error_out_of_host_memory(error);
    (*sequence)->count = count;
    memcpy((*sequence)->commands, commands, (size_t)count * sizeof *commands);
    device->live_objects++;
    return STATUS_SUCCESS;
}

/* Its buffers and kernels are looked at again, so the address sanitizer sees one that has gone. */
static Status sequence_run(BackendDevice *device, BackendSequence *sequence, Error *error)
{
    for (const Command *command = sequence->commands;
         command < sequence->commands + sequence->count; command++) {
        REQUIRE(command_suits_sequence(command));
        REQUIRE(command->kind != COMMAND_DISPATCH ||
                command->kernel->binding_count == command->range_count);
        for (int i = 0; i < command->range_count; i++) {
            check_range(device, command->ranges[i]);
            REQUIRE(command->kind != COMMAND_DISPATCH ||
                    command->ranges[i].offset % BACKEND_ALIGNMENT == 0);
        }
    }
    return enqueue(error);
}

static void sequence_destroy(BackendDevice *device, BackendSequence *sequence)
{
    device->live_objects--;
    free(sequence);
}

static Status read_range(BackendDevice *device, BufferRange from, void *data, Error *error)
{
    check_range(device, from);
    if (mock_queue.read_limit && from.bytes > mock_queue.read_limit)
        return error_set(error, STATUS_ALLOC_FAILED, "the mock refuses so long a read");
    memset(data, 0, from.bytes);
    return enqueue(error);
}

static Status submit(BackendDevice *device, Ticket *ticket, Error *error)
{
    (void)error;
    *ticket = ++device->submitted;
    return STATUS_SUCCESS;
}

static Status submit_and_report(BackendDevice *device, BufferRange from, void *report,
                                Ticket *ticket, Error *error)
{
    REQUIRE(from.bytes <= BACKEND_MAX_REPORT_BYTES);
    return read_range(device, from, report, error) ? error->status : submit(device, ticket, error);
}

static Status wait_for(BackendDevice *device, Ticket ticket, Error *error)
{
    (void)device, (void)ticket, (void)error;
    return STATUS_SUCCESS;
}

static Status poll_for(BackendDevice *device, Ticket ticket, bool *done, Error *error)
{
    *done = true;
    return wait_for(device, ticket, error);
}

const Backend __wrap_opencl_backend = {
    .name = "opencl",
    .list = list,
    .open = open_device,
    .close = close_device,
    .buffer_create = buffer_create,
    .buffer_destroy = buffer_destroy,
    .trim = trim,
    .allocation_count = allocation_count,
    .kernel_create = kernel_create,
    .kernel_export = kernel_export,
    .kernel_destroy = kernel_destroy,
    .dispatch = dispatch,
    .write = write_range,
    .copy = copy,
    .zero = zero,
    .sequence_create = sequence_create,
    .sequence_run = sequence_run,
    .sequence_destroy = sequence_destroy,
    .read = read_range,
    .submit = submit,
    .submit_and_report = submit_and_report,
    .wait = wait_for,
    .poll = poll_for,
};
