#include "onnx/values/rearrange.h"

#include "base/numbers.h"
#include "onnx/values/algebra.h"

#include <inttypes.h>
#include <string.h>

int checked_axis(Context *c, int64_t axis, int rank)
{
    REQUIRE(c, axis >= -rank && axis < rank, "axis is %" PRId64 "; at rank %d it must be %d to %d",
            axis, rank, -rank, rank - 1);
    return (int)(axis < 0 ? axis + rank : axis);
}

Shape shape_with(Context *c, Shape shape, int axis, int64_t length)
{
    if (shape.ndim == POLYOP_MAX_DIMS)
        UNSUPPORTED(c, "a tensor would have more than %d dimensions", POLYOP_MAX_DIMS);
    for (int i = shape.ndim++; i > axis; i--)
        shape.dims[i] = shape.dims[i - 1];
    shape.dims[axis] = length;
    return shape;
}

Shape shape_without(Shape shape, AxisSet axes)
{
    Shape result = {0};
    for (int i = 0; i < shape.ndim; i++)
        if (!(axes >> i & 1))
            result.dims[result.ndim++] = shape.dims[i];
    return result;
}

Shape broadcast_shapes(Context *c, const Shape *a, const Shape *b)
{
    Shape shape;
    if (!shape_broadcast(a, b, &shape))
        fail(c, STATUS_DIMENSIONS_MISMATCH, "shapes %s and %s do not broadcast", shape_text(a).text,
             shape_text(b).text);
    checked_count(c, &shape);
    return shape;
}

static Shape shape_in_order(Shape shape, Order order)
{
    Shape result = shape;
    for (int i = 0; i < shape.ndim; i++)
        result.dims[i] = shape.dims[order.axes[i]];
    return result;
}

static Value *take_on_host(Context *c, const Value *x, Shape shape, const int64_t *strides,
                           int64_t first)
{
    Value *result = value_on_host(c, x->dtype, shape);
    for (int64_t i = 0; i < value_count(result); i++) {
        int64_t from = first, rest = i;
        for (int axis = shape.ndim - 1; axis >= 0; rest /= shape.dims[axis--])
            from += rest % shape.dims[axis] * strides[axis];
        result->numbers[i] = x->numbers[from];
    }
    return result;
}

Value *value_filled(Context *c, DataType dtype, Shape shape, double real)
{
    return value_broadcast(c, value_scalar(c, dtype, real), shape);
}

/* A long one is a table of sums, so that the host's part does not grow with it. */
Value *value_range(Context *c, int64_t count)
{
    Shape shape = shape_vector(count);
    if (checked_count(c, &shape) <= READABLE_ELEMENTS) {
        Value *range = value_on_host(c, TYPE_INT64, shape);
        for (int64_t i = 0; i < count; i++)
            range->numbers[i].whole = i;
        return range;
    }
    Value *rows = value_unsqueeze(c, value_range(c, ceil_div(count, READABLE_ELEMENTS)), 1);
    Value *table =
        value_add(c, value_times(c, rows, READABLE_ELEMENTS), value_range(c, READABLE_ELEMENTS));
    return value_narrow(c, value_reshape(c, table, shape_vector(value_count(table))), 0, 0, count);
}

/* The stride of each new axis, if every run of old axes that is merged lies together in memory. */
static bool strides_after_reshape(const Value *x, const Shape *shape, int64_t *strides)
{
    int64_t old[POLYOP_MAX_DIMS] = {0}, stride = 1, left = 1;
    for (int i = x->shape.ndim - 1; i >= 0; stride *= x->shape.dims[x->order.axes[i--]])
        old[x->order.axes[i]] = stride;
    stride = 1;
    for (int axis = shape->ndim - 1, from = x->shape.ndim - 1; axis >= 0; axis--) {
        for (; left % shape->dims[axis] != 0 && from >= 0; from--) {
            if (x->shape.dims[from] == 1)
                continue;
            if (left == 1)
                stride = old[from];
            else if (old[from] != stride * left)
                return false;
            left *= x->shape.dims[from];
        }
        strides[axis] = stride;
        stride *= shape->dims[axis];
        left /= shape->dims[axis];
    }
    return true;
}

