#include "reference.h"

/* An element's position among the chosen axes alone. */
static int64_t index_along(const Norm *norm, unsigned axes, int64_t element)
{
    int64_t index = 0, stride = 1;
    for (int axis = norm->rank - 1; axis >= 0; axis--) {
        if (axes >> axis & 1) {
            index += element % norm->view[axis] * stride;
            stride *= norm->view[axis];
        }
        element /= norm->view[axis];
    }
    return index;
}

static int64_t statistic_length(const Norm *norm)
{
    int64_t length = 1;
    for (int axis = 0; axis < norm->rank; axis++)
        if (norm->reduced >> axis & 1)
            length *= norm->view[axis];
    return length;
}

static Array *new_statistic(const Norm *norm)
{
    Array *statistic = array_result(norm->input, norm->statistic_shape);
    statistic->dtype = norm->input->dtype == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
    statistic->any_layout |= statistic->shape.ndim == 1;
    statistic->terms = statistic_length(norm);
    return statistic;
}

static double value_or(const Array *array, int64_t index, double otherwise)
{
    return array ? array->values[index] : otherwise;
}

Moments reference_norm_moments(const Norm *norm)
{
    const Array *x = norm->input;
    Array *mean = new_statistic(norm), *variance = new_statistic(norm);
    double length = (double)statistic_length(norm);
    for (int64_t s = 0; s < mean->count; s++) {
        mean->values[s] = value_or(norm->mean, s, length > 0 ? 0 : NAN);
        variance->values[s] = value_or(norm->variance, s, length > 0 ? 0 : NAN);
    }
    if (norm->mean)
        return (Moments){mean, variance};
    for (int64_t i = 0; i < x->count && !norm->is_rms; i++)
        array_accumulate(mean, index_along(norm, ~norm->reduced, i), x->values[i] / length);
    /* In float64 a long sum's own rounding would show, so it is measured and taken out. */
    Array *error = new_statistic(norm);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t s = index_along(norm, ~norm->reduced, i);
        error->values[s] += (x->values[i] - mean->values[s]) / length;
    }
    for (int64_t s = 0; s < mean->count && !norm->is_rms; s++)
        mean->values[s] += isfinite(error->values[s]) ? error->values[s] : 0;
    for (int64_t i = 0; i < x->count; i++) {
        int64_t s = index_along(norm, ~norm->reduced, i);
        double deviation = x->values[i] - mean->values[s];
        array_accumulate(variance, s, deviation * deviation / length);
        /* The means of a long sum's parts are rounded before they are compared. */
        variance->magnitudes[s] +=
            norm->is_rms ? 0 : fabs(deviation) * mean->magnitudes[s] / length;
    }
    error = new_statistic(norm);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t s = index_along(norm, ~norm->reduced, i);
        double deviation = x->values[i] - mean->values[s];
        error->values[s] += (deviation * deviation - variance->values[s]) / length;
    }
    for (int64_t s = 0; s < variance->count; s++)
        variance->values[s] += isfinite(error->values[s]) ? error->values[s] : 0;
    return (Moments){mean, variance};
}

static void blend(Array *measured, const Array *old, double initial, double take, double keep)
{
    for (int64_t s = 0; s < measured->count; s++) {
        measured->values[s] = take == 0 ? 0 : measured->values[s] * take;
        measured->magnitudes[s] *= take;
        array_accumulate(measured, s, keep * value_or(old, s, initial));
    }
}

Moments reference_running_moments(const Norm *norm, Moments old, double momentum)
{
    Moments batch = reference_norm_moments(norm);
    double length = (double)statistic_length(norm), take = length > 0 ? momentum : 0;
    blend(batch.mean, old.mean, 0, take, 1 - take);
    blend(batch.variance, old.variance, 1, length > 1 ? take * length / (length - 1) : take,
          1 - take);
    return batch;
}

typedef struct {
    int64_t statistic, parameter;
    double inverse, value; /* 1 / sqrt(variance + epsilon), and the normalised element */
    double condition;      /* how much x - mean magnifies a rounding */
    double size;           /* what the value's error is in proportion to */
} Element;

static Element element_at(const Norm *norm, Moments moments, int64_t i)
{
    int64_t s = index_along(norm, ~norm->reduced, i);
    Element e = {.statistic = s, .parameter = index_along(norm, norm->varying, i)};
    e.inverse = 1 / sqrt(moments.variance->values[s] + norm->epsilon);
    e.value = (norm->input->values[i] - moments.mean->values[s]) * e.inverse;
    e.condition = 1 + moments.mean->magnitudes[s] * e.inverse;
    e.size = (1 + fabs(e.value)) * e.condition;
    return e;
}

Array *reference_norm(const Norm *norm)
{
    Moments moments = reference_norm_moments(norm);
    Array *output = array_result(norm->input, norm->input->shape);
    /* The variance's error reaches each element, which a bias may then bring near 0. */
    output->roundings += norm->mean ? 0 : sqrt((double)statistic_length(norm)) / 8;
    for (int64_t i = 0; i < output->count; i++) {
        Element e = element_at(norm, moments, i);
        double scale = value_or(norm->scale, e.parameter, 1);
        output->values[i] = e.value * scale;
        output->magnitudes[i] = e.size * fabs(scale);
        array_accumulate(output, i, value_or(norm->bias, e.parameter, 0));
    }
    return output;
}

static Array *new_parameter_gradient(const Norm *norm, const Array *own, const Array *other)
{
    const Array *like = own ? own : other;
    Array *gradient =
        like ? array_result(like, like->shape) : array_result(norm->input, norm->parameter_shape);
    gradient->any_layout = !like;
    gradient->terms = gradient->count ? norm->input->count / gradient->count : 0;
    return gradient;
}

NormGradients reference_norm_backward(const Norm *norm, const Array *grad_out)
{
    Moments moments = reference_norm_moments(norm);
    NormGradients result = {new_parameter_gradient(norm, norm->scale, norm->bias),
                            new_parameter_gradient(norm, norm->bias, norm->scale),
                            array_result(norm->input, norm->input->shape)};
    Array *drift = new_statistic(norm), *stretch = new_statistic(norm);
    double length = (double)statistic_length(norm);
    result.input->roundings += norm->mean ? 0 : sqrt(length) / 8;
    for (int64_t i = 0; i < grad_out->count; i++) {
        Element e = element_at(norm, moments, i);
        double g = grad_out->values[i], scaled = g * value_or(norm->scale, e.parameter, 1);
        array_accumulate(result.bias, e.parameter, g);
        result.scale->values[e.parameter] += g * e.value;
        result.scale->magnitudes[e.parameter] += fabs(g) * e.size;
        array_accumulate(drift, e.statistic, norm->is_rms ? 0 : scaled / length);
        stretch->values[e.statistic] += scaled * e.value / length;
        stretch->magnitudes[e.statistic] += fabs(scaled) * (1 + fabs(e.value)) / length;
    }
    for (int64_t i = 0; i < grad_out->count; i++) {
        Element e = element_at(norm, moments, i);
        double value = grad_out->values[i] * value_or(norm->scale, e.parameter, 1);
        double size = fabs(value) * e.condition;
        if (!norm->mean) {
            value -= drift->values[e.statistic] + e.value * stretch->values[e.statistic];
            size += drift->magnitudes[e.statistic] + e.size * stretch->magnitudes[e.statistic];
        }
        result.input->values[i] = value * e.inverse;
        result.input->magnitudes[i] = size * e.inverse;
    }
    return result;
}
