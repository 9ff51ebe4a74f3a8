#include "core/checks.h"
#include "core/notes.h"
#include "ops/convolution_plan.h"

/* Under a stride, several sizes of input, or of filter, give one output size. So a forward call
 * notes each one's shape on the other, keyed by all that the backward call will know. */
static NoteKey shape_note_key(NoteKind kind, const ConvGeometry *geometry, const Shape *output,
                              const Shape *carrier)
{
    NoteKey key = {kind,
                   {geometry->groups, output->dims[0], output->dims[shape_channel_axis(output)],
                    output->layout}};
    int spatial = shape_first_spatial_axis(output), word = 4;
    for (int i = 0; i < geometry->rank; i++) {
        key.words[word++] = geometry->stride[i] << 32 | geometry->dilation[i];
        key.words[word++] = geometry->padding_begin[i] << 32 | geometry->padding_end[i];
        key.words[word++] = output->dims[spatial + i] << 32 | carrier->dims[spatial + i];
    }
    return key;
}

static bool is_strided(const ConvGeometry *geometry)
{
    return geometry->stride[0] > 1 || geometry->stride[1] > 1 || geometry->stride[2] > 1;
}

static void note_shape(Call *call, NoteKind kind, const ConvGeometry *geometry, const Shape *output,
                       Tensor carrier, const Shape *noted)
{
    if (!is_strided(geometry))
        return;
    NoteKey key = shape_note_key(kind, geometry, output, &carrier->shape);
    Note note = {0};
    for (int i = 0; i < noted->ndim; i++)
        note.values[i] = noted->dims[i];
    note_leave(call, carrier, &key, NOTE_NEWEST_WINS, &note);
}

static Shape recall_shape(Call *call, NoteKind kind, const ConvGeometry *geometry,
                          const Shape *output, Tensor carrier)
{
    bool wants_input = kind == NOTE_CONV_INPUT_SHAPE;
    NoteKey key = shape_note_key(kind, geometry, output, &carrier->shape);
    const char *explicit_form =
        wants_input ? "polyop_conv_backward_data" : "polyop_conv_backward_filter";
    const Note *note = is_strided(geometry) ? note_find(call, carrier, &key, explicit_form) : NULL;
    if (!note)
        return (wants_input ? conv_exact_input : conv_exact_filter)(call, geometry, output,
                                                                    &carrier->shape);
    Shape shape = *output;
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] = note->values[i];
    return shape;
}

static void forward(Call *call, const ConvGeometry *geometry, Tensor input, Tensor filter,
                    Tensor bias, Tensor *output)
{
    ConvPlan plan;
    if (!conv_plan(call, geometry, &input->shape, &filter->shape, &plan))
        return;
    Shape bias_shape = shape_vector(filter->shape.dims[0]);
    call_optional_input(call, "bias", bias, TYPES_FLOATING);
    check_same_type(call, "bias", bias, "input", input);
    check_same_shape(call, STATUS_INVALID_ARGUMENT, "bias", bias, "the output channels",
                     &bias_shape);
    Span result = call_output(call, "output", output, input->dtype, plan.output);
    if (!call_ok(call))
        return;
    conv_forward(call, &plan, span_of(input), span_of(filter), span_of(bias), result);
    note_shape(call, NOTE_CONV_INPUT_SHAPE, geometry, &plan.output, filter, &input->shape);
    note_shape(call, NOTE_CONV_FILTER_SHAPE, geometry, &plan.output, input, &filter->shape);
}

static bool plan_backward(Call *call, const ConvGeometry *geometry, Tensor grad_out,
                          const Shape *input, const Shape *filter, ConvPlan *plan)
{
    return conv_plan(call, geometry, input, filter, plan) &&
           check_same_shape(call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "the output",
                            &plan->output);
}

static void backward_data(Call *call, const ConvGeometry *geometry, Tensor grad_out, Tensor filter,
                          const Shape *input, Tensor *grad_in)
{
    ConvPlan plan;
    if (plan_backward(call, geometry, grad_out, input, &filter->shape, &plan))
        conv_backward_data(call, &plan, span_of(grad_out), span_of(filter), (Span){0},
                           call_output(call, "grad_in", grad_in, filter->dtype, *input));
}

