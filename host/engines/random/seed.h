/* Seeds for the kernels that include random/philox.inc. */
#ifndef POLYOP_ENGINES_RANDOM_SEED_H
#define POLYOP_ENGINES_RANDOM_SEED_H

#include <stdint.h>

/* Never 0. From the operating system, or repeatable once polyop_seed has been called. */
uint64_t random_fresh_seed(void);

static inline uint64_t random_seed_or_fresh(int64_t seed)
{
    return seed ? (uint64_t)seed : random_fresh_seed();
}

#define SEED_ARGUMENTS(value) .seed = {(uint32_t)(value), (uint32_t)((value) >> 32)}

#endif
