#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/notes.h"
#include "ops/conv/convolution_plan.h"
#include "ops/elementwise/fused.h"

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
    note_leave(call, carrier, &key, NOTE_OF_SHAPE, &note);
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

/* One call's arguments. A transposed convolution's input stands where a plain one's output does. */
typedef struct {
    Tensor first, second, bias;
    const ConvArrays *arrays;         /* from the standard's forms, else NULL */
    const PolyopConvOptions *options; /* from the explicit forms */
    const Shape *result_shape;        /* where an explicit form gives it */
    bool transposed;
    Tensor *result;
    Tensor residual;
    const Chain *chain;
} Request;

static bool take_request(Call *call, const Request *request, const char *first_name,
                         const char *second_name, ConvGeometry *geometry, Activation *activation)
{
    const ConvArrays *arrays = request->arrays;
    if (!conv_inputs(call, first_name, request->first, second_name, request->second,
                     arrays ? arrays->rank : 0))
        return false;
    *geometry =
        arrays ? conv_geometry_from_arrays(call, arrays)
               : conv_geometry_from_options(call, request->options, request->first->shape.ndim - 2,
                                            request->transposed, activation);
    return call_ok(call);
}

/* Plans the plain convolution that has `output` for its result. */
static bool plan_to_match(Call *call, const ConvGeometry *geometry, const Shape *input,
                          const Shape *filter, const char *name, Tensor output, ConvPlan *plan)
{
    return conv_plan(call, geometry, input, filter, plan) &&
           check_same_shape(call, STATUS_INVALID_ARGUMENT, name, output,
                            "the other shapes and the geometry", &plan->output);
}

static Status forward(const char *function, const Request *request)
{
    Call call = call_begin(function);
    Tensor input = request->first, filter = request->second;
    ConvGeometry geometry;
    ConvEpilogue epilogue = {0};
    ConvPlan plan;
    if (!take_request(&call, request, "input", "filter", &geometry, &epilogue.activation))
        return call_end(&call);
    if (request->transposed) {
        Shape larger = conv_exact_input(&call, &geometry, &input->shape, &filter->shape);
        plan_to_match(&call, &geometry, &larger, &filter->shape, "input", input, &plan);
    } else {
        conv_plan(&call, &geometry, &input->shape, &filter->shape, &plan);
    }
    if (!call_optional_input(&call, "bias", request->bias, TYPES_FLOATING))
        return call_end(&call);
    const Shape *shape = request->transposed ? &plan.input : &plan.output;
    Shape bias_shape = shape_vector(shape->dims[shape_channel_axis(shape)]);
    check_same_type(&call, "bias", request->bias, "input", input);
    check_same_shape(&call, STATUS_INVALID_ARGUMENT, "bias", request->bias, "the output channels",
                     &bias_shape);
    call_optional_input(&call, "residual", request->residual, TYPES_FLOATING);
    check_same_type(&call, "residual", request->residual, "input", input);
    check_same_shape(&call, STATUS_INVALID_ARGUMENT, "residual", request->residual, "the output",
                     shape);
    epilogue.residual = span_of(request->residual);
    ChainEnding ending;
    Span output = chain_ending_begin(&call, &ending, request->chain,
                                     MAX(polyop_tensor_bytes(input), polyop_tensor_bytes(filter)),
                                     request->result, input->dtype, shape);
    epilogue.ending = ending.is_for_twins ? &ending : NULL;
    epilogue.bias = span_of(request->bias);
    if (request->transposed) {
        conv_backward_data(&call, &plan, span_of(input), span_of(filter), epilogue, output);
    } else {
        conv_forward(&call, &plan, span_of(input), span_of(filter), epilogue, output);
        note_shape(&call, NOTE_CONV_INPUT_SHAPE, &geometry, &plan.output, filter, &input->shape);
        note_shape(&call, NOTE_CONV_FILTER_SHAPE, &geometry, &plan.output, input, &filter->shape);
    }
    chain_ending_finish(&call, &ending);
    return call_end(&call);
}

Status fused_convolution(const Fused *job, const PolyopConvOptions *options, Tensor *output)
{
    return forward(job->transposes[0] ? "polyop_conv_transpose_forward" : "polyop_conv_add_forward",
                   &(Request){job->first, job->second, job->bias, .options = options,
                              .transposed = job->transposes[0], .result = output,
                              .residual = job->residual, .chain = job->chain});
}

static Status backward_data(const char *function, const Request *request)
{
    Call call = call_begin(function);
    Tensor grad_out = request->first, filter = request->second;
    ConvGeometry geometry;
    ConvPlan plan;
    if (!take_request(&call, request, "grad_out", "filter", &geometry, NULL))
        return call_end(&call);
    if (request->transposed) {
        if (conv_plan(&call, &geometry, &grad_out->shape, &filter->shape, &plan))
            conv_forward(
                &call, &plan, span_of(grad_out), span_of(filter), (ConvEpilogue){0},
                call_output(&call, "grad_in", request->result, filter->dtype, plan.output));
        return call_end(&call);
    }
    Shape input = request->result_shape ? *request->result_shape
                                        : recall_shape(&call, NOTE_CONV_INPUT_SHAPE, &geometry,
                                                       &grad_out->shape, filter);
    if (plan_to_match(&call, &geometry, &input, &filter->shape, "grad_out", grad_out, &plan))
        conv_backward_data(&call, &plan, span_of(grad_out), span_of(filter), (ConvEpilogue){0},
                           call_output(&call, "grad_in", request->result, filter->dtype, input));
    return call_end(&call);
}