Value *value_reshape(Context *c, Value *x, Shape shape)
{
    if (checked_count(c, &shape) != value_count(x))
        fail(c, STATUS_DIMENSIONS_MISMATCH, "%s cannot be reshaped to %s",
             shape_text(&x->shape).text, shape_text(&shape).text);
    int64_t strides[POLYOP_MAX_DIMS];
    if (shape_same_dims(&x->shape, &shape))
        return x;
    if (is_on_host(x)) {
        shape_strides(&shape, strides);
        return take_on_host(c, x, shape, strides, 0);
    }
    Order order = NATURAL_ORDER;
    if (value_lies_in(x, order) || !strides_after_reshape(x, &shape, strides)) {
        if (!value_lies_in(x, order))
            tensor_natural(c, x);
        return value_view(c, x, shape, order);
    }
    for (int i = 1; i < shape.ndim; i++)
        for (int j = i; j > 0 && strides[order.axes[j - 1]] < strides[order.axes[j]]; j--) {
            order.axes[j] = order.axes[j - 1];
            order.axes[j - 1] = i;
        }
    return value_view(c, x, shape, order);
}

Value *value_unsqueeze(Context *c, Value *x, int axis)
{
    return value_reshape(c, x, shape_with(c, x->shape, axis, 1));
}

Value *value_along(Context *c, Value *vector, int axis, int rank)
{
    Shape shape = shape_vector(value_count(vector));
    while (shape.ndim < rank - axis)
        shape.dims[shape.ndim++] = 1;
    return value_reshape(c, vector, shape);
}

Value *value_transpose(Context *c, Value *x, Order axes)
{
    Shape shape = shape_in_order(x->shape, axes);
    if (is_on_host(x)) {
        Shape strides = x->shape;
        shape_strides(&x->shape, strides.dims);
        strides = shape_in_order(strides, axes);
        return take_on_host(c, x, shape, strides.dims, 0);
    }
    Value *result = value_view(c, x, shape, NATURAL_ORDER);
    for (int i = 0; i < shape.ndim; i++)
        result->order.axes[i] = position_in(axes, x->order.axes[i]);
    return result;
}

Value *value_broadcast(Context *c, Value *x, Shape shape)
{
    Shape both = broadcast_shapes(c, &x->shape, &shape);
    if (!shape_same_dims(&both, &shape))
        fail(c, STATUS_DIMENSIONS_MISMATCH, "%s does not broadcast to %s",
             shape_text(&x->shape).text, shape_text(&shape).text);
    if (shape_count(&shape) == value_count(x))
        return value_reshape(c, x, shape);
    if (is_on_host(x) && shape_count(&shape) <= HOST_ELEMENTS) {
        int64_t strides[POLYOP_MAX_DIMS];
        shape_broadcast_strides(&x->shape, &shape, strides);
        return take_on_host(c, x, shape, strides, 0);
    }
    Order order = x->shape.ndim == shape.ndim ? x->order : NATURAL_ORDER;
    Tensor y = NULL;
    check(c, polyop_broadcast(tensor_in_order(c, x, shape.ndim, order),
                              shape_in_order(shape, order), &y));
    return value_of(c, y, x->dtype, order);
}

Value *value_move_axis(Context *c, Value *x, int from, int to)
{
    Order axes = NATURAL_ORDER;
    for (int i = MIN(from, to); i <= MAX(from, to); i++)
        axes.axes[i] = i == to ? from : i + (from < to ? 1 : -1);
    return value_transpose(c, x, axes);
}

Value *value_repeat(Context *c, Value *x, int axis, int64_t times)
{
    Shape shape = x->shape;
    int64_t outer = shape_product(&shape, 0, axis + 1),
            inner = shape_product(&shape, axis + 1, shape.ndim);
    x = value_broadcast(c, value_reshape(c, x, SHAPE(outer, 1, inner)), SHAPE(outer, times, inner));
    shape.dims[axis] *= times;
    return value_reshape(c, x, shape);
}

Slicing slicing_of_all(const Value *x)
{
    return (Slicing){.steps = {1, 1, 1, 1, 1, 1, 1, 1}, .shape = x->shape};
}

