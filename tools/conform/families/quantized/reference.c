#include "reference.h"

#include "../convolution/reference.h"
#include "../matmul/reference.h"

static double term_of(const Array *terms, int64_t channel, double otherwise)
{
    return terms ? terms->values[terms->count > 1 ? channel : 0] : otherwise;
}

/* An axis of -1 has one channel. */
static int64_t channel_of(const Array *array, int axis, int64_t index)
{
    for (int later = array->shape.ndim - 1; later > axis && axis >= 0; later--)
        index /= array->shape.dims[later];
    return axis < 0 ? 0 : index % array->shape.dims[axis];
}

static Array *centred(const QuantizedArray *operand, int axis)
{
    Array *result = array_new(operand->values->arena, TYPE_FLOAT64, operand->values->shape);
    for (int64_t i = 0; i < result->count; i++)
        result->values[i] = operand->values->values[i] -
                            term_of(operand->zero_point, channel_of(result, axis, i), 0);
    return result;
}

static Array *finished(const QuantizedProblem *p, Array *sums, int axis)
{
    bool adds_to_sums = p->bias && p->bias->dtype == TYPE_INT32;
    double output_scale = p->options.output_scale != 0 ? p->options.output_scale : 1;
    for (int64_t i = 0; i < sums->count; i++) {
        int64_t channel = channel_of(sums, axis, i);
        double bias = term_of(p->bias, channel, 0);
        double scaled = (sums->values[i] + (adds_to_sums ? bias : 0)) *
                        term_of(p->first.scale, 0, 1) * term_of(p->second.scale, channel, 1);
        double value = scaled + (adds_to_sums ? 0 : bias);
        sums->magnitudes[i] = fabs(scaled) + fabs(value);
        value = p->options.relu ? fmax(value, 0) : value;
        sums->values[i] = dtype_is_floating(p->dtype)
                              ? value
                              : dtype_round(p->dtype, nearbyint(value / output_scale) +
                                                          p->options.output_zero_point);
    }
    sums->dtype = p->dtype;
    sums->terms = 0;
    return sums;
}

Array *reference_quantized_matmul(const QuantizedProblem *p, bool transpose_b)
{
    int rank = p->second.values->shape.ndim;
    Array *sums = reference_matmul(centred(&p->first, -1),
                                   centred(&p->second, rank == 1 ? -1 : rank - 1 - transpose_b),
                                   false, transpose_b);
    sums->any_layout = true;
    return finished(p, sums, rank == 1 ? -1 : sums->shape.ndim - 1);
}

Array *reference_quantized_conv(const QuantizedProblem *p, const PolyopConvOptions *geometry)
{
    Array *sums = reference_conv(centred(&p->first, -1), centred(&p->second, 0), NULL, geometry);
    return finished(p, sums, sums->shape.layout == LAYOUT_CHANNELS_LAST ? sums->shape.ndim - 1 : 1);
}
