#include "ops/attention/cache.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "kernels/cache.h"
#include "ops/attention/operands.h"

#include <inttypes.h>
#include <math.h>

static bool take_caches(Call *call, const CachedAttention *job, Attention *problem)
{
    Tensor cache = job->key_cache;
    if (!call_input(call, "key_cache", cache, TYPES_FLOATING) ||
        !check_same_type(call, "key_cache", cache, "query", job->query) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "key_cache", cache, 4, 4) ||
        !call_input_like(call, STATUS_DIMENSIONS_MISMATCH, "value_cache", job->value_cache,
                         "key_cache", cache))
        return false;
    const int64_t *dims = cache->shape.dims;
    check_agreement(call, problem->keys == problem->queries && problem->width == problem->depth,
                    "query", job->query, "value", job->value,
                    "only their numbers of heads may differ");
    check_agreement(call,
                    dims[0] == problem->batches && dims[1] == problem->key_heads &&
                        dims[2] >= problem->keys && dims[3] == problem->depth,
                    "key_cache", cache, "key", job->key,
                    "for keys [B,L,H,D] a cache must be [B,H,C,D], with C at least L");
    if (tensors_overlap(cache, job->value_cache))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "key_cache and value_cache overlap; they must not");
    const Tensor read[] = {job->query, job->key, job->value};
    for (size_t i = 0; i < COUNT_OF(read); i++)
        if (tensors_overlap(read[i], cache) || tensors_overlap(read[i], job->value_cache))
            call_fail(call, STATUS_INVALID_ARGUMENT,
                      "query, key or value overlaps a cache; none may");
    problem->keys = dims[2];
    return call_input(call, "last_positions", job->lasts, TYPE_BIT(TYPE_INT32)) &&
           check_agreement(call, job->lasts->count == problem->batches, "last_positions",
                           job->lasts, "query", job->query, "there must be one for each sample");
}

static bool take_angles(Call *call, const CachedAttention *job, const Attention *problem)
{
    if (!job->cosines && !job->sines && !job->positions)
        return true;
    Shape tokens = {.ndim = 2, .dims = {problem->batches, problem->queries}};
    return call_input(call, "cosines", job->cosines, TYPES_FLOATING) && job->cosines &&
           check_same_or_wider_type(call, "cosines", job->cosines, "query", job->query) &&
           check_rank(call, STATUS_DIMENSIONS_MISMATCH, "cosines", job->cosines, 2, 2) &&
           call_input_like(call, STATUS_DIMENSIONS_MISMATCH, "sines", job->sines, "cosines",
                           job->cosines) &&
           check_agreement(call, 2 * job->cosines->shape.dims[1] <= problem->depth, "query",
                           job->query, "cosines", job->cosines,
                           "a row must have two elements for each angle") &&
           call_optional_input(call, "positions", job->positions, TYPES_INTEGER) &&
           check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "positions", job->positions,
                            "the tokens", &tokens);
}

/* Leaves the problem with its operands as attention is to read them. */
static void append(Call *call, const CachedAttention *job, Attention *problem)
{
    DataType dtype = job->query->dtype;
    int64_t table_rows = job->cosines ? job->cosines->shape.dims[0] : 0,
            pairs = job->cosines ? job->cosines->shape.dims[1] : 0;
    bool tables_limit = job->cosines && !job->positions && table_rows < problem->keys;
    int64_t limit = tables_limit ? table_rows : problem->keys, lanes = device_lanes(call, dtype);
    DataCheck check =
        call_check_data(call, "last_positions", TYPE_INT32,
                        "it must be 0 or more and below %" PRId64 ", the length of %s%s", limit,
                        tables_limit ? "cosines" : "the cache", job->owner);
    DataCheck of_positions = {0};
    if (job->positions)
        of_positions = call_check_data(call, "positions", job->positions->dtype,
                                       "it must be 0 or more and below %" PRId64, table_rows);
    Operand parts[] = {operand_in_place(job->query), operand_in_place(job->key),
                       operand_in_place(job->value)};
    AppendToCacheArgs arguments = {FAULT_ARGUMENTS(check),
                                   .query = parts[0].span,
                                   .key = parts[1].span,
                                   .value = parts[2].span,
                                   .lasts = span_of(job->lasts),
                                   .cosines = span_of(job->cosines),
                                   .sines = span_of(job->sines),
                                   .positions = span_of(job->positions),
                                   .vectors = ceil_div(pairs, lanes) +
                                              ceil_div(problem->depth - 2 * pairs, lanes),
                                   .token_rows = problem->heads + 2 * problem->key_heads,
                                   .tokens = problem->queries,
                                   .heads = problem->heads,
                                   .key_heads = problem->key_heads,
                                   .capacity = problem->keys,
                                   .width = problem->depth,
                                   .pairs = pairs,
                                   .interleaved = job->options.interleaved,
                                   .last_limit = limit,
                                   .table_rows = table_rows,
                                   .position_rule = of_positions.rule};
    for (int i = 0; i < 3; i++) {
        Placement place = operand_placement(&parts[i]);
        arguments.offsets[i] = (uint32_t)place.offset;
        for (int axis = 0; axis < 3; axis++)
            arguments.strides[3 * i + axis] = (uint32_t)place.strides[axis];
    }
    arguments.turned_query = problem->query.span = call_scratch(call, dtype, job->query->count);
    arguments.key_cache = problem->key.span = call_modify(call, job->key_cache);
    arguments.value_cache = problem->value.span = call_modify(call, job->value_cache);
    launch_append_to_cache(
        call, dtype,
        work_items(problem->batches * problem->queries * arguments.token_rows * arguments.vectors),
        &arguments);
}

