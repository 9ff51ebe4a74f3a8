#ifndef CONFORM_CLASS_LOSS_REFERENCE_H
#define CONFORM_CLASS_LOSS_REFERENCE_H

#include "../loss/reduction.h"

typedef enum {
    CROSS_ENTROPY,
    SPARSE_CROSS_ENTROPY,
    SOFTMAX_CROSS_ENTROPY,
    NLL_LOSS
} ClassLossKind;

typedef struct {
    ClassLossKind kind;
    Array *input, *target, *weight; /* weight may be NULL */
    bool weight_is_by_class;
    int ignore_index;
    LossReduction reduction;
} ClassLoss;

int reference_class_axis(PolyopShape input);
PolyopShape reference_sample_shape(PolyopShape input);

Array *reference_class_loss(const ClassLoss *loss);
Array *reference_class_loss_backward(const ClassLoss *loss, const Array *grad_loss);

#endif
