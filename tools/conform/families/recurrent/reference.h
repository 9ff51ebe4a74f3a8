#ifndef CONFORM_RECURRENT_REFERENCE_H
#define CONFORM_RECURRENT_REFERENCE_H

#include "array.h"

#include <polyop/recurrent.h>

enum {
    MAX_CASE_LAYERS = 3
};

enum {
    HIDDEN,
    WEIGHT_IH,
    BIAS_IH,
    WEIGHT_HH,
    BIAS_HH,
    PARTS
};

/* Every part is present, as zeros if the library is not to be given it. A cell's arrays lack the
 * axes of time and direction. lengths, mask and the gradients may be NULL. */
typedef struct {
    PolyopRecurrentOptions options;
    int steps, batch, widths[MAX_CASE_LAYERS];
    PolyopShape output_shape;
    Array *input, *lengths, *mask, *parts[PARTS][MAX_CASE_LAYERS];
    Array *grad_output, *grad_states[MAX_CASE_LAYERS];
} Recurrence;

typedef struct {
    Array *output, *states[MAX_CASE_LAYERS];
    Array *grad_input, *grad_parts[PARTS][MAX_CASE_LAYERS];
} RecurrenceResults;

int recurrence_gates(const Recurrence *problem);
RecurrenceResults reference_recurrence(const Recurrence *problem);

#endif
