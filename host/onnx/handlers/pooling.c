#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/handlers/window.h"

#include <math.h>

typedef struct {
    SlidingWindow window;
    bool rounds_up;
    Shape shape; /* of the result */
} Pooling;

static Pooling read_pooling(Context *c, const Value *x)
{
    Pooling p = {.window = read_window(c, x, NULL), .rounds_up = int_attribute(c, "ceil_mode", 0)};
    p.shape = window_slide(c, &p.window, x, p.rounds_up);
    return p;
}

/* It keeps whichever layout x has. */
static Value *pool(Context *c, Value *x, const Pooling *p, const char *mode, bool is_exclusive)
{
    static Status (*const functions[])(Tensor, const char *, const int *, int, const int *, int,
                                       const int *, int, const int *, int, bool, bool, bool,
                                       Tensor *) = {op_pool1d_forward, op_pool2d_forward,
                                                    op_pool3d_forward};
    const SlidingWindow *w = &p->window;
    int padding[2 * MAX_SPATIAL], rank = w->rank;
    for (int i = 0; i < rank; i++) {
        padding[2 * i] = w->before[i];
        padding[2 * i + 1] = w->after[i];
    }
    Tensor y = NULL;
    check(c, functions[rank - 1](tensor_for_layout(c, x), mode, w->kernel, rank, w->stride, rank,
                                 padding, 2 * rank, w->dilation, rank, p->rounds_up, is_exclusive,
                                 false, &y));
    Value *result = value_of_layout(c, y, x->dtype);
    for (int axis = 2; axis < rank + 2; axis++)
        result = value_narrow(c, result, axis, 0, p->shape.dims[axis]);
    return result;
}

/* polyop's pooling takes padding only up to a window's span. */
static bool has_wide_padding(const SlidingWindow *w)
{
    bool is_wide = false;
    for (int i = 0; i < w->rank; i++)
        is_wide |= w->before[i] + w->after[i] > window_span(w, i) ||
                   MAX(w->before[i], w->after[i]) >= window_span(w, i);
    return is_wide;
}

/* With `to_last_window`, also as far as ceil_mode lets that hang over. */
static Value *padded(Context *c, Value *x, const Pooling *p, double fill, bool to_last_window)
{
    const SlidingWindow *w = &p->window;
    Padding padding = {0};
    for (int i = 0; i < w->rank; i++) {
        int64_t end = (p->shape.dims[2 + i] - 1) * w->stride[i] + window_span(w, i);
        padding.before[2 + i] = w->before[i];
        padding.after[2 + i] =
            MAX(w->after[i], to_last_window ? end - w->before[i] - x->shape.dims[2 + i] : 0);
    }
    return value_pad(c, x, &padding, "constant", fill);
}

static Value *pool_padded(Context *c, Value *x, Pooling p, const char *mode)
{
    for (int i = 0; i < p.window.rank; i++)
        p.window.before[i] = p.window.after[i] = 0;
    return pool(c, x, &p, mode, true);
}

static void average_pool(Context *c)
{
    Value *x = input(c, 0);
    require_floating(c, x);
    Pooling p = read_pooling(c, x);
    bool is_exclusive = !int_attribute(c, "count_include_pad", 0);
    if (!has_wide_padding(&p.window)) {
        give(c, 0, pool(c, x, &p, "avg", is_exclusive));
        return;
    }
    Value *y = pool_padded(c, padded(c, x, &p, 0, false), p, "avg");
    if (is_exclusive) {
        Shape plane = x->shape;
        plane.dims[0] = plane.dims[1] = 1;
        y = value_div(
            c, y,
            pool_padded(c, padded(c, value_filled(c, x->dtype, plane, 1), &p, 0, false), p, "avg"));
    }
    give(c, 0, y);
}

static int64_t tap_count(const SlidingWindow *w)
{
    int64_t count = 1;
    for (int i = 0; i < w->rank; i++)
        count = MIN(count * w->kernel[i], MAX_ELEMENTS);
    return count;
}

static void lp_pool(Context *c)
{
    Value *x = input(c, 0);
    require_floating(c, x);
    Pooling p = read_pooling(c, x);
    double power = (double)int_attribute(c, "p", 2);
    DataType dtype = x->dtype;
    x = value_widened(c, x);
    Value *powers = value_power(c, value_unary(c, POLYOP_UNARY_ABS, x), power);
    Value *mean = pool_padded(c, padded(c, powers, &p, 0, true), p, "avg");
    Value *sum = value_times(c, mean, (double)tap_count(&p.window));
    give(c, 0, value_cast(c, value_power(c, sum, 1 / power), dtype));
}

