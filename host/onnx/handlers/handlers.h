/* The operators. Each file of this folder has a table of its own, which ends with an empty row. */
#ifndef POLYOP_ONNX_HANDLERS_H
#define POLYOP_ONNX_HANDLERS_H

#include "onnx/graph/node.h"

const Handler *find_handler(const char *operation); /* or NULL */
/* Whether it leaves its result as a formula, in a step that fuses. */
bool is_elementwise(const Handler *handler);
bool is_product(const Handler *handler);

extern const Handler activation_handlers[], arithmetic_handlers[], attention_handlers[],
    control_handlers[], convolution_handlers[], einsum_handlers[], image_handlers[],
    indexing_handlers[], loss_handlers[], normalization_handlers[], pooling_handlers[],
    product_handlers[], quantization_handlers[], recurrent_handlers[], reduction_handlers[],
    shape_handlers[], slicing_handlers[], softmax_handlers[], source_handlers[];

/* What the rewrites and fusions share with them. */
Value *value_softplus(Context *c, Value *x);

/* Layer norm or RMS norm. `result` is the slot that will have it as it is, or NULL. */
typedef struct {
    Value *x, *scale, *bias;
    double epsilon;
    int axis;
    bool is_centred;
} NormOfRows;
Value *value_row_norm(Context *c, const NormOfRows *norm, const Slot *result);

bool batch_norm_trains(Context *c);
/* Over [batch, heads, length, width], however they lie. */
typedef struct {
    Value *keeps, *addends; /* either may be NULL */
    /* For nodes that spell it out; see ops/attention/attention.h. */
    bool is_literal, is_guarded;
    double query_scale, fill;
} Masking;
Value *value_attention(Context *c, Value *query, Value *key, Value *value, Masking masking,
                       PolyopAttentionOptions options);
/* A recurrent layer's input 1, 2 or 3, with its gates in polyop's order. */
Value *reordered_gates(Context *c, int index);

#endif
