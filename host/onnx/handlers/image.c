/* Resizing and sampling images. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

#include <math.h>

/* What is asked for along each axis, as they lie in memory. */
typedef struct {
    int64_t sizes[POLYOP_MAX_DIMS];
    double scales[POLYOP_MAX_DIMS];
    bool by_size, by_scale;
} Target;

static Value *if_not_empty(Value *value)
{
    return value && value_count(value) > 0 ? value : NULL;
}

static int read_policy(Context *c)
{
    return choice_attribute(c, "keep_aspect_ratio_policy", "stretch, not_larger, not_smaller");
}

static Target read_target(Context *c, const Value *x, Value *scales, Value *sizes)
{
    const Attribute *listed = find_attribute(c->node, "scales");
    Ints axes = ints_setting(c, "axes", NO_INPUT);
    int rank = x->shape.ndim, count = axes.at ? axes.count : rank;
    Value *given = sizes ? sizes : scales;
    REQUIRE(c,
            given ? !(sizes && scales) && value_count(given) == count
                  : listed && listed->reals && listed->count == count,
            "it must have either scales or sizes, with %d entries", count);
    Target target = {.by_size = sizes != NULL, .by_scale = !sizes};
    for (int i = 0; i < rank; i++) {
        target.sizes[i] = x->shape.dims[x->order.axes[i]];
        target.scales[i] = 1;
    }
    int policy = read_policy(c);
    double common = policy == 1 ? INFINITY : 0;
    AxisSet positions = 0;
    for (int i = 0; i < count; i++) {
        int position = position_in(x->order, axes.at ? checked_axis(c, axes.at[i], rank) : i);
        double wanted =
            given ? number_to_real(given->dtype, value_numbers(c, given)[i]) : listed->reals[i];
        common = (policy == 1 ? fmin : fmax)(common, wanted / (double)target.sizes[position]);
        positions |= 1u << position;
        target.scales[position] = wanted;
        if (sizes && !policy)
            target.sizes[position] = number_from_real(TYPE_INT64, wanted).whole;
    }
    for (int i = 0; sizes && policy && i < rank; i++)
        if (positions >> i & 1) {
            target.sizes[i] =
                number_from_real(TYPE_INT64, round(common * (double)target.sizes[i])).whole;
            target.scales[i] = common;
            target.by_scale = true;
        }
    return target;
}

static PolyopResizeOptions read_resize_options(Context *c, bool is_old)
{
    PolyopResizeOptions options = {.struct_size = sizeof options};
    int mode = choice_attribute(c, "mode", "nearest, linear, cubic, bilinear");
    options.mode = mode == 3 ? POLYOP_RESIZE_LINEAR : (PolyopResizeMode)mode;
    options.coordinates =
        (PolyopCoordinates)choice_attribute(c, "coordinate_transformation_mode",
                                            "half_pixel, half_pixel_symmetric, pytorch_half_pixel, "
                                            "align_corners, asymmetric, tf_half_pixel_for_nn");
    options.rounding = (PolyopRounding)choice_attribute(
        c, "nearest_mode", "round_prefer_floor, round_prefer_ceil, floor, ceil");
    options.cubic_coefficient = real_attribute(c, "cubic_coeff_a", -0.75);
    if (options.cubic_coefficient == 0)
        options.cubic_coefficient = -1e-30; /* as 0 would mean the default */
    options.exclude_outside = int_attribute(c, "exclude_outside", 0);
    options.antialias = int_attribute(c, "antialias", 0);
    if (is_old) {
        options.coordinates = POLYOP_COORDINATES_ASYMMETRIC;
        options.rounding = POLYOP_ROUNDING_DOWN;
    }
    return options;
}

/* PyTorch, ONNX Runtime and today's ONNX align the corners of the result as it is rounded down.
 * ONNX's older tests shrink an image by the unrounded size, so there is no one right answer then.
 */
