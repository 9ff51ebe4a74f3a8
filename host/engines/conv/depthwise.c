/* One filter for each channel, over one or two axes. It is bound by memory, so nothing is padded.
 */
#include "engines/conv/depthwise.h"

#include "base/numbers.h"
#include "core/device/family.h"
#include "core/exec/derived.h"
#include "engines/reduce/reduction.h"
#include "kernels/depthwise.h"
#include "kernels/depthwise_planes.h"

enum {
    MIN_MULTIPLY_ADDS = 1 << 17, /* less is not worth compiling these kernels for */
    MAX_STEP = 1024, /* of strides and dilations, whose products kernels take in 31 bits */
    MAX_EXTENT = 1 << 23,
    MIN_PART = 128,
    MAX_PART = 1024 /* steps that one invocation sums */
};

Depthwise depthwise_of(const ConvJob *job)
{
    const ConvPlan *plan = job->plan;
    const ConvGeometry *geometry = &plan->geometry;
    bool is_gradient = job->direction == CONV_BACKWARD_DATA;
    Depthwise d = {
        .image = is_gradient ? job->output : job->input,
        .result = is_gradient ? job->input : job->output,
        .samples = plan->input.dims[0],
        .channels = geometry->groups,
        .inputs = conv_channels(is_gradient ? &plan->output : &plan->input) / geometry->groups,
        .outputs = conv_channels(is_gradient ? &plan->input : &plan->output) / geometry->groups,
        .is_reversed = is_gradient};
    for (int i = 0; i < 2; i++) {
        int axis = i + geometry->rank - 2;
        d.image_size[i] = conv_extent_from_end(is_gradient ? &plan->output : &plan->input, 1 - i);
        d.result_size[i] = conv_extent_from_end(is_gradient ? &plan->input : &plan->output, 1 - i);
        d.taps[i] = conv_extent_from_end(&plan->filter, 1 - i);
        d.stride[i] = axis < 0 || is_gradient ? 1 : geometry->stride[axis];
        d.spread[i] = axis < 0 || !is_gradient ? 1 : geometry->stride[axis];
        d.dilation[i] = axis < 0 ? 1 : geometry->dilation[axis];
        d.padding[i] = axis < 0 ? 0 : geometry->padding_begin[axis];
        if (d.is_reversed)
            d.padding[i] = (d.taps[i] - 1) * d.dilation[i] - d.padding[i];
    }
    return d;
}

bool conv_fits_depthwise(const ConvPlan *plan)
{
    const ConvGeometry *geometry = &plan->geometry;
    bool fits = geometry->rank <= 2 &&
                conv_extent_from_end(&plan->filter, 0) * conv_extent_from_end(&plan->filter, 1) <=
                    DEPTHWISE_MAX_TAPS;
    for (int i = 0; i < geometry->rank; i++)
        fits &= MAX(geometry->stride[i], geometry->dilation[i]) <= MAX_STEP &&
                MAX(geometry->padding_begin[i], geometry->padding_end[i]) <= MAX_STEP &&
                conv_extent_from_end(&plan->input, i) <= MAX_EXTENT;
    return fits;
}

bool conv_is_depthwise(const ConvPlan *plan)
{
    return plan->geometry.groups == conv_channels(&plan->input) &&
           plan->geometry.groups == conv_channels(&plan->output) &&
           conv_multiply_adds(plan) >= MIN_MULTIPLY_ADDS && conv_fits_depthwise(plan);
}

static bool is_spread(const Depthwise *d)
{
    return d->spread[0] * d->spread[1] > 1;
}

bool conv_suits_depthwise_planes(const Call *call, const ConvJob *job)
{
    if (job->plan->input.layout == LAYOUT_CHANNELS_LAST || !conv_is_depthwise(job->plan))
        return false;
    Depthwise d = depthwise_of(job);
    return !is_spread(&d) && !device_has_wide_invocations(call);
}

bool conv_suits_depthwise(const Call *call, const ConvJob *job)
{
    /* On a GPU, a padded copy of a channels-first image beats two transposes. */
    return conv_is_depthwise(job->plan) &&
           job->plan->geometry.groups >= device_lanes(call, job->input.dtype) &&
           (job->plan->input.layout == LAYOUT_CHANNELS_LAST || device_is_cpu_shaped(call));
}

uint32_t depthwise_run(const Call *call)
{
    return device_family(call->device) & (FAMILY_INTEL | FAMILY_MALI) ? 4 : DEPTHWISE_RUN;
}

/* The kernels' RUN_TAPS, for a run along the axis. */
static uint32_t run_taps(const Depthwise *d, int axis)
{
    bool is_common = (d->image.dtype == TYPE_FLOAT32 || d->image.dtype == TYPE_FLOAT16) &&
                     !is_spread(d) && d->dilation[axis] == 1 && d->stride[axis] <= 2 &&
                     (d->taps[axis] == 3 || d->taps[axis] == 5 || d->taps[axis] == 7);
    return is_common ? (uint32_t)d->taps[axis] : 0;
}

#define RUN_ARGUMENTS(d, axis, taps)                                                               \
    .RUN = depthwise_run(call), .RUN_TAPS = (taps), .RUN_STRIDE = (taps) ? (d)->stride[axis] : 1,  \
    .result_height = (d)->result_size[0], .result_width = (d)->result_size[1]

Work depthwise_work(const Depthwise *d, int64_t items)
{
    Work work = work_items(items);
    work.multiply_adds =
        (double)span_count(d->result) * (double)(d->inputs * d->taps[0] * d->taps[1]);
    return work;
}

