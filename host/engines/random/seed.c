#include "engines/random/seed.h"

#include "base/os.h"
#include "core/exec/recording.h"

#include <polyop/fill.h>
#include <string.h>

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
static uint64_t fresh_seed(void)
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

static void vary_seed(const void *recorded, const Variation *variation, void *values)
{
    uint64_t seed;
    memcpy(&seed, recorded, sizeof seed);
    seed = seed ? seed + (uint64_t)variation->seed_offset : fresh_seed();
    memcpy(values, (uint32_t[]){(uint32_t)seed, (uint32_t)(seed >> 32)}, sizeof seed);
}

Seed call_seed(Call *call, int64_t seed)
{
    if (!call->recording)
        return (Seed){.value = seed ? (uint64_t)seed : fresh_seed()};
    VaryingPlace place = call_vary(call, vary_seed, &seed, sizeof seed, NULL);
    return (Seed){0, {place.range, TYPE_UINT32}, place.offset / (uint32_t)sizeof(uint32_t)};
}
