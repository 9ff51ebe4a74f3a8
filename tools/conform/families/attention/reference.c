#include "reference.h"

typedef struct {
    const Array *query, *key, *value, *mask;
    const PolyopAttentionOptions *options;
    PolyopShape scores; /* [batch, heads, queries, keys] */
    int64_t key_heads;
    double scale;
} Problem;

/* Where one position of one head begins in an operand. */
static int64_t row_start(const Problem *p, const Array *array, int64_t batch, int64_t head,
                         int64_t position)
{
    const int64_t *dims = array->shape.dims;
    return dims[3] * (p->options->heads_last ? (batch * dims[1] + position) * dims[2] + head
                                             : (batch * dims[1] + head) * dims[2] + position);
}

static int64_t key_head(const Problem *p, int64_t head)
{
    return head * p->key_heads / p->scores.dims[1];
}

static double addend_at(const Problem *p, int64_t batch, int64_t head, int64_t i, int64_t j)
{
    if (p->options->causal && j - i > p->options->causal_offset)
        return -INFINITY;
    if (!p->mask)
        return 0;
    const int64_t *dims = p->scores.dims;
    int64_t index = ((batch * dims[1] + head) * dims[2] + i) * dims[3] + j;
    double element = p->mask->values[shape_broadcast_index(&p->scores, &p->mask->shape, index)];
    return p->mask->dtype != TYPE_BOOL ? element : element != 0 ? 0 : -INFINITY;
}

/* One query's scores, and the sizes of their terms. Returns the largest score. */
static double fill_scores(const Problem *p, int64_t batch, int64_t head, int64_t i, Array *scores)
{
    double most = -INFINITY;
    int64_t query = row_start(p, p->query, batch, head, i);
    for (int64_t j = 0; j < scores->count; j++) {
        int64_t key = row_start(p, p->key, batch, key_head(p, head), j);
        double addend = addend_at(p, batch, head, i, j);
        scores->values[j] = scores->magnitudes[j] = 0;
        for (int64_t d = 0; addend != -INFINITY && d < p->query->shape.dims[3]; d++)
            array_accumulate(scores, j,
                             p->scale * p->query->values[query + d] * p->key->values[key + d]);
        array_accumulate(scores, j, addend);
        /* An addend that swallows the product does so in any precision. */
        if (scores->values[j] == addend && fabs(addend) > 1e30)
            scores->magnitudes[j] = 0;
        most = fmax(most, scores->values[j]);
    }
    return most;
}

static void attend(const Problem *p, int64_t batch, int64_t head, int64_t i, Array *scores,
                   Array *output)
{
    double most = fill_scores(p, batch, head, i, scores), total = 0;
    for (int64_t j = 0; j < scores->count; j++)
        total += scores->values[j] == -INFINITY ? 0 : exp(scores->values[j] - most);
    int64_t out = row_start(p, output, batch, head, i);
    for (int64_t j = 0; j < scores->count; j++) {
        if (scores->values[j] == -INFINITY)
            continue;
        double weight = exp(scores->values[j] - most) / total;
        /* A score's error, and that of its distance from the largest, is its weight's relative
         * error: two roundings of each, where a term is allowed eight. */
        double growth = weight == 0 ? 0 : (scores->magnitudes[j] + most - scores->values[j]) / 4;
        int64_t value = row_start(p, p->value, batch, key_head(p, head), j);
        for (int64_t d = 0; d < output->shape.dims[3]; d++) {
            double term = weight * p->value->values[value + d];
            array_accumulate(output, out + d, term);
            output->magnitudes[out + d] += growth * fabs(term);
        }
    }
}

Array *reference_attention(const Array *query, const Array *key, const Array *value,
                           const Array *mask, const PolyopAttentionOptions *options)
{
    const int64_t *q = query->shape.dims, *k = key->shape.dims;
    int head_axis = options->heads_last ? 2 : 1, length_axis = 3 - head_axis;
    Problem p = {
        query,
        key,
        value,
        mask,
        options,
        .scores = {.ndim = 4, .dims = {q[0], q[head_axis], q[length_axis], k[length_axis]}},
        .key_heads = k[head_axis],
        .scale = options->scale != 0 ? options->scale : 1 / sqrt((double)q[3])};
    PolyopShape shape = query->shape;
    shape.dims[3] = value->shape.dims[3];
    Array *output = array_result(query, shape);
    output->terms = k[length_axis];
    Array *scores = array_result(query, (PolyopShape){.ndim = 1, .dims = {k[length_axis]}});
    for (int64_t batch = 0; batch < q[0]; batch++)
        for (int64_t head = 0; head < q[head_axis]; head++)
            for (int64_t i = 0; i < q[length_axis]; i++)
                attend(&p, batch, head, i, scores, output);
    return output;
}
