#include "../activation/reference.h"
#include "case.h"
#include "reference.h"

/* Shapes are channels-first; an option left out has its default. */
typedef struct {
    const char *input, *filter;
    PolyopConvOptions options;
} Row;

#define PADDING(...) .padding_begin = {__VA_ARGS__}, .padding_end = {__VA_ARGS__}

static const Row conv2d_rows[] = {
    {"1x1x1x1", "1x1x1x1", {0}},
    {"0x3x5x5", "4x3x3x3", {0}},
    {"2x3x5x7", "4x3x5x7", {0}},
    {"2x1x28x28", "8x1x3x3", {PADDING(1, 1)}},
    {"1x3x23x21", "17x3x7x7", {.stride = {2, 2}, PADDING(3, 3)}},
    {"2x16x8x8", "32x16x3x3", {PADDING(1, 1)}},
    {"1x67x5x6", "65x67x3x3", {PADDING(1, 1)}},
    {"1x3x4x37", "131x3x1x3", {0}},
    {"3x33x7x9", "19x33x1x1", {0}},
    {"2x9x8x7", "7x9x1x1", {.stride = {2, 2}}},
    {"2x5x10x12", "6x5x3x3", {.stride = {2, 2}}},
    {"2x3x13x15", "5x3x2x2", {.stride = {3, 5}}},
    {"2x3x6x7", "5x3x3x2", {.padding_begin = {0, 2}, .padding_end = {3, 1}}},
    {"1x2x3x4", "3x2x2x2", {PADDING(4, 3)}},
    {"2x3x13x12", "4x3x3x3", {.dilation = {2, 3}, PADDING(2, 1)}},
    {"1x4x15x16", "5x4x3x2", {.stride = {2, 3}, .dilation = {2, 2}, .padding_end = {1, 2}}},
    {"2x15x7x6", "21x5x3x3", {.groups = 3, PADDING(1, 0)}},
    {"2x19x9x11", "19x1x3x3", {.groups = 19, PADDING(1, 1)}},
    {"1x5x12x11", "15x1x5x5", {.groups = 5, .stride = {2, 2}, PADDING(2, 2)}},
    {"5x2x41x43", "3x2x2x2", {0}},
    {"1x4x16x16", "128x4x3x3", {PADDING(1, 1)}},
    {"2x3x16x12", "5x3x4x4", {.stride = {4, 4}}},
    {"3x5x70x9", "10x1x3x3", {.groups = 5, .stride = {1, 2}, PADDING(1, 1)}},
    {"2x16x12x12", "32x16x3x3", {PADDING(1, 1)}},
    {"2x32x12x12", "32x32x3x3", {PADDING(1, 1)}},
    {"2x35x13x14", "33x35x3x3", {.padding_begin = {0, 1}, .padding_end = {1, 0}}},
    {"2x33x10x14", "35x33x3x3", {.padding_begin = {3, 1}, .padding_end = {1, 2}}},
    {"13x35x13x17",
     "35x1x3x5",
     {.groups = 35,
      .stride = {2, 3},
      .dilation = {3, 2},
      .padding_begin = {4, 1},
      .padding_end = {0, 3}}},
    {"11x32x12x14", "32x1x3x3", {.groups = 32, .stride = {2, 2}, PADDING(1, 1)}},
    {"2x3x9x107", "20x3x3x3", {.stride = {2, 2}, PADDING(1, 1)}},
    {"2x40x7x53", "35x40x1x1", {0}},
    {"2x17x30x37", "17x1x7x5", {.groups = 17, .padding_begin = {3, 6}, .padding_end = {7, 0}}},
    {"13x17x19x35",
     "17x1x4x2",
     {.groups = 17, .stride = {3, 2}, .dilation = {2, 5}, PADDING(1, 2)}},
    {"1x2x7x8", "2x1x1x1024", {.groups = 2, .stride = {1, 2}, PADDING(0, 572)}},
    {"1x70x14x15", "70x1x3x3", {.groups = 70, PADDING(1, 1)}},
    {"1x33x19x20", "33x1x17x16", {.groups = 33}},
    {"1x3x113x70", "3x1x3x3", {.groups = 3, PADDING(1, 1)}},
    {"1x3x171x97", "3x1x4x3", {.groups = 3, .stride = {2, 2}, PADDING(2, 1)}},
    {"1x17x30x31", "17x1x3x3", {.groups = 17, .dilation = {90, 2}, PADDING(90, 70)}},
    {"1x3x67x75", "35x3x3x3", {.stride = {2, 2}, PADDING(1, 1)}},
    {"10x12x17x19",
     "6x4x4x3",
     {.groups = 3, .dilation = {1, 2}, .padding_begin = {4, 6}, .padding_end = {1, 0}}},
    /* large enough for a GPU to read the image in whole vectors, within its bounds */
    {"2x24x15x16", "40x24x3x3", {.stride = {2, 1}, .dilation = {1, 2}, PADDING(1, 2)}},
    {"1x16x31x16", "48x16x5x1", {PADDING(3, 0)}},
};

