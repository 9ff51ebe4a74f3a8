/* Patterns of nodes that run as one kernel. One is found at load, by its operators alone. Whether
 * its shapes suit the kernel shows only in a run, and if they do not, its nodes run one by one. */
#ifndef POLYOP_ONNX_FUSIONS_H
#define POLYOP_ONNX_FUSIONS_H

#include "onnx/graph/node.h"

/* Each fills an empty step if its pattern starts at that node. */
bool match_attention(Node *first, Step *step);
bool match_layer_norm(Node *first, Step *step);
bool match_rms_norm(Node *first, Step *step);

/* False if the node is NULL, or is taken already. */
bool step_add(Step *step, Node *node);

/* The value of a node's input that is not the given slot's. */
Value *other_value(Context *c, const Node *node, const Slot *slot);

/* Whether it is one number, known on the host, whose shape changes no result of that rank. */
bool is_host_scalar(const Value *value, int rank);

#endif
