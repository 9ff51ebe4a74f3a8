#include "reference.h"

static double norm_of(const double *row, int64_t width, double p)
{
    double total = 0;
    for (int64_t j = 0; j < width; j++)
        total += pow(fabs(row[j]), p);
    return pow(total, 1 / p);
}

Array *reference_renormalize(const Array *indices, const Array *weight, double max_norm, double p)
{
    int64_t width = weight->shape.dims[1];
    Array *table = array_result(weight, weight->shape);
    table->exact = max_norm <= 0;
    table->terms = width;
    for (int64_t i = 0; i < table->count; i++)
        table->values[i] = weight->values[i];
    for (int64_t i = 0; max_norm > 0 && i < indices->count; i++) {
        int64_t start = (int64_t)indices->values[i] * width;
        double norm = norm_of(weight->values + start, width, p);
        for (int64_t j = start; norm > max_norm && j < start + width; j++)
            table->values[j] = weight->values[j] * (max_norm / (norm + 1e-7));
    }
    return table;
}

Array *reference_embedding(const Array *indices, const Array *weight)
{
    int64_t width = weight->shape.dims[1];
    Array *output = array_result(weight, shape_append(indices->shape, width));
    output->exact = weight->exact;
    output->terms = weight->terms;
    for (int64_t i = 0; i < output->count; i++)
        output->values[i] = weight->values[(int64_t)indices->values[i / width] * width + i % width];
    return output;
}

Array *reference_embedding_backward(const Array *grad_out, const Array *indices,
                                    const Array *weight)
{
    int64_t width = weight->shape.dims[1];
    Array *gradient = array_result(weight, weight->shape);
    gradient->terms = indices->count;
    for (int64_t i = 0; i < grad_out->count; i++)
        array_accumulate(gradient, (int64_t)indices->values[i / width] * width + i % width,
                         grad_out->values[i]);
    return gradient;
}

Array *reference_one_hot(const Array *indices, int classes)
{
    Array *y = array_result(indices, shape_append(indices->shape, classes));
    for (int64_t i = 0; i < y->count; i++)
        y->values[i] = indices->values[i / classes] == (double)(i % classes);
    return y;
}
