/* From ONNX Runtime's graphs to polyop's. The job owns those, and they borrow its constants. */
#ifndef POLYOP_PROVIDER_TRANSLATE_H
#define POLYOP_PROVIDER_TRANSLATE_H

#include "values.h"

#include <polyop/graph.h>

/* The nodes that ONNX Runtime has fused, with the fused node's inputs and outputs in its order. */
PolyopGraph *translate_island(Job *job, const OrtSessionOptions *options, const OrtGraph *island,
                              const Node *fused);

/* For polyop_graph_check: its small constants are there, and the rest is inputs. */
PolyopGraph *translate_one_node(Job *job, const OrtSessionOptions *options, const Node *node,
                                int opset);

#endif
