#include "case.h"
#include "reference.h"

typedef enum {
    SIGNED,
    POSITIVE, /* their sum overflows float16 though their mean does not */
    NEGATIVE, /* padding that counted as 0 would win */
    TIES,
    MOSTLY_MINUS_INFINITY,
    SPECIALS
} Values;

enum {
    CEIL = 1,
    EXCLUSIVE = 2
};

/* Shapes are channels-first. */
typedef struct {
    const char *shape;
    Values values;
    int size[3], stride[3], dilation[3], padding[3][2];
    unsigned flags;
} Row;

/* clang-format off */
static const Row rows_1d[] = {
    {"1", SIGNED, {1}, {1}, {1}, {{0}}, 0},
    {"0x3x8", SIGNED, {2}, {2}, {1}, {{0}}, 0},
    {"3x1031", NEGATIVE, {3}, {1}, {1}, {{2, 0}}, EXCLUSIVE},
    {"2x3x259", TIES, {5}, {2}, {3}, {{6, 6}}, CEIL},
    {"2x5x131", MOSTLY_MINUS_INFINITY, {4}, {2}, {2}, {{3, 1}}, CEIL | EXCLUSIVE},
    {"2x5x211", SIGNED, {9}, {6}, {10}, {{7, 30}}, CEIL},
    {"2x3x2", SIGNED, {2}, {1}, {5}, {{2, 3}}, EXCLUSIVE},      /* windows that miss the input */
    {"1x2x5", SIGNED, {6}, {3}, {1}, {{0}}, CEIL},              /* one longer than the input */
    {"1x2x5003", POSITIVE, {5000}, {1}, {1}, {{0}}, 0},
    {"1x1x9000", TIES, {4201}, {2500}, {1}, {{900, 100}}, CEIL},
    {"1x3x330", SPECIALS, {150}, {1}, {2}, {{75, 75}}, EXCLUSIVE},
    {"1x1x3", SIGNED, {70001}, {20000}, {1}, {{35000, 35000}}, 0},
    {"1x1x5000", SIGNED, {4}, {701}, {1003}, {{0}}, 0},
};

static const Row rows_2d[] = {
    {"3x3", SIGNED, {2, 2}, {1, 1}, {1, 1}, {{0}}, 0},
    {"2x0x4x4", SIGNED, {2, 2}, {2, 2}, {1, 1}, {{0}}, 0},
    {"2x16x14x28", TIES, {2, 2}, {2, 2}, {1, 1}, {{0}}, 0},
    {"2x32x7x7", SPECIALS, {2, 2}, {2, 2}, {1, 1}, {{0}}, 0},
    {"2x131x5x6", MOSTLY_MINUS_INFINITY, {2, 2}, {3, 3}, {2, 1}, {{1, 1}, {1, 0}}, CEIL},
    {"1x5x17x41", TIES, {3, 3}, {2, 2}, {1, 1}, {{1, 1}, {1, 1}}, CEIL | EXCLUSIVE},
    {"1x67x5x19", SPECIALS, {3, 3}, {1, 1}, {1, 1}, {{1, 1}, {1, 1}}, 0},
    {"3x19x40", NEGATIVE, {3, 2}, {2, 1}, {2, 3}, {{0, 4}, {2, 1}}, CEIL},
    {"2x3x20x23", TIES, {13, 13}, {1, 1}, {1, 1}, {{6, 6}, {6, 6}}, EXCLUSIVE},
    {"1x5x30x31", SPECIALS, {11, 9}, {4, 5}, {2, 1}, {{3, 5}, {4, 0}}, CEIL},
    {"1x1x256x256", POSITIVE, {256, 256}, {1, 1}, {1, 1}, {{0}}, 0},
    {"1x1x80x81", MOSTLY_MINUS_INFINITY, {70, 70}, {7, 7}, {1, 1}, {{0}}, CEIL},
};

static const Row rows_3d[] = {
    {"2x3x4", SIGNED, {1, 1, 1}, {1, 2, 3}, {1, 1, 1}, {{0}}, CEIL},
    {"2x9x4x6x8", TIES, {2, 2, 2}, {2, 2, 2}, {1, 1, 1}, {{0}}, 0},
    {"3x7x9x21", SPECIALS, {3, 3, 3}, {2, 1, 2}, {1, 2, 1}, {{1, 1}, {2, 0}, {0, 1}}, CEIL},
    {"1x3x9x10x11", TIES, {5, 5, 5}, {2, 1, 2}, {1, 1, 1}, {{2, 2}, {2, 2}, {2, 2}}, EXCLUSIVE},
    {"2x2x150x2x3", NEGATIVE, {140, 1, 1}, {3, 1, 1}, {1, 1, 1}, {{0}}, 0},
};

#define ADAPTIVE(shape, values, ...) {shape, values, {__VA_ARGS__}, {0}, {0}, {{0}}, 0}

static const Row adaptive_1d[] = {
    ADAPTIVE("2x3x5", SIGNED, 0),
    ADAPTIVE("3x1031", SPECIALS, 97),
    ADAPTIVE("1x2x13001", TIES, 3),
    ADAPTIVE("1x2x1", SIGNED, 4099),
    ADAPTIVE("1x2x3", SIGNED, 1000),
};

