#include "core/exec/walk.h"

#include "base/numbers.h"

#include <string.h>

Walk walk_over(const Shape *shape)
{
    Walk walk = {.shape = *shape};
    shape_strides(shape, walk.strides[0]);
    return walk;
}

void walk_broadcast(Walk *walk, int operand, const Shape *shape)
{
    shape_broadcast_strides(shape, &walk->shape, walk->strides[operand]);
}

void walk_follow(Walk *walk, int operand, const Operand *view)
{
    Placement own = operand_placement(view),
              place = placement_broadcast(&own, view->shape, &walk->shape);
    walk->offsets[operand] = place.offset;
    memcpy(walk->strides[operand], place.strides, sizeof place.strides);
}

bool tensor_has_dense_rows(Tensor tensor)
{
    int axis = tensor->shape.ndim - 1;
    while (axis >= 0 && tensor->shape.dims[axis] == 1)
        axis--;
    return tensor->is_dense || tensor->place.strides[axis] == 1;
}

static bool continues_level(const Walk *walk, int axis, const uint32_t *strides, uint32_t extent)
{
    for (int operand = 0; operand < WALK_OPERANDS; operand++)
        if ((uint32_t)walk->strides[operand][axis] != strides[operand] * extent)
            return false;
    return true;
}

static WalkPlan plan_items(const Call *call, DataType dtype, const Walk *walk, bool in_runs)
{
    WalkPlan plan = {.extent = {1}};
    if (!call_ok(call) || shape_count(&walk->shape) == 0)
        return plan;
    uint32_t *strides = plan.stride;
    for (int axis = walk->shape.ndim - 1; axis >= 0; axis--) {
        uint32_t extent = (uint32_t)walk->shape.dims[axis];
        if (extent == 1)
            continue;
        if (plan.levels > 0 && continues_level(walk, axis, strides, plan.extent[plan.levels - 1])) {
            plan.extent[plan.levels - 1] *= extent;
            continue;
        }
        strides = plan.stride + (size_t)plan.levels * WALK_OPERANDS;
        for (int operand = 0; operand < WALK_OPERANDS; operand++)
            strides[operand] = (uint32_t)walk->strides[operand][axis];
        plan.extent[plan.levels++] = extent;
    }
    for (int operand = 0; operand < WALK_OPERANDS; operand++)
        plan.offset[operand] = (uint32_t)walk->offsets[operand];
    plan.length = plan.extent[0];
    int64_t vectors = in_runs && device_is_cpu_shaped(call) ? WALK_CPU_RUN : 1;
    int lanes = in_runs ? device_long_lanes(call, dtype) : device_lanes(call, dtype);
    plan.extent[0] = (uint32_t)ceil_div(plan.length, vectors * lanes);
    plan.work = work_items(shape_count(&walk->shape) / plan.length * plan.extent[0]);
    plan.work.long_vectors = in_runs;
    return plan;
}

WalkPlan walk_plan(const Call *call, DataType dtype, const Walk *walk)
{
    return plan_items(call, dtype, walk, false);
}

WalkPlan walk_plan_runs(const Call *call, DataType dtype, const Walk *walk)
{
    return plan_items(call, dtype, walk, true);
}

WalkPlan walk_plan_map(const Call *call, DataType dtype, const Operand *result,
                       const Operand *first, const Operand *second)
{
    if (!span_present(result->span))
        return (WalkPlan){0};
    Walk walk = {.shape = *result->shape};
    walk_follow(&walk, 0, result);
    walk_follow(&walk, 1, first);
    if (second->shape)
        walk_follow(&walk, 2, second);
    return walk_plan_runs(call, dtype, &walk);
}

void walk_copy(Call *call, const Walk *walk, Span target, Span source, double scale)
{
    DataType real = source.dtype == TYPE_FLOAT64 ? TYPE_FLOAT64 : dtype_real(target.dtype);
    WalkPlan plan = walk_plan_runs(call, real, walk);
    launch_scaled_copy(call, real, plan.work,
                       &(ScaledCopyArgs){WALK_ARGUMENTS(plan), .source = source, .target = target,
                                         .scale = scale});
}

void convert_scaled(Call *call, Span target, Span source, int64_t offset, double scale)
{
    Shape shape = shape_vector(span_count(target));
    Walk walk = walk_over(&shape);
    walk.strides[1][0] = 1;
    walk.offsets[1] = offset;
    walk_copy(call, &walk, target, source, scale);
}

Span span_as_type(Call *call, Span span, DataType dtype)
{
    if (!span_present(span) || span.dtype == dtype)
        return span;
    Span copy = call_scratch(call, dtype, span_count(span));
    convert_scaled(call, copy, span, 0, 1);
    return copy;
}