static const Row explicit_rows[] = {
    {"1x1x1", "1x1x1", {0}},
    {"0x2x9", "3x2x3", {0}},
    {"2x17x131", "19x17x3", {PADDING(1)}},
    {"2x6x30", "4x3x4", {.groups = 2, .stride = {5}, .dilation = {2}, .padding_begin = {9}}},
    {"1x1x70001", "2x1x2", {0}},
    {"2x7x9x8", "33x7x3x3", {.stride = {2, 1}, PADDING(1, 1)}},
    {"2x6x5x5", "6x1x3x3", {.groups = 6}},
    {"0x2x3x3x3", "3x2x2x2x2", {0}},
    {"1x5x5x6x7", "17x5x3x3x3", {PADDING(1, 1, 1)}},
    {"2x9x3x4x5", "7x9x1x1x1", {0}},
    {"2x4x7x8x9",
     "6x2x2x3x2",
     {.groups = 2, .stride = {3, 2, 1}, .dilation = {1, 2, 3}, .padding_end = {3, 0, 1}}},
    {"2x3x2100", "3x1x5", {.groups = 3, PADDING(2)}},
    {"2x4x5x6x7", "4x1x3x3x3", {.groups = 4, .stride = {1, 2, 1}, PADDING(1, 1, 1)}},
    {"1x0x2", "4x0x1", {.groups = 2}},
    {"2x17x1100", "17x1x7", {.groups = 17, .padding_begin = {6}}},
    {"1x3x19001", "3x1x5", {.groups = 3, .stride = {2}, PADDING(1)}},
    {"1x8x7x8x9", "16x8x3x3x3", {PADDING(1, 1, 1)}},
    {"1x64x264", "64x64x3", {.dilation = {4}}},
    {"2x3x112x112", "64x3x4x4", {.stride = {4, 4}}},
};

/* As the plain convolution that each is the transpose of: its result has the shape of `input`. */
static const Row transposed_rows[] = {
    {"0x2x9", "3x2x3", {0}},
    {"2x5x21", "17x5x4", {.stride = {2}, .output_padding = {1}, PADDING(1)}},
    {"1x3x16x16", "33x3x4x4", {.stride = {2, 2}, PADDING(1, 1)}},
    {"2x19x8x12", "7x19x2x2", {.stride = {2, 2}}},
    {"2x3x11x9", "4x3x1x2", {.stride = {3, 4}, .output_padding = {1, 3}}},
    {"1x2x12x9", "3x2x3x2", {.dilation = {3, 2}, .output_padding = {2, 1}, .padding_end = {1, 0}}},
    {"2x6x9x9", "6x1x3x3", {.groups = 6, .stride = {2, 2}, PADDING(1, 1)}},
    {"1x4x6x5x7", "6x2x2x3x3", {.groups = 2, .stride = {2, 1, 2}, PADDING(0, 1, 1)}},
    {"2x32x11x13", "33x32x3x3", {PADDING(1, 1)}},
    {"33x17x10x9",
     "17x1x4x3",
     {.groups = 17, .stride = {2, 2}, .output_padding = {1, 0}, PADDING(1, 1)}},
    /* large enough for a GPU to read whole vectors, in phases that differ in size; then many phases
     */
    {"2x32x27x26", "48x32x3x3", {.stride = {2, 2}, .output_padding = {0, 1}, PADDING(1, 1)}},
    {"1x5x26x32", "6x5x6x7", {.stride = {5, 5}}},
};

#define ACTIVATION(name, alpha, beta)                                                              \
    .activation = POLYOP_ACTIVATION_##name, .activation_alpha = (alpha), .activation_beta = (beta)

