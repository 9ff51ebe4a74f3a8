#include "engines/norm/normalization.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/elementwise/arithmetic.h"
#include "kernels/normalization.h"

#include <math.h>

enum {
    COALESCED_WIDTH = 128, /* elements that a GPU's neighbouring invocations should read together */
    MIN_FOLDED_LENGTH = 64,
    TILE_ELEMENTS = 4096, /* what a CPU's first cache holds of each operand */
    MIN_TILE_ROWS = 4,
    /* For norm_whole. */
    MIN_RUN = 16,
    MAX_WHOLE_ELEMENTS = 256 << 10,
    FEW_STEPS = 64,
    MAX_WHOLE_STEPS = MAX_LOOP_ITERATIONS / 16
};

typedef struct {
    AxisView view; /* of the input */
    Shape shape;   /* of the lines, with the channel axis split into groups and their members */
    AxisSet reduced, channel;
} Lines;

static void append_axis(Lines *lines, int64_t extent, bool reduced, bool channel)
{
    int last = lines->shape.ndim - 1;
    if (extent == 1)
        return;
    if (last >= 0 && (lines->reduced >> last) == reduced && (lines->channel >> last) == channel) {
        lines->shape.dims[last] *= extent;
        return;
    }
    AxisSet bit = 1u << lines->shape.ndim;
    lines->reduced |= reduced ? bit : 0;
    lines->channel |= channel ? bit : 0;
    lines->shape.dims[lines->shape.ndim++] = extent;
}

/* How many narrow rows, such as those of 3 channels, to take as one, so that they fill vectors. */
static int64_t rows_to_fold(const Call *call, DataType dtype, AxisView view)
{
    int64_t lanes = device_long_lanes(call, dtype), fold = 1;
    int64_t wanted = device_is_cpu_shaped(call) ? lanes : COALESCED_WIDTH;
    while (view.inner > 1 && (view.inner * fold % lanes != 0 || view.inner * fold < wanted) &&
           view.axis % (2 * fold) == 0 && view.axis / (2 * fold) >= MIN_FOLDED_LENGTH)
        fold *= 2;
    return fold;
}

static Lines plan_lines(const Call *call, const Normalization *norm)
{
    Shape left = norm->shape;
    Lines lines = {.view = take_longest_run(&left, norm->reduced)};
    /* Splitting the channels takes the place of the run, and a fold needs one more. */
    int64_t fold =
        left.ndim < POLYOP_MAX_DIMS ? rows_to_fold(call, norm->input.dtype, lines.view) : 1;
    lines.view.axis /= fold;
    lines.view.inner *= fold;
    for (int axis = 0; axis < left.ndim; axis++) {
        if (axis == norm->channel_axis) {
            append_axis(&lines, norm->groups, false, true);
            append_axis(&lines, left.dims[axis] / norm->groups, true, true);
        } else if (left.dims[axis] != norm->shape.dims[axis]) {
            append_axis(&lines, fold, true, false);
            fold = 1;
        } else {
            append_axis(&lines, left.dims[axis], norm->reduced >> axis & 1, false);
        }
    }
    return lines;
}

static Shape keep_axes(Shape shape, AxisSet axes)
{
    for (int axis = 0; axis < shape.ndim; axis++)
        if (!(axes >> axis & 1))
            shape.dims[axis] = 1;
    return shape;
}

int64_t normalization_length(const Normalization *norm)
{
    Shape reduced = keep_axes(norm->shape, norm->reduced);
    return shape_count(&reduced) * (norm->shape.dims[norm->channel_axis] / MAX(norm->groups, 1));
}

/* What norm_coefficients reads, all of type `real`. */
typedef struct {
    Span moments, mean, variance, scale;
} Sources;

static Sources gather_sources(Call *call, const Normalization *norm, const Lines *lines)
{
    Sources sources = {.scale = span_as_real(call, norm->scale)};
    if (span_present(norm->mean)) {
        sources.mean = span_as_real(call, norm->mean);
        sources.variance = span_as_real(call, norm->variance);
    } else if (lines->view.axis == 1) { /* the lines are the elements, as in group norm of [N,C] */
        sources.moments =
            reduce_axes(call, REDUCE_MOMENTS, norm->input, &lines->shape, lines->reduced);
    } else {
        Span of_lines = reduce_elements(call, REDUCE_MOMENTS, norm->input, lines->view);
        sources.moments =
            reduce_result_axes(call, REDUCE_MOMENTS, of_lines, &lines->shape, lines->reduced);
    }
    return sources;
}

