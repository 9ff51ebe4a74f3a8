/* With the option float16: which nodes work in half precision, and which weights are stored so. */
#ifndef POLYOP_ONNX_PRECISION_H
#define POLYOP_ONNX_PRECISION_H

#include "onnx/graph/graph.h"

/* Ends a load: chooses, and puts the deferred weights on the device. */
void precision_choose(Context *c, Program *program);

/* After a run has held more nodes wide. Weights stay as they are. */
void precision_choose_again(Program *program);

/* Calls `visit` for each node, or step that is one operator, those of branches included. */
typedef struct {
    Node *const *nodes;
    int node_count;
    const char *operation;
    NodePrecision *precision;
} Operation;
void for_each_operation(const Graph *graph, void (*visit)(Operation, void *), void *argument);

/* The inputs whose elements it computes with: all but its settings. */
typedef struct {
    int node, input;
} OperandCursor;
Slot *next_operand(Operation operation, OperandCursor *cursor);
Slot *next_result(Operation operation, OperandCursor *cursor);
/* Whether the operand just given is added, as a bias is. */
bool is_term(Operation operation, OperandCursor after);

#define FOR_EACH_SLOT(slot, operation, next)                                                       \
    for (OperandCursor slot##_cursor = {0}; slot##_cursor.node >= 0; slot##_cursor.node = -1)      \
        for (Slot * (slot); ((slot) = next(operation, &slot##_cursor)) != NULL;)
#define FOR_EACH_OPERAND(slot, operation) FOR_EACH_SLOT(slot, operation, next_operand)
#define FOR_EACH_RESULT(slot, operation) FOR_EACH_SLOT(slot, operation, next_result)

#endif
