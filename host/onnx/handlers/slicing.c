/* Cutting tensors up, joining and padding them. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

static void slice_axis(Context *c, Slicing *slicing, int axis, int64_t start, int64_t end,
                       int64_t step)
{
    int64_t length = slicing->shape.dims[axis];
    REQUIRE(c, step != 0, "a step is 0; it must not be");
    step = clamp(step, -MAX_ELEMENTS, MAX_ELEMENTS);
    start = clamp(start < 0 ? start + length : start, 0, step > 0 ? length : length - 1);
    end = clamp(end < 0 ? end + length : end, step > 0 ? 0 : -1, step > 0 ? length : length - 1);
    int64_t span = length ? MAX(step > 0 ? end - start : start - end, 0) : 0;
    slicing->starts[axis] = start;
    slicing->shape.dims[axis] = ceil_div(span, step > 0 ? step : -step);
    slicing->steps[axis] = slicing->shape.dims[axis] > 1 ? step : 1;
}

static void slice(Context *c)
{
    Value *x = input(c, 0);
    Ints starts = required_ints(c, "starts", 1), ends = required_ints(c, "ends", 2);
    Ints axes = ints_setting(c, "axes", 3), steps = ints_setting(c, NULL, 4);
    REQUIRE(c,
            ends.count == starts.count && (!axes.at || axes.count == starts.count) &&
                (!steps.at || steps.count == starts.count),
            "starts has %d entries; ends, axes and steps must have as many", starts.count);
    axes_of_ints(c, axes, x->shape.ndim);
    Slicing slicing = slicing_of_all(x);
    for (int i = 0; i < starts.count; i++)
        slice_axis(c, &slicing, checked_axis(c, axes.at ? axes.at[i] : i, x->shape.ndim),
                   starts.at[i], ends.at[i], steps.at ? steps.at[i] : 1);
    give(c, 0, value_slice(c, x, &slicing));
}

/* Parts of the given lengths; without those, of `even` each, the last being what is left. */
static Value **cut(Context *c, Value *x, int axis, Ints lengths, int64_t even)
{
    Value **parts = SCRATCH(c, Value *, lengths.count);
    int64_t start = 0, whole = x->shape.dims[axis];
    for (int i = 0; i < lengths.count; i++) {
        parts[i] =
            value_narrow(c, x, axis, start, lengths.at ? lengths.at[i] : MIN(even, whole - start));
        start += parts[i]->shape.dims[axis];
    }
    REQUIRE(c, start == whole, "the parts add up to %" PRId64 "; the axis has %" PRId64, start,
            whole);
    return parts;
}

static void split(Context *c)
{
    Value *x = input(c, 0);
    int axis = axis_attribute(c, 0, x->shape.ndim), count = c->node->output_count;
    Ints lengths = ints_setting(c, "split", 1);
    REQUIRE(c, !lengths.at || lengths.count == count, "split has %d entries; there are %d outputs",
            lengths.count, count);
    Value **parts =
        cut(c, x, axis, (Ints){lengths.at, count}, ceil_div(x->shape.dims[axis], count));
    for (int i = 0; i < count; i++)
        give(c, i, parts[i]);
}

static void concat(Context *c)
{
    Value **parts = all_inputs(c);
    int axis = checked_axis(c, required_int(c, "axis"), parts[0]->shape.ndim);
    give(c, 0, value_concat(c, parts, c->node->input_count, axis));
}

static Value *wrap_around(Context *c, Value *x, int axis, int64_t before, int64_t after)
{
    Padding crop = {0};
    crop.before[axis] = MIN(before, 0);
    crop.after[axis] = MIN(after, 0);
    x = value_pad(c, x, &crop, "constant", 0);
    before = MAX(before, 0);
    after = MAX(after, 0);
    int64_t length = x->shape.dims[axis];
    if (MAX(before, after) > MAX_ELEMENTS || length == 0)
        UNSUPPORTED(c, "wrapping by %" PRId64 " and %" PRId64 " is not supported", before, after);
    Value *shift = value_scalar(c, TYPE_INT64, (double)before);
    Value *from = value_sub(c, value_range(c, before + length + after), shift);
    return value_gather(c, x, value_binary_with(c, POLYOP_BINARY_MOD, from, (double)length), axis);
}

static bool crops_past_the_end(const Value *x, const Padding *padding)
{
    bool does = false;
    for (int i = 0; i < x->shape.ndim; i++)
        does |= MIN(padding->before[i], padding->after[i]) < -x->shape.dims[i];
    return does;
}

