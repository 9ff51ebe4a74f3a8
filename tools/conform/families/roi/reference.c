#include "reference.h"

typedef struct {
    double start, size; /* of a bin */
    int samples;
    int64_t extent;
} Side;

static Side side_of(const double *box, int bin, int bins, int64_t extent,
                    const PolyopRoiOptions *options)
{
    double length = (box[2] - box[0]) * options->spatial_scale,
           size = (options->aligned ? length : fmax(length, 1)) / bins;
    return (Side){box[0] * options->spatial_scale - (options->aligned ? 0.5 : 0) + bin * size, size,
                  options->sampling_ratio ? options->sampling_ratio : (int)fmax(ceil(size), 0),
                  extent};
}

/* How much of a sample comes from the pixel before it (0) or after it (1), and which that is. */
static double share_of(Side side, int sample, int after, int64_t *pixel)
{
    double at = side.start + (sample + 0.5) * side.size / side.samples,
           last = (double)side.extent - 1;
    double held = fmin(fmax(at, 0), last), fraction = held - floor(held);
    *pixel = (int64_t)fmin(floor(held) + after, last);
    return at < -1 || at > last + 1 ? 0 : after ? fraction : 1 - fraction;
}

Array *reference_roi_align(const Array *input, const Array *boxes, const Array *images,
                           const PolyopRoiOptions *options)
{
    bool is_last = input->shape.layout == LAYOUT_CHANNELS_LAST;
    int64_t channels = input->shape.dims[is_last ? 3 : 1], height = input->shape.dims[2 - is_last],
            width = input->shape.dims[3 - is_last];
    int bins = options->height * options->width;
    PolyopShape shape = {.ndim = 4,
                         .dims = {images->count, channels, options->height, options->width}};
    Array *y = array_result(input, shape_in_layout(shape, input->shape.layout));
    for (int64_t i = 0; i < y->count; i++) {
        int64_t box = i / bins / channels, channel = is_last ? i % channels : i / bins % channels;
        int bin = (int)((is_last ? i / channels : i) % bins);
        Side across =
            side_of(boxes->values + 4 * box, bin % options->width, options->width, width, options);
        Side down = side_of(boxes->values + 4 * box + 1, bin / options->width, options->height,
                            height, options);
        int samples = across.samples * down.samples;
        const double *image =
            input->values + (int64_t)images->values[box] * channels * height * width;
        for (int tap = 0; tap < 4 * samples; tap++) {
            int64_t row, column;
            double weight = share_of(down, tap / 4 / across.samples, tap / 2 % 2, &row) *
                            share_of(across, tap / 4 % across.samples, tap % 2, &column);
            double term = weight * image[is_last ? (row * width + column) * channels + channel
                                                 : (channel * height + row) * width + column];
            y->values[i] = !options->maximum ? y->values[i] + term / samples
                           : tap             ? fmax(y->values[i], term)
                                             : term;
        }
        /* A position is rounded in proportion to its size, and pixels differ by up to 2. */
        y->magnitudes[i] = (double)(height + width);
    }
    return y;
}
