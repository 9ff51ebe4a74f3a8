/* Small windows take one pass. Large ones take a pass for each axis, innermost first, which keeps
 * the first maximum first; and a window that is long even so is cut into parts, which the next pass
 * pools. The gradient goes back through the same passes. */
#include "engines/pool/pooling_plan.h"

#include "base/numbers.h"
#include "core/exec/walk.h"
#include "engines/reduce/reduction.h"

#include <math.h>
#include <string.h>

enum {
    /* The taps that one invocation reads: it may always take the first number, and up to the second
     * when there are enough invocations. */
    FEW_TAPS = 64,
    MAX_TAPS = 2048,
    MAX_PASSES = 3 * 6, /* FEW_TAPS^6 is longer than any axis */
    CPU_BLOCK_VECTORS = 8,
    MAX_SPAN_ALONG_X = 4096 /* there the kernels count taps in floating point */
};
_Static_assert(sizeof((PoolingForwardArgs *)0)->geometry == sizeof(uint32_t[3][POOLING_FIELDS]),
               "the kernels' geometry holds three axes");
_Static_assert(2 * MAX_TAPS * CPU_BLOCK_VECTORS < MAX_LOOP_ITERATIONS, "a block loops too long");

typedef struct {
    DataType real;
    int count;
    Pass passes[MAX_PASSES];
} Chain;

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Euclid's algorithm again. The two have no common factor. */
static int64_t modular_inverse(int64_t value, int64_t modulus)
{
    int64_t rest = modulus, next_rest = value % modulus, factor = 0, next_factor = 1;
    while (next_rest) {
        int64_t quotient = rest / next_rest;
        int64_t new_rest = rest - quotient * next_rest,
                new_factor = factor - quotient * next_factor;
        rest = next_rest;
        factor = next_factor;
        next_rest = new_rest;
        next_factor = new_factor;
    }
    return (factor + modulus) % modulus;
}

/* The most windows that hold one element. */
static int64_t most_readers(const PoolingAxis *axis)
{
    if (axis->size == 0)
        return MIN(ceil_div(axis->windows, axis->length) + 1, axis->windows);
    int64_t tap_step = axis->stride / greatest_common_divisor(axis->stride, axis->dilation);
    return MIN(ceil_div(axis->size, tap_step), axis->windows);
}

static bool is_tiled(const PoolingAxis *axis)
{
    return axis->dilation == 1 && axis->before == 0 && axis->size * axis->windows == axis->length &&
           (axis->stride == axis->size || axis->windows == 1);
}

static int64_t windows_of(const PoolingAxis *axis)
{
    return axis->windows;
}

/* Whether the only window is the whole of the spatial axes. */
static bool is_global(const Pooling *pooling)
{
    bool global = product_over_axes(pooling, windows_of) == 1;
    for (int i = 0; i < 3; i++)
        global = global && is_tiled(&pooling->axes[i]);
    return global;
}

static Split split_terms(const Call *call, DataType real, int64_t terms, int64_t sums)
{
    double busy_lanes = (double)(device_parallelism(call) * device_lanes(call, real));
    double share = fmin((double)terms * (double)sums / busy_lanes, MAX_TAPS);
    int64_t parts = ceil_div(terms, MAX((int64_t)share, FEW_TAPS));
    return (Split){parts, ceil_div(terms, parts)};
}

static int64_t output_count(const Pooling *pooling)
{
    return pooling->outer * product_over_axes(pooling, windows_of) * pooling->inner;
}

static int64_t input_count(const Pooling *pooling)
{
    return pooling->outer * product_over_axes(pooling, length_of) * pooling->inner;
}

static Split add_pass(const Call *call, Chain *chain, const Pooling *pooling)
{
    const PoolingAxis *x = &pooling->axes[X];
    Split taps = split_terms(call, chain->real, most_taps(x), output_count(pooling));
    /* Lanes across outer are dearer to load, but better than lanes that are mostly idle. */
    bool fills_lanes = x->windows >= MIN(pooling->outer, device_lanes(call, chain->real) / 2);
    bool along_x = pooling->inner == 1 && x->size == taps.each && taps.parts == 1 &&
                   x->stride <= 2 && pooling_span(x) <= MAX_SPAN_ALONG_X && fills_lanes;
    chain->passes[chain->count++] = (Pass){.pooling = *pooling, .taps = taps, .along_x = along_x};
    return taps;
}

