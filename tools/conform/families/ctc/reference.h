#ifndef CONFORM_CTC_REFERENCE_H
#define CONFORM_CTC_REFERENCE_H

#include "../loss/reduction.h"

typedef struct {
    Array *input, *target, *input_lengths, *target_lengths;
    bool from_logits;
    int blank;
    LossReduction reduction;
} Ctc;

Array *reference_ctc_log_alphas(const Ctc *ctc);
Array *reference_ctc_loss(const Ctc *ctc);
Array *reference_ctc_backward(const Ctc *ctc, const Array *grad_loss);

#endif
