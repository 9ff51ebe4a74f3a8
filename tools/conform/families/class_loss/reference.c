#include "reference.h"

#include "../softmax/reference.h"

int reference_class_axis(PolyopShape input)
{
    return input.ndim > 1;
}

PolyopShape reference_sample_shape(PolyopShape input)
{
    PolyopShape samples = {0};
    for (int axis = 0; axis < input.ndim; axis++)
        if (axis != reference_class_axis(input))
            samples = shape_append(samples, input.dims[axis]);
    return samples;
}

static Lines samples_of(const ClassLoss *loss)
{
    return lines_along(loss->input->shape, reference_class_axis(loss->input->shape));
}

/* How much of a sample belongs to class k: a label stands for its one-hot target. */
static double share(const ClassLoss *loss, Lines samples, int64_t sample, int64_t k)
{
    if (loss->kind == CROSS_ENTROPY)
        return loss->target->values[line_element(samples, sample, k)];
    double label = loss->target->values[sample];
    return label == (double)k && !(loss->kind == NLL_LOSS && label == loss->ignore_index);
}

static double weight(const ClassLoss *loss, Lines samples, int64_t sample, int64_t k)
{
    int64_t own = loss->kind == CROSS_ENTROPY ? line_element(samples, sample, k) : sample;
    return loss->weight ? loss->weight->values[loss->weight_is_by_class ? k : own] : 1;
}

static double mean_divisor(const ClassLoss *loss, Lines samples)
{
    if (loss->kind != NLL_LOSS)
        return (double)samples.count;
    long double sum = 0;
    for (int64_t sample = 0; sample < samples.count; sample++)
        for (int64_t k = 0; k < samples.length; k++)
            sum += share(loss, samples, sample, k) * weight(loss, samples, sample, k);
    return (double)sum;
}

static double held(const Array *probabilities, int64_t index)
{
    double p = probabilities->values[index], least = dtype_smallest_normal(probabilities->dtype);
    return p < least ? least : p;
}

static const Array *log_probabilities(const ClassLoss *loss)
{
    const Array *input = loss->input;
    if (loss->kind == NLL_LOSS)
        return input;
    if (loss->kind == SOFTMAX_CROSS_ENTROPY)
        return reference_softmax(input, reference_class_axis(input->shape), true);
    Array *logs = array_result(input, input->shape);
    for (int64_t i = 0; i < input->count; i++)
        logs->values[i] = log(held(input, i));
    return logs;
}

Array *reference_class_loss(const ClassLoss *loss)
{
    Lines samples = samples_of(loss);
    const Array *logs = log_probabilities(loss);
    Array *losses = array_result(loss->input, loss->kind == CROSS_ENTROPY
                                                  ? reference_sample_shape(loss->input->shape)
                                                  : loss->target->shape);
    losses->any_layout = true;
    losses->terms = loss->kind == CROSS_ENTROPY ? samples.length : logs->terms;
    for (int64_t sample = 0; sample < samples.count; sample++) {
        for (int64_t k = 0; k < samples.length; k++) {
            int64_t i = line_element(samples, sample, k);
            double t = share(loss, samples, sample, k), w = weight(loss, samples, sample, k);
            if (t == 0)
                continue;
            losses->values[sample] -= w * t * logs->values[i];
            losses->magnitudes[sample] +=
                fabs(w * t) * fmax(logs->magnitudes[i], fabs(logs->values[i]));
        }
    }
    return reference_reduce_loss(losses, loss->reduction, mean_divisor(loss, samples));
}

static double saturated_quotient(PolyopDataType dtype, double dividend, double divisor)
{
    double largest = (2 - dtype_epsilon(dtype)) / dtype_smallest_normal(dtype) * 2;
    double quotient = dividend / divisor;
    return isfinite(dividend) && fabs(quotient) > largest ? copysign(largest, quotient) : quotient;
}

Array *reference_class_loss_backward(const ClassLoss *loss, const Array *grad_loss)
{
    const Array *input = loss->input, *softmax = NULL;
    Lines samples = samples_of(loss);
    double divisor = mean_divisor(loss, samples);
    Array *grad_in = array_result(input, input->shape);
    if (loss->kind == SOFTMAX_CROSS_ENTROPY)
        softmax = reference_softmax(input, reference_class_axis(input->shape), false);
    grad_in->terms = softmax ? softmax->terms : loss->kind == NLL_LOSS ? samples.count : 0;
    for (int64_t sample = 0; sample < samples.count; sample++) {
        double g = reference_loss_gradient(grad_loss, sample, loss->reduction, divisor);
        for (int64_t k = 0; k < samples.length; k++) {
            int64_t i = line_element(samples, sample, k);
            double t = share(loss, samples, sample, k);
            double factor = g * weight(loss, samples, sample,
                                       softmax ? (int64_t)loss->target->values[sample] : k);
            if (softmax) {
                grad_in->values[i] = factor * (softmax->values[i] - t);
                grad_in->magnitudes[i] = fabs(factor) * (softmax->magnitudes[i] + t);
            } else if (t != 0) {
                grad_in->values[i] =
                    loss->kind == NLL_LOSS
                        ? -factor
                        : saturated_quotient(input->dtype, -factor * t, held(input, i));
            }
        }
    }
    return grad_in;
}
