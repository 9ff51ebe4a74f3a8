/* A run of a model that has nodes in half precision.
 *
 * Values change precision as they are read. Each that is narrowed, and each half result that could
 * overflow, is measured on the device. If one did not fit, the run is made again in float32 as a
 * survey, which gives the right outputs and shows which nodes must stay wide from then on. */
#ifndef POLYOP_ONNX_WATCH_H
#define POLYOP_ONNX_WATCH_H

#include "onnx/graph/graph.h"

/* The watch lasts as the frame does. */
void watch_begin(Context *c, const Program *program, bool is_survey);
bool watch_is_survey(const Context *c);
/* A plan keeps a copy of its watch, and has the tensor of its records among its outputs. */
size_t watch_bytes(const Program *program);
Tensor *watch_tensor(Watch *watch);

/* Sets c->float16 for a node or a step that is about to run, and that starts with `first`. */
void watch_enter(Context *c, const NodePrecision *precision, const Node *first);
/* After that, for the node whose results it gave. */
void watch_results(Context *c, const NodePrecision *precision, const Node *last);
/* The same within a step that fuses. A formula is measured if it is ever stored, since a later node
 * of the step, such as Clip, could hide its overflow. */
void watch_fused_results(Context *c, const Node *node);

/* For one who is about to store a slot's value, of that type and with elements, and whose kernel
 * can measure it on the way. It is then not measured again. */
Measure watch_delegate(Context *c, const Slot *slot, DataType dtype, DataType stored);

/* A slot's value, as a node with that precision takes it. */
Value *watch_read(Context *c, const Slot *slot, bool is_half);
Value *value_stored_wide(Context *c, Value *value);

/* Both wait for the device. The first tells whether a value did not fit; the second ends a survey.
 */
bool watch_has_alarm(Context *c, const Program *program);
void watch_learn(Context *c, Program *program);

#endif
