/* What detectors do with their boxes. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    float low[2], high[2], area, score;
    int64_t index;
} Box;

static Box box_of(const float *given, bool is_centred)
{
    Box box = {.area = 1};
    for (int i = 0; i < 2; i++) {
        box.low[i] = is_centred ? given[i] - given[i + 2] / 2 : fminf(given[i], given[i + 2]);
        box.high[i] = is_centred ? given[i] + given[i + 2] / 2 : fmaxf(given[i], given[i + 2]);
        box.area *= box.high[i] - box.low[i];
    }
    return box;
}

static int compare_scores(const void *first, const void *second)
{
    const Box *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->index > b->index) - (a->index < b->index);
}

static bool overlap(const Box *a, const Box *b, float threshold)
{
    float shared = 1;
    for (int i = 0; i < 2; i++) {
        float length = MIN(a->high[i], b->high[i]) - MAX(a->low[i], b->low[i]);
        if (!(length > 0))
            return false;
        shared *= length;
    }
    return shared / (a->area + b->area - shared) > threshold;
}

/* Moves the boxes that stay to the front, and gives their number. */
static int64_t suppress(Context *c, Box *boxes, int64_t count, int64_t most, float threshold)
{
    int64_t kept = 0;
    qsort(boxes, (size_t)count, sizeof *boxes, compare_scores);
    for (int64_t i = 0; i < count && kept < most; i++) {
        int64_t other = 0;
        while (other < kept && !overlap(&boxes[i], &boxes[other], threshold))
            other++;
        if (other == kept)
            boxes[kept++] = boxes[i];
        if (i % 1024 == 0)
            check(c, STATUS_SUCCESS); /* where the caller can stop it */
    }
    return kept;
}

/* On the host: each choice depends on those before it, and the host needs their number anyway. */
static void suppress_overlaps(Context *c)
{
    Value *all_boxes = input_of_rank(c, 0, 3, 3), *all_scores = input_of_rank(c, 1, 3, 3);
    const int64_t *dims = all_scores->shape.dims;
    if (!shape_same_dims(&all_boxes->shape, &SHAPE(dims[0], dims[2], 4)))
        fail(c, STATUS_DIMENSIONS_MISMATCH,
             "the boxes are %s and the scores %s; they must be [B,N,4] and [B,classes,N]",
             shape_text(&all_boxes->shape).text, shape_text(&all_scores->shape).text);
    int64_t most = optional_input(c, 2) ? clamp(value_whole(c, input(c, 2)), 0, dims[2]) : 0,
            count = 0;
    float threshold = (float)real_setting(c, NULL, 3, 0),
          least = (float)real_setting(c, NULL, 4, -INFINITY);
    REQUIRE(c, threshold >= 0 && threshold <= 1, "iou_threshold is %g; it must be 0 to 1",
            threshold);
    const float *corners = value_read(c, value_cast(c, all_boxes, TYPE_FLOAT32));
    const float *scores = value_read(c, value_cast(c, all_scores, TYPE_FLOAT32));
    bool is_centred = int_attribute(c, "center_point_box", 0);
    Box *boxes = SCRATCH(c, Box, most ? dims[2] : 0);
    int64_t good_enough = 0;
    for (int64_t i = 0, all = value_count(all_scores); i < all; i++)
        good_enough += scores[i] > least;
    int64_t *chosen = SCRATCH(c, int64_t, 3 * MIN(good_enough, dims[0] * dims[1] * most));
    for (int64_t line = 0; most > 0 && line < dims[0] * dims[1]; line++) {
        int64_t image = line / dims[1], candidates = 0;
        for (int64_t i = 0; i < dims[2]; i++)
            if (scores[line * dims[2] + i] > least) {
                boxes[candidates] = box_of(corners + 4 * (image * dims[2] + i), is_centred);
                boxes[candidates].score = scores[line * dims[2] + i];
                boxes[candidates++].index = i;
            }
        for (int64_t i = 0, kept = suppress(c, boxes, candidates, most, threshold); i < kept;
             i++, count++) {
            chosen[3 * count] = image;
            chosen[3 * count + 1] = line % dims[1];
            chosen[3 * count + 2] = boxes[i].index;
        }
    }
    give(c, 0, value_from_data(c, TYPE_INT64, SHAPE(count, 3), chosen));
}

static int size_attribute(Context *c, const char *name, int lowest)
{
    int64_t size = int_attribute(c, name, lowest);
    REQUIRE(c, size >= lowest && size <= INT16_MAX, "%s is %" PRId64 "; it must be %d to %d", name,
            size, lowest, INT16_MAX);
    return (int)size;
}

static void roi_align(Context *c)
{
    Value *x = input_of_rank(c, 0, 4, 4);
    PolyopRoiOptions options = {sizeof options,
                                size_attribute(c, "output_height", 1),
                                size_attribute(c, "output_width", 1),
                                size_attribute(c, "sampling_ratio", 0),
                                real_attribute(c, "spatial_scale", 1),
                                c->opset >= 16 &&
                                    choice_attribute(c, "coordinate_transformation_mode",
                                                     "half_pixel, output_half_pixel") == 0,
                                choice_attribute(c, "mode", "avg, max")};
    Tensor boxes = tensor_natural(c, input(c, 1)), images = tensor_natural(c, input(c, 2)),
           y = NULL;
    check(c, polyop_roi_align(tensor_for_layout(c, x), boxes, images, &options, &y));
    give(c, 0, value_of_layout(c, y, x->dtype));
}

const Handler detection_handlers[] = {
    {"NonMaxSuppression", suppress_overlaps, "center_point_box", .check = check_floating},
    {"RoiAlign", roi_align,
     "coordinate_transformation_mode, mode, output_height, output_width, sampling_ratio, "
     "spatial_scale",
     .check = check_floating},
    {0},
};