static const Row fused_rows[] = {
    {"2x5x9x9", "19x5x3x3", {ACTIVATION(RELU, 0, 0), .stride = {4, 4}}},
    {"2x5x9x9", "5x1x3x3", {ACTIVATION(CLIP, 0, 0.75f), .groups = 5}},
    {"2x5x9x9", "5x1x3x3", {ACTIVATION(LEAKY_RELU, 0.25f, 0), .groups = 5}},
    {"2x5x9x9", "5x1x3x3", {ACTIVATION(HARD_SIGMOID, 0.25f, 0.5f), .groups = 5}},
    {"2x5x9x9", "5x1x3x3", {ACTIVATION(HARD_SWISH, 0, 0), .groups = 5}},
    {"2x5x9x9", "19x5x3x3", {ACTIVATION(SIGMOID, 0, 0), .stride = {4, 4}}},
    {"2x5x9x9", "19x5x3x3", {ACTIVATION(TANH, 0, 0)}},
    {"2x5x9x9", "19x5x3x3", {ACTIVATION(ELU, 0.5f, 0)}},
    {"2x5x9x9", "19x5x3x3", {ACTIVATION(GELU, 0, 0)}},
    {"2x5x9x9", "5x1x3x3", {ACTIVATION(SWISH, 0, 0), .groups = 5}},
    {"16x19x9x9", "19x1x3x3", {ACTIVATION(CLIP, -0.5f, 0.75f), .groups = 19, PADDING(1, 1)}},
    {"4x36x13x17", "36x1x3x5", {ACTIVATION(HARD_SWISH, 0, 0), .groups = 36}},
    {"16x19x9x9", "19x1x3x3", {ACTIVATION(SWISH, 0, 0), .groups = 19, PADDING(1, 1)}},
};

static const Row residual_rows[] = {
    {"2x9x7x9", "19x9x1x1", {ACTIVATION(RELU, 0, 0)}},
    {"2x5x9x9", "19x5x3x3", {ACTIVATION(RELU, 0, 0), .stride = {2, 2}}},
    {"2x32x11x12", "35x32x3x3", {ACTIVATION(RELU, 0, 0), PADDING(1, 1)}},
    {"16x19x9x9", "19x1x3x3", {ACTIVATION(RELU, 0, 0), .groups = 19}},
    {"2x3x9", "3x1x3", {.groups = 3}},
    {"1x300x3x3", "5x300x3x3", {0}},
    {"1x600x4", "7x600x3", {0}},
    {"2x5x9x9", "19x5x3x3", {ACTIVATION(TANH, 0, 0)}},
};

/* An operator's variant: the rank of the standard's function, or 0 for the explicit one, and flags.
 */
enum {
    EXPLICIT = 0,
    RANK_BITS = 3,
    TRANSPOSED = 4,
    FUSED = 8,
    RESIDUAL = 16
};

typedef struct {
    Array *input, *filter, *bias, *grad_out, *residual;
    bool transposed;
    PolyopConvOptions given;   /* with zeros for the defaults */
    PolyopConvOptions options; /* with the defaults filled in */
} Problem;

static void draw_geometry(Case *c, int rank, Shape *input, Shape *filter, PolyopConvOptions *o)
{
    o->groups = draw_bool(c) ? 1 : draw_int(c, 2, 3);
    *input = draw_shape(c, 1, 3);
    *filter = draw_shape(c, 2, 6);
    *input = shape_append(*input, filter->dims[1] * o->groups);
    filter->dims[0] *= o->groups;
    for (int axis = 0; axis < rank; axis++) {
        int kernel = draw_int(c, 1, 3);
        o->stride[axis] = draw_int(c, 1, 3);
        o->dilation[axis] = draw_int(c, 1, 2);
        o->padding_begin[axis] = draw_int(c, 0, 2);
        o->padding_end[axis] = draw_int(c, 0, 2);
        int least =
            o->dilation[axis] * (kernel - 1) + 1 - o->padding_begin[axis] - o->padding_end[axis];
        *input = shape_append(*input, (least > 1 ? least : 1) + draw_int(c, 0, 6));
        *filter = shape_append(*filter, kernel);
    }
}

static PolyopConvOptions with_defaults(PolyopConvOptions options)
{
    options.groups += options.groups == 0;
    for (int axis = 0; axis < LENGTH(options.stride); axis++) {
        options.stride[axis] += options.stride[axis] == 0;
        options.dilation[axis] += options.dilation[axis] == 0;
    }
    return options;
}

static const Row *row_of(const Case *c)
{
    if (c->variant & RESIDUAL)
        return &residual_rows[c->index];
    if (c->variant & FUSED)
        return &fused_rows[c->index];
    if (c->variant == TRANSPOSED)
        return CASE_ROW(c, transposed_rows);
    if (c->variant == EXPLICIT)
        return CASE_ROW(c, explicit_rows);
    return c->variant == 2 ? CASE_ROW(c, conv2d_rows) : NULL;
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    Array *sums = (p->transposed ? reference_conv_transpose : reference_conv)(p->input, p->filter,
                                                                              p->bias, &p->options);
    for (int64_t i = 0; p->residual && i < sums->count; i++)
        array_accumulate(sums, i, p->residual->values[i]);
    return reference_fused_activation(sums, p->options.activation, p->options.activation_alpha,
                                      p->options.activation_beta);
}

