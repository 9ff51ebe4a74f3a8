/* An item is one tile of the result and one share of k. Neighbouring items share their columns. */
@include gemm/contraction.inc
@param Divisor m_tiles, Divisor n_tiles, Divisor splits
@param uint k_begin, uint k_share, uint k

struct Tile {
    uint batch, split, m, n; /* m and n count tiles */
    uint k_begin, k_end;
};

Tile tile_of(uint item)
{
    Tile tile;
    uint column = divide(item, args.m_tiles), layer = divide(column, args.n_tiles);
    tile.m = item - column * args.m_tiles.value;
    tile.n = column - layer * args.n_tiles.value;
    tile.batch = divide(layer, args.splits);
    tile.split = layer - tile.batch * args.splits.value;
    tile.k_begin = IS_PHASED ? 0u : min(args.k_begin + tile.split * args.k_share, args.k);
    tile.k_end = min(tile.k_begin + args.k_share, size_k);
    return tile;
}
