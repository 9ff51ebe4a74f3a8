/* Convolutions of 8-bit integers. Their kernels take images channels-last. */
#include "engines/conv/depthwise.h"

#include "base/numbers.h"
#include "core/exec/move.h"
#include "engines/gemm/quantization.h"
#include "kernels/depthwise_integers.h"

/* A dense image or filter as [outer][positions][group][channel of the group]. */
static Operand by_groups(Span span, const Shape *shape, int64_t groups, Shape *grouped)
{
    int64_t channels = conv_channels(shape), own = channels / groups;
    int first = shape_first_spatial_axis(shape);
    int64_t positions = shape_product(shape, first, first + shape->ndim - 2);
    *grouped = (Shape){.ndim = 4, .dims = {shape->dims[0], positions, groups, own}};
    return operand_in_span(
        span, grouped,
        shape->layout == LAYOUT_CHANNELS_LAST
            ? placement_dense(grouped)
            : (Placement){0, {channels * positions, 1, own * positions, positions}});
}

static Shape channels_last(const Shape *shape, int64_t channels)
{
    Shape last = {.ndim = shape->ndim, .dims = {shape->dims[0]}, .layout = LAYOUT_CHANNELS_LAST};
    for (int i = 0; i < shape->ndim - 2; i++)
        last.dims[1 + i] = shape->dims[shape_first_spatial_axis(shape) + i];
    last.dims[shape->ndim - 1] = channels;
    return last;
}

static void run_depthwise(Call *call, const ConvJob *job)
{
    Depthwise d = depthwise_of(job);
    Shape input, output;
    Operand image = by_groups(job->input, &job->plan->input, 1, &input),
            result = by_groups(job->output, &job->plan->output, 1, &output);
    bool is_last = job->plan->input.layout == LAYOUT_CHANNELS_LAST;
    if (!is_last) {
        d.image = call_scratch(call, d.image.dtype, span_count(d.image));
        d.result = call_scratch(call, d.result.dtype, span_count(d.result));
        move_operand(call, (Operand){d.image, .shape = &input}, image);
    }
    int64_t vectors = ceil_div(d.channels, device_lanes(call, TYPE_FLOAT32)),
            runs = ceil_div(d.result_size[1], depthwise_run(call));
    launch_depthwise_integers(
        call, TYPE_FLOAT32, depthwise_work(&d, d.samples * d.result_size[0] * runs * vectors),
        &(DepthwiseIntegersArgs){
            DEPTHWISE_ARGUMENTS(&d),
            QUANTIZATION_ARGUMENTS(job->epilogue.integers, job->epilogue.bias, d.result),
            .weights = depthwise_filter_by_taps(call, &d, job->filter), .vectors = vectors,
            .RUN = depthwise_run(call), .runs = runs, .result_height = d.result_size[0],
            .result_width = d.result_size[1]});
    if (!is_last)
        move_operand(call, result, (Operand){d.result, .shape = &output});
    call_count_multiply_adds(call, conv_multiply_adds(job->plan));
}

/* Each group's channels are padded to whole words. The image's padding is its zero point, so the
 * filter's does not matter. */
static void run_as_product(Call *call, ConvJob job)
{
    ConvPlan plan = *job.plan;
    int64_t groups = plan.geometry.groups, words = ceil_div(conv_channels(&plan.filter), 4);
    Shape grouped;
    job.input = words_of(call, by_groups(job.input, &plan.input, groups, &grouped),
                         job.epilogue.integers->a_zero, false)
                    .span;
    job.filter =
        words_of(call, by_groups(job.filter, &plan.filter, 1, &grouped), (Span){0}, true).span;
    plan.input = channels_last(&plan.input, groups * words);
    plan.filter = channels_last(&plan.filter, words);
    job.plan = &plan;
    if (call_ok(call))
        conv_by_contraction(call, &job);
}

void conv_of_integers(Call *call, const ConvPlan *plan, Span input, Span filter,
                      ConvEpilogue epilogue, Span output)
{
    if (!call_ok(call) || !span_present(output))
        return;
    ConvJob job = {CONV_FORWARD, plan, input, filter, output, epilogue};
    int64_t groups = plan->geometry.groups;
    if (groups > 1 && groups == conv_channels(&plan->input) && groups == plan->filter.dims[0] &&
        span_present(input) && conv_fits_depthwise(plan) &&
        span_count(filter) / groups <= DEPTHWISE_INTEGER_TAPS)
        run_depthwise(call, &job);
    else
        run_as_product(call, job);
}
