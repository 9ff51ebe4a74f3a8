#include "case.h"
#include "reference.h"

typedef struct {
    const char *input;
    int boxes;
    PolyopRoiOptions options;
} Row;

#define BINS(down, across) .height = (down), .width = (across)

static const Row rows[] = {
    {"1x1x1x1", 3, {BINS(1, 1)}},
    {"2x3x5x5", 0, {BINS(2, 2)}},
    {"2x67x25x38", 20, {BINS(7, 7), .sampling_ratio = 2, .aligned = true}},
    {"1x8x60x40", 9, {BINS(2, 4)}},
    {"3x5x9x9", 9, {BINS(4, 2), .maximum = true, .aligned = true}},
};

static void roi_case(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->input) : draw_shape(c, 4, 9);
    PolyopRoiOptions options =
        row ? row->options
            : (PolyopRoiOptions){BINS(1 << c->index % 3, 2), c->index % 3, .aligned = c->index % 2,
                                 .maximum = c->index == 4};
    options.struct_size = sizeof options;
    options.spatial_scale = 0.5;
    int count = row ? row->boxes : 7;
    Array *input = draw_signed(c, shape_in_layout(shape, c->layout));
    /* Whole pixels, from inside the image to before its end: no sample is then near the edge past
     * which it counts as 0. The last box of a few is far outside. */
    Array *boxes = draw_integers(c, c->dtype, (PolyopShape){.ndim = 2, .dims = {count, 4}}, 0, 100);
    for (int64_t i = 0; i < boxes->count; i++)
        boxes->values[i] = i / 4 == 6 ? -30 + 2 * (double)(i % 4)
                                      : 2 * fmod(boxes->values[i], (double)shape.dims[3 - i % 2]);
    Array *images = draw_integers(c, TYPE_INT64, (PolyopShape){.ndim = 1, .dims = {count}}, 0,
                                  (int)shape.dims[0] - 1);
    Tensor output = NULL;
    case_call(c, polyop_roi_align(case_upload(c, input), case_upload(c, boxes),
                                  case_upload(c, images), &options, &output));
    case_expect(c, "output", output, reference_roi_align(input, boxes, images, &options));
}

static const Operator operators[] = {{"roi_align", roi_case, CASE_COUNT(rows), 0, BOTH_LAYOUTS}};

DEFINE_FAMILY_WITHOUT_GRADIENTS(roi, operators);
