/* Optimizer steps: the standard's, which give new tensors, and two that work in place.
 *
 * Below, p is the parameter, g its gradient, lr the learning rate, and a prime marks a new value.
 * All tensors of a step have one shape (DIMENSIONS_MISMATCH) and one floating type (TYPE_MISMATCH),
 * except that beside a 16-bit gradient the parameter and each state tensor may be float32. State
 * should be: float16 loses the square of any gradient below 0.0002.
 *
 * Each output has the type of its input, and all but param_out may be NULL. State starts as zeros.
 * Scalars are finite and not negative; decay rates and their powers are at most 1, and rates that a
 * bias correction divides by are below 1. Otherwise: INVALID_ARGUMENT.
 *
 * In a batch that has met bad data, a step changes no tensor, and its outputs are copies of its
 * inputs. The powers and the step's number are on the host, and move on all the same. */
#ifndef POLYOP_OPTIMIZER_H
#define POLYOP_OPTIMIZER_H

#include <polyop/types.h>

/* p' = p - lr g */
POLYOP_API PolyopStatus op_sgd(PolyopTensor *param, PolyopTensor *grad, double learning_rate,
                               PolyopTensor **param_out);

/* v' = factor v + g;  p' = p - lr v', or with Nesterov's rule p - lr (g + factor v') */
POLYOP_API PolyopStatus op_momentum(PolyopTensor *param, PolyopTensor *grad, PolyopTensor *momentum,
                                    double momentum_factor, double learning_rate, bool use_nesterov,
                                    PolyopTensor **param_out, PolyopTensor **momentum_out);

/* a' = a + g^2;  p' = p - lr g / sqrt(a'), or p where a' is 0 */
POLYOP_API PolyopStatus op_adagrad(PolyopTensor *param, PolyopTensor *grad, PolyopTensor *accum,
                                   double learning_rate, PolyopTensor **param_out,
                                   PolyopTensor **accum_out);

/* s' = alpha s + (1 - alpha) g^2;  d = g sqrt(u + epsilon) / sqrt(s' + epsilon);
 * u' = alpha u + (1 - alpha) d^2;  p' = p - lr d.  s is mean_square and u accum_update. */
POLYOP_API PolyopStatus op_adadelta(PolyopTensor *param, PolyopTensor *grad,
                                    PolyopTensor *mean_square, double alpha,
                                    PolyopTensor *accum_update, double learning_rate,
                                    double epsilon, PolyopTensor **param_out,
                                    PolyopTensor **mean_square_out,
                                    PolyopTensor **accum_update_out);

/* s' = alpha s + (1 - alpha) g^2;  v' = factor v + g / (sqrt(s') + epsilon);  p' = p - lr v' */
POLYOP_API PolyopStatus op_rmsprop(PolyopTensor *param, PolyopTensor *grad,
                                   PolyopTensor *mean_square, PolyopTensor *momentum,
                                   double momentum_factor, double alpha, double learning_rate,
                                   double epsilon, PolyopTensor **param_out,
                                   PolyopTensor **mean_square_out, PolyopTensor **momentum_out);

/* m' = alpha m + (1 - alpha) g, and then op_rmsprop with max(s' - m'^2, 0) under the root. */
POLYOP_API PolyopStatus op_centered_rmsprop(PolyopTensor *param, PolyopTensor *grad,
                                            PolyopTensor *mean_grad, PolyopTensor *mean_square,
                                            PolyopTensor *momentum, double momentum_factor,
                                            double alpha, double learning_rate, double epsilon,
                                            PolyopTensor **param_out, PolyopTensor **mean_grad_out,
                                            PolyopTensor **mean_square_out,
                                            PolyopTensor **momentum_out);

/* m' = beta1 m + (1 - beta1) g;  v' = beta2 v + (1 - beta2) g^2;  power' = power beta;
 * p' = p - lr (m' / (1 - power1')) / (sqrt(v' / (1 - power2')) + epsilon).  Powers start at 1. */
POLYOP_API PolyopStatus op_adam(PolyopTensor *param, PolyopTensor *grad, PolyopTensor *m,
                                PolyopTensor *v, double beta1, double beta2, double beta1_power,
                                double beta2_power, double learning_rate, double epsilon,
                                PolyopTensor **param_out, PolyopTensor **m_out,
                                PolyopTensor **v_out, double *beta1_power_out,
                                double *beta2_power_out);

