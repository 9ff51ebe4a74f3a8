#include "case.h"
#include "reference.h"

typedef enum {
    SIGNED,
    POSITIVE, /* their sum overflows float16 though their mean does not */
    NEGATIVE, /* a maximum that starts from 0 is wrong */
    WHOLE,    /* maxima tie, and a sum is exact in any order, so no element can go missing */
    PEAK_LAST,
    SPECIALS
} Values;

typedef struct {
    const char *shape;
    const char *axes; /* one digit each; NULL is passed on as NULL */
    Values values;
} Row;

static const Row rows[] = {
    {"", NULL, SIGNED},
    {"1", "0", SIGNED},
    {"5x7x3", NULL, NEGATIVE},
    {"5x1x3", "1", SIGNED},
    {"0x5", "1", SIGNED},
    {"3x0x2", "1", SIGNED},
    {"37x259", "1", SIGNED},
    {"259x37", "0", NEGATIVE},
    {"5003x3", "1", SIGNED},
    {"7x3x33x35", "023", SIGNED},
    {"7x33x35x3", "210", WHOLE},
    {"3x515x67", "1", SIGNED},
    {"2x3x2x3x2x3x2x3", "0246", SIGNED},
    {"2x3x2x3x2x3x2x3", "7315", WHOLE},
    {"256x256", NULL, POSITIVE},
    {"1048583", "0", WHOLE},
    {"70001x3", "0", WHOLE},
    {"2x70001", "1", PEAK_LAST},
    {"67x5", "1", SPECIALS},
    {"1031x19", "0", SPECIALS},
    {"19x1031", "1", SPECIALS},
};

typedef struct {
    ReduceKind kind;
    Values values;
    Array *input, *grad_out;
    bool keep_dims, null_axes;
    unsigned mask;
    int axes[POLYOP_MAX_DIMS], axes_len;
} Problem;

static void add_axis(Case *c, Problem *p, int axis, int ndim)
{
    p->mask |= 1u << axis;
    p->axes[p->axes_len++] = draw_bool(c) ? axis : axis - ndim;
}

static void choose_axes(Case *c, Problem *p, const Row *row, int ndim)
{
    if (!row) {
        int certain = draw_int(c, 0, ndim - 1);
        for (int axis = 0; axis < ndim; axis++)
            if (axis == certain || draw_bool(c))
                add_axis(c, p, axis, ndim);
    } else if (row->axes) {
        for (const char *digit = row->axes; *digit; digit++)
            add_axis(c, p, *digit - '0', ndim);
    } else {
        p->null_axes = true;
        p->mask = ~0u;
    }
}

static Array *draw_input(Case *c, PolyopShape shape, Values values, int64_t outputs)
{
    if (values == POSITIVE)
        return draw_uniform(c, shape, 1, 2);
    if (values == NEGATIVE)
        return draw_uniform(c, shape, -2, -1);
    if (values == WHOLE)
        return draw_integers(c, c->dtype, shape, -3, 3);
    Array *input = draw_signed(c, shape);
    if (values == PEAK_LAST)
        input->values[input->count - 1] = 64;
    if (values == SPECIALS) /* about one for each output */
        draw_specials(c, input, (int)(input->count / outputs));
    return input;
}

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 5), 7);
    Problem p = {.kind = (ReduceKind)c->variant, .values = row ? row->values : SIGNED};
    choose_axes(c, &p, row, shape.ndim);
    for (int axis = 0; p.kind == REDUCE_MAX && axis < shape.ndim; axis++)
        if (p.mask >> axis & 1 && shape.dims[axis] == 0)
            shape.dims[axis] = 1; /* the maximum of nothing is an error */
    p.keep_dims = draw_bool(c);
    p.grad_out = draw_signed(c, reference_reduced_shape(shape, p.mask, p.keep_dims));
    p.input = draw_input(c, shape, p.values, p.grad_out->count);
    return p;
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_reduce(p->kind, p->input, p->mask, p->keep_dims);
}

static void forward_case(Case *c)
{
    static PolyopStatus (*const functions[])(Tensor, const int *, int, bool,
                                             Tensor *) = {polyop_sum, polyop_mean, polyop_max};
    Problem p = draw_problem(c);
    Tensor output = NULL;
    case_call(c, functions[p.kind](case_upload(c, p.input), p.null_axes ? NULL : p.axes, p.axes_len,
                                   p.keep_dims, &output));
    Array *expected = forward(&p);
    if (p.kind == REDUCE_SUM && p.values == WHOLE) {
        expected->roundings = 0;
        expected->terms = 0;
    }
    case_expect(c, "output", output, expected);
}

