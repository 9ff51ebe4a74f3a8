/* Optimizer steps. */
#ifndef POLYOP_OPTIMIZER_H
#define POLYOP_OPTIMIZER_H

#include <polyop/types.h>

POLYOP_API PolyopStatus op_momentum(PolyopTensor *param, PolyopTensor *grad, PolyopTensor *momentum,
                                    double momentum_factor, double learning_rate, bool use_nesterov,
                                    PolyopTensor **param_out, PolyopTensor **momentum_out);
POLYOP_API PolyopStatus op_adam(PolyopTensor *param, PolyopTensor *grad, PolyopTensor *m,
                                PolyopTensor *v, double beta1, double beta2, double beta1_power,
                                double beta2_power, double learning_rate, double epsilon,
                                PolyopTensor **param_out, PolyopTensor **m_out,
                                PolyopTensor **v_out, double *beta1_power_out,
                                double *beta2_power_out);

#endif