static void add_passes_of_axis(const Call *call, Chain *chain, const Pooling *whole, int axis)
{
    Pooling line = *whole;
    for (int i = 0; i < 3; i++) {
        line.outer *= i < axis ? whole->axes[i].length : 1;
        line.inner *= i > axis ? whole->axes[i].windows : 1;
        line.axes[i] = i == X ? whole->axes[axis] : pooling_tiles(1, 1);
    }
    for (Split taps = add_pass(call, chain, &line); taps.parts > 1;
         taps = add_pass(call, chain, &line)) {
        line.axes[X] = pooling_tiles(line.axes[X].windows, taps.parts);
        line.divisor = DIVIDE_BY_ONE;
    }
}

static void plan_chain(const Call *call, const Pooling *pooling, DataType dtype, Chain *chain)
{
    chain->real = dtype_real(dtype);
    chain->count = 0;
    if (product_over_axes(pooling, most_taps) <= FEW_TAPS &&
        product_over_axes(pooling, most_readers) <= FEW_TAPS) {
        add_pass(call, chain, pooling);
        return;
    }
    for (int axis = X; axis >= 0; axis--)
        if (pooling->axes[axis].size != 1 || !is_tiled(&pooling->axes[axis]))
            add_passes_of_axis(call, chain, pooling, axis);
}

/* The 32 bits after the point. */
static uint32_t fraction_of(int64_t numerator, int64_t denominator)
{
    return (uint32_t)(((uint64_t)(numerator % denominator) << 32) / (uint64_t)denominator);
}

static void describe_axis(const PoolingAxis *axis, int64_t taps, uint32_t fields[POOLING_FIELDS])
{
    int64_t gcd = greatest_common_divisor(axis->stride, axis->dilation);
    int64_t reader_step = MAX(axis->dilation / gcd, 1);
    int64_t inverse = modular_inverse(axis->stride / gcd, reader_step);
    fields[AXIS_LENGTH] = axis->length;
    fields[AXIS_WINDOWS] = axis->windows;
    fields[AXIS_SIZE] = axis->size;
    fields[AXIS_SPAN] = pooling_span(axis);
    fields[AXIS_BEFORE] = axis->before;
    fields[AXIS_PADDED] = axis->before + axis->length + axis->after;
    fields[AXIS_TAPS] = taps;
    fields[AXIS_WHOLE] = axis->length / axis->windows;
    fields[AXIS_FRACTION] = fraction_of(axis->length, axis->windows);
    fields[AXIS_BACK_WHOLE] = axis->windows / axis->length;
    fields[AXIS_BACK_FRACTION] = fraction_of(axis->windows, axis->length);
    fields[AXIS_GCD] = gcd;
    fields[AXIS_READER_STEP] = reader_step;
    fields[AXIS_INVERSE] = inverse;
    fields[AXIS_INVERSE_FRACTION] = fraction_of(inverse, reader_step);
}

Grid pooling_grid(const Call *call, DataType real, const Pass *pass, int64_t reader_parts)
{
    const Pooling *pooling = &pass->pooling;
    Grid grid = {.source_volume = pooling->inner, .target_volume = pooling->inner};
    for (int i = 0; i < 3; i++) {
        const PoolingAxis *axis = &pooling->axes[i];
        describe_axis(axis, i == X ? pass->taps.each : most_taps(axis), grid.geometry[i]);
        int64_t results = axis->windows * (i == X ? pass->taps.parts : 1);
        grid.extent[i] = reader_parts ? axis->length * (i == X ? reader_parts : 1) : results;
        grid.source_volume *= reader_parts ? results : axis->length;
        grid.target_volume *= grid.extent[i];
    }
    int64_t lanes = device_long_lanes(call, real), outer = pooling->outer;
    grid.target_row = grid.extent[X];
    bool across_outer = pooling->inner == 1 && !pass->along_x;
    grid.block = lanes * (across_outer || !device_is_cpu_shaped(call) ? 1 : CPU_BLOCK_VECTORS);
    grid.blocks = ceil_div(pooling->inner, grid.block);
    if (pass->along_x)
        grid.extent[X] = ceil_div(grid.target_row, grid.block);
    else if (across_outer)
        outer = ceil_div(outer, lanes);
    grid.work = work_items(outer * grid.extent[0] * grid.extent[1] * grid.extent[X] * grid.blocks);
    grid.work.long_vectors = true;
    return grid;
}

/* Without an output, it finds the winners of every pass. */
static void run_chain(Call *call, Chain *chain, Span source, Span output)
{
    for (int i = 0; i < chain->count && call_ok(call); i++) {
        Pass *pass = &chain->passes[i];
        int64_t count = output_count(&pass->pooling) * pass->taps.parts;
        Span target = i == chain->count - 1 ? output : call_scratch(call, chain->real, count);
        if (!span_present(output))
            pass->winners = call_scratch(call, chain->real, count);
        Grid grid = pooling_grid(call, chain->real, pass, 0);
        PoolingForwardArgs arguments = {PASS_ARGUMENTS(pass, grid), .source = source,
                                        .target = target, .winners = pass->winners};
        memcpy(arguments.geometry, grid.geometry, sizeof arguments.geometry);
        launch_pooling_forward(call, chain->real, grid.work, &arguments);
        source = target;
    }
}

