/* Attention's gradient with no score in memory. A team owns a tile of one side, query rows as in
 * attention/attention.inc or else keys, and goes through the other side a block at a time. The first operands
 * are the queries and the keys, whose products are the scores; the second are the output's gradient and the
 * values, whose products are the weights' slopes. All are dense. There are three launches:
 *
 *   FOR_STATS     each row's largest score, the inverse of its total, and its mean slope
 *   FOR_QUERIES   the scores' gradient times the keys
 *   FOR_KEYS      that times the queries; and in the later slices, the weights times the output's gradient */
@include attention/weights.inc
@include lib/transpose.inc
@enum GradientRole FOR_STATS FOR_QUERIES FOR_KEYS
@constant ROLE
@read T own_first, T other_first, T own_second, T other_second, any mask?
@write real stats, T first_result?, T second_result?
@param Divisor group, Divisor key_heads, Divisor tiles, Divisor slices, real scale
@param uint first_slices, uint queries, uint keys, uint depth, uint width, uint heads_last
@param uint mask_offset, uint mask_strides[4], int first_skips, int first_sees

#define OWNS_KEYS (ROLE == FOR_KEYS)
#define ALL_ROWS (args.queries * args.group.value)

struct Tile {
    uint batch, key_head, slice;
    bool is_second;
    uint first, count;         /* of its own side */
    uint begin, end;           /* of the other */
};

uint held_within(int index, uint length)
{
    return to_uint(clamp(index, 0, to_int(length)));
}

Tile tile_of(uint item, uint length)
{
    uint slice = divide(item, args.tiles), head = divide(slice, args.slices);
    Tile tile;
    tile.batch = divide(head, args.key_heads);
    tile.key_head = head - tile.batch * args.key_heads.value;
    tile.slice = slice - head * args.slices.value;
    tile.is_second = tile.slice >= args.first_slices;
    tile.slice -= tile.is_second ? args.first_slices : 0u;
    tile.first = (item - slice * args.tiles.value) * length;
    tile.count = min((OWNS_KEYS ? args.keys : ALL_ROWS) - tile.first, length);
    uint last = tile.first + tile.count - 1u;
    tile.begin = OWNS_KEYS ? held_within(to_int(tile.first) + 1 - args.first_sees, args.queries) * args.group.value
                           : held_within(to_int(divide(tile.first, args.group)) + args.first_skips, args.keys);
    tile.end = OWNS_KEYS ? held_within(to_int(last) + 1 - args.first_skips, args.queries) * args.group.value
                         : held_within(to_int(divide(last, args.group)) + args.first_sees, args.keys);
    return tile;
}

/* (line, where its mask starts, the first key that it sees, the end of those). A row past `end` sees none. */
uint4 place_of_row(Tile tile, uint index, uint end)
{
    uint row = min(index, end - 1u), position = divide(row, args.group);
    uint head = (tile.key_head - position) * args.group.value + row, heads = args.key_heads.value * args.group.value;
    return make_uint4(args.heads_last != 0u ? (tile.batch * args.queries + position) * heads + head : (tile.batch * heads + head) * args.queries + position,
                      args.mask_offset + tile.batch * args.mask_strides[0] + head * args.mask_strides[1] + position * args.mask_strides[2],
                      held_within(to_int(position) + args.first_skips, args.keys),
                      index < end ? held_within(to_int(position) + args.first_sees, args.keys) : 0u);
}

uint line_of_key(Tile tile, uint key)
{
    return args.heads_last != 0u ? (tile.batch * args.keys + key) * args.key_heads.value + tile.key_head : (tile.batch * args.key_heads.value + tile.key_head) * args.keys + key;
}

/* The kernel shares row_places and row_stats, for the tile's rows or the block's. */
void share_row(Tile tile, uint slot, uint first, uint end)
{
    uint4 place = place_of_row(tile, first + slot, end);
    row_places[slot] = place;
    if (ROLE != FOR_STATS)
        row_stats[slot] = load_pack(stats, place.x);
}

/* These take a place in the tile or in the block. Past the end is the last line. */
#define own_line_at(tile, i) (OWNS_KEYS ? line_of_key(tile, (tile).first + min(i, (tile).count - 1u)) : row_places[i].x)
#define other_line_at(tile, block, i) (OWNS_KEYS ? row_places[i].x : line_of_key(tile, min((block) + (i), (tile).end - 1u)))

/* Four neighbouring pairs, in which either the row or the key goes up. */
struct Pairs {
    uint slot, key;
    bool is_along_rows;
};

