/* polyop_cached_attention, for models. */
#ifndef POLYOP_OPS_ATTENTION_CACHE_H
#define POLYOP_OPS_ATTENTION_CACHE_H

#include <polyop/decoding.h>

typedef struct {
    Tensor query, key, value, key_cache, value_cache, lasts, cosines, sines, positions, mask;
    PolyopCacheOptions options;
    /* Ends the rule for a bad position, which the device finds when the node is long past. */
    const char *owner;
} CachedAttention;

Status cached_attention(const CachedAttention *job, Tensor *output);

#endif
