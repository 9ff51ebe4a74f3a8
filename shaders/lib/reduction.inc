/* The reduction engine; see engines/reduce/reduction.h. An item is one chunk of the middle axis of
 * (outer, axis, inner). With inner 1 (ALONG_ROWS) a team strides along the chunk a vector at a
 * time; otherwise one invocation goes down it with its lanes across inner.
 *
 * The including kernel defines `Term term(Chunk chunk, uint position)`. Its run() is usually
 *     Chunk chunk = chunk_of(item); store_partial(chunk, reduce_chunk(chunk));
 * and when there is only one part it may use the result at once, with FOR_EACH_POSITION. */
@include lib/stream.inc
@include lib/team.inc
@enum ReductionKind REDUCE_SUM REDUCE_SUM_PAIR REDUCE_MAX REDUCE_MOMENTS REDUCE_LOG_SUM_EXP
@define REDUCTION_TILE 32768
@constant REDUCTION, ALONG_ROWS
@write real partials?
@param Divisor reduction_parts, Divisor reduction_vectors
@param uint reduction_axis, uint reduction_inner, uint reduction_chunk, uint reduction_plane

/* What is reduced, and also the result, so that results can be reduced again:
 *
 *                 value      second                         weight
 *   SUM           sum
 *   SUM_PAIR      sum        another sum
 *   MAX           maximum
 *   MOMENTS       mean       sum of squared deviations      count
 *   LOG_SUM_EXP   maximum    sum of exp(x - maximum), less 1
 *
 * That 1 is the maximum's own term, which would swallow those of a near-certain class's rivals.
 */
struct Term {
    realv value, second, weight;
};

struct Chunk {
    uint outer, part, inner;
    uint begin, end;
    bool looks_ahead;
    uint ahead, ahead_step;
};

Term term(Chunk chunk, uint position);

Term pair_term(realv value, realv second)
{
    Term result;
    result.value = value;
    result.second = second;
    result.weight = splat(1.0);
    return result;
}

/* The term of one element, for any kind. */
Term single_term(realv value)
{
    return pair_term(value, splat(0.0));
}

Chunk chunk_of(uint item)
{
    Chunk chunk;
    uint line = ALONG_ROWS != 0u ? item : divide(item, args.reduction_vectors);
    chunk.inner = ALONG_ROWS != 0u ? 0u : (item - line * args.reduction_vectors.value) * LANES;
    chunk.outer = divide(line, args.reduction_parts);
    chunk.part = line - chunk.outer * args.reduction_parts.value;
    chunk.begin = chunk.part * args.reduction_chunk;
    chunk.end = min(chunk.begin + args.reduction_chunk, args.reduction_axis);
    chunk.looks_ahead = false;
    chunk.ahead = chunk.ahead_step = 0u;
    return chunk;
}

/* The same chunk, whose chunk_load also has a CPU fetch what a later item will read. Give it to the
 * longest pass, or the memory idles while that one works from the cache. The items across a small
 * tile share the next tile out, so that it is fetched in the order of its addresses. */
Chunk looking_ahead(Chunk chunk)
{
    uint length = chunk.end - chunk.begin, inner = ALONG_ROWS != 0u ? 1u : args.reduction_inner;
    uint start = (chunk.outer * args.reduction_axis + chunk.begin) * inner;
    bool by_tiles = ALONG_ROWS == 0u && length * inner <= REDUCTION_TILE;
    if (ALONG_ROWS != 0u)
        start += max(length, 1024u);
    else
        start += by_tiles ? length * (inner + chunk.inner) : chunk.inner + 4u * LANES;
    chunk.looks_ahead = true;
    chunk.ahead_step = by_tiles ? LANES : inner;
    chunk.ahead = start - chunk.begin * chunk.ahead_step;
    return chunk;
}

/* The chunk, or none of it: skips a reduction's work without putting its barriers in a branch. */
Chunk chunk_unless(bool skip, Chunk chunk)
{
    chunk.end = skip ? chunk.begin : chunk.end;
    return chunk;
}

#define FOR_EACH_POSITION(position, chunk) NO_UNROLL for (uint position = chunk.begin + team_rank * LANES; position < chunk.end; position += ALONG_ROWS != 0u ? TEAM * LANES : 1u)

/* The vector at a position is loadv(x, chunk_index(chunk, position), chunk_lanes(chunk, position)). */
uint chunk_index(Chunk chunk, uint position)
{
    uint row = chunk.outer * args.reduction_axis + position;
    return ALONG_ROWS != 0u ? row : row * args.reduction_inner + chunk.inner;
}

uint chunk_lanes(Chunk chunk, uint position)
{
    return ALONG_ROWS != 0u ? chunk.end - position : args.reduction_inner - chunk.inner;
}

#define chunk_vector(x, chunk, position) loadv(x, chunk_index(chunk, position), chunk_lanes(chunk, position))
#if GLSL
#define chunk_load chunk_vector
#else
#define chunk_load(x, chunk, position) (chunk.looks_ahead ? prefetch_element(x, chunk.ahead + (position) * chunk.ahead_step) : (void)0, chunk_vector(x, chunk, position))
#endif
#define chunk_stream(x, chunk, position, value) streamv(x, chunk_index(chunk, position), chunk_lanes(chunk, position), value)
#define chunk_store(x, chunk, position, value) storev(x, chunk_index(chunk, position), chunk_lanes(chunk, position), value)