static AxisView global_view(const Pooling *pooling)
{
    return (AxisView){pooling->outer, product_over_axes(pooling, length_of), pooling->inner};
}

void pooling_forward(Call *call, const Pooling *pooling, Span input, Span output)
{
    if (!call_ok(call) || !span_present(output))
        return;
    AxisView view = global_view(pooling);
    if (is_global(pooling) &&
        view.axis > (view.inner == 1 ? device_lanes(call, input.dtype) : FEW_TAPS)) {
        bool maximum = pooling->takes_maximum;
        Span totals = reduce_elements(call, maximum ? REDUCE_MAX : REDUCE_SUM, input, view);
        convert_scaled(call, output, totals, 0, maximum ? 1 : 1 / (double)view.axis);
        return;
    }
    Chain chain;
    plan_chain(call, pooling, input.dtype, &chain);
    run_chain(call, &chain, input, output);
}

static void spread_evenly(Call *call, AxisView view, Span grad_out, Span grad_in)
{
    Walk walk = walk_over(&(Shape){.ndim = 3, .dims = {view.outer, view.axis, view.inner}});
    walk_broadcast(&walk, 1, &(Shape){.ndim = 3, .dims = {view.outer, 1, view.inner}});
    walk_copy(call, &walk, grad_in, grad_out, 1 / (double)view.axis);
}

static void scatter(Call *call, const Pass *pass, Span grad_out, Span input, Span grad_in)
{
    const PoolingAxis *axes = pass->pooling.axes;
    if (!is_tiled(&axes[0]) || !is_tiled(&axes[1]) || !is_tiled(&axes[X]))
        call_zero(call, grad_in);
    Grid grid = pooling_grid(call, input.dtype, pass, 0);
    PoolingScatterArgs arguments = {PASS_ARGUMENTS(pass, grid), .source = input,
                                    .grad_out = grad_out, .grad_in = grad_in};
    memcpy(arguments.geometry, grid.geometry, sizeof arguments.geometry);
    launch_pooling_scatter(call, input.dtype, grid.work, &arguments);
}

static void gather(Call *call, DataType real, const Pass *pass, Span grad_out, Span grad_in)
{
    if (!call_ok(call))
        return;
    int64_t count = input_count(&pass->pooling), inner = pass->pooling.inner;
    Split readers = split_terms(call, real, most_readers(&pass->pooling.axes[X]), count);
    if (pass->along_x) /* it visits the taps, which are few enough */
        readers.parts = 1;
    Span target = readers.parts == 1 ? grad_in : call_scratch(call, real, count * readers.parts);
    Grid grid = pooling_grid(call, real, pass, readers.parts);
    PoolingGatherArgs arguments = {PASS_ARGUMENTS(pass, grid),    .source = grad_out,
                                   .winners = pass->winners,      .target = target,
                                   .reader_parts = readers.parts, .part_readers = readers.each};
    memcpy(arguments.geometry, grid.geometry, sizeof arguments.geometry);
    launch_pooling_gather(call, real, grid.work, &arguments);
    if (readers.parts > 1) {
        AxisView parts = {count / inner, readers.parts, inner};
        convert_scaled(call, grad_in, reduce_results(call, REDUCE_SUM, target, parts), 0, 1);
    }
}

void pooling_backward(Call *call, const Pooling *pooling, Span grad_out, Span input, Span grad_in)
{
    if (!call_ok(call) || !span_present(grad_out)) {
        call_zero(call, grad_in);
        return;
    }
    if (!pooling->takes_maximum && is_global(pooling)) {
        spread_evenly(call, global_view(pooling), grad_out, grad_in);
        return;
    }
    Chain chain;
    plan_chain(call, pooling, input.dtype, &chain);
    if (chain.count == 1 && pooling->inner > 1 && product_over_axes(pooling, most_readers) == 1) {
        scatter(call, &chain.passes[0], grad_out, input, grad_in);
        return;
    }
    if (chain.count == 1 &&
        pooling_backward_in_bands(call, &chain.passes[0], grad_out, input, grad_in))
        return;
    if (pooling->takes_maximum)
        run_chain(call, &chain, input, (Span){0});
    for (int i = chain.count - 1; i >= 0; i--) {
        const Pass *pass = &chain.passes[i];
        Span target =
            i == 0 ? grad_in : call_scratch(call, chain.real, input_count(&pass->pooling));
        gather(call, chain.real, pass, grad_out, target);
        grad_out = target;
    }
}