typedef struct {
    Span centre, gain, slope, offset;
} Coefficients;

static Span line_scratch(Call *call, const Normalization *norm, const Lines *lines)
{
    return call_scratch(call, dtype_real(norm->input.dtype), shape_count(&lines->shape));
}

static void find_coefficients(Call *call, const Normalization *norm, const Lines *lines,
                              const Sources *sources, Span bias, Span totals, Coefficients found)
{
    Shape statistics = keep_axes(lines->shape, ~lines->reduced);
    Shape channels = keep_axes(lines->shape, lines->channel);
    Walk walk = walk_over(&lines->shape);
    walk_broadcast(&walk, NORM_STATISTIC, &statistics);
    walk_broadcast(&walk, NORM_CHANNEL, &channels);
    DataType real = dtype_real(norm->input.dtype);
    WalkPlan plan = walk_plan(call, real, &walk);
    bool measured = span_present(sources->moments);
    double share = 1 / (double)normalization_length(norm);
    launch_norm_coefficients(
        call, real, plan.work,
        &(NormCoefficientsArgs){
            WALK_ARGUMENTS(plan), .mean = measured ? sources->moments : sources->mean,
            .spread = measured ? sources->moments : sources->variance,
            .spread_start = measured ? shape_count(&statistics) : 0,
            .to_variance = measured ? share : 1, .epsilon = norm->epsilon, .scale = sources->scale,
            .bias = bias, .totals = totals, .share = share,
            .statistic_count = shape_count(&statistics), .centre = found.centre, .gain = found.gain,
            .slope = found.slope, .offset = found.offset});
}

static void apply(Call *call, AxisView view, Span x, Span grad_out, Coefficients by, Span result)
{
    Reduction stage = reduction_plan(call, REDUCE_SUM, result.dtype, view);
    if (view.inner > 1 && call_ok(call)) {
        /* With nothing to add up, columns can be short enough for the rows to stream. */
        stage.chunk = clamp(TILE_ELEMENTS / view.inner, MIN_TILE_ROWS, stage.chunk);
        stage.parts = ceil_div(view.axis, stage.chunk);
        stage.work.items = view.outer * stage.parts * stage.vectors;
    }
    launch_norm_apply(call, result.dtype, stage.work,
                      &(NormApplyArgs){REDUCTION_ARGUMENTS(stage), .x = x, .centre = by.centre,
                                       .slope = by.slope, .offset = by.offset, .grad_out = grad_out,
                                       .gain = by.gain, .result = result});
}

/* Prepares norm_whole, if the input's own statistics are over long enough runs of memory, and are
 * either small, or fit a cache and are enough to keep the device busy. */
static bool plan_whole(Call *call, const Normalization *norm, Work *work, NormWholeArgs *arguments)
{
    AxisView around = shape_around(&norm->shape, norm->channel_axis);
    Shape reduced = keep_axes(norm->shape, norm->reduced);
    int64_t runs = shape_product(&reduced, 0, norm->channel_axis), length = around.inner;
    if (span_present(norm->mean) || length < MIN_RUN || (runs != 1 && runs != around.outer) ||
        shape_product(&reduced, norm->channel_axis + 1, reduced.ndim) != length)
        return false;
    DataType dtype = norm->input.dtype;
    int64_t members = around.axis / norm->groups, elements = members * runs * length;
    Reduction rows = {.view = {around.outer * around.axis, length, 1},
                      .chunk = length,
                      .parts = 1,
                      .partials.dtype = dtype_real(dtype)};
    *work = work_teams(around.outer / runs * norm->groups, device_team_for(call, dtype, length));
    work->long_vectors = true;
    int64_t steps =
        members * runs * ceil_div(length, work->team * (int64_t)device_long_lanes(call, dtype));
    bool is_busy = work->items * work->team >= device_parallelism(call);
    if ((steps > FEW_STEPS && !is_busy) || elements > MAX_WHOLE_ELEMENTS ||
        (steps > MAX_WHOLE_STEPS && !device_has_wide_invocations(call)))
        return false;
    *arguments = (NormWholeArgs){REDUCTION_ARGUMENTS(rows),
                                 .x = norm->input,
                                 .scale = span_as_real(call, norm->scale),
                                 .groups = norm->groups,
                                 .epsilon = norm->epsilon,
                                 .share = 1 / (double)elements,
                                 .members = members,
                                 .runs = runs};
    return true;
}

