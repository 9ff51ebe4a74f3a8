#include "case.h"
#include "reference.h"

typedef enum {
    BATCH,
    GROUP,
    INSTANCE,
    LAYER,
    RMS
} Kind;

enum {
    CONSTANTS = 1, /* normalise by given statistics */
    NO_SCALE = 2,
    NO_BIAS = 4,
    WIDE = 8, /* parameters and statistics are float32 beside 16-bit types */
    FAR = 16, /* values near 10,000 */
    SPECIALS = 32,
    UNTRACKED = 64,  /* batch norm has no old statistics */
    INFERENCE = 128, /* batch norm, by the batch's own statistics unless CONSTANTS */
    FLAT = 256,      /* layer norm's parameters are 1-D */
    RANDOM_OPTIONS = (CONSTANTS | NO_SCALE | NO_BIAS | WIDE | UNTRACKED | INFERENCE | FLAT)
};

typedef struct {
    const char *shape; /* [N,C,...] */
    unsigned options;
    int number;       /* group norm's groups, or layer norm's first axis */
    const char *axes; /* group norm's reduced axes, a digit each, counted as in `shape` */
} Row;

static const Row batch_rows[] = {
    {"5", 0, 0, NULL},
    {"1x7", WIDE, 0, NULL},
    {"0x3x4", 0, 0, NULL},
    {"0x3x4", INFERENCE, 0, NULL},
    {"2x0x4", 0, 0, NULL},
    {"8x16x14x14", WIDE, 0, NULL},
    {"4x32x7x7", CONSTANTS, 0, NULL},
    {"259x37", NO_SCALE | NO_BIAS | UNTRACKED, 0, NULL},
    {"2x3x128x130", FAR | WIDE, 0, NULL},
    {"1x3x70001", 0, 0, NULL},
    {"1031x1", FAR, 0, NULL},
    {"3x19x67", SPECIALS, 0, NULL},
    {"3x19x67", SPECIALS | CONSTANTS, 0, NULL},
};

static const Row group_rows[] = {
    {"3x12", 0, 4, NULL},
    {"0x4x3", 0, 2, NULL},
    {"2x4x0", 0, 2, NULL},
    {"2x0x3", 0, 2, NULL},
    {"2x32x9x7", WIDE, 8, NULL},
    {"3x6x32x32", FAR, 2, NULL},
    {"2x6x5x7", CONSTANTS, 3, "3"},
    {"5x6x3x67", 0, 1, "03"},
    {"2x6x5", 0, 2, ""},
    {"2x4x2x3x2x3x2x3", 0, 2, "0357"},
    {"1x4x20011", NO_BIAS, 2, NULL},
    {"5x12x35", SPECIALS, 4, NULL},
};

static const Row instance_rows[] = {
    {"3x5", 0, 0, NULL},
    {"0x3x4", 0, 0, NULL},
    {"2x3x0", 0, 0, NULL},
    {"2x3x67x65", FAR | WIDE, 0, NULL},
    {"3x19x35", SPECIALS, 0, NULL},
};

static const Row layer_rows[] = {
    {"", 0, 0, NULL},
    {"7x1", 0, 1, NULL},
    {"0x5", 0, 1, NULL},
    {"3x0", 0, 1, NULL},
    {"4x9x768", WIDE, 2, NULL},
    {"1031x13", NO_SCALE | NO_BIAS, 1, NULL},
    {"5x3x37x11", FAR | FLAT, 1, NULL},
    {"2x70001", FAR, 1, NULL},
    {"19x67", SPECIALS, 1, NULL},
    /* the longest rows that each size of team holds */
    {"11x512", FAR, 1, NULL},
    {"3x4093", NO_BIAS, 1, NULL},
    {"2x8192", 0, 1, NULL},
};

typedef struct {
    Kind kind;
    unsigned options;
    Norm norm;
    Moments given; /* passed to the library, whether or not it should normalise by them */
    Array *grad_out;
    int axis, groups, axes[POLYOP_MAX_DIMS], axes_len;
    bool has_axes;
} Problem;

static Row choose_row(Case *c, PolyopShape *shape)
{
    static const Row *const tables[] = {batch_rows, group_rows, instance_rows, layer_rows,
                                        layer_rows};
    if (c->index >= RANDOM_CASES) {
        Row row = tables[c->variant][c->index - RANDOM_CASES];
        *shape = shape_parse(row.shape);
        return row;
    }
    *shape = draw_shape(c, draw_int(c, 2, 5), 6);
    Row row = {.options = (unsigned)draw_int(c, 0, RANDOM_OPTIONS) & RANDOM_OPTIONS};
    row.number = c->variant == GROUP ? draw_int(c, 1, 3) : draw_int(c, 0, shape->ndim - 1);
    if (c->variant == GROUP)
        shape->dims[1] *= row.number;
    return row;
}

