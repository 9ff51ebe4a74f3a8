/* The ways of doing a convolution, among which convolution.c chooses. Each does all three
 * directions, and leaves its scratch memory to the caller. */
#ifndef POLYOP_ENGINES_CONV_PATHS_H
#define POLYOP_ENGINES_CONV_PATHS_H

#include "engines/conv/convolution.h"

#include <math.h>

typedef enum {
    CONV_FORWARD,
    CONV_BACKWARD_DATA,
    CONV_BACKWARD_FILTER
} ConvDirection;

/* The direction says which of the three is written. */
typedef struct {
    ConvDirection direction;
    const ConvPlan *plan;
    Span input, filter, output;
    ConvEpilogue epilogue;
} ConvJob;

/* As one contraction, or one for each phase of a strided gradient. It takes any job. */
void conv_by_contraction(Call *call, const ConvJob *job);

/* The others take a dense filter in the plan's layout, and only the piecewise activations.
 * These take channels-first images, whatever the plan's layout. */
bool conv_suits_depthwise_planes(const Call *call, const ConvJob *job);
void conv_by_depthwise_planes(Call *call, const ConvJob *job);
bool conv_suits_depthwise_cpu_planes(const Call *call, const ConvJob *job);
void conv_by_depthwise_cpu_planes(Call *call, const ConvJob *job);

/* And these take channels-last ones. */
bool conv_suits_winograd(Call *call, const ConvJob *job);
void conv_by_winograd(Call *call, const ConvJob *job);
bool conv_suits_depthwise(const Call *call, const ConvJob *job);
void conv_by_depthwise(Call *call, const ConvJob *job);
bool conv_suits_depthwise_cpu(const Call *call, const ConvJob *job);
void conv_by_depthwise_cpu(Call *call, const ConvJob *job);

/* Between [images][channels][positions] and [images][positions][channels], converting the type. */
void conv_transpose_image(Call *call, Span target, Span source, int64_t channels, int64_t positions,
                          bool to_channels_last);

#define CONV_OUTPUT_ARGUMENTS(job, target)                                                         \
    .result = (target), .bias = conv_or_absent((job)->epilogue.bias, target),                      \
    .residual = conv_or_absent((job)->epilogue.residual, target), .clips = conv_clips(job),        \
    .ACTIVATION = conv_clips(job) ? ACTIVATION_IDENTITY : (job)->epilogue.activation.kind,         \
    .activation_a = conv_activation(job).a, .activation_b = conv_activation(job).b

/* For the launch that takes those. */
static inline Work conv_output_work(const ConvJob *job, Work work)
{
    work.twin = chain_twin(job->epilogue.ending);
    return work;
}

/* ReLU is a clip. */
static inline Activation conv_activation(const ConvJob *job)
{
    Activation given = job->epilogue.activation;
    return given.kind == ACTIVATION_RELU ? (Activation){.kind = ACTIVATION_CLIP, .b = INFINITY}
                                         : given;
}

static inline bool conv_clips(const ConvJob *job)
{
    return conv_activation(job).kind == ACTIVATION_CLIP;
}

/* An absent span gets the other's type, so that it needs no kernel of its own. */
static inline Span conv_or_absent(Span span, Span other)
{
    return span_present(span) ? span : (Span){.dtype = other.dtype};
}

/* Of the spatial axes, counted from the last; 1 before the first. */
static inline int64_t conv_extent_from_end(const Shape *shape, int back)
{
    int axis = shape->ndim - 3 - back;
    return axis < 0 ? 1 : shape->dims[shape_first_spatial_axis(shape) + axis];
}

static inline int64_t conv_channels(const Shape *shape)
{
    return shape->dims[shape_channel_axis(shape)];
}

static inline double conv_multiply_adds(const ConvPlan *plan)
{
    return (double)shape_count(&plan->output) *
           (double)shape_product(&plan->filter, 1, plan->filter.ndim);
}

static inline int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
