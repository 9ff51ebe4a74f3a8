#ifndef CONFORM_ROTARY_REFERENCE_H
#define CONFORM_ROTARY_REFERENCE_H

#include "array.h"

#include <polyop/rotary.h>

typedef struct {
    Array *input, *cosines, *sines, *positions; /* the last may be NULL */
    PolyopRotaryOptions options;
} Rotary;

Array *reference_rotary(const Rotary *p);

#endif
