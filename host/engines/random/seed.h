/* Seeds for the kernels that include random/philox.inc. */
#ifndef POLYOP_ENGINES_RANDOM_SEED_H
#define POLYOP_ENGINES_RANDOM_SEED_H

#include "core/exec/call.h"

typedef struct {
    uint64_t value;
    Span varying; /* in a recording, where each replay has its own */
    uint32_t varying_at;
} Seed;

/* 0 draws a new one: from the operating system, or repeatably once polyop_seed has been called. */
Seed call_seed(Call *call, int64_t seed);

#define SEED_ARGUMENTS(given)                                                                      \
    .seed = {(uint32_t)(given).value, (uint32_t)((given).value >> 32)}, .seeds = (given).varying,  \
    .seed_at = (given).varying_at

#endif
