#include "onnx/handlers/window.h"

#include "base/numbers.h"

enum {
    MAX_SETTING = 1 << 28 /* so that sums of a few fit an int */
};

void read_per_axis(Context *c, const char *name, int rank, int lowest, int *values)
{
    Ints given = ints_setting(c, name, NO_INPUT);
    REQUIRE(c, given.count == 0 || given.count == rank, "%s has %d entries; it must have %d", name,
            given.count, rank);
    for (int i = 0; i < given.count; i++) {
        REQUIRE(c, given.at[i] >= lowest && given.at[i] <= MAX_SETTING,
                "%s has %" PRId64 "; each must be %d to %d", name, given.at[i], lowest,
                MAX_SETTING);
        values[i] = (int)given.at[i];
    }
}

static AutoPad read_auto_pad(Context *c)
{
    return (AutoPad)choice_attribute(c, "auto_pad", "NOTSET, SAME_UPPER, SAME_LOWER, VALID");
}

void check_window(Context *c)
{
    int rank = ints_setting(c, "kernel_shape", NO_INPUT).count;
    if (rank > MAX_SPATIAL)
        UNSUPPORTED(c, "kernel_shape has %d entries; supported are 1 to %d spatial axes", rank,
                    MAX_SPATIAL);
    read_auto_pad(c);
}

void check_floating_window(Context *c)
{
    check_window(c);
    check_floating(c);
}

SlidingWindow read_window(Context *c, const Value *x, const Value *filter)
{
    SlidingWindow w = {x->shape.ndim - 2, .stride = {1, 1, 1}, .dilation = {1, 1, 1}};
    if (w.rank < 1 || w.rank > MAX_SPATIAL)
        UNSUPPORTED(c, "the input is %s; supported are 1 to %d spatial axes",
                    shape_text(&x->shape).text, MAX_SPATIAL);
    if (!filter)
        required_ints(c, "kernel_shape", NO_INPUT);
    read_per_axis(c, "kernel_shape", w.rank, 1, w.kernel);
    read_per_axis(c, "strides", w.rank, 1, w.stride);
    read_per_axis(c, "dilations", w.rank, 1, w.dilation);
    w.auto_pad = read_auto_pad(c);
    int pads[2 * MAX_SPATIAL] = {0};
    if (w.auto_pad == PAD_AS_GIVEN)
        read_per_axis(c, "pads", 2 * w.rank, 0, pads);
    for (int i = 0; i < w.rank; i++) {
        w.before[i] = pads[i];
        w.after[i] = pads[w.rank + i];
        REQUIRE(c, !filter || !w.kernel[i] || w.kernel[i] == filter->shape.dims[2 + i],
                "kernel_shape has %d, but the filter is %s", w.kernel[i],
                shape_text(&filter->shape).text);
        if (filter)
            w.kernel[i] = (int)filter->shape.dims[2 + i];
        REQUIRE(c, w.kernel[i] > 0 && window_span(&w, i) <= MAX_SETTING,
                "the window spans %" PRId64 " elements; it must span 1 to %d", window_span(&w, i),
                MAX_SETTING);
    }
    return w;
}

void window_share_padding(Context *c, SlidingWindow *w, int axis, int64_t total)
{
    total = MAX(total, 0);
    REQUIRE(c, total <= MAX_SETTING, "it needs a padding of %" PRId64 "; the limit is %d", total,
            MAX_SETTING);
    w->before[axis] = (int)(w->auto_pad == PAD_SAME_UPPER ? total / 2 : total - total / 2);
    w->after[axis] = (int)total - w->before[axis];
}

Shape window_slide(Context *c, SlidingWindow *w, const Value *x, bool rounds_up)
{
    Shape shape = x->shape;
    for (int i = 0; i < w->rank; i++) {
        int64_t length = x->shape.dims[2 + i], stride = w->stride[i], span = window_span(w, i);
        if (w->auto_pad == PAD_SAME_UPPER || w->auto_pad == PAD_SAME_LOWER)
            window_share_padding(c, w, i, (ceil_div(length, stride) - 1) * stride + span - length);
        int64_t room = length + w->before[i] + w->after[i] - span + (rounds_up ? stride - 1 : 0);
        if (room < 0)
            fail(c, STATUS_DIMENSIONS_MISMATCH,
                 "the input is %s, which is smaller than the window of %" PRId64,
                 shape_text(&x->shape).text, span);
        int64_t last = room / stride;
        shape.dims[2 + i] = last + !(rounds_up && last * stride >= length + w->before[i]);
    }
    return shape;
}

int64_t read_groups(Context *c, const Value *x, const Value *filter, bool is_transposed)
{
    int64_t groups = int_attribute(c, "group", 1);
    REQUIRE(c, groups >= 1 && groups <= MAX_ELEMENTS, "group is %" PRId64 "; it must be 1 or more",
            groups);
    if (x->shape.dims[1] !=
        (is_transposed ? filter->shape.dims[0] : filter->shape.dims[1] * groups))
        fail(c, STATUS_DIMENSIONS_MISMATCH,
             "the input is %s, which does not suit the filter %s in %" PRId64 " groups",
             shape_text(&x->shape).text, shape_text(&filter->shape).text, groups);
    return groups;
}

PolyopConvOptions window_options(const SlidingWindow *w, int64_t groups)
{
    PolyopConvOptions options = {.struct_size = sizeof options, .groups = (int)groups};
    for (int i = 0; i < w->rank; i++) {
        options.stride[i] = w->stride[i];
        options.dilation[i] = w->dilation[i];
        options.padding_begin[i] = w->before[i];
        options.padding_end[i] = w->after[i];
    }
    return options;
}
