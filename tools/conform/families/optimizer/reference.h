#ifndef CONFORM_OPTIMIZER_REFERENCE_H
#define CONFORM_OPTIMIZER_REFERENCE_H

#include "array.h"

#include <polyop/optimizer.h>

/* The state is in the order of the public arguments, and NULL beyond the kind's count. */
typedef struct {
    Array *param, *state[3];
} Trainable;

Trainable reference_optimizer_step(const PolyopOptimizerOptions *options, int step, Trainable old,
                                   const Array *grad);

#endif
