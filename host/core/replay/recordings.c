/* The public functions of recordings. */
#include "core/replay/replay.h"

#include "core/exec/checks.h"
#include "core/exec/operands.h"

#include <float.h>
#include <math.h>
#include <polyop/recording.h>
#include <stdlib.h>

static void abandon(Recording *recording)
{
    PolyopDevice *device = recording->device;
    mutex_lock(&device->lock);
    recording_give_up(recording);
    bool is_released = recording->is_released;
    mutex_unlock(&device->lock);
    if (is_released)
        recording_destroy(recording);
}

PolyopStatus polyop_recording_begin(PolyopDevice *device, PolyopRecording **recording)
{
    Call call = call_begin(__func__);
    call_needs_output(&call, "recording", recording);
    if (call_on_device(&call, device) && recording_of_thread(call.device))
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "this thread is recording on %s already; that must end first",
                  call.device->info.properties.selector);
    if (!call_ok(&call))
        return call_end(&call);
    Recording *created = malloc(sizeof *created);
    Segment *segment = created ? segment_create(&call.error) : NULL;
    if (segment) {
        *created = (Recording){.device = device_retain(call.device), .segment = segment};
        recording_enter(*recording = created, abandon);
    } else {
        error_out_of_host_memory(&call.error);
        free(created);
    }
    return call_end(&call);
}

static bool call_on_recording(Call *call, const Recording *recording)
{
    if (!recording)
        return call_fail(call, STATUS_UNINITIALIZED_OBJECT,
                         "recording is NULL; it must come from polyop_recording_begin");
    return call_on_device(call, recording->device);
}

static bool call_on_open(Call *call, const Recording *recording)
{
    if (call_on_recording(call, recording) &&
        (call->recording != recording || recording->models_running > 0))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "this thread is not making that recording; each end needs its own begin");
    return call_ok(call);
}

static Status end(const char *function, Recording *recording, const PlanEnds *ends)
{
    Call call = call_begin(function);
    if (!call_on_open(&call, recording))
        return call_end(&call);
    call.recording = NULL;
    recording->is_ending = true;
    /* Most of a function's commands touch its ports, and gain nothing from an arena; and functions
     * that take turns, as a forward and a backward pass do, would each hold one. */
    if (!recording_end(recording, ends, &(Observer){0}, &call.error) && ends)
        recording->replay->loose_until = INT64_MAX;
    recording->is_ending = false;
    return call_end(&call);
}

PolyopStatus polyop_recording_end(PolyopRecording *recording)
{
    return end(__func__, recording, NULL);
}

static bool check_ports(Call *call, const char *name, Tensor const *tensors, int count)
{
    if (count < 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s_len is %d; it must be 0 or more", name, count);
    check_array(call, name, tensors, count);
    for (int i = 0; i < count && call_ok(call); i++)
        if (tensors[i])
            check_device(call, name, tensors[i]);
        else
            call_fail(call, STATUS_UNINITIALIZED_OBJECT, "%s[%d] is NULL; it is required", name, i);
    return call_ok(call);
}

static void check_recorded_inputs(Call *call, Tensor const *inputs, int count)
{
    for (int i = 0; i < count && call_ok(call); i++) {
        Storage *storage = inputs[i]->storage;
        const Hold *hold = hold_find(call->recording, storage);
        bool is_own = inputs[i]->is_whole && !(hold && (hold->is_born || hold->is_written));
        for (int j = 0; is_own && j < i; j++)
            is_own = !storage->block || inputs[j]->storage->block != storage->block;
        if (!is_own && inputs[i]->count > 0)
            call_fail(
                call, STATUS_INVALID_ARGUMENT,
                "inputs[%d], %s, is a part of a storage, shares one, or was made or written in "
                "the recording; it must be none of these",
                i, shape_text(&inputs[i]->shape).text);
    }
}

/* A copy where it is an input, a view, or another output. */
static Tensor own_output(Call *call, Tensor tensor)
{
    if (tensor->count == 0 || output_claim(tensor))
        return polyop_tensor_retain(tensor);
    if (!call_input(call, "an output", tensor, TYPES_ALL))
        return NULL;
    Tensor copy = call_new_tensor(call, tensor->dtype, &tensor->shape);
    call_copy(call, span_of(copy), span_of(tensor));
    if (call_ok(call) && !output_claim(copy))
        call_fail(call, STATUS_INTERNAL_ERROR, "the copy of an output is no result");
    return copy;
}

PolyopStatus polyop_recording_end_function(PolyopRecording *recording, Tensor const *inputs,
                                           int inputs_len, Tensor const *outputs, int outputs_len)
{
    Call call = call_begin(__func__);
    Tensor *own = NULL;
    if (call_on_open(&call, recording) && check_ports(&call, "inputs", inputs, inputs_len) &&
        check_ports(&call, "outputs", outputs, outputs_len) &&
        !(own = calloc((size_t)outputs_len + 1, sizeof(Tensor))))
        error_out_of_host_memory(&call.error);
    check_recorded_inputs(&call, inputs, inputs_len);
    for (int i = 0; own && i < outputs_len && call_ok(&call); i++)
        own[i] = own_output(&call, outputs[i]);
    Status status = call_end(&call);
    if (!status)
        status = end(__func__, recording,
                     &(PlanEnds){recording, true, inputs, own, inputs_len, outputs_len});
    for (int i = 0; own && i < outputs_len; i++)
        if (own[i])
            tensor_unreference(own[i]);
    free(own);
    return status;
}

void polyop_recording_release(PolyopRecording *recording)
{
    if (!recording)
        return;
    PolyopDevice *device = recording->device;
    mutex_lock(&device->lock);
    recording->is_released = true;
    bool is_busy = recording->is_open && recording_of_thread(device) != recording;
    mutex_unlock(&device->lock);
    if (!is_busy)
        recording_destroy(recording);
}

static bool call_on_ended(Call *call, const Recording *recording)
{
    if (call_on_recording(call, recording) && (!recording->replay || recording->is_ending))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "the recording %s; polyop_recording_end must succeed first",
                  recording->is_open || recording->is_ending ? "has not ended" : "failed");
    return call_ok(call);
}

