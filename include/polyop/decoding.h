/* What a language model needs to write: attention over a cache, and the choice of a token. Neither
 * needs the host, so one recording serves every step. */
#ifndef POLYOP_DECODING_H
#define POLYOP_DECODING_H

#include <polyop/types.h>

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopCacheOptions) */
    double scale;       /* 0 means 1 / sqrt(D) */
    int64_t window;     /* unless it is 0, a query sees only so many keys, up to its own */
    bool interleaved;   /* as in PolyopRotaryOptions */
} PolyopCacheOptions;

/* Writes key and value, [B,L,Hkv,D], into the caches, [B,Hkv,C,D], and gives the causal attention
 * of query, [B,L,H,D], over what they then hold. The output has query's shape.
 *
 * last_positions[B] are int32: where each sample's last token goes, from 0 to C - 1
 * (INVALID_ARGUMENT, and that sample's caches stay as they were). A sample with fewer than L tokens
 * in all starts at 0, and is padded at its end. L is at most C.
 *
 * With cosines and sines, [P,R], query and key are first turned as by polyop_rotary_embedding, at
 * their places in the cache or else at positions[B,L]. mask is as for polyop_attention, over C
 * keys. These four may be NULL. Shapes that disagree: DIMENSIONS_MISMATCH. */
POLYOP_API PolyopStatus polyop_cached_attention(
    PolyopTensor *query, PolyopTensor *key, PolyopTensor *value, PolyopTensor *key_cache,
    PolyopTensor *value_cache, PolyopTensor *last_positions, PolyopTensor *cosines,
    PolyopTensor *sines, PolyopTensor *positions, PolyopTensor *mask,
    const PolyopCacheOptions *options, PolyopTensor **output);

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopSamplingOptions) */
    double temperature; /* what the logits are divided by; 0 takes the likeliest token */
    int64_t top_k;      /* only so many of the likeliest take part; 0 means all */
    double
        top_p; /* of those, only the fewest that have this much of their probability; 0 means 1 */
} PolyopSamplingOptions;

/* An int64 token for each row of logits[..., V], by the softmax of those that take part. draws[...]
 * are floating, from 0 up to 1, as polyop_fill_uniform gives them: a token is the first at which
 * the probabilities add up to more than its draw. They are added from the likeliest down if top_k
 * or top_p applies, and else in order. draws may be NULL at temperature 0. V is 1 to 2^24. */
POLYOP_API PolyopStatus polyop_sample(PolyopTensor *logits, PolyopTensor *draws,
                                      const PolyopSamplingOptions *options, PolyopTensor **tokens);

#endif
