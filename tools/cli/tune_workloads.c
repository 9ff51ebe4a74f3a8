/* A float64 reference would take minutes at these sizes. So the operands repeat, with short odd
 * periods, along the axes that are not summed over; the result then repeats that of a small
 * problem.
 */
#include "tune_workloads.h"

#include "base/numbers.h"
#include "families/convolution/reference.h"
#include "families/matmul/reference.h"

#include <stdio.h>

/* Neighbours differ by about 4 in some size, so that one winner's reach meets the next one's. */
static const Layer layers[] = {
    {128, 128, 128, 0, 0},    {256, 256, 256, 0, 0},  {1, 64, 64, 28, 3},
    {1024, 1024, 1024, 0, 0}, {8, 128, 128, 28, 3},   {8, 64, 64, 56, 3},
    {8, 256, 256, 14, 3},     {8, 512, 512, 7, 3},    {128, 1024, 1024, 0, 0},
    {8, 64, 256, 56, 1},      {8, 512, 128, 28, 1},   {8, 256, 1024, 14, 1},
    {1, 256, 256, 14, 3},     {512, 512, 512, 0, 0},  {256, 1024, 4096, 0, 0},
    {256, 4096, 1024, 0, 0},  {32, 1024, 1024, 0, 0}, {32, 256, 256, 0, 0},
    {16, 4096, 1024, 0, 0},   {4096, 256, 256, 0, 0}, {4096, 1024, 256, 0, 0},
    {256, 4096, 256, 0, 0},   {1024, 64, 1024, 0, 0}, {8, 32, 32, 56, 3},
    {1, 512, 512, 7, 3},      {32, 256, 256, 14, 3},  {2048, 2048, 2048, 0, 0},
};

bool tune_workload(int index, TuneWorkload *workload)
{
    static const char *const directions[] = {"forward", "backward_data", "backward_filter"};
    for (const Layer *layer = layers; layer < layers + LENGTH(layers); layer++) {
        int count = layer->taps ? LENGTH(directions) : 1;
        if (index >= count) {
            index -= count;
            continue;
        }
        *workload = (TuneWorkload){.kind = layer->taps ? WORK_FORWARD + index : WORK_PRODUCT,
                                   .layer = *layer};
        if (layer->taps)
            snprintf(workload->name, sizeof workload->name, "conv%dx%d/%dx%dx%dx%d-%d/%s",
                     layer->taps, layer->taps, layer->batch, layer->side, layer->side,
                     layer->inputs, layer->outputs, directions[index]);
        else
            snprintf(workload->name, sizeof workload->name, "gemm/%dx%dx%d", layer->batch,
                     layer->outputs, layer->inputs);
        return true;
    }
    return false;
}

TuneWorkload workload_made_ragged(const TuneWorkload *workload)
{
    TuneWorkload ragged = *workload;
    Layer *layer = &ragged.layer;
    layer->batch = (layer->batch - 1) | 1;
    layer->inputs -= 3;
    layer->outputs -= 5;
    layer->side = layer->taps ? (layer->side - 1) | 1 : 0;
    snprintf(ragged.name, sizeof ragged.name, "%.50s, made ragged", workload->name);
    return ragged;
}

double workload_multiply_adds(const TuneWorkload *workload)
{
    const Layer *layer = &workload->layer;
    double window = layer->taps ? layer->side * layer->taps : 1;
    return window * window * layer->batch * layer->inputs * layer->outputs;
}

static Layer one_period(WorkKind kind, Layer layer)
{
    if (kind != WORK_BACKWARD_FILTER)
        layer.batch = MIN(layer.batch, kind == WORK_PRODUCT ? 13 : 3);
    if (kind == WORK_BACKWARD_DATA || kind == WORK_BACKWARD_FILTER)
        layer.inputs = 5;
    if (kind != WORK_BACKWARD_DATA)
        layer.outputs = kind == WORK_PRODUCT ? 11 : 5;
    return layer;
}

typedef struct {
    Shape a, b, result;
} Shapes;

static Shape image_shape(int count, int side, int channels)
{
    return (Shape){
        .ndim = 4, .dims = {count, side, side, channels}, .layout = LAYOUT_CHANNELS_LAST};
}

static Shape matrix_shape(int rows, int columns)
{
    return (Shape){.ndim = 2, .dims = {rows, columns}};
}

static Shapes shapes_of(WorkKind kind, Layer layer)
{
    Shape input = image_shape(layer.batch, layer.side, layer.inputs);
    Shape filter = image_shape(layer.outputs, layer.taps, layer.inputs);
    Shape output = image_shape(layer.batch, layer.side, layer.outputs);
    switch (kind) {
    case WORK_FORWARD: return (Shapes){input, filter, output};
    case WORK_BACKWARD_DATA: return (Shapes){output, filter, input};
    case WORK_BACKWARD_FILTER: return (Shapes){output, input, filter};
    default:
        return (Shapes){matrix_shape(layer.batch, layer.inputs),
                        matrix_shape(layer.inputs, layer.outputs),
                        matrix_shape(layer.batch, layer.outputs)};
    }
}

static PolyopConvOptions options_of(Layer layer)
{
    int padding = layer.taps / 2;
    return (PolyopConvOptions){.struct_size = sizeof(PolyopConvOptions),
                               .stride = {1, 1},
                               .dilation = {1, 1},
                               .padding_begin = {padding, padding},
                               .padding_end = {padding, padding},
                               .groups = 1};
}

