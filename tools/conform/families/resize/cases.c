#include "case.h"
#include "reference.h"

typedef struct {
    const char *from, *to; /* channels first */
    bool antialias;
} Row;

static const Row rows[] = {
    {"", "", false},
    {"2x3x4", "2x3x4", false},
    {"0x3x4", "0x3x9", false},
    {"2x3x5x7", "2x3x0x9", false},
    {"1x1x1x1", "1x1x5x19", false},
    {"2x37x7x9", "2x37x14x18", false},
    {"1x3x19x41", "1x3x38x82", false},
    {"1x8x6x20", "1x8x20x6", false},
    {"1x5x45x70", "1x5x13x33", false},
    {"1x5x45x70", "1x5x13x33", true},
    {"1x2x3x4x5", "1x2x7x3x11", false},
    {"3x4x5x6", "5x4x2x6", true},
    {"1x1031x2x2", "1x1031x3x3", false},
    {"1x2x700", "1x2x1777", false},
    {"1x3x700", "1x3x3", true},
    {"20011", "1", true},
};

static void resize_case(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopResizeOptions options = {.struct_size = sizeof options,
                                   .mode = (PolyopResizeMode)c->variant};
    options.coordinates =
        (PolyopCoordinates)draw_int(c, 0, POLYOP_COORDINATES_TF_HALF_PIXEL_FOR_NN);
    options.rounding = (PolyopRounding)draw_int(c, 0, POLYOP_ROUNDING_UP);
    options.cubic_coefficient = draw_bool(c) ? 0 : -0.5;
    options.exclude_outside = draw_bool(c);
    options.antialias = row ? row->antialias : draw_bool(c);
    PolyopShape from = row ? shape_parse(row->from) : draw_shape(c, draw_int(c, 1, 4), 9);
    PolyopShape to = row ? shape_parse(row->to) : from;
    if (from.ndim >= 3) {
        from = shape_in_layout(from, c->layout);
        to = shape_in_layout(to, c->layout);
    }
    Array *x = c->variant == POLYOP_RESIZE_NEAREST ? draw_any_size(c, from) : draw_signed(c, from);
    Array *expected = x;
    double scales[POLYOP_MAX_DIMS] = {0};
    for (int axis = 0; axis < from.ndim; axis++) {
        /* The random cases give scales, in eighths. */
        int64_t below = row ? from.dims[axis] : 8;
        int64_t above = row ? to.dims[axis] : draw_int(c, 0, 2) ? draw_int(c, 3, 24) : 8;
        scales[axis] = (double)above / 8;
        if (above != below)
            expected = reference_resize(expected, axis, above, below, &options);
    }
    Tensor y = NULL, input = case_upload(c, x);
    case_call(c, row ? polyop_resize(input, to.dims, to.ndim, NULL, 0, &options, &y)
                     : polyop_resize(input, NULL, 0, scales, from.ndim, &options, &y));
    case_expect(c, "output", y, expected);
}

static const Operator operators[] = {
    {"resize_nearest", resize_case, CASE_COUNT(rows), POLYOP_RESIZE_NEAREST,
     BOTH_LAYOUTS | INTEGERS_TOO},
    {"resize_linear", resize_case, CASE_COUNT(rows), POLYOP_RESIZE_LINEAR, BOTH_LAYOUTS},
    {"resize_cubic", resize_case, CASE_COUNT(rows), POLYOP_RESIZE_CUBIC, BOTH_LAYOUTS},
};

DEFINE_FAMILY_WITHOUT_GRADIENTS(resize, operators);
