#include "reference.h"

typedef struct {
    double pixel, weight, slope; /* the slope is by the grid's coordinate */
    double slope_size;           /* what its terms come to before they cancel */
} Tap;

static Tap tap_of(Interpolation mode, double coordinate, int64_t size, int number)
{
    double scale = (double)(size - 1) / 2, position = (coordinate + 1) * scale;
    if (mode == NEAREST)
        return (Tap){nearbyint(position), 1, 0, 0};
    int offset = mode == BICUBIC ? number - 1 : number;
    double pixel = floor(position) + offset, d = fabs(position - floor(position) - offset);
    double direction = offset <= 0 ? scale : -scale, a = -0.75;
    if (mode == BILINEAR)
        return (Tap){pixel, 1 - d, -direction, scale};
    if (offset == 0 || offset == 1)
        return (Tap){pixel, (a + 2) * d * d * d - (a + 3) * d * d + 1,
                     direction * (3 * (a + 2) * d * d - 2 * (a + 3) * d), scale};
    return (Tap){pixel, a * (d * d * d - 5 * d * d + 8 * d - 4),
                 direction * a * (3 * d * d - 10 * d + 8), scale};
}

typedef struct {
    int64_t channels, height, width;
    bool channels_last;
} Image;

static Image image_of(PolyopShape shape)
{
    const int64_t *d = shape.dims;
    return shape.layout == LAYOUT_CHANNELS_LAST ? (Image){d[3], d[1], d[2], true}
                                                : (Image){d[1], d[2], d[3], false};
}

static int64_t element_of(Image image, int64_t n, int64_t channel, int64_t pixel)
{
    int64_t pixels = image.height * image.width;
    return image.channels_last ? (n * pixels + pixel) * image.channels + channel
                               : (n * image.channels + channel) * pixels + pixel;
}

static void add_tap(const Sampling *sampling, const Array *grad_out, int64_t point, Tap down,
                    Tap across, const Sampled *result)
{
    Image in = image_of(sampling->x->shape), out = image_of(result->y->shape);
    int64_t points = out.height * out.width, n = point / points;
    bool inside = down.pixel >= 0 && down.pixel < (double)in.height && across.pixel >= 0 &&
                  across.pixel < (double)in.width;
    int64_t pixel = inside ? (int64_t)down.pixel * in.width + (int64_t)across.pixel : 0;
    for (int64_t channel = 0; channel < in.channels; channel++) {
        int64_t from = element_of(in, n, channel, pixel);
        int64_t to = element_of(out, n, channel, point % points);
        double value = inside ? sampling->x->values[from] : 0;
        double given = grad_out ? grad_out->values[to] : 0;
        array_accumulate(result->y, to, down.weight * across.weight * value);
        if (inside)
            array_accumulate(result->grad_x, from, down.weight * across.weight * given);
        if (sampling->mode == NEAREST)
            continue;
        Array *slopes = result->grad_grid;
        slopes->values[2 * point] += given * value * down.weight * across.slope;
        slopes->magnitudes[2 * point] += fabs(given * value * down.weight) * across.slope_size;
        slopes->values[2 * point + 1] += given * value * across.weight * down.slope;
        slopes->magnitudes[2 * point + 1] += fabs(given * value * across.weight) * down.slope_size;
    }
}

Sampled reference_grid_sample(const Sampling *sampling, const Array *grad_out)
{
    const Array *x = sampling->x, *grid = sampling->grid;
    Image in = image_of(x->shape);
    const int64_t *dims = grid->shape.dims;
    PolyopShape shape = {4, {dims[0], in.channels, dims[1], dims[2]}, LAYOUT_CHANNELS_FIRST};
    Sampled result = {array_result(x, shape_in_layout(shape, x->shape.layout)),
                      array_result(x, x->shape), array_result(grid, grid->shape)};
    int taps = sampling->mode == NEAREST ? 1 : sampling->mode == BILINEAR ? 2 : 4;
    result.y->exact = sampling->mode == NEAREST;
    result.grad_x->terms = dims[1] * dims[2];
    result.grad_grid->terms = in.channels;
    for (int64_t point = 0; point < grid->count / 2; point++)
        for (int i = 0; i < taps; i++)
            for (int j = 0; j < taps; j++)
                add_tap(sampling, grad_out, point,
                        tap_of(sampling->mode, grid->values[2 * point + 1], in.height, i),
                        tap_of(sampling->mode, grid->values[2 * point], in.width, j), &result);
    return result;
}

static double evenly_spaced(int64_t index, int64_t count)
{
    return count > 1 ? (double)(2 * index + 1 - count) / (double)(count - 1) : 0;
}

/* Element k of (u, v, 1) at a grid's element. */
static double base_coordinate(PolyopShape grid, int64_t element, int k)
{
    int64_t point = element / 2, height = grid.dims[1], width = grid.dims[2];
    return k == 0   ? evenly_spaced(point % width, width)
           : k == 1 ? evenly_spaced(point / width % height, height)
                    : 1;
}

static int64_t theta_element(PolyopShape grid, int64_t element, int k)
{
    return element / (grid.dims[1] * grid.dims[2] * 2) * 6 + element % 2 * 3 + k;
}

Array *reference_affine_grid(const Array *theta, int64_t height, int64_t width)
{
    Array *grid =
        array_result(theta, (PolyopShape){4, {theta->shape.dims[0], height, width, 2}, 0});
    for (int64_t i = 0; i < grid->count; i++)
        for (int k = 0; k < 3; k++)
            array_accumulate(grid, i,
                             theta->values[theta_element(grid->shape, i, k)] *
                                 base_coordinate(grid->shape, i, k));
    return grid;
}

Array *reference_affine_grid_backward(const Array *grad_out)
{
    PolyopShape grid = grad_out->shape;
    Array *gradient = array_result(grad_out, (PolyopShape){3, {grid.dims[0], 2, 3}, 0});
    gradient->terms = grid.dims[1] * grid.dims[2];
    for (int64_t i = 0; i < grad_out->count; i++)
        for (int k = 0; k < 3; k++)
            array_accumulate(gradient, theta_element(grid, i, k),
                             grad_out->values[i] * base_coordinate(grid, i, k));
    return gradient;
}
