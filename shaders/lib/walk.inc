/* The element-wise engine's addressing; see core/exec/walk.h. An item is one vector along the innermost
 * level, which comes first in these arrays. */
@include lib/stream.inc
@define WALK_CPU_RUN 64
@define WALK_LEVELS 8
@define WALK_OPERANDS 4
@param Divisor walk_extent[WALK_LEVELS]
@param uint walk_levels, uint walk_length, uint walk_offset[WALK_OPERANDS], uint walk_stride[32]

struct Step {
    uint at[WALK_OPERANDS]; /* each operand's first element */
    uint count;             /* how many lanes are inside the tensor */
};

/* An item is `length` elements. */
Step walk_to_run(uint item, uint length)
{
    Step here;
    uint rest = divide(item, args.walk_extent[0]);
    uint position = (item - rest * args.walk_extent[0].value) * length;
    here.count = args.walk_length - position;
    UNROLL for (uint operand = 0u; operand < WALK_OPERANDS; operand++)
        here.at[operand] = args.walk_offset[operand] + position * args.walk_stride[operand];
    NO_UNROLL for (uint level = 1u; level < args.walk_levels; level++) {
        uint above = divide(rest, args.walk_extent[level]);
        position = rest - above * args.walk_extent[level].value;
        rest = above;
        UNROLL for (uint operand = 0u; operand < WALK_OPERANDS; operand++)
            here.at[operand] += position * args.walk_stride[level * WALK_OPERANDS + operand];
    }
    return here;
}

#define walk_to(item) walk_to_run(item, LANES)

Step walk_on(Step here)
{
    here.count -= min(here.count, LANES);
    UNROLL for (uint operand = 0u; operand < WALK_OPERANDS; operand++)
        here.at[operand] += LANES * args.walk_stride[operand];
    return here;
}

Step walk_start(uint item)
{
    uint length = CPU_SHAPE != 0u ? WALK_CPU_RUN * LANES : LANES;
    Step here = walk_to_run(item, length);
    here.count = min(here.count, length);
    return here;
}

/* The vectors of an item of walk_plan_runs. */
#define FOR_EACH_STEP(here, item) NO_UNROLL for (Step here = walk_start(item); here.count > 0u; here.count = CPU_SHAPE != 0u ? here.count : 0u, here = walk_on(here))

#define walk_stream(x, here, operand, value) if (args.walk_stride[operand] == 1u) streamv(x, here.at[operand], here.count, value); else walk_store(x, here, operand, value)
#define walk_load(x, here, operand) (args.walk_stride[operand] == 0u ? splat(load(x, here.at[operand])) : load_strided(x, here.at[operand], args.walk_stride[operand], here.count))
#define walk_store(x, here, operand, value) store_strided(x, here.at[operand], args.walk_stride[operand], here.count, value)