/* Ends the call. */
static Status attend(Call *call, const CachedAttention *job, Tensor *output)
{
    Tensor query = job->query, key = job->key, value = job->value;
    Attention problem = {.keeps.dtype = TYPE_BOOL,
                         .query_scale = 1,
                         .fill = -INFINITY,
                         .rule = SOFTMAX_EXCLUDING,
                         .heads_last = true};
    if (!take_attention_operand(call, "query", query, query) ||
        !take_attention_operand(call, "key", key, query) ||
        !take_attention_operand(call, "value", value, query) ||
        !plan_attention_shapes(call, query, key, value, &problem) ||
        !take_caches(call, job, &problem) || !take_angles(call, job, &problem) ||
        !plan_attention_mask(call, job->mask, NULL, query, &problem))
        return call_end(call);
    double largest = dtype_largest(dtype_real(query->dtype));
    int64_t window = job->options.window;
    check_between(call, "options->scale", job->options.scale, -largest, largest);
    check_between(call, "options->window", (double)window, 0, INFINITY);
    Span result = call_output(call, "output", output, query->dtype, query->shape);
    if (!span_present(result))
        return call_end(call);

    /* From here on heads come first, as in the caches. With one query that moves nothing. */
    Shape by_heads = {.ndim = 4,
                      .dims = {problem.batches, problem.heads, problem.queries, problem.depth}};
    Placement tokens_first = placement_dense(&query->shape);
    tokens_first.strides[2] = tokens_first.strides[1];
    tokens_first.strides[1] = problem.depth;
    problem.heads_last = false;
    problem.query.shape = &by_heads;
    problem.key.shape = problem.value.shape = &job->key_cache->shape;
    problem.output = problem.queries > 1 ? operand_in_span(result, &by_heads, tokens_first)
                                         : (Operand){result, .shape = &by_heads};
    problem.lasts = span_as_words(span_of(job->lasts));
    problem.scale = job->options.scale != 0 ? job->options.scale : 1 / sqrt((double)problem.depth);
    problem.first_sees = 1;
    problem.first_skips = 1 - (window > 0 ? MIN(window, problem.keys) : problem.keys);
    append(call, job, &problem);
    attention_run(call, &problem);
    return call_end(call);
}

Status cached_attention(const CachedAttention *job, Tensor *output)
{
    Call call = call_begin("polyop_cached_attention");
    return attend(&call, job, output);
}

Status polyop_cached_attention(Tensor query, Tensor key, Tensor value, Tensor key_cache,
                               Tensor value_cache, Tensor last_positions, Tensor cosines,
                               Tensor sines, Tensor positions, Tensor mask,
                               const PolyopCacheOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    CachedAttention job = {query,   key,   value,     key_cache, value_cache, last_positions,
                           cosines, sines, positions, mask,      .owner = ""};
    if (options)
        versioned_read("options", options, &job.options, sizeof job.options, &call.error);
    return attend(&call, &job, output);
}
