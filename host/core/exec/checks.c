#include "core/exec/checks.h"

#include "base/numbers.h"
#include "base/words.h"

#include <math.h>
#include <string.h>

bool check_same_type(Call *call, const char *name, Tensor tensor, const char *other_name,
                     Tensor other)
{
    if (tensor && other && tensor->dtype != other->dtype)
        call_fail(call, STATUS_TYPE_MISMATCH, "%s is %s; it must be %s, as %s is", name,
                  polyop_dtype_name(tensor->dtype), polyop_dtype_name(other->dtype), other_name);
    return call_ok(call);
}

bool check_same_or_wider_type(Call *call, const char *name, Tensor tensor, const char *other_name,
                              Tensor other)
{
    if (tensor && other && tensor->dtype == dtype_real(other->dtype))
        return call_ok(call);
    return check_same_type(call, name, tensor, other_name, other);
}

static const char *layout_name(const Shape *shape)
{
    return shape->layout == LAYOUT_CHANNELS_LAST ? "channels-last" : "channels-first";
}

bool check_same_layout(Call *call, const char *name, const Shape *shape, const char *other_name,
                       const Shape *other)
{
    if (shape->ndim >= 3 && other->ndim >= 3 && shape->layout != other->layout)
        call_fail(call, STATUS_INVALID_ARGUMENT, "the layout of %s is %s; it must be %s, as for %s",
                  name, layout_name(shape), layout_name(other), other_name);
    return call_ok(call);
}

bool check_same_shape(Call *call, Status status, const char *name, Tensor tensor,
                      const char *meaning, const Shape *expected)
{
    if (!call_ok(call) || !tensor)
        return call_ok(call);
    if (!shape_same_dims(&tensor->shape, expected))
        return call_fail(call, status, "%s is %s; it must be %s, to match %s", name,
                         shape_text(&tensor->shape).text, shape_text(expected).text, meaning);
    return check_same_layout(call, name, &tensor->shape, meaning, expected);
}

bool check_broadcast(Call *call, const char *name, const Shape *shape, const char *other_name,
                     const Shape *other, Shape *result)
{
    if (!shape_broadcast(shape, other, result))
        return call_fail(
            call, STATUS_DIMENSIONS_MISMATCH,
            "%s is %s and %s is %s; counted from the end, their dimensions must be equal or 1",
            name, shape_text(shape).text, other_name, shape_text(other).text);
    return call_ok(call) && shape_validate(result, &call->error) == STATUS_SUCCESS;
}

bool check_rank(Call *call, Status status, const char *name, Tensor tensor, int lowest, int highest)
{
    if (!tensor || (tensor->shape.ndim >= lowest && tensor->shape.ndim <= highest))
        return call_ok(call);
    ShapeText shape = shape_text(&tensor->shape);
    if (lowest == highest)
        return call_fail(call, status, "%s is %s; its rank must be %d", name, shape.text, lowest);
    return call_fail(call, status, "%s is %s; its rank must be %d to %d", name, shape.text, lowest,
                     highest);
}

bool call_input_like(Call *call, Status status, const char *name, Tensor tensor,
                     const char *other_name, Tensor other)
{
    return call_input(call, name, tensor, TYPES_ALL) &&
           check_same_type(call, name, tensor, other_name, other) &&
           check_same_shape(call, status, name, tensor, other_name, &other->shape);
}

int check_axis(Call *call, Status status, const char *name, int axis, int ndim)
{
    int count = MAX(ndim, 1);
    if (axis >= -count && axis < count)
        return axis < 0 ? axis + count : axis;
    call_fail(call, status, "%s is %d; at rank %d it must be %d to %d", name, axis, ndim, -count,
              count - 1);
    return 0;
}

AxisSet check_axes(Call *call, const char *length_name, const int *axes, int length, int ndim)
{
    AxisSet set = 0;
    check_between(call, length_name, length, 0, POLYOP_MAX_DIMS);
    for (int i = 0; i < length && call_ok(call); i++) {
        int axis = check_axis(call, STATUS_INVALID_ARGUMENT, "an axis", axes[i], ndim);
        if (set >> axis & 1)
            call_fail(call, STATUS_INVALID_ARGUMENT, "axis %d repeats; each may be given once",
                      axes[i]);
        set |= 1u << axis;
    }
    return set;
}

int check_word(Call *call, const char *name, const char *text, const char *words,
               const char *fallback)
{
    const char *word = text ? text : fallback;
    int index = word ? words_find(words, word, strlen(word)) : -1;
    if (!word)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s is NULL; it must be one of %s", name, words);
    else if (index < 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s is \"%.64s\"; it must be one of %s", name,
                  word, words);
    return MAX(index, 0);
}

bool check_between(Call *call, const char *name, double value, double lowest, double highest)
{
    if (value >= lowest && value <= highest)
        return call_ok(call);
    if (isinf(highest) && isinf(lowest))
        return call_fail(call, STATUS_INVALID_ARGUMENT, "%s is %g; it must be a number", name,
                         value);
    if (isinf(highest))
        return call_fail(call, STATUS_INVALID_ARGUMENT, "%s is %.10g; it must be %.10g or more",
                         name, value, lowest);
    return call_fail(call, STATUS_INVALID_ARGUMENT, "%s is %.10g; it must be %.10g to %.10g", name,
                     value, lowest, highest);
}

bool check_array(Call *call, const char *name, const void *array, int length)
{
    if (!array && length > 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s is NULL; it must point to %d values", name,
                  length);
    return call_ok(call);
}

int check_real_axis(Call *call, const char *name, Tensor tensor, int axis)
{
    check_rank(call, STATUS_INVALID_ARGUMENT, name, tensor, 1, POLYOP_MAX_DIMS);
    return check_axis(call, STATUS_INVALID_ARGUMENT, "axis", axis, tensor->shape.ndim);
}
