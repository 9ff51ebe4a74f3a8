/* Paths through the states, as logarithms of probabilities. The kernel declares `lattice`,
 * [N,T,2S+1]: the paths that are in a state at a frame, that frame's class included. */
@include loss/ctc_lengths.inc
@include lib/math.inc

realv shift_below(realv most)
{
    return where(is_less(most, -REAL_MAX), 0.0, most);
}

realv log_of_sum(realv a, realv b, realv c)
{
    realv shift = shift_below(max_keeping_nan(max_keeping_nan(a, b), c));
    return shift + logarithm(exponential(a - shift) + exponential(b - shift) + exponential(c - shift));
}

/* A path stays, steps, or skips the blank between two different labels. */
realv merge_paths(realv stay, realv advance, realv leap, realv may_leap)
{
    return log_of_sum(stay, advance, where(is_equal(may_leap, 0.0), -REAL_INFINITY, leap));
}

realv states_before(uint row, uint s, uint back)
{
    if (s > 0u)
        return loadv(lattice, row + s - back, args.max_states - s);
    real values[LANES];
    UNROLL for (uint l = 0u; l < LANES; l++)
        values[l] = l >= back && l < args.max_states ? load(lattice, row + l - back) : -REAL_INFINITY;
    return vector_from(values, 0);
}

/* The paths that reach the vector of states from s on at frame t, before its class is chosen. */
realv arrivals_at(uint n, uint t, uint s, realv may_leap)
{
    if (t == 0u)
        return first_lanes(splat(0.0), s == 0u ? 2u : 0u, -REAL_INFINITY);
    uint row = row_of(n, t - 1u);
    return merge_paths(loadv(lattice, row + s, args.max_states - s), states_before(row, s, 1u), states_before(row, s, 2u), may_leap);
}
