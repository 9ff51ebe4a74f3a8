/* Permuting, slicing, broadcasting and splitting: as views, and as copies of those. */
#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "kernels/elements.h"

#include <inttypes.h>
#include <polyop/rearrange.h>
#include <polyop/view.h>

/* Of the input's storage. */
typedef struct {
    Shape shape;
    Placement place;
} View;

static Status end_with_view(Call *call, Tensor input, View view, Tensor *result)
{
    if (call_needs_output(call, "view", result))
        call_hand_over(call, result, tensor_view(input, &view.shape, &view.place, &call->error));
    return call_end(call);
}

/* The copy of a view, from operand 1 to operand 0. */
typedef struct {
    Walk walk;
    Span target, source;
} Copy;

static Copy plan_copy(Call *call, Tensor input, const View *view, Tensor *output, ViewWriter writer)
{
    if (!call_ok(call))
        return (Copy){0};
    Operand target = call_view_output(call, "output", output, input->dtype, &view->shape, writer);
    const Block *block = input->storage->block; /* which taking the output may have changed */
    Span all = block ? span_in_block(block, input->dtype, 0) : (Span){.dtype = input->dtype};
    Operand source = operand_in_span(all, &view->shape, view->place);
    Copy copy = {{.shape = view->shape}, span_as_bits(target.span), span_as_bits(source.span)};
    walk_follow(&copy.walk, 0, &target);
    walk_follow(&copy.walk, 1, &source);
    return copy;
}

static Status end_with_copy(Call *call, Tensor input, View view, Tensor *output)
{
    Copy copy = plan_copy(call, input, &view, output, (ViewWriter){0});
    move_elements(call, &copy.walk, copy.target, copy.source);
    return call_end(call);
}

static View permuted(Call *call, Tensor input, const int *axes, int axes_len, Layout layout)
{
    View view = {0};
    if (!call_view_input(call, "input", input, TYPES_ALL))
        return view;
    if (axes_len != input->shape.ndim)
        call_fail(call, STATUS_INVALID_ARGUMENT, "axes_len is %d; it must be %d, input's rank",
                  axes_len, input->shape.ndim);
    if (check_array(call, "axes", axes, axes_len))
        check_axes(call, "axes_len", axes, axes_len, input->shape.ndim);
    view = (View){{.ndim = input->shape.ndim, .layout = layout}, {.offset = input->place.offset}};
    for (int i = 0; i < view.shape.ndim && call_ok(call); i++) {
        int axis = check_real_axis(call, "input", input, axes[i]);
        view.shape.dims[i] = input->shape.dims[axis];
        view.place.strides[i] = input->place.strides[axis];
    }
    if (call_ok(call))
        shape_validate(&view.shape, &call->error);
    return view;
}

static void slice_axis(View *view, int axis, int64_t start, int64_t end, int64_t step)
{
    int64_t length = view->shape.dims[axis], lowest = step > 0 ? 0 : -1;
    step = clamp(step, -MAX_ELEMENTS, MAX_ELEMENTS);
    start = clamp(start < 0 ? start + length : start, lowest, length + lowest);
    end = clamp(end < 0 ? end + length : end, lowest, length + lowest);
    int64_t distance = step > 0 ? end - start : start - end;
    view->shape.dims[axis] = ceil_div(MAX(distance, 0), step > 0 ? step : -step);
    view->place.offset += start * view->place.strides[axis];
    view->place.strides[axis] *= step;
}

static View sliced(Call *call, Tensor input, const int *axes, int axes_len, const int64_t *starts,
                   const int64_t *ends, const int64_t *steps)
{
    if (!call_view_input(call, "input", input, TYPES_ALL) ||
        !check_between(call, "axes_len", axes_len, 0, input->shape.ndim) ||
        !check_array(call, "starts", starts, axes_len) ||
        !check_array(call, "ends", ends, axes_len))
        return (View){0};
    if (axes)
        check_axes(call, "axes_len", axes, axes_len, input->shape.ndim);
    View view = {input->shape, input->place};
    for (int i = 0; i < axes_len && call_ok(call); i++) {
        int64_t step = steps ? steps[i] : 1;
        if (step == 0)
            call_fail(call, STATUS_INVALID_ARGUMENT, "steps[%d] is 0; it must not be", i);
        else
            slice_axis(&view, check_real_axis(call, "input", input, axes ? axes[i] : i), starts[i],
                       ends[i], step);
    }
    return view;
}

static View repeated(Call *call, Tensor input, Shape shape)
{
    View view = {0};
    if (call_view_input(call, "input", input, TYPES_ALL) && !shape_validate(&shape, &call->error) &&
        check_broadcast(call, "input", &input->shape, "shape", &shape, &view.shape)) {
        view.shape.layout = shape.layout;
        view.place = placement_broadcast(&input->place, &input->shape, &view.shape);
    }
    return view;
}

Status polyop_view_permute(Tensor input, const int *axes, int axes_len, Layout layout, Tensor *view)
{
    Call call = call_begin(__func__);
    return end_with_view(&call, input, permuted(&call, input, axes, axes_len, layout), view);
}

Status polyop_permute(Tensor input, const int *axes, int axes_len, Layout layout, Tensor *output)
{
    Call call = call_begin(__func__);
    return end_with_copy(&call, input, permuted(&call, input, axes, axes_len, layout), output);
}

