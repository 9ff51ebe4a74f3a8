#include "reference.h"

/* An operand as a batch of matrices [outer, inner], where inner is the axis summed over. */
typedef struct {
    PolyopShape batch;
    int64_t outer, inner, outer_stride, inner_stride;
} Matrices;

static Matrices matrices_of(PolyopShape shape, bool inner_is_last)
{
    if (shape.ndim == 1)
        return (Matrices){.outer = 1, .inner = shape.dims[0], .inner_stride = 1};
    int64_t rows = shape.dims[shape.ndim - 2], columns = shape.dims[shape.ndim - 1];
    shape.ndim -= 2;
    return inner_is_last ? (Matrices){shape, rows, columns, columns, 1}
                         : (Matrices){shape, columns, rows, 1, columns};
}

static const double *matrix_at(const Array *array, const Matrices *matrices,
                               const PolyopShape *batch, int64_t index)
{
    int64_t size = matrices->outer * matrices->inner;
    return array->values + shape_broadcast_index(batch, &matrices->batch, index) * size;
}

Array *reference_matmul(const Array *a, const Array *b, bool transpose_a, bool transpose_b)
{
    Matrices left = matrices_of(a->shape, !transpose_a), right = matrices_of(b->shape, transpose_b);
    PolyopShape batch = shape_broadcast(left.batch, right.batch), shape = batch;
    if (a->shape.ndim > 1)
        shape = shape_append(shape, left.outer);
    if (b->shape.ndim > 1)
        shape = shape_append(shape, right.outer);
    Array *product = array_result(a->shape.ndim >= b->shape.ndim ? a : b, shape);
    product->terms = left.inner;

    int64_t out = 0;
    for (int64_t matrix = 0; matrix < shape_count(batch); matrix++) {
        const double *x = matrix_at(a, &left, &batch, matrix);
        const double *y = matrix_at(b, &right, &batch, matrix);
        for (int64_t m = 0; m < left.outer; m++)
            for (int64_t n = 0; n < right.outer; n++, out++)
                for (int64_t k = 0; k < left.inner; k++)
                    array_accumulate(product, out,
                                     x[m * left.outer_stride + k * left.inner_stride] *
                                         y[n * right.outer_stride + k * right.inner_stride]);
    }
    return product;
}

Array *reference_linear(const Array *input, const Array *weight, const Array *bias)
{
    Array *output = reference_matmul(input, weight, false, true);
    output->any_layout = false;
    for (int64_t i = 0; bias && i < output->count; i++)
        array_accumulate(output, i, bias->values[i % bias->count]);
    return output;
}

LinearGradients reference_linear_backward(const Array *grad_out, const Array *input,
                                          const Array *weight)
{
    int64_t outputs = weight->shape.dims[0], inputs = weight->shape.dims[1];
    LinearGradients grad = {array_result(weight, weight->shape),
                            array_result(weight, (PolyopShape){.ndim = 1, .dims = {outputs}}),
                            array_result(input, input->shape)};
    int64_t samples = outputs ? grad_out->count / outputs : 0;
    grad.weight->terms = grad.bias->terms = samples;
    grad.input->terms = outputs;
    for (int64_t sample = 0; sample < samples; sample++)
        for (int64_t o = 0; o < outputs; o++) {
            double g = grad_out->values[sample * outputs + o];
            array_accumulate(grad.bias, o, g);
            for (int64_t i = 0; i < inputs; i++) {
                int64_t in_weight = o * inputs + i, in_input = sample * inputs + i;
                array_accumulate(grad.weight, in_weight, g * input->values[in_input]);
                array_accumulate(grad.input, in_input, g * weight->values[in_weight]);
            }
        }
    return grad;
}
