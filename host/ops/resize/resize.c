/* polyop_resize: its checks, and the order of its passes. */
#include "base/numbers.h"
#include "core/device/settings.h"
#include "core/exec/checks.h"
#include "engines/resize/resize_pass.h"

#include <inttypes.h>
#include <math.h>

enum {
    TYPES_INTERPOLATED = TYPES_FLOATING | TYPE_BIT(TYPE_INT8) | TYPE_BIT(TYPE_UINT8) |
                         TYPE_BIT(TYPE_INT16) | TYPE_BIT(TYPE_UINT16),
    MAX_PAIRED_TAPS = 16 /* more take fewer steps as two passes */
};

typedef struct {
    PolyopResizeOptions options;
    ResizedAxis axes[POLYOP_MAX_DIMS];
    Span output;
    Span current; /* what the passes have made so far */
    Shape shape;  /* its shape */
} Resize;

/* The axes of one pass: `last`, and perhaps the one before it. */
typedef struct {
    int first, last;
} Step;

static void check_choice(Call *call, const char *name, int value, const char *type, int last)
{
    if (value < 0 || value > last)
        call_fail(call, STATUS_INVALID_ARGUMENT, "%s is %d; it must be a %s, 0 to %d", name, value,
                  type, last);
}

static bool read_options(Call *call, const PolyopResizeOptions *given, PolyopResizeOptions *options)
{
    if (given && versioned_read("options", given, options, sizeof *options, &call->error))
        return false;
    check_choice(call, "mode", (int)options->mode, "PolyopResizeMode", POLYOP_RESIZE_CUBIC);
    check_choice(call, "coordinates", (int)options->coordinates, "PolyopCoordinates",
                 POLYOP_COORDINATES_TF_HALF_PIXEL_FOR_NN);
    check_choice(call, "rounding", (int)options->rounding, "PolyopRounding", POLYOP_ROUNDING_UP);
    if (!isfinite(options->cubic_coefficient))
        call_fail(call, STATUS_INVALID_ARGUMENT, "cubic_coefficient is %g; it must be finite",
                  options->cubic_coefficient);
    return call_ok(call);
}

static bool check_lists(Call *call, int rank, const int64_t *sizes, int sizes_len,
                        const double *scales, int scales_len)
{
    if ((sizes_len && sizes_len != rank) || (scales_len && scales_len != rank) ||
        (rank && !sizes_len && !scales_len))
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "sizes_len is %d and scales_len is %d; one must be %d, input's rank, and "
                         "the other that or 0",
                         sizes_len, scales_len, rank);
    if ((sizes_len && !sizes) || (scales_len && !scales))
        return call_fail(call, STATUS_INVALID_ARGUMENT, "%s is NULL; it must point to %d values",
                         sizes_len && !sizes ? "sizes" : "scales", rank);
    return true;
}

static ResizedAxis axis_of_size(Call *call, int axis, int64_t from, int64_t size)
{
    if (size < 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "sizes[%d] is %" PRId64 "; it must be 0 or more",
                  axis, size);
    if (size > 0 && from == 0)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "sizes[%d] is %" PRId64
                  "; it must be 0, as input has no elements along that axis",
                  axis, size);
    return (ResizedAxis){from, size, (double)size, (double)from};
}

static ResizedAxis axis_of_scale(Call *call, int axis, int64_t from, double scale)
{
    if (!(scale > 0) || isinf(scale))
        call_fail(call, STATUS_INVALID_ARGUMENT, "scales[%d] is %g; it must be finite and above 0",
                  axis, scale);
    else if (scaled_length(from, scale) > MAX_ELEMENTS)
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "scales[%d] is %g, which is too large; a tensor holds at most %d elements", axis,
                  scale, MAX_ELEMENTS);
    return (ResizedAxis){from, call_ok(call) ? (int64_t)scaled_length(from, scale) : 0, scale, 1};
}

static ResizedAxis axis_of_both(Call *call, int axis, int64_t from, int64_t size, double scale)
{
    ResizedAxis resized = axis_of_scale(call, axis, from, scale);
    if (call_ok(call) && size != resized.to && (double)size != ceil((double)from * scale))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "sizes[%d] is %" PRId64 "; beside scales it must be %g, rounded either way", axis,
                  size, (double)from * scale);
    resized.to = size;
    return resized;
}

static bool changes(const ResizedAxis *axis)
{
    return axis->numerator != axis->denominator;
}

/* Steps that shrink come first, so that nothing in between is larger than both ends. The innermost
 * axes, whose elements cost most, are resized when the tensor is smallest. */
