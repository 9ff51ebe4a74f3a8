/* The element-wise engine's addressing; see ops/walk.h. An item is one vector along the innermost
 * level, which comes first in these arrays. */
@define WALK_LEVELS 8
@define WALK_OPERANDS 4
@param Divisor walk_extent[WALK_LEVELS]
@param uint walk_levels, uint walk_length, uint walk_offset[WALK_OPERANDS], uint walk_stride[32]

struct Step {
    uint at[WALK_OPERANDS]; /* each operand's first element */
    uint count;             /* how many lanes are inside the tensor */
};

Step walk_to(uint item)
{
    Step here;
    uint rest = divide(item, args.walk_extent[0]);
    uint position = (item - rest * args.walk_extent[0].value) * LANES;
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

#define walk_load(x, here, operand) (args.walk_stride[operand] == 0u ? splat(load(x, here.at[operand])) : load_strided(x, here.at[operand], args.walk_stride[operand], here.count))
#define walk_store(x, here, operand, value) store_strided(x, here.at[operand], args.walk_stride[operand], here.count, value)