static bool forward_whole(Call *call, const Normalization *norm, Span bias, Span output,
                          Span *moments)
{
    Work work;
    NormWholeArgs arguments;
    if (!plan_whole(call, norm, &work, &arguments))
        return false;
    arguments.bias = span_as_real(call, bias);
    arguments.result = output;
    arguments.moments = *moments = call_scratch(call, dtype_real(output.dtype), 2 * work.items);
    launch_norm_whole(call, output.dtype, work, &arguments);
    return true;
}

static bool backward_whole(Call *call, const Normalization *norm, Span grad_out,
                           NormGradients gradients)
{
    Work work;
    NormWholeArgs arguments;
    if (!plan_whole(call, norm, &work, &arguments))
        return false;
    bool for_parameters = span_present(gradients.scale) || span_present(gradients.bias);
    AxisView samples = {1, work.items / norm->groups, norm->shape.dims[norm->channel_axis]};
    arguments.grad_out = grad_out;
    arguments.result = gradients.input;
    if (for_parameters)
        arguments.sums =
            call_scratch(call, dtype_real(grad_out.dtype), 2 * samples.axis * samples.inner);
    launch_norm_whole(call, grad_out.dtype, work, &arguments);
    if (for_parameters)
        store_parameter_gradients(call, gradients,
                                  reduce_results(call, REDUCE_SUM_PAIR, arguments.sums, samples));
    return true;
}

Span normalization_forward(Call *call, const Normalization *norm, Span bias, Span output)
{
    Span none = {0}, moments = none;
    if (!call_ok(call) || !span_present(norm->input) ||
        forward_whole(call, norm, bias, output, &moments))
        return moments;
    Lines lines = plan_lines(call, norm);
    Sources sources = gather_sources(call, norm, &lines);
    Coefficients by = {.centre = line_scratch(call, norm, &lines),
                       .gain = line_scratch(call, norm, &lines),
                       .offset = line_scratch(call, norm, &lines)};
    find_coefficients(call, norm, &lines, &sources, span_as_real(call, bias), none, by);
    by.slope = by.gain;
    apply(call, lines.view, norm->input, none, by, output);
    return sources.moments;
}

static Span sum_gradients(Call *call, AxisView view, Span x, Span grad_out, Coefficients by)
{
    Reduction stage = reduction_begin(call, REDUCE_SUM_PAIR, x.dtype, view);
    launch_norm_gradient_sums(call, x.dtype, stage.work,
                              &(NormGradientSumsArgs){REDUCTION_ARGUMENTS(stage), .x = x,
                                                      .grad_out = grad_out, .centre = by.centre,
                                                      .slope = by.slope});
    return reduction_finish(call, &stage);
}

/* The lines' sums, each weighted by its gain, added up for each statistic. It overwrites sums. */
static Span total_for_statistics(Call *call, const Lines *lines, Span sums, Span gain)
{
    Shape plane = shape_vector(shape_count(&lines->shape));
    Shape planes = {.ndim = 2, .dims = {2, plane.dims[0]}};
    Operand weighted = {sums, .shape = &planes};
    arithmetic_run(call, ARITHMETIC_MUL, weighted, weighted, (Operand){gain, .shape = &plane},
                   (Operand){0});
    return reduce_result_axes(call, REDUCE_SUM_PAIR, sums, &lines->shape, lines->reduced);
}

