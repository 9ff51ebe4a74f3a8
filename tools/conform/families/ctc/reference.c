#include "reference.h"

typedef struct {
    const Ctc *ctc;
    const Array *log_p;
    int64_t n, frames, states;
} Sample;

static double log_add(double a, double b)
{
    if (a == -INFINITY || b == -INFINITY)
        return a == -INFINITY ? b : a;
    return a > b ? a + log1p(exp(b - a)) : b + log1p(exp(a - b));
}

static Array *log_probabilities(const Ctc *ctc)
{
    const Array *x = ctc->input;
    Array *log_p = array_result(x, x->shape);
    int64_t classes = x->shape.dims[2];
    for (int64_t line = 0; line < x->count; line += classes) {
        const double *scores = x->values + line;
        double most = -INFINITY, sum = 0;
        for (int64_t c = 0; c < classes; c++)
            most = fmax(most, scores[c]);
        for (int64_t c = 0; c < classes; c++)
            sum += exp(scores[c] - most);
        for (int64_t c = 0; c < classes; c++)
            log_p->values[line + c] =
                ctc->from_logits ? scores[c] - most - log(sum) : log(scores[c]);
    }
    return log_p;
}

static Sample sample_of(const Ctc *ctc, const Array *log_p, int64_t n)
{
    return (Sample){ctc, log_p, n, (int64_t)ctc->input_lengths->values[n],
                    2 * (int64_t)ctc->target_lengths->values[n] + 1};
}

static int64_t class_of(const Sample *sample, int64_t s)
{
    const Array *target = sample->ctc->target;
    return s % 2 ? (int64_t)target->values[sample->n * target->shape.dims[1] + s / 2]
                 : sample->ctc->blank;
}

static int64_t element_of(const Sample *sample, int64_t t, int64_t class)
{
    const int64_t *dims = sample->log_p->shape.dims;
    return (t * dims[1] + sample->n) * dims[2] + class;
}

static double emission(const Sample *sample, int64_t t, int64_t s)
{
    return sample->log_p->values[element_of(sample, t, class_of(sample, s))];
}

static bool may_move(const Sample *sample, int64_t from, int64_t to)
{
    return from >= 0 && to < sample->states &&
           (to - from < 2 || class_of(sample, from) != class_of(sample, to));
}

/* [frames, states]: the paths from the start into each state, without that frame's emission. */
static const double *paths_into(const Sample *sample)
{
    int64_t states = sample->states;
    double *into =
        array_result(sample->log_p, (PolyopShape){2, {sample->frames, states}, 0})->values;
    for (int64_t t = 0; t < sample->frames; t++)
        for (int64_t s = 0; s < states; s++) {
            double sum = t == 0 && s < 2 ? 0 : -INFINITY;
            for (int64_t from = s - 2; t > 0 && from <= s; from++)
                if (may_move(sample, from, s))
                    sum =
                        log_add(sum, into[(t - 1) * states + from] + emission(sample, t - 1, from));
            into[t * states + s] = sum;
        }
    return into;
}

/* The same for the paths from each state to the end. */
static const double *paths_out_of(const Sample *sample)
{
    int64_t states = sample->states, last = sample->frames - 1;
    double *out =
        array_result(sample->log_p, (PolyopShape){2, {sample->frames, states}, 0})->values;
    for (int64_t t = last; t >= 0; t--)
        for (int64_t s = 0; s < states; s++) {
            double sum = t == last && s >= states - 2 ? 0 : -INFINITY;
            for (int64_t to = s; t < last && to <= s + 2; to++)
                if (may_move(sample, s, to))
                    sum = log_add(sum, out[(t + 1) * states + to] + emission(sample, t + 1, to));
            out[t * states + s] = sum;
        }
    return out;
}

static double log_likelihood(const Sample *sample, const double *out)
{
    double sum = sample->frames == 0 && sample->states == 1 ? 0 : -INFINITY;
    for (int64_t s = 0; sample->frames > 0 && s < 2 && s < sample->states; s++)
        sum = log_add(sum, emission(sample, 0, s) + out[s]);
    return sum;
}

