#include "private/ascend.h"

#include "base/numbers.h"
#include "core/device/last_error.h"
#include "core/exec/walk.h"
#include "kernels/hfloat32.h"
#include "ops/conv/conv_tbc.h"

#include <inttypes.h>

static Span span_at(Address address, DataType dtype, size_t bytes)
{
    Span span = span_of(address.memory);
    return (Span){{span.range.buffer, span.range.offset + address.offset, bytes}, dtype};
}

static Status upload(const char *function, Address to, const void *from, size_t bytes)
{
    Call call = call_begin(function);
    if (call_on_device(&call, to.memory->device))
        call_upload(&call, span_at(to, TYPE_UINT8, bytes), from);
    return call_end(&call);
}

static Status download(const char *function, void *to, Address from, size_t bytes)
{
    Call call = call_begin(function);
    if (call_on_device(&call, from.memory->device) &&
        device_finish(call.device, &call.error) == STATUS_SUCCESS)
        call.device->backend->read(call.device->driver, span_at(from, TYPE_UINT8, bytes).range, to,
                                   &call.error);
    return call_end(&call);
}

static Status copy(const char *function, Address to, Address from, size_t bytes)
{
    Call call = call_begin(function);
    if (!call_on_device(&call, to.memory->device))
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

/* A view as kernels take it: a binding, which starts aligned, and where its first element is in it.
 */
typedef struct {
    Span span;
    int64_t first;
    bool is_dense;
} BoundView;

static BoundView bind_view(Call *call, const View *view)
{
    BoundView bound = {.span.dtype = view->dtype, .is_dense = true};
    if (shape_count(&view->shape) == 0)
        return bound;
    int64_t size = (int64_t)polyop_dtype_size(view->dtype),
            lowest = (int64_t)view->start.offset / size, highest = lowest;
    for (int i = 0; i < view->shape.ndim; i++) {
        int64_t reach = (view->shape.dims[i] - 1) * view->strides[i];
        *(reach < 0 ? &lowest : &highest) += reach;
        bound.is_dense &= view->shape.dims[i] == 1 ||
                          view->strides[i] == shape_product(&view->shape, i + 1, view->shape.ndim);
    }
    lowest -= lowest % (BACKEND_ALIGNMENT / size);
    if (highest - lowest >= MAX_ELEMENTS)
        call_fail(call, STATUS_NOT_SUPPORTED, "a view spans %" PRId64 " elements; the limit is %d",
                  highest - lowest + 1, MAX_ELEMENTS);
    bound.first = (int64_t)view->start.offset / size - lowest;
    bound.is_dense &= bound.first == 0;
    bound.span = span_at((Address){view->start.memory, (size_t)(lowest * size)}, view->dtype,
                         (size_t)((highest - lowest + 1) * size));
    return bound;
}

/* One operand follows the view, and the other is dense. */
static Walk walk_through(const View *view, const BoundView *bound, int operand)
{
    Walk walk = walk_over(&view->shape);
    walk_broadcast(&walk, 1, &view->shape);
    for (int i = 0; i < view->shape.ndim; i++)
        walk.strides[operand][i] = view->strides[i];
    walk.offsets[operand] = bound->first;
    return walk;
}

static Span dense_operand(Call *call, const View *view, OperandRounding rounding)
{
    BoundView bound = bind_view(call, view);
    if (bound.is_dense && rounding == ROUND_NOT)
        return bound.span;
    int64_t count = shape_count(&view->shape);
    Span dense =
        call_scratch(call, rounding == ROUND_TO_FLOAT16 ? TYPE_FLOAT16 : view->dtype, count);
    Walk walk = walk_through(view, &bound, 1);
    walk_copy(call, &walk, dense, bound.span, 1);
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
    if (!call_on_device(&call, device) ||
        !tbc_plan(&call, "self", &job->input.shape, &job->weight.shape, &job->bias.shape, job->pad,
                  &plan))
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
    BoundView output = bind_view(&call, &job->output);
    bool in_place = output.is_dense && !overlap(output.span, input) &&
                    !overlap(output.span, weight) && !overlap(output.span, bias);
    Span result =
        in_place ? output.span : call_scratch(&call, job->output.dtype, shape_count(&plan.output));
    conv_forward(&call, &plan.convolution, input, weight, (ConvEpilogue){.bias = bias}, result);
    if (!in_place) {
        Walk walk = walk_through(&job->output, &output, 0);
        walk_copy(&call, &walk, output.span, result, 1);
    }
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
