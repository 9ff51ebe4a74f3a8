#include "case.h"
#include "reference.h"

static Array *draw_operand(Case *c, const char *shape)
{
    return draw_any_size(c, shape ? shape_parse(shape) : draw_shape(c, draw_int(c, 1, 5), 6));
}

static int either_way_round(Case *c, int axis, const Array *x)
{
    return draw_bool(c) ? axis : axis - x->shape.ndim;
}

static const char *const cast_shapes[] = {"", "0x3", "1031"};

/* To the types whose every value a double holds; a test of its own covers the rest. */
static void cast_case(Case *c)
{
    static const PolyopDataType types[] = {TYPE_FLOAT32,  TYPE_FLOAT64, TYPE_FLOAT16,
                                           TYPE_BFLOAT16, TYPE_BOOL,    TYPE_INT8,
                                           TYPE_UINT16,   TYPE_INT32,   TYPE_UINT32};
    const char *const *row = CASE_ROW(c, cast_shapes);
    Array *x = draw_operand(c, row ? *row : NULL);
    draw_specials(c, x, 9);
    for (int i = 0; i < LENGTH(types); i++) {
        Tensor y = NULL;
        case_call(c, polyop_cast(case_upload(c, x), types[i], &y));
        case_expect(c, polyop_dtype_name(types[i]), y, reference_cast(x, types[i]));
    }
}

typedef struct {
    const char *shape;
    int axes[POLYOP_MAX_DIMS];
} Permutation;

static const Permutation permutations[] = {
    {"", {0}},
    {"3x0x2", {2, 0, 1}},
    {"1x1x1", {2, 0, 1}},
    {"7x9x64", {0, 1, 2}},
    {"7x9x67", {1, 0, 2}},
    {"131x259", {1, 0}},
    {"16x32", {1, 0}},
    {"2x37x5x9", {0, 2, 3, 1}},
    {"2x3x17x19", {0, 2, 3, 1}},
    {"2x17x19x3", {0, 3, 1, 2}},
    {"17x3x2x35", {3, 2, 1, 0}},
    {"2x3x2x3x2x3x2x3", {7, 5, 3, 1, 6, 4, 2, 0}},
    {"17x2x2x2x2x2x2x18", {7, 6, 5, 4, 3, 2, 1, 0}},
};

static void permute_case(Case *c)
{
    const Permutation *row = CASE_ROW(c, permutations);
    Array *x = draw_operand(c, row ? row->shape : NULL);
    int axes[POLYOP_MAX_DIMS] = {0}, given[POLYOP_MAX_DIMS] = {0};
    for (int i = 0; i < x->shape.ndim; i++) {
        int other = row ? i : draw_int(c, 0, i);
        axes[i] = axes[other];
        axes[other] = row ? row->axes[i] : i;
    }
    for (int i = 0; i < x->shape.ndim; i++)
        given[i] = either_way_round(c, axes[i], x);
    PolyopLayout layout = (PolyopLayout)draw_bool(c);
    Tensor y = NULL;
    case_call(c, polyop_permute(case_upload(c, x), given, x->shape.ndim, layout, &y));
    case_expect(c, "output", y, reference_permute(x, axes, layout));
}

typedef struct {
    const char *shape;
    int count;
    int64_t starts[POLYOP_MAX_DIMS], ends[POLYOP_MAX_DIMS], steps[POLYOP_MAX_DIMS];
} SliceRow;

static const SliceRow slices[] = {
    {"", 0, {0}, {0}, {0}},
    {"0x3", 2, {0, 1}, {5, 3}, {-1, 1}},
    {"5x3", 1, {4}, {2}, {1}},
    {"70001", 1, {3}, {-2}, {1}},
    {"1031", 1, {INT64_MAX}, {INT64_MIN}, {-1}},
    {"1031", 1, {INT64_MIN}, {INT64_MAX}, {7}},
    {"9x128", 2, {-2, 32}, {0, 96}, {-3, 1}},
    {"40x40", 2, {1, -1}, {39, -41}, {1, -2}},
    {"40x40", 2, {1, 5}, {39, 40}, {1, INT32_MAX}},
};

