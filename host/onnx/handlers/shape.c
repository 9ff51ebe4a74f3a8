/* Operators on a tensor's shape, most of which move nothing. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

static int64_t held_axis(int64_t axis, int rank)
{
    return clamp(axis < 0 ? axis + rank : axis, 0, rank);
}

static void shape_of(Context *c)
{
    const Shape *shape = &input(c, 0)->shape;
    int64_t start = held_axis(int_attribute(c, "start", 0), shape->ndim);
    int64_t end = held_axis(int_attribute(c, "end", shape->ndim), shape->ndim);
    give(c, 0, value_from_data(c, TYPE_INT64, SHAPE(MAX(end - start, 0)), shape->dims + start));
}

static void size_of(Context *c)
{
    give(c, 0, value_scalar(c, TYPE_INT64, (double)value_count(input(c, 0))));
}

static void reshape(Context *c)
{
    Value *x = input(c, 0);
    Shape shape = shape_of_ints(c, required_ints(c, "shape", 1));
    int open = -1;
    double known = 1;
    for (int i = 0; i < shape.ndim; i++) {
        if (shape.dims[i] == 0 && !int_attribute(c, "allowzero", 0)) {
            REQUIRE(c, i < x->shape.ndim, "shape %s copies axis %d, which %s does not have",
                    shape_text(&shape).text, i, shape_text(&x->shape).text);
            shape.dims[i] = x->shape.dims[i];
        }
        if (shape.dims[i] == -1 && open < 0)
            open = i;
        else
            known *= (double)shape.dims[i];
    }
    if (open >= 0) {
        int64_t count = value_count(x);
        if (known < 1 || known > MAX_ELEMENTS || count % (int64_t)known != 0)
            fail(c, STATUS_DIMENSIONS_MISMATCH, "%s cannot be reshaped to %s",
                 shape_text(&x->shape).text, shape_text(&shape).text);
        shape.dims[open] = count / (int64_t)known;
    }
    give(c, 0, value_reshape(c, x, shape));
}

static void flatten(Context *c)
{
    Value *x = input(c, 0);
    int rank = x->shape.ndim;
    int axis = int_attribute(c, "axis", 1) == rank ? rank : axis_attribute(c, 1, rank);
    give(c, 0,
         value_reshape(
             c, x, SHAPE(shape_product(&x->shape, 0, axis), shape_product(&x->shape, axis, rank))));
}

static void squeeze(Context *c)
{
    Value *x = input(c, 0);
    Ints named = ints_setting(c, "axes", 1);
    AxisSet axes = axes_of_ints(c, named, x->shape.ndim);
    for (int i = 0; i < x->shape.ndim; i++) {
        REQUIRE(c, !(axes >> i & 1) || x->shape.dims[i] == 1,
                "axis %d of %s does not have length 1", i, shape_text(&x->shape).text);
        axes |= (AxisSet)(named.count == 0 && x->shape.dims[i] == 1) << i;
    }
    give(c, 0, value_reshape(c, x, shape_without(x->shape, axes)));
}

static void unsqueeze(Context *c)
{
    Value *x = input(c, 0);
    Ints named = required_ints(c, "axes", 1);
    Shape shape = x->shape;
    if (named.count > POLYOP_MAX_DIMS - shape.ndim)
        UNSUPPORTED(c, "a tensor would have more than %d dimensions", POLYOP_MAX_DIMS);
    AxisSet axes = axes_of_ints(c, named, shape.ndim + named.count);
    for (int i = 0; axes >> i; i++)
        if (axes >> i & 1)
            shape = shape_with(c, shape, i, 1);
    give(c, 0, value_reshape(c, x, shape));
}

static void transpose(Context *c)
{
    Value *x = input(c, 0);
    int rank = x->shape.ndim;
    Ints perm = ints_setting(c, "perm", NO_INPUT);
    REQUIRE(c, !perm.at || axes_of_ints(c, perm, rank) == axes_from(0, rank),
            "perm has %d axes; it must name each of the %d", perm.count, rank);
    Order order = NATURAL_ORDER;
    for (int i = 0; i < rank; i++)
        order.axes[i] = perm.at ? checked_axis(c, perm.at[i], rank) : rank - 1 - i;
    give(c, 0, value_transpose(c, x, order));
}

static void expand(Context *c)
{
    Value *x = input(c, 0);
    Shape shape = shape_of_ints(c, required_ints(c, "shape", 1));
    give(c, 0, value_broadcast(c, x, broadcast_shapes(c, &x->shape, &shape)));
}

static void tile(Context *c)
{
    Value *x = input(c, 0);
    Ints repeats = required_ints(c, "repeats", 1);
    REQUIRE(c, repeats.count == x->shape.ndim, "repeats has %d entries; it must have %d",
            repeats.count, x->shape.ndim);
    for (int axis = 0; axis < repeats.count; axis++) {
        Shape shape = x->shape;
        AxisView view = shape_around(&shape, axis);
        Value *rows = value_reshape(c, x, SHAPE(view.outer, 1, view.axis * view.inner));
        rows =
            value_broadcast(c, rows, SHAPE(view.outer, repeats.at[axis], view.axis * view.inner));
        shape.dims[axis] *= repeats.at[axis];
        x = value_reshape(c, rows, shape);
    }
    give(c, 0, x);
}

static int64_t block_size(Context *c)
{
    int64_t size = required_int(c, "blocksize");
    REQUIRE(c, size >= 1 && size <= INT16_MAX, "blocksize is %" PRId64 "; it must be 1 to %d", size,
            INT16_MAX);
    return size;
}

static bool is_depth_first(Context *c)
{
    return choice_attribute(c, "mode", "DCR, CRD") == 0;
}

static void check_block_order(Context *c)
{
    is_depth_first(c);
}

static void depth_to_space(Context *c)
{
    Value *x = input_of_rank(c, 0, 4, 4);
    int64_t r = block_size(c), n = x->shape.dims[0], depth = x->shape.dims[1] / (r * r);
    int64_t h = x->shape.dims[2], w = x->shape.dims[3];
    if (is_depth_first(c))
        x = value_transpose(c, value_reshape(c, x, SHAPE(n, r, r, depth, h, w)),
                            ORDER(0, 3, 4, 1, 5, 2));
    else
        x = value_transpose(c, value_reshape(c, x, SHAPE(n, depth, r, r, h, w)),
                            ORDER(0, 1, 4, 2, 5, 3));
    give(c, 0, value_reshape(c, x, SHAPE(n, depth, h * r, w * r)));
}

static void space_to_depth(Context *c)
{
    Value *x = input_of_rank(c, 0, 4, 4);
    int64_t r = block_size(c), n = x->shape.dims[0], depth = x->shape.dims[1];
    int64_t h = x->shape.dims[2] / r, w = x->shape.dims[3] / r;
    Order order = is_depth_first(c) ? ORDER(0, 3, 5, 1, 2, 4) : ORDER(0, 1, 3, 5, 2, 4);
    x = value_transpose(c, value_reshape(c, x, SHAPE(n, depth, h, r, w, r)), order);
    give(c, 0, value_reshape(c, x, SHAPE(n, depth * r * r, h, w)));
}

const Handler shape_handlers[] = {
    {"DepthToSpace", depth_to_space, "blocksize, mode", .check = check_block_order},
    {"Expand", expand, "", .variant = 0},
    {"Flatten", flatten, "axis", .variant = 0},
    {"Reshape", reshape, "allowzero", .variant = 0},
    {"Shape", shape_of, "start, end", .variant = 0},
    {"Size", size_of, "", .variant = 0},
    {"SpaceToDepth", space_to_depth, "blocksize, mode", .check = check_block_order},
    {"Squeeze", squeeze, "axes", .variant = 0},
    {"Tile", tile, "", .variant = 0},
    {"Transpose", transpose, "perm", .variant = 0},
    {"Unsqueeze", unsqueeze, "axes", .variant = 0},
    {0},
};
