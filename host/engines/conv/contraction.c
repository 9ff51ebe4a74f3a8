/* Any convolution as a contraction, over an image with bounds, or else a padded copy of it. */
#include "engines/conv/paths.h"

#include "base/numbers.h"
#include "engines/gemm/contraction.h"
#include "kernels/convolution.h"

/* An image [batch, channels, spatial...], or a filter [outputs, inputs, taps...], in either layout.
 */
typedef struct {
    Span span;
    int64_t outer, channels, extent[3];
    int64_t outer_stride, channel_stride, stride[3];
    int64_t origin; /* where position 0 lies, once there is padding before it */
    Bounds bounds;
    int64_t position[3]; /* the strides of its positions */
} Image;

static Image strided_image(Span span, const Shape *shape, const int64_t *strides)
{
    int channel = shape_channel_axis(shape), spatial = shape_first_spatial_axis(shape);
    Image image = {.span = span,
                   .outer = shape->dims[0],
                   .channels = shape->dims[channel],
                   .outer_stride = strides[0],
                   .channel_stride = strides[channel]};
    for (int i = 0; i < shape->ndim - 2; i++) {
        image.extent[i] = shape->dims[spatial + i];
        image.stride[i] = strides[spatial + i];
    }
    return image;
}

static Image image_of(Span span, const Shape *shape)
{
    int64_t strides[POLYOP_MAX_DIMS] = {0};
    shape_strides(shape, strides);
    return strided_image(span, shape, strides);
}

static Image filter_of(Span span, const ConvPlan *plan)
{
    return plan->filter_strides ? strided_image(span, &plan->filter, plan->filter_strides)
                                : image_of(span, &plan->filter);
}

static void launch_padding(Call *call, Span target, const Shape *padded, Span source,
                           const Shape *shape, const int64_t before[3])
{
    enum {
        VECTORS_PER_INVOCATION = 64
    };
    int rank = shape->ndim - 2, spatial = shape_first_spatial_axis(shape);
    int64_t inner = shape_product(shape, spatial + rank, shape->ndim);
    ConvolutionPadArgs arguments = {.image = source, .padded = target, .extent = {1, 1, 1}};
    int64_t padded_extent[3] = {1, 1, 1};
    for (int i = 0; i < rank; i++) {
        int64_t scale = i == rank - 1 ? inner : 1;
        arguments.extent[3 - rank + i] = (uint32_t)(shape->dims[spatial + i] * scale);
        arguments.before[3 - rank + i] = (uint32_t)(before[i] * scale);
        padded_extent[3 - rank + i] = padded->dims[spatial + i] * scale;
    }
    DataType real = dtype_real(target.dtype);
    uint32_t team = device_team_for(call, real, padded_extent[2]);
    arguments.padded_depth = (uint32_t)padded_extent[0];
    arguments.padded_height = (uint32_t)padded_extent[1];
    arguments.padded_length = (uint32_t)padded_extent[2];
    arguments.piece_length = team * (uint32_t)device_lanes(call, real) * VECTORS_PER_INVOCATION;
    arguments.pieces = (uint32_t)ceil_div(padded_extent[2], arguments.piece_length);
    launch_convolution_pad(
        call, real, work_teams(span_count(target) / padded_extent[2] * arguments.pieces, team),
        &arguments);
}

/* False if the fields do not fit in a word. */
static bool set_bounds(Image *image, int rank, const int64_t lowest[3], const int64_t highest[3])
{
    int used = 0;
    for (int i = 0; i < rank; i++) {
        if (lowest[i] >= 0 && highest[i] < image->extent[i])
            continue;
        int guard = 0;
        while (INT64_C(1) << guard < MAX(image->extent[i] - MIN(lowest[i], 0), highest[i] + 1))
            guard++;
        if (used + guard >= 32)
            return false;
        image->position[i] = INT64_C(1) << used;
        image->bounds.extents |= (uint32_t)image->extent[i] << used;
        image->bounds.origin = image->bounds.guards |= 1u << (used + guard);
        used += guard + 1;
    }
    return true;
}

static void move_origin(int64_t *offset, Bounds *bounds, const Image *image, int axis, int64_t by)
{
    *offset += by * image->stride[axis];
    bounds->origin += (uint32_t)by * (uint32_t)image->position[axis];
}