/* Each element's index in the whole tensor, with the spatial axes in either order. */
static Value *flat_indices(Context *c, const Value *x, bool is_column_major)
{
    Order order = NATURAL_ORDER;
    Shape shape = x->shape;
    for (int axis = 2; is_column_major && axis < shape.ndim; axis++) {
        order.axes[axis] = shape.ndim + 1 - axis;
        shape.dims[axis] = x->shape.dims[order.axes[axis]];
    }
    return value_transpose(c, value_reshape(c, value_range(c, value_count(x)), shape), order);
}

/* The taps are tried from the last to the first, so that the first maximum wins, or the first NaN.
 */
static Value *indices_of_maxima(Context *c, Value *x, Value *maxima, const Pooling *p)
{
    const SlidingWindow *w = &p->window;
    Value *values = padded(c, x, p, NAN, true);
    Value *indices =
        padded(c, flat_indices(c, x, int_attribute(c, "storage_order", 0)), p, -1, true);
    Value *found = value_scalar(c, TYPE_INT64, -1);
    Value *is_nan = padded(c, value_not(c, value_binary(c, POLYOP_BINARY_EQUAL, x, x)), p, 0, true);
    Slicing slicing = slicing_of_all(maxima);
    Frame frame = frame_begin(c);
    for (int64_t tap = tap_count(w) - 1; tap >= 0; tap--) {
        int64_t rest = tap;
        for (int i = w->rank - 1; i >= 0; rest /= w->kernel[i--]) {
            slicing.starts[2 + i] = rest % w->kernel[i] * w->dilation[i];
            slicing.steps[2 + i] = w->stride[i];
        }
        Value *is_maximum =
            value_binary(c, POLYOP_BINARY_EQUAL, value_slice(c, values, &slicing), maxima);
        is_maximum =
            value_binary(c, POLYOP_BINARY_OR, is_maximum, value_slice(c, is_nan, &slicing));
        found = value_where(c, is_maximum, value_slice(c, indices, &slicing), found);
        frame_restart(c, frame, &found, 1);
    }
    frame_end_keeping(c, frame, &found, 1);
    return found;
}

static void max_pool(Context *c)
{
    Value *x = input(c, 0);
    DataType dtype = x->dtype;
    if (dtype == TYPE_INT8 || dtype == TYPE_UINT8)
        x = value_cast(c, x, TYPE_FLOAT32);
    require_floating(c, x);
    Pooling p = read_pooling(c, x);
    Value *y = has_wide_padding(&p.window)
                   ? pool_padded(c, padded(c, x, &p, -INFINITY, false), p, "max")
                   : pool(c, x, &p, "max", false);
    give(c, 0, value_cast(c, y, dtype));
    if (is_wanted(c, 1))
        give(c, 1, indices_of_maxima(c, x, y, &p));
}

static void max_unpool(Context *c)
{
    Value *x = input(c, 0), *indices = input(c, 1);
    SlidingWindow w = read_window(c, x, NULL);
    Shape shape = x->shape, flat = SHAPE(value_count(x));
    for (int i = 0; i < w.rank; i++)
        shape.dims[2 + i] =
            (x->shape.dims[2 + i] - 1) * w.stride[i] + w.kernel[i] - w.before[i] - w.after[i];
    Ints given = ints_setting(c, NULL, 2);
    Shape wanted = given.at ? shape_of_ints(c, given) : shape;
    REQUIRE(c, wanted.ndim == shape.ndim, "output_shape has %d entries; it must have %d",
            wanted.ndim, shape.ndim);
    /* Indices count within output_shape. But in ONNX's tests before opset 22, where they are given,
     * they count within the size that the geometry gives, which is then padded. */
    if (c->opset >= 22 || c->node->inputs[1]->producer)
        shape = wanted;
    Value *y = value_filled(c, x->dtype, shape, 0);
    y = value_scatter_elements(c, value_reshape(c, y, SHAPE(value_count(y))),
                               value_reshape(c, indices, flat), value_reshape(c, x, flat), 0);
    Padding padding = {0};
    for (int i = 0; i < shape.ndim; i++)
        padding.after[i] = MAX(wanted.dims[i], -1) - shape.dims[i];
    give(c, 0, value_pad(c, value_reshape(c, y, shape), &padding, "constant", 0));
}

#define GEOMETRY "auto_pad, ceil_mode, dilations, kernel_shape, pads, strides"

const Handler pooling_handlers[] = {
    {"AveragePool", average_pool, GEOMETRY ", count_include_pad", .check = check_floating_window},
    {"LpPool", lp_pool, GEOMETRY ", p", .check = check_floating_window},
    {"MaxPool", max_pool, GEOMETRY ", storage_order", .check = check_window},
    {"MaxUnpool", max_unpool, "kernel_shape, pads, strides", .variant = 0},
    {0},
};