static void add_view_axis(Norm *norm, int64_t extent, bool reduced, bool varying)
{
    norm->reduced |= (unsigned)reduced << norm->rank;
    norm->varying |= (unsigned)varying << norm->rank;
    norm->view[norm->rank++] = extent;
}

static unsigned choose_reduced_axes(Case *c, Problem *p, const Row *row, int channel_axis)
{
    p->has_axes = row->axes != NULL;
    if (!row->axes)
        return p->kind == BATCH ? ~0u : ~1u;
    unsigned reduced = 0;
    for (const char *digit = row->axes; *digit; digit++) {
        int axis = *digit - '0' - (*digit != '0' && channel_axis != 1);
        reduced |= 1u << axis;
        p->axes[p->axes_len++] = draw_bool(c) ? axis : axis - p->norm.input->shape.ndim;
    }
    return reduced;
}

static void view_by_channel(Case *c, Problem *p, const Row *row)
{
    Norm *norm = &p->norm;
    PolyopShape shape = norm->input->shape;
    p->axis = c->layout == LAYOUT_CHANNELS_LAST || shape.ndim == 1 ? shape.ndim - 1 : 1;
    int64_t channels = shape.dims[p->axis], groups = p->kind == GROUP ? row->number : channels;
    unsigned reduced = choose_reduced_axes(c, p, row, p->axis);
    p->groups = row->number;
    norm->parameter_shape = shape_append((PolyopShape){0}, channels);
    for (int axis = 0; axis < shape.ndim; axis++) {
        bool is_channel = axis == p->axis, kept = is_channel || !(reduced >> axis & 1);
        int64_t extent = is_channel ? groups : shape.dims[axis];
        add_view_axis(norm, extent, !kept, is_channel);
        if (is_channel)
            add_view_axis(norm, groups ? channels / groups : 1, true, true);
        if (kept)
            norm->statistic_shape = shape_append(norm->statistic_shape, extent);
    }
}

static void view_by_row(Problem *p, int begin)
{
    Norm *norm = &p->norm;
    PolyopShape shape = norm->input->shape, row = {0};
    int64_t rows = 1;
    for (int axis = 0; axis < shape.ndim; axis++) {
        add_view_axis(norm, shape.dims[axis], axis >= begin, axis >= begin);
        if (axis >= begin)
            row = shape_append(row, shape.dims[axis]);
        else
            rows *= shape.dims[axis];
    }
    bool flat = p->options & FLAT || (p->options & NO_SCALE && p->options & NO_BIAS);
    norm->parameter_shape = flat ? shape_append((PolyopShape){0}, shape_count(row)) : row;
    norm->statistic_shape = shape_append((PolyopShape){0}, rows);
    p->axis = begin;
}

static Array *widened(Array *operand, unsigned options)
{
    if (options & WIDE && operand->dtype != TYPE_FLOAT64)
        operand->dtype = TYPE_FLOAT32;
    return operand;
}

static void draw_operands(Case *c, Problem *p)
{
    Norm *norm = &p->norm;
    if (!(p->options & NO_SCALE))
        norm->scale = widened(draw_signed(c, norm->parameter_shape), p->options);
    if (!(p->options & NO_BIAS))
        norm->bias = widened(draw_signed(c, norm->parameter_shape), p->options);
    bool constant = p->options & CONSTANTS && (p->kind == BATCH || p->kind == GROUP);
    if (constant || (p->kind == BATCH && !(p->options & (UNTRACKED | INFERENCE)))) {
        p->given.mean = widened(draw_signed(c, norm->statistic_shape), p->options);
        p->given.variance = widened(draw_uniform(c, norm->statistic_shape, 0.25, 2), p->options);
    }
    if (constant) {
        norm->mean = p->given.mean;
        norm->variance = p->given.variance;
    }
    if (p->options & SPECIALS) /* in about half of the statistics */
        draw_specials(c, norm->input,
                      (int)(norm->input->count / shape_count(norm->statistic_shape)));
    p->grad_out = draw_signed(c, norm->input->shape);
}

