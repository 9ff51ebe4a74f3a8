#include "core/tensor/shape.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

ShapeText shape_text(const Shape *shape)
{
    ShapeText result = {"["};
    size_t length = 1;
    for (int i = 0; i < MIN(shape->ndim, POLYOP_MAX_DIMS); i++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   i ? "," : "", shape->dims[i]);
    snprintf(result.text + length, sizeof result.text - length, "]%s",
             shape->layout == LAYOUT_CHANNELS_LAST ? " channels-last" : "");
    return result;
}

Status shape_validate(const Shape *shape, Error *error)
{
    if (shape->ndim < 0 || shape->ndim > POLYOP_MAX_DIMS)
        return error_set(error, STATUS_INVALID_ARGUMENT, "ndim is %d; it must be 0 to %d",
                         shape->ndim, POLYOP_MAX_DIMS);
    if (shape->layout != LAYOUT_CHANNELS_FIRST && shape->layout != LAYOUT_CHANNELS_LAST)
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "layout is %d; it must be LAYOUT_CHANNELS_FIRST or LAYOUT_CHANNELS_LAST",
                         (int)shape->layout);
    double product = 1;
    for (int i = 0; i < shape->ndim; i++) {
        if (shape->dims[i] < 0)
            return error_set(error, STATUS_INVALID_ARGUMENT,
                             "shape %s has a negative dimension; each must be 0 or more",
                             shape_text(shape).text);
        product *= (double)MAX(shape->dims[i], 1);
    }
    if (product > MAX_ELEMENTS)
        return error_set(error,
                         product >= (double)(INT64_MAX / 8) ? STATUS_INVALID_ARGUMENT
                                                            : STATUS_NOT_SUPPORTED,
                         "shape %s is too large; a tensor holds at most %d elements",
                         shape_text(shape).text, MAX_ELEMENTS);
    return STATUS_SUCCESS;
}

int64_t shape_product(const Shape *shape, int begin, int end)
{
    int64_t product = 1;
    for (int i = begin; i < end; i++)
        product *= shape->dims[i];
    return product;
}

int64_t shape_count(const Shape *shape)
{
    return shape_product(shape, 0, shape->ndim);
}

AxisView shape_around(const Shape *shape, int axis)
{
    return (AxisView){shape_product(shape, 0, axis), axis < shape->ndim ? shape->dims[axis] : 1,
                      shape_product(shape, axis + 1, shape->ndim)};
}

void shape_strides(const Shape *shape, int64_t strides[POLYOP_MAX_DIMS])
{
    for (int i = 0; i < shape->ndim; i++)
        strides[i] = shape_product(shape, i + 1, shape->ndim);
}

bool shape_same_dims(const Shape *a, const Shape *b)
{
    bool same = a->ndim == b->ndim;
    for (int i = 0; same && i < a->ndim; i++)
        same = a->dims[i] == b->dims[i];
    return same;
}

int shape_channel_axis(const Shape *shape)
{
    return shape->layout == LAYOUT_CHANNELS_LAST ? shape->ndim - 1 : 1;
}

int shape_first_spatial_axis(const Shape *shape)
{
    return shape->layout == LAYOUT_CHANNELS_LAST ? 1 : 2;
}

bool shape_broadcast(const Shape *a, const Shape *b, Shape *result)
{
    const Shape *shorter = b->ndim > a->ndim ? a : b;
    *result = b->ndim > a->ndim ? *b : *a;
    int64_t *aligned = result->dims + (result->ndim - shorter->ndim);
    for (int i = 0; i < shorter->ndim; i++) {
        if (aligned[i] == 1)
            aligned[i] = shorter->dims[i];
        else if (shorter->dims[i] != 1 && shorter->dims[i] != aligned[i])
            return false;
    }
    return true;
}

void shape_broadcast_strides(const Shape *shape, const Shape *larger,
                             int64_t strides[POLYOP_MAX_DIMS])
{
    for (int i = 0; i < larger->ndim; i++) {
        int own = i - (larger->ndim - shape->ndim);
        bool repeated = own < 0 || shape->dims[own] == 1;
        strides[i] = repeated ? 0 : shape_product(shape, own + 1, shape->ndim);
    }
}
