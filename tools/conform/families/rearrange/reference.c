#include "reference.h"

static int64_t stride_of(const PolyopShape *shape, int axis)
{
    int64_t stride = 1;
    for (int i = axis + 1; i < shape->ndim; i++)
        stride *= shape->dims[i];
    return stride;
}

static Array *exact_result(const Array *x, PolyopShape shape)
{
    Array *y = array_result(x, shape);
    y->exact = true;
    return y;
}

static Array *resized(const Array *x, int axis, int64_t length)
{
    PolyopShape shape = x->shape;
    shape.dims[axis] = length;
    return exact_result(x, shape);
}

static int64_t position_in(const Array *y, int axis, int64_t index)
{
    return index / stride_of(&y->shape, axis) % y->shape.dims[axis];
}

/* The element of x that is where y's is, but at `position` along the axis. */
static double beside(const Array *x, int64_t position, const Array *y, int axis, int64_t index)
{
    int64_t inner = stride_of(&x->shape, axis), outer = index / inner / y->shape.dims[axis];
    return x->values[(outer * x->shape.dims[axis] + position) * inner + index % inner];
}

/* Integers must fit in the new type. */
Array *reference_cast(const Array *x, PolyopDataType dtype)
{
    Array *y = exact_result(x, x->shape);
    y->dtype = dtype;
    for (int64_t i = 0; i < x->count; i++) {
        double value = x->values[i];
        y->values[i] = dtype == TYPE_BOOL
                           ? value != 0
                           : dtype_round(dtype, dtype_is_floating(dtype) ? value : trunc(value));
    }
    return y;
}

Array *reference_permute(const Array *x, const int *axes, PolyopLayout layout)
{
    PolyopShape shape = {0};
    for (int axis = 0; axis < x->shape.ndim; axis++)
        shape = shape_append(shape, x->shape.dims[axes[axis]]);
    Array *y = exact_result(x, shape);
    y->shape.layout = layout;
    for (int64_t i = 0; i < y->count; i++) {
        int64_t from = 0;
        for (int axis = 0; axis < shape.ndim; axis++)
            from += position_in(y, axis, i) * stride_of(&x->shape, axes[axis]);
        y->values[i] = x->values[from];
    }
    return y;
}

Array *reference_slice(const Array *x, int axis, int64_t start, int64_t end, int64_t step)
{
    int64_t length = x->shape.dims[axis], count = 0;
    start += start < 0 ? length : 0;
    end += end < 0 ? length : 0;
    if (step > 0 ? start < 0 : start >= length)
        start = step > 0 ? 0 : length - 1;
    for (int64_t at = start; at >= 0 && at < length && (step > 0 ? at < end : at > end); at += step)
        count++;
    Array *y = resized(x, axis, count);
    for (int64_t i = 0; i < y->count; i++)
        y->values[i] = beside(x, start + step * position_in(y, axis, i), y, axis, i);
    return y;
}

Array *reference_concat(const Array *a, const Array *b, int axis)
{
    int64_t split = a->shape.dims[axis];
    Array *y = resized(a, axis, split + b->shape.dims[axis]);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t at = position_in(y, axis, i);
        y->values[i] = at < split ? beside(a, at, y, axis, i) : beside(b, at - split, y, axis, i);
    }
    return y;
}

Array *reference_pad(const Array *x, int axis, int before, int after, Padding mode, double value)
{
    int64_t last = x->shape.dims[axis] - 1;
    Array *y = resized(x, axis, before + last + 1 + after);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t at = position_in(y, axis, i) - before, nearest = at < 0 ? 0 : at > last ? last : at;
        if (mode == PADDING_CONSTANT && (at < 0 || at > last))
            y->values[i] = value;
        else
            y->values[i] = beside(x, mode == PADDING_EDGE ? nearest : 2 * nearest - at, y, axis, i);
    }
    return y;
}

static PolyopShape replace_axis(PolyopShape shape, int axis, PolyopShape replacement)
{
    PolyopShape result = {.layout = shape.layout};
    for (int i = 0; i < axis; i++)
        result = shape_append(result, shape.dims[i]);
    for (int i = 0; i < replacement.ndim; i++)
        result = shape_append(result, replacement.dims[i]);
    for (int i = axis + 1; i < shape.ndim; i++)
        result = shape_append(result, shape.dims[i]);
    return result;
}

static Array *with_axis_replaced(Array *y, int axis, PolyopShape replacement)
{
    y->shape = replace_axis(y->shape, axis, replacement);
    y->any_layout = replacement.ndim != 1;
    return y;
}

