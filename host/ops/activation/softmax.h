/* The host's side of lib/softmax.inc, for kernels that write a softmax or something close to it. */
#ifndef POLYOP_OPS_ACTIVATION_SOFTMAX_H
#define POLYOP_OPS_ACTIVATION_SOFTMAX_H

#include "engines/reduce/reduction.h"

typedef struct {
    Reduction stage;
    Span x;
    Span totals; /* absent when a line is one part, so that the kernel can find them itself */
} Softmax;

/* Divides the work, and launches whatever has to come before the kernel. */
Softmax softmax_prepare(Call *call, Span x, AxisView view);

#define SOFTMAX_ARGUMENTS(softmax)                                                                 \
    REDUCTION_ARGUMENTS((softmax).stage),                                                          \
        .x = (softmax).x, .totals = (softmax).totals,                                              \
        .line_count = (softmax).stage.view.outer * (softmax).stage.view.inner

#endif