static Shape padded_shape(const Value *x, const Padding *padding)
{
    Shape shape = x->shape;
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] += clamp(padding->before[i], INT64_MIN / 4, INT64_MAX / 4) +
                         clamp(padding->after[i], INT64_MIN / 4, INT64_MAX / 4);
    return shape;
}

/* NULL for wrapping. */
static const char *read_padding_mode(Context *c)
{
    static const char *const modes[] = {"constant", "reflect", "edge", NULL};
    return modes[choice_attribute(c, "mode", "constant, reflect, edge, wrap")];
}

static void check_pad(Context *c)
{
    read_padding_mode(c);
}

static void pad(Context *c)
{
    const char *mode = read_padding_mode(c);
    Value *x = input(c, 0);
    Ints pads = required_ints(c, "pads", 1), axes = ints_setting(c, NULL, 3);
    int count = axes.at ? axes.count : x->shape.ndim;
    REQUIRE(c, pads.count == 2 * count, "pads has %d entries; it must have %d", pads.count,
            2 * count);
    Padding padding = {0};
    for (int i = 0; i < count; i++) {
        int axis = axes.at ? checked_axis(c, axes.at[i], x->shape.ndim) : i;
        padding.before[axis] = pads.at[i];
        padding.after[axis] = pads.at[count + i];
        if (!mode && (pads.at[i] || pads.at[count + i]))
            x = wrap_around(c, x, axis, pads.at[i], pads.at[count + i]);
    }
    bool is_constant = mode && strcmp(mode, "constant") == 0;
    double fill = is_constant ? real_setting(c, "value", 2, 0) : 0;
    /* An integer that a double may have rounded is taken off first, and then put back. */
    Value *offset = !is_floating(x->dtype) && fabs(fill) >= 0x1p53 && optional_input(c, 2)
                        ? value_reshape(c, input(c, 2), (Shape){0})
                        : NULL;
    if (is_constant && crops_past_the_end(x, &padding))
        x = value_filled(c, x->dtype, padded_shape(x, &padding), offset ? 0 : fill);
    else if (mode)
        x = value_pad(c, offset ? value_sub(c, x, offset) : x, &padding, mode, offset ? 0 : fill);
    give(c, 0, offset ? value_add(c, x, offset) : x);
}

static void split_to_sequence(Context *c)
{
    Value *x = input(c, 0), *given = optional_input(c, 1);
    int axis = axis_attribute(c, 0, x->shape.ndim);
    Ints lengths = ints_setting(c, NULL, 1);
    int64_t even = given && given->shape.ndim == 0 ? MIN(lengths.at[0], MAX_ELEMENTS) : 1;
    REQUIRE(c, even > 0, "split is %" PRId64 "; it must be above 0", even);
    if (!given || given->shape.ndim == 0)
        lengths = (Ints){NULL, (int)ceil_div(x->shape.dims[axis], even)};
    if (lengths.count > READABLE_ELEMENTS)
        UNSUPPORTED(c, "a sequence would have %d items; the limit is %d", lengths.count,
                    READABLE_ELEMENTS);
    Value **parts = cut(c, x, axis, lengths, even);
    for (int i = 0; i < lengths.count && !given && !int_attribute(c, "keepdims", 1); i++)
        parts[i] = value_select(c, parts[i], axis, 0);
    give(c, 0, value_sequence(c, parts, lengths.count));
}

static void centre(Context *c)
{
    Value *x = input(c, 0);
    Ints lengths = required_ints(c, NULL, 1), axes = ints_setting(c, "axes", NO_INPUT);
    int count = axes.at ? axes.count : x->shape.ndim;
    REQUIRE(c, lengths.count == count, "shape has %d entries; it must have %d", lengths.count,
            count);
    Padding padding = {0};
    for (int i = 0; i < count; i++) {
        int axis = axes.at ? checked_axis(c, axes.at[i], x->shape.ndim) : i;
        int64_t growth = clamp(lengths.at[i], -1, INT64_MAX / 2) - x->shape.dims[axis];
        padding.before[axis] = growth / 2;
        padding.after[axis] = growth - growth / 2;
    }
    give(c, 0, value_pad(c, x, &padding, "constant", 0));
}

const Handler slicing_handlers[] = {
    {"CenterCropPad", centre, "axes", .variant = 0},
    {"Concat", concat, "axis", .variant = 0},
    {"Pad", pad, "mode, pads, value", .check = check_pad},
    {"Slice", slice, "axes, starts, ends", .variant = 0},
    {"Split", split, "axis, num_outputs, split", .variant = 0},
    {"SplitToSequence", split_to_sequence, "axis, keepdims", .variant = 0},
    {0},
};
