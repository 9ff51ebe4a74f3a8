#include "engines/conv/paths.h"

#include "base/numbers.h"
#include "kernels/convolution.h"

typedef void (*Path)(Call *call, const ConvJob *job);

void conv_transpose_image(Call *call, Span target, Span source, int64_t channels, int64_t positions,
                          bool to_channels_last)
{
    if (!call_ok(call))
        return;
    DataType real = dtype_real(source.dtype);
    int lanes = device_lanes(call, real);
    int64_t run_length = device_is_cpu_shaped(call) ? 64 : lanes;
    int64_t vectors = ceil_div(channels, lanes), runs = ceil_div(positions, run_length);
    launch_convolution_transpose(
        call, real, work_items(span_count(source) / (channels * positions) * runs * vectors),
        &(ConvolutionTransposeArgs){.source = source,
                                    .target = target,
                                    .channel_vectors = vectors,
                                    .position_runs = runs,
                                    .channels = channels,
                                    .positions = positions,
                                    .run_length = run_length,
                                    .to_channels_last = to_channels_last});
}

static void transpose(Call *call, Span target, Span source, const Shape *shape,
                      bool to_channels_last)
{
    int first = shape_first_spatial_axis(shape);
    conv_transpose_image(call, target, source, conv_channels(shape),
                         shape_product(shape, first, first + shape->ndim - 2), to_channels_last);
}

/* Scratch memory for an image in the other layout, with the image in it unless that is to be
 * written. */
static Span other_form(Call *call, Span image, const Shape *shape, bool is_written)
{
    Span copy = call_scratch(call, image.dtype, span_count(image));
    if (!is_written && span_present(image))
        transpose(call, copy, image, shape, shape->layout != LAYOUT_CHANNELS_LAST);
    return copy;
}

static void run_in_own_layout(Call *call, const ConvJob *given, Path path)
{
    const ConvPlan *plan = given->plan;
    bool is_last = plan->input.layout == LAYOUT_CHANNELS_LAST;
    if (is_last != (path == conv_by_depthwise_planes || path == conv_by_depthwise_cpu_planes)) {
        path(call, given);
        return;
    }
    ConvJob job = *given;
    job.input = other_form(call, job.input, &plan->input, job.direction == CONV_BACKWARD_DATA);
    job.output = other_form(call, job.output, &plan->output, job.direction == CONV_FORWARD);
    job.epilogue.residual = other_form(call, job.epilogue.residual, &plan->output, false);
    job.epilogue.ending = NULL; /* its operands are in the plan's layout */
    path(call, &job);
    if (job.direction == CONV_FORWARD)
        transpose(call, given->output, job.output, &plan->output, is_last);
    else if (job.direction == CONV_BACKWARD_DATA)
        transpose(call, given->input, job.input, &plan->input, is_last);
    const ChainEnding *ending = given->epilogue.ending;
    Span result = job.direction == CONV_FORWARD ? given->output : given->input;
    if (ending)
        chain_run(call, ending->chain, ending->shape, result, result);
}

/* NULL for a contraction. */
static Path special_path(Call *call, const ConvJob *job)
{
    if (job->plan->filter_strides || !span_present(job->input) || !span_present(job->filter) ||
        !span_present(job->output))
        return NULL;
    if (conv_suits_depthwise_cpu_planes(call, job))
        return conv_by_depthwise_cpu_planes;
    if (conv_suits_depthwise_planes(call, job))
        return conv_by_depthwise_planes;
    if (conv_suits_depthwise_cpu(call, job))
        return conv_by_depthwise_cpu;
    if (conv_suits_depthwise(call, job))
        return conv_by_depthwise;
    return conv_suits_winograd(call, job) ? conv_by_winograd : NULL;
}

static void run(Call *call, const ConvJob *job, Span result)
{
    if (!call_ok(call) || !span_present(result))
        return;
    /* A smooth activation follows the special paths in a pass of its own, unless that would round
     * the sums first. */
    bool is_smooth = job->epilogue.activation.kind >= ACTIVATION_SIGMOID;
    Path path =
        is_smooth && result.dtype != dtype_real(result.dtype) ? NULL : special_path(call, job);
    ScratchMark mark = call_mark_scratch(call);
    if (path) {
        ConvJob own = *job;
        if (is_smooth)
            own.epilogue.activation = (Activation){0};
        uint64_t before = *call_multiply_adds(call);
        run_in_own_layout(call, &own, path);
        if (is_smooth)
            activation_run(call, job->epilogue.activation, result, result);
        *call_multiply_adds(call) = before;
        call_count_multiply_adds(call, conv_multiply_adds(job->plan));
    } else {
        conv_by_contraction(call, job);
    }
    call_rewind_scratch(call, mark);
}

void conv_forward(Call *call, const ConvPlan *plan, Span input, Span filter, ConvEpilogue epilogue,
                  Span output)
{
    run(call, &(ConvJob){CONV_FORWARD, plan, input, filter, output, epilogue}, output);
}

void conv_backward_data(Call *call, const ConvPlan *plan, Span grad_out, Span filter,
                        ConvEpilogue epilogue, Span grad_in)
{
    run(call, &(ConvJob){CONV_BACKWARD_DATA, plan, grad_in, filter, grad_out, epilogue}, grad_in);
}

void conv_backward_filter(Call *call, const ConvPlan *plan, Span grad_out, Span input,
                          Span grad_filter)
{
    ConvJob job = {.direction = CONV_BACKWARD_FILTER,
                   .plan = plan,
                   .input = input,
                   .filter = grad_filter,
                   .output = grad_out};
    run(call, &job, grad_filter);
}