/* m' = alpha m + (1 - alpha) g;  u' = max(beta u, |g|);  power' = power alpha;
 * p' = p - lr / (1 - power') m' / (u' + epsilon).  The power starts at 1. */
POLYOP_API PolyopStatus op_adamax(PolyopTensor *param, PolyopTensor *grad, PolyopTensor *mean_grad,
                                  double alpha, double alpha_power, double beta,
                                  PolyopTensor *grad_max, double learning_rate, double epsilon,
                                  PolyopTensor **param_out, PolyopTensor **mean_grad_out,
                                  double *alpha_power_out, PolyopTensor **grad_max_out);

/* Each kind's state tensors, in order, and the options it reads besides the learning rate, the
 * weight decay and maximize. The formulas are those above. */
typedef enum {
    POLYOP_OPTIMIZER_SGD,              /* none */
    POLYOP_OPTIMIZER_MOMENTUM,         /* momentum: momentum, nesterov, dampening */
    POLYOP_OPTIMIZER_ADAGRAD,          /* accum: adagrad_epsilon */
    POLYOP_OPTIMIZER_ADADELTA,         /* mean_square, accum_update: beta2, epsilon */
    POLYOP_OPTIMIZER_RMSPROP,          /* mean_square, momentum: beta2, momentum, epsilon */
    POLYOP_OPTIMIZER_CENTERED_RMSPROP, /* mean_grad, mean_square, momentum: as RMSProp */
    POLYOP_OPTIMIZER_ADAM,             /* m, v: beta1, beta2, epsilon */
    POLYOP_OPTIMIZER_ADAMAX,           /* mean_grad, grad_max: as Adam */
    POLYOP_OPTIMIZER_ADAMW,            /* as Adam */
    POLYOP_OPTIMIZER_AMSGRAD,          /* m, v, v_max: as Adam, with the largest v so far for v' */
    POLYOP_OPTIMIZER_AMSGRADW          /* the same, with AdamW's weight decay */
} PolyopOptimizerKind;

/* Values are taken as they are: zero does not stand for a default. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopOptimizerOptions) */
    PolyopOptimizerKind kind;
    bool nesterov;
    double learning_rate;
    double momentum;
    double beta1; /* the decay rate of the gradient's mean: AdaMax's alpha */
    double beta2; /* that of its size: AdaMax's beta, and AdaDelta's and RMSProp's alpha */
    double epsilon;
    /* Adds weight_decay p to the gradient. AdamW instead scales p by 1 - lr weight_decay. */
    double weight_decay;
    double dampening;       /* any finite d, for v' = factor v + (1 - d) g */
    double adagrad_epsilon; /* added to sqrt(a') */
    bool maximize;          /* negates the gradient first */
} PolyopOptimizerOptions;

/* Fills in options, whose struct_size must be set, with PyTorch's defaults for the kind; those of
 * POLYOP_OPTIMIZER_MOMENTUM are SGD's with a momentum of 0.9. */
POLYOP_API PolyopStatus polyop_optimizer_defaults(PolyopOptimizerKind kind,
                                                  PolyopOptimizerOptions *options);

/* How many state tensors the kind keeps for each parameter; -1 if there is no such kind. */
POLYOP_API int polyop_optimizer_state_count(PolyopOptimizerKind kind);

/* Updates param and state in place, where their views see it, and allocates nothing; only a tensor
 * whose old contents a pending backward call needs is moved first. step counts from 1, and is the
 * exponent of the bias corrections. The wrong number of state tensors, or two updated tensors that
 * share memory: INVALID_ARGUMENT. RMSProp's momentum tensor may be NULL if its factor is 0. */
POLYOP_API PolyopStatus polyop_optimizer_step(PolyopTensor *param, PolyopTensor *grad,
                                              PolyopTensor *const *state, int state_len,
                                              int64_t step, const PolyopOptimizerOptions *options);

/* The same, guided by numbers on the device, so that a loop with loss scaling never waits. Each is
 * a tensor of one element, in float64 beside a float64 gradient and else in float32, or NULL.
 * step is 1 or more, and only a kind with a bias correction needs it. rate_factor multiplies the
 * learning rate. Unless overflow is 0, nothing changes. */
POLYOP_API PolyopStatus polyop_optimizer_guided_step(PolyopTensor *param, PolyopTensor *grad,
                                                     PolyopTensor *const *state, int state_len,
                                                     PolyopTensor *step, PolyopTensor *rate_factor,
                                                     PolyopTensor *overflow,
                                                     const PolyopOptimizerOptions *options);

#endif
