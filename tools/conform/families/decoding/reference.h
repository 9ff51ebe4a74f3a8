#ifndef CONFORM_DECODING_REFERENCE_H
#define CONFORM_DECODING_REFERENCE_H

#include "array.h"

#include <polyop/decoding.h>

typedef struct {
    Array *query, *key, *value, *key_cache, *value_cache, *lasts;
    Array *cosines, *sines; /* or NULL */
    PolyopCacheOptions options;
} CachedAttention;

/* It changes the caches. */
Array *reference_cached_attention(const CachedAttention *p);

/* Sets each draw to the middle of one token's share, which no rounding can move it out of, and
 * gives those tokens. On entry the draws say which. */
Array *reference_sample(const Array *logits, Array *draws, const PolyopSamplingOptions *options);

#endif
