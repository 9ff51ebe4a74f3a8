#include "reference.h"

#include "../attention/reference.h"
#include "../rotary/reference.h"
#include "allocate.h"

#include <stdlib.h>

static int64_t past_of(const CachedAttention *p, int64_t batch)
{
    return (int64_t)fmax(p->lasts->values[batch] + 1 - (double)p->query->shape.dims[1], 0);
}

static Array *turned(const CachedAttention *p, Array *x)
{
    if (!p->cosines)
        return x;
    int64_t length = x->shape.dims[1];
    Array *positions = array_new(x->arena, TYPE_INT64,
                                 (PolyopShape){.ndim = 2, .dims = {x->shape.dims[0], length}});
    for (int64_t i = 0; i < positions->count; i++)
        positions->values[i] =
            fmin((double)(past_of(p, i / length) + i % length), p->lasts->values[i / length]);
    Array *y =
        reference_rotary(&(Rotary){x,
                                   p->cosines,
                                   p->sines,
                                   positions,
                                   {.interleaved = p->options.interleaved, .heads_last = true}});
    for (int64_t i = 0; i < y->count; i++)
        y->values[i] = dtype_round(y->dtype, y->values[i]);
    return y;
}

/* Gives the whole cache with its heads last. */
static Array *appended(const CachedAttention *p, const Array *rows, Array *cache)
{
    const int64_t *dims = cache->shape.dims;
    Array *whole =
        array_result(cache, (PolyopShape){.ndim = 4, .dims = {dims[0], dims[2], dims[1], dims[3]}});
    for (int64_t i = 0; i < cache->count; i++) {
        int64_t column = i % dims[3], place = i / dims[3] % dims[2],
                head = i / dims[3] / dims[2] % dims[1];
        int64_t batch = i / dims[3] / dims[2] / dims[1], token = place - past_of(p, batch),
                length = rows->shape.dims[1];
        if (token >= 0 && token < length)
            cache->values[i] =
                rows->values[((batch * length + token) * dims[1] + head) * dims[3] + column];
        whole->values[((batch * dims[2] + place) * dims[1] + head) * dims[3] + column] =
            cache->values[i];
    }
    return whole;
}

Array *reference_cached_attention(const CachedAttention *p)
{
    int64_t length = p->query->shape.dims[1], capacity = p->key_cache->shape.dims[2];
    Array *seen =
        array_new(p->query->arena, TYPE_BOOL,
                  (PolyopShape){.ndim = 4, .dims = {p->query->shape.dims[0], 1, length, capacity}});
    for (int64_t i = 0; i < seen->count; i++) {
        int64_t back = past_of(p, i / capacity / length) + i / capacity % length - i % capacity;
        seen->values[i] = back >= 0 && (!p->options.window || back < p->options.window);
    }
    return reference_attention(
        &(AttentionOperands){turned(p, p->query), appended(p, turned(p, p->key), p->key_cache),
                             appended(p, p->value, p->value_cache), seen,
                             .options = {.scale = p->options.scale, .heads_last = true}});
}

typedef struct {
    double logit, weight;
    int64_t token;
} Candidate;

static int by_likelihood(const void *first, const void *second)
{
    const Candidate *a = first, *b = second;
    return a->logit != b->logit ? (a->logit < b->logit) - (a->logit > b->logit)
                                : (a->token > b->token) - (a->token < b->token);
}

/* Gives how many take part, in the order in which they are added. */
static int64_t weigh(Candidate *all, int64_t count, const PolyopSamplingOptions *options,
                     double *total)
{
    int64_t kept = options->temperature == 0                  ? 1
                   : options->top_k && options->top_k < count ? options->top_k
                                                              : count;
    bool has_nucleus = options->top_p > 0 && options->top_p < 1;
    if (kept < count || has_nucleus)
        qsort(all, (size_t)count, sizeof *all, by_likelihood);
    double most = -INFINITY, whole = 0;
    for (int64_t i = 0; i < kept; i++)
        most = fmax(most, all[i].logit);
    for (int64_t i = 0; i < kept; i++)
        whole += all[i].weight = kept > 1 ? exp((all[i].logit - most) / options->temperature) : 1;
    *total = 0;
    for (int64_t i = 0; i < kept; i++)
        if ((*total += all[i].weight) >= options->top_p * whole && has_nucleus)
            return i + 1;
    return kept;
}

Array *reference_sample(const Array *logits, Array *draws, const PolyopSamplingOptions *options)
{
    const double least_share = 1e-4;
    int64_t count = logits->shape.dims[logits->shape.ndim - 1];
    Array *tokens = array_new(logits->arena, TYPE_INT64, draws->shape);
    Candidate *all = must_allocate(count, sizeof *all);
    for (int64_t row = 0; row < draws->count; row++) {
        for (int64_t i = 0; i < count; i++)
            all[i] = (Candidate){logits->values[row * count + i], .token = i};
        double total, before = 0, wanted = draws->values[row];
        int64_t kept = weigh(all, count, options, &total);
        for (int64_t i = 0, found = 0; i < kept && !(found && before > wanted * total); i++) {
            if (all[i].weight > least_share * total) {
                found = true;
                tokens->values[row] = (double)all[i].token;
                draws->values[row] =
                    dtype_round(TYPE_FLOAT32, (before + all[i].weight / 2) / total);
            }
            before += all[i].weight;
        }
    }
    free(all);
    return tokens;
}