static const Row adaptive_2d[] = {
    ADAPTIVE("0x3x4x4", SIGNED, 2, 3),
    ADAPTIVE("3x67x7x7", SPECIALS, 1, 1),
    ADAPTIVE("2x5x14x36", TIES, 7, 18),
    ADAPTIVE("1x3x64x65", TIES, 7, 7),
    ADAPTIVE("2x3x3x40", SIGNED, 50, 3),
    ADAPTIVE("2x3x70x71", POSITIVE, 1, 1),
};

static const Row adaptive_3d[] = {
    ADAPTIVE("2x5x7x9x11", MOSTLY_MINUS_INFINITY, 3, 4, 5),
    ADAPTIVE("2x2x3x2", SIGNED, 9, 10, 11),
    ADAPTIVE("1x3x11x12x13", TIES, 1, 1, 1),
};
/* clang-format on */

/* An operator's variant is its rank, plus these. */
enum {
    RANK_BITS = 3,
    IS_ADAPTIVE = 4,
    IS_BACKWARD = 8
};

typedef struct {
    PoolSettings settings;
    Array *input, *grad_out;
} Problem;

static const Row *row_of(Case *c)
{
    static const Row *const tables[2][3] = {{rows_1d, rows_2d, rows_3d},
                                            {adaptive_1d, adaptive_2d, adaptive_3d}};
    return CASE_ROW(c, tables[(c->variant & IS_ADAPTIVE) != 0][(c->variant & RANK_BITS) - 1]);
}

static PolyopShape draw_geometry(Case *c, PoolSettings *s)
{
    PolyopShape shape = draw_shape(c, draw_int(c, 0, 2), 6);
    s->ceil_mode = draw_bool(c);
    s->exclusive = draw_bool(c);
    for (int axis = 0; axis < s->rank; axis++) {
        s->size[axis] = draw_int(c, 1, s->adaptive ? 9 : 4);
        s->stride[axis] = draw_int(c, 1, 4);
        s->dilation[axis] = draw_int(c, 1, 3);
        int span = s->adaptive ? 1 : (s->size[axis] - 1) * s->dilation[axis] + 1;
        int begin = s->padding[axis][0] = draw_int(c, 0, span - 1);
        int end = s->padding[axis][1] = draw_int(c, 0, span - (begin ? begin : 1));
        int least = span - begin - end;
        shape = shape_append(shape, (least ? least : 1) + draw_int(c, 0, 40 / s->rank));
    }
    return shape;
}

static PolyopShape read_geometry(const Row *row, PoolSettings *s)
{
    s->ceil_mode = row->flags & CEIL;
    s->exclusive = row->flags & EXCLUSIVE;
    for (int axis = 0; axis < s->rank; axis++) {
        s->size[axis] = row->size[axis];
        s->stride[axis] = row->stride[axis];
        s->dilation[axis] = row->dilation[axis];
        s->padding[axis][0] = row->padding[axis][0];
        s->padding[axis][1] = row->padding[axis][1];
    }
    return shape_parse(row->shape);
}

/* Unlike shape_in_layout, this knows that the batch or the channels may be missing. */
static PolyopShape in_layout(PolyopShape shape, int rank, PolyopLayout layout)
{
    int channels = shape.ndim - rank - 1;
    if (layout == LAYOUT_CHANNELS_LAST && channels >= 0) {
        int64_t count = shape.dims[channels];
        for (int i = channels; i < shape.ndim - 1; i++)
            shape.dims[i] = shape.dims[i + 1];
        shape.dims[shape.ndim - 1] = count;
    }
    return shape;
}

static Array *draw_input(Case *c, PolyopShape shape, Values values)
{
    if (values == POSITIVE || values == NEGATIVE)
        return values == POSITIVE ? draw_uniform(c, shape, 1, 2) : draw_uniform(c, shape, -2, -1);
    if (values == TIES)
        return draw_integers(c, c->dtype, shape, -20, 20);
    Array *input = draw_signed(c, shape);
    if (values == SPECIALS)
        draw_specials(c, input, 30);
    for (int64_t i = 0; values == MOSTLY_MINUS_INFINITY && i < input->count; i++)
        if (draw_int(c, 0, 9) > 0)
            input->values[i] = -INFINITY;
    return input;
}

static Problem draw_problem(Case *c)
{
    const Row *row = row_of(c);
    Problem p = {
        .settings = {.rank = c->variant & RANK_BITS, .adaptive = c->variant & IS_ADAPTIVE}};
    PolyopShape shape = row ? read_geometry(row, &p.settings) : draw_geometry(c, &p.settings);
    p.input =
        draw_input(c, in_layout(shape, p.settings.rank, c->layout), row ? row->values : SIGNED);
    p.grad_out = draw_signed(c, reference_pooled_shape(&p.settings, p.input->shape));
    if (row && row->values == SPECIALS)
        draw_specials(c, p.grad_out, 300);
    return p;
}

