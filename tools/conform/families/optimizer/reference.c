#include "reference.h"

/* A number with the total size of its terms, which is what its error is in proportion to. */
typedef struct {
    double value, size;
} Sum;

static Sum exactly(double value)
{
    return (Sum){value, fabs(value)};
}

static Sum combine(double a, Sum x, double b, Sum y)
{
    return (Sum){a * x.value + b * y.value, fabs(a) * x.size + fabs(b) * y.size};
}

static Sum blend(double decay, Sum old, Sum next)
{
    return combine(decay, old, 1 - decay, next);
}

static Sum square(Sum x)
{
    return (Sum){x.value * x.value, x.size * x.size};
}

static Sum over(Sum x, double divisor)
{
    return (Sum){x.value / divisor, x.size / divisor};
}

static Sum larger(Sum a, Sum b)
{
    return a.value > b.value || isnan(a.value) ? a : b;
}

static Sum centered_rmsprop(const PolyopOptimizerOptions *o, Sum *s, Sum g)
{
    s[0] = blend(o->beta2, s[0], g);
    s[1] = blend(o->beta2, s[1], square(g));
    Sum variance = larger(combine(1, s[1], -1, square(s[0])), exactly(0));
    Sum scaled = over(g, sqrt(variance.value) + o->epsilon);
    if (variance.value > 0) /* the subtraction magnifies its operands' errors */
        scaled.size *= variance.size / variance.value;
    return s[2] = combine(o->momentum, s[2], 1, scaled);
}

/* Updates the state, and returns what the learning rate multiplies. */
static Sum direction(const PolyopOptimizerOptions *o, int step, Sum *s, Sum g)
{
    double first_correction = 1 - pow(o->beta1, step), second_correction = 1 - pow(o->beta2, step);
    switch (o->kind) {
    case POLYOP_OPTIMIZER_SGD: break;
    case POLYOP_OPTIMIZER_MOMENTUM:
        s[0] = combine(o->momentum, s[0], 1 - o->dampening, g);
        return o->nesterov ? combine(o->momentum, s[0], 1, g) : s[0];
    case POLYOP_OPTIMIZER_ADAGRAD:
        s[0] = combine(1, s[0], 1, square(g));
        return s[0].value + o->adagrad_epsilon == 0
                   ? exactly(0)
                   : over(g, sqrt(s[0].value) + o->adagrad_epsilon);
    case POLYOP_OPTIMIZER_ADADELTA:
        s[0] = blend(o->beta2, s[0], square(g));
        g = over(g, sqrt(s[0].value + o->epsilon) / sqrt(s[1].value + o->epsilon));
        s[1] = blend(o->beta2, s[1], square(g));
        break;
    case POLYOP_OPTIMIZER_RMSPROP:
        s[0] = blend(o->beta2, s[0], square(g));
        return s[1] = combine(o->momentum, s[1], 1, over(g, sqrt(s[0].value) + o->epsilon));
    case POLYOP_OPTIMIZER_CENTERED_RMSPROP: return centered_rmsprop(o, s, g);
    case POLYOP_OPTIMIZER_ADAM:
    case POLYOP_OPTIMIZER_ADAMW:
        s[0] = blend(o->beta1, s[0], g);
        s[1] = blend(o->beta2, s[1], square(g));
        return over(over(s[0], first_correction),
                    sqrt(s[1].value / second_correction) + o->epsilon);
    case POLYOP_OPTIMIZER_AMSGRAD:
    case POLYOP_OPTIMIZER_AMSGRADW:
        s[0] = blend(o->beta1, s[0], g);
        s[1] = blend(o->beta2, s[1], square(g));
        s[2] = larger(s[2], s[1]);
        return over(over(s[0], first_correction),
                    sqrt(s[2].value / second_correction) + o->epsilon);
    case POLYOP_OPTIMIZER_ADAMAX:
        s[0] = blend(o->beta1, s[0], g);
        s[1] = larger(exactly(o->beta2 * s[1].value), (Sum){fabs(g.value), g.size});
        return over(over(s[0], first_correction), s[1].value + o->epsilon);
    }
    return g;
}

static void put(Array *array, int64_t index, Sum sum)
{
    array->values[index] = sum.value;
    array->magnitudes[index] = sum.size;
}

Trainable reference_optimizer_step(const PolyopOptimizerOptions *o, int step, Trainable old,
                                   const Array *grad)
{
    Trainable next = {.param = array_result(old.param, grad->shape)};
    for (int k = 0; k < 3 && old.state[k]; k++)
        next.state[k] = array_result(old.state[k], grad->shape);
    for (int64_t i = 0; i < grad->count; i++) {
        Sum p = exactly(old.param->values[i]), state[3] = {0};
        Sum g = exactly(o->maximize ? -grad->values[i] : grad->values[i]);
        for (int k = 0; k < 3 && old.state[k]; k++)
            state[k] = exactly(old.state[k]->values[i]);
        if (o->weight_decay != 0 &&
            (o->kind == POLYOP_OPTIMIZER_ADAMW || o->kind == POLYOP_OPTIMIZER_AMSGRADW))
            p = exactly(p.value * (1 - o->learning_rate * o->weight_decay));
        else if (o->weight_decay != 0)
            g = combine(1, g, o->weight_decay, p);
        put(next.param, i, combine(1, p, -o->learning_rate, direction(o, step, state, g)));
        for (int k = 0; k < 3 && old.state[k]; k++)
            put(next.state[k], i, state[k]);
    }
    return next;
}
