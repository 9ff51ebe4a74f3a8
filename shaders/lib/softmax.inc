/* y = the softmax of x along the reduction engine's axis; see ops/activation/softmax.h. */
@include lib/reduction.inc
@read T x, real totals?
@write T y
@param uint line_count

Term term(Chunk chunk, uint position)
{
    return single_term(chunk_load(x, chunk, position));
}

/* An exponential costs a CPU more than a trip along a row in its cache, and a GPU less. */
#define KEEPS_EXPONENTIALS (CPU_SHAPE != 0u && ALONG_ROWS != 0u && T_TYPE == REAL_TYPE && !present(totals))

/* The line's maximum and its sum of exp(x - maximum); unless the softmax follows, that sum less 1,
 * as in chunk_log_sum_exp. */
Term line_totals(Chunk chunk, bool softmax_follows)
{
    if (present(totals))
        return pair_term(line_load(totals, 0u, chunk), line_load(totals, args.line_count, chunk) + to_real(softmax_follows));
    realv most = chunk_maximum(chunk), sums = splat(0.0), maxima = splat(0.0);
    FOR_EACH_POSITION(position, chunk) {
        realv below = inside(chunk_load(x, looking_ahead(chunk), position) - most, chunk, position, -1.0), each = exp_of_negative(below);
        if (softmax_follows && KEEPS_EXPONENTIALS)
            chunk_store(y, chunk, position, each);
        if (!softmax_follows) {
            maxima += where(is_equal(below, 0.0), 1.0, 0.0);
            each = where(is_equal(below, 0.0), 0.0, each);
        }
        sums += inside(each, chunk, position, 0.0);
    }
    PRECISE realv total = chunk_total(sums);
    if (!softmax_follows)
        total += chunk_total(maxima) - 1.0;
    return pair_term(most, total);
}

/* y = scale * (softmax - one-hot). `hot` counts from the chunk's beginning, which makes it exact as
 * a real wherever it can match. */
void store_softmax(Chunk chunk, Term line, realv scale, realv hot)
{
    realv reciprocal = 1.0 / line.second;
    FOR_EACH_POSITION(position, chunk) {
        realv each = KEEPS_EXPONENTIALS ? chunk_load(y, chunk, position) : exp_of_negative(chunk_load(x, chunk, position) - line.value);
        realv here = to_real(position - chunk.begin) + (ALONG_ROWS != 0u ? lane_numbers : splat(0.0));
        realv value = scale * (each * reciprocal - where(is_equal(here, hot), 1.0, 0.0));
        if (KEEPS_EXPONENTIALS)
            chunk_store(y, chunk, position, value);
        else if (team_is_live)
            chunk_stream(y, chunk, position, value);
    }
}