/* The shape that, transposed and with its output padding, gives `larger` or a little less. */
static Shape transposed_input(Shape larger, Shape filter, Problem *p)
{
    PolyopConvOptions plain = p->options;
    for (int axis = 0; axis < larger.ndim - 2; axis++)
        plain.padding_end[axis] -= plain.output_padding[axis];
    return reference_conv_shape(larger, filter, &plain);
}

static Problem draw_problem(Case *c)
{
    const Row *row = row_of(c);
    int rank = c->variant & RANK_BITS;
    Problem p = {.transposed = c->variant & TRANSPOSED};
    Shape input, filter;
    if (row) {
        input = shape_parse(row->input);
        filter = shape_parse(row->filter);
        p.given = row->options;
    } else {
        draw_geometry(c, rank ? rank : 1 + c->index % 3, &input, &filter, &p.given);
    }
    /* Leaves room for what the remainder and the padding take from a transposed result. */
    for (int axis = 2; p.transposed && !row && axis < input.ndim; axis++)
        input.dims[axis] += 2;
    p.given.struct_size = sizeof p.given;
    p.options = with_defaults(p.given);
    int64_t channels = p.transposed ? input.dims[1] : filter.dims[0];
    input = shape_in_layout(input, c->layout);
    filter = shape_in_layout(filter, c->layout);
    p.input = draw_signed(c, p.transposed ? transposed_input(input, filter, &p) : input);
    p.filter = draw_signed(c, filter);
    if (rank == 0 && (c->index != 0 || p.transposed))
        p.bias = draw_signed(c, (Shape){.ndim = 1, .dims = {channels}});
    p.grad_out = draw_signed(c, p.transposed ? forward(&p)->shape
                                             : reference_conv_shape(input, filter, &p.options));
    return p;
}

typedef PolyopStatus (*StandardFunction)(Tensor, Tensor, const int *, int, const int *, int,
                                         const int *, int, int, Tensor *);

enum {
    FORWARD,
    BACKWARD_DATA,
    BACKWARD_FILTER
};

#define DIRECTIONS(name)                                                                           \
    {                                                                                              \
        name##_forward, name##_backward_data, name##_backward_filter                               \
    }
static const StandardFunction standard_functions[][3] = {
    [1] = DIRECTIONS(op_conv1d),
    [2] = DIRECTIONS(op_conv2d),
    [3] = DIRECTIONS(op_conv3d),
    [TRANSPOSED + 1] = DIRECTIONS(op_conv1d_transpose),
    [TRANSPOSED + 2] = DIRECTIONS(op_conv2d_transpose),
    [TRANSPOSED + 3] = DIRECTIONS(op_conv3d_transpose),
};

static int shortest_length(const int *values, int rank)
{
    for (int axis = 1; axis < rank; axis++)
        if (values[axis] != values[0])
            return rank;
    return 1;
}

/* Passes each array in the shortest form that says the same, so that every form is used. */
static Tensor call_standard(Case *c, int direction, Tensor first, Tensor second, const Problem *p)
{
    int rank = c->variant & RANK_BITS;
    const int *stride = p->options.stride, *dilation = p->options.dilation;
    const int *begin = p->options.padding_begin, *end = p->options.padding_end;
    const int pairs[] = {begin[0], end[0], begin[1], end[1], begin[2], end[2]};
    bool symmetric = begin[0] == end[0] && begin[1] == end[1] && begin[2] == end[2];
    Tensor result = NULL;
    case_call(c, standard_functions[c->variant][direction](
                     first, second, stride, shortest_length(stride, rank),
                     symmetric ? begin : pairs, symmetric ? shortest_length(begin, rank) : 2 * rank,
                     dilation, shortest_length(dilation, rank), p->options.groups, &result));
    return result;
}

/* With a stride, the standard's backward forms need the note that a forward call leaves. */
static void leave_notes(Case *c, Tensor input, Tensor filter, const Problem *p)
{
    const int *stride = p->options.stride;
    if (!p->transposed && stride[0] * stride[1] * stride[2] > 1)
        call_standard(c, FORWARD, input, filter, p);
}

static Array *backward_data(const Problem *p)
{
    return (p->transposed ? reference_conv_transpose_backward_data : reference_conv_backward_data)(
        p->grad_out, p->filter, p->input->shape, &p->options);
}

