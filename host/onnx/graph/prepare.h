/* The passes between reading a model and running it. */
#ifndef POLYOP_ONNX_PREPARE_H
#define POLYOP_ONNX_PREPARE_H

#include "onnx/graph/graph.h"

/* Works out the constants, and then calls the two below, for each graph. */
void prepare_program(Context *c, Program *program);

/* Replaces nodes with cheaper ones that are right whatever the shapes turn out to be. */
void rewrite_graph(Context *c, Program *program, Graph *graph);

/* deferred_withdraw for each slot, any of which may be NULL. */
void withdraw_values(Context *c, Slot *const *slots, int count);

/* Has attention read its queries, keys and values where one product leaves them. */
void prepare_heads(Context *c, Program *program, Graph *graph);

/* Divides the nodes into steps. */
void fuse_graph(Context *c, Program *program, Graph *graph);

#endif
