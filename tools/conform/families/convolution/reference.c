#include "reference.h"

/* A tensor of either layout as [outer, channels, positions]. */
typedef struct {
    int64_t outer, channels, positions;
    int64_t channel_stride, position_stride;
    PolyopShape spatial;
} View;

static View view_of(PolyopShape shape)
{
    bool last = shape.layout == LAYOUT_CHANNELS_LAST;
    View view = {.outer = shape.dims[0], .channels = shape.dims[last ? shape.ndim - 1 : 1]};
    for (int axis = 0; axis < shape.ndim - 2; axis++)
        view.spatial = shape_append(view.spatial, shape.dims[axis + (last ? 1 : 2)]);
    view.positions = shape_count(view.spatial);
    view.channel_stride = last ? 1 : view.positions;
    view.position_stride = last ? view.channels : 1;
    return view;
}

static int64_t index_in(const View *view, int64_t outer, int64_t channel, int64_t position)
{
    return outer * view->channels * view->positions + channel * view->channel_stride +
           position * view->position_stride;
}

PolyopShape reference_conv_shape(PolyopShape input, PolyopShape filter,
                                 const PolyopConvOptions *options)
{
    View x = view_of(input), w = view_of(filter);
    PolyopShape shape = {.ndim = 2, .dims = {x.outer, w.outer}};
    for (int axis = 0; axis < x.spatial.ndim; axis++) {
        int64_t padded =
            x.spatial.dims[axis] + options->padding_begin[axis] + options->padding_end[axis];
        int64_t span = options->dilation[axis] * (w.spatial.dims[axis] - 1) + 1;
        shape = shape_append(shape, (padded - span) / options->stride[axis] + 1);
    }
    return shape_in_layout(shape, input.layout);
}

typedef struct {
    View input, filter, output;
    const PolyopConvOptions *options;
} Geometry;

/* The input position under a filter's tap at an output position; -1 in the padding. */
static int64_t input_position(const Geometry *g, int64_t output_position, int64_t tap)
{
    int64_t position = 0, stride = 1;
    for (int axis = g->input.spatial.ndim - 1; axis >= 0; axis--) {
        int64_t outputs = g->output.spatial.dims[axis], taps = g->filter.spatial.dims[axis];
        int64_t at = output_position % outputs * g->options->stride[axis] +
                     tap % taps * g->options->dilation[axis] - g->options->padding_begin[axis];
        if (at < 0 || at >= g->input.spatial.dims[axis])
            return -1;
        position += at * stride;
        stride *= g->input.spatial.dims[axis];
        output_position /= outputs;
        tap /= taps;
    }
    return position;
}

/* The three directions visit the same triples of elements, and differ in which is the sum. */
enum {
    INPUT,
    FILTER,
    OUTPUT,
    ROLES
};

static void accumulate_products(Array *sum, int role, const Array *const arrays[ROLES],
                                const PolyopConvOptions *options)
{
    Geometry g = {view_of(arrays[INPUT]->shape), view_of(arrays[FILTER]->shape),
                  view_of(arrays[OUTPUT]->shape), options};
    int left = (role + 1) % ROLES, right = (role + 2) % ROLES;
    int64_t filters_per_group = g.filter.outer / options->groups;
    const int64_t terms[ROLES] = {[INPUT] = filters_per_group * g.filter.positions,
                                  [FILTER] = g.output.outer * g.output.positions,
                                  [OUTPUT] = g.filter.channels * g.filter.positions};
    sum->terms = terms[role];

    for (int64_t out = 0; out < g.output.positions; out++)
        for (int64_t tap = 0; tap < g.filter.positions; tap++) {
            int64_t in = input_position(&g, out, tap);
            if (in < 0)
                continue;
            for (int64_t n = 0; n < g.input.outer; n++)
                for (int64_t f = 0; f < g.filter.outer; f++) {
                    int64_t first_channel = f / filters_per_group * g.filter.channels;
                    for (int64_t channel = 0; channel < g.filter.channels; channel++) {
                        const int64_t at[ROLES] = {
                            [INPUT] = index_in(&g.input, n, first_channel + channel, in),
                            [FILTER] = index_in(&g.filter, f, channel, tap),
                            [OUTPUT] = index_in(&g.output, n, f, out)};
                        array_accumulate(sum, at[role],
                                         arrays[left]->values[at[left]] *
                                             arrays[right]->values[at[right]]);
                    }
                }
        }
}

static Array *with_bias(Array *output, const Array *bias)
{
    View view = view_of(output->shape);
    for (int64_t i = 0; bias && i < output->count; i++)
        array_accumulate(output, i, bias->values[i / view.channel_stride % view.channels]);
    return output;
}

Array *reference_conv(const Array *input, const Array *filter, const Array *bias,
                      const PolyopConvOptions *options)
{
    Array *output = array_result(input, reference_conv_shape(input->shape, filter->shape, options));
    accumulate_products(output, OUTPUT, (const Array *[]){input, filter, output}, options);
    return with_bias(output, bias);
}

Array *reference_conv_backward_data(const Array *grad_out, const Array *filter,
                                    PolyopShape input_shape, const PolyopConvOptions *options)
{
    Array *grad_in = array_result(grad_out, input_shape);
    accumulate_products(grad_in, INPUT, (const Array *[]){grad_in, filter, grad_out}, options);
    return grad_in;
}

Array *reference_conv_backward_filter(const Array *grad_out, const Array *input,
                                      PolyopShape filter_shape, const PolyopConvOptions *options)
{
    Array *grad = array_result(grad_out, filter_shape);
    accumulate_products(grad, FILTER, (const Array *[]){input, grad, grad_out}, options);
    return grad;
}

Array *reference_conv_transpose(const Array *input, const Array *filter, const Array *bias,
                                const PolyopConvOptions *options)
{
    View x = view_of(input->shape), w = view_of(filter->shape);
    PolyopShape shape = {.ndim = 2, .dims = {x.outer, w.channels * options->groups}};
    for (int axis = 0; axis < x.spatial.ndim; axis++)
        shape = shape_append(shape, (x.spatial.dims[axis] - 1) * options->stride[axis] +
                                        options->dilation[axis] * (w.spatial.dims[axis] - 1) + 1 -
                                        options->padding_begin[axis] - options->padding_end[axis] +
                                        options->output_padding[axis]);
    return with_bias(reference_conv_backward_data(
                         input, filter, shape_in_layout(shape, input->shape.layout), options),
                     bias);
}

Array *reference_conv_transpose_backward_data(const Array *grad_out, const Array *filter,
                                              PolyopShape input_shape,
                                              const PolyopConvOptions *options)
{
    Array *grad_in = array_result(grad_out, input_shape);
    accumulate_products(grad_in, OUTPUT, (const Array *[]){grad_out, filter, grad_in}, options);
    return grad_in;
}
