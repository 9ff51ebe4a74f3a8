#include "imagenet.h"

#include "dtype.h"

#include <math.h>

enum {
    USUAL_CROP = 224,
    USUAL_RESIZE = 256, /* other sizes keep this ratio to their crop */
    MAX_ELEMENTS = 1 << 28
};

static const double means[COLOURS] = {0.485, 0.456, 0.406};
static const double deviations[COLOURS] = {0.229, 0.224, 0.225};

/* An input's shape, with nothing left to vary. */
typedef struct {
    Shape shape;
    bool channels_last;
    int64_t batch, height, width;
} Frame;

static int64_t settle(int64_t *extent, int64_t if_free)
{
    return *extent = *extent < 0 ? if_free : *extent;
}

static bool choose_frame(Shape declared, Frame *frame, Explanation *why_not)
{
    frame->shape = declared.ndim < 0 ? (Shape){.ndim = 4, .dims = {-1, -1, -1, -1}} : declared;
    int ndim = frame->shape.ndim;
    if (ndim != 3 && ndim != 4)
        return REFUSE(why_not, "an image has 3 dimensions, or 4 in a batch");
    int64_t *image = frame->shape.dims + ndim - 3;
    bool last = image[0] != COLOURS && (image[2] == COLOURS || image[0] >= 0);
    if (settle(&image[last ? 2 : 0], COLOURS) != COLOURS)
        return REFUSE(why_not, "an image has %d channels, first or last", COLOURS);

    frame->channels_last = last;
    frame->batch = ndim == 4 ? settle(&frame->shape.dims[0], 1) : 1;
    frame->height = settle(&image[last ? 0 : 1], USUAL_CROP);
    frame->width = settle(&image[last ? 1 : 2], USUAL_CROP);
    double count = (double)frame->batch * (double)frame->height * (double)frame->width * COLOURS;
    return (count >= 1 && count <= MAX_ELEMENTS) ||
           REFUSE(why_not, "an image's input has 1 to %d elements", MAX_ELEMENTS);
}

/* How one axis of the crop lies on the photo. */
typedef struct {
    int photo_extent;
    double scale;  /* the photo's pixels to one of the crop */
    double offset; /* of the crop in the resized photo */
} Axis;

/* The sizes are rounded as torchvision's Resize and CenterCrop round them. */
static Axis place_crop(int photo_extent, int64_t resized, int64_t crop)
{
    return (Axis){photo_extent, photo_extent / (double)resized, rint((double)(resized - crop) / 2)};
}

/* The photo is resized, with its proportions, until it just covers the crop and a margin. */
static void place_frame(const Photo *photo, const Frame *frame, Axis *across, Axis *down)
{
    int64_t width = frame->width * USUAL_RESIZE / USUAL_CROP;
    int64_t height = frame->height * USUAL_RESIZE / USUAL_CROP;
    if (width * photo->height > height * photo->width)
        height = width * photo->height / photo->width;
    else
        width = height * photo->width / photo->height;
    *across = place_crop(photo->width, width, frame->width);
    *down = place_crop(photo->height, height, frame->height);
}

/* A triangular filter: bilinear, but widened when shrinking so that no pixel is skipped. */
typedef struct {
    double centre, radius;
    int first, end;
} Filter;

static Filter filter_at(const Axis *axis, int64_t index)
{
    double centre = (axis->offset + (double)index + 0.5) * axis->scale;
    double radius = fmax(axis->scale, 1);
    return (Filter){centre, radius, (int)fmax(centre - radius + 0.5, 0),
                    (int)fmin(centre + radius + 0.5, axis->photo_extent)};
}

static double weight_at(const Filter *filter, int pixel)
{
    return fmax(1 - fabs(pixel + 0.5 - filter->centre) / filter->radius, 0);
}

static void sample(const Photo *photo, Filter across, Filter down, double *colour)
{
    double total = 0;
    for (int x = across.first; x < across.end; x++) {
        double column_weight = weight_at(&across, x);
        const uint8_t *column = photo->top_left + x * photo->step_right;
        for (int y = down.first; y < down.end; y++) {
            double weight = column_weight * weight_at(&down, y);
            for (int channel = 0; channel < COLOURS; channel++)
                colour[channel] += weight * column[y * photo->step_down + channel];
            total += weight;
        }
    }
    for (int channel = 0; channel < COLOURS; channel++)
        colour[channel] /= total;
}

static void store_pixel(HostTensor *input, const Frame *frame, int64_t pixel, const double *colour)
{
    int64_t pixels = frame->height * frame->width;
    for (int channel = 0; channel < COLOURS; channel++) {
        int64_t place = frame->channels_last ? pixel * COLOURS + channel : channel * pixels + pixel;
        double value = colour[channel];
        if (input->dtype != TYPE_UINT8) /* such a model scales the pixels itself */
            value = (value / UINT8_MAX - means[channel]) / deviations[channel];
        for (int64_t copy = 0; copy < frame->batch; copy++)
            dtype_store(input->dtype, input->data, copy * pixels * COLOURS + place, value);
    }
}

bool imagenet_prepare(const Photo *photo, DataType dtype, Shape declared, HostTensor *input,
                      Explanation *why_not)
{
    Frame frame;
    if (!dtype_is_floating(dtype) && dtype != TYPE_UINT8)
        return REFUSE(why_not, "an image has a floating type, or uint8");
    if (!choose_frame(declared, &frame, why_not))
        return false;
    Axis across, down;
    place_frame(photo, &frame, &across, &down);
    *input = host_tensor_new(dtype, frame.shape);
    for (int64_t y = 0; y < frame.height; y++) {
        for (int64_t x = 0; x < frame.width; x++) {
            double colour[COLOURS] = {0};
            sample(photo, filter_at(&across, x), filter_at(&down, y), colour);
            store_pixel(input, &frame, y * frame.width + x, colour);
        }
    }
    return true;
}
