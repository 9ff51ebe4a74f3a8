#include "engines/reduce/reduction.h"

#include "base/numbers.h"
#include "core/exec/walk.h"

#include <stdlib.h>

/* How many vectors one invocation takes from a chunk. At the most, the chunk is still in the cache
 * for a second pass; fewer than the least would not be worth the partial result. */
enum {
    MIN_STEPS = 16,
    STEPS_PER_LAUNCH = 64, /* a GPU has taken so many before a second stage could begin */
    MAX_STEPS = 256,
    MAX_STEPS_ALONG_CPU_ROWS = 512
};

/* Going down long columns, a CPU takes as many rows as make a tile for its cache, or as many as it
 * prefetches at once. */
enum {
    CPU_STREAMS = 16
};

static int64_t plane_count(ReductionKind kind)
{
    return kind == REDUCE_MOMENTS ? 3 : kind == REDUCE_SUM || kind == REDUCE_MAX ? 1 : 2;
}

Reduction reduction_plan(const Call *call, ReductionKind kind, DataType dtype, AxisView view)
{
    Reduction stage = {.kind = kind, .view = view, .parts = 1, .partials.dtype = dtype_real(dtype)};
    if (!call_ok(call) || view.outer * view.inner == 0)
        return stage;
    bool rows = view.inner == 1;
    int lanes = device_long_lanes(call, dtype);
    stage.vectors = ceil_div(view.inner, lanes);
    stage.work.long_vectors = true;
    stage.work.team = rows ? device_team_for(call, dtype, view.axis) : 1;
    stage.subgroup = rows ? device_subgroup(call) : 0;

    int64_t step = rows ? stage.work.team * (int64_t)lanes : 1;
    int64_t invocations = view.outer * stage.vectors * stage.work.team;
    int64_t wanted_parts = ceil_div(device_parallelism(call), invocations);
    bool cpu = device_is_cpu_shaped(call);
    int64_t steps =
        clamp(ceil_div(ceil_div(view.axis, step), wanted_parts), cpu ? MAX_STEPS : MIN_STEPS,
              cpu && rows ? MAX_STEPS_ALONG_CPU_ROWS : MAX_STEPS);
    if (cpu && !rows && view.axis > MAX_STEPS)
        steps = clamp(REDUCTION_TILE / 2 / view.inner, CPU_STREAMS, MAX_STEPS);
    if (!cpu && ceil_div(view.axis, step) <= STEPS_PER_LAUNCH)
        steps = MAX(steps, STEPS_PER_LAUNCH);
    stage.chunk = steps * step;
    stage.parts = MAX(ceil_div(view.axis, stage.chunk), 1);
    stage.work.items = view.outer * stage.parts * stage.vectors;
    return stage;
}

Reduction reduction_begin(Call *call, ReductionKind kind, DataType dtype, AxisView view)
{
    Reduction stage = reduction_plan(call, kind, dtype, view);
    stage.partials = call_scratch(call, dtype_real(dtype),
                                  plane_count(kind) * view.outer * stage.parts * view.inner);
    return stage;
}

Span reduce_results(Call *call, ReductionKind kind, Span results, AxisView view)
{
    while (view.axis != 1 && call_ok(call)) {
        Reduction stage = reduction_begin(call, kind, results.dtype, view);
        launch_reduce_partials(
            call, results.dtype, stage.work,
            &(ReducePartialsArgs){REDUCTION_ARGUMENTS(stage), .earlier = results,
                                  .earlier_plane = view.outer * view.axis * view.inner});
        results = stage.partials;
        view.axis = stage.parts;
    }
    return results;
}

Span reduction_finish(Call *call, const Reduction *stage)
{
    AxisView parts = {stage->view.outer, stage->parts, stage->view.inner};
    return reduce_results(call, stage->kind, stage->partials, parts);
}

Span reduce_elements(Call *call, ReductionKind kind, Span x, AxisView view)
{
    Reduction stage = reduction_begin(call, kind, x.dtype, view);
    launch_reduce_elements(call, x.dtype, stage.work,
                           &(ReduceElementsArgs){REDUCTION_ARGUMENTS(stage), .x = x});
    return reduction_finish(call, &stage);
}