static Problem draw_problem(Case *c)
{
    PolyopShape shape;
    Row row = choose_row(c, &shape);
    Problem p = {.kind = (Kind)c->variant, .options = row.options, .norm.epsilon = 1e-3};
    p.norm.is_rms = p.kind == RMS;
    p.options |= p.kind == RMS ? NO_BIAS : 0;
    if (p.kind < LAYER && shape.ndim > 1)
        shape = shape_in_layout(shape, c->layout);
    /* Wide enough for the type to tell the values apart. */
    double spread = fmax(1, 40000 * dtype_epsilon(c->dtype));
    p.norm.input = row.options & FAR ? draw_uniform(c, shape, 10000 - spread, 10000 + spread)
                                     : draw_signed(c, shape);
    if (p.kind >= LAYER)
        view_by_row(&p, row.number);
    else
        view_by_channel(c, &p, &row);
    draw_operands(c, &p);
    if (draw_bool(c))
        p.axis -= shape.ndim;
    return p;
}

typedef struct {
    Tensor input, scale, bias, mean, variance;
} Uploaded;

static Uploaded upload(Case *c, const Problem *p)
{
    return (Uploaded){case_upload(c, p->norm.input), case_upload(c, p->norm.scale),
                      case_upload(c, p->norm.bias), case_upload(c, p->given.mean),
                      case_upload(c, p->given.variance)};
}

static const float momentum = 0.25F;

static bool is_training(const Problem *p)
{
    return p->kind == BATCH && !(p->options & (CONSTANTS | INFERENCE));
}

static PolyopStatus call_forward(const Problem *p, const Uploaded *t, Tensor *output, Tensor *mean,
                                 Tensor *variance)
{
    double epsilon = p->norm.epsilon;
    if (p->kind == BATCH)
        return op_batch_norm_forward(t->input, p->axis, t->scale, t->bias, &t->mean, &t->variance,
                                     epsilon, momentum, is_training(p), output, mean, variance);
    if (p->kind == GROUP)
        return op_group_norm_forward(t->input, p->axis, p->has_axes ? p->axes : NULL, p->axes_len,
                                     &t->mean, &t->variance, t->scale, t->bias, epsilon, p->groups,
                                     output, mean, variance);
    if (p->kind == LAYER)
        return op_layer_norm_forward(t->input, &t->scale, &t->bias, epsilon, p->axis, output, mean,
                                     variance);
    if (p->kind == RMS)
        return polyop_rms_norm_forward(t->input, t->scale, epsilon, p->axis, output);
    return op_instance_norm_forward(t->input, p->axis, t->scale, t->bias, epsilon, output);
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Uploaded tensors = upload(c, &p);
    Tensor output = NULL, mean = NULL, variance = NULL;
    case_call(c, call_forward(&p, &tensors, &output, &mean, &variance));
    case_expect(c, "output", output, reference_norm(&p.norm));
    if (p.kind == INSTANCE || p.kind == RMS)
        return;
    Moments expected = is_training(&p) ? reference_running_moments(&p.norm, p.given, momentum)
                                       : reference_norm_moments(&p.norm);
    case_expect(c, "running_mean", mean, expected.mean);
    case_expect(c, "running_var", variance, expected.variance);
}

static void residual_case(Case *c)
{
    Problem p = draw_problem(c);
    const Array *input = p.norm.input, *residual = c->index ? draw_signed(c, input->shape) : NULL;
    Tensor output = NULL, sum = NULL;
    case_call(c, polyop_rms_norm_add_forward(case_upload(c, input), case_upload(c, residual),
                                             case_upload(c, p.norm.scale), p.norm.epsilon, p.axis,
                                             &output, c->index == 1 ? NULL : &sum));
    p.norm.input = array_result(input, input->shape);
    for (int64_t i = 0; i < input->count; i++)
        p.norm.input->values[i] = input->values[i] + (residual ? residual->values[i] : 0);
    case_expect(c, "output", output, reference_norm(&p.norm));
    if (c->index != 1)
        case_expect(c, "sum", sum, p.norm.input);
}

