/* The activation engine. An activation's formula and derivative are in shaders/lib/activation.inc,
 * which also says what its coefficients mean. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_ACTIVATION_H
#define POLYOP_ENGINES_ELEMENTWISE_ACTIVATION_H

#include "kernels/activation.h"

#include <polyop/activation.h>

typedef struct {
    ActivationKind kind;
    double a, b, c;
} Activation;

/* Checks the three fields that name an activation in an operator's options. */
Activation activation_from_options(Call *call, PolyopActivation name, double alpha, double beta);

/* The activations that only select among x and constants keep an integer type; others give float32.
 */
DataType activation_result_type(ActivationKind kind, DataType dtype);

/* y has the result type of x. */
void activation_run(Call *call, Activation activation, Span y, Span x);

/* grad_in has the result type of grad_out, which has x's type or, beside an integer x, float32. */
void activation_run_backward(Call *call, Activation activation, Span grad_in, Span grad_out,
                             Span x);

/* Both, for floating views where they lie. Forward, grad has no shape. y's rows are dense. */
void activation_run_on_views(Call *call, Activation activation, Operand y, Operand grad, Operand x);

/* Checks grad_out for that rule, and for x's shape. */
bool check_activation_gradient(Call *call, Status shape_status, Tensor grad_out, Tensor input);

#endif