static Array *backward_filter(const Problem *p)
{
    return reference_conv_backward_filter(p->transposed ? p->input : p->grad_out,
                                          p->transposed ? p->grad_out : p->input, p->filter->shape,
                                          &p->options);
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor input = case_upload(c, p.input), filter = case_upload(c, p.filter), output = NULL;
    if (c->variant & RANK_BITS)
        output = call_standard(c, FORWARD, input, filter, &p);
    else
        case_call(c, (p.transposed ? polyop_conv_transpose_forward : polyop_conv_forward)(
                         input, filter, case_upload(c, p.bias), &p.given, &output));
    case_expect(c, "output", output, forward(&p));
}

/* The third call is the first to use a kept form of the filter. */
static void residual_case(Case *c)
{
    Problem p = draw_problem(c);
    p.residual = p.grad_out;
    Tensor input = case_upload(c, p.input), filter = case_upload(c, p.filter), output = NULL;
    Tensor bias = case_upload(c, p.bias), residual = case_upload(c, p.residual);
    const Array *expected = forward(&p);
    for (int i = 0; i < 3; i++) {
        case_call(c, polyop_conv_add_forward(input, filter, bias, residual, &p.given, &output));
        case_expect(c, "output", output, expected);
    }
}

static void backward_data_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor grad_out = case_upload(c, p.grad_out), filter = case_upload(c, p.filter), grad = NULL;
    if (c->variant & RANK_BITS) {
        leave_notes(c, case_upload(c, p.input), filter, &p);
        grad = call_standard(c, BACKWARD_DATA, grad_out, filter, &p);
    } else if (p.transposed) {
        case_call(c, polyop_conv_transpose_backward_data(grad_out, filter, &p.given, &grad));
    } else {
        case_call(c, polyop_conv_backward_data(grad_out, filter, p.input->shape, &p.given, &grad));
    }
    case_expect(c, "grad_in", grad, backward_data(&p));
}

static void backward_filter_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor grad_out = case_upload(c, p.grad_out), input = case_upload(c, p.input), grad = NULL;
    if (c->variant & RANK_BITS) {
        leave_notes(c, input, case_upload(c, p.filter), &p);
        grad = call_standard(c, BACKWARD_FILTER, grad_out, input, &p);
    } else if (p.transposed) {
        case_call(c, polyop_conv_transpose_backward_filter(grad_out, input, &p.given, &grad));
    } else {
        case_call(c,
                  polyop_conv_backward_filter(grad_out, input, p.filter->shape, &p.given, &grad));
    }
    case_expect(c, "grad_filter", grad, backward_filter(&p));
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p, p.input, p.grad_out, backward_data(&p));
    case_check_gradient(c, "grad_filter", forward, &p, p.filter, p.grad_out, backward_filter(&p));
}

#define ALL_DIRECTIONS(name, count, variant)                                                       \
    {name "_forward", forward_case, count, variant, BOTH_LAYOUTS},                                 \
        {name "_backward_data", backward_data_case, count, variant, BOTH_LAYOUTS},                 \
    {                                                                                              \
        name "_backward_filter", backward_filter_case, count, variant, BOTH_LAYOUTS                \
    }

static const Operator operators[] = {
    ALL_DIRECTIONS("conv1d", RANDOM_CASES, 1),
    ALL_DIRECTIONS("conv2d", CASE_COUNT(conv2d_rows), 2),
    ALL_DIRECTIONS("conv3d", RANDOM_CASES, 3),
    ALL_DIRECTIONS("conv1d_transpose", RANDOM_CASES, TRANSPOSED + 1),
    ALL_DIRECTIONS("conv2d_transpose", RANDOM_CASES, TRANSPOSED + 2),
    ALL_DIRECTIONS("conv3d_transpose", RANDOM_CASES, TRANSPOSED + 3),
    ALL_DIRECTIONS("conv", CASE_COUNT(explicit_rows), EXPLICIT),
    ALL_DIRECTIONS("conv_transpose", CASE_COUNT(transposed_rows), TRANSPOSED),
    {"conv_forward_fused", forward_case, LENGTH(fused_rows), FUSED, 0},
    {"conv_add_forward", residual_case, LENGTH(residual_rows), RESIDUAL, BOTH_LAYOUTS},
    {"conv_transpose_forward_fused", forward_case, 1, TRANSPOSED + FUSED, 0},
};

static const Operator gradient_checks[] = {
    {"conv", gradient_check, RANDOM_CASES, EXPLICIT, BOTH_LAYOUTS},
    {"conv_transpose", gradient_check, RANDOM_CASES, TRANSPOSED, BOTH_LAYOUTS},
};

DEFINE_FAMILY(convolution, operators, gradient_checks);
