/* Reductions across a team. Every invocation of the workgroup must call them, and all of a team get
 * the same result. Neighbours are combined in pairs, then pairs of those, and so on, so the bits do
 * not depend on the device's subgroups.
 *
 * SUBGROUP is device_subgroup(): so many neighbours can exchange values without memory or barriers.
 * It may be 0. */
@include lib/math.inc
@constant SUBGROUP
@shared real team_values[GROUP_SIZE]

/* Neither API says which invocations share a subgroup. So where they shuffle, they are numbered by
 * their places in the subgroups, all of which are full. */
#if GLSL
#extension GL_KHR_shader_subgroup_shuffle : require
#undef local_id
#define local_id (SUBGROUP > 1u && TEAM > 1u ? gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID : gl_LocalInvocationID.x)
#elif SUBGROUP > 1 && TEAM > 1
#undef local_id
#define local_id (get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id())
#endif

/* On a device without shuffles, the Vulkan backend takes them out of the module. */
#if GLSL
#if REAL_TYPE == FLOAT64
#define shuffled(value, mask) packDouble2x32(subgroupShuffleXor(unpackDouble2x32(value), mask))
#else
#define shuffled(value, mask) subgroupShuffleXor(value, mask)
#endif
#elif SUBGROUP <= 1
#define shuffled(value, mask) (value)
#elif REAL_TYPE == FLOAT64
#define shuffled(value, mask) as_double(intel_sub_group_shuffle_xor(as_uint2(value), mask))
#else
#define shuffled(value, mask) intel_sub_group_shuffle_xor(value, mask)
#endif

real team_combine(real first, real second, bool take_maximum)
{
    PRECISE real sum = first + second;
    return take_maximum ? first_lane(max_keeping_nan(splat(first), splat(second))) : sum;
}

/* The loops count levels, as Mesa unrolls none that doubles its counter. */
#define LEVELS_IN(n) (n >= 256u ? 8u : n >= 128u ? 7u : n >= 64u ? 6u : n >= 32u ? 5u : n >= 16u ? 4u : n >= 8u ? 3u : n / 2u)
#define TEAM_LEVELS LEVELS_IN(TEAM)
#define SHUFFLED_LEVELS (SUBGROUP < TEAM ? LEVELS_IN(SUBGROUP) : TEAM_LEVELS)

real team_reduce(real value, bool take_maximum)
{
    if (TEAM == 1u)
        return value;
    UNROLL for (uint level = 0u; level < SHUFFLED_LEVELS; level++) {
        uint reach = 1u << level;
        real other = shuffled(value, reach);
        bool swap = take_maximum && (local_id & reach) != 0u; /* the order decides between 0 and -0 */
        value = team_combine(swap ? other : value, swap ? value : other, take_maximum);
    }
    UNROLL for (uint level = SHUFFLED_LEVELS; level < TEAM_LEVELS; level += 2u) {
        uint reach = 1u << level;
        team_values[local_id] = value;
        group_barrier();
        uint first = local_id & ~(3u * reach & (TEAM - 1u));
        value = team_combine(team_values[first], team_values[first + reach], take_maximum);
        if (2u * reach < TEAM)
            value = team_combine(value, team_combine(team_values[first + 2u * reach], team_values[first + 3u * reach], take_maximum), take_maximum);
        group_barrier();
    }
    return value;
}

#define team_sum(value) team_reduce(value, false)
#define team_max(value) team_reduce(value, true)