static void slice_case(Case *c)
{
    const SliceRow *row = CASE_ROW(c, slices);
    Array *x = draw_operand(c, row ? row->shape : NULL), *expected = x;
    SliceRow s = row ? *row : (SliceRow){.count = x->shape.ndim};
    int axes[POLYOP_MAX_DIMS] = {0};
    for (int i = 0; i < s.count; i++) {
        axes[i] = row ? i : s.count - 1 - i;
        if (!row) {
            int length = (int)x->shape.dims[axes[i]];
            bool forward = draw_bool(c);
            s.steps[i] = draw_int(c, 1, 2) * (forward ? 1 : -1);
            s.starts[i] = draw_int(c, 0, length - 1);
            s.ends[i] = forward ? s.starts[i] + draw_int(c, 1, 7) : -length - 1;
            s.starts[i] -= draw_bool(c) ? length : 0;
        }
        expected = reference_slice(expected, axes[i], s.starts[i], s.ends[i], s.steps[i]);
    }
    Tensor y = NULL;
    case_call(c, polyop_slice(case_upload(c, x), row ? NULL : axes, s.count, s.starts, s.ends,
                              s.steps, &y));
    expected->exact = true;
    case_expect(c, "output", y, expected);
}

typedef struct {
    const char *shape;
    int axis;
} AxisRow;

static const AxisRow axis_rows[] = {
    {"1", 0},       {"0x3", 1},           {"70001", 0},    {"5x64", 0},
    {"5x64", 1},    {"37x259", 1},        {"3x700x5", 1},  {"1031x1", 1},
    {"2x3x131", 0}, {"2x3x2x3x2x3x2", 3}, {"2x259x19", 1}, {"2x16387", 1},
};

static Array *draw_with_axis(Case *c, int *axis)
{
    const AxisRow *row = CASE_ROW(c, axis_rows);
    Array *x = draw_operand(c, row ? row->shape : NULL);
    *axis = row ? row->axis : draw_int(c, 0, x->shape.ndim - 1);
    return x;
}

static void concat_case(Case *c)
{
    int axis = 0, count = c->index % 4 + 1;
    Array *expected = draw_with_axis(c, &axis);
    Tensor inputs[4] = {case_upload(c, expected)}, y = NULL;
    for (int i = 1; i < count; i++) {
        PolyopShape shape = expected->shape;
        shape.dims[axis] = i == 2 ? 0 : draw_int(c, 1, 9);
        Array *next = draw_any_size(c, shape);
        inputs[i] = case_upload(c, next);
        expected = reference_concat(expected, next, axis);
    }
    case_call(c, polyop_concat(inputs, count, either_way_round(c, axis, expected), &y));
    expected->exact = true;
    case_expect(c, "output", y, expected);
}

/* The row's axis is always padded, and the others sometimes. */
static void pad_case(Case *c)
{
    static const char *const modes[] = {NULL, "reflect", "EDGE"};
    Padding mode = (Padding)c->variant;
    int axis = 0, padding[POLYOP_MAX_DIMS][2] = {{0}};
    Array *x = draw_with_axis(c, &axis), *expected = x;
    for (int i = 0; i < x->shape.ndim; i++) {
        int length = (int)x->shape.dims[i], most = x->shape.ndim > 3 ? 2 : 5;
        if ((mode == PADDING_REFLECT && length <= most) || (mode == PADDING_EDGE && length == 0))
            most = length ? length - 1 : 0;
        if (i == axis || length == 0 || draw_bool(c)) {
            padding[i][0] = draw_int(c, 0, most);
            padding[i][1] = padding[i][0] ? draw_int(c, 0, most) : most;
        }
        expected = reference_pad(expected, i, padding[i][0], padding[i][1], mode, 7);
    }
    Tensor y = NULL;
    case_call(c, polyop_pad(case_upload(c, x), (const int *)padding, 2 * x->shape.ndim, modes[mode],
                            7, &y));
    case_expect(c, "output", y, expected);
}