Pairs pairs_at(Tile tile, uint block, uint own, uint other, bool is_along_own)
{
    Pairs pairs;
    pairs.slot = OWNS_KEYS ? other : own;
    pairs.key = OWNS_KEYS ? tile.first + own : block + other;
    pairs.is_along_rows = is_along_own != OWNS_KEYS;
    return pairs;
}

/* -inf for a pair that is masked out. */
realv scores_of(Pairs pairs, realv products)
{
    real addends[4];
    UNROLL for (uint l = 0u; l < 4u; l++) {
        uint4 place = row_places[pairs.slot + (pairs.is_along_rows ? l : 0u)];
        uint key = pairs.key + (pairs.is_along_rows ? 0u : l);
        bool is_seen = key >= place.z && key < place.w;
        addends[l] = is_seen ? 0.0 : -REAL_INFINITY;
        if (present(mask) && is_seen) {
            real given = load(mask, place.y + key * args.mask_strides[3]);
            addends[l] = type_of(mask) != BOOL ? given : given != 0.0 ? 0.0 : -REAL_INFINITY;
        }
    }
    realv added = vector_from(addends, 0u);
    return where(is_less(added, -REAL_MAX), -REAL_INFINITY, products * args.scale + added);
}

/* What dropout multiplies the pairs' weights by, and so their slopes. */
realv thinning_of(Pairs pairs)
{
#ifdef DROPS
    if (DROPS) {
        uint lines[4];
        UNROLL for (uint l = 0u; l < 4u; l++)
            lines[l] = row_places[pairs.slot + (pairs.is_along_rows ? l : 0u)].x;
        return kept_scale() * kept(lines_from(lines, 0u), word_lane_numbers * (pairs.is_along_rows ? 0u : 1u) + pairs.key);
    }
#endif
    return splat(1.0);
}

#define STAT_OF(pairs, which, result) { \
    real each[4]; \
    UNROLL for (uint l = 0u; l < 4u; l++) \
        each[l] = lane(row_stats[pairs.slot + (pairs.is_along_rows ? l : 0u)], which); \
    result = vector_from(each, 0u); \
}

/* Also -inf less anything, and what would be a denormal, come to exactly 0. */
realv relative_weights(realv scores, realv most)
{
    return where(either(is_less(scores, -REAL_MAX), is_less(scores - most, REAL_TYPE == FLOAT64 ? -600.0 : -64.0)), 0.0, weight_of(scores, most));
}

/* A weight of 0 stays so, whatever it is multiplied by. */
realv weighed(realv weights, realv factors)
{
    return where(is_equal(weights, 0.0), 0.0, weights * factors);
}

/* What the other side's lines are multiplied by. The slopes count only in the first slices. */
realv factors_of(Tile tile, Pairs pairs, realv products, realv slopes)
{
    realv most, share, drift;
    STAT_OF(pairs, 0u, most)
    STAT_OF(pairs, 1u, share)
    STAT_OF(pairs, 2u, drift)
    realv weights = weighed(relative_weights(scores_of(pairs, products), most), share);
    realv thinning = thinning_of(pairs);
    return tile.is_second ? weights * thinning : weighed(weights, (slopes * thinning - drift) * args.scale);
}

/* The lanes each gather their own, and are merged at the end. */
struct Stats {
    realv most, total, drift;
};

Stats stats_of(realv most, realv total, realv drift)
{
    Stats made;
    made.most = most;
    made.total = total;
    made.drift = drift;
    return made;
}

Stats merged(Stats one, Stats other)
{
    realv most = larger(one.most, other.most), first = relative_weights(one.most, most), second = relative_weights(other.most, most);
    return stats_of(most, one.total * first + other.total * second, weighed(first, one.drift) + weighed(second, other.drift));
}

#define NO_STATS stats_of(splat(NO_MAXIMUM), splat(0.0), splat(0.0))
#define with_pairs(so_far, pairs, products, slopes) merged(so_far, stats_of(scores_of(pairs, products), splat(1.0), (slopes) * thinning_of(pairs)))

void store_stats(uint line, real most, real total, real drift)
{
    real share = total == 0.0 ? 0.0 : 1.0 / total, all[4] = {most, share, drift * share, 0.0};
    storev(stats, 4u * line, 4u, vector_from(all, 0u));
}

void store_gradient(Tile tile, uint own, uint column, realv sums)
{
    uint length = tile.is_second ? args.width : args.depth;
    if (own >= tile.count || column >= length)
        return;
    if (tile.is_second)
        storev(second_result, own_line_at(tile, own) * length + column, length - column, sums);
    else
        storev(first_result, own_line_at(tile, own) * length + column, length - column, sums);
}
