/* Divides each line along the middle axis of a view by its norm. */
#ifndef POLYOP_OPS_NORM_VECTOR_NORM_H
#define POLYOP_OPS_NORM_VECTOR_NORM_H

#include "core/exec/call.h"

/* The divisor is max((sum(|x|^p) + under_root)^(1/p) + added, least). under_root needs p = 2. */
typedef struct {
    double p, under_root, added, least;
} VectorNorm;

/* result is the quotient or, if grad_out is present, the gradient of x. */
void vector_norm_run(Call *call, VectorNorm norm, AxisView view, Span x, Span grad_out,
                     Span result);

#endif