void normalization_backward(Call *call, const Normalization *norm, Span grad_out,
                            NormGradients gradients)
{
    Span none = {0}, sums = none;
    if (!call_ok(call) || !span_present(norm->input)) {
        store_parameter_gradients(call, gradients, none);
        return;
    }
    if (backward_whole(call, norm, grad_out, gradients))
        return;
    bool for_parameters = span_present(gradients.scale) || span_present(gradients.bias);
    bool through_statistics = span_present(gradients.input) && !span_present(norm->mean);
    Lines lines = plan_lines(call, norm);
    Sources sources = gather_sources(call, norm, &lines);
    Coefficients by = {.centre = line_scratch(call, norm, &lines),
                       .gain = line_scratch(call, norm, &lines),
                       .slope = line_scratch(call, norm, &lines)};
    find_coefficients(call, norm, &lines, &sources, none, none, by);
    if (for_parameters || through_statistics)
        sums = sum_gradients(call, lines.view, norm->input, grad_out, by);
    if (for_parameters)
        store_parameter_gradients(
            call, gradients,
            reduce_result_axes(call, REDUCE_SUM_PAIR, sums, &lines.shape, ~lines.channel));
    if (through_statistics) {
        Span totals = total_for_statistics(call, &lines, sums, by.gain);
        by.offset = line_scratch(call, norm, &lines);
        find_coefficients(call, norm, &lines, &sources, none, totals, by);
    }
    if (span_present(gradients.input))
        apply(call, lines.view, through_statistics ? norm->input : none, grad_out, by,
              gradients.input);
}

static void blend(Call *call, Statistics result, NormStatisticsArgs arguments)
{
    Span either = span_present(result.mean) ? result.mean : result.variance;
    if (!span_present(either))
        return;
    arguments.new_mean = result.mean;
    arguments.new_variance = result.variance;
    arguments.count = (uint32_t)span_count(either);
    launch_norm_statistics(call, either.dtype, work_vectors(call, either.dtype, arguments.count),
                           &arguments);
}

void statistics_update(Call *call, Statistics result, Statistics old, double momentum, Span moments,
                       int64_t divisor)
{
    blend(call, result,
          (NormStatisticsArgs){.fault_record = call_fault_record(call),
                               .moments = moments,
                               .old_mean = span_as_real(call, old.mean),
                               .old_variance = span_as_real(call, old.variance),
                               .keep = 1 - momentum,
                               .take = momentum,
                               .to_variance = 1 / (double)MAX(divisor, 1)});
}

void statistics_store(Call *call, Statistics result, Span moments, int64_t length)
{
    blend(call, result,
          (NormStatisticsArgs){.moments = moments,
                               .take = length > 0 ? 1 : NAN,
                               .to_variance = 1 / (double)MAX(length, 1)});
}

bool check_norm_operand(Call *call, const char *name, Tensor operand, Tensor input,
                        const char *meaning, const Shape *shape)
{
    if (!call_optional_input(call, name, operand, TYPES_FLOATING) || !operand ||
        !check_same_or_wider_type(call, name, operand, "input", input))
        return call_ok(call);
    Shape in_any_layout = *shape;
    in_any_layout.layout = operand->shape.layout;
    return check_same_shape(call, STATUS_INVALID_ARGUMENT, name, operand, meaning, &in_any_layout);
}

static Span parameter_gradient(Call *call, Tensor *destination, Tensor like, Tensor input,
                               Shape shape)
{
    return call_optional_output(call, destination, (like ? like : input)->dtype,
                                like ? like->shape : shape);
}

NormGradients norm_gradient_outputs(Call *call, Tensor input, Tensor scale, Tensor bias,
                                    Shape shape, Tensor *grad_scale, Tensor *grad_bias,
                                    Tensor *grad_in)
{
    NormGradients gradients;
    gradients.scale = parameter_gradient(call, grad_scale, scale ? scale : bias, input, shape);
    gradients.bias = parameter_gradient(call, grad_bias, bias ? bias : scale, input, shape);
    gradients.input = call_optional_output(call, grad_in, input->dtype, input->shape);
    return gradients;
}

static void store_plane(Call *call, Span target, Span sums, int plane)
{
    if (!span_present(sums))
        call_zero(call, target);
    else if (span_present(target))
        convert_scaled(call, target, sums, plane * span_count(target), 1);
}

void store_parameter_gradients(Call *call, NormGradients gradients, Span sums)
{
    store_plane(call, gradients.bias, sums, 0);
    store_plane(call, gradients.scale, sums, 1);
}
