#include "private/ascend.h"

#include "base/numbers.h"
#include "core/device/last_error.h"
#include "core/exec/walk.h"
#include "kernels/hfloat32.h"
#include "ops/conv/conv_tbc.h"

#include <inttypes.h>
#include <string.h>

static Span span_at(Address address, DataType dtype, size_t bytes)
{
    Span span = span_of(address.memory);
    return (Span){{span.range.buffer, span.range.offset + address.offset, bytes}, dtype};
}

static bool call_at(Call *call, PolyopDevice *device)
{
    return call_on_device(call, device) &&
           call_outside_recording(call, "it works on addresses, not on tensors");
}

static Status upload(const char *function, Address to, const void *from, size_t bytes)
{
    Call call = call_begin(function);
    if (call_at(&call, to.memory->device))
        call_upload(&call, span_at(to, TYPE_UINT8, bytes), from);
    return call_end(&call);
}

static Status download(const char *function, void *to, Address from, size_t bytes)
{
    Call call = call_begin(function);
    if (call_at(&call, from.memory->device) &&
        device_finish(call.device, &call.error) == STATUS_SUCCESS)
        call.device->backend->read(call.device->driver, span_at(from, TYPE_UINT8, bytes).range, to,
                                   &call.error);
    return call_end(&call);
}

static Status copy(const char *function, Address to, Address from, size_t bytes)
{
    Call call = call_begin(function);
    if (!call_at(&call, to.memory->device))
        return call_end(&call);
    Span source = span_at(from, TYPE_UINT8, bytes);
    if (to.memory == from.memory &&
        MAX(to.offset, from.offset) - MIN(to.offset, from.offset) < bytes) {
        Span between =
            call_scratch(&call, TYPE_UINT8, (int64_t)bytes); /* drivers refuse an overlap */
        call_copy(&call, between, source);
        source = between;
    }
    call_copy(&call, span_at(to, TYPE_UINT8, bytes), source);
    return call_end(&call);
}

static Operand bind_view(Call *call, const View *view)
{
    size_t size = polyop_dtype_size(view->dtype);
    Placement place = {.offset = (int64_t)(view->start.offset / size)};
    memcpy(place.strides, view->strides, sizeof place.strides);
    Span memory = view->start.memory ? span_of(view->start.memory) : (Span){0};
    Operand bound = operand_in_span((Span){memory.range, view->dtype}, &view->shape, place);
    if (span_count(bound.span) > MAX_ELEMENTS)
        call_fail(call, STATUS_NOT_SUPPORTED, "a view spans %" PRId64 " elements; the limit is %d",
                  span_count(bound.span), MAX_ELEMENTS);
    return bound;
}

static bool is_bindable(const Operand *view)
{
    return !view->is_placed ||
           (view->place.offset == 0 && placement_is_dense(&view->place, view->shape));
}

static void convert_view(Call *call, Operand target, Operand source)
{
    Walk walk = {.shape = *target.shape};
    walk_follow(&walk, 0, &target);
    walk_follow(&walk, 1, &source);
    walk_copy(call, &walk, target.span, source.span, 1);
}

static Span dense_operand(Call *call, const View *view, OperandRounding rounding)
{
    Operand bound = bind_view(call, view);
    if (is_bindable(&bound) && rounding == ROUND_NOT)
        return bound.span;
    int64_t count = shape_count(&view->shape);
    Span dense =
        call_scratch(call, rounding == ROUND_TO_FLOAT16 ? TYPE_FLOAT16 : view->dtype, count);
    convert_view(call, (Operand){dense, .shape = &view->shape}, bound);
    if (rounding == ROUND_TO_HFLOAT32)
        launch_round_to_hfloat32(
            call, TYPE_FLOAT32, work_items(ceil_div(count, 4)),
            &(RoundToHfloat32Args){.bits = {dense.range, TYPE_UINT32}, .count = count});
    return dense;
}

static bool overlap(Span a, Span b)
{
    return a.range.buffer == b.range.buffer && a.range.offset < b.range.offset + b.range.bytes &&
           b.range.offset < a.range.offset + a.range.bytes;
}

static Status conv_tbc(const char *function, PolyopDevice *device, const TbcJob *job,
                       Workspace *workspace)
{
    Call call = call_begin(function);
    call.workspace = workspace;
    call.detached = true;
    TbcPlan plan;
    if (!call_at(&call, device) || !tbc_plan(&call, "self", &job->input.shape, &job->weight.shape,
                                             &job->bias.shape, job->pad, &plan))
        return call_end(&call);
    if (!shape_same_dims(&job->output.shape, &plan.output)) {
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "output is %s; it must be %s, which is [T + 2 pad - K + 1, B, Cout]",
                  shape_text(&job->output.shape).text, shape_text(&plan.output).text);
        return call_end(&call);
    }
    Span input = dense_operand(&call, &job->input, job->rounding),
         weight = dense_operand(&call, &job->weight, job->rounding);
    Span bias = dense_operand(&call, &job->bias, ROUND_NOT);
    Operand output = bind_view(&call, &job->output);
    bool in_place = is_bindable(&output) && !overlap(output.span, input) &&
                    !overlap(output.span, weight) && !overlap(output.span, bias);
    Span result =
        in_place ? output.span : call_scratch(&call, job->output.dtype, shape_count(&plan.output));
    conv_forward(&call, &plan.convolution, input, weight, (ConvEpilogue){.bias = bias}, result);
    if (!in_place)
        convert_view(&call, output, (Operand){result, .shape = output.shape});
    return call_end(&call);
}

static Status plan_conv_tbc(const char *function, PolyopDevice *device, const TbcJob *job,
                            size_t *workspace_bytes)
{
    Workspace workspace = {.measuring = true};
    Status status = conv_tbc(function, device, job, &workspace);
    *workspace_bytes =
        workspace.peak ? workspace.peak + BACKEND_ALIGNMENT : 0; /* room to align it */
    return status;
}

static Status run_conv_tbc(const char *function, PolyopDevice *device, const TbcJob *job,
                           Address start, size_t workspace_bytes)
{
    Workspace workspace = {0};
    if (workspace_bytes > 0) {
        start.offset = (size_t)round_up((int64_t)start.offset, BACKEND_ALIGNMENT);
        workspace.range = span_at(start, TYPE_UINT8, workspace_bytes - BACKEND_ALIGNMENT).range;
    }
    return conv_tbc(function, device, job, &workspace);
}

const AscendInterface *polyop_ascend_interface(int version)
{
    static const AscendInterface functions = {
        .upload = upload,
        .download = download,
        .copy = copy,
        .finish = finish_as,
        .report = report_failure,
        .plan_conv_tbc = plan_conv_tbc,
        .run_conv_tbc = run_conv_tbc,
    };
    return version == PRIVATE_INTERFACE_VERSION ? &functions : NULL;
}
