#ifndef POLYOP_BASE_PLAN_ENDS_H
#define POLYOP_BASE_PLAN_ENDS_H

#include <polyop/types.h>

/* The tensors that a plan was recorded with. Inputs are dense and aligned, or are NULL; outputs
 * have been claimed. Without ports, the tensors that are left are its results, as in any recording.
 */
typedef struct {
    const void *model;
    bool has_ports;
    Tensor const *inputs, *outputs;
    int input_count, output_count;
} PlanEnds;

#endif
