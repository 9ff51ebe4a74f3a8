#include "reference.h"

PolyopShape reference_reduced_shape(PolyopShape input, unsigned axes, bool keep_dims)
{
    PolyopShape shape = {.layout = input.layout};
    for (int axis = 0; axis < input.ndim; axis++)
        if (!(axes >> axis & 1))
            shape = shape_append(shape, input.dims[axis]);
        else if (keep_dims)
            shape = shape_append(shape, 1);
    return shape;
}

static int64_t reduced_count(PolyopShape input, unsigned axes)
{
    return shape_count(reference_reduced_shape(input, ~axes, false));
}

Array *reference_reduce(ReduceKind kind, const Array *input, unsigned axes, bool keep_dims)
{
    PolyopShape kept = reference_reduced_shape(input->shape, axes, true);
    Array *output = array_result(input, reference_reduced_shape(input->shape, axes, keep_dims));
    output->terms = reduced_count(input->shape, axes);
    output->exact = kind == REDUCE_MAX;
    for (int64_t out = 0; kind == REDUCE_MAX && out < output->count; out++)
        output->values[out] = -INFINITY;
    for (int64_t i = 0; i < input->count; i++) {
        int64_t out = shape_broadcast_index(&input->shape, &kept, i);
        double value = input->values[i];
        if (kind != REDUCE_MAX)
            array_accumulate(output, out, value);
        else if (isnan(value) || value > output->values[out])
            output->values[out] = value;
    }
    for (int64_t out = 0; kind == REDUCE_MEAN && out < output->count; out++) {
        output->values[out] /= (double)output->terms;
        output->magnitudes[out] /= (double)output->terms;
    }
    return output;
}

/* A NaN maximum equals nothing, so its whole slice gets 0/0, as in PyTorch. */
static Array *max_backward(const Array *grad_out, const Array *input, unsigned axes)
{
    const Array *maxima = reference_reduce(REDUCE_MAX, input, axes, true);
    Array *ties = array_result(input, maxima->shape), *grad_in = array_result(input, input->shape);
    for (int64_t i = 0; i < input->count; i++) {
        int64_t out = shape_broadcast_index(&input->shape, &maxima->shape, i);
        grad_in->values[i] = input->values[i] == maxima->values[out];
        ties->values[out] += grad_in->values[i];
    }
    for (int64_t i = 0; i < input->count; i++) {
        int64_t out = shape_broadcast_index(&input->shape, &maxima->shape, i);
        grad_in->values[i] *= grad_out->values[out] / ties->values[out];
    }
    return grad_in;
}

Array *reference_reduce_backward(ReduceKind kind, const Array *grad_out, const Array *input,
                                 unsigned axes)
{
    if (kind == REDUCE_MAX)
        return max_backward(grad_out, input, axes);
    PolyopShape kept = reference_reduced_shape(input->shape, axes, true);
    double divisor = kind == REDUCE_MEAN ? (double)reduced_count(input->shape, axes) : 1;
    Array *grad_in = array_result(input, input->shape);
    grad_in->exact = kind == REDUCE_SUM;
    for (int64_t i = 0; i < input->count; i++)
        grad_in->values[i] =
            grad_out->values[shape_broadcast_index(&input->shape, &kept, i)] / divisor;
    return grad_in;
}

static int64_t stride_of(PolyopShape shape, int axis)
{
    return shape_count(reference_reduced_shape(shape, (2u << axis) - 1, false));
}

static bool is_above(double a, double b)
{
    return !isnan(b) && (isnan(a) || a > b);
}

/* An element's place is the number of those that come before it. */
Array *reference_top_k(const Array *input, int64_t k, int axis, bool smallest, Array **indices)
{
    PolyopShape shape = input->shape;
    int64_t length = shape.dims[axis], stride = stride_of(shape, axis);
    shape.dims[axis] = k;
    Array *values = array_result(input, shape);
    *indices = array_result(input, shape);
    (*indices)->dtype = TYPE_INT64;
    values->exact = (*indices)->exact = true;
    for (int64_t i = 0; i < input->count; i++) {
        int64_t position = i / stride % length, place = 0;
        double own = input->values[i];
        for (int64_t other = 0; other < length && place < k; other++) {
            double rival = input->values[i + (other - position) * stride];
            bool wins = smallest ? is_above(own, rival) : is_above(rival, own);
            bool loses = smallest ? is_above(rival, own) : is_above(own, rival);
            place += wins || (!loses && other < position);
        }
        int64_t at = (i / stride / length * k + place) * stride + i % stride;
        if (place < k) {
            values->values[at] = own;
            (*indices)->values[at] = (double)position;
        }
    }
    return values;
}

Array *reference_cumulative(const Array *input, int axis, bool multiplies, bool exclusive,
                            bool reverse)
{
    Array *output = array_result(input, input->shape);
    int64_t length = input->shape.dims[axis], stride = stride_of(input->shape, axis);
    output->terms = length;
    for (int64_t line = 0; length > 0 && line < input->count / length; line++) {
        double so_far = multiplies, size = 0;
        for (int64_t step = 0; step < length; step++) {
            int64_t at = (line / stride * length + (reverse ? length - 1 - step : step)) * stride +
                         line % stride;
            double next = multiplies ? so_far * input->values[at] : so_far + input->values[at];
            size += fabs(input->values[at]);
            output->values[at] = exclusive ? so_far : next;
            output->magnitudes[at] = multiplies ? 0 : size;
            so_far = next;
        }
    }
    return output;
}
