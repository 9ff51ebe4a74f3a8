/* The "none", "mean" or "sum" at the end of every loss. */
#ifndef CONFORM_LOSS_REDUCTION_H
#define CONFORM_LOSS_REDUCTION_H

#include "array.h"

typedef enum {
    NONE,
    MEAN,
    SUM
} LossReduction;

static inline const char *reduction_name(LossReduction reduction)
{
    return reduction == NONE ? "none" : reduction == MEAN ? "mean" : "sum";
}

static inline Array *reference_reduce_loss(Array *losses, LossReduction reduction, double divisor)
{
    if (reduction == NONE)
        return losses;
    long double sum = 0, size = 0;
    for (int64_t i = 0; i < losses->count; i++) {
        sum += losses->values[i];
        size += fmax(losses->magnitudes[i], fabs(losses->values[i]));
    }
    Array *loss = array_result(losses, shape_parse(""));
    loss->any_layout = true;
    loss->terms = losses->count + losses->terms;
    loss->values[0] = (double)sum / (reduction == MEAN ? divisor : 1);
    loss->magnitudes[0] = (double)size / (reduction == MEAN ? divisor : 1);
    return loss;
}

/* The gradient that reaches one of the unreduced losses. */
static inline double reference_loss_gradient(const Array *grad_loss, int64_t index,
                                             LossReduction reduction, double divisor)
{
    return grad_loss->values[grad_loss->count == 1 ? 0 : index] / (reduction == MEAN ? divisor : 1);
}

#endif
