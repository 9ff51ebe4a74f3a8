/* Addressing for the GEMM engine; see engines/gemm/contraction.h. An operand's element lies at the sum of one
 * offset for each of its axes. A map gives that offset: the index times a stride, or for several levels
 * what `tables` says. With HAS_TABLES that has each offset. Otherwise it has quads: those of TableQuad, and
 * then for each such map (stride, position's stride, count of jumps, first extent) and its jumps. */
@include lib/transpose.inc
@enum ContractionMap MAP_A_BATCH MAP_A_M MAP_A_K MAP_B_BATCH MAP_B_N MAP_B_K
@enum ContractionMap MAP_C_BATCH MAP_C_M MAP_C_N MAP_BIAS_BATCH MAP_BIAS_M MAP_BIAS_N
@define MAP_COUNT 12
@define DEPTH_JUMPS 3 /* a map of k has this many, some of which may be nothing */
/* Whether an operand's k is one stride, or several levels, or those and Bounds too. */
@enum GemmDepth DEPTH_PLAIN DEPTH_NESTED DEPTH_BOUNDED
/* (origin, extents, guards, offset) for a and for b, and (m, n, k, c's offset). */
@enum TableQuad QUAD_OF_A QUAD_OF_B QUAD_OF_SIZES QUAD_OF_FIRST_MAP
@read uint tables?
@param uint maps[MAP_COUNT], uint flags, uint a_offset, uint b_offset, uint c_offset
@param uint m, uint n

#if GLSL
#define FOR_EVERY_LANE(l) UNROLL for (uint l = 0u; l < LANES; l++)
#else
#define FOR_EVERY_LANE(l) FOR_EACH_LANE(l, LANES)
#endif

/* These two share a word with the maps' bits, so that the parameters fit in push constants. */
@define GEMM_FLAG_ACCUMULATE 0x10000u
@define GEMM_FLAG_BIAS_ALONG_N 0x20000u
#define HAS_FLAG(flag) ((args.flags & flag) != 0u)

#ifndef HAS_TABLES
#define HAS_TABLES (CPU_SHAPE != 0u)
#endif
/* See gemm/phases.inc. */
#ifndef IS_PHASED
#define IS_PHASED false
#define first_table_quad 0u
#endif
#define table_quad(i) load_uint4(tables, first_table_quad + (i))
#define size_m (IS_PHASED ? table_quad(QUAD_OF_SIZES).x : args.m)
#define size_n (IS_PHASED ? table_quad(QUAD_OF_SIZES).y : args.n)
#define size_k (IS_PHASED ? table_quad(QUAD_OF_SIZES).z : args.k)

#define IS_TABLED(map) ((args.flags >> (map) & 1u) != 0u)

/* A place is an offset and a position. */
uint2 strided_place(uint4 strides, uint index)
{
    return make_uint2(index * strides.x, index * strides.y);
}

/* A jump is what a place gains in each period of a level, and then a multiplier and a shift that divide by
 * the period. */
uint2 jumped(uint4 jump, uint index)
{
    return strided_place(jump, (mul_hi(index, jump.z) + index) >> jump.w);
}

/* A map's first quad, also if it is only a stride. */
uint4 head_of(uint map)
{
    return !HAS_TABLES && IS_TABLED(map) ? table_quad(args.maps[map]) : make_uint4(args.maps[map], 0u, 0u, 0u);
}

uint offset_of(uint map, uint index)
{
    if (HAS_TABLES)
        return IS_TABLED(map) ? load_uint(tables, args.maps[map] + index) : index * args.maps[map];
    uint4 head = head_of(map);
    uint offset = index * head.x;
    NO_UNROLL for (uint i = 1u; i <= head.z; i++)
        offset += jumped(table_quad(args.maps[map] + i), index).x;
    return offset;
}

struct LaneOffsets {
    uint at[MAX_LANES];
};

/* Of `count` indices from `first` on, the last of which fills the other lanes. Turnip leaves a loop over the
 * lanes rolled if there is another within. */
LaneOffsets offsets_of(uint map, uint first, uint count)
{
    LaneOffsets offsets;
    uint4 head = head_of(map);
    FOR_EVERY_LANE(l)
        offsets.at[l] = HAS_TABLES ? offset_of(map, first + min(l, count - 1u)) : (first + min(l, count - 1u)) * head.x;
    NO_UNROLL for (uint i = 1u; i <= head.z; i++) {
        uint4 jump = table_quad(args.maps[map] + i);
        FOR_EVERY_LANE(l)
            offsets.at[l] += jumped(jump, first + min(l, count - 1u)).x;
    }
    return offsets;
}