Status polyop_view_slice(Tensor input, const int *axes, int axes_len, const int64_t *starts,
                         const int64_t *ends, const int64_t *steps, Tensor *view)
{
    Call call = call_begin(__func__);
    return end_with_view(&call, input, sliced(&call, input, axes, axes_len, starts, ends, steps),
                         view);
}

Status polyop_slice(Tensor input, const int *axes, int axes_len, const int64_t *starts,
                    const int64_t *ends, const int64_t *steps, Tensor *output)
{
    Call call = call_begin(__func__);
    return end_with_copy(&call, input, sliced(&call, input, axes, axes_len, starts, ends, steps),
                         output);
}

Status polyop_view_broadcast(Tensor input, Shape shape, Tensor *view)
{
    Call call = call_begin(__func__);
    return end_with_view(&call, input, repeated(&call, input, shape), view);
}

Status polyop_broadcast(Tensor input, Shape shape, Tensor *output)
{
    Call call = call_begin(__func__);
    View view = repeated(&call, input, shape);
    Copy copy = plan_copy(&call, input, &view, output, ELEMENTWISE_WRITER);
    WalkPlan plan = walk_plan_runs(&call, TYPE_FLOAT32, &copy.walk);
    launch_repeat_elements(
        &call, TYPE_FLOAT32, plan.work,
        &(RepeatElementsArgs){WALK_ARGUMENTS(plan), .source = copy.source, .target = copy.target});
    return call_end(&call);
}

Status polyop_view_split(Tensor input, int axis, const int64_t *sizes, int sizes_len, Tensor *views)
{
    Call call = call_begin(__func__);
    if (!call_view_input(&call, "input", input, TYPES_ALL) ||
        !check_between(&call, "sizes_len", sizes_len, 1, MAX_ELEMENTS) ||
        !check_array(&call, "sizes", sizes, sizes_len) || !call_needs_output(&call, "views", views))
        return call_end(&call);
    if (is_given(views))
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "views comes from polyop_into; it must be an array");
    axis = check_real_axis(&call, "input", input, axis);
    int64_t start = 0, length = input->shape.dims[axis];
    for (int i = 0; i < sizes_len && call_ok(&call); i++) {
        if (sizes[i] < 0 || sizes[i] > length - start ||
            (i == sizes_len - 1 && start + sizes[i] != length)) {
            call_fail(&call, STATUS_DIMENSIONS_MISMATCH,
                      "sizes[%d] is %" PRId64 ", after %" PRId64
                      " in all; the sizes must be 0 or more, and add up to axis %d of %s",
                      i, sizes[i], start, axis, shape_text(&input->shape).text);
            break;
        }
        View view = {input->shape, input->place};
        slice_axis(&view, axis, start, start + sizes[i], 1);
        call_hand_over(&call, &views[i], tensor_view(input, &view.shape, &view.place, &call.error));
        start += sizes[i];
    }
    return call_end(&call);
}

static bool check_inside(Call *call, const View *view, int64_t count)
{
    bool is_inside = view->place.offset >= 0 && view->place.offset < count;
    for (int i = 0; i < view->shape.ndim; i++)
        is_inside &= view->place.strides[i] > -count && view->place.strides[i] < count;
    Reach reach = is_inside ? placement_reach(&view->place, &view->shape) : (Reach){-1, 0};
    if (reach.lowest < 0 || reach.highest >= count)
        call_fail(call, STATUS_OUT_OF_RANGE,
                  "shape is %s and offset %" PRId64
                  "; with the strides, they must stay inside the storage's %" PRId64 " elements",
                  shape_text(&view->shape).text, view->place.offset, count);
    return call_ok(call);
}

static Status view_strided(const char *function, Tensor input, DataType dtype, Shape shape,
                           const int64_t *strides, int64_t offset, Tensor *view)
{
    Call call = call_begin(function);
    View wanted = {.shape = shape};
    if (call_view_input(&call, "input", input, TYPES_ALL) && check_is_dtype(&call, dtype) &&
        !shape_validate(&shape, &call.error) &&
        check_array(&call, "strides", strides, shape.ndim) && shape_count(&shape) > 0) {
        wanted.place.offset = offset;
        for (int i = 0; i < shape.ndim; i++)
            wanted.place.strides[i] = shape.dims[i] == 1 ? 0 : strides[i];
        int64_t count = storage_count_as(input->storage, dtype);
        if (count > MAX_ELEMENTS)
            call_fail(&call, STATUS_NOT_SUPPORTED,
                      "the storage has %" PRId64 " elements of %s; the limit is %d", count,
                      polyop_dtype_name(dtype), MAX_ELEMENTS);
        check_inside(&call, &wanted, count);
    }
    if (call_ok(&call) && call_needs_output(&call, "view", view))
        call_hand_over(&call, view,
                       tensor_view_as(input, dtype, &shape, &wanted.place, &call.error));
    return call_end(&call);
}

Status polyop_view_strided(Tensor input, Shape shape, const int64_t *strides, int64_t offset,
                           Tensor *view)
{
    return view_strided(__func__, input, polyop_tensor_dtype(input), shape, strides, offset, view);
}

Status polyop_view_bits(Tensor input, DataType dtype, Shape shape, const int64_t *strides,
                        int64_t offset, Tensor *view)
{
    return view_strided(__func__, input, dtype, shape, strides, offset, view);
}
