/* The operands of the GPU-shaped GEMMs, whose teams each compute TILE_M by TILE_N results. a and b are
 * fetched alike, so b's columns are called rows here too. */
@include gemm/contraction_tiles.inc
/* Whether memory runs along the rows or along k, and whether the host found whole vectors there. */
@enum GemmFetch FETCH_ROWS FETCH_ROW_VECTORS FETCH_DEPTH FETCH_DEPTH_VECTORS
@constant TILE_M, TILE_N, A_FETCH, B_FETCH, A_DEPTH, B_DEPTH
@read T a, T b

#define TILE_ROWS(is_a) ((is_a) ? TILE_M : TILE_N)
#define FETCH(is_a) ((is_a) ? A_FETCH : B_FETCH)

#define DEPTH_OF(is_a) ((is_a) ? A_DEPTH : B_DEPTH)
#define IS_BOUNDED(is_a) (DEPTH_OF(is_a) == DEPTH_BOUNDED)

#define ELEMENT_BYTES to_uint(TYPE_BYTES(T_TYPE))
#define PER_QUAD (16u / ELEMENT_BYTES)
#if GLSL
#define load_quad(NAME, i) NAME##_quads[(i) / PER_QUAD]
#define load_half_quad(NAME, i) NAME##_pairs[(i) / (PER_QUAD / 2u)]
#else
#define load_quad(NAME, i) AS(uint4, ELEMENT(NAME, i))
#define load_half_quad(NAME, i) AS(uint2, ELEMENT(NAME, i))
#endif
#ifndef load_quad_of_b
#define load_quad_of_b(i) load_quad(b, i)
#define load_half_quad_of_b(i) load_half_quad(b, i)
#endif
/* What lies outside an operand's bounds, and what a word becomes before it is multiplied, which undoes itself. */
#ifndef outside_word
#define outside_word(is_a) 0u
#define as_factors(is_a, words) (words)
#endif
#define four_of(word) make_uint4(word, word, word, word)

/* (origin, extents, guards) */
uint4 bounds_of(bool is_a)
{
    return IS_BOUNDED(is_a) ? table_quad(is_a ? QUAD_OF_A : QUAD_OF_B) : make_uint4(0u, 0u, 0u, 0u);
}

/* Only then does taking the extents away clear every guard, each of which was set. */
bool is_inside(bool is_a, uint4 bounds, uint2 place)
{
    return !IS_BOUNDED(is_a) || ((place.y ^ (place.y - bounds.y)) & bounds.z) == bounds.z;
}

/* An element's place is its row's plus its k's. Indices past the end are held at the last vector of
 * `length`: such rows are never stored, and such k are zeroed. */
uint row_index(bool is_a, Tile tile, uint row, uint length)
{
    uint last = (is_a ? size_m : size_n) - (FETCH(is_a) == FETCH_ROW_VECTORS ? length : 1u);
    return min((is_a ? tile.m : tile.n) * TILE_ROWS(is_a) + row, last);
}

uint2 first_place(bool is_a, Tile tile)
{
    uint offset = IS_PHASED ? table_quad(is_a ? QUAD_OF_A : QUAD_OF_B).w : is_a ? args.a_offset : args.b_offset;
    return make_uint2(offset + offset_of(is_a ? MAP_A_BATCH : MAP_B_BATCH, tile.batch), bounds_of(is_a).x);
}

/* Sets places[i], for every `step`-th i below `count`, to the place of the tile's row `row`, which is written
 * in terms of i. One loop over the jumps serves all. */
#define PLACE_ROWS(places, count, step, is_a, tile, row, length) { \
    uint row_map = (is_a) ? MAP_A_M : MAP_B_N; \
    uint4 head = head_of(row_map); \
    uint2 origin = first_place(is_a, tile); \
    UNROLL for (uint i = 0u; i < (count); i += (step)) \
        places[i] = origin + strided_place(head, row_index(is_a, tile, row, length)); \
    NO_UNROLL for (uint level = 1u; level <= head.z; level++) { \
        uint4 jump = table_quad(args.maps[row_map] + level); \
        UNROLL for (uint i = 0u; i < (count); i += (step)) \
            places[i] += jumped(jump, row_index(is_a, tile, row, length)); \
    } \
}

struct DepthMap {
    uint4 quads[4];
};

DepthMap depth_map(bool is_a)
{
    DepthMap found;
    uint map = args.maps[is_a ? MAP_A_K : MAP_B_K];
    UNROLL for (uint i = 0u; i <= DEPTH_JUMPS; i++)
        found.quads[i] = DEPTH_OF(is_a) == DEPTH_PLAIN ? make_uint4(map, 0u, 0u, 0u) : table_quad(map + i);
    return found;
}

uint2 k_place_in(DepthMap map, bool is_a, uint k, uint length)
{
    uint index = min(k, size_k - (FETCH(is_a) == FETCH_DEPTH_VECTORS ? length : 1u));
    uint2 place = strided_place(map.quads[0], index);
    UNROLL for (uint i = 1u; i <= DEPTH_JUMPS; i++)
        if (DEPTH_OF(is_a) != DEPTH_PLAIN)
            place += jumped(map.quads[i], index);
    return place;
}

#define k_place(is_a, k, length) k_place_in(depth_map(is_a), is_a, k, length)

/* For an invocation that goes along k by itself: nothing jumps before `end`, so it divides only then. That takes
 * Mali 45 instructions. */
struct Stretch {
    uint2 origin;
    uint end;
};

Stretch no_stretch()
{
    Stretch stretch;
    stretch.origin = make_uint2(0u, 0u);
    stretch.end = 0u;
    return stretch;
}

Stretch stretch_with(Stretch stretch, bool is_a, uint k)
{
    if (DEPTH_OF(is_a) == DEPTH_PLAIN || k < stretch.end)
        return stretch;
    uint map = args.maps[is_a ? MAP_A_K : MAP_B_K];
    uint4 head = table_quad(map);
    stretch.origin = make_uint2(0u, 0u);
    stretch.end = ~0u;
    NO_UNROLL for (uint i = head.z; i > 0u; i--) {
        uint4 jump = table_quad(map + i);
        uint periods = (mul_hi(k, jump.z) + k) >> jump.w;
        stretch.origin += strided_place(jump, periods);
        stretch.end = (periods + 1u) * head.w;
    }
    return stretch;
}

uint2 place_in(Stretch stretch, bool is_a, uint k)
{
    return stretch.origin + strided_place(depth_map(is_a).quads[0], k);
}
