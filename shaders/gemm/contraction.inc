/* Addressing for the GEMM engine; see engines/gemm/contraction.h. An operand's element lies at the sum of one
 * offset for each of its axes. A map gives that offset: the index times a stride, or a table's entry. */
@include lib/transpose.inc
@enum ContractionMap MAP_A_BATCH MAP_A_M MAP_A_K MAP_B_BATCH MAP_B_N MAP_B_K
@enum ContractionMap MAP_C_BATCH MAP_C_M MAP_C_N MAP_BIAS_BATCH MAP_BIAS_M MAP_BIAS_N
@define MAP_COUNT 12
@read uint tables?
@param uint maps[MAP_COUNT], uint flags, uint a_offset, uint b_offset, uint c_offset
@param uint m, uint n

#if GLSL
#define FOR_EVERY_LANE(l) UNROLL for (uint l = 0u; l < LANES; l++)
#else
#define FOR_EVERY_LANE(l) FOR_EACH_LANE(l, LANES)
#endif

#define IS_TABLED(map) ((args.flags >> (map) & 1u) != 0u)

uint offset_of(uint map, uint index)
{
    return IS_TABLED(map) ? load_uint(tables, args.maps[map] + index) : index * args.maps[map];
}