static bool call_to_play(Call *call, const Recording *recording, bool as_function)
{
    if (call_on_ended(call, recording) && (recording->replay->ports != NULL) != as_function)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "the recording is %s function; it must be given to %s", as_function ? "no" : "a",
                  as_function ? "polyop_recording_replay" : "polyop_recording_call");
    return call_ok(call) &&
           call_outside_recording(call, "recordings do not nest; record its calls instead");
}

PolyopStatus polyop_recording_replay(PolyopRecording *recording)
{
    Call call = call_begin(__func__);
    if (call_to_play(&call, recording, false))
        replay_play(&call, recording, NULL, NULL, NULL);
    return call_end(&call);
}

static void check_arguments(Call *call, const Replay *replay, Tensor const *inputs, int inputs_len,
                            Tensor *outputs, int outputs_len)
{
    if (inputs_len != replay->input_count || outputs_len != replay->port_count - inputs_len)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "inputs_len is %d and outputs_len %d; the function has %d and %d", inputs_len,
                  outputs_len, replay->input_count, replay->port_count - replay->input_count);
    if (is_given(outputs))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "outputs comes from polyop_into; it must be an array");
    check_array(call, "outputs", outputs, outputs_len);
    check_ports(call, "inputs", inputs, inputs_len);
    for (int i = 0; i < inputs_len && call_ok(call); i++) {
        const Port *port = &replay->ports[i];
        if (inputs[i]->dtype != port->dtype || !shape_same_dims(&inputs[i]->shape, &port->shape))
            call_fail(call,
                      inputs[i]->dtype != port->dtype ? STATUS_TYPE_MISMATCH
                                                      : STATUS_DIMENSIONS_MISMATCH,
                      "inputs[%d] is %s %s; it must be %s %s, as recorded", i,
                      polyop_dtype_name(inputs[i]->dtype), shape_text(&inputs[i]->shape).text,
                      polyop_dtype_name(port->dtype), shape_text(&port->shape).text);
    }
}

PolyopStatus polyop_recording_call(PolyopRecording *recording, Tensor const *inputs, int inputs_len,
                                   Tensor *outputs, int outputs_len)
{
    Call call = call_begin(__func__);
    if (call_to_play(&call, recording, true))
        check_arguments(&call, recording->replay, inputs, inputs_len, outputs, outputs_len);
    Status status = call_end(&call);
    return status ? status : plan_play(__func__, recording, inputs, outputs, NULL);
}

PolyopStatus polyop_recording_set_step_offset(PolyopRecording *recording, int64_t offset)
{
    Call call = call_begin(__func__);
    if (call_on_ended(&call, recording) &&
        check_between(&call, "offset", (double)offset, 0, INFINITY)) {
        recording->replay->step_offset = offset;
        recording->replay->plays_at_offset = recording->replay->plays;
    }
    return call_end(&call);
}

PolyopStatus polyop_recording_set_seed_offset(PolyopRecording *recording, int64_t offset)
{
    Call call = call_begin(__func__);
    if (call_on_ended(&call, recording))
        recording->replay->seed_offset = offset;
    return call_end(&call);
}

PolyopStatus polyop_recording_set_rate_scale(PolyopRecording *recording, double scale)
{
    Call call = call_begin(__func__);
    if (call_on_ended(&call, recording) && check_between(&call, "scale", scale, 0, DBL_MAX))
        recording->replay->rate_scale = scale;
    return call_end(&call);
}