Span depthwise_filter_by_taps(Call *call, const Depthwise *d, Span filter)
{
    bool is_filled;
    Span weights = call_derived(call, filter, key_with('D', d->channels), dtype_real(filter.dtype),
                                span_count(filter), &is_filled);
    if (!is_filled)
        conv_transpose_image(call, weights, filter, d->channels, span_count(filter) / d->channels,
                             true);
    return weights;
}

/* How grad_out's rows are cut into parts of about `length` positions. */
typedef struct {
    int64_t rows, band_rows, pieces, count, tap_groups, items;
} Parts;

static Parts parts_of(const Depthwise *d, int64_t rows, int64_t length)
{
    int64_t width = d->result_size[1];
    Parts parts = {.rows = rows,
                   .band_rows = MAX(length / width, 1),
                   .pieces = ceil_div(width, length),
                   .tap_groups = ceil_div(d->taps[1], DEPTHWISE_TAPS)};
    parts.count = ceil_div(rows, parts.band_rows) * parts.pieces;
    parts.items = parts.count * d->taps[0] * parts.tap_groups;
    return parts;
}

#define PART_ARGUMENTS(d, parts, sums)                                                             \
    .grad_out = (d)->result, .partials = (sums), .tap_groups = (parts).tap_groups,                 \
    .tap_rows = (d)->taps[0], .pieces = (parts).pieces, .grad_height = (d)->result_size[0],        \
    .grad_width = (d)->result_size[1], .rows = (parts).rows, .band_rows = (parts).band_rows,       \
    .piece_length = ceil_div((d)->result_size[1], (parts).pieces)

/* A CPU's items go over the same part one after the other, so it should stay in the cache. */
static int64_t steps_per_part(const Call *call, const Depthwise *d, int64_t lanes)
{
    int64_t steps = span_count(d->result) / lanes * d->taps[0] / device_parallelism(call) / 4;
    return clamp(device_is_cpu_shaped(call) ? MIN_PART : steps,
                 MIN(4 * d->taps[0] * d->taps[1], MAX_PART), MAX_PART);
}

void conv_by_depthwise(Call *call, const ConvJob *job)
{
    Depthwise d = depthwise_of(job);
    DataType real = dtype_real(d.image.dtype);
    int64_t lanes = device_lanes(call, real), vectors = ceil_div(d.channels, lanes),
            rows = d.samples * d.result_size[0];
    if (job->direction != CONV_BACKWARD_FILTER) {
        int64_t step = d.spread[1],
                runs = ceil_div(d.result_size[1], depthwise_run(call) * step) * step;
        launch_depthwise(
            call, real, conv_output_work(job, depthwise_work(&d, rows * runs * vectors)),
            &(DepthwiseArgs){DEPTHWISE_ARGUMENTS(&d),
                             RUN_ARGUMENTS(&d, 1, d.channels % lanes == 0 ? run_taps(&d, 1) : 0),
                             CONV_OUTPUT_ARGUMENTS(job, d.result),
                             .weights = depthwise_filter_by_taps(call, &d, job->filter),
                             .vectors = vectors, .runs = runs});
        return;
    }
    Parts parts = parts_of(&d, rows, steps_per_part(call, &d, lanes));
    int64_t size = span_count(job->filter);
    Span sums = call_scratch(call, real, parts.count * size);
    launch_depthwise_filter_gradient(call, real, depthwise_work(&d, parts.items * vectors),
                                     &(DepthwiseFilterGradientArgs){DEPTHWISE_ARGUMENTS(&d),
                                                                    PART_ARGUMENTS(&d, parts, sums),
                                                                    .vectors = vectors});
    sums = reduce_results(call, REDUCE_SUM, sums, (AxisView){1, parts.count, size});
    conv_transpose_image(call, job->filter, sums, d.channels, size / d.channels, false);
}

void conv_by_depthwise_planes(Call *call, const ConvJob *job)
{
    Depthwise d = depthwise_of(job);
    DataType real = dtype_real(d.image.dtype);
    int64_t lanes = device_lanes(call, real), planes = d.samples * d.channels;
    if (job->direction != CONV_BACKWARD_FILTER) {
        int64_t vectors = ceil_div(d.result_size[1], lanes),
                runs = ceil_div(d.result_size[0], depthwise_run(call));
        launch_depthwise_planes(
            call, real, conv_output_work(job, depthwise_work(&d, planes * runs * vectors)),
            &(DepthwisePlanesArgs){DEPTHWISE_ARGUMENTS(&d), RUN_ARGUMENTS(&d, 0, run_taps(&d, 0)),
                                   CONV_OUTPUT_ARGUMENTS(job, d.result), .weights = job->filter,
                                   .vectors = vectors, .runs = runs});
        return;
    }
    Parts parts = parts_of(&d, d.result_size[0], steps_per_part(call, &d, lanes) * lanes);
    int64_t size = span_count(job->filter), count = d.samples * parts.count;
    Span sums = call_scratch(call, real, count * size);
    launch_depthwise_planes_filter_gradient(
        call, real, depthwise_work(&d, planes * parts.items),
        &(DepthwisePlanesFilterGradientArgs){
            DEPTHWISE_ARGUMENTS(&d), PART_ARGUMENTS(&d, parts, sums), .plane_items = parts.items,
            .plane_parts = parts.count});
    sum_to_shape(call, job->filter, &(Shape){.ndim = 1, .dims = {size}}, sums,
                 &(Shape){.ndim = 2, .dims = {count, size}}, 1);
}