static Array *reference_of(WorkKind kind, Layer layer, const Array *a, const Array *b)
{
    PolyopConvOptions options = options_of(layer);
    Shape shape = shapes_of(kind, layer).result;
    switch (kind) {
    case WORK_FORWARD: return reference_conv(a, b, NULL, &options);
    case WORK_BACKWARD_DATA: return reference_conv_backward_data(a, b, shape, &options);
    case WORK_BACKWARD_FILTER: return reference_conv_backward_filter(a, b, shape, &options);
    default: return reference_matmul(a, b, false, false);
    }
}

static Status compute(const TuneWorkload *workload, Tensor a, Tensor b, Tensor *result)
{
    PolyopConvOptions options = options_of(workload->layer);
    Shape shape = shapes_of(workload->kind, workload->layer).result;
    switch (workload->kind) {
    case WORK_FORWARD: return polyop_conv_forward(a, b, NULL, &options, result);
    case WORK_BACKWARD_DATA: return polyop_conv_backward_data(a, b, shape, &options, result);
    case WORK_BACKWARD_FILTER: return polyop_conv_backward_filter(a, b, shape, &options, result);
    default: return polyop_matmul(a, b, false, false, result);
    }
}

static Array *repeated(const Array *period, Shape shape)
{
    Array *whole = array_result(period, shape);
    whole->terms = period->terms;
    whole->roundings = period->roundings;
    int last = shape.ndim - 1;
    int64_t length = shape.dims[last], own_length = period->shape.dims[last];
    for (int64_t row = 0; row < whole->count / length; row++) {
        int64_t start = 0, stride = own_length, rest = row;
        for (int axis = last - 1; axis >= 0; axis--) {
            start += rest % shape.dims[axis] % period->shape.dims[axis] * stride;
            stride *= period->shape.dims[axis];
            rest /= shape.dims[axis];
        }
        for (int64_t i = 0, own = 0; i < length; i++, own = own + 1 < own_length ? own + 1 : 0) {
            whole->values[row * length + i] = period->values[start + own];
            whole->magnitudes[row * length + i] = period->magnitudes[start + own];
        }
    }
    return whole;
}

static Tensor upload_repeated(Case *c, const Array *period, Shape shape)
{
    const Array *keep = c->arena.newest;
    Tensor tensor = case_upload(c, repeated(period, shape));
    arena_release(&c->arena, keep);
    return tensor;
}

static bool succeeded(const Operands *operands)
{
    return operands->c.outcome.verdict == VERDICT_PASS;
}

bool operands_make(Operands *operands, const TuneWorkload *workload, PolyopDevice *device,
                   DataType dtype)
{
    WorkKind kind = workload->kind;
    Layer period = one_period(kind, workload->layer);
    Shapes small = shapes_of(kind, period), whole = shapes_of(kind, workload->layer);
    *operands = (Operands){
        .workload = workload,
        .c = {.id = workload->name, .dtype = dtype, .layout = whole.a.layout, .device = device}};
    Case *c = &operands->c;
    const Array *a = draw_signed(c, small.a);
    const Array *b = draw_signed(c, small.b);
    operands->a = upload_repeated(c, a, whole.a);
    operands->b = upload_repeated(c, b, whole.b);
    operands->expected = repeated(reference_of(kind, period, a, b), whole.result);
    return succeeded(operands);
}

bool operands_run(Operands *operands, int calls)
{
    Case *c = &operands->c;
    c->outcome = (Outcome){0};
    case_call(c, polyop_batch_begin(c->device));
    if (!succeeded(operands))
        return false;
    for (int i = 0; i < calls && succeeded(operands); i++) {
        Tensor result = NULL;
        case_call(c, compute(operands->workload, operands->a, operands->b, &result));
        polyop_tensor_release(result);
    }
    case_call(c, polyop_batch_end(c->device));
    return succeeded(operands);
}

/* An earlier result may still lie where this one goes, and must not pass for it. So each check
 * scales an operand by another factor, which rounds nothing and is never the timed runs' 1. */
bool operands_check(Operands *operands)
{
    static const double factors[] = {-1, 2, -2, 4, -4};
    double factor = factors[operands->checks++ % LENGTH(factors)];
    Case *c = &operands->c;
    c->outcome = (Outcome){0};
    const Array *keep = c->arena.newest;
    Array *scalar = array_new(&c->arena, c->dtype, (Shape){0}), *got = NULL;
    scalar->values[0] = factor;
    Tensor scale = case_upload(c, scalar), scaled = NULL, result = NULL;
    case_call(c, polyop_mul(operands->a, scale, &scaled));
    case_call(c, compute(operands->workload, scaled, operands->b, &result));
    case_call(c, array_download(&c->arena, result, &got));
    for (int64_t i = 0; got && i < got->count; i++)
        got->values[i] /= factor;
    case_expect_array(c, "wrong result", got, operands->expected);
    polyop_tensor_release(scale);
    polyop_tensor_release(scaled);
    polyop_tensor_release(result);
    arena_release(&c->arena, keep);
    return succeeded(operands);
}

void operands_release(Operands *operands)
{
    polyop_tensor_release(operands->a);
    polyop_tensor_release(operands->b);
    arena_release(&operands->c.arena, NULL);
}