static void align_by_size(Context *c, const Value *x, Target *target)
{
    for (int i = 0; i < x->shape.ndim; i++) {
        float exact = (float)target->scales[i] * (float)target->sizes[i];
        if (c->opset < 19 && target->scales[i] < 1 && exact != floorf(exact))
            UNSUPPORTED(c,
                        "align_corners with the scale %g and the length %" PRId64
                        " is ambiguous before opset 19; use sizes or a newer opset",
                        target->scales[i], target->sizes[i]);
        target->sizes[i] = number_from_real(TYPE_INT64, exact).whole;
    }
    target->by_size = true;
}

static Value *resized(Context *c, Value *x, const Target *target,
                      const PolyopResizeOptions *options)
{
    int rank = x->shape.ndim;
    Tensor y = NULL;
    check(c, polyop_resize(tensor_as_it_lies(c, x), target->sizes, target->by_size ? rank : 0,
                           target->scales, target->by_scale ? rank : 0, options, &y));
    return value_like(c, y, x);
}

/* Opset 10 does not say how to round. ONNX Runtime rounds up along the axes that shrink, and down
 * along the others, which are left in *target. */
static Value *shrunk_rounding_up(Context *c, Value *x, Target *target, PolyopResizeOptions options)
{
    Target shrinking = *target;
    bool shrinks = false;
    for (int i = 0; target->by_scale && i < x->shape.ndim; i++) {
        shrinks |= target->scales[i] < 1;
        *(target->scales[i] < 1 ? &target->scales[i] : &shrinking.scales[i]) = 1;
    }
    options.rounding = POLYOP_ROUNDING_UP;
    return shrinks ? resized(c, x, &shrinking, &options) : x;
}

static void check_resize(Context *c)
{
    read_policy(c);
    if (read_resize_options(c, false).mode != POLYOP_RESIZE_NEAREST)
        check_floating(c);
}

static void resize(Context *c)
{
    bool is_old = variant(c) || c->opset < 11;
    Value *x = input(c, 0);
    PolyopResizeOptions options = read_resize_options(c, is_old);
    if (options.mode != POLYOP_RESIZE_NEAREST)
        require_floating(c, x);
    Value *scales = if_not_empty(optional_input(c, is_old ? 1 : 2)),
          *sizes = if_not_empty(optional_input(c, 3));
    if (scales || sizes)
        value_numbers(c, sizes ? sizes : scales); /* first, as reading x back would move it */
    Target target = read_target(c, x, scales, sizes);
    if (options.coordinates == POLYOP_COORDINATES_ALIGN_CORNERS) {
        if (!target.by_size)
            align_by_size(c, x, &target);
        target.by_scale = false;
    }
    if (is_old && options.mode == POLYOP_RESIZE_NEAREST)
        x = shrunk_rounding_up(c, x, &target, options);
    give(c, 0, resized(c, x, &target, &options));
}

enum {
    PAD_WITH_ZEROS,
    PAD_WITH_BORDER,
    PAD_BY_REFLECTION
};

/* polyop's grids have their corners aligned and zeros outside, so other kinds are turned into one.
 */
static Value *aligned_coordinates(Context *c, Value *given, double length, int padding,
                                  bool is_nearest)
{
    bool is_aligned = int_attribute(c, "align_corners", 0);
    double span = is_aligned ? length - 1 : length, low = is_aligned ? 0 : -0.5;
    Value *pixel = value_times(c, value_plus(c, given, 1), span / 2);
    if (padding == PAD_BY_REFLECTION && span > 0) {
        Value *phase =
            value_plus(c, value_binary_with(c, POLYOP_BINARY_MOD, pixel, 2 * span), -span);
        pixel = value_sub(c, value_scalar(c, given->dtype, span),
                          value_unary(c, POLYOP_UNARY_ABS, phase));
    }
    pixel = value_plus(c, pixel, low);
    if (padding != PAD_WITH_ZEROS)
        pixel = value_clip(c, pixel, 0, length - 1);
    if (is_nearest)
        pixel = value_unary(c, POLYOP_UNARY_ROUND, pixel);
    return value_plus(c, value_times(c, pixel, 2 / fmax(length - 1, 1)), -1);
}

