#ifndef CONFORM_ACTIVATION_REFERENCE_H
#define CONFORM_ACTIVATION_REFERENCE_H

#include "array.h"

#include <polyop/activation.h>

typedef enum {
    SIGMOID,
    LOG_SIGMOID,
    HARD_SIGMOID,
    RELU,
    THRESHOLDED_RELU,
    ELU,
    LEAKY_RELU,
    SELU,
    BRELU,
    GELU,
    SOFTPLUS,
    SOFTSIGN,
    SWISH,
    HARD_SWISH,
    ERF,
    HARD_SHRINK,
    TANH_SHRINK,
    HARD_TANH,
    TANH,
    ACTIVATION_COUNT
} ActivationName;

/* The coefficients are in the order of the function's arguments. */
typedef struct {
    ActivationName name;
    float p, q, r;
} Formula;

Array *reference_activation(Formula f, const Array *x);
Array *reference_activation_backward(Formula f, const Array *grad_out, const Array *x);

/* As a convolution or a linear layer applies it to its sums. */
Array *reference_fused_activation(Array *sums, PolyopActivation name, float alpha, float beta);

#endif