static void gather_case(Case *c)
{
    static const char *const shapes[] = {"", "7", "2x3", "0", "301"};
    int axis = 0;
    Array *x = draw_with_axis(c, &axis);
    int length = (int)x->shape.dims[axis];
    Array *indices =
        draw_integers(c, c->index % 2 ? TYPE_INT32 : TYPE_INT64,
                      shape_parse(shapes[(c->index + 1) % LENGTH(shapes)]), -length, length - 1);
    Tensor y = NULL;
    case_call(c, polyop_gather(case_upload(c, x), case_upload(c, indices),
                               either_way_round(c, axis, x), &y));
    case_expect(c, "output", y, reference_gather(x, indices, axis));
}

static const char *const broadcasts[][2] = {
    {"", ""},
    {"", "1031"},
    {"3x1", "0"},
    {"37x1", "37x67"},
    {"259", "5x259"},
    {"3x1x64", "2x1x5x1"},
    {"2x1x3x1x2x1x3x1", "1x3x1x2x1x3x1x2"},
};

static void broadcast_case(Case *c)
{
    const char *const(*row)[2] = CASE_ROW(c, broadcasts);
    PolyopShape shape = row ? shape_parse((*row)[1]) : draw_shape(c, draw_int(c, 1, 5), 6);
    Array *x = draw_any_size(c, row ? shape_parse((*row)[0]) : draw_broadcastable(c, shape));
    shape.layout = (PolyopLayout)draw_bool(c);
    Tensor y = NULL;
    case_call(c, polyop_broadcast(case_upload(c, x), shape, &y));
    case_expect(c, "output", y, reference_broadcast(x, shape));
}

/* Perhaps shorter than x off the axis, and perhaps longer along it, where they then must repeat. */
static Array *draw_element_indices(Case *c, const Array *x, int axis)
{
    PolyopShape shape = x->shape;
    int length = (int)shape.dims[axis];
    for (int i = 0; i < shape.ndim; i++)
        if (shape.dims[i] > 0 && draw_bool(c))
            shape.dims[i] = draw_int(c, 1, (int)shape.dims[i] + (i == axis ? 9 : 0));
    return draw_integers(c, c->index % 2 ? TYPE_INT32 : TYPE_INT64, shape, -length, length - 1);
}

static void gather_elements_case(Case *c)
{
    int axis = 0;
    Array *x = draw_with_axis(c, &axis), *indices = draw_element_indices(c, x, axis);
    Tensor y = NULL;
    case_call(c, polyop_gather_elements(case_upload(c, x), case_upload(c, indices),
                                        either_way_round(c, axis, x), &y));
    case_expect(c, "output", y, reference_gather_elements(x, indices, axis));
}

static void scatter_elements_case(Case *c)
{
    int axis = 0;
    Array *x = draw_with_axis(c, &axis), *indices = draw_element_indices(c, x, axis);
    Array *updates = draw_any_size(c, indices->shape);
    Tensor y = NULL;
    case_call(c,
              polyop_scatter_elements(case_upload(c, x), case_upload(c, indices),
                                      case_upload(c, updates), either_way_round(c, axis, x), &y));
    case_expect(c, "output", y, reference_scatter_elements(x, indices, updates, axis));
}

static void argmax_case(Case *c)
{
    int axis = 0;
    Array *x = draw_with_axis(c, &axis);
    Array *ties = draw_integers(c, c->dtype, x->shape, -40, 0);
    Array *specials = draw_signed(c, x->shape);
    draw_specials(c, specials, (int)x->shape.dims[axis] / 4 + 2);
    const Array *const inputs[] = {x, ties, specials};
    for (int i = 0; i < LENGTH(inputs); i++) {
        Tensor y = NULL;
        case_call(c, polyop_argmax(case_upload(c, inputs[i]), either_way_round(c, axis, x), i, &y));
        case_expect(c, "output", y, reference_argmax(inputs[i], axis, i));
    }
}

