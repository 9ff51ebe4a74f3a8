#include "core/exec/launch.h"

#include "base/numbers.h"
#include "core/exec/command.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_GROUPS_PER_DIMENSION = 65535,
    PLAIN_GROUP_SIZE = 128, /* the least that Vulkan promises */
    MAX_TEAM = 256,
    RUNS_PER_CORE = 32,
    MIN_SHARED_COST = 16 << 10, /* less is done before another core wakes */
    MAX_PIECES = 16384,
    MULTIPLY_ADDS_PER_BYTE = 16,
    CACHE_LINE_FLOATS = 16,
    MIN_STREAMED_BYTES = 12 << 20
};

/* A launch's flags: a bit for each buffer that is present, then the number of the grid's first row,
 * and last whether lib/stream.inc should stream. */
enum {
    FIRST_ROW_SHIFT = 15,
    STREAM_SHIFT = 31
};

bool device_is_cpu_shaped(const Call *call)
{
    return call->device->info.properties.kernels == POLYOP_KERNELS_CPU;
}

/* Only OpenCL C has vectors wider than 4, and only there does one invocation fill a core. */
bool device_has_wide_invocations(const Call *call)
{
    return device_is_cpu_shaped(call) &&
           call->device->info.properties.backend == POLYOP_BACKEND_OPENCL;
}

int device_lanes(const Call *call, DataType dtype)
{
    int floats = device_has_wide_invocations(call) ? (int)call->device->info.cpu_vector_floats : 4;
    return dtype == TYPE_FLOAT64 ? MAX(floats / 2, 4) : floats;
}

int device_long_lanes(const Call *call, DataType dtype)
{
    return device_has_wide_invocations(call) && dtype != TYPE_FLOAT64 ? CACHE_LINE_FLOATS
                                                                      : device_lanes(call, dtype);
}

static uint32_t group_size_up_to(const Call *call, uint32_t size)
{
    while (size > call->device->info.properties.max_group_size)
        size /= 2;
    return size;
}

uint32_t device_max_team(const Call *call)
{
    return device_is_cpu_shaped(call) ? 1 : group_size_up_to(call, MAX_TEAM);
}

uint32_t device_subgroup(const Call *call)
{
    return call->device->info.subgroup;
}

/* Few sizes, as each is a kernel to compile. */
uint32_t device_team_for(const Call *call, DataType dtype, int64_t row_length)
{
    int64_t vectors = ceil_div(row_length, device_lanes(call, dtype));
    uint32_t team = vectors <= 4 ? 1 : vectors <= 256 ? 16 : PLAIN_GROUP_SIZE;
    return MIN(team, device_max_team(call));
}

int64_t device_parallelism(const Call *call)
{
    const PolyopDeviceProperties *properties = &call->device->info.properties;
    int64_t units = properties->compute_units;
    if (device_has_wide_invocations(call))
        return MAX(units, 1) * 4;
    if (units == 0)
        units = properties->kind == POLYOP_DEVICE_DISCRETE_GPU     ? 64
                : properties->kind == POLYOP_DEVICE_INTEGRATED_GPU ? 16
                                                                   : 4;
    return units * 1024;
}

Work work_vectors(const Call *call, DataType dtype, int64_t count)
{
    return work_items(call_ok(call) ? ceil_div(count, device_lanes(call, dtype)) : 0);
}

Work work_long_vectors(const Call *call, DataType dtype, int64_t count)
{
    return (Work){.items = call_ok(call) ? ceil_div(count, device_long_lanes(call, dtype)) : 0,
                  .long_vectors = true};
}

typedef struct {
    KernelSpec spec;
    KernelConstant constants[BACKEND_MAX_CONSTANTS];
    const PackedCode *code;
    Task task;
    unsigned char parameters[BACKEND_MAX_PARAMETER_BYTES];
    uint32_t flags;
    size_t flags_offset; /* in the parameters */
} Launch;

static void add_constant(Launch *launch, const char *name, uint32_t value)
{
    launch->constants[launch->spec.constant_count++] = (KernelConstant){name, value};
}