/* The image, such that positions lowest to highest can all be read. */
static Image image_reaching(Call *call, Span span, const Shape *shape, const int64_t lowest[3],
                            const int64_t highest[3], bool takes_bounds)
{
    Image bounded = image_of(span, shape);
    if (span_present(span) && takes_bounds &&
        set_bounds(&bounded, shape->ndim - 2, lowest, highest))
        return bounded;
    Shape padded = *shape;
    int64_t before[3] = {0}, *extents = padded.dims + shape_first_spatial_axis(shape);
    for (int i = 0; i < shape->ndim - 2; i++) {
        before[i] = MAX(-lowest[i], 0);
        extents[i] = before[i] + MAX(extents[i], highest[i] + 1);
    }
    if (!call_ok(call) || shape_same_dims(&padded, shape) ||
        shape_validate(&padded, &call->error) || shape_count(&padded) == 0)
        return image_of(span, shape);
    Image image = image_of(
        call_scratch(call, contraction_a_type(call, span.dtype), shape_count(&padded)), &padded);
    launch_padding(call, image.span, &padded, span, shape, before);
    for (int i = 0; i < shape->ndim - 2; i++)
        image.origin += before[i] * image.stride[i];
    return image;
}

/* The input, with its origin moved to the first window's corner. */
static Image windowed_input(Call *call, const ConvPlan *plan, Span input, const Image *filter,
                            const Image *output, bool is_integer)
{
    const ConvGeometry *geometry = &plan->geometry;
    int64_t lowest[3] = {0}, highest[3] = {0};
    for (int i = 0; i < geometry->rank; i++) {
        lowest[i] = -geometry->padding_begin[i];
        highest[i] = lowest[i] + (output->extent[i] - 1) * geometry->stride[i] +
                     (filter->extent[i] - 1) * geometry->dilation[i];
    }
    Image image = image_of(input, &plan->input);
    if (!is_integer)
        image = image_reaching(
            call, input, &plan->input, lowest, highest,
            contraction_takes_bounds(call, geometry->groups, filter->outer / geometry->groups));
    else if (!set_bounds(&image, geometry->rank, lowest, highest))
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "the padded image's coordinates need over 32 bits together, with one spare for "
                  "each padded axis");
    for (int i = 0; i < geometry->rank && call_ok(call); i++)
        move_origin(&image.origin, &image.bounds, &image, i, lowest[i]);
    return image;
}

static void forward(Call *call, const ConvPlan *plan, Span input, Span filter,
                    ConvEpilogue epilogue, Span output)
{
    const ConvGeometry *geometry = &plan->geometry;
    Image w = filter_of(filter, plan), y = image_of(output, &plan->output);
    Image x = windowed_input(call, plan, input, &w, &y, epilogue.integers);
    int64_t outputs = w.outer / geometry->groups;

    Contraction c = {.a = x.span,
                     .integers = epilogue.integers ? *epilogue.integers : (Quantization){0},
                     .b = filter,
                     .b_is_weight = true,
                     .c = output,
                     .residual = epilogue.residual,
                     .bias = epilogue.bias,
                     .activation = epilogue.activation,
                     .chain = chain_twin(epilogue.ending),
                     .a_offset = x.origin,
                     .bounds = x.bounds};
    contraction_add(&c, AXIS_BATCH,
                    (Level){geometry->groups,
                            {w.channels * x.channel_stride, outputs * w.outer_stride,
                             outputs * y.channel_stride, outputs}});
    contraction_add(&c, AXIS_M, (Level){y.outer, {x.outer_stride, 0, y.outer_stride}});
    contraction_add(&c, AXIS_N, (Level){outputs, {0, w.outer_stride, y.channel_stride, 1}});
    contraction_add(&c, AXIS_K, (Level){w.channels, {x.channel_stride, w.channel_stride}});
    for (int i = 0; i < geometry->rank; i++) {
        contraction_add(&c, AXIS_M,
                        (Level){y.extent[i],
                                {geometry->stride[i] * x.stride[i], 0, y.stride[i], 0,
                                 geometry->stride[i] * x.position[i]}});
        contraction_add(&c, AXIS_K,
                        (Level){w.extent[i],
                                {geometry->dilation[i] * x.stride[i], w.stride[i], 0, 0,
                                 geometry->dilation[i] * x.position[i]}});
    }
    contract(call, &c);
}

