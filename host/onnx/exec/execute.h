/* Running nodes. A value is released as soon as its last reader has run. */
#ifndef POLYOP_ONNX_EXECUTE_H
#define POLYOP_ONNX_EXECUTE_H

#include "onnx/graph/graph.h"

/* This one releases nothing. */
void execute_node(Context *c, const Node *node);
void execute_graph(Context *c, const Graph *graph, bool profile);

#endif
