/* Chooses the tiles of the depthwise kernels for a CPU under OpenCL, where an invocation has a core
 * and its first-level cache. One compiled kernel takes every window. They also take the
 * convolutions whose groups are too narrow for a GEMM. */
#include "engines/conv/depthwise.h"

#include "base/numbers.h"
#include "engines/reduce/reduction.h"
#include "kernels/depthwise_cpu.h"
#include "kernels/depthwise_cpu_planes.h"

enum {
    WIDE_BLOCK = 4, /* vectors */
    MAX_NARROW = 4,
    MAX_SHORT_SUM = 36,
    MIN_NARROW_MULTIPLY_ADDS = 1 << 20,
    CACHED_REALS = 4096,
    MAX_SUMMED_PIXELS = 2048, /* longer sums would round more */
    MIN_SUMMED_PIXELS = 256
};

_Static_assert(CACHED_REALS <= 4 * DEPTHWISE_MAX_TAPS, "a chunk's sums fit, with the fewest lanes");

#define TILE_ARGUMENTS(d, size)                                                                    \
    .result_size = PAIR((d)->result_size), .tile_size = PAIR(size),                                \
    .pieces = ceil_div((d)->result_size[1], (size)[1])

/* The least multiple of unit that cuts length into as few parts as `most` does. */
static int64_t even_share(int64_t length, int64_t most, int64_t unit)
{
    int64_t parts = ceil_div(length, MAX(most / unit, 1) * unit);
    return round_up(ceil_div(length, parts), unit);
}

/* A single part is the gradient itself. */
static Span partial_sums(Call *call, Span filter, int64_t parts)
{
    DataType real = dtype_real(filter.dtype);
    return parts == 1 && filter.dtype == real
               ? filter
               : call_scratch(call, real, parts * span_count(filter));
}

static void add_partial_sums(Call *call, Span filter, Span sums, int64_t parts)
{
    int64_t size = span_count(filter);
    if (parts != 1 || filter.dtype != sums.dtype)
        sum_to_shape(call, filter, &(Shape){.ndim = 1, .dims = {size}}, sums,
                     &(Shape){.ndim = 2, .dims = {parts, size}}, 1);
}

/* Whether the groups would fill a GEMM's tiles badly: by few outputs, or by short sums. */
static bool is_narrow(const ConvJob *job, const Depthwise *d)
{
    int64_t taps = d->taps[0] * d->taps[1];
    bool gathers =
        job->direction == CONV_FORWARD && job->plan->input.layout != LAYOUT_CHANNELS_LAST;
    bool is_short = d->inputs * taps <= MAX_SHORT_SUM || (gathers && d->inputs <= MAX_NARROW);
    return (d->outputs <= MAX_NARROW || is_short) && taps > d->spread[0] * d->spread[1] &&
           d->spread[1] <= 2 && conv_multiply_adds(job->plan) >= MIN_NARROW_MULTIPLY_ADDS &&
           conv_fits_depthwise(job->plan);
}

bool conv_suits_depthwise_cpu(const Call *call, const ConvJob *job)
{
    if (!device_has_wide_invocations(call))
        return false;
    Depthwise d = depthwise_of(job);
    return conv_suits_depthwise(call, job) ||
           (job->direction == CONV_FORWARD && job->plan->input.layout == LAYOUT_CHANNELS_LAST &&
            d.channels == 1 && d.dilation[1] == 1 &&
            d.outputs >= WIDE_BLOCK * (int64_t)device_lanes(call, d.image.dtype) &&
            is_narrow(job, &d));
}