static void backward_filter(Call *call, const ConvGeometry *geometry, Tensor grad_out, Tensor input,
                            const Shape *filter, Tensor *grad_filter)
{
    ConvPlan plan;
    if (plan_backward(call, geometry, grad_out, &input->shape, filter, &plan))
        conv_backward_filter(call, &plan, span_of(grad_out), span_of(input),
                             call_output(call, "grad_filter", grad_filter, input->dtype, *filter));
}

Status polyop_conv_forward(Tensor input, Tensor filter, Tensor bias,
                           const PolyopConvOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    if (conv_inputs(&call, "input", input, "filter", filter, 0)) {
        ConvGeometry geometry = conv_geometry_from_options(&call, options, input->shape.ndim - 2);
        forward(&call, &geometry, input, filter, bias, output);
    }
    return call_end(&call);
}

Status polyop_conv_backward_data(Tensor grad_out, Tensor filter, Shape input_shape,
                                 const PolyopConvOptions *options, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    if (conv_inputs(&call, "grad_out", grad_out, "filter", filter, 0)) {
        ConvGeometry geometry = conv_geometry_from_options(&call, options, filter->shape.ndim - 2);
        backward_data(&call, &geometry, grad_out, filter, &input_shape, grad_in);
    }
    return call_end(&call);
}

Status polyop_conv_backward_filter(Tensor grad_out, Tensor input, Shape filter_shape,
                                   const PolyopConvOptions *options, Tensor *grad_filter)
{
    Call call = call_begin(__func__);
    if (conv_inputs(&call, "grad_out", grad_out, "input", input, 0)) {
        ConvGeometry geometry = conv_geometry_from_options(&call, options, input->shape.ndim - 2);
        backward_filter(&call, &geometry, grad_out, input, &filter_shape, grad_filter);
    }
    return call_end(&call);
}

static Status standard_forward(const char *function, Tensor input, Tensor filter,
                               const ConvArrays *arrays, Tensor *output)
{
    Call call = call_begin(function);
    if (conv_inputs(&call, "input", input, "filter", filter, arrays->rank)) {
        ConvGeometry geometry = conv_geometry_from_arrays(&call, arrays);
        forward(&call, &geometry, input, filter, NULL, output);
    }
    return call_end(&call);
}

static Status standard_backward_data(const char *function, Tensor grad_out, Tensor filter,
                                     const ConvArrays *arrays, Tensor *grad_in)
{
    Call call = call_begin(function);
    if (conv_inputs(&call, "grad_out", grad_out, "filter", filter, arrays->rank)) {
        ConvGeometry geometry = conv_geometry_from_arrays(&call, arrays);
        Shape input =
            recall_shape(&call, NOTE_CONV_INPUT_SHAPE, &geometry, &grad_out->shape, filter);
        backward_data(&call, &geometry, grad_out, filter, &input, grad_in);
    }
    return call_end(&call);
}

static Status standard_backward_filter(const char *function, Tensor grad_out, Tensor input,
                                       const ConvArrays *arrays, Tensor *grad_filter)
{
    Call call = call_begin(function);
    if (conv_inputs(&call, "grad_out", grad_out, "input", input, arrays->rank)) {
        ConvGeometry geometry = conv_geometry_from_arrays(&call, arrays);
        Shape filter =
            recall_shape(&call, NOTE_CONV_FILTER_SHAPE, &geometry, &grad_out->shape, input);
        backward_filter(&call, &geometry, grad_out, input, &filter, grad_filter);
    }
    return call_end(&call);
}

/* The standard's functions differ only in their rank and direction. */
#define STANDARD_CONVOLUTION(name, rank, direction, first, second, result)                         \
    Status name(Tensor first, Tensor second, const int *stride, int stride_len,                    \
                const int *padding, int padding_len, const int *dilation, int dilation_len,        \
                int group_count, Tensor *(result))                                                 \
    {                                                                                              \
        ConvArrays arrays = {rank,        stride,   stride_len,   padding,                         \
                             padding_len, dilation, dilation_len, group_count};                    \
        return direction(__func__, first, second, &arrays, result);                                \
    }

STANDARD_CONVOLUTION(op_conv2d_forward, 2, standard_forward, input, filter, output)
STANDARD_CONVOLUTION(op_conv2d_backward_data, 2, standard_backward_data, grad_out, filter, grad_in)
STANDARD_CONVOLUTION(op_conv2d_backward_filter, 2, standard_backward_filter, grad_out, input,
                     grad_filter)