Array *reference_gather(const Array *x, const Array *indices, int axis)
{
    Array *y = resized(x, axis, indices->count);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t at = (int64_t)indices->values[position_in(y, axis, i)];
        y->values[i] = beside(x, at < 0 ? at + x->shape.dims[axis] : at, y, axis, i);
    }
    return with_axis_replaced(y, axis, indices->shape);
}

Array *reference_broadcast(const Array *x, PolyopShape shape)
{
    Array *y = array_result(x, shape_broadcast(x->shape, shape));
    y->shape.layout = shape.layout;
    y->any_layout = false;
    y->exact = true;
    for (int64_t i = 0; i < y->count; i++)
        y->values[i] = x->values[shape_broadcast_index(&y->shape, &x->shape, i)];
    return y;
}

/* The element of x that element i of the indices names. */
static int64_t named_element(const Array *x, const Array *indices, int axis, int64_t i)
{
    int64_t element = 0, index = (int64_t)indices->values[i];
    for (int own = 0; own < x->shape.ndim; own++) {
        int64_t length = x->shape.dims[own];
        element *= length;
        element += own == axis ? (index + length) % length : position_in(indices, own, i);
    }
    return element;
}

Array *reference_gather_elements(const Array *x, const Array *indices, int axis)
{
    Array *y = array_result(x, indices->shape);
    y->exact = true;
    for (int64_t i = 0; i < y->count; i++)
        y->values[i] = x->values[named_element(x, indices, axis, i)];
    return y;
}

Array *reference_scatter_elements(const Array *x, const Array *indices, const Array *updates,
                                  int axis)
{
    Array *y = reference_broadcast(x, x->shape);
    for (int64_t i = 0; i < updates->count; i++)
        y->values[named_element(x, indices, axis, i)] = updates->values[i];
    return y;
}

Array *reference_argmax(const Array *x, int axis, bool keep_dims)
{
    Array *y = resized(x, axis, 1);
    y->dtype = TYPE_INT64;
    for (int64_t i = 0; i < y->count; i++) {
        double most = beside(x, 0, y, axis, i);
        for (int64_t at = 1; at < x->shape.dims[axis] && !isnan(most); at++) {
            double value = beside(x, at, y, axis, i);
            if (value > most || isnan(value)) {
                most = value;
                y->values[i] = (double)at;
            }
        }
    }
    return keep_dims ? y : with_axis_replaced(y, axis, (PolyopShape){0});
}

typedef struct {
    int channel, height, width;
} ImageAxes;

static ImageAxes axes_of(const Array *x)
{
    return x->shape.layout == LAYOUT_CHANNELS_LAST ? (ImageAxes){3, 1, 2} : (ImageAxes){1, 2, 3};
}

/* Where an element of the shuffled image lies in the one with more channels. */
static int64_t unshuffled_index(const Array *packed, const Array *spread, int r, int64_t index)
{
    ImageAxes axes = axes_of(spread);
    int64_t c = position_in(spread, axes.channel, index);
    int64_t h = position_in(spread, axes.height, index), w = position_in(spread, axes.width, index);
    return position_in(spread, 0, index) * stride_of(&packed->shape, 0) +
           (c * r * r + h % r * r + w % r) * stride_of(&packed->shape, axes.channel) +
           h / r * stride_of(&packed->shape, axes.height) +
           w / r * stride_of(&packed->shape, axes.width);
}

Array *reference_pixel_shuffle(const Array *x, int factor)
{
    ImageAxes axes = axes_of(x);
    Array *y = exact_result(x, x->shape);
    y->shape.dims[axes.channel] /= (int64_t)factor * factor;
    y->shape.dims[axes.height] *= factor;
    y->shape.dims[axes.width] *= factor;
    for (int64_t i = 0; i < y->count; i++)
        y->values[i] = x->values[unshuffled_index(x, y, factor, i)];
    return y;
}

Array *reference_pixel_shuffle_backward(const Array *grad_out, int factor)
{
    ImageAxes axes = axes_of(grad_out);
    Array *grad_in = exact_result(grad_out, grad_out->shape);
    grad_in->shape.dims[axes.channel] *= (int64_t)factor * factor;
    grad_in->shape.dims[axes.height] /= factor;
    grad_in->shape.dims[axes.width] /= factor;
    for (int64_t i = 0; i < grad_out->count; i++)
        grad_in->values[unshuffled_index(grad_in, grad_out, factor, i)] = grad_out->values[i];
    return grad_in;
}
