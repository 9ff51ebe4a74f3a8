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
};

/* Which entry points an operator calls. */
enum {
    EXPLICIT,
    CONV2D
};

typedef struct {
    Array *input, *filter, *bias, *grad_out;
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

static Problem draw_problem(Case *c)
{
    const Row *row = c->variant == CONV2D ? CASE_ROW(c, conv2d_rows) : CASE_ROW(c, explicit_rows);
    Problem p = {0};
    Shape input, filter;
    if (row) {
        input = shape_parse(row->input);
        filter = shape_parse(row->filter);
        p.given = row->options;
    } else {
        draw_geometry(c, c->variant == CONV2D ? 2 : 1 + c->index % 3, &input, &filter, &p.given);
    }
    p.given.struct_size = sizeof p.given;
    p.options = with_defaults(p.given);
    p.input = draw_signed(c, shape_in_layout(input, c->layout));
    p.filter = draw_signed(c, shape_in_layout(filter, c->layout));
    p.grad_out = draw_signed(c, reference_conv_shape(p.input->shape, p.filter->shape, &p.options));
    if (c->variant == EXPLICIT && c->index != 0)
        p.bias = draw_signed(c, (Shape){.ndim = 1, .dims = {filter.dims[0]}});
    return p;
}

typedef PolyopStatus (*Conv2d)(Tensor, Tensor, const int *, int, const int *, int, const int *, int,
                               int, Tensor *);

/* Passes each array in the shortest form that says the same, so that every form is used. */
static Tensor call_conv2d(Case *c, Conv2d function, Tensor first, Tensor second, const Problem *p)
{
    const int *stride = p->options.stride, *dilation = p->options.dilation;
    const int *begin = p->options.padding_begin, *end = p->options.padding_end;
    const int pairs[] = {begin[0], end[0], begin[1], end[1]};
    bool symmetric = begin[0] == end[0] && begin[1] == end[1];
    Tensor result = NULL;
    case_call(c,
              function(first, second, stride, stride[0] == stride[1] ? 1 : 2,
                       symmetric ? begin : pairs, symmetric ? 1 + (begin[0] != begin[1]) : 4,
                       dilation, dilation[0] == dilation[1] ? 1 : 2, p->options.groups, &result));
    return result;
}

/* With a stride, the standard's backward forms need the note that a forward call leaves. */
static void leave_notes(Case *c, Tensor input, Tensor filter, const Problem *p)
{
    if (p->options.stride[0] > 1 || p->options.stride[1] > 1)
        call_conv2d(c, op_conv2d_forward, input, filter, p);
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_conv(p->input, p->filter, p->bias, &p->options);
}

static Array *backward_data(const Problem *p)
{
    return reference_conv_backward_data(p->grad_out, p->filter, p->input->shape, &p->options);
}

static Array *backward_filter(const Problem *p)
{
    return reference_conv_backward_filter(p->grad_out, p->input, p->filter->shape, &p->options);
}

static void forward_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor input = case_upload(c, p.input), filter = case_upload(c, p.filter), output = NULL;
    if (c->variant == CONV2D)
        output = call_conv2d(c, op_conv2d_forward, input, filter, &p);
    else
        case_call(c, polyop_conv_forward(input, filter, case_upload(c, p.bias), &p.given, &output));
    case_expect(c, "output", output, forward(&p));
}

static void backward_data_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor grad_out = case_upload(c, p.grad_out), filter = case_upload(c, p.filter), grad = NULL;
    if (c->variant == CONV2D) {
        leave_notes(c, case_upload(c, p.input), filter, &p);
        grad = call_conv2d(c, op_conv2d_backward_data, grad_out, filter, &p);
    } else {
        case_call(c, polyop_conv_backward_data(grad_out, filter, p.input->shape, &p.given, &grad));
    }
    case_expect(c, "grad_in", grad, backward_data(&p));
}

static void backward_filter_case(Case *c)
{
    Problem p = draw_problem(c);
    Tensor grad_out = case_upload(c, p.grad_out), input = case_upload(c, p.input), grad = NULL;
    if (c->variant == CONV2D) {
        leave_notes(c, input, case_upload(c, p.filter), &p);
        grad = call_conv2d(c, op_conv2d_backward_filter, grad_out, input, &p);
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

static const Operator operators[] = {
    {"conv2d_forward", forward_case, CASE_COUNT(conv2d_rows), CONV2D, BOTH_LAYOUTS},
    {"conv2d_backward_data", backward_data_case, CASE_COUNT(conv2d_rows), CONV2D, BOTH_LAYOUTS},
    {"conv2d_backward_filter", backward_filter_case, CASE_COUNT(conv2d_rows), CONV2D, BOTH_LAYOUTS},
    {"conv_forward", forward_case, CASE_COUNT(explicit_rows), EXPLICIT, BOTH_LAYOUTS},
    {"conv_backward_data", backward_data_case, CASE_COUNT(explicit_rows), EXPLICIT, BOTH_LAYOUTS},
    {"conv_backward_filter", backward_filter_case, CASE_COUNT(explicit_rows), EXPLICIT,
     BOTH_LAYOUTS},
};

static const Operator gradient_checks[] = {
    {"conv", gradient_check, RANDOM_CASES, EXPLICIT, BOTH_LAYOUTS},
};

DEFINE_FAMILY(convolution, operators, gradient_checks);