/* From an array with one element for each (outer, inner), such as a finished reduction's plane. */
#define line_load(x, start, chunk) (ALONG_ROWS != 0u ? splat(load(x, (start) + chunk.outer)) : loadv(x, (start) + chunk.outer * args.reduction_inner + chunk.inner, args.reduction_inner - chunk.inner))

/* To such an array. The first part of each line writes it. */
#define line_store(x, start, chunk, value) if (chunk.part == 0u && team_rank == 0u && team_is_live) storev(x, (start) + chunk.outer * args.reduction_inner + chunk.inner, args.reduction_inner - chunk.inner, value)

/* From an array with one element for each position along the axis. */
#define position_load(x, chunk, position) (ALONG_ROWS != 0u ? loadv(x, position, chunk.end - (position)) : splat(load(x, position)))

/* Lanes past the end of a row must not count. */
realv inside(realv value, Chunk chunk, uint position, real neutral)
{
    if (ALONG_ROWS == 0u || (CPU_SHAPE != 0u && chunk.end - position >= LANES))
        return value;
    return first_lanes(value, chunk.end - position, neutral);
}

realv chunk_total(realv sums)
{
    return ALONG_ROWS != 0u ? splat(team_sum(sum_of_lanes(sums))) : sums;
}

realv chunk_maximum(Chunk chunk)
{
    realv most = splat(-REAL_INFINITY);
    FOR_EACH_POSITION(position, chunk)
        most = max_keeping_nan(most, inside(term(chunk, position).value, chunk, position, -REAL_INFINITY));
    return ALONG_ROWS != 0u ? splat(team_max(max_of_lanes(most))) : most;
}

Term chunk_sums(Chunk chunk)
{
    realv values = splat(0.0), seconds = splat(0.0);
    FOR_EACH_POSITION(position, chunk) {
        Term each = term(looking_ahead(chunk), position);
        values += inside(each.value, chunk, position, 0.0);
        seconds += inside(each.second, chunk, position, 0.0);
    }
    return pair_term(chunk_total(values), REDUCTION == REDUCE_SUM_PAIR ? chunk_total(seconds) : seconds);
}

/* Two passes, the second from the cache: E[x^2] - E[x]^2 would cancel. The second pass also
 * measures the rounding error of the first. */
Term chunk_moments(Chunk chunk)
{
    realv weights = splat(0.0), sums = splat(0.0), errors = splat(0.0), squares = splat(0.0);
    FOR_EACH_POSITION(position, chunk) {
        Term each = term(chunk, position);
        weights += inside(each.weight, chunk, position, 0.0);
        sums += inside(each.weight * each.value, chunk, position, 0.0);
    }
    realv weight = chunk_total(weights), mean = chunk_total(sums) / weight;
    FOR_EACH_POSITION(position, chunk) {
        Term each = term(looking_ahead(chunk), position);
        realv deviation = each.value - mean;
        errors += inside(each.weight * deviation, chunk, position, 0.0);
        squares += inside(each.second + each.weight * deviation * deviation, chunk, position, 0.0);
    }
    realv correction = chunk_total(errors) / weight;
    /* Squares that overflow stay infinite, and do not become NaN. */
    realv excess = weight * correction * correction;
    realv spread = max_keeping_nan(chunk_total(squares) - where(is_less(REAL_MAX, excess), 0.0, excess), splat(0.0));
    Term result = pair_term(where(is_nan(correction), mean, mean + correction), spread);
    result.weight = weight;
    return result;
}

Term chunk_log_sum_exp(Chunk chunk)
{
    realv most = chunk_maximum(chunk), sums = splat(0.0), maxima = splat(0.0);
    /* A chunk that is all -inf must add 0 to the others, not NaN. */
    realv shift = where(is_less(most, -REAL_MAX), 0.0, most);
    FOR_EACH_POSITION(position, chunk) {
        Term each = term(looking_ahead(chunk), position);
        realv below = each.value - shift;
        maskv is_maximum = is_equal(below, 0.0);
        sums += inside(where(is_maximum, each.second, (1.0 + each.second) * exp_of_negative(below)), chunk, position, 0.0);
        maxima += inside(where(is_maximum, 1.0, 0.0), chunk, position, 0.0);
    }
    PRECISE realv rest = chunk_total(sums) + (chunk_total(maxima) - 1.0);
    return pair_term(most, rest);
}

/* Along rows, every lane of every invocation in the team gets the result. */
Term reduce_chunk(Chunk chunk)
{
    Term result;
    if (REDUCTION == REDUCE_MAX)
        result = single_term(chunk_maximum(looking_ahead(chunk)));
    else if (REDUCTION == REDUCE_MOMENTS)
        result = chunk_moments(chunk);
    else if (REDUCTION == REDUCE_LOG_SUM_EXP)
        result = chunk_log_sum_exp(chunk);
    else
        result = chunk_sums(chunk);
    return result;
}

#define HAS_SECOND (REDUCTION != REDUCE_SUM && REDUCTION != REDUCE_MAX)
#define HAS_WEIGHT (REDUCTION == REDUCE_MOMENTS)

void store_partial(Chunk chunk, Term result)
{
    if (team_rank != 0u || !team_is_live)
        return;
    uint at = (chunk.outer * args.reduction_parts.value + chunk.part) * args.reduction_inner + chunk.inner;
    uint count = ALONG_ROWS != 0u ? 1u : args.reduction_inner - chunk.inner;
    storev(partials, at, count, result.value);
    if (HAS_SECOND)
        storev(partials, at + args.reduction_plane, count, result.second);
    if (HAS_WEIGHT)
        storev(partials, at + 2u * args.reduction_plane, count, result.weight);
}