/* Of the function for the rank, among three. */
static int place_of(const PoolSettings *s)
{
    return s->rank == 1 ? 0 : s->rank == 2 ? 1 : 2;
}

static PolyopStatus pool(const PoolSettings *s, Tensor grad_out, Tensor input, Tensor *result)
{
    static PolyopStatus (*const forwards[])(Tensor, const char *, const int *, int, const int *,
                                            int, const int *, int, const int *, int, bool, bool,
                                            bool, Tensor *) = {op_pool1d_forward, op_pool2d_forward,
                                                               op_pool3d_forward};
    static PolyopStatus (*const backwards[])(Tensor, Tensor, const char *, const int *, int,
                                             const int *, int, const int *, int, const int *, int,
                                             bool, bool, bool, Tensor *) = {
        op_pool1d_backward, op_pool2d_backward, op_pool3d_backward};
    const char *mode = s->maximum ? "max" : "avg";
    int n = s->rank, padding[6];
    for (int i = 0; i < 2 * n; i++)
        padding[i] = s->padding[i / 2][i % 2];
    if (grad_out)
        return backwards[place_of(s)](grad_out, input, mode, s->size, n, s->stride, n, padding,
                                      2 * n, s->dilation, n, s->ceil_mode, s->exclusive, false,
                                      result);
    return forwards[place_of(s)](input, mode, s->size, n, s->stride, n, padding, 2 * n, s->dilation,
                                 n, s->ceil_mode, s->exclusive, false, result);
}

static PolyopStatus pool_adaptively(const PoolSettings *s, Tensor grad_out, Tensor input,
                                    Tensor *result)
{
    static PolyopStatus (*const forwards[])(Tensor, const char *, const int *, Tensor *) = {
        op_adaptive_pool1d_forward, op_adaptive_pool2d_forward, op_adaptive_pool3d_forward};
    static PolyopStatus (*const backwards[])(Tensor, Tensor, const char *, const int *,
                                             Tensor *) = {
        op_adaptive_pool1d_backward, op_adaptive_pool2d_backward, op_adaptive_pool3d_backward};
    const char *mode = s->maximum ? "max" : "avg";
    return grad_out ? backwards[place_of(s)](grad_out, input, mode, s->size, result)
                    : forwards[place_of(s)](input, mode, s->size, result);
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_pool(&p->settings, p->input);
}

static Array *backward(const Problem *p)
{
    return reference_pool_backward(&p->settings, p->grad_out, p->input);
}

/* Every case is run in both modes. */
static void pooling_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor input = case_upload(c, p.input);
    Tensor grad_out = case_upload(c, c->variant & IS_BACKWARD ? p.grad_out : NULL);
    for (int maximum = 0; maximum < 2; maximum++) {
        p.settings.maximum = maximum;
        Tensor result = NULL;
        case_call(c, (p.settings.adaptive ? pool_adaptively : pool)(&p.settings, grad_out, input,
                                                                    &result));
        case_expect(c, maximum ? "max" : "avg", result, grad_out ? backward(&p) : forward(&p));
    }
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "avg", forward, &p, p.input, p.grad_out, backward(&p));
    p.settings.maximum = true;
    const Array *maxima = forward(&p);
    for (int64_t i = 0; i < maxima->count; i++)
        if (isinf(maxima->values[i])) /* a window that misses the input has no differences */
            return;
    case_check_gradient(c, "max", forward, &p, p.input, p.grad_out, backward(&p));
}

#define BOTH_WAYS(name, rows, variant)                                                             \
    {name "_forward", pooling_case, CASE_COUNT(rows), variant, BOTH_LAYOUTS},                      \
    {                                                                                              \
        name "_backward", pooling_case, CASE_COUNT(rows), (variant) | IS_BACKWARD, BOTH_LAYOUTS    \
    }

static const Operator operators[] = {
    BOTH_WAYS("pool1d", rows_1d, 1),
    BOTH_WAYS("pool2d", rows_2d, 2),
    BOTH_WAYS("pool3d", rows_3d, 3),
    BOTH_WAYS("adaptive_pool1d", adaptive_1d, 1 | IS_ADAPTIVE),
    BOTH_WAYS("adaptive_pool2d", adaptive_2d, 2 | IS_ADAPTIVE),
    BOTH_WAYS("adaptive_pool3d", adaptive_3d, 3 | IS_ADAPTIVE),
};

static const Operator gradient_checks[] = {
    {"pool1d", gradient_check, RANDOM_CASES, 1, 0},
    {"pool2d", gradient_check, RANDOM_CASES, 2, 0},
    {"pool3d", gradient_check, RANDOM_CASES, 3, 0},
    {"adaptive_pool1d", gradient_check, RANDOM_CASES, 1 | IS_ADAPTIVE, 0},
    {"adaptive_pool2d", gradient_check, RANDOM_CASES, 2 | IS_ADAPTIVE, 0},
    {"adaptive_pool3d", gradient_check, RANDOM_CASES, 3 | IS_ADAPTIVE, 0},
};

DEFINE_FAMILY(pooling, operators, gradient_checks);