static const char *read_sampling(Context *c, int *padding)
{
    static const char *const modes[] = {"bilinear", "nearest", "bicubic", "bilinear", "bicubic"};
    const char *mode =
        modes[choice_attribute(c, "mode", "linear, nearest, cubic, bilinear, bicubic")];
    *padding = choice_attribute(c, "padding_mode", "zeros, border, reflection");
    if (*padding != PAD_WITH_ZEROS && mode[2] == 'c')
        UNSUPPORTED(c, "padding_mode is \"%s\" in cubic mode; only zeros is supported there",
                    text_attribute(c, "padding_mode", ""));
    return mode;
}

static void check_grid_sample(Context *c)
{
    read_sampling(c, &(int){0});
    check_floating(c);
}

static void grid_sample(Context *c)
{
    int padding;
    const char *mode = read_sampling(c, &padding);
    Value *x = widened_input(c, 0); /* float16 could not tell a large image's pixels apart */
    require_floating(c, x);
    if (x->shape.ndim != 4)
        UNSUPPORTED(c, "the input is %s; only 2-D images are supported",
                    shape_text(&x->shape).text);
    Value *grid = value_cast(c, input_of_rank(c, 1, 4, 4), x->dtype);
    if (padding != PAD_WITH_ZEROS || !int_attribute(c, "align_corners", 0)) {
        Value *coordinates[2];
        Padding growth = {0};
        for (int i = 0; i < 2; i++) {
            int64_t length = x->shape.dims[3 - i];
            coordinates[i] = aligned_coordinates(c, value_narrow(c, grid, 3, i, 1), (double)length,
                                                 padding, *mode == 'n');
            growth.after[3 - i] = length == 1; /* aligned corners need two pixels */
        }
        grid = value_concat(c, coordinates, 2, 3);
        x = value_pad(c, x, &growth, "constant", 0);
    }
    Tensor y = NULL;
    check(c, op_grid_sample(tensor_for_layout(c, x), tensor_natural(c, grid), mode, &y));
    give_in_input_type(c, value_of_layout(c, y, x->dtype));
}

static void affine_grid(Context *c)
{
    Value *theta = widened_input(c, 0);
    require_floating(c, theta);
    int64_t entries = value_count(input(c, 1)); /* which shows before any run */
    if (entries != 4)
        UNSUPPORTED(c, "size has %" PRId64 " entries; only 2-D images are supported", entries);
    Shape size = shape_of_ints(c, required_ints(c, "size", 1));
    if (!int_attribute(c, "align_corners", 0)) {
        Value *shrinking = value_filled(c, theta->dtype, SHAPE(3), 1);
        for (int i = 0; i < 2; i++)
            shrinking->numbers[i] =
                number_from_real(theta->dtype, 1 - 1 / (double)MAX(size.dims[3 - i], 1));
        theta = value_mul(c, theta, shrinking);
    }
    Tensor y = NULL;
    check(c, op_affine_grid(tensor_natural(c, theta), size, &y));
    give_in_input_type(c, value_of(c, y, theta->dtype, NATURAL_ORDER));
}

const Handler image_handlers[] = {
    {"AffineGrid", affine_grid, "align_corners", .check = check_floating},
    {"GridSample", grid_sample, "align_corners, mode, padding_mode", .check = check_grid_sample},
    {"Resize", resize,
     "antialias, axes, coordinate_transformation_mode, cubic_coeff_a, exclude_outside, "
     "extrapolation_value, keep_aspect_ratio_policy, mode, nearest_mode",
     .variant = false, .check = check_resize},
    {"Upsample", resize, "mode, scales", .variant = true, .check = check_resize},
    {0},
};
