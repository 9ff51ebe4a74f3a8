/* Scaled dot-product attention. */
#ifndef POLYOP_ATTENTION_H
#define POLYOP_ATTENTION_H

#include <polyop/types.h>

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopAttentionOptions) */
    double scale;       /* 0 means 1 / sqrt(D) */
    bool causal;        /* query i sees only the keys j <= i + causal_offset */
    int64_t causal_offset;
    bool heads_last; /* query, key, value and output have axes 1 and 2 exchanged; mask does not */
    int64_t window;  /* with causal, and unless it is 0: only the last so many of those keys */
} PolyopAttentionOptions;

/* softmax(scale query key^T + mask) value, without ever storing the scores. query [B,H,Lq,D], key
 * [B,Hkv,Lk,D] and value [B,Hkv,Lk,Dv] give [B,H,Lq,Dv]. H is a multiple of Hkv, and head h reads
 * key and value at h / (H / Hkv). All three have one floating type; 16-bit types accumulate in
 * float32. Layouts play no part, and the output has query's.
 *
 * mask broadcasts to [B,H,Lq,Lk], or is NULL. It has query's type, or is float32 beside a 16-bit
 * type, or is bool, where true stands for 0 and false for -inf. A key that -inf, `causal` or
 * `window` excludes has weight 0 whatever its score, but its value must be finite. A query with no
 * key left gives zeros.
 *
 * Shapes that disagree: DIMENSIONS_MISMATCH. A scale that is not finite, or a window that is
 * negative or without `causal`: INVALID_ARGUMENT. */
POLYOP_API PolyopStatus polyop_attention(PolyopTensor *query, PolyopTensor *key,
                                         PolyopTensor *value, PolyopTensor *mask,
                                         const PolyopAttentionOptions *options,
                                         PolyopTensor **output);

/* Its gradients, any of which may be NULL. It needs nothing from the forward call: it works the
 * scores out again, a block at a time. Excluded keys must be finite here, as their values are. */
POLYOP_API PolyopStatus polyop_attention_backward(
    PolyopTensor *grad_out, PolyopTensor *query, PolyopTensor *key, PolyopTensor *value,
    PolyopTensor *mask, const PolyopAttentionOptions *options, PolyopTensor **grad_query,
    PolyopTensor **grad_key, PolyopTensor **grad_value);

/* The same two, with each weight of the softmax set to 0 with probability `rate`, from 0 to 1
 * (INVALID_ARGUMENT), and else divided by 1 - rate. Which are dropped depends only on a weight's
 * key, its row of the output, and the bits of seed: a tensor of 8 bytes (DIMENSIONS_MISMATCH), such
 * as two float32 of polyop_fill_uniform, which a recording draws anew. Give both calls the same. */
POLYOP_API PolyopStatus polyop_attention_dropout(PolyopTensor *query, PolyopTensor *key,
                                                 PolyopTensor *value, PolyopTensor *mask,
                                                 double rate, PolyopTensor *seed,
                                                 const PolyopAttentionOptions *options,
                                                 PolyopTensor **output);
POLYOP_API PolyopStatus polyop_attention_dropout_backward(
    PolyopTensor *grad_out, PolyopTensor *query, PolyopTensor *key, PolyopTensor *value,
    PolyopTensor *mask, double rate, PolyopTensor *seed, const PolyopAttentionOptions *options,
    PolyopTensor **grad_query, PolyopTensor **grad_key, PolyopTensor **grad_value);

#endif
