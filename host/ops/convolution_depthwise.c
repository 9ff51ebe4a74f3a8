/* One filter for each channel, over one or two axes. It is bound by memory, so nothing is padded.
 */
#include "ops/convolution_paths.h"

#include "base/numbers.h"
#include "core/derived.h"
#include "kernels/depthwise.h"
#include "ops/reduction.h"

enum {
    MAX_TAPS = 1024,
    MAX_STEP = 1024, /* of strides and dilations, whose products kernels take in 31 bits */
    MAX_EXTENT = 1 << 29,
    MIN_PART = 128,
    MAX_PART = 1024 /* positions that one invocation sums */
};

/* As kernels want the geometry: y, then x. */
#define BY_AXIS(plan, field, absent)                                                               \
    {                                                                                              \
        (plan)->geometry.rank == 2 ? (plan)->geometry.field[0] : (absent),                         \
            (plan)->geometry.field[(plan)->geometry.rank - 1]                                      \
    }
#define EXTENTS(shape)                                                                             \
    {                                                                                              \
        conv_extent_from_end(shape, 1), conv_extent_from_end(shape, 0)                             \
    }
#define DEPTHWISE_ARGUMENTS(plan, span, shape, vector_count)                                       \
    .image = (span), .image_size = EXTENTS(shape), .vectors = (vector_count),                      \
    .channels = (plan)->geometry.groups, .taps = EXTENTS(&(plan)->filter),                         \
    .stride = BY_AXIS(plan, stride, 1), .dilation = BY_AXIS(plan, dilation, 1),                    \
    .padding = BY_AXIS(plan, padding_begin, 0)

static int64_t tap_count(const ConvPlan *plan)
{
    return shape_product(&plan->filter, 1, plan->filter.ndim);
}

bool conv_suits_depthwise(const Call *call, const ConvJob *job)
{
    const ConvPlan *plan = job->plan;
    const ConvGeometry *geometry = &plan->geometry;
    int64_t channels = geometry->groups;
    bool suits = geometry->rank <= 2 && channels == conv_channels(&plan->input) &&
                 channels == conv_channels(&plan->output) && tap_count(plan) <= MAX_TAPS &&
                 channels >= device_lanes(call, job->input.dtype);
    for (int i = 0; i < geometry->rank; i++)
        suits &= MAX(geometry->stride[i], geometry->dilation[i]) <= MAX_STEP &&
                 MAX(geometry->padding_begin[i], geometry->padding_end[i]) <= MAX_STEP &&
                 conv_extent_from_end(&plan->input, i) <= MAX_EXTENT;
    /* On a GPU, lanes along the rows of a channels-first image beat two transposes. */
    return suits && (plan->input.layout == LAYOUT_CHANNELS_LAST || device_is_cpu_shaped(call));
}

static Span filter_by_taps(Call *call, const ConvJob *job)
{
    bool is_filled;
    int64_t channels = job->plan->geometry.groups;
    Span weights = call_derived(call, job->filter, key_with('D', channels),
                                dtype_real(job->filter.dtype), span_count(job->filter), &is_filled);
    if (!is_filled)
        conv_transpose_image(call, weights, job->filter, channels, tap_count(job->plan), true);
    return weights;
}

static void convolve(Call *call, const ConvJob *job, int64_t vectors)
{
    const ConvPlan *plan = job->plan;
    bool is_gradient = job->direction == CONV_BACKWARD_DATA;
    const Shape *from = is_gradient ? &plan->output : &plan->input,
                *to = is_gradient ? &plan->input : &plan->output;
    Span source = is_gradient ? job->output : job->input,
         target = is_gradient ? job->input : job->output;
    int64_t height = conv_extent_from_end(to, 1), width = conv_extent_from_end(to, 0);
    int64_t step = is_gradient ? plan->geometry.stride[plan->geometry.rank - 1] : 1;
    int64_t runs = ceil_div(width, DEPTHWISE_RUN * step) * step;
    Work work = work_items(to->dims[0] * height * runs * vectors);
    work.multiply_adds = (double)shape_count(to) * (double)tap_count(plan);
    launch_depthwise(call, dtype_real(target.dtype), work,
                     &(DepthwiseArgs){DEPTHWISE_ARGUMENTS(plan, source, from, vectors),
                                      CONV_OUTPUT_ARGUMENTS(job, target),
                                      .IS_GRADIENT = is_gradient,
                                      .weights = filter_by_taps(call, job), .runs = runs,
                                      .result_height = height, .result_width = width});
}

static void sum_filter_gradient(Call *call, const ConvJob *job, int64_t vectors)
{
    const ConvPlan *plan = job->plan;
    DataType real = dtype_real(job->filter.dtype);
    int64_t height = conv_extent_from_end(&plan->output, 1),
            width = conv_extent_from_end(&plan->output, 0);
    int64_t rows = plan->output.dims[0] * height, tap_rows = conv_extent_from_end(&plan->filter, 1);
    int64_t tap_groups = ceil_div(conv_extent_from_end(&plan->filter, 0), DEPTHWISE_TAPS);
    /* A CPU's items go over the same part one after the other, so it should stay in the cache. */
    int64_t length =
        device_is_cpu_shaped(call)
            ? MIN_PART
            : clamp(rows * width * vectors * tap_rows * tap_groups / device_parallelism(call) / 4,
                    MIN_PART / 4, MAX_PART);
    length = MIN(MAX(length, 4 * tap_count(plan)), MAX_PART);
    int64_t pieces = ceil_div(width, length), part_rows = MAX(length / width, 1);
    int64_t parts = ceil_div(rows, part_rows) * pieces, size = span_count(job->filter);
    Span partials = call_scratch(call, real, parts * size);
    Work work = work_items(parts * tap_rows * tap_groups * vectors);
    work.multiply_adds = (double)shape_count(&plan->output) * (double)tap_count(plan);
    launch_depthwise_filter_gradient(
        call, real, work,
        &(DepthwiseFilterGradientArgs){
            DEPTHWISE_ARGUMENTS(plan, job->input, &plan->input, vectors), .grad_out = job->output,
            .partials = partials, .tap_groups = tap_groups, .tap_rows = tap_rows, .pieces = pieces,
            .grad_height = height, .grad_width = width, .rows = rows, .part_rows = part_rows,
            .piece_length = ceil_div(width, pieces)});
    Span sums = reduce_results(call, REDUCE_SUM, partials, (AxisView){1, parts, size});
    conv_transpose_image(call, job->filter, sums, plan->geometry.groups, tap_count(plan), false);
}

void conv_by_depthwise(Call *call, const ConvJob *job)
{
    int64_t vectors = ceil_div(job->plan->geometry.groups, device_lanes(call, job->input.dtype));
    (job->direction == CONV_BACKWARD_FILTER ? sum_filter_gradient : convolve)(call, job, vectors);
}