static void add_parameter(Launch *launch, const void *data, size_t bytes)
{
    memcpy(launch->parameters + launch->spec.parameter_bytes, data, bytes);
    launch->spec.parameter_bytes += bytes;
}

static int form_of(DataType dtype)
{
    return dtype == TYPE_FLOAT32 ? 0 : dtype == TYPE_FLOAT16 ? 1 : dtype == TYPE_BFLOAT16 ? 2 : 3;
}

bool kernel_is_in_spirv(const KernelInfo *kernel, DataType dtype)
{
    return kernel->spirv[form_of(dtype)][0].deflated != NULL;
}

const MatrixUnits *device_matrix_units(const Call *call, DataType operands)
{
    const MatrixSupport *support = &call->device->info.matrices;
    const MatrixUnits *units = operands == TYPE_FLOAT16    ? &support->float16
                               : operands == TYPE_BFLOAT16 ? &support->bfloat16
                               : operands == TYPE_INT8     ? &support->int8
                                                           : NULL;
    return units && units->m ? units : NULL;
}

static bool choose_code(Call *call, const KernelInfo *kernel, DataType dtype, Launch *launch)
{
    const BackendInfo *info = &call->device->info;
    int type = form_of(dtype);
    if (!dtype_in(dtype, TYPES_FLOATING) || !kernel->has_type[type])
        return call_fail(call, STATUS_INTERNAL_ERROR, "kernel %s has no %s form", kernel->name,
                         polyop_dtype_name(dtype));
    if (dtype == TYPE_FLOAT64 && !info->properties.float64)
        return call_fail(call, STATUS_NOT_SUPPORTED, "%s (%s) has no float64; use float32",
                         info->properties.selector, info->properties.name);
    bool storage16 = info->storage16 && kernel->spirv[type][1].deflated;
    launch->spec.name = kernel->entry_point;
    launch->code = info->properties.backend == POLYOP_BACKEND_OPENCL
                       ? &kernel->opencl
                       : &kernel->spirv[type][storage16];
    if (!launch->code->deflated)
        return call_fail(call, STATUS_INTERNAL_ERROR, "kernel %s is not for %s", kernel->name,
                         info->properties.selector);
    return true;
}

static void check_buffer(Call *call, const KernelInfo *kernel, const KernelBuffer *buffer,
                         DataType dtype, Span span)
{
    const DataType expected[] = {[ELEMENTS_T] = dtype,
                                 [ELEMENTS_REAL] = dtype_real(dtype),
                                 [ELEMENTS_UINT] = TYPE_UINT32,
                                 [ELEMENTS_ANY] = span.dtype};
    if (span.dtype != expected[buffer->elements])
        call_fail(call, STATUS_INTERNAL_ERROR, "kernel %s was given %s for %s", kernel->name,
                  polyop_dtype_name(span.dtype), buffer->name);
}

/* An absent buffer is never touched, but both APIs want something bound: another one serves. */
static void bind_buffers(Call *call, const KernelInfo *kernel, DataType dtype, const Span *spans,
                         Launch *launch)
{
    BufferRange stand_in = {0};
    for (int i = 0; i < kernel->buffer_count; i++) {
        const KernelBuffer *buffer = &kernel->buffers[i];
        bool present = span_present(spans[i]);
        /* An absent span may name bool or a floating type, to share a kernel with a present one. */
        bool has_type = present || spans[i].dtype == TYPE_BOOL ||
                        (dtype_in(spans[i].dtype, TYPES_FLOATING) &&
                         dtype_real(spans[i].dtype) == dtype_real(dtype));
        if (buffer->elements == ELEMENTS_ANY)
            add_constant(launch, buffer->type_constant, has_type ? spans[i].dtype : dtype);
        launch->spec.written_bindings |= (uint32_t)buffer->written << i;
        launch->spec.image_binding += buffer->is_image ? i + 1 : 0;
        launch->flags |= (uint32_t)present << i;
        if (present) {
            check_buffer(call, kernel, buffer, dtype, spans[i]);
            if (buffer->written || !stand_in.bytes)
                stand_in = spans[i].range;
        }
    }
    if (!stand_in.bytes)
        call_fail(call, STATUS_INTERNAL_ERROR, "kernel %s was given no buffer", kernel->name);
    stand_in.bytes = MIN(stand_in.bytes, (size_t)BACKEND_ALIGNMENT);
    for (int i = 0; i < kernel->buffer_count; i++)
        launch->task.command.ranges[i] = span_present(spans[i]) ? spans[i].range : stand_in;
    launch->spec.binding_count = launch->task.command.range_count = kernel->buffer_count;
    launch->task.used = launch->flags;
    launch->task.written = launch->spec.written_bindings & launch->flags;
}

