/* The operators that take a chain, for models. They are polyop_conv_add_forward or
 * polyop_conv_transpose_forward, polyop_linear_add_forward and polyop_matmul, with a chain on their
 * results, which may be NULL; and a chain by itself. An activation before a chain is piecewise. */
#ifndef POLYOP_OPS_ELEMENTWISE_FUSED_H
#define POLYOP_OPS_ELEMENTWISE_FUSED_H

#include "engines/elementwise/chain_program.h"

#include <polyop/convolution.h>
#include <polyop/matmul.h>

typedef struct {
    Tensor first, second, bias, residual;
    bool transposes[2]; /* the factors of a matmul; or, the first, the convolution */
    const Chain *chain;
} Fused;

Status fused_convolution(const Fused *job, const PolyopConvOptions *options, Tensor *output);
Status fused_linear(const Fused *job, const PolyopLinearOptions *options, Tensor *output);
Status fused_matmul(const Fused *job, Tensor *output);
Status fused_chain(const Chain *chain, const Shape *shape, Tensor *output);
/* Any activation of shaders/lib/activation.inc. */
Status fused_activation(ActivationKind kind, const double coefficients[3], Tensor x, Tensor *y);

#endif
