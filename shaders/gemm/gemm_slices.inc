/* For a team in which SLICES invocations share out the k of each of SPREAD vectors of results. The kernel
 * shares `Sums slice_sums[TEAM]`. */

/* The sum over the slices, in a fixed order. Only the first slice gets it. */
Sums sum_of_slices(Sums sum, uint slice, uint vector)
{
    NO_UNROLL for (uint left = SLICES; left > 1u; left = max(left / 8u, 1u)) {
        uint next = max(left / 8u, 1u);
        group_barrier();
        if (slice < left)
            slice_sums[slice * SPREAD + vector] = sum;
        group_barrier();
        NO_UNROLL for (uint other = slice + next; slice < next && other < left; other += next)
            sum += slice_sums[other * SPREAD + vector];
    }
    return sum;
}
