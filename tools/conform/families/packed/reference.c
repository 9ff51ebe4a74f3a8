#include "reference.h"

static double field_of(const Array *bytes, int64_t row_start, int64_t index, int bits)
{
    int field = ((int)bytes->values[row_start + index * bits / 8] & 255) >> (index * bits % 8) &
                ((1 << bits) - 1);
    return bytes->dtype == TYPE_INT8 && field >> (bits - 1) ? field - (1 << bits) : field;
}

typedef struct {
    double value, size; /* the second bounds the terms that it is the difference of */
} Weight;

static Weight weight_at(const PackedProblem *p, int64_t row, int64_t k)
{
    int64_t rows = p->weights->shape.dims[0], length = p->weights->count / rows;
    if (!p->scales)
        return (Weight){p->weights->values[row * length + k],
                        fabs(p->weights->values[row * length + k])};
    int bits = p->options.bits;
    int64_t block = p->options.block_size && p->scales->count > 1 ? k / p->options.block_size : 0;
    int64_t at = p->scales->count > 1 ? row * (p->scales->count / rows) + block : 0;
    const Array *zeros = p->zero_points;
    double zero =
        !zeros ? (p->weights->dtype == TYPE_INT8 ? 0 : 1 << (bits - 1))
        : dtype_is_floating(zeros->dtype)
            ? zeros->values[at]
            : field_of(zeros, p->scales->count > 1 ? row * (zeros->count / rows) : 0, block, bits);
    double value = field_of(p->weights, row * length, k, bits), scale = p->scales->values[at];
    return (Weight){(value - zero) * scale, (fabs(value) + fabs(zero)) * fabs(scale)};
}

static Array *normalized(const PackedProblem *p, int64_t width)
{
    Array *x = array_result(p->input, p->input->shape);
    for (int64_t start = 0; start < x->count; start += width) {
        double squares = 0;
        for (int64_t k = 0; k < width; k++)
            squares += pow(p->input->values[start + k], 2);
        for (int64_t k = 0; k < width; k++)
            x->values[start + k] = p->input->values[start + k] * p->norm_scale->values[k] /
                                   sqrt(squares / (double)width + p->options.epsilon);
    }
    return x;
}

/* Many rows take their factors rounded to a 16-bit type, as may_round does. Those errors are
 * independent, so they add up as a root of squares; this is four deviations of that, in the
 * tolerance's eight roundings. */
static double factor_error(const PackedProblem *p, double squares)
{
    PolyopDataType dtype = p->input->dtype;
    return (dtype == TYPE_FLOAT16    ? 0x1p-11
            : dtype == TYPE_BFLOAT16 ? 0x1p-8
            : p->options.may_round   ? 0x1p-15
                                     : 0) *
           4 * sqrt(squares) * 0x1p21;
}

static Weight sum_at(const PackedProblem *p, const double *x, int64_t width, int64_t row)
{
    Weight sum = {p->bias ? p->bias->values[row] : 0, p->bias ? fabs(p->bias->values[row]) : 0};
    double squares = 0;
    for (int64_t k = 0; k < width; k++) {
        Weight weight = weight_at(p, row, k);
        sum.value += x[k] * weight.value;
        sum.size += fabs(x[k]) * weight.size;
        squares += pow(x[k] * weight.value, 2);
    }
    sum.size += p->scales || p->norm_scale ? factor_error(p, squares) : 0;
    return sum;
}

Array *reference_packed_linear(const PackedProblem *p)
{
    PolyopShape shape = p->input->shape;
    int64_t width = shape.dims[shape.ndim - 1],
            outputs = p->weights->shape.dims[0] >> p->options.gated;
    shape.dims[shape.ndim - 1] = outputs;
    const Array *x = p->norm_scale && width ? normalized(p, width) : p->input;
    Array *y = array_result(p->input, shape);
    y->terms = width;
    for (int64_t i = 0; i < y->count; i++) {
        Weight sum = sum_at(p, x->values + i / outputs * width, width, i % outputs);
        if (p->options.gated) {
            Weight up = sum_at(p, x->values + i / outputs * width, width, outputs + i % outputs);
            double gate = sum.value / (1 + exp(-sum.value)), steepest = 1.1;
            sum = (Weight){gate * up.value,
                           steepest * sum.size * fabs(up.value) + fabs(gate) * up.size};
        }
        y->values[i] = sum.value;
        y->magnitudes[i] = sum.size;
        if (p->residual)
            array_accumulate(y, i, p->residual->values[i]);
    }
    return y;
}

Array *reference_packed_gather(const PackedProblem *p, const Array *indices)
{
    int64_t rows = p->weights->shape.dims[0],
            width = p->weights->count / rows * 8 / p->options.bits;
    Array *y = array_result(
        p->scales,
        shape_append(indices ? indices->shape : (PolyopShape){.ndim = 1, .dims = {rows}}, width));
    y->any_layout = true;
    for (int64_t i = 0; i < y->count; i++) {
        Weight weight =
            weight_at(p, indices ? ((int64_t)indices->values[i / width] + rows) % rows : i / width,
                      i % width);
        y->values[i] = weight.value;
        y->magnitudes[i] = weight.size;
    }
    return y;
}