static void backward_case(Case *c)
{
    static PolyopStatus (*const functions[])(Tensor, Tensor, const int *, int, Tensor *) = {
        polyop_sum_backward, polyop_mean_backward, polyop_max_backward};
    Problem p = draw_problem(c);
    Tensor grad_in = NULL;
    case_call(c, functions[p.kind](case_upload(c, p.grad_out), case_upload(c, p.input),
                                   p.null_axes ? NULL : p.axes, p.axes_len, &grad_in));
    case_expect(c, "grad_in", grad_in,
                reference_reduce_backward(p.kind, p.grad_out, p.input, p.mask));
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p, p.input, p.grad_out,
                        reference_reduce_backward(p.kind, p.grad_out, p.input, p.mask));
}

typedef struct {
    const char *shape;
    int axis, k;
} LineRow;

static const LineRow line_rows[] = {
    {"0x5", 1, 2},     {"3x5", 1, 0},     {"1", 0, 1},      {"3x65", 1, 65},
    {"2x700x3", 1, 9}, {"5x4100", 1, 70}, {"600x37", 1, 1}, {"17000", 0, 5},
};

static PolyopShape draw_lines(Case *c, int *axis, int64_t *k)
{
    const LineRow *row = CASE_ROW(c, line_rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 12);
    *axis = row ? row->axis : draw_int(c, 0, shape.ndim - 1);
    *k = row ? row->k : draw_int(c, 1, (int)shape.dims[*axis]);
    return shape;
}

static void top_k_case(Case *c)
{
    int axis;
    int64_t k;
    PolyopShape shape = draw_lines(c, &axis, &k);
    Array *ties = draw_integers(c, c->dtype, shape, 0, 40), *specials = draw_signed(c, shape);
    draw_specials(c, specials, (int)(shape.dims[axis] / (k + 1)) + 2);
    for (int i = 0; i < 4; i++) {
        const Array *input = i / 2 ? ties : specials;
        Tensor values = NULL, indices = NULL;
        Array *positions;
        case_call(c, polyop_top_k(case_upload(c, input), k, axis, i % 2, &values, &indices));
        case_expect(c, "values", values, reference_top_k(input, k, axis, i % 2, &positions));
        case_expect(c, "indices", indices, positions);
    }
}

static void cumulative_case(Case *c)
{
    int axis;
    int64_t unused;
    PolyopShape shape = draw_lines(c, &axis, &unused);
    bool multiplies = c->variant;
    Array *input = draw_signed(c, shape);
    /* Long products stay in range if their factors are mostly 1 and -1. */
    for (int64_t i = 0; multiplies && i < input->count; i++)
        if (draw_int(c, 0, (int)shape.dims[axis] / 4) > 0)
            input->values[i] = copysign(1, input->values[i]);
    for (int i = 0; i < 4; i++) {
        Tensor output = NULL;
        case_call(c, (multiplies ? polyop_cumulative_product : polyop_cumulative_sum)(
                         case_upload(c, input), axis, i / 2, i % 2, &output));
        case_expect(c, "output", output,
                    reference_cumulative(input, axis, multiplies, i / 2, i % 2));
    }
}

static const Operator operators[] = {
    {"sum", forward_case, CASE_COUNT(rows), REDUCE_SUM, 0},
    {"mean", forward_case, CASE_COUNT(rows), REDUCE_MEAN, 0},
    {"max", forward_case, CASE_COUNT(rows), REDUCE_MAX, 0},
    {"sum_backward", backward_case, CASE_COUNT(rows), REDUCE_SUM, 0},
    {"mean_backward", backward_case, CASE_COUNT(rows), REDUCE_MEAN, 0},
    {"max_backward", backward_case, CASE_COUNT(rows), REDUCE_MAX, 0},
    {"top_k", top_k_case, CASE_COUNT(line_rows), 0, INTEGERS_TOO},
    {"cumulative_sum", cumulative_case, CASE_COUNT(line_rows), false, 0},
    {"cumulative_product", cumulative_case, CASE_COUNT(line_rows), true, 0},
};

static const Operator gradient_checks[] = {
    {"sum", gradient_check, RANDOM_CASES, REDUCE_SUM, 0},
    {"mean", gradient_check, RANDOM_CASES, REDUCE_MEAN, 0},
    {"max", gradient_check, RANDOM_CASES, REDUCE_MAX, 0},
};

DEFINE_FAMILY(reduce, operators, gradient_checks);
