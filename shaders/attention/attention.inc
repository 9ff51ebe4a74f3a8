/* How attention's work is cut. The rows of a key head are the queries of all the heads that share it,
 * [query][head of the group]. An item is a tile of rows, a slice of the values' columns and a share of
 * the keys. It goes through its keys once, and rescales its sums whenever the largest score rises. */
@include attention/attention_output.inc
@include lib/transpose.inc
@include attention/dropout.inc
/* The two masks have the same strides. Where `allowed` is false, `fill` takes a score's place; then
 * the addends are added. */
@read T query, T key, T value, any addends?, any allowed?
@param real query_scale, real scale, real fill /* the first applies before the product, the second after */
@param Divisor group, Divisor key_heads, Divisor tiles, Divisor slices, Divisor shares
@param uint queries, uint keys, uint depth, uint heads_last, uint mask_strides[4]
@param uint first_key, uint share_keys
@param uint ahead, uint behind /* query i sees i + ahead - behind keys, */
@read uint lasts? /* and, in a cache, as many more as came before the first query, */
@param uint window /* or just the last so many that there would be */

#define HAS_MASK (present(addends) || present(allowed))
#define FIRST_MASK (present(allowed) ? 0u : 1u)
#define FOR_EACH_MASK(adds) NO_UNROLL for (uint adds = FIRST_MASK; adds < (present(addends) ? 2u : 1u); adds++)
#define ROWS_SHARE_MASK (args.mask_strides[2] == 0u && (args.mask_strides[1] == 0u || args.group.value == 1u))
#define KEY_STEP (args.heads_last != 0u ? args.key_heads.value : 1u)

#define PREFETCH_ROW(NAME, start, length) \
    NO_UNROLL for (uint at = 0u; at < (length); at += 64u / TYPE_BYTES(T_TYPE)) \
        prefetch_element(NAME, (start) + at)

struct Tile {
    uint batch, key_head, slice, share;
    uint first_row, rows;
    uint first_key, keys; /* from what its first row sees to what its last does */
    uint share_end, past;
    uint key_line;        /* the row of key and of value at first_key; the next is KEY_STEP on */
};

struct Row {
    uint line;
    uint mask; /* where its mask is at the tile's first key */
    uint skipped, keys; /* it sees the tile's from the one to the other */
};

/* Rows past the tile's end repeat its last. */
Row row_of(Tile tile, uint index)
{
    uint row = tile.first_row + min(index, tile.rows - 1u), position = divide(row, args.group);
    uint head = (tile.key_head - position) * args.group.value + row, heads = args.key_heads.value * args.group.value;
    uint end = max(position + args.ahead + tile.past, args.behind) - args.behind, start = end - min(end, args.window);
    Row found;
    found.line = args.heads_last != 0u ? (tile.batch * args.queries + position) * heads + head : (tile.batch * heads + head) * args.queries + position;
    found.mask = tile.batch * args.mask_strides[0] + head * args.mask_strides[1] + position * args.mask_strides[2] + tile.first_key * args.mask_strides[3];
    if (PLACED != 0u)
        found.mask += load_uint(places, 4u * PLACED_MASK);
    found.skipped = clamp(start, tile.first_key, tile.share_end) - tile.first_key;
    found.keys = clamp(end, tile.first_key, tile.share_end) - tile.first_key;
    return found;
}

/* Neighbouring items share their keys. The last rows see the most of them, so they go first. */
Tile tile_of(uint item, uint tile_rows)
{
    uint slice = divide(item, args.tiles), share = divide(slice, args.slices), head = divide(share, args.shares);
    Tile tile;
    tile.batch = divide(head, args.key_heads);
    tile.key_head = head - tile.batch * args.key_heads.value;
    tile.share = share - head * args.shares.value;
    tile.slice = slice - share * args.slices.value;
    tile.first_row = ((slice + 1u) * args.tiles.value - 1u - item) * tile_rows;
    tile.rows = min(args.queries * args.group.value - tile.first_row, tile_rows);
    tile.first_key = min(args.first_key + tile.share * args.share_keys, args.keys);
    tile.share_end = min(tile.first_key + args.share_keys, args.keys);
    tile.past = present(lasts) ? clamp(load_uint(lasts, tile.batch) + 1u, args.queries, args.keys) - args.queries : 0u;
    tile.keys = tile.key_line = 0u;
    tile.first_key += row_of(tile, 0u).skipped;
    tile.key_line = args.heads_last != 0u ? (tile.batch * args.keys + tile.first_key) * args.key_heads.value + tile.key_head : head * args.keys + tile.first_key;
    tile.keys = row_of(tile, tile.rows - 1u).keys;
    return tile;
}

/* Where the tile's key or value `index` starts. Their strides are for batch, head and position. */
uint key_start(uint operand, Tile tile, uint index, uint length)
{
    return PLACED != 0u ? place_of(operand, tile.batch, tile.key_head, tile.first_key + index) : (tile.key_line + index * KEY_STEP) * length;
}

#define query_vector(line, column) (args.query_scale * row_vector(query, line_start(PLACED_QUERY, line, args.depth), args.depth, column))
#define key_vector(tile, index, column) row_vector(key, key_start(PLACED_KEY, tile, index, args.depth), args.depth, column)
#define value_vector(tile, index, column) row_vector(value, key_start(PLACED_VALUE, tile, index, args.width), args.width, column)

/* What one of the masks adds to the score of the tile's key `index`, for a row's `mask`. */
real addend_at(uint adds, uint mask, uint index)
{
    uint at = mask + index * args.mask_strides[3];
    if (adds == 0u)
        return load_bits(allowed, at).x != 0u ? 0.0 : -REAL_INFINITY;
    return load(addends, at);
}

/* The same for `count` keys from there on. */
realv addends_from(uint adds, uint mask, uint index, uint count)
{
    if (args.mask_strides[3] == 0u)
        return splat(addend_at(adds, mask, 0u));
    if (adds == 0u)
        return where(is_equal(loadv(allowed, mask + index, count), 0.0), -REAL_INFINITY, 0.0);
    return loadv(addends, mask + index, count);
}

/* Dropped weights count in the total, but not in the sums. */
realv row_mean(realv sums, realv total)
{
    return mean_of(DROPS ? sums * kept_scale() : sums, total);
}

/* -inf stands for the fill, whatever the score is, unless it is added as a model's nodes would. */
realv masked(uint adds, realv score, realv addend)
{
    real replaces_below = adds != 0u && args.softmax_rule != SOFTMAX_EXCLUDING ? -REAL_INFINITY : -REAL_MAX;
    return where(is_less(addend, replaces_below), args.fill, score + addend);
}
