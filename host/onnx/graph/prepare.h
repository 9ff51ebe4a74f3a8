/* The passes between reading a model and running it. */
#ifndef POLYOP_ONNX_PREPARE_H
#define POLYOP_ONNX_PREPARE_H

#include "onnx/graph/edit.h"

/* Works out the constants, and then calls the two below, for each graph. */
void prepare_program(Context *c, Program *program);

/* Replaces nodes with cheaper ones that are right whatever the shapes turn out to be. */
void rewrite_graph(Context *c, Program *program, Graph *graph);

/* Whether it is better not worked out before join_quantized has seen it. */
bool dequantizes_weights(const Node *node);
/* For edit_graph. The first has a product between DequantizeLinear and QuantizeLinear nodes take
 * their integers. The others join a language model's gates, and then its norms, to its products. */
void join_quantized(Editor *e);
void join_gate(Editor *e);
void join_norm(Editor *e);

/* deferred_withdraw for each slot, any of which may be NULL. */
void withdraw_values(Context *c, Slot *const *slots, int count);

/* Has attention read its queries, keys and values where one product leaves them. */
void prepare_heads(Context *c, Program *program, Graph *graph);

/* Divides the nodes into steps. */
void fuse_graph(Context *c, Program *program, Graph *graph);

#endif
