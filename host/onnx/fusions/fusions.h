/* Groups of nodes that run as one kernel. A group is found at load, by its operators alone. Whether
 * its shapes suit the kernel shows only in a run, and if they do not, its nodes run one by one. */
#ifndef POLYOP_ONNX_FUSIONS_H
#define POLYOP_ONNX_FUSIONS_H

#include "onnx/node.h"

/* Each fills an empty step if its pattern starts at that node. */
bool match_attention(Node *first, Step *step);
bool match_layer_norm(Node *first, Step *step);
bool match_rms_norm(Node *first, Step *step);
bool match_epilogue(Node *first, Step *step);

/* False if the node is NULL, or is taken already. */
bool step_add(Step *step, Node *node);

/* What a convolution or a product applies as it writes its result. */
typedef struct {
    Value *bias, *residual;
    PolyopActivation activation;
    float alpha, beta;
    const Node *last; /* whose output it then is */
    int node_count;
} Epilogue;

/* As much of the step, which may be NULL, as suits a result of that type and shape. */
Epilogue epilogue_of(Context *c, const Step *step, Value *bias, DataType dtype, const Shape *shape,
                     int channel_axis, bool takes_residual);
/* Returns the number of nodes that are done. */
int epilogue_give(const Epilogue *epilogue, Value *result);

/* The value of a node's input that is not the given slot's. */
Value *other_value(Context *c, const Node *node, const Slot *slot);

/* Whether it is one number, known on the host, whose shape changes no result of that rank. */
bool is_host_scalar(const Value *value, int rank);

#endif
