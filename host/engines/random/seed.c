#include "engines/random/seed.h"

#include "base/os.h"

#include <polyop/fill.h>

static Mutex lock = MUTEX_INITIALIZER;
static bool is_repeatable;
static uint64_t state;

void polyop_seed(int64_t seed)
{
    mutex_lock(&lock);
    is_repeatable = true;
    state = (uint64_t)seed;
    mutex_unlock(&lock);
}

/* SplitMix64. Entropy is asked for each time, so that forked processes do not share seeds. */
uint64_t random_fresh_seed(void)
{
    mutex_lock(&lock);
    state += 0x9e3779b97f4a7c15u;
    uint64_t bits = is_repeatable ? state : state ^ os_entropy();
    mutex_unlock(&lock);
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    bits ^= bits >> 31;
    return bits ? bits : 1;
}
