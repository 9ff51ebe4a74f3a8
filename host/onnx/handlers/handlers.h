/* The operators. Each file of this folder has a table of its own, which ends with an empty row. */
#ifndef POLYOP_ONNX_HANDLERS_H
#define POLYOP_ONNX_HANDLERS_H

#include "onnx/graph/node.h"

/* docs/onnx.md states these. */
enum {
    MAX_ROUNDS = 100000 /* of a loop */,
    MAX_RUN_ROUNDS = 1000000 /* of all loops in a run */
};

const Handler *find_handler(const char *operation); /* or NULL */
/* Whether it leaves its result as a formula, in a step that fuses. */
bool is_elementwise(const Handler *handler);
bool is_product(const Handler *handler);

extern const Handler activation_handlers[], arithmetic_handlers[], attention_handlers[],
    control_handlers[], convolution_handlers[], detection_handlers[], einsum_handlers[],
    expansion_handlers[], image_handlers[], indexing_handlers[], integer_handlers[],
    loop_handlers[], loss_handlers[], microsoft_attention_handlers[], normalization_handlers[],
    packed_handlers[], pooling_handlers[], product_handlers[], quantization_handlers[],
    recurrent_handlers[], reduction_handlers[], scatter_handlers[], selection_handlers[],
    sequence_handlers[], shape_handlers[], signal_handlers[], slicing_handlers[],
    softmax_handlers[], source_handlers[], state_handlers[], trigonometry_handlers[];

/* Runs the node if it reads or gives more axes than a Shape has. */
bool run_if_tall(Context *c);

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
/* [batch, length, heads * width] as [batch, heads, length, width], and back. */
Value *value_by_heads(Context *c, Value *x, int64_t heads);
Value *value_joining_heads(Context *c, Value *x);
/* The tables and positions are as for polyop_rotary_embedding; the node says if pairs are
 * neighbours. */
Value *value_rotated(Context *c, Value *x, Tensor cosines, Tensor sines, Value *positions);

/* b is [K,N], and the bias may be NULL. */
Value *value_linear(Context *c, Value *a, Value *b, Value *bias);
/* The factor of a product that gives the node's result, or its last token if no more is wanted. */
Value *wanted_rows(Context *c, Value *a);
/* The tuples along the last axis of `indices` as positions in the axes of x that they and the first
 * `batch_axes` span, taken as one. *end is the axis after those. */
Value *flat_positions(Context *c, const Value *x, Value *indices, int batch_axes, int *end);
/* x[N,W] with updates[M,W] combined into the rows that rows[M] names, in their order. */
Value *value_scatter_rows(Context *c, Value *x, Value *rows, Value *updates, PolyopBinary function);
/* As DynamicQuantizeLinear. */
typedef struct {
    Value *values, *scale, *zero;
} Fitted;
Fitted value_quantized_to_fit(Context *c, Value *x);
/* A scale or a zero point as it broadcasts to x: for all of it, along an axis, or for blocks of
 * that. */
Value *value_for_blocks(Context *c, Value *terms, const Value *x, int64_t axis, int64_t block);

/* A recurrent layer's input 1, 2 or 3, with its gates in polyop's order. */
Value *reordered_gates(Context *c, int index);

#endif