static void backward_filter(Call *call, const ConvPlan *plan, Span grad_out, Span input,
                            Span grad_filter)
{
    const ConvGeometry *geometry = &plan->geometry;
    Image w = filter_of(grad_filter, plan), y = image_of(grad_out, &plan->output);
    Image x = windowed_input(call, plan, input, &w, &y, false);
    int64_t outputs = w.outer / geometry->groups;

    Contraction c = {
        .a = x.span, .b = grad_out, .c = grad_filter, .a_offset = x.origin, .bounds = x.bounds};
    contraction_add(&c, AXIS_BATCH,
                    (Level){geometry->groups,
                            {w.channels * x.channel_stride, outputs * y.channel_stride,
                             outputs * w.outer_stride}});
    contraction_add(&c, AXIS_M, (Level){w.channels, {x.channel_stride, 0, w.channel_stride}});
    contraction_add(&c, AXIS_N, (Level){outputs, {0, y.channel_stride, w.outer_stride}});
    contraction_add(&c, AXIS_K, (Level){y.outer, {x.outer_stride, y.outer_stride}});
    for (int i = 0; i < geometry->rank; i++) {
        contraction_add(&c, AXIS_M,
                        (Level){w.extent[i],
                                {geometry->dilation[i] * x.stride[i], 0, w.stride[i], 0,
                                 geometry->dilation[i] * x.position[i]}});
        contraction_add(&c, AXIS_K,
                        (Level){y.extent[i],
                                {geometry->stride[i] * x.stride[i], y.stride[i], 0, 0,
                                 geometry->stride[i] * x.position[i]}});
    }
    contract(call, &c);
}

/* With a stride, an input position is reached by only some of the taps, and every stride-th one by
 * the same. Such a phase of an axis is an unstrided convolution of grad_out with those taps
 * reversed, so no zeros are multiplied. */
typedef struct {
    int64_t first_position, positions;
    int64_t last_tap, taps, tap_step;
    int64_t first_source, source_step; /* in grad_out: for the last tap, and from tap to tap */
    int64_t
        width; /* neighbouring phases done at once, where each has one tap and the same sources */
} Phase;

enum {
    MAX_PHASES = 65536 /* over all axes; each is planned and launched on its own */
};

/* The phase that begins with a tap; false if there is none. */
static bool phase_of(const ConvPlan *plan, int axis, int64_t first_tap, Phase *phase)
{
    const ConvGeometry *geometry = &plan->geometry;
    int at = shape_first_spatial_axis(&plan->input) + axis;
    int64_t size = plan->input.dims[at], kernel = plan->filter.dims[at],
            outputs = plan->output.dims[at];
    int64_t stride = geometry->stride[axis], dilation = geometry->dilation[axis],
            padding = geometry->padding_begin[axis];
    if (kernel <= stride && dilation == 1 && padding == 0 &&
        (outputs - 1) * stride + kernel <= size) {
        *phase = (Phase){.positions = outputs, .taps = 1, .width = kernel};
        return first_tap == 0;
    }
    int64_t common = greatest_common_divisor(stride, dilation);
    *phase = (Phase){.tap_step = stride / common, .source_step = dilation / common, .width = 1};
    if (first_tap >= MIN(kernel, phase->tap_step))
        return false;
    phase->first_position = ((first_tap * dilation - padding) % stride + stride) % stride;
    phase->positions = ceil_div(MAX(size - phase->first_position, 0), stride);
    phase->taps = ceil_div(kernel - first_tap, phase->tap_step);
    phase->last_tap = first_tap + (phase->taps - 1) * phase->tap_step;
    phase->first_source = (phase->first_position + padding - phase->last_tap * dilation) / stride;
    return true;
}

typedef struct {
    const ConvPlan *plan;
    Image y, w, x;
    Contraction waiting[CONTRACTIONS_AT_ONCE];
    int waiting_count;
} DataGradient;

static void contract_waiting(Call *call, DataGradient *job)
{
    contract_together(call, job->waiting, job->waiting_count);
    job->waiting_count = 0;
}

/* Each choice of one phase for every axis is one contraction. */
// NOLINTNEXTLINE(misc-no-recursion): once for each spatial axis
static void contract_phases(Call *call, DataGradient *job, int axis, const Contraction *so_far)
{
    if (axis >= MIN(job->plan->geometry.rank, 3)) {
        job->waiting[job->waiting_count++] = *so_far;
        if (job->waiting_count == CONTRACTIONS_AT_ONCE)
            contract_waiting(call, job);
        return;
    }
    int64_t y_stride = job->y.stride[axis], w_stride = job->w.stride[axis],
            x_stride = job->x.stride[axis], y_position = job->y.position[axis];
    Phase phase;
    for (int64_t tap = 0; call_ok(call) && phase_of(job->plan, axis, tap, &phase); tap++) {
        Contraction c = *so_far;
        move_origin(&c.a_offset, &c.bounds, &job->y, axis, phase.first_source);
        c.b_offset += phase.last_tap * w_stride;
        c.c_offset += phase.first_position * x_stride;
        contraction_add(
            &c, AXIS_M,
            (Level){phase.positions,
                    {y_stride, 0, job->plan->geometry.stride[axis] * x_stride, 0, y_position}});
        contraction_add(&c, AXIS_N, (Level){phase.width, {0, w_stride, x_stride}});
        contraction_add(&c, AXIS_K,
                        (Level){phase.taps,
                                {phase.source_step * y_stride, -phase.tap_step * w_stride, 0, 0,
                                 phase.source_step * y_position}});
        contract_phases(call, job, axis + 1, &c);
    }
}