/* Every frame rounds a logarithm of up to this size, and the errors add up as a random walk. */
static double drift(double logarithm, int64_t frames)
{
    return isfinite(logarithm) ? (1 + fabs(logarithm)) * (1 + sqrt((double)frames) / 4) : 0;
}

static double share_of(const Sample *sample)
{
    return sample->ctc->reduction == MEAN ? fmax(sample->ctc->target_lengths->values[sample->n], 1)
                                          : 1;
}

Array *reference_ctc_log_alphas(const Ctc *ctc)
{
    const Array *log_p = log_probabilities(ctc);
    int64_t frames = log_p->shape.dims[0], states = 2 * ctc->target->shape.dims[1] + 1;
    PolyopShape shape = {3, {log_p->shape.dims[1], frames, states}, log_p->shape.layout};
    Array *alphas =
        array_new(log_p->arena, log_p->dtype == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32, shape);
    for (int64_t n = 0, at = 0; n < shape.dims[0]; n++) {
        Sample sample = sample_of(ctc, log_p, n);
        const double *into = paths_into(&sample);
        for (int64_t t = 0; t < frames; t++)
            for (int64_t s = 0; s < states; s++, at++) {
                alphas->values[at] = t < sample.frames && s < sample.states
                                         ? into[t * sample.states + s] + emission(&sample, t, s)
                                         : -INFINITY;
                alphas->magnitudes[at] = drift(alphas->values[at], t);
            }
    }
    return alphas;
}

Array *reference_ctc_loss(const Ctc *ctc)
{
    const Array *log_p = log_probabilities(ctc);
    Array *losses = array_result(log_p, ctc->input_lengths->shape);
    for (int64_t n = 0; n < losses->count; n++) {
        Sample sample = sample_of(ctc, log_p, n);
        double total = log_likelihood(&sample, paths_out_of(&sample));
        losses->values[n] = -total / share_of(&sample);
        losses->magnitudes[n] = drift(total, sample.frames) / share_of(&sample);
    }
    return reference_reduce_loss(losses, ctc->reduction, (double)losses->count);
}

static void add_sample_gradient(const Sample *sample, double factor, Array *gradient)
{
    const double *into = paths_into(sample), *out = paths_out_of(sample);
    double total = log_likelihood(sample, out);
    bool from_logits = sample->ctc->from_logits;
    for (int64_t t = 0; t < sample->frames && total != -INFINITY; t++) {
        for (int64_t s = 0; s < sample->states; s++) {
            double paths = into[t * sample->states + s] + out[t * sample->states + s] +
                           (from_logits ? emission(sample, t, s) : 0);
            int64_t at = element_of(sample, t, class_of(sample, s));
            double term = factor * exp(paths - total);
            gradient->values[at] -= term;
            /* An absolute error in the logarithms is a relative one here. */
            gradient->magnitudes[at] += fabs(term) * drift(paths, sample->frames);
        }
        for (int64_t c = 0; from_logits && c < gradient->shape.dims[2]; c++) {
            int64_t at = element_of(sample, t, c);
            double log_p = sample->log_p->values[at];
            gradient->values[at] += factor * exp(log_p);
            gradient->magnitudes[at] += fabs(factor) * exp(log_p) * drift(log_p, 0);
        }
    }
}

Array *reference_ctc_backward(const Ctc *ctc, const Array *grad_loss)
{
    const Array *log_p = log_probabilities(ctc);
    Array *gradient = array_result(log_p, log_p->shape);
    int64_t samples = log_p->shape.dims[1];
    for (int64_t n = 0; n < samples; n++) {
        Sample sample = sample_of(ctc, log_p, n);
        double given = reference_loss_gradient(grad_loss, n, ctc->reduction, (double)samples);
        add_sample_gradient(&sample, given / share_of(&sample), gradient);
    }
    return gradient;
}