AxisView take_longest_run(Shape *shape, AxisSet axes)
{
    int best_begin = 0, best_end = 0;
    int64_t best_length = 1;
    for (int begin = 0, end = 0; begin < shape->ndim; begin = ++end) {
        while (end < shape->ndim && ((axes >> end & 1) || shape->dims[end] == 1))
            end++;
        int64_t length = shape_product(shape, begin, end);
        if (length == 0 || (length > best_length && best_length != 0)) {
            best_length = length;
            best_begin = begin;
            best_end = end;
        }
    }
    AxisView view = {shape_product(shape, 0, best_begin), best_length,
                     shape_product(shape, best_end, shape->ndim)};
    for (int i = best_begin; i < best_end; i++)
        shape->dims[i] = 1;
    return view;
}

Span reduce_result_axes(Call *call, ReductionKind kind, Span results, const Shape *shape,
                        AxisSet axes)
{
    Shape left = *shape;
    for (AxisView view = take_longest_run(&left, axes); view.axis != 1;
         view = take_longest_run(&left, axes))
        results = reduce_results(call, kind, results, view);
    return results;
}

Span reduce_axes(Call *call, ReductionKind kind, Span x, const Shape *shape, AxisSet axes)
{
    Shape left = *shape;
    Span results = reduce_elements(call, kind, x, take_longest_run(&left, axes));
    return reduce_result_axes(call, kind, results, &left, axes);
}

/* An axis that repeats its elements counts as the outermost. */
static bool lies_outside(const Placement *place, int axis, int other)
{
    return (uint64_t)llabs(place->strides[axis]) - 1 > (uint64_t)llabs(place->strides[other]) - 1;
}

static Span reduce_placed(Call *call, ReductionKind kind, const Operand *x, AxisView view)
{
    Walk walk = {.shape = *x->shape};
    walk_follow(&walk, 0, x);
    WalkPlan plan = walk_plan(call, TYPE_FLOAT32, &walk);
    Reduction stage = reduction_begin(call, kind, x->span.dtype, view);
    ReduceViewArgs arguments = {REDUCTION_ARGUMENTS(stage), .x = x->span, .levels = plan.levels,
                                .offset = plan.offset[0]};
    for (size_t level = 0; level < plan.levels; level++) {
        arguments.extents[level] = level ? plan.extent[level] : plan.length;
        arguments.strides[level] = plan.stride[level * WALK_OPERANDS];
    }
    launch_reduce_view(call, dtype_real(x->span.dtype), stage.work, &arguments);
    return reduction_finish(call, &stage);
}

Operand reduce_view(Call *call, ReductionKind kind, Operand x, AxisSet axes, const Shape *kept)
{
    if (!x.is_placed)
        return (Operand){reduce_axes(call, kind, x.span, x.shape, axes), .shape = kept};
    int order[POLYOP_MAX_DIMS] = {0};
    for (int axis = 0; axis < kept->ndim; axis++) {
        int position = axis;
        for (; position > 0 && lies_outside(&x.place, axis, order[position - 1]); position--)
            order[position] = order[position - 1];
        order[position] = axis;
    }
    Shape shape = *x.shape;
    Operand sorted = {x.span, &shape, true, {.offset = x.place.offset}};
    Operand result = {.shape = kept, .is_placed = true};
    AxisSet sorted_axes = 0;
    int64_t stride = 1;
    for (int i = kept->ndim - 1; i >= 0; i--) {
        shape.dims[i] = x.shape->dims[order[i]];
        sorted.place.strides[i] = x.place.strides[order[i]];
        sorted_axes |= (axes >> order[i] & 1) << i;
        result.place.strides[order[i]] = stride;
        stride *= kept->dims[order[i]];
    }
    Shape left = shape;
    AxisView view = take_longest_run(&left, sorted_axes);
    Span first = sorted.place.offset == 0 && placement_is_dense(&sorted.place, &shape)
                     ? reduce_elements(call, kind, x.span, view)
                     : reduce_placed(call, kind, &sorted, view);
    result.span = reduce_result_axes(call, kind, first, &left, sorted_axes);
    return result;
}

void sum_to_shape(Call *call, Span target, const Shape *target_shape, Span x, const Shape *shape,
                  double scale)
{
    if (!call_ok(call) || !span_present(target))
        return;
    AxisSet axes = 0;
    for (int i = 0; i < shape->ndim; i++) {
        int own = i - (shape->ndim - target_shape->ndim);
        if (shape->dims[i] != 1 && (own < 0 || target_shape->dims[own] == 1))
            axes |= 1u << i;
    }
    ScratchMark mark = call_mark_scratch(call);
    convert_scaled(call, target, axes ? reduce_axes(call, REDUCE_SUM, x, shape, axes) : x, 0,
                   scale);
    call_rewind_scratch(call, mark);
}
