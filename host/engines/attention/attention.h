/* Attention; shaders/attention/attention.inc says how the work is cut. */
#ifndef POLYOP_ENGINES_ATTENTION_ATTENTION_H
#define POLYOP_ENGINES_ATTENTION_ATTENTION_H

#include "core/device/tuning.h"
#include "kernels/attention.h"

typedef struct {
    Operand query, key, value, output; /* with dense rows */
    Span keeps, addends;
    int64_t batches, heads, key_heads, queries, keys;
    int64_t depth, width;    /* of a query or a key, and of a value */
    int64_t mask_strides[4]; /* for batch, head, query and key */
    int64_t mask_offset;
    int64_t first_sees;  /* how many keys query 0 sees: -queries to keys. Each next sees one more */
    int64_t first_skips; /* of those, how many at the start are outside its window; likewise */
    Span lasts; /* in a cache: where each batch's last query is. Those two then count from its first
                 */
    double query_scale, scale, fill;
    Span seed; /* two words; absent without dropout */
    double dropout;
    SoftmaxRule rule;
    bool heads_last;
} Attention;

/* For the kernels that include attention/dropout.inc. */
#define DROPOUT_ARGUMENTS(problem)                                                                 \
    .DROPOUT = span_present((problem)->seed), .seed = (problem)->seed,                             \
    .kept_share = 1 - (problem)->dropout

/* Of one key head. */
static inline int64_t rows_of(const Attention *problem)
{
    return problem->queries * (problem->heads / problem->key_heads);
}

static inline int64_t lines_of(const Attention *problem)
{
    return problem->batches * problem->heads * problem->queries;
}

static inline TuningProblem attention_tuning_problem(const Attention *problem, Decision decision)
{
    return (TuningProblem){decision,
                           problem->query.span.dtype,
                           {problem->batches * problem->key_heads, rows_of(problem), problem->keys,
                            problem->depth + problem->width}};
}

void attention_run(Call *call, const Attention *problem);

/* Dense, and shaped like their operands. Any may be absent. */
typedef struct {
    Span query, key, value;
} AttentionGradients;

/* The operands are dense, there is at most one mask, and `output` is its gradient. */
void attention_backward(Call *call, const Attention *problem, AttentionGradients gradients);
/* The part of that for a GPU, with no score in memory. It may decline. */
bool attention_backward_in_tiles(Call *call, const Attention *problem,
                                 AttentionGradients gradients);

#endif