typedef struct {
    const char *shape;
    int factor;
} ShuffleRow;

static const ShuffleRow shuffles[] = {
    {"1x1x1x1", 1}, {"0x4x2x2", 2}, {"2x12x17x37", 2}, {"1x180x3x5", 3}, {"1x256x2x19", 16},
};

typedef struct {
    Array *x, *grad_out;
    int factor;
} Shuffle;

static Array *shuffle_forward(const void *problem)
{
    const Shuffle *p = problem;
    return reference_pixel_shuffle(p->x, p->factor);
}

static Shuffle draw_shuffle(Case *c)
{
    const ShuffleRow *row = CASE_ROW(c, shuffles);
    Shuffle p = {.factor = row ? row->factor : draw_int(c, 1, 3)};
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, 4, 3);
    shape.dims[1] *= row ? 1 : p.factor * p.factor;
    p.x = draw_signed(c, shape_in_layout(shape, c->layout));
    p.grad_out = draw_signed(c, shuffle_forward(&p)->shape);
    return p;
}

static void shuffle_case(Case *c)
{
    Shuffle p = draw_shuffle(c);
    Tensor y = NULL;
    case_call(c, op_pixel_shuffle(case_upload(c, p.x), (float)p.factor, &y));
    case_expect(c, "output", y, shuffle_forward(&p));
}

static void shuffle_backward_case(Case *c)
{
    Shuffle p = draw_shuffle(c);
    Tensor grad_in = NULL;
    case_call(c,
              polyop_pixel_shuffle_backward(case_upload(c, p.grad_out), (float)p.factor, &grad_in));
    case_expect(c, "grad_in", grad_in, reference_pixel_shuffle_backward(p.grad_out, p.factor));
}

static void shuffle_gradient_check(Case *c)
{
    Shuffle p = draw_shuffle(c);
    case_check_gradient(c, "grad_in", shuffle_forward, &p, p.x, p.grad_out,
                        reference_pixel_shuffle_backward(p.grad_out, p.factor));
}

static const Operator operators[] = {
    {"cast", cast_case, CASE_COUNT(cast_shapes), 0, 0},
    {"permute", permute_case, CASE_COUNT(permutations), 0, INTEGERS_TOO},
    {"slice", slice_case, CASE_COUNT(slices), 0, INTEGERS_TOO},
    {"concat", concat_case, CASE_COUNT(axis_rows), 0, INTEGERS_TOO},
    {"pad_constant", pad_case, CASE_COUNT(axis_rows), PADDING_CONSTANT, INTEGERS_TOO},
    {"pad_reflect", pad_case, CASE_COUNT(axis_rows), PADDING_REFLECT, 0},
    {"pad_edge", pad_case, CASE_COUNT(axis_rows), PADDING_EDGE, 0},
    {"gather", gather_case, CASE_COUNT(axis_rows), 0, INTEGERS_TOO},
    {"broadcast", broadcast_case, CASE_COUNT(broadcasts), 0, INTEGERS_TOO},
    {"gather_elements", gather_elements_case, CASE_COUNT(axis_rows), 0, INTEGERS_TOO},
    {"scatter_elements", scatter_elements_case, CASE_COUNT(axis_rows), 0, INTEGERS_TOO},
    {"argmax", argmax_case, CASE_COUNT(axis_rows), 0, INTEGERS_TOO},
    {"pixel_shuffle", shuffle_case, CASE_COUNT(shuffles), 0, BOTH_LAYOUTS},
    {"pixel_shuffle_backward", shuffle_backward_case, CASE_COUNT(shuffles), 0, BOTH_LAYOUTS},
};

static const Operator gradient_checks[] = {
    {"pixel_shuffle", shuffle_gradient_check, RANDOM_CASES, 0, BOTH_LAYOUTS}};

DEFINE_FAMILY(rearrange, operators, gradient_checks);
