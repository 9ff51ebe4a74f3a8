/* How far a device's result may be from the reference's. Every tolerance is in compare.c. */
#ifndef CONFORM_COMPARE_H
#define CONFORM_COMPARE_H

#include "array.h"

typedef struct {
    bool equal;
    double worst;      /* the largest error, as a fraction of its tolerance */
    char message[512]; /* what differs, unless equal */
} Comparison;

double compare_tolerance(const Array *expected, int64_t index);

/* Checks type, dimensions, layout and every element. */
Comparison compare_arrays(const Array *got, const Array *expected);

#endif