/* What the positions that no tap reaches come to: a product over nothing. */
static void fill_unreached(Call *call, Span target, const Shape *shape, ConvEpilogue epilogue)
{
    if (!span_present(epilogue.bias) && epilogue.activation.kind == ACTIVATION_IDENTITY &&
        !epilogue.ending) {
        call_zero(call, target);
        return;
    }
    AxisView view = shape_around(shape, shape_channel_axis(shape));
    Contraction c = {.c = target,
                     .bias = epilogue.bias,
                     .activation = epilogue.activation,
                     .chain = chain_twin(epilogue.ending)};
    contraction_add(&c, AXIS_M, (Level){view.outer, {[OPERAND_C] = view.axis * view.inner}});
    contraction_add(&c, AXIS_N, (Level){view.axis, {[OPERAND_C] = view.inner, [OPERAND_BIAS] = 1}});
    contraction_add(&c, AXIS_M, (Level){view.inner, {[OPERAND_C] = 1}});
    contraction_add(&c, AXIS_K, (Level){0});
    contract(call, &c);
}

static void backward_data(Call *call, const ConvPlan *plan, Span grad_out, Span filter,
                          ConvEpilogue epilogue, Span grad_in)
{
    Image w = filter_of(filter, plan), x = image_of(grad_in, &plan->input);
    int64_t lowest[3] = {0}, highest[3] = {0};
    bool reaches_everything = true;
    int64_t phases = 1;
    for (int axis = 0; axis < plan->geometry.rank; axis++) {
        int64_t reached = 0, earlier_phases = phases;
        Phase phase;
        for (int64_t tap = 0; phase_of(plan, axis, tap, &phase); tap++) {
            phases = earlier_phases * (tap + 1);
            if (phases > MAX_PHASES) {
                call_fail(call, STATUS_NOT_SUPPORTED,
                          "the strides cut the filter, %s, into too many phases; the limit is %d",
                          shape_text(&plan->filter).text, MAX_PHASES);
                return;
            }
            reached += phase.positions * phase.width;
            lowest[axis] = MIN(lowest[axis], phase.first_source);
            highest[axis] = MAX(highest[axis], phase.first_source + phase.positions - 1 +
                                                   (phase.taps - 1) * phase.source_step);
        }
        reaches_everything &= reached == x.extent[axis];
    }
    if (!reaches_everything)
        fill_unreached(call, grad_in, &plan->input, epilogue);

    Image y = image_reaching(call, grad_out, &plan->output, lowest, highest,
                             contraction_takes_bounds(call, plan->geometry.groups, w.channels));
    int64_t outputs = w.outer / plan->geometry.groups;
    Contraction c = {.a = y.span,
                     .b = filter,
                     .b_is_weight = true,
                     .c = grad_in,
                     .bias = epilogue.bias,
                     .activation = epilogue.activation,
                     .chain = chain_twin(epilogue.ending),
                     .a_offset = y.origin,
                     .bounds = y.bounds};
    contraction_add(&c, AXIS_BATCH,
                    (Level){plan->geometry.groups,
                            {outputs * y.channel_stride, outputs * w.outer_stride,
                             w.channels * x.channel_stride, w.channels}});
    contraction_add(&c, AXIS_M, (Level){x.outer, {y.outer_stride, 0, x.outer_stride}});
    contraction_add(&c, AXIS_N, (Level){w.channels, {0, w.channel_stride, x.channel_stride, 1}});
    contraction_add(&c, AXIS_K, (Level){outputs, {y.channel_stride, w.outer_stride}});
    DataGradient job = {plan, y, w, x, .waiting_count = 0};
    contract_phases(call, &job, 0, &c);
    contract_waiting(call, &job);
}

void conv_by_contraction(Call *call, const ConvJob *job)
{
    if (job->direction == CONV_FORWARD)
        forward(call, job->plan, job->input, job->filter, job->epilogue, job->output);
    else if (job->direction == CONV_BACKWARD_DATA)
        backward_data(call, job->plan, job->output, job->filter, job->epilogue, job->input);
    else
        backward_filter(call, job->plan, job->output, job->input, job->filter);
}