void conv_by_depthwise_cpu(Call *call, const ConvJob *job)
{
    Depthwise d = depthwise_of(job);
    d.channels *= d.outputs;
    DataType real = dtype_real(d.image.dtype);
    int64_t lanes = device_lanes(call, real), taps = d.taps[0] * d.taps[1];
    bool is_wide = d.channels >= WIDE_BLOCK * lanes && taps * WIDE_BLOCK <= DEPTHWISE_MAX_TAPS;
    int64_t vectors = is_wide ? WIDE_BLOCK : 1, block = vectors * lanes;
    int64_t tap_step[2], source_step[2];
    for (int i = 0; i < 2; i++) {
        int64_t common = greatest_common_divisor(d.spread[i], d.dilation[i]);
        tap_step[i] = d.spread[i] / common;
        source_step[i] = d.dilation[i] / common;
    }
    int64_t rows = d.samples * d.result_size[0], wanted = device_parallelism(call);
    int64_t tile[2] = {0, even_share(d.result_size[1], DEPTHWISE_MAX_PIECE, 1)};
    int64_t pieces = ceil_div(d.result_size[1], tile[1]);
#define PIXEL_ARGUMENTS                                                                            \
    DEPTHWISE_ARGUMENTS(&d), TILE_ARGUMENTS(&d, tile),                                             \
        .BLOCK_VECTORS = vectors, .IS_DENSE = d.outputs > 1, .inputs = d.inputs, .rows = rows,     \
        .tap_step = PAIR(tap_step), .source_step = PAIR(source_step)
    if (job->direction != CONV_BACKWARD_FILTER) {
        tile[0] = ceil_div(rows * pieces, 2 * wanted);
        launch_depthwise_cpu(
            call, real, conv_output_work(job, depthwise_work(&d, ceil_div(rows, tile[0]) * pieces)),
            &(DepthwiseCpuArgs){PIXEL_ARGUMENTS, CONV_OUTPUT_ARGUMENTS(job, d.result),
                                .weights = depthwise_filter_by_taps(call, &d, job->filter)});
        return;
    }
    /* Each tile costs a filter's worth of partial sums, so small images are shared out by channel.
     */
    int64_t pixels = clamp(rows * d.result_size[1] / wanted, MIN_SUMMED_PIXELS, MAX_SUMMED_PIXELS);
    tile[0] = even_share(rows, pixels / tile[1], 1);
    int64_t tiles = ceil_div(rows, tile[0]) * pieces;
    int64_t share = round_up(ceil_div(2 * tiles * d.channels, wanted), block);
    int64_t chunk = even_share(d.channels, MIN(share, CACHED_REALS / taps), block);
    int64_t chunks = ceil_div(d.channels, chunk);
    Span sums = partial_sums(call, job->filter, tiles);
    launch_depthwise_cpu_filter_gradient(
        call, real, depthwise_work(&d, tiles * chunks),
        &(DepthwiseCpuFilterGradientArgs){PIXEL_ARGUMENTS, .grad_out = d.result, .partials = sums,
                                          .chunks = chunks, .chunk_channels = chunk});
    add_partial_sums(call, job->filter, sums, tiles);
}

/* With several outputs, each vector that is loaded serves three. */
static int64_t run_planes(const Depthwise *d)
{
    return d->outputs >= 3 ? 3 : 1;
}

static int64_t run_vectors(const Depthwise *d)
{
    return run_planes(d) > 1 ? 4 : DEPTHWISE_RUN;
}

/* A tile of a channels-first result, and the private copy of what it reads. */
typedef struct {
    int64_t tile[2], groups;
    int64_t lead, rows, pitch, remainder_pitch, count;
    bool runs_down;
} Staging;

static Staging staging_for(const Depthwise *d, int64_t lanes, Staging s)
{
    int64_t reach[2];
    for (int i = 0; i < 2; i++)
        reach[i] = (s.tile[i] - 1) * d->stride[i] + (d->taps[i] - 1) * d->dilation[i] + 1;
    s.rows = ceil_div(s.lead + reach[0], d->spread[0]);
    s.pitch = ceil_div(reach[1], d->stride[1]);
    s.remainder_pitch = s.groups * d->inputs * s.rows * s.pitch + 2 * lanes;
    int64_t overrun = (run_vectors(d) - 1) * (s.runs_down ? d->stride[0] * s.pitch : lanes);
    s.count = round_up(d->stride[1] * s.remainder_pitch + overrun, lanes);
    return s;
}

/* Whole rows if they fit the cache, and then whole planes. The count may come out too large. */
static Staging choose_staging(const Call *call, const Depthwise *d)
{
    int64_t lanes = device_lanes(call, d->image.dtype), run = run_vectors(d);
    int64_t height = d->result_size[0], width = d->result_size[1], phases = d->spread[0];
    Staging s = {.tile = {0, width},
                 .groups = 1,
                 .lead = (phases - d->padding[0] % phases) % phases,
                 .runs_down = round_up(height, run * phases) * round_up(width, lanes) <
                              height * round_up(width, run * lanes)};
    int64_t row_unit = s.runs_down ? run * phases : phases;
    int64_t column_unit = s.runs_down ? lanes : run * lanes;
    s.tile[0] = MIN(row_unit, height);
    s = staging_for(d, lanes, s);
    while (s.tile[1] > column_unit && s.count > DEPTHWISE_MAX_STAGED / 2) {
        s.tile[1] = round_up(ceil_div(s.tile[1], 2), column_unit);
        s = staging_for(d, lanes, s);
    }
    int64_t room = MIN(MAX(CACHED_REALS, s.count), DEPTHWISE_MAX_STAGED - s.count);
    int64_t more_rows = MAX(room, 0) / (d->inputs * s.pitch * d->stride[1] * d->stride[0]) * phases;
    s.tile[0] = MIN(even_share(height, s.tile[0] + more_rows, row_unit), height);
    s = staging_for(d, lanes, s);
    if (s.tile[0] == height && s.tile[1] == width)
        s.groups =
            MAX(CACHED_REALS / (d->outputs * d->inputs * s.rows * s.pitch * d->stride[1]), 1);
    return staging_for(d, lanes, s);
}

