#ifndef CONFORM_LOSS_REFERENCE_H
#define CONFORM_LOSS_REFERENCE_H

#include "reduction.h"

typedef enum {
    L1_LOSS,
    MSE_LOSS,
    SMOOTH_L1_LOSS,
    KLDIV_LOSS,
    SOFT_MARGIN_LOSS,
    LOG_LOSS,
    MARGIN_RANKING_LOSS
} LossKind;

typedef struct {
    LossKind kind;
    Array *input, *target;
    Array *input2; /* margin ranking only */
    float margin, epsilon;
    LossReduction reduction;
} Loss;

Array *reference_loss(const Loss *loss);
Array *reference_loss_backward(const Loss *loss, const Array *grad_loss, bool of_input2);

/* prior may be NULL. */
Array *reference_label_smooth(const Array *label, const Array *prior, double epsilon);

#endif
