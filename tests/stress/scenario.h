/* A few calls into each engine and each part of the runtime, on operands of any size. Steps only
 * call the library, and stop at the first failure, so they can run while faults are armed. */
#ifndef TESTS_STRESS_SCENARIO_H
#define TESTS_STRESS_SCENARIO_H

#include "support.h"

typedef struct {
    int64_t batch, channels, height, width, outputs;
} Extents;

typedef enum {
    IMAGE,    /* [batch, channels, height, width] */
    FILTER,   /* [outputs, channels, 3, 3] */
    SCALE,    /* [channels] */
    ROWS,     /* [batch, channels] */
    WEIGHT,   /* [outputs, channels] */
    LABELS,   /* [batch], all 0 */
    SEQUENCE, /* [height, batch, channels] */
    GATES_IH, /* [4, outputs, channels] */
    GATES_HH, /* [4, outputs, outputs] */
    OPERAND_COUNT
} Operand;

typedef struct {
    PolyopDevice *device;
    Tensor tensors[OPERAND_COUNT];
} Operands;

/* In the open scope. Without values they are zeros, which costs the host nothing. */
Operands operands_create(PolyopDevice *device, Extents extents, bool with_values);

typedef struct {
    const char *name;
    Status (*run)(const Operands *operands, Tensor *result);
    bool in_place; /* its result is an operand */
} Step;

/* Ends with a step that has no name. */
extern const Step scenario[];
const Step *step_named(const char *name);

#endif