static int plan_steps(const Resize *resize, Step *steps)
{
    int count = 0;
    for (int last = resize->shape.ndim - 1; last >= 0; last--) {
        const ResizedAxis *axis = &resize->axes[last];
        if (!changes(axis))
            continue;
        Step step = {last, last};
        int64_t from = axis->from, to = axis->to;
        if (last > 0 && changes(axis - 1) &&
            taps_needed(axis, &resize->options) <=
                MAX_PAIRED_TAPS / taps_needed(axis - 1, &resize->options)) {
            step.first = --last;
            from *= axis[-1].from;
            to *= axis[-1].to;
        }
        int place = count++;
        for (; to < from && place > 0; place--)
            steps[place] = steps[place - 1];
        steps[place] = step;
    }
    return count;
}

static void run_pass(Call *call, Resize *resize, int axis, const Taps *rows, const Taps *columns,
                     bool is_last)
{
    if (!call_ok(call))
        return;
    Shape *shape = &resize->shape;
    ResizePass pass = {.source = resize->current,
                       .planes = shape_product(shape, 0, rows ? axis - 1 : axis),
                       .rows = rows ? shape->dims[axis - 1] : 1,
                       .columns = shape->dims[axis],
                       .inner = shape_product(shape, axis + 1, shape->ndim),
                       .row_taps = rows,
                       .column_taps = columns,
                       .nearest = resize->options.mode == POLYOP_RESIZE_NEAREST};
    shape->dims[axis] = columns->positions;
    if (rows)
        shape->dims[axis - 1] = rows->positions;
    DataType between = pass.nearest ? pass.source.dtype : dtype_real(pass.source.dtype);
    pass.target = is_last ? resize->output : call_scratch(call, between, shape_count(shape));
    resize_pass(call, &pass);
    resize->current = pass.target;
}

static int64_t in_whole_parts(int64_t taps)
{
    return taps > MAX_PASS_TAPS ? round_up(taps, MAX_PASS_TAPS) : taps;
}

/* A filter too long for one pass is applied in parts, which further passes add up. */
static void run_axis(Call *call, Resize *resize, int axis, bool is_last)
{
    const ResizedAxis *own = &resize->axes[axis];
    Taps taps = taps_for_axis(call, own, &resize->options,
                              in_whole_parts(taps_needed(own, &resize->options)));
    while (call_ok(call) && taps.count > MAX_PASS_TAPS) {
        int64_t parts = taps.count / MAX_PASS_TAPS;
        taps.positions *= parts;
        taps.count = MAX_PASS_TAPS;
        run_pass(call, resize, axis, NULL, &taps, false);
        taps_free(&taps);
        taps = taps_for_sums(call, own->to, parts, in_whole_parts(parts));
    }
    run_pass(call, resize, axis, NULL, &taps, is_last);
    taps_free(&taps);
}

static void run_pair(Call *call, Resize *resize, int axis, bool is_last)
{
    const PolyopResizeOptions *options = &resize->options;
    const ResizedAxis *down = &resize->axes[axis - 1], *across = &resize->axes[axis];
    Taps rows = taps_for_axis(call, down, options, taps_needed(down, options));
    Taps columns = taps_for_axis(call, across, options, taps_needed(across, options));
    run_pass(call, resize, axis, &rows, &columns, is_last);
    taps_free(&rows);
    taps_free(&columns);
}

Status polyop_resize(Tensor input, const int64_t *sizes, int sizes_len, const double *scales,
                     int scales_len, const PolyopResizeOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    Resize resize = {0};
    if (!read_options(&call, options, &resize.options) ||
        !call_input(&call, "input", input,
                    resize.options.mode == POLYOP_RESIZE_NEAREST ? TYPES_ALL
                                                                 : (TypeSet)TYPES_INTERPOLATED) ||
        !check_lists(&call, input->shape.ndim, sizes, sizes_len, scales, scales_len))
        return call_end(&call);
    Shape shape = resize.shape = input->shape;
    for (int i = 0; i < shape.ndim; i++) {
        resize.axes[i] = !scales_len  ? axis_of_size(&call, i, shape.dims[i], sizes[i])
                         : !sizes_len ? axis_of_scale(&call, i, shape.dims[i], scales[i])
                                      : axis_of_both(&call, i, shape.dims[i], sizes[i], scales[i]);
        shape.dims[i] = resize.axes[i].to;
    }
    resize.output = call_output(&call, "output", output, input->dtype, shape);
    resize.current = span_of(input);
    if (!span_present(resize.output))
        return call_end(&call);
    Step steps[POLYOP_MAX_DIMS];
    int count = plan_steps(&resize, steps);
    if (count == 0)
        call_copy(&call, resize.output, resize.current);
    for (int i = 0; i < count; i++) {
        if (steps[i].first == steps[i].last)
            run_axis(&call, &resize, steps[i].last, i == count - 1);
        else
            run_pair(&call, &resize, steps[i].last, i == count - 1);
    }
    return call_end(&call);
}
