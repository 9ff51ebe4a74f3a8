#include "ops/convolution_paths.h"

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
    conv_transpose_image(call, target, source, shape->dims[1], shape_product(shape, 2, shape->ndim),
                         to_channels_last);
}

/* Scratch memory for a channels-first image, with the image in it unless that is to be written. */
static Span channels_last_form(Call *call, Span image, const Shape *shape, bool is_written)
{
    Span copy = call_scratch(call, image.dtype, span_count(image));
    if (!is_written && span_present(image))
        transpose(call, copy, image, shape, true);
    return copy;
}

static void run_in_own_layout(Call *call, const ConvJob *given, Path path)
{
    const ConvPlan *plan = given->plan;
    if (plan->input.layout == LAYOUT_CHANNELS_LAST || path == conv_by_depthwise_planes) {
        path(call, given);
        return;
    }
    ConvJob job = *given;
    job.input =
        channels_last_form(call, job.input, &plan->input, job.direction == CONV_BACKWARD_DATA);
    job.output = channels_last_form(call, job.output, &plan->output, job.direction == CONV_FORWARD);
    job.epilogue.residual = channels_last_form(call, job.epilogue.residual, &plan->output, false);
    path(call, &job);
    if (job.direction == CONV_FORWARD)
        transpose(call, given->output, job.output, &plan->output, false);
    else if (job.direction == CONV_BACKWARD_DATA)
        transpose(call, given->input, job.input, &plan->input, false);
}

static void run(Call *call, const ConvJob *job, Span result)
{
    if (!call_ok(call) || !span_present(result))
        return;
    const ConvPlan *plan = job->plan;
    bool is_plain = !plan->filter_strides && span_present(job->input) &&
                    span_present(job->filter) && span_present(job->output) &&
                    job->epilogue.activation.kind < ACTIVATION_SIGMOID;
    Path path = !is_plain                                ? NULL
                : conv_suits_depthwise_planes(call, job) ? conv_by_depthwise_planes
                : conv_suits_depthwise(call, job)        ? conv_by_depthwise
                : conv_suits_winograd(call, job)         ? conv_by_winograd
                                                         : NULL;
    ScratchMark mark = call_mark_scratch(call);
    if (path) {
        uint64_t before = call->device->multiply_adds;
        run_in_own_layout(call, job, path);
        call->device->multiply_adds = before;
        call_count_multiply_adds(call,
                                 (double)shape_count(&plan->output) *
                                     (double)shape_product(&plan->filter, 1, plan->filter.ndim));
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
