/* Dropout masks, for the operators that drop between their own steps. */
#ifndef POLYOP_ENGINES_RANDOM_DROPOUT_MASK_H
#define POLYOP_ENGINES_RANDOM_DROPOUT_MASK_H

#include "core/exec/call.h"
#include "engines/random/seed.h"

/* Sets `count` elements of a uint8 mask, from `offset` on, to 0 with probability rate and else to
 * 1. An element depends on the seed and its place in the whole mask, so ranges may share a seed. */
void dropout_draw_mask(Call *call, Span mask, int64_t offset, int64_t count, double rate,
                       Seed seed);

/* What kept values are multiplied by. */
static inline double dropout_scale(double rate)
{
    return rate < 1 ? 1 / (1 - rate) : 0;
}

#endif
