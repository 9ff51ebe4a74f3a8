/* Joining tensors, and following indices. */
#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "engines/elementwise/indices.h"
#include "kernels/elements.h"
#include "kernels/move.h"

#include <inttypes.h>
#include <polyop/rearrange.h>
#include <stdio.h>

static bool plan_concat(Call *call, const Tensor *inputs, int count, int *axis, Shape *shape)
{
    if (count < 1)
        return call_fail(call, STATUS_INVALID_ARGUMENT, "inputs_len is %d; it must be 1 or more",
                         count);
    if (!check_array(call, "inputs", inputs, count) ||
        !call_view_input(call, "inputs[0]", inputs[0], TYPES_ALL))
        return false;
    *axis = check_real_axis(call, "inputs[0]", inputs[0], *axis);
    *shape = inputs[0]->shape;
    for (int i = 1; i < count && call_ok(call); i++) {
        char name[24];
        snprintf(name, sizeof name, "inputs[%d]", i);
        if (!call_view_input(call, name, inputs[i], TYPES_ALL))
            return false;
        Shape expected = *shape;
        expected.dims[*axis] = inputs[i]->shape.dims[*axis];
        check_same_type(call, name, inputs[i], "inputs[0]", inputs[0]);
        check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, name, inputs[i],
                         "inputs[0] off the axis", &expected);
        shape->dims[*axis] += expected.dims[*axis];
    }
    return call_ok(call);
}

Status polyop_concat(const Tensor *inputs, int inputs_len, int axis, Tensor *output)
{
    Call call = call_begin(__func__);
    Shape shape = {0};
    if (!plan_concat(&call, inputs, inputs_len, &axis, &shape))
        return call_end(&call);
    Operand result =
        call_view_output(&call, "output", output, inputs[0]->dtype, &shape, (ViewWriter){0});
    if (!call_ok(&call))
        return call_end(&call);
    Walk walk = {.shape = shape};
    walk_follow(&walk, 0, &result);
    for (int i = 0; i < inputs_len; i++) {
        Operand part = operand_in_place(inputs[i]);
        walk.shape = *part.shape;
        walk_follow(&walk, 1, &part);
        move_elements(&call, &walk, result.span, part.span);
        walk.offsets[0] += walk.shape.dims[axis] * walk.strides[0][axis];
    }
    return call_end(&call);
}

static Span indices_along(Call *call, Tensor indices, int64_t length)
{
    DataCheck check =
        call_check_data(call, "indices", indices->dtype,
                        "it must be %" PRId64 " or more and below %" PRId64, -length, length);
    return checked_signed_indices(call, indices, length, check);
}

static bool plan_gather(Call *call, Tensor input, Tensor indices, int *axis, Shape *shape)
{
    if (!call_input(call, "input", input, TYPES_ALL) ||
        !call_input(call, "indices", indices, TYPES_INTEGER))
        return false;
    *axis = check_real_axis(call, "input", input, *axis);
    if (!check_rank(call, STATUS_INVALID_ARGUMENT, "indices", indices, 0,
                    POLYOP_MAX_DIMS + 1 - input->shape.ndim))
        return false;
    for (int i = 0; i < input->shape.ndim; i++) {
        for (int j = 0; i == *axis && j < indices->shape.ndim; j++)
            shape->dims[shape->ndim++] = indices->shape.dims[j];
        if (i != *axis)
            shape->dims[shape->ndim++] = input->shape.dims[i];
    }
    if (shape->ndim == input->shape.ndim)
        shape->layout = input->shape.layout;
    return true;
}