Value *value_slice(Context *c, Value *x, const Slicing *slicing)
{
    int64_t strides[POLYOP_MAX_DIMS], ends[POLYOP_MAX_DIMS], first = 0;
    int positions[POLYOP_MAX_DIMS];
    if (shape_count(&slicing->shape) == 0)
        return value_on_host(c, x->dtype, slicing->shape);
    bool is_all = shape_same_dims(&x->shape, &slicing->shape);
    shape_strides(&x->shape, strides);
    for (int i = 0; i < x->shape.ndim; i++) {
        is_all &= slicing->starts[i] == 0;
        first += slicing->starts[i] * strides[i];
        strides[i] *= slicing->steps[i];
        ends[i] = slicing->starts[i] + slicing->shape.dims[i] * slicing->steps[i];
        ends[i] = ends[i] < 0 ? INT64_MIN : ends[i];
        positions[i] = position_in(x->order, i);
    }
    if (is_all)
        return x;
    if (is_on_host(x))
        return take_on_host(c, x, slicing->shape, strides, first);
    Tensor y = NULL;
    check(c, (c->slices_in_place ? polyop_view_slice
                                 : polyop_slice)(tensor_as_it_lies(c, x), positions, x->shape.ndim,
                                                 slicing->starts, ends, slicing->steps, &y));
    Value *part = value_like(c, y, x);
    part->is_slice = c->slices_in_place;
    return part;
}

Value *value_narrow(Context *c, Value *x, int axis, int64_t start, int64_t length)
{
    int64_t whole = x->shape.dims[axis];
    REQUIRE(c, start >= 0 && start <= whole && length >= 0 && length <= whole - start,
            "%" PRId64 " elements from %" PRId64 " on are not within axis %d of %s", length, start,
            axis, shape_text(&x->shape).text);
    Slicing slicing = slicing_of_all(x);
    slicing.starts[axis] = start;
    slicing.shape.dims[axis] = length;
    return value_slice(c, x, &slicing);
}

Value *value_select(Context *c, Value *x, int axis, int64_t index)
{
    return value_reshape(c, value_narrow(c, x, axis, index, 1),
                         shape_without(x->shape, 1u << axis));
}

Value *value_flip(Context *c, Value *x, int axis)
{
    Slicing slicing = slicing_of_all(x);
    slicing.starts[axis] = x->shape.dims[axis] - 1;
    slicing.steps[axis] = -1;
    return value_slice(c, x, &slicing);
}

static Value *concat_on_host(Context *c, Value *const *parts, int count, int axis, Shape shape)
{
    Value *result = value_on_host(c, parts[0]->dtype, shape);
    Number *next = result->numbers;
    for (int64_t row = 0; next < result->numbers + value_count(result); row++)
        for (int i = 0; i < count; i++) {
            int64_t length = shape_product(&parts[i]->shape, axis, shape.ndim);
            memcpy(next, parts[i]->numbers + row * length, (size_t)length * sizeof *next);
            next += length;
        }
    return result;
}

Value *value_concat(Context *c, Value *const *parts, int count, int axis)
{
    Shape shape = parts[0]->shape, others = shape_without(shape, 1u << axis);
    const Value *largest = parts[0];
    bool all_on_host = is_on_host(parts[0]);
    for (int i = 1; i < count; i++) {
        Shape own = shape_without(parts[i]->shape, 1u << axis);
        require_same_type(c, parts[0], parts[i]);
        if (parts[i]->shape.ndim != shape.ndim || !shape_same_dims(&own, &others))
            fail(c, STATUS_DIMENSIONS_MISMATCH, "%s and %s may differ only along axis %d",
                 shape_text(&parts[0]->shape).text, shape_text(&parts[i]->shape).text, axis);
        shape.dims[axis] += parts[i]->shape.dims[axis];
        all_on_host &= is_on_host(parts[i]);
        largest = value_count(parts[i]) > value_count(largest) ? parts[i] : largest;
    }
    if (count == 1)
        return parts[0];
    if (all_on_host && checked_count(c, &shape) <= HOST_ELEMENTS)
        return concat_on_host(c, parts, count, axis, shape);
    Order order = largest->order;
    Tensor *tensors = SCRATCH(c, Tensor, count), y = NULL;
    for (int i = 0; i < count; i++)
        tensors[i] = tensor_in_order(c, parts[i], shape.ndim, order);
    check(c, polyop_concat(tensors, count, position_in(order, axis), &y));
    return value_of(c, y, largest->dtype, order);
}

static int64_t checked_index(Context *c, int64_t index, int64_t length)
{
    REQUIRE(c, index >= -length && index < length,
            "an index is %" PRId64 "; it must be %" PRId64 " to %" PRId64, index, -length,
            length - 1);
    return index < 0 ? index + length : index;
}