static Status backward_filter(const char *function, const Request *request)
{
    Call call = call_begin(function);
    ConvGeometry geometry;
    ConvPlan plan;
    if (!take_request(&call, request, "grad_out", "input", &geometry, NULL))
        return call_end(&call);
    bool transposed = request->transposed;
    Tensor output = transposed ? request->second : request->first,
           input = transposed ? request->first : request->second;
    Shape filter = request->result_shape ? *request->result_shape
                   : transposed ? conv_exact_filter(&call, &geometry, &output->shape, &input->shape)
                                : recall_shape(&call, NOTE_CONV_FILTER_SHAPE, &geometry,
                                               &output->shape, input);
    if (plan_to_match(&call, &geometry, &input->shape, &filter, transposed ? "input" : "grad_out",
                      output, &plan))
        conv_backward_filter(
            &call, &plan, span_of(output), span_of(input),
            call_output(&call, "grad_filter", request->result, input->dtype, filter));
    return call_end(&call);
}

Status polyop_conv_forward(Tensor input, Tensor filter, Tensor bias,
                           const PolyopConvOptions *options, Tensor *output)
{
    return forward(__func__, &(Request){input, filter, bias, .options = options, .result = output});
}

Status polyop_conv_add_forward(Tensor input, Tensor filter, Tensor bias, Tensor residual,
                               const PolyopConvOptions *options, Tensor *output)
{
    return forward(__func__, &(Request){input, filter, bias, .options = options, .result = output,
                                        .residual = residual});
}

Status polyop_conv_backward_data(Tensor grad_out, Tensor filter, Shape input_shape,
                                 const PolyopConvOptions *options, Tensor *grad_in)
{
    return backward_data(__func__, &(Request){grad_out, filter, .options = options,
                                              .result_shape = &input_shape, .result = grad_in});
}

Status polyop_conv_backward_filter(Tensor grad_out, Tensor input, Shape filter_shape,
                                   const PolyopConvOptions *options, Tensor *grad_filter)
{
    return backward_filter(__func__,
                           &(Request){grad_out, input, .options = options,
                                      .result_shape = &filter_shape, .result = grad_filter});
}

Status polyop_conv_transpose_forward(Tensor input, Tensor filter, Tensor bias,
                                     const PolyopConvOptions *options, Tensor *output)
{
    return forward(__func__, &(Request){input, filter, bias, .options = options, .transposed = true,
                                        .result = output});
}

Status polyop_conv_transpose_backward_data(Tensor grad_out, Tensor filter,
                                           const PolyopConvOptions *options, Tensor *grad_in)
{
    return backward_data(__func__, &(Request){grad_out, filter, .options = options,
                                              .transposed = true, .result = grad_in});
}

Status polyop_conv_transpose_backward_filter(Tensor grad_out, Tensor input,
                                             const PolyopConvOptions *options, Tensor *grad_filter)
{
    return backward_filter(__func__, &(Request){grad_out, input, .options = options,
                                                .transposed = true, .result = grad_filter});
}

/* The standard's eighteen functions differ only in rank, direction and whether they are transposed.
 */
#define STANDARD_FUNCTION(prefix, direction, rank, is_transposed, first, second, output)           \
    Status prefix##_##direction(Tensor first, Tensor second, const int *stride, int stride_len,    \
                                const int *padding, int padding_len, const int *dilation,          \
                                int dilation_len, int group_count, Tensor *(output))               \
    {                                                                                              \
        ConvArrays given = {rank,        stride,   stride_len,   padding,                          \
                            padding_len, dilation, dilation_len, group_count};                     \
        return direction(__func__, &(Request){first, second, .arrays = &given,                     \
                                              .transposed = (is_transposed), .result = (output)}); \
    }

#define STANDARD_OPERATOR(prefix, rank, is_transposed)                                             \
    STANDARD_FUNCTION(prefix, forward, rank, is_transposed, input, filter, output)                 \
    STANDARD_FUNCTION(prefix, backward_data, rank, is_transposed, grad_out, filter, grad_in)       \
    STANDARD_FUNCTION(prefix, backward_filter, rank, is_transposed, grad_out, input, grad_filter)

STANDARD_OPERATOR(op_conv1d, 1, false)
STANDARD_OPERATOR(op_conv2d, 2, false)
STANDARD_OPERATOR(op_conv3d, 3, false)
STANDARD_OPERATOR(op_conv1d_transpose, 1, true)
STANDARD_OPERATOR(op_conv2d_transpose, 2, true)
STANDARD_OPERATOR(op_conv3d_transpose, 3, true)
