#include "scenario.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        Status failure = (call);                                                                   \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)

Operands operands_create(PolyopDevice *device, Extents e, bool with_values)
{
    const Shape shapes[OPERAND_COUNT] = {
        [IMAGE] = {.ndim = 4, .dims = {e.batch, e.channels, e.height, e.width}},
        [FILTER] = {.ndim = 4, .dims = {e.outputs, e.channels, 3, 3}},
        [SCALE] = {.ndim = 1, .dims = {e.channels}},
        [ROWS] = {.ndim = 2, .dims = {e.batch, e.channels}},
        [WEIGHT] = {.ndim = 2, .dims = {e.outputs, e.channels}},
        [LABELS] = {.ndim = 1, .dims = {e.batch}},
        [SEQUENCE] = {.ndim = 3, .dims = {e.height, e.batch, e.channels}},
        [GATES_IH] = {.ndim = 3, .dims = {4, e.outputs, e.channels}},
        [GATES_HH] = {.ndim = 3, .dims = {4, e.outputs, e.outputs}},
    };
    Operands operands = {.device = device};
    for (int i = 0; i < OPERAND_COUNT; i++) {
        DataType dtype = i == LABELS ? TYPE_INT64 : TYPE_FLOAT32;
        if (with_values && i != LABELS)
            operands.tensors[i] =
                make_tensor(device, dtype, shapes[i], VALUES(0.5, -1, 0.25, 2, -0.75, 1.5, 1));
        else
            assert_ok(polyop_tensor_create(device, dtype, shapes[i], NULL, &operands.tensors[i]));
    }
    return operands;
}

/* Large enough for a buffer of its own, and to be mapped rather than staged. */
static Status transfers(const Operands *operands, Tensor *result)
{
    static float values[80000] = {1, 2, 3}, back[LENGTH(values)];
    const Shape shape = {.ndim = 1, .dims = {LENGTH(values)}};
    Tensor first, second, view;
    TRY(polyop_tensor_create(operands->device, TYPE_FLOAT32, shape, values, &first));
    TRY(polyop_tensor_create(operands->device, TYPE_FLOAT32, shape, NULL, &second));
    TRY(polyop_tensor_copy(first, second));
    TRY(polyop_tensor_read(second, back, sizeof back));
    TRY(polyop_tensor_reshape(first, (Shape){.ndim = 2, .dims = {2, -1}}, &view));
    TRY(polyop_tensor_write(view, back, sizeof back));
    return polyop_tensor_to_device(first, operands->device, result);
}

static Status element_wise(const Operands *operands, Tensor *result)
{
    Tensor sum, moved;
    TRY(polyop_add(operands->tensors[ROWS], operands->tensors[SCALE], &sum));
    TRY(polyop_permute(sum, (const int[]){1, 0}, 2, LAYOUT_CHANNELS_FIRST, &moved));
    return op_relu_forward(moved, result);
}

static Status reductions(const Operands *operands, Tensor *result)
{
    Tensor sum, normal;
    TRY(polyop_sum(operands->tensors[IMAGE], (const int[]){0, 2}, 2, false, &sum));
    TRY(op_layer_norm_forward(sum, NULL, NULL, 1e-5, 1, &normal, NULL, NULL));
    return op_softmax_forward(normal, 1, result);
}

static Status products(const Operands *operands, Tensor *result)
{
    const Tensor *t = operands->tensors;
    Tensor y, grad_in;
    TRY(polyop_linear_forward(t[ROWS], t[WEIGHT], NULL, &y));
    return polyop_linear_backward(y, t[ROWS], t[WEIGHT], result, NULL, &grad_in);
}

static Status convolution(const Operands *operands, Tensor *result)
{
    const Tensor *t = operands->tensors;
    static const int ones[] = {1, 1};
    Tensor y;
    TRY(op_conv2d_forward(t[IMAGE], t[FILTER], ones, 2, ones, 2, ones, 2, 1, &y));
    return op_conv2d_backward_filter(y, t[IMAGE], ones, 2, ones, 2, ones, 2, 1, result);
}

static Status pooling(const Operands *operands, Tensor *result)
{
    return op_adaptive_pool2d_forward(operands->tensors[IMAGE], "max", (const int[]){2, 2}, result);
}

static Status normalization(const Operands *operands, Tensor *result)
{
    const Tensor *t = operands->tensors;
    return op_instance_norm_forward(t[IMAGE], 1, t[SCALE], t[SCALE], 1e-5, result);
}