/* Whether an output is too long to stay in a CPU's caches, and not brought there by being read. */
static bool is_worth_streaming(const KernelInfo *kernel, const Span *spans)
{
    bool streams = false;
    for (int i = 0; !streams && i < kernel->buffer_count; i++) {
        BufferRange own = spans[i].range;
        streams = kernel->buffers[i].written && own.bytes >= MIN_STREAMED_BYTES;
        for (int other = 0; streams && other < kernel->buffer_count; other++)
            streams = other == i || spans[other].range.buffer != own.buffer ||
                      spans[other].range.offset != own.offset;
    }
    return streams;
}

/* n / value = (mul_hi(n, multiplier) + n) >> ceil(log2(value)), for n below 2^31. */
uint32_t divisor_multiplier(uint32_t value)
{
    uint64_t power = 1;
    while (power < value)
        power *= 2;
    return (uint32_t)(((power - value) << 32) / value + 1);
}

static void add_divisor(Launch *launch, uint32_t value)
{
    uint32_t pair[] = {MAX(value, 1), divisor_multiplier(MAX(value, 1))};
    add_parameter(launch, pair, sizeof pair);
}

static void pack_parameters(const KernelInfo *kernel, DataType dtype, const double *reals,
                            const uint32_t *words, int64_t items, Launch *launch)
{
    for (int i = 0; i < kernel->real_count; i++) {
        float narrow = (float)reals[i];
        if (dtype == TYPE_FLOAT64)
            add_parameter(launch, &reals[i], sizeof reals[i]);
        else
            add_parameter(launch, &narrow, sizeof narrow);
    }
    for (int i = 0; i < kernel->divisor_count; i++)
        add_divisor(launch, words[i]);
    add_parameter(launch, words + kernel->divisor_count,
                  (size_t)kernel->word_count * sizeof *words);
    uint32_t built_in[] = {(uint32_t)items, launch->flags, 0};
    launch->flags_offset = launch->spec.parameter_bytes + sizeof *built_in;
    bool needs_padding = dtype == TYPE_FLOAT64 && kernel->real_count > 0 && kernel->word_count % 2;
    add_parameter(launch, built_in, (2 + (size_t)needs_padding) * sizeof *built_in);
}

static double launch_cost(const Launch *launch, DataType dtype, Work work)
{
    /* Many GPUs multiply doubles 32 times as slowly. */
    double cost = work.multiply_adds * (dtype == TYPE_FLOAT64 ? 32 : 1) / MULTIPLY_ADDS_PER_BYTE;
    for (int i = 0; i < launch->spec.binding_count; i++)
        cost += (double)launch->task.command.ranges[i].bytes;
    return cost;
}

/* A launch that would run long goes a few rows of its grid at a time. The first row is a parameter,
 * as Vulkan's synchronization validation does not see vkCmdDispatchBase. */
static void dispatch_in_pieces(Call *call, Launch *launch, int64_t groups, int64_t pieces)
{
    Command *command = &launch->task.command;
    GroupGrid grid = {.rows = (uint32_t)ceil_div(groups, pieces * MAX_GROUPS_PER_DIMENSION)};
    grid.columns = (uint32_t)ceil_div(groups, pieces * grid.rows);
    command->kind = COMMAND_DISPATCH;
    command->grid = grid;
    command->data = launch->parameters;
    command->data_bytes = launch->spec.parameter_bytes;
    launch->task.cost /= (double)pieces;
    for (uint32_t row = 0; (int64_t)row * grid.columns < groups && call_ok(call);
         row += grid.rows) {
        uint32_t flags = launch->flags | row << FIRST_ROW_SHIFT;
        memcpy(launch->parameters + launch->flags_offset, &flags, sizeof flags);
        call_enqueue(call, &launch->task);
    }
}

