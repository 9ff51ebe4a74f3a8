/* Putting other nodes in the place of one. It is dropped once its outputs are theirs. */
#ifndef POLYOP_ONNX_EDIT_H
#define POLYOP_ONNX_EDIT_H

#include "onnx/graph/node.h"

struct Editor {
    Context *c;
    Program *program;
    Graph *graph;
    Node *node;  /* the one at work, whose name the new ones get */
    Node *added; /* the latest */
};

/* Calls `edit` for each node that the graph has now, and then sorts and prunes it. */
void edit_graph(Context *c, Program *program, Graph *graph, void (*edit)(Editor *e));

/* Gives the new node's output. That is `result`, which its producer then loses, or else a new slot.
 */
Slot *edit_add(Editor *e, Slot *result, const char *operation, Slot *const *inputs, int count);
#define ADD_NODE(e, result, operation, ...)                                                        \
    edit_add(e, result, operation, (Slot *[]){__VA_ARGS__},                                        \
             sizeof((Slot *[]){__VA_ARGS__}) / sizeof(Slot *))

/* These set attributes of the latest node. The last takes all of another's that it lacks. */
void edit_set(Editor *e, Attribute attribute);
void edit_set_int(Editor *e, const char *name, int64_t value);
void edit_set_real(Editor *e, const char *name, double value);
void edit_inherit(Editor *e, const Node *from);

/* Of the node at work. The second is NULL where it is left out, and so is the third. */
Slot *edit_input(Editor *e, int index);
Slot *edit_optional(const Editor *e, int index);
Slot *edit_output(const Editor *e, int index);

/* NULL for NULL. */
Slot *edit_constant(Editor *e, Value *value);
/* Frees a constant that only a node that is being replaced reads. NULL is ignored. */
void edit_drop(Editor *e, Slot *constant);

#endif
