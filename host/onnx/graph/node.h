/* What a handler sees of the node at work, c->node. */
#ifndef POLYOP_ONNX_NODE_H
#define POLYOP_ONNX_NODE_H

#include "onnx/graph/graph.h"
#include "onnx/values/algebra.h"

#include <inttypes.h>

Value *input(Context *c, int index);
Value *input_of_rank(Context *c, int index, int lowest, int highest);
Value *optional_input(Context *c, int index); /* or NULL */
Value *widened_input(Context *c, int index);  /* by value_widened */
/* In float32 if that is its type, whatever the node's precision; NULL if it is left out. */
Tensor exact_input(Context *c, int index);
Value *sequence_input(Context *c, int index);
Value **all_inputs(Context *c); /* one or more */

/* For a Handler: refuses a first input that is known not to be floating. */
void check_floating(Context *c);

bool is_wanted(const Context *c, int index);
void give(Context *c, int index, Value *output);
void give_in_input_type(Context *c, Value *output); /* the first, as the first */

static inline int variant(const Context *c)
{
    return c->node->handler->variant;
}

const Attribute *find_attribute(const Node *node, const char *name); /* or NULL */
int64_t int_attribute(Context *c, const char *name, int64_t otherwise);
int64_t required_int(Context *c, const char *name);
double real_attribute(Context *c, const char *name, double otherwise);
const char *text_attribute(Context *c, const char *name, const char *otherwise);
int axis_attribute(Context *c, int64_t otherwise, int rank);
DataType type_attribute(Context *c, const char *name, DataType otherwise);

/* The position of a text attribute in a word list; the first word is the default. */
int choice_attribute(Context *c, const char *name, const char *words);

/* Settings that older opsets have as an attribute, and newer ones as an input. The name may be NULL
 * and the index NO_INPUT. If there is neither, `at` is NULL. */
typedef struct {
    const int64_t *at;
    int count;
} Ints;
enum {
    NO_INPUT = INT32_MAX
};
Ints ints_setting(Context *c, const char *name, int index);
Ints required_ints(Context *c, const char *name, int index);
double real_setting(Context *c, const char *name, int index, double otherwise);

Shape shape_of_ints(Context *c, Ints ints);
AxisSet axes_of_ints(Context *c, Ints ints, int rank);

#endif
