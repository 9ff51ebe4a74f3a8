/* Compiling ahead for other sequence lengths, so that no later run stops for a kernel.
 *
 * Which kernels a graph takes depends on its shapes in many small ways. So it is rehearsed at a
 * ladder of lengths: its calls are recorded and thrown away, which needs no device memory. */
#ifndef POLYOP_ONNX_LENGTHS_H
#define POLYOP_ONNX_LENGTHS_H

#include "onnx/exec/plan.h"

/* Whether the graph takes inputs of these shapes; ndim is -1 for one that is left out. */
typedef bool (*Rehearse)(Context *c, const Shape *shapes, const void *argument);

/* Before a plan is made. It acts once: at the first plan if the model names a length, and else when
 * a length first changes. */
void foresee_lengths(Context *c, PlanCache *cache, const PlanPorts *ports, Rehearse rehearse,
                     const void *argument);

#endif