/* The forward call leaves a note with a snapshot, which the backward call uses up. */
static Status embedding(const Operands *operands, Tensor *result)
{
    Tensor weight = operands->tensors[WEIGHT], rows;
    TRY(op_embedding_forward(operands->tensors[LABELS], &weight, -1, -1, true, &rows));
    return op_embedding_backward(rows, &weight, result, NULL);
}

static Status recurrence(const Operands *operands, Tensor *result)
{
    const Tensor *t = operands->tensors;
    return op_lstm_forward(t[SEQUENCE], NULL, &t[GATES_IH], NULL, &t[GATES_HH], NULL, 1, false, 0,
                           "tanh", "sigmoid", NULL, false, result, NULL);
}

static Status optimizer(const Operands *operands, Tensor *result)
{
    PolyopOptimizerOptions options = {.struct_size = sizeof options};
    TRY(polyop_optimizer_defaults(POLYOP_OPTIMIZER_SGD, &options));
    Tensor gradient;
    *result = operands->tensors[WEIGHT];
    TRY(polyop_tensor_to_device(*result, operands->device, &gradient));
    return polyop_optimizer_step(*result, gradient, NULL, 0, 1, &options);
}

/* It checks its labels on the device, so it has a fault record to read. */
static Status loss(const Operands *operands, Tensor *result)
{
    return op_nll_loss_forward(operands->tensors[ROWS], operands->tensors[LABELS], NULL, -100,
                               "none", result);
}

static Status batch(const Operands *operands, Tensor *result)
{
    TRY(polyop_batch_begin(operands->device));
    Status enqueued = loss(operands, result), ended = polyop_batch_end(operands->device);
    return enqueued ? enqueued : ended;
}

static Status event(const Operands *operands, Tensor *result)
{
    TRY(polyop_batch_begin(operands->device));
    PolyopEvent *submitted = NULL;
    Status enqueued = loss(operands, result);
    Status ended = polyop_batch_submit(operands->device, &submitted);
    if (!ended)
        ended = polyop_event_wait(submitted, INFINITY, NULL);
    polyop_event_release(submitted);
    return enqueued ? enqueued : ended;
}

static Status stream(const Operands *operands, Tensor *result)
{
    PolyopStream *own;
    PolyopEvent *marked = NULL;
    TRY(polyop_stream_create(operands->device, &own));
    Status statuses[5] = {polyop_stream_enter(own)};
    statuses[1] = loss(operands, result);
    statuses[2] = polyop_stream_mark(own, &marked);
    statuses[3] = polyop_stream_leave(own);
    statuses[4] = polyop_stream_finish(own);
    polyop_event_release(marked);
    polyop_stream_release(own);
    for (int i = 0; i < LENGTH(statuses); i++)
        TRY(statuses[i]);
    return STATUS_SUCCESS;
}

/* It has constants, a packed filter, a seed, a fault record and a result. */
static Status record_and_replay(const Operands *operands, PolyopRecording *recording,
                                Tensor *result)
{
    Tensor gradient, losses;
    TRY(convolution(operands, &gradient));
    TRY(loss(operands, &losses));
    TRY(op_dropout_forward(gradient, 0.5, -1, 1, true, result, NULL));
    polyop_tensor_release(gradient);
    TRY(polyop_recording_end(recording));
    TRY(polyop_recording_replay(recording));
    return polyop_recording_replay(recording);
}

static Status replay(const Operands *operands, Tensor *result)
{
    PolyopRecording *recording;
    TRY(polyop_recording_begin(operands->device, &recording));
    Status status = record_and_replay(operands, recording, result);
    polyop_recording_release(recording);
    return status;
}

const Step scenario[] = {
    {"transfers", transfers, false},
    {"element-wise", element_wise, false},
    {"reductions", reductions, false},
    {"products", products, false},
    {"convolution", convolution, false},
    {"pooling", pooling, false},
    {"normalization", normalization, false},
    {"embedding", embedding, false},
    {"recurrence", recurrence, false},
    {"optimizer", optimizer, true},
    {"loss", loss, false},
    {"batch", batch, false},
    {"event", event, false},
    {"stream", stream, false},
    {"replay", replay, false},
    {NULL, NULL, false},
};

const Step *step_named(const char *name)
{
    const Step *step = scenario;
    while (step->name && strcmp(step->name, name) != 0)
        step++;
    ck_assert_ptr_nonnull(step->name);
    return step;
}
