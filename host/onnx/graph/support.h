/* What can be known of a graph before it runs: its values' types, and whether polyop has its nodes.
 */
#ifndef POLYOP_ONNX_SUPPORT_H
#define POLYOP_ONNX_SUPPORT_H

#include "onnx/graph/graph.h"
#include "onnx/read/lacks.h"

/* For the nodes that an output depends on. A branch may never be taken, so it is left to the run.
 */
void check_support(Context *c, Program *program, Lacks *lacks);

/* After that. A load does not ask, as a branch may never be taken. */
void check_subgraphs(Context *c, const Graph *graph, Lacks *lacks);

/* Sets each slot's `narrow`, once those of the graphs around this one are set. */
void trace_narrow_types(const Graph *graph);

#endif
