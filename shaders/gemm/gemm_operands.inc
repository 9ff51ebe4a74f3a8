/* The operands of the GPU-shaped GEMMs, whose teams each compute TILE_M by TILE_N results. a and b are
 * fetched alike, so b's columns are called rows here too. */
@include gemm/contraction_tiles.inc
/* Whether memory runs along the rows or along k, and whether the host found whole vectors there. */
@enum GemmFetch FETCH_ROWS FETCH_ROW_VECTORS FETCH_DEPTH FETCH_DEPTH_VECTORS
@constant TILE_M, TILE_N, A_FETCH, B_FETCH
@read T a, T b

#define TILE_ROWS(is_a) ((is_a) ? TILE_M : TILE_N)
#define FETCH(is_a) ((is_a) ? A_FETCH : B_FETCH)

/* Indices past the end are held at the last vector of `length`: such rows are never stored, and such
 * k are zeroed. */
uint row_offset(bool is_a, Tile tile, uint row, uint length)
{
    uint last = (is_a ? args.m : args.n) - (FETCH(is_a) == FETCH_ROW_VECTORS ? length : 1u);
    uint start = (is_a ? args.a_offset : args.b_offset) + offset_of(is_a ? MAP_A_BATCH : MAP_B_BATCH, tile.batch);
    return start + offset_of(is_a ? MAP_A_M : MAP_B_N, min((is_a ? tile.m : tile.n) * TILE_ROWS(is_a) + row, last));
}

uint k_offset(bool is_a, uint k, uint length)
{
    uint last = args.k - (FETCH(is_a) == FETCH_DEPTH_VECTORS ? length : 1u);
    return offset_of(is_a ? MAP_A_K : MAP_B_K, min(k, last));
}
