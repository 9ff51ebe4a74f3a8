#ifndef CONFORM_METRIC_REFERENCE_H
#define CONFORM_METRIC_REFERENCE_H

#include "array.h"

typedef struct {
    Array *correct, *total, *rate;
} Accuracy;

Accuracy reference_accuracy(const Array *scores, const Array *labels, int k);

/* Over `steps` pairs of arrays. */
Array *reference_auc(Array *const *scores, Array *const *labels, int steps, int thresholds,
                     bool is_precision_recall);

#endif
