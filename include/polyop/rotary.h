/* Rotary position embedding. */
#ifndef POLYOP_ROTARY_H
#define POLYOP_ROTARY_H

#include <polyop/types.h>

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopRotaryOptions) */
    bool interleaved;   /* pair i is elements 2i and 2i + 1, rather than i and i + R */
    bool heads_last;    /* input and output are [B,L,H,D] */
    bool inverse;       /* turns the other way, which is also the gradient */
} PolyopRotaryOptions;

/* Turns R pairs (a, b) at the start of each row of input, [B,H,L,D], into (a cos - b sin,
 * a sin + b cos); the other D - 2R elements stay. cosines and sines have one shape, and the input's
 * type or float32 beside a 16-bit one.
 *
 * With positions, which are integers [B,L] or [1,L], they are tables [P,R]. A position counts from
 * the table's end if it is negative; one outside it is INVALID_ARGUMENT. With NULL they are
 * [B,L,R], [1,L,R] or [L,R]. Shapes that disagree: DIMENSIONS_MISMATCH. */
POLYOP_API PolyopStatus polyop_rotary_embedding(PolyopTensor *input, PolyopTensor *cosines,
                                                PolyopTensor *sines, PolyopTensor *positions,
                                                const PolyopRotaryOptions *options,
                                                PolyopTensor **output);

#endif
