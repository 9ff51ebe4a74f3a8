/* A float64 reference would take minutes at these sizes. So the operands repeat, with short odd
 * periods, along the axes that are not summed over; the result then repeats that of a small
 * problem.
 */
#include "tune_workloads.h"

#include "base/numbers.h"
#include "families/attention/reference.h"
#include "families/convolution/reference.h"
#include "families/matmul/reference.h"

#include <stdio.h>

/* Neighbours differ by about 4 in some size, so that one winner's reach meets the next one's. */
#define PRODUCT(m, k, n)                                                                           \
    {                                                                                              \
        m, k, n, 0, 0, 0                                                                           \
    }
#define CONV(images, inputs, outputs, side, taps)                                                  \
    {                                                                                              \
        images, inputs, outputs, side, taps, 0                                                     \
    }
#define ATTENTION(heads, depth, queries, keys)                                                     \
    {                                                                                              \
        heads, depth, queries, 0, 0, keys                                                          \
    }
static const Layer layers[] = {
    PRODUCT(128, 128, 128),      PRODUCT(256, 256, 256),    CONV(1, 64, 64, 28, 3),
    PRODUCT(1024, 1024, 1024),   CONV(8, 128, 128, 28, 3),  ATTENTION(12, 64, 128, 128),
    PRODUCT(1, 2048, 2048),      CONV(8, 64, 64, 56, 3),    CONV(8, 256, 256, 14, 3),
    CONV(8, 512, 512, 7, 3),     PRODUCT(128, 1024, 1024),  ATTENTION(12, 64, 512, 512),
    ATTENTION(8, 128, 4, 2048),  CONV(8, 64, 256, 56, 1),   CONV(8, 512, 128, 28, 1),
    CONV(8, 256, 1024, 14, 1),   CONV(1, 256, 256, 14, 3),  PRODUCT(512, 512, 512),
    PRODUCT(256, 1024, 4096),    PRODUCT(256, 4096, 1024),  PRODUCT(32, 1024, 1024),
    PRODUCT(32, 256, 256),       PRODUCT(16, 4096, 1024),   PRODUCT(4096, 256, 256),
    PRODUCT(4096, 1024, 256),    PRODUCT(256, 4096, 256),   PRODUCT(1024, 64, 1024),
    CONV(8, 32, 32, 56, 3),      CONV(1, 512, 512, 7, 3),   CONV(32, 256, 256, 14, 3),
    ATTENTION(96, 64, 192, 192), PRODUCT(2048, 2048, 2048),
};

bool tune_workload(int index, TuneWorkload *workload)
{
    static const char *const directions[] = {"forward", "backward_data", "backward_filter"};
    for (const Layer *layer = layers; layer < layers + LENGTH(layers); layer++) {
        int count = layer->taps                                    ? LENGTH(directions)
                    : layer->keys && layer->outputs == layer->keys ? 2
                                                                   : 1;
        if (index >= count) {
            index -= count;
            continue;
        }
        *workload = (TuneWorkload){.kind = layer->taps   ? WORK_FORWARD + index
                                           : layer->keys ? WORK_ATTENTION + index
                                                         : WORK_PRODUCT,
                                   .layer = *layer};
        if (layer->taps)
            snprintf(workload->name, sizeof workload->name, "conv%dx%d/%dx%dx%dx%d-%d/%s",
                     layer->taps, layer->taps, layer->batch, layer->side, layer->side,
                     layer->inputs, layer->outputs, directions[index]);
        else if (layer->keys)
            snprintf(workload->name, sizeof workload->name, "attention/%dx%dx%dx%d/%s",
                     layer->batch, layer->outputs, layer->keys, layer->inputs,
                     index ? "backward" : "forward");
        else
            snprintf(workload->name, sizeof workload->name, "gemm/%dx%dx%d", layer->batch,
                     layer->outputs, layer->inputs);
        return true;
    }
    return false;
}

bool workload_has_type(const TuneWorkload *workload, DataType dtype)
{
    return dtype != TYPE_INT8 || workload->kind == WORK_PRODUCT || workload->kind == WORK_FORWARD;
}

TuneWorkload workload_made_ragged(const TuneWorkload *workload)
{
    TuneWorkload ragged = *workload;
    Layer *layer = &ragged.layer;
    layer->batch = (layer->batch - 1) | 1;
    layer->inputs -= layer->keys ? 8 : 3; /* matrix units take only whole quads of a head */
    layer->outputs = MAX(layer->outputs - 5, 3);
    layer->keys = MAX(layer->keys - 5, 0);
    layer->side = layer->taps ? (layer->side - 1) | 1 : 0;
    snprintf(ragged.name, sizeof ragged.name, "%.50s, made ragged", workload->name);
    return ragged;
}

double workload_multiply_adds(const TuneWorkload *workload)
{
    const Layer *layer = &workload->layer;
    double window = layer->taps ? layer->side * layer->taps : 1;
    return (layer->keys ? 2.0 * layer->keys : window * window) * layer->batch * layer->inputs *
           layer->outputs;
}

