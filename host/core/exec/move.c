#include "core/exec/move.h"

#include "base/numbers.h"
#include "kernels/move.h"

enum {
    MIN_TILED_EXTENT = TILE / 2,
    TILE_TEAM = 128
};

Span span_as_bits(Span span)
{
    static const DataType by_size[] = {
        [1] = TYPE_UINT8, [2] = TYPE_UINT16, [4] = TYPE_UINT32, [8] = TYPE_UINT64};
    return (Span){span.range, by_size[polyop_dtype_size(span.dtype)]};
}

/* The same walk with as few axes as it can have. */
static Walk merged(const Call *call, const Walk *walk)
{
    WalkPlan plan = walk_plan(call, TYPE_FLOAT32, walk);
    Walk result = {.shape.ndim = (int)plan.levels, .offsets = {walk->offsets[0], walk->offsets[1]}};
    for (int level = 0; level < result.shape.ndim; level++) {
        int axis = result.shape.ndim - 1 - level;
        result.shape.dims[axis] = level ? plan.extent[level] : plan.length;
        for (int operand = 0; operand < 2; operand++)
            result.strides[operand][axis] = (int32_t)plan.stride[level * WALK_OPERANDS + operand];
    }
    return result;
}

static void swap(int64_t *values, int a, int b)
{
    int64_t kept = values[a];
    values[a] = values[b];
    values[b] = kept;
}

static void swap_axes(Walk *walk, int a, int b)
{
    swap(walk->shape.dims, a, b);
    swap(walk->strides[0], a, b);
    swap(walk->strides[1], a, b);
}

/* The walk takes the last axis a vector at a time, so there a tile counts as one vector. */
static void move_in_tiles(Call *call, Walk walk, int rows, Span target, Span source)
{
    int columns = walk.shape.ndim - 1, lanes = device_lanes(call, TYPE_FLOAT32);
    Walk tiles = walk;
    tiles.shape.dims[columns] = ceil_div(walk.shape.dims[columns], TILE) * lanes;
    tiles.shape.dims[rows] = ceil_div(walk.shape.dims[rows], TILE);
    tiles.strides[2][columns] = tiles.strides[3][rows] = 1;
    for (int operand = 0; operand < WALK_OPERANDS; operand++) {
        tiles.strides[operand][columns] *= TILE / lanes;
        tiles.strides[operand][rows] *= TILE;
    }
    WalkPlan plan = walk_plan(call, TYPE_FLOAT32, &tiles);
    plan.work.team = MIN(TILE_TEAM, device_max_team(call));
    uint32_t planes = target.dtype == TYPE_UINT64 ? 2 : 1;
    launch_move_transposed(
        call, TYPE_FLOAT32, plan.work,
        &(MoveTransposedArgs){WALK_ARGUMENTS(plan), .source = source, .target = target,
                              .TILE_WORDS = plan.work.team == 1 ? 1 : planes * TILE * (TILE + 1),
                              .rows = walk.shape.dims[rows], .columns = walk.shape.dims[columns],
                              .target_row_stride = walk.strides[0][rows],
                              .source_column_stride = walk.strides[1][columns]});
}

void move_elements(Call *call, const Walk *walk, Span target, Span source)
{
    if (!call_ok(call) || shape_count(&walk->shape) == 0)
        return;
    target = span_as_bits(target);
    source = span_as_bits(source);
    Walk order = merged(call, walk);
    int last = order.shape.ndim - 1, source_dense = last;
    while (source_dense >= 0 && order.strides[1][source_dense] != 1)
        source_dense--;
    if (source_dense >= 0 && source_dense != last && order.strides[0][last] == 1 &&
        order.strides[1][last] != 0) {
        int64_t columns = order.shape.dims[last], rows = order.shape.dims[source_dense];
        if (MIN(rows, columns) >= MIN_TILED_EXTENT) {
            move_in_tiles(call, order, source_dense, target, source);
            return;
        }
        /* A CPU pays for each vector, so it fills them along the longer of the two axes. */
        if (device_is_cpu_shaped(call) && rows > columns) {
            swap_axes(&order, source_dense, last - 1);
            swap_axes(&order, last - 1, last);
        }
    }
    WalkPlan plan = walk_plan(call, TYPE_FLOAT32, &order);
    launch_move_strided(
        call, TYPE_FLOAT32, plan.work,
        &(MoveStridedArgs){WALK_ARGUMENTS(plan), .source = source, .target = target});
}

/* Absent unless it is dense. */
static Span as_one_run(const Operand *operand, int64_t count)
{
    Span span = operand->span;
    Placement place = operand_placement(operand);
    if (shape_count(operand->shape) != count || !placement_is_dense(&place, operand->shape))
        return (Span){0};
    span.range.offset += (size_t)place.offset * polyop_dtype_size(span.dtype);
    span.range.bytes = (size_t)count * polyop_dtype_size(span.dtype);
    return span;
}

void move_operand(Call *call, Operand target, Operand source)
{
    if (!call_ok(call))
        return;
    int64_t count = shape_count(target.shape);
    Span to = as_one_run(&target, count), from = as_one_run(&source, count);
    if (span_present(to) && span_present(from)) {
        call_copy(call, to, from);
        return;
    }
    Walk walk = {.shape = *target.shape};
    walk_follow(&walk, 0, &target);
    walk_follow(&walk, 1, &source);
    move_elements(call, &walk, target.span, source.span);
}

void move_unless_failed(Call *call, Operand target, Operand source)
{
    if (!call_ok(call))
        return;
    Walk walk = {.shape = *target.shape};
    walk_follow(&walk, 0, &target);
    walk_follow(&walk, 1, &source);
    WalkPlan plan = walk_plan(call, TYPE_FLOAT32, &walk);
    launch_move_spared(call, TYPE_FLOAT32, plan.work,
                       &(MoveSparedArgs){WALK_ARGUMENTS(plan), .source = span_as_bits(source.span),
                                         .target = span_as_bits(target.span),
                                         .fault_record = call_fault_record(call)});
}

void move_permuted(Call *call, Span target, Span source, const Shape *source_shape, const int *axes)
{
    Shape shape = *source_shape;
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] = source_shape->dims[axes[i]];
    Walk walk = walk_over(&shape);
    for (int i = 0; i < shape.ndim; i++)
        walk.strides[1][i] = shape_product(source_shape, axes[i] + 1, shape.ndim);
    move_elements(call, &walk, target, source);
}