void launch_kernel(Call *call, const KernelInfo *own, DataType dtype, Work work,
                   const void *arguments)
{
    const KernelInfo *kernel = work.twin ? own->twin : own;
    if (work.items > MAX_ELEMENTS)
        call_fail(call, STATUS_NOT_SUPPORTED, "the work has %" PRId64 " parts; the limit is %d",
                  work.items, MAX_ELEMENTS);
    if (!call_ok(call) || work.items <= 0)
        return;
    Launch launch;
    launch.spec =
        (KernelSpec){.constants = launch.constants, .uses_matrix_units = work.uses_matrix_units};
    launch.flags = 0;
    launch.task = (Task){0};
    if (!choose_code(call, kernel, dtype, &launch))
        return;
    const Span *spans = arguments;
    const double *reals = (const void *)(spans + own->buffer_count);
    const uint32_t *words = (const void *)(reals + kernel->real_count);

    const uint32_t *constants = words + kernel->divisor_count + kernel->word_count;
    Span all_spans[BACKEND_MAX_BINDINGS];
    if (work.twin) {
        for (int i = 0; i < kernel->buffer_count; i++)
            all_spans[i] =
                i < own->buffer_count ? spans[i] : work.twin->spans[i - own->buffer_count];
        spans = all_spans;
    }
    work.team = MAX(work.team, 1);
    uint32_t group_size = device_has_wide_invocations(call)
                              ? 1
                              : MAX(work.team, group_size_up_to(call, PLAIN_GROUP_SIZE));
    launch.spec.group_size = group_size;
    add_constant(&launch, "GROUP_SIZE", group_size);
    add_constant(&launch, "TEAM", work.team);
    add_constant(&launch, "CPU_SHAPE", device_is_cpu_shaped(call));
    int lanes = work.long_vectors ? device_long_lanes(call, dtype) : device_lanes(call, dtype);
    add_constant(&launch, "LANE_COUNT", (uint32_t)lanes);
    add_constant(&launch, "T_TYPE", dtype);
    for (int i = 0; i < kernel->constant_count; i++)
        add_constant(&launch, kernel->constant_names[i],
                     work.twin && i >= own->constant_count
                         ? work.twin->constants[i - own->constant_count]
                         : constants[i]);
    bind_buffers(call, kernel, dtype, spans, &launch);
    launch.flags |= (uint32_t)is_worth_streaming(kernel, spans) << STREAM_SHIFT;
    pack_parameters(kernel, dtype, reals, words, work.items, &launch);

    PolyopDevice *device = call->device;
    launch.task.kernel = call_will_enqueue(call)
                             ? kernel_cache_find(device, &launch.spec, launch.code, &call->error)
                             : NULL;
    if (!launch.task.kernel)
        return;
    call->has_launched = true;
    if (call->trace)
        trace_kernel(call->trace, kernel_text(&launch.spec).text);
    int64_t groups = ceil_div(work.items, group_size / work.team);
    double cost = launch.task.cost = launch_cost(&launch, dtype, work);
    if (!device_has_wide_invocations(call)) {
        int64_t pieces = (int64_t)MIN(cost / submission_budget(device) + 1, MAX_PIECES);
        dispatch_in_pieces(call, &launch, groups, MIN(pieces, groups));
        return;
    }
    /* These share the items out by the size of the grid. */
    int64_t runs = MAX(device->info.properties.compute_units, 1) * (int64_t)RUNS_PER_CORE;
    runs = cost < MIN_SHARED_COST ? 1 : MIN(runs, MAX_GROUPS_PER_DIMENSION);
    /* The longer runs come first, and one core takes them together, so nearly all must be long. */
    runs = ceil_div(groups, ceil_div(groups, runs));
    dispatch_in_pieces(call, &launch, runs, 1);
}