bool conv_suits_depthwise_cpu_planes(const Call *call, const ConvJob *job)
{
    if (!device_has_wide_invocations(call))
        return false;
    const ConvPlan *plan = job->plan;
    Depthwise d = depthwise_of(job);
    /* Transposing is worth it only where the results of a group would fill no vector. */
    if (plan->input.layout == LAYOUT_CHANNELS_LAST &&
        (d.outputs > MAX_NARROW || conv_suits_depthwise(call, job)))
        return false;
    if (job->direction == CONV_BACKWARD_FILTER &&
        d.inputs * d.taps[0] * d.taps[1] > DEPTHWISE_MAX_TAPS)
        return false;
    return (conv_is_depthwise(plan) || is_narrow(job, &d)) &&
           4 * d.result_size[1] >= device_lanes(call, d.image.dtype) &&
           d.spread[0] <= DEPTHWISE_MAX_PHASES &&
           choose_staging(call, &d).count <= DEPTHWISE_MAX_STAGED;
}

void conv_by_depthwise_cpu_planes(Call *call, const ConvJob *job)
{
    Depthwise d = depthwise_of(job);
    DataType real = dtype_real(d.image.dtype);
    Staging s = choose_staging(call, &d);
    int64_t groups = d.samples * d.channels;
    int64_t tiles = ceil_div(d.result_size[0], s.tile[0]) * ceil_div(d.result_size[1], s.tile[1]);
    Work work = depthwise_work(&d, ceil_div(groups, s.groups) * tiles);
    /* The filter keeps the plan's layout, and a gradient reads it with the channels exchanged. */
    bool taps_are_inner = job->plan->filter.layout != LAYOUT_CHANNELS_LAST;
    int64_t taps = d.taps[0] * d.taps[1], inner = d.is_reversed ? d.outputs : d.inputs;
    int64_t steps[2] = {taps_are_inner ? taps : 1, inner * taps};
    int64_t rows_ahead = d.outputs > 1 ? d.result_size[0] : s.groups * s.tile[0];
#define STAGING_ARGUMENTS                                                                          \
    .tiles = tiles, .groups = groups, .item_groups = s.groups, .inputs = d.inputs,                 \
    .outputs = d.outputs, .staged_rows = s.rows, .pitch = s.pitch,                                 \
    .remainder_pitch = s.remainder_pitch, .staged_count = s.count, .lead = s.lead,                 \
    .filter_input_step = steps[d.is_reversed], .filter_output_step = steps[!d.is_reversed],        \
    .filter_tap_step = taps_are_inner ? 1 : inner, .ahead = rows_ahead * d.result_size[1],         \
    DEPTHWISE_ARGUMENTS(&d), TILE_ARGUMENTS(&d, s.tile)
    if (job->direction != CONV_BACKWARD_FILTER) {
        launch_depthwise_cpu_planes(
            call, real, conv_output_work(job, work),
            &(DepthwiseCpuPlanesArgs){STAGING_ARGUMENTS, CONV_OUTPUT_ARGUMENTS(job, d.result),
                                      .weights = job->filter, .runs_down = s.runs_down,
                                      .RUN = run_vectors(&d), .RUN_PLANES = run_planes(&d)});
        return;
    }
    Span sums = partial_sums(call, job->filter, d.samples * tiles);
    launch_depthwise_cpu_planes_filter_gradient(
        call, real, work,
        &(DepthwiseCpuPlanesFilterGradientArgs){STAGING_ARGUMENTS, .grad_out = d.result,
                                                .partials = sums});
    add_partial_sums(call, job->filter, sums, d.samples * tiles);
}
