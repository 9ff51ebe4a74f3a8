/* Reductions across a team. Every invocation of the workgroup must call them, and all of a team get
 * the same result, in a fixed order of operations. */
@include lib/math.inc
@shared real team_values[GROUP_SIZE]

real team_reduce(real value, bool take_maximum)
{
    if (TEAM == 1u)
        return value;
    team_values[local_id] = value;
    group_barrier();
    UNROLL for (uint reach = TEAM / 2u; reach > 0u; reach /= 2u) {
        if (team_rank < reach) {
            real other = team_values[local_id + reach];
            value = take_maximum ? first_lane(max_keeping_nan(splat(value), splat(other))) : value + other;
            team_values[local_id] = value;
        }
        group_barrier();
    }
    value = team_values[local_id - team_rank];
    group_barrier();
    return value;
}

#define team_sum(value) team_reduce(value, false)
#define team_max(value) team_reduce(value, true)
