/* What all losses share: the "none", "mean" or "sum" at their end, and its gradient. */
#ifndef POLYOP_OPS_LOSS_LOSS_H
#define POLYOP_OPS_LOSS_LOSS_H

#include "engines/reduce/reduction.h"

typedef enum {
    LOSS_NONE,
    LOSS_MEAN,
    LOSS_SUM
} LossReduction;

typedef struct {
    LossReduction reduction;
    Shape unreduced; /* the loss's shape under "none" */
    double scale;    /* of each of those in the result */
    Status mismatch; /* for a grad_loss of the wrong shape; plan_loss says DIMENSIONS_MISMATCH */
} LossPlan;

/* Parses `reduction`; NULL is "mean". */
LossPlan plan_loss(Call *call, const char *reduction, const Shape *unreduced);

/* The output named "loss": a scalar, unless the reduction is "none". */
Span loss_output(Call *call, const LossPlan *plan, Tensor *loss, DataType dtype);

/* Fills that output from `real` terms: the unreduced losses or, but for "none", any partial sums
 * of them. */
void loss_finish(Call *call, const LossPlan *plan, Span loss, Span terms);

/* A first stage along all the unreduced losses. The former has no partial results, nor has the
 * latter under "none". */
Reduction loss_divide_work(const Call *call, const LossPlan *plan, ReductionKind kind,
                           DataType dtype);
Reduction loss_begin(Call *call, const LossPlan *plan, ReductionKind kind, DataType dtype);

/* The input named "grad_loss": of input's type, and the loss's shape or one element. */
bool call_grad_loss(Call *call, const LossPlan *plan, Tensor grad_loss, Tensor input);

/* For a kernel that includes loss/loss_gradient.inc. */
#define LOSS_GRADIENT_ARGUMENTS(plan, tensor)                                                      \
    .grad_loss = span_of(tensor), .loss_scale = (plan).scale,                                      \
    .grad_loss_is_shared = (tensor)->count == 1

/* Classes lie along axis 1, or along the only axis of a single sample. Checks `input` and gives
 * the shape that is left without them. */
AxisView call_class_scores(Call *call, const char *name, Tensor input, Shape *samples);

#endif
