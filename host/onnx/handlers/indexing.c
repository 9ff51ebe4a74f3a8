/* Operators that choose elements by their positions. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

static void gather(Context *c)
{
    Value *x = input(c, 0);
    give(c, 0, value_gather(c, x, input(c, 1), axis_attribute(c, 0, x->shape.ndim)));
}

static void gather_elements(Context *c)
{
    Value *x = input(c, 0);
    give(c, 0, value_gather_elements(c, x, input(c, 1), axis_attribute(c, 0, x->shape.ndim)));
}

Value *flat_positions(Context *c, const Value *x, Value *indices, int batch_axes, int *end)
{
    int last = indices->shape.ndim - 1;
    int64_t width = indices->shape.dims[last];
    REQUIRE(c, batch_axes <= last && width >= 1 && width <= x->shape.ndim - batch_axes,
            "indices of shape %s do not suit %s", shape_text(&indices->shape).text,
            shape_text(&x->shape).text);
    *end = batch_axes + (int)width;
    Value *flat = value_scalar(c, TYPE_INT64, 0);
    for (int axis = 0; axis < *end; axis++) {
        /* Looking an index up among all positions checks it, and counts a negative one back. */
        Value *all = value_range(c, x->shape.dims[axis]);
        Value *own =
            axis < batch_axes
                ? value_along(c, all, axis, last)
                : value_gather(c, all, value_select(c, indices, last, axis - batch_axes), 0);
        flat = axis ? value_add(c, value_times(c, flat, (double)x->shape.dims[axis]), own) : own;
    }
    return flat;
}

static void gather_nd(Context *c)
{
    Value *x = input(c, 0);
    int end, batch_axes = (int)clamp(int_attribute(c, "batch_dims", 0), 0, POLYOP_MAX_DIMS);
    Value *flat = flat_positions(c, x, input_of_rank(c, 1, 1, POLYOP_MAX_DIMS), batch_axes, &end);
    Shape rows = shape_with(c, shape_without(x->shape, axes_from(0, end)), 0,
                            shape_product(&x->shape, 0, end));
    give(c, 0, value_gather(c, value_reshape(c, x, rows), flat, 0));
}

static void one_hot(Context *c)
{
    Value *indices = value_cast(c, input(c, 0), TYPE_INT64),
          *values = value_reshape(c, input(c, 2), SHAPE(2));
    int64_t depth = value_whole(c, input(c, 1));
    int rank = indices->shape.ndim + 1, axis = axis_attribute(c, -1, rank);
    indices = value_unsqueeze(c, indices, axis);
    Value *classes = value_along(c, value_range(c, depth), axis, rank);
    Value *is_hot = value_binary(c, POLYOP_BINARY_EQUAL, indices, classes);
    if (c->opset >= 11) /* from when a negative index counts back */
        is_hot = value_binary(
            c, POLYOP_BINARY_OR, is_hot,
            value_binary(c, POLYOP_BINARY_EQUAL, value_plus(c, indices, (double)depth), classes));
    give(c, 0,
         value_where(c, is_hot, value_select(c, values, 0, 1), value_select(c, values, 0, 0)));
}

/* How each element of a matrix lies relative to the diagonal k. */
static Value *compared_with_diagonal(Context *c, const Shape *shape, PolyopBinary comparison,
                                     int64_t k)
{
    Value *rows = value_unsqueeze(c, value_range(c, shape->dims[shape->ndim - 2]), 1);
    return value_binary(c, comparison, value_range(c, shape->dims[shape->ndim - 1]),
                        value_plus(c, rows, (double)clamp(k, -MAX_ELEMENTS, MAX_ELEMENTS)));
}

static void triangle(Context *c)
{
    Value *x = input_of_rank(c, 0, 2, POLYOP_MAX_DIMS), *k = optional_input(c, 1);
    PolyopBinary side =
        int_attribute(c, "upper", 1) ? POLYOP_BINARY_GREATER_OR_EQUAL : POLYOP_BINARY_LESS_OR_EQUAL;
    Value *is_kept = compared_with_diagonal(c, &x->shape, side, k ? value_whole(c, k) : 0);
    give(c, 0, value_where(c, is_kept, x, value_scalar(c, x->dtype, 0)));
}

static void eye_like(Context *c)
{
    Value *x = input_of_rank(c, 0, 2, 2);
    Value *is_on =
        compared_with_diagonal(c, &x->shape, POLYOP_BINARY_EQUAL, int_attribute(c, "k", 0));
    give(c, 0, value_cast(c, is_on, type_attribute(c, "dtype", x->dtype)));
}

static void reverse_sequence(Context *c)
{
    Value *x = input_of_rank(c, 0, 2, POLYOP_MAX_DIMS);
    int time = checked_axis(c, int_attribute(c, "time_axis", 0), 2);
    int batch = checked_axis(c, int_attribute(c, "batch_axis", 1), 2);
    REQUIRE(c, time != batch, "time_axis and batch_axis are both %d; they must differ", time);
    give(c, 0, value_reverse_steps(c, x, input(c, 1), time, batch));
}

const Handler indexing_handlers[] = {
    {"EyeLike", eye_like, "dtype, k", .variant = 0},
    {"Gather", gather, "axis", .variant = 0},
    {"GatherElements", gather_elements, "axis", .variant = 0},
    {"GatherND", gather_nd, "batch_dims", .variant = 0},
    {"OneHot", one_hot, "axis", .variant = 0},
    {"ReverseSequence", reverse_sequence, "batch_axis, time_axis", .variant = 0},
    {"Trilu", triangle, "upper", .variant = 0},
    {0},
};
