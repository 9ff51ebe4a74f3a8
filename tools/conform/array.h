/* Tensors on the host, as doubles: the operands and results of the reference. */
#ifndef CONFORM_ARRAY_H
#define CONFORM_ARRAY_H

#include "dtype.h"
#include "shape.h"

#include <math.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct Array Array;

/* Owns arrays, so that no case or reference frees any. Starts as {0}. */
typedef struct {
    Array *newest;
} Arena;

struct Array {
    PolyopDataType dtype; /* on the device; a reference's values are not rounded to it */
    PolyopShape shape;
    int64_t count;
    double *values;

    /* What a reference says about its result, from which compare.h derives the tolerance. */
    double *magnitudes; /* per element, the sum of its terms' sizes; at least |value| is assumed */
    int64_t terms;      /* the length of the longest sum; 0 if there is none */
    double roundings;   /* the error allowed in each term, in roundings; 8 unless changed */
    bool exact;         /* values are only moved or selected, so no error is allowed */
    bool any_layout;    /* the semantics leave the layout open */

    Arena *arena;
    Array *older;
};

/* All zeros. Running out of host memory ends the program. */
Array *array_new(Arena *arena, PolyopDataType dtype, PolyopShape shape);

/* Zeros in the arena, type and layout of input; at another rank any layout is accepted. */
Array *array_result(const Array *input, PolyopShape shape);

/* Frees the arrays made after keep; all of them if it is NULL. */
void arena_release(Arena *arena, const Array *keep);

/* Adds a term to an element, which widens that element's tolerance to match. */
static inline void array_accumulate(Array *sum, int64_t index, double term)
{
    sum->values[index] += term;
    sum->magnitudes[index] += fabs(term);
}

PolyopStatus array_upload(const Array *array, PolyopDevice *device, PolyopTensor **tensor);
PolyopStatus array_download(Arena *arena, PolyopTensor *tensor, Array **array);

#endif
