#include "reference.h"

typedef struct {
    const Array *query, *key, *value, *mask;
    const PolyopAttentionOptions *options;
    PolyopShape scores; /* [batch, heads, queries, keys] */
    int64_t key_heads;
    double scale, rate;
    const Array *seed;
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
    const PolyopAttentionOptions *options = p->options;
    if (options->causal && j - i > options->causal_offset)
        return -INFINITY;
    if (options->window &&
        (uint64_t)options->causal_offset - (uint64_t)(j - i) >= (uint64_t)options->window)
        return -INFINITY;
    if (!p->mask)
        return 0;
    const int64_t *dims = p->scores.dims;
    int64_t index = ((batch * dims[1] + head) * dims[2] + i) * dims[3] + j;
    double element = p->mask->values[shape_broadcast_index(&p->scores, &p->mask->shape, index)];
    return p->mask->dtype != TYPE_BOOL ? element : element != 0 ? 0 : -INFINITY;
}

static uint32_t scrambled(uint32_t word)
{
    word = (word ^ word >> 16) * 0x85ebca6bu;
    word = (word ^ word >> 13) * 0xc2b2ae35u;
    return word ^ word >> 16;
}

/* What dropout multiplies a weight by. */
static double thinning(const Problem *p, int64_t batch, int64_t head, int64_t i, int64_t j)
{
    if (!p->seed)
        return 1;
    const uint32_t golden = 0x9e3779b9u;
    int64_t heads = p->scores.dims[1], queries = p->scores.dims[2];
    int64_t line = p->options->heads_last ? (batch * queries + i) * heads + head
                                          : (batch * heads + head) * queries + i;
    uint32_t first = scrambled((uint32_t)p->seed->values[0] + golden);
    uint32_t second = scrambled((uint32_t)p->seed->values[1] ^ first);
    uint32_t word =
        scrambled((scrambled((uint32_t)line ^ (first + second)) + (uint32_t)j * golden) ^ second);
    return (word >> 8) < (1 - p->rate) * 0x1p24 ? 1 / (1 - p->rate) : 0;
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

/* Turns one query's scores into its weights. Their magnitudes become their relative errors, in the
 * eight roundings that a term is allowed; -1 where a key is excluded. */
static void fill_weights(const Problem *p, int64_t batch, int64_t head, int64_t i, Array *row)
{
    double most = fill_scores(p, batch, head, i, row), total = 0, lost = 0;
    /* Compensated, or over thousands of keys this would round more than the device does. */
    for (int64_t j = 0; j < row->count; j++) {
        double term = (row->values[j] == -INFINITY ? 0 : exp(row->values[j] - most)) + lost;
        double sum = total + term;
        lost = term - (sum - total);
        total = sum;
    }
    for (int64_t j = 0; j < row->count; j++) {
        double score = row->values[j], weight = score == -INFINITY ? 0 : exp(score - most) / total;
        /* Two roundings each for the score, and for its distance from the largest. */
        row->magnitudes[j] = score == -INFINITY ? -1
                             : weight == 0      ? 0
                                                : (row->magnitudes[j] + most - score) / 4;
        row->values[j] = weight;
    }
}

static void attend(const Problem *p, int64_t batch, int64_t head, int64_t i, Array *weights,
                   Array *output)
{
    fill_weights(p, batch, head, i, weights);
    int64_t out = row_start(p, output, batch, head, i);
    for (int64_t j = 0; j < weights->count; j++) {
        double weight = weights->values[j] * thinning(p, batch, head, i, j),
               growth = weights->magnitudes[j];
        if (growth < 0)
            continue;
        int64_t value = row_start(p, p->value, batch, key_head(p, head), j);
        for (int64_t d = 0; d < output->shape.dims[3]; d++) {
            double term = weight * p->value->values[value + d];
            array_accumulate(output, out + d, term);
            output->magnitudes[out + d] += growth * fabs(term);
        }
    }
}

static Problem problem_of(const AttentionOperands *given)
{
    const int64_t *q = given->query->shape.dims, *k = given->key->shape.dims;
    const PolyopAttentionOptions *options = &given->options;
    int head_axis = options->heads_last ? 2 : 1, length_axis = 3 - head_axis;
    return (Problem){
        given->query,
        given->key,
        given->value,
        given->mask,
        options,
        .scores = {.ndim = 4, .dims = {q[0], q[head_axis], q[length_axis], k[length_axis]}},
        .key_heads = k[head_axis],
        .scale = options->scale != 0 ? options->scale : 1 / sqrt((double)q[3]),
        .rate = given->rate,
        .seed = given->seed};
}

static Array *new_row(const Problem *p)
{
    return array_result(p->query, (PolyopShape){.ndim = 1, .dims = {p->scores.dims[3]}});
}

Array *reference_attention(const AttentionOperands *given)
{
    Problem p = problem_of(given);
    PolyopShape shape = p.query->shape;
    shape.dims[3] = p.value->shape.dims[3];
    Array *output = array_result(p.query, shape), *weights = new_row(&p);
    output->terms = weights->count;
    for (int64_t batch = 0; batch < p.scores.dims[0]; batch++)
        for (int64_t head = 0; head < p.scores.dims[1]; head++)
            for (int64_t i = 0; i < p.scores.dims[2]; i++)
                attend(&p, batch, head, i, weights, output);
    return output;
}

/* target's row += factor * source's, where the factor's error is in proportion to `size`. */
static void add_row(Array *target, int64_t at, double factor, double size, const Array *source,
                    int64_t from)
{
    for (int64_t d = 0; d < target->shape.dims[3]; d++) {
        target->values[at + d] += factor * source->values[from + d];
        target->magnitudes[at + d] += size * fabs(source->values[from + d]);
    }
}

static void attend_backward(const Problem *p, int64_t batch, int64_t head, int64_t i,
                            const Array *grad_out, Array *const rows[2],
                            const AttentionGradients *gradients)
{
    Array *weights = rows[0], *slopes = rows[1];
    fill_weights(p, batch, head, i, weights);
    int64_t out = row_start(p, grad_out, batch, head, i),
            query = row_start(p, p->query, batch, head, i);
    double drift = 0, drift_size = 0;
    for (int64_t j = 0; j < weights->count; j++) {
        int64_t value = row_start(p, p->value, batch, key_head(p, head), j);
        double factor = thinning(p, batch, head, i, j);
        slopes->values[j] = slopes->magnitudes[j] = 0;
        for (int64_t d = 0; weights->magnitudes[j] >= 0 && d < grad_out->shape.dims[3]; d++)
            array_accumulate(slopes, j,
                             factor * grad_out->values[out + d] * p->value->values[value + d]);
        drift += weights->values[j] * slopes->values[j];
        drift_size += weights->values[j] * (1 + weights->magnitudes[j]) * slopes->magnitudes[j];
    }
    for (int64_t j = 0; j < weights->count; j++) {
        if (weights->magnitudes[j] < 0)
            continue;
        int64_t key = row_start(p, p->key, batch, key_head(p, head), j);
        double weight = weights->values[j], weight_size = weight * (1 + weights->magnitudes[j]);
        double slope = p->scale * weight * (slopes->values[j] - drift);
        double size = fabs(p->scale) * weight_size * (slopes->magnitudes[j] + drift_size);
        add_row(gradients->query, query, slope, size, p->key, key);
        add_row(gradients->key, key, slope, size, p->query, query);
        double factor = thinning(p, batch, head, i, j);
        add_row(gradients->value, row_start(p, p->value, batch, key_head(p, head), j),
                factor * weight, factor * weight_size, grad_out, out);
    }
}

AttentionGradients reference_attention_backward(const AttentionOperands *given,
                                                const Array *grad_out)
{
    Problem p = problem_of(given);
    AttentionGradients gradients = {array_result(p.query, p.query->shape),
                                    array_result(p.key, p.key->shape),
                                    array_result(p.value, p.value->shape)};
    Array *rows[] = {new_row(&p), new_row(&p)};
    gradients.query->terms = p.scores.dims[3];
    gradients.key->terms = gradients.value->terms =
        p.scores.dims[3] + p.scores.dims[1] * p.scores.dims[2];
    for (int64_t batch = 0; batch < p.scores.dims[0]; batch++)
        for (int64_t head = 0; head < p.scores.dims[1]; head++)
            for (int64_t i = 0; i < p.scores.dims[2]; i++)
                attend_backward(&p, batch, head, i, grad_out, rows, &gradients);
    return gradients;
}