static Layer one_period(WorkKind kind, Layer layer)
{
    if (layer.keys) {
        layer.batch = MIN(layer.batch, 3);
        return layer;
    }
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

static Shape heads_shape(Layer layer, int length)
{
    return (Shape){.ndim = 4, .dims = {1, layer.batch, length, layer.inputs}};
}

/* Attention's are its values and its keys. For the gradient, which has as many queries as keys, the
 * output's gradient and the keys, which are the values too. */
static Shapes shapes_of(WorkKind kind, Layer layer)
{
    if (layer.keys)
        return (Shapes){heads_shape(layer, layer.keys), heads_shape(layer, layer.keys),
                        heads_shape(layer, layer.outputs)};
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

static void find_references(Case *c, WorkKind kind, Layer layer, Array *a, Array *b, Array *query,
                            Array **results)
{
    if (kind == WORK_ATTENTION) {
        results[0] = reference_attention(&(AttentionOperands){query, b, a, .mask = NULL});
    } else if (kind == WORK_ATTENTION_BACKWARD) {
        AttentionGradients gradients =
            reference_attention_backward(&(AttentionOperands){query, b, b, .mask = NULL}, a);
        results[0] = gradients.query;
        results[1] = gradients.key;
        results[2] = gradients.value;
    } else {
        results[0] = reference_of(kind, layer, a, b);
    }
    if (c->dtype == TYPE_INT8) { /* the sums are exact */
        results[0]->dtype = TYPE_FLOAT32;
        for (int64_t i = 0; i < results[0]->count; i++)
            results[0]->magnitudes[i] = 0;
    }
}

/* Only integers take the scale. */
static Status compute(const Operands *operands, Tensor a, Tensor scale, Tensor *results)
{
    const TuneWorkload *workload = operands->workload;
    PolyopConvOptions options = options_of(workload->layer);
    Shape shape = shapes_of(workload->kind, workload->layer).result;
    Tensor b = operands->b;
    if (operands->c.dtype == TYPE_INT8)
        return workload->kind == WORK_FORWARD
                   ? polyop_quantized_conv(a, scale, NULL, b, NULL, NULL, NULL, TYPE_FLOAT32,
                                           &options, NULL, results)
                   : polyop_quantized_matmul(a, scale, NULL, b, NULL, NULL, NULL, false,
                                             TYPE_FLOAT32, NULL, results);
    switch (workload->kind) {
    case WORK_FORWARD: return polyop_conv_forward(a, b, NULL, &options, results);
    case WORK_BACKWARD_DATA: return polyop_conv_backward_data(a, b, shape, &options, results);
    case WORK_BACKWARD_FILTER: return polyop_conv_backward_filter(a, b, shape, &options, results);
    case WORK_ATTENTION: return polyop_attention(operands->query, b, a, NULL, NULL, results);
    case WORK_ATTENTION_BACKWARD:
        return polyop_attention_backward(a, operands->query, b, b, NULL, NULL, results, results + 1,
                                         results + 2);
    default: return polyop_matmul(a, b, false, false, results);
    }
}

static void release_results(Tensor *results)
{
    for (int i = 0; i < MAX_RESULTS; i++)
        polyop_tensor_release(results[i]);
}

static Array *draw_operand(Case *c, Shape shape)
{
    return c->dtype == TYPE_INT8 ? draw_integers(c, TYPE_INT8, shape, INT8_MIN, INT8_MAX)
                                 : draw_signed(c, shape);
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
    Array *a = draw_operand(c, small.a);
    Array *b = draw_operand(c, small.b);
    Array *query = period.keys ? draw_operand(c, small.result) : NULL, *results[MAX_RESULTS] = {0};
    operands->a = upload_repeated(c, a, whole.a);
    operands->b = upload_repeated(c, b, whole.b);
    operands->query = query ? upload_repeated(c, query, whole.result) : NULL;
    find_references(c, kind, period, a, b, query, results);
    for (int i = 0; i < MAX_RESULTS && results[i]; i++)
        operands->expected[i] = repeated(results[i], whole.result);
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
        Tensor results[MAX_RESULTS] = {0};
        case_call(c, compute(operands, operands->a, NULL, results));
        release_results(results);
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
    bool is_integer = c->dtype == TYPE_INT8;
    Array *scalar = array_new(&c->arena, is_integer ? TYPE_FLOAT32 : c->dtype, (Shape){0});
    scalar->values[0] = factor;
    Tensor scale = case_upload(c, scalar), scaled = NULL, results[MAX_RESULTS] = {0};
    if (!is_integer)
        case_call(c, polyop_mul(operands->a, scale, &scaled));
    case_call(c, compute(operands, is_integer ? operands->a : scaled, scale, results));
    for (int which = 0; which < MAX_RESULTS && operands->expected[which]; which++) {
        Array *got = NULL;
        case_call(c, array_download(&c->arena, results[which], &got));
        for (int64_t i = 0; got && i < got->count; i++)
            got->values[i] /= factor;
        case_expect_array(c, "wrong result", got, operands->expected[which]);
    }
    polyop_tensor_release(scale);
    polyop_tensor_release(scaled);
    release_results(results);
    arena_release(&c->arena, keep);
    return succeeded(operands);
}

void operands_release(Operands *operands)
{
    polyop_tensor_release(operands->a);
    polyop_tensor_release(operands->b);
    polyop_tensor_release(operands->query);
    arena_release(&operands->c.arena, NULL);
}
