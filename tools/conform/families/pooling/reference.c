#include "reference.h"

/* One window along one axis: begin, begin + spacing, ... below end. */
typedef struct {
    int64_t begin, end, spacing;
    int64_t length, stride; /* the input's */
    int64_t counted;        /* its share of an average's divisor */
} Extent;

typedef struct {
    Extent axes[3];
    int64_t origin;
} Window;

static int first_spatial_axis(const PoolSettings *s, PolyopShape shape)
{
    bool channels_follow = shape.layout == LAYOUT_CHANNELS_LAST && shape.ndim > s->rank;
    return shape.ndim - s->rank - channels_follow;
}

static int64_t output_length(const PoolSettings *s, int axis, int64_t length)
{
    if (s->adaptive)
        return s->size[axis];
    double span = (double)s->dilation[axis] * (s->size[axis] - 1) + 1;
    double steps =
        ((double)length + s->padding[axis][0] + s->padding[axis][1] - span) / s->stride[axis];
    int64_t last = (int64_t)(s->ceil_mode ? ceil(steps) : floor(steps));
    return last * s->stride[axis] - s->padding[axis][0] < length ? last + 1 : last;
}

PolyopShape reference_pooled_shape(const PoolSettings *s, PolyopShape input)
{
    int64_t *spatial = input.dims + first_spatial_axis(s, input);
    for (int axis = 0; axis < s->rank; axis++)
        spatial[axis] = output_length(s, axis, spatial[axis]);
    return input;
}

static Extent extent_of(const PoolSettings *s, int axis, int64_t number, int64_t length,
                        int64_t stride)
{
    Extent e = {.spacing = 1, .length = length, .stride = stride};
    if (s->adaptive) {
        e.begin = number * length / s->size[axis];
        e.end = ((number + 1) * length + s->size[axis] - 1) / s->size[axis];
        e.counted = e.end - e.begin;
        return e;
    }
    e.spacing = s->dilation[axis];
    e.begin = number * s->stride[axis] - s->padding[axis][0];
    e.end = e.begin + s->size[axis] * e.spacing;
    for (int64_t at = e.begin; at < e.end; at += e.spacing)
        e.counted += s->exclusive ? at >= 0 && at < length : at < length + s->padding[axis][1];
    return e;
}

static Window window_of(const PoolSettings *s, const PolyopShape *input, const PolyopShape *output,
                        int64_t index)
{
    const Extent single = {.end = 1, .spacing = 1, .length = 1, .counted = 1};
    Window window = {{single, single, single}, 0};
    int first = first_spatial_axis(s, *input);
    int64_t stride = 1;
    for (int dim = input->ndim - 1; dim >= 0; dim--) {
        int64_t coordinate = index % output->dims[dim];
        index /= output->dims[dim];
        if (dim >= first && dim < first + s->rank)
            window.axes[dim - first] =
                extent_of(s, dim - first, coordinate, input->dims[dim], stride);
        else
            window.origin += coordinate * stride;
        stride *= input->dims[dim];
    }
    return window;
}

/* Lists the window's elements in memory order, as indices, and returns how many there are. */
static int64_t list_elements(const Window *window, double *indices)
{
    const Extent *a = &window->axes[0], *b = &window->axes[1], *c = &window->axes[2];
    int64_t count = 0;
    for (int64_t i = a->begin; i < a->end; i += a->spacing)
        for (int64_t j = b->begin; j < b->end; j += b->spacing)
            for (int64_t k = c->begin; k < c->end; k += c->spacing)
                if (i >= 0 && i < a->length && j >= 0 && j < b->length && k >= 0 && k < c->length)
                    indices[count++] =
                        (double)(window->origin + i * a->stride + j * b->stride + k * c->stride);
    return count;
}

/* An output is the sum of `count` listed elements, over the divisor. */
typedef struct {
    int64_t count;
    double divisor;
} Share;

static Share share_of(const PoolSettings *s, const Array *input, const Array *output, int64_t index,
                      double *indices)
{
    Window window = window_of(s, &input->shape, &output->shape, index);
    int64_t count = list_elements(&window, indices);
    if (!s->maximum)
        return (Share){count, (double)(window.axes[0].counted * window.axes[1].counted *
                                       window.axes[2].counted)};
    for (int64_t i = 1; i < count; i++) {
        double value = input->values[(int64_t)indices[i]];
        if (value > input->values[(int64_t)indices[0]] || isnan(value))
            indices[0] = indices[i];
    }
    return (Share){count > 0, 1};
}

Array *reference_pool(const PoolSettings *s, const Array *input)
{
    Array *output = array_result(input, reference_pooled_shape(s, input->shape));
    double *indices = array_result(input, input->shape)->values;
    output->exact = s->maximum;
    for (int64_t o = 0; o < output->count; o++) {
        Share share = share_of(s, input, output, o, indices);
        for (int64_t i = 0; i < share.count; i++)
            array_accumulate(output, o, input->values[(int64_t)indices[i]] / share.divisor);
        if (s->maximum && share.count == 0)
            output->values[o] = -INFINITY;
        if (share.count > output->terms)
            output->terms = share.count;
    }
    return output;
}

Array *reference_pool_backward(const PoolSettings *s, const Array *grad_out, const Array *input)
{
    Array *grad_in = array_result(input, input->shape);
    double *indices = array_result(input, input->shape)->values;
    double *terms = array_result(input, input->shape)->values;
    for (int64_t o = 0; o < grad_out->count; o++) {
        Share share = share_of(s, input, grad_out, o, indices);
        for (int64_t i = 0; i < share.count; i++) {
            int64_t index = (int64_t)indices[i];
            array_accumulate(grad_in, index, grad_out->values[o] / share.divisor);
            if (++terms[index] > (double)grad_in->terms)
                grad_in->terms++;
        }
    }
    return grad_in;
}