static PolyopStatus call_backward(const Problem *p, const Uploaded *t, Tensor grad_out,
                                  Tensor *grad_scale, Tensor *grad_bias, Tensor *grad_in)
{
    double epsilon = p->norm.epsilon;
    if (p->kind == BATCH)
        return op_batch_norm_backward(grad_out, t->input, NULL, p->axis, t->scale, t->bias,
                                      &t->mean, &t->variance, epsilon, grad_scale, grad_bias,
                                      grad_in);
    if (p->kind == GROUP)
        return op_group_norm_backward(
            grad_out, t->input, NULL, p->groups, p->axis, p->has_axes ? p->axes : NULL, p->axes_len,
            t->scale, t->bias, &t->mean, &t->variance, epsilon, grad_scale, grad_bias, grad_in);
    if (p->kind == LAYER)
        return op_layer_norm_backward(grad_out, t->input, NULL, t->scale, t->bias, p->axis, epsilon,
                                      grad_scale, grad_bias, grad_in);
    if (p->kind == RMS)
        return polyop_rms_norm_backward(grad_out, t->input, t->scale, epsilon, p->axis, grad_scale,
                                        grad_in);
    return op_instance_norm_backward(grad_out, t->input, NULL, t->scale, t->bias, p->axis, epsilon,
                                     grad_scale, grad_bias, grad_in);
}

static void backward_case(Case *c)
{
    Problem p = draw_problem(c);
    Uploaded tensors = upload(c, &p);
    Tensor output = NULL, got[3] = {NULL};
    if (p.norm.mean) /* for its note */
        case_call(c, call_forward(&p, &tensors, &output, NULL, NULL));
    int wanted = c->index < RANDOM_CASES ? draw_int(c, 1, 7) : 7;
    wanted = p.kind == RMS ? (wanted & 5) | (wanted >> 1 & 1) : wanted;
    case_call(c, call_backward(&p, &tensors, case_upload(c, p.grad_out), wanted & 1 ? got : NULL,
                               wanted & 2 ? got + 1 : NULL, wanted & 4 ? got + 2 : NULL));
    NormGradients expected = reference_norm_backward(&p.norm, p.grad_out);
    if (wanted & 1)
        case_expect(c, "grad_scale", got[0], expected.scale);
    if (wanted & 2)
        case_expect(c, "grad_bias", got[1], expected.bias);
    if (wanted & 4)
        case_expect(c, "grad_in", got[2], expected.input);
}

static Array *forward(const void *norm)
{
    return reference_norm(norm);
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    Norm *norm = &p.norm;
    NormGradients gradients = reference_norm_backward(norm, p.grad_out);
    case_check_gradient(c, "grad_in", forward, norm, norm->input, p.grad_out, gradients.input);
    if (norm->scale)
        case_check_gradient(c, "grad_scale", forward, norm, norm->scale, p.grad_out,
                            gradients.scale);
    if (norm->bias)
        case_check_gradient(c, "grad_bias", forward, norm, norm->bias, p.grad_out, gradients.bias);
}

static const Operator operators[] = {
    {"batch_norm_forward", forward_case, CASE_COUNT(batch_rows), BATCH, BOTH_LAYOUTS},
    {"batch_norm_backward", backward_case, CASE_COUNT(batch_rows), BATCH, BOTH_LAYOUTS},
    {"group_norm_forward", forward_case, CASE_COUNT(group_rows), GROUP, BOTH_LAYOUTS},
    {"group_norm_backward", backward_case, CASE_COUNT(group_rows), GROUP, BOTH_LAYOUTS},
    {"instance_norm_forward", forward_case, CASE_COUNT(instance_rows), INSTANCE, BOTH_LAYOUTS},
    {"instance_norm_backward", backward_case, CASE_COUNT(instance_rows), INSTANCE, BOTH_LAYOUTS},
    {"layer_norm_forward", forward_case, CASE_COUNT(layer_rows), LAYER, 0},
    {"layer_norm_backward", backward_case, CASE_COUNT(layer_rows), LAYER, 0},
    {"rms_norm_forward", forward_case, CASE_COUNT(layer_rows), RMS, 0},
    {"rms_norm_add_forward", residual_case, CASE_COUNT(layer_rows), RMS, 0},
    {"rms_norm_backward", backward_case, CASE_COUNT(layer_rows), RMS, 0},
};

static const Operator gradient_checks[] = {
    {"batch_norm", gradient_check, RANDOM_CASES, BATCH, 0},
    {"group_norm", gradient_check, RANDOM_CASES, GROUP, 0},
    {"instance_norm", gradient_check, RANDOM_CASES, INSTANCE, 0},
    {"layer_norm", gradient_check, RANDOM_CASES, LAYER, 0},
    {"rms_norm", gradient_check, RANDOM_CASES, RMS, 0},
};

DEFINE_FAMILY(normalization, operators, gradient_checks);
