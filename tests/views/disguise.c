#include "disguise.h"

#include "support.h"

enum {
    MAX_OUTPUTS = 512
};

typedef struct {
    Tensor *slot, before, view;
    bool is_made;
    DataType dtype;
    Shape shape;
} Output;

static Output outputs[MAX_OUTPUTS];
static Tensor *pointers[MAX_OUTPUTS];
static int taken, handed_back, spoiled;
static bool is_disguised, is_recorded;
static PolyopRecording *recording;
static Case dice;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
Status __real_polyop_tensor_create(PolyopDevice *, DataType, Shape, const void *, Tensor *);
Status __wrap_polyop_tensor_create(PolyopDevice *, DataType, Shape, const void *, Tensor *);

/* Its axes lie in any order, forwards or backwards, with or without gaps. Half are dense. */
static Tensor random_view(DataType dtype, Shape shape)
{
    int order[POLYOP_MAX_DIMS];
    bool is_dense = draw_bool(&dice);
    for (int i = 0; i < shape.ndim; i++) {
        int other = is_dense || draw_bool(&dice) ? i : draw_int(&dice, 0, i);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
    int64_t strides[POLYOP_MAX_DIMS],
        extent = 1, start = draw_bool(&dice) ? 256 : draw_int(&dice, 0, 5), offset = start;
    for (int i = shape.ndim - 1; i >= 0; i--) {
        int64_t stride = extent + (is_dense ? 0 : draw_int(&dice, 0, 1)),
                length = shape.dims[order[i]];
        bool is_reversed = !is_dense && draw_int(&dice, 0, 3) == 0;
        strides[order[i]] = is_reversed ? -stride : stride;
        offset += is_reversed ? stride * (length - 1) : 0;
        extent = stride * length;
    }
    Tensor storage, view;
    assert_ok(__real_polyop_tensor_create(
        test_device(), dtype, (Shape){.ndim = 1, .dims = {start + extent + 1}}, NULL, &storage));
    assert_ok(polyop_view_strided(storage, shape, strides, offset, &view));
    return view;
}

Status __wrap_polyop_tensor_create(PolyopDevice *device, DataType dtype, Shape shape,
                                   const void *data, Tensor *tensor)
{
    if (!is_disguised || !data)
        return __real_polyop_tensor_create(device, dtype, shape, data, tensor);
    *tensor = random_view(dtype, shape);
    return polyop_tensor_write(*tensor, data, polyop_tensor_bytes(*tensor));
}
/* NOLINTEND(bugprone-reserved-identifier) */

void begin_plain_run(void)
{
    is_disguised = is_recorded = false;
    taken = handed_back = spoiled = 0;
}

void begin_disguised_run(uint64_t seed)
{
    begin_plain_run();
    is_disguised = true;
    dice.random_state = seed;
}

void begin_recorded_run(void)
{
    begin_plain_run();
    is_recorded = true;
}

void before_call(void)
{
    if (is_recorded)
        assert_ok(polyop_recording_begin(test_device(), &recording));
}

/* A second replay finds the first one's leavings in its memory. */
static Status end_and_replay(const char *function, Status status)
{
    bool works_in_place =
        strstr("polyop_optimizer_step polyop_optimizer_guided_step op_embedding_forward", function);
    bool replaces_state = strstr("op_sgd op_momentum op_adagrad op_adadelta op_rmsprop op_adam "
                                 "op_centered_rmsprop op_adamax op_batch_norm_forward",
                                 function);
    if (!status)
        status = polyop_recording_end(recording);
    for (int replay = 0; !status && replay < 2 - works_in_place; replay++) {
        assert_ok(polyop_recording_set_step_offset(recording, 0));
        status = polyop_recording_replay(recording);
        if (replay > 0 && replaces_state && status) /* the case has kept the old state */
            status = strstr(polyop_last_error(), "still held") ? STATUS_SUCCESS : status;
    }
    polyop_recording_release(recording);
    return status;
}

int disguised_output_count(void)
{
    return is_disguised ? taken : 0;
}

Tensor *disguised_output(Tensor *slot)
{
    if (!slot)
        return NULL;
    ck_assert_int_lt(taken, MAX_OUTPUTS);
    Output *output = &outputs[taken];
    spoiled += spoiled == taken && !output->is_made;
    DataType wrong = output->dtype == TYPE_INT8 ? TYPE_UINT8 : TYPE_INT8;
    DataType dtype = taken++ == spoiled ? wrong : output->dtype;
    output->slot = slot;
    output->before = *slot;
    output->view = is_disguised && output->is_made ? random_view(dtype, output->shape) : NULL;
    return output->view ? polyop_into(output->view) : slot;
}

Tensor **disguised_outputs(Tensor **slots, int count)
{
    static int used;
    if (!slots)
        return NULL;
    used = used + count > MAX_OUTPUTS ? 0 : used;
    for (int i = 0; i < count; i++)
        pointers[used++] = disguised_output(slots[i]);
    return &pointers[used - count];
}

bool was_rehearsal(Status status)
{
    if (!is_disguised || spoiled >= taken)
        return false;
    ck_assert_msg(status == STATUS_TYPE_MISMATCH, "a wrong type gave %d: %s", status,
                  polyop_last_error());
    for (; taken > handed_back; taken--) {
        Tensor view = outputs[taken - 1].view, unharmed;
        if (view)
            assert_ok(polyop_tensor_reshape(view, polyop_tensor_shape(view), &unharmed));
    }
    spoiled++;
    return true;
}

Status hand_back(const char *function, Status status)
{
    if (is_recorded)
        status = end_and_replay(function, status);
    for (; handed_back < taken; handed_back++) {
        Output *output = &outputs[handed_back];
        if (output->view) {
            *output->slot = output->view;
        } else if (!is_disguised) {
            output->is_made = *output->slot != output->before;
            output->dtype = polyop_tensor_dtype(output->is_made ? *output->slot : NULL);
            output->shape = polyop_tensor_shape(output->is_made ? *output->slot : NULL);
        }
    }
    return status;
}
