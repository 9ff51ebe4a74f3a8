#ifndef CONFORM_ATTENTION_REFERENCE_H
#define CONFORM_ATTENTION_REFERENCE_H

#include "array.h"

#include <polyop/attention.h>

typedef struct {
    Array *query, *key, *value, *mask; /* the last may be NULL */
    PolyopAttentionOptions options;
    double rate;
    Array *seed; /* two uint32, or NULL for no dropout */
} AttentionOperands;

typedef struct {
    Array *query, *key, *value;
} AttentionGradients;

Array *reference_attention(const AttentionOperands *given);
AttentionGradients reference_attention_backward(const AttentionOperands *given,
                                                const Array *grad_out);

#endif