Status polyop_gather(Tensor input, Tensor indices, int axis, Tensor *output)
{
    Call call = call_begin(__func__);
    Shape shape = {0};
    if (!plan_gather(&call, input, indices, &axis, &shape))
        return call_end(&call);
    Span result = call_output(&call, "output", output, input->dtype, shape);
    AxisView view = shape_around(&input->shape, axis);
    Span picks = indices_along(&call, indices, view.axis);
    if (!call_ok(&call) || input->count == 0)
        return call_end(&call);
    int64_t vectors = ceil_div(view.inner, device_lanes(&call, TYPE_FLOAT32));
    launch_move_gathered(&call, TYPE_FLOAT32, work_items(view.outer * indices->count * vectors),
                         &(MoveGatheredArgs){.source = span_as_bits(span_of(input)),
                                             .target = span_as_bits(result),
                                             .indices = picks,
                                             .vectors = vectors,
                                             .picks = indices->count,
                                             .axis = view.axis,
                                             .inner = view.inner});
    return call_end(&call);
}

static bool plan_elements(Call *call, Tensor input, Tensor indices, int *axis)
{
    if (!call_input(call, "input", input, TYPES_ALL) ||
        !call_input(call, "indices", indices, TYPES_INTEGER))
        return false;
    *axis = check_real_axis(call, "input", input, *axis);
    int rank = input->shape.ndim;
    check_rank(call, STATUS_DIMENSIONS_MISMATCH, "indices", indices, rank, rank);
    for (int i = 0; i < rank && call_ok(call); i++)
        if (i != *axis && indices->shape.dims[i] > input->shape.dims[i])
            call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                      "indices is %s and input is %s; only along axis %d may indices be the longer",
                      shape_text(&indices->shape).text, shape_text(&input->shape).text, *axis);
    return call_ok(call);
}

/* Operand 0 is an index, and operand 1 the start of the line of input that it points into. */
static WalkPlan walk_indices(const Call *call, Tensor input, Tensor indices, int axis)
{
    Walk walk = walk_over(&indices->shape);
    shape_strides(&input->shape, walk.strides[1]);
    walk.strides[1][axis] = 0;
    return walk_plan_runs(call, TYPE_FLOAT32, &walk);
}

Status polyop_gather_elements(Tensor input, Tensor indices, int axis, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!plan_elements(&call, input, indices, &axis))
        return call_end(&call);
    Shape shape = indices->shape;
    shape.layout = input->shape.layout;
    Span result = call_output(&call, "output", output, input->dtype, shape);
    AxisView view = shape_around(&input->shape, axis);
    Span picks = indices_along(&call, indices, view.axis);
    if (input->count == 0)
        return call_end(&call);
    WalkPlan plan = walk_indices(&call, input, indices, axis);
    launch_gather_elements(&call, TYPE_FLOAT32, plan.work,
                           &(GatherElementsArgs){WALK_ARGUMENTS(plan),
                                                 .source = span_as_bits(span_of(input)),
                                                 .target = span_as_bits(result), .indices = picks,
                                                 .axis = view.axis, .inner = view.inner});
    return call_end(&call);
}

Status polyop_scatter_elements(Tensor input, Tensor indices, Tensor updates, int axis,
                               Tensor *output)
{
    Call call = call_begin(__func__);
    if (!plan_elements(&call, input, indices, &axis) ||
        !call_input(&call, "updates", updates, TYPES_ALL) ||
        !check_same_type(&call, "updates", updates, "input", input))
        return call_end(&call);
    Shape expected = indices->shape;
    expected.layout = updates->shape.layout;
    check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "updates", updates, "indices", &expected);
    Span result = call_output(&call, "output", output, input->dtype, input->shape);
    AxisView view = shape_around(&input->shape, axis);
    Span picks = indices_along(&call, indices, view.axis);
    if (input->count == 0)
        return call_end(&call);
    call_copy(&call, result, span_of(input));
    Span claims = call_scratch(&call, TYPE_UINT32, input->count);
    WalkPlan plan = walk_indices(&call, input, indices, axis);
    for (uint32_t stage = SCATTER_CLEAR; stage <= SCATTER_WRITE; stage++)
        launch_scatter_elements(
            &call, TYPE_FLOAT32, plan.work,
            &(ScatterElementsArgs){WALK_ARGUMENTS(plan), .source = span_as_bits(span_of(updates)),
                                   .target = span_as_bits(result), .indices = picks,
                                   .claims = claims, .axis = view.axis, .inner = view.inner,
                                   .stage = stage});
    return call_end(&call);
}