static Value *gather_on_host(Context *c, const Value *x, const Value *indices, int axis,
                             Shape shape)
{
    Value *result = value_on_host(c, x->dtype, shape);
    AxisView view = shape_around(&x->shape, axis);
    for (int64_t i = 0, count = value_count(indices); i < value_count(result); i++) {
        int64_t row = i / view.inner;
        int64_t index = checked_index(c, indices->numbers[row % count].whole, view.axis);
        result->numbers[i] =
            x->numbers[(row / count * view.axis + index) * view.inner + i % view.inner];
    }
    return result;
}

Value *value_gather(Context *c, Value *x, Value *indices, int axis)
{
    require_type(c, indices, TYPES_INTEGER, "an integer type");
    Shape shape = shape_without(x->shape, 1u << axis);
    for (int i = 0; i < indices->shape.ndim; i++)
        shape = shape_with(c, shape, axis + i, indices->shape.dims[i]);
    if (is_on_host(indices) && value_count(indices) == 1) {
        int64_t index = checked_index(c, indices->numbers[0].whole, x->shape.dims[axis]);
        return value_reshape(c, value_narrow(c, x, axis, index, 1), shape);
    }
    if (is_on_host(x) && is_on_host(indices) && checked_count(c, &shape) <= HOST_ELEMENTS)
        return gather_on_host(c, x, indices, axis, shape);
    Tensor y = NULL;
    check(c, polyop_gather(tensor_natural(c, x), tensor_natural(c, indices), axis, &y));
    return value_of(c, y, x->dtype, NATURAL_ORDER);
}

Value *value_gather_elements(Context *c, Value *x, Value *indices, int axis)
{
    Tensor y = NULL;
    check(c, polyop_gather_elements(tensor_natural(c, x), tensor_natural(c, indices), axis, &y));
    return value_of(c, y, x->dtype, NATURAL_ORDER);
}

Value *value_scatter_elements(Context *c, Value *x, Value *indices, Value *updates, int axis)
{
    require_same_type(c, x, updates);
    Tensor y = NULL;
    check(c, polyop_scatter_elements(tensor_natural(c, x), tensor_natural(c, indices),
                                     tensor_natural(c, updates), axis, &y));
    return value_of(c, y, x->dtype, NATURAL_ORDER);
}

Value *value_reverse_steps(Context *c, Value *x, Value *lengths, int time_axis, int batch_axis)
{
    if (!lengths)
        return value_flip(c, x, time_axis);
    int rank = x->shape.ndim;
    Value *step = value_along(c, value_range(c, x->shape.dims[time_axis]), time_axis, rank);
    Value *end = value_along(c, value_cast(c, lengths, TYPE_INT64), batch_axis, rank);
    Value *from = value_where(c, value_binary(c, POLYOP_BINARY_LESS, step, end),
                              value_sub(c, value_plus(c, end, -1), step), step);
    return value_gather_elements(c, x, value_broadcast(c, from, x->shape), time_axis);
}

Value *value_pad(Context *c, Value *x, const Padding *padding, const char *mode, double fill)
{
    int amounts[2 * POLYOP_MAX_DIMS], rank = x->shape.ndim;
    bool grows = false;
    for (int axis = 0; axis < rank; axis++) {
        int64_t before = padding->before[axis], after = padding->after[axis];
        REQUIRE(c, MIN(before, after) >= -MAX_ELEMENTS && MAX(before, after) <= MAX_ELEMENTS,
                "axis %d is padded by %" PRId64 " and %" PRId64 "; the limit is %d", axis, before,
                after, MAX_ELEMENTS);
        x = value_narrow(c, x, axis, MAX(-before, 0),
                         x->shape.dims[axis] + MIN(before, 0) + MIN(after, 0));
        grows |= before > 0 || after > 0;
    }
    if (!grows)
        return x;
    for (int i = 0; i < rank; i++) {
        amounts[2 * i] = (int)MAX(padding->before[x->order.axes[i]], 0);
        amounts[2 * i + 1] = (int)MAX(padding->after[x->order.axes[i]], 0);
    }
    Tensor y = NULL;
    check(c, polyop_pad(tensor_as_it_lies(c, x), amounts, 2 * rank, mode, fill, &y));
    return value_like(c, y, x);
}

Value *value_with_length(Context *c, Value *x, int axis, int64_t length)
{
    Padding padding = {0};
    padding.after[axis] = length - x->shape.dims[axis];
    return value_pad(c, x, &padding, "constant", 0);
}
