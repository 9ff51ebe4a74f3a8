#include "reference.h"

/* One element's loss and its derivative, each with the size of what may have cancelled in it. */
typedef struct {
    double value, slope, value_size, slope_size;
} Element;

static double sign_of(double x)
{
    return (x > 0) - (x < 0);
}

static Element log_loss(double x, double t, double epsilon)
{
    double yes = x + epsilon, no = 1 - x + epsilon;
    return (Element){-t * log(yes) - (1 - t) * log(no), -t / yes + (1 - t) / no,
                     1 + fabs(t * log(yes)) + fabs((1 - t) * log(no)),
                     fabs(t / yes) + fabs((1 - t) / no)};
}

static Element soft_margin(double x, double t)
{
    long double e = expl(-t * x); /* whose range holds it wherever the loss is finite here */
    return (Element){.value = (double)log1pl(e), .slope = (double)(-t / (1 + 1 / e))};
}

static Element margin_ranking(double difference, double t, double margin)
{
    double violation = -t * difference + margin;
    return (Element){.value = violation < 0 ? 0 : violation,
                     .slope = violation >= 0 ? -t : -t * 0,
                     .value_size = violation < 0 ? 0 : fabs(t * difference) + fabs(margin)};
}

static Element element(const Loss *loss, int64_t i)
{
    double x = loss->input->values[i], t = loss->target->values[i], d = x - t;
    switch (loss->kind) {
    case L1_LOSS: return (Element){.value = fabs(d), .slope = sign_of(d)};
    case MSE_LOSS: return (Element){.value = d * d, .slope = 2 * d};
    case SMOOTH_L1_LOSS:
        return fabs(d) >= 1 ? (Element){.value = fabs(d) - 0.5, .slope = sign_of(d)}
                            : (Element){.value = d * d / 2, .slope = d};
    case KLDIV_LOSS:
        return t <= 0 ? (Element){0}
                      : (Element){t * (log(t) - x), -t, t * (fabs(log(t)) + fabs(x)), 0};
    case SOFT_MARGIN_LOSS: return soft_margin(x, t);
    case LOG_LOSS: return log_loss(x, t, loss->epsilon);
    default: return margin_ranking(x - loss->input2->values[i], t, loss->margin);
    }
}

Array *reference_loss(const Loss *loss)
{
    Array *losses = array_result(loss->input, loss->input->shape);
    for (int64_t i = 0; i < losses->count; i++) {
        Element each = element(loss, i);
        losses->values[i] = each.value;
        losses->magnitudes[i] = each.value_size;
    }
    return reference_reduce_loss(losses, loss->reduction, (double)losses->count);
}

Array *reference_loss_backward(const Loss *loss, const Array *grad_loss, bool of_input2)
{
    Array *grad_in = array_result(loss->input, loss->input->shape);
    for (int64_t i = 0; i < grad_in->count; i++) {
        Element each = element(loss, i);
        double g = reference_loss_gradient(grad_loss, i, loss->reduction, (double)grad_in->count);
        grad_in->values[i] = g * (of_input2 ? -each.slope : each.slope);
        grad_in->magnitudes[i] = fabs(g) * each.slope_size;
    }
    return grad_in;
}

Array *reference_label_smooth(const Array *label, const Array *prior, double epsilon)
{
    Array *output = array_result(label, label->shape);
    int64_t classes = label->shape.dims[label->shape.ndim - 1];
    for (int64_t i = 0; i < label->count; i++) {
        array_accumulate(output, i, (1 - epsilon) * label->values[i]);
        array_accumulate(output, i,
                         epsilon * (prior ? prior->values[i % classes] : 1 / (double)classes));
    }
    return output;
}
