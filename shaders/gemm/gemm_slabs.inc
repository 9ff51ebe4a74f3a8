/* Brings slabs of a and b, SLAB_WORDS words deep, to registers on their way to shared memory. They
 * move in quads of 16 bytes, whose elements stay packed. A quad lies along k, or else across
 * ROWS_IN_QUAD rows, which the kernel defines. It follows memory if it can be read as a vector;
 * otherwise it lies the other way, so that neighbouring invocations read neighbouring elements. */
@include gemm/gemm_operands.inc
@constant SLAB_WORDS, BUFFERS
/* Where k has levels, each of a slab's is worked out by one invocation: [buffer][operand][k]. */
@shared uint2 k_places[A_DEPTH + B_DEPTH == 0u ? 1u : BUFFERS * 4u * SLAB_WORDS]

#define SLAB (SLAB_WORDS * 4u / ELEMENT_BYTES)
#define IN_VECTORS(is_a) (FETCH(is_a) == FETCH_ROW_VECTORS || FETCH(is_a) == FETCH_DEPTH_VECTORS)
#define QUADS_ALONG_K(is_a) (FETCH(is_a) == FETCH_ROWS || FETCH(is_a) == FETCH_DEPTH_VECTORS)
#define QUAD_ROWS(is_a) (QUADS_ALONG_K(is_a) ? 1u : ROWS_IN_QUAD)
#define QUAD_DEPTH(is_a) (PER_QUAD / QUAD_ROWS(is_a))
/* An invocation's quads all have the same k, so that it looks few offsets up in the loop. */
#define QUADS(is_a) (TILE_ROWS(is_a) * SLAB_WORDS / 4u / TEAM)
#define K_PLACES(is_a) (SLAB / QUAD_DEPTH(is_a))
#define ROW_PLACES(is_a) (TEAM / K_PLACES(is_a))

struct Fetcher {
    uint2 rows[32], depths[8];
    uint4 quads[4], bounds;
    uint outside;
};

uint quad_row(bool is_a, uint quad)
{
    uint place = FETCH(is_a) >= FETCH_DEPTH ? local_id / K_PLACES(is_a) : local_id % ROW_PLACES(is_a);
    return (place + quad * ROW_PLACES(is_a)) * QUAD_ROWS(is_a);
}

uint quad_k(bool is_a)
{
    return (FETCH(is_a) >= FETCH_DEPTH ? local_id % K_PLACES(is_a) : local_id / ROW_PLACES(is_a)) * QUAD_DEPTH(is_a);
}

#define OWN_DEPTHS(is_a) (FETCH(is_a) == FETCH_DEPTH_VECTORS ? 1u : QUAD_DEPTH(is_a))
#define SHARED_PLACE(is_a, side, k) k_places[(2u * (side) + ((is_a) ? 0u : 1u)) * SLAB + (k)]

void share_places(bool is_a, uint slab, uint side)
{
    if (DEPTH_OF(is_a) != DEPTH_PLAIN)
        if (local_id < SLAB)
            SHARED_PLACE(is_a, side, local_id) = k_place(is_a, slab + local_id, PER_QUAD);
}

Fetcher aim_at(Fetcher fetcher, bool is_a, uint slab, uint side)
{
    UNROLL for (uint i = 0u; i < OWN_DEPTHS(is_a); i++)
        fetcher.depths[i] = DEPTH_OF(is_a) == DEPTH_PLAIN ? k_place(is_a, slab + quad_k(is_a) + i, PER_QUAD) : SHARED_PLACE(is_a, side, quad_k(is_a) + i);
    return fetcher;
}

uint4 gather_quad(Fetcher fetcher, bool is_a, uint quad)
{
    uint2 bits[PER_QUAD];
    UNROLL for (uint i = 0u; i < PER_QUAD; i++) {
        uint2 place = fetcher.rows[quad * QUAD_ROWS(is_a) + i % QUAD_ROWS(is_a)] + fetcher.depths[i / QUAD_ROWS(is_a)];
        bits[i] = make_uint2(fetcher.outside, 0u);
        if (is_inside(is_a, fetcher.bounds, place))
            bits[i] = is_a ? load_bits(a, place.x) : load_bits(b, place.x);
    }
#if T_TYPE == FLOAT64
    return make_uint4(bits[0].x, bits[0].y, bits[1].x, bits[1].y);
#elif T_TYPE == FLOAT32
    return make_uint4(bits[0].x, bits[1].x, bits[2].x, bits[3].x);
#else
    return make_uint4(bits[0].x, bits[2].x, bits[4].x, bits[6].x) | make_uint4(bits[1].x, bits[3].x, bits[5].x, bits[7].x) << 16;
#endif
}

uint2 fetch_half_quad(Fetcher fetcher, bool is_a, uint2 place)
{
    uint2 bits = make_uint2(0u, 0u);
    if (is_inside(is_a, fetcher.bounds, place))
        bits = is_a ? load_half_quad(a, place.x) : load_half_quad_of_b(place.x);
    return bits;
}

/* Reads the slab that was aimed at. */
Fetcher fetch(Fetcher fetcher, bool is_a)
{
    UNROLL for (uint quad = 0u; quad < QUADS(is_a); quad++) {
        uint2 row = fetcher.rows[quad * QUAD_ROWS(is_a)], place = row + fetcher.depths[0];
        if (!IN_VECTORS(is_a)) {
            fetcher.quads[quad] = gather_quad(fetcher, is_a, quad);
        } else if (QUADS_ALONG_K(is_a) || ROWS_IN_QUAD == PER_QUAD) {
            fetcher.quads[quad] = four_of(fetcher.outside);
            if (is_inside(is_a, fetcher.bounds, place))
                fetcher.quads[quad] = is_a ? load_quad(a, place.x) : load_quad_of_b(place.x);
        } else {
            uint2 first = fetch_half_quad(fetcher, is_a, place), second = fetch_half_quad(fetcher, is_a, row + fetcher.depths[1]);
            fetcher.quads[quad] = make_uint4(first.x, first.y, second.x, second.y);
        }
    }
    return fetcher;
}

uint last_slab(Tile tile)
{
    return tile.k_begin + (max(tile.k_end - tile.k_begin, 1u) - 1u) / SLAB * SLAB;
}

/* The bits of one word of a quad that lie within the first `depth` of the slab. */
uint bits_within(bool is_a, uint word, uint depth)
{
    uint low = word * 4u / ELEMENT_BYTES / QUAD_ROWS(is_a), high = (word * 4u + 2u) / ELEMENT_BYTES / QUAD_ROWS(is_a);
    return (quad_k(is_a) + low < depth ? 0xffffu : 0u) | (quad_k(is_a) + high < depth ? 0xffff0000u : 0u);
}

/* Only the last slab can be partial. It is taken first, so that the loop masks nothing. */
Fetcher fetch_last_slab(bool is_a, Tile tile)
{
    /* Intel's compiler keeps in memory what is copied but never set. */
    Fetcher fetcher;
    UNROLL for (uint i = 0u; i < 32u; i++) {
        fetcher.rows[i] = fetcher.depths[i / 4u] = make_uint2(0u, 0u);
        fetcher.quads[i / 8u] = make_uint4(0u, 0u, 0u, 0u);
    }
    fetcher.bounds = bounds_of(is_a);
    fetcher.outside = outside_word(is_a);
    PLACE_ROWS(fetcher.rows, QUADS(is_a) * QUAD_ROWS(is_a), IN_VECTORS(is_a) ? QUAD_ROWS(is_a) : 1u, is_a, tile,
               quad_row(is_a, i / QUAD_ROWS(is_a)) + i % QUAD_ROWS(is_a), ROWS_IN_QUAD)
    UNROLL for (uint i = 0u; i < OWN_DEPTHS(is_a); i++)
        fetcher.depths[i] = k_place(is_a, last_slab(tile) + quad_k(is_a) + i, PER_QUAD);
    fetcher = fetch(fetcher, is_a);
    uint depth = tile.k_end - last_slab(tile);
    uint4 kept = make_uint4(bits_within(is_a, 0u, depth), bits_within(is_a, 1u, depth), bits_within(is_a, 2u, depth), bits_within(is_a, 3u, depth));
    UNROLL for (uint quad = 0u; quad < QUADS(is_a); quad++)
        fetcher.quads[quad] = as_factors(is_a, as_factors(is_a, fetcher.quads[quad]) & kept);
    return fetcher;
}

/* These stand round the code that multiplies one slab, which is in the buffer `side`. Meanwhile the
 * next slab is on its way. Two buffers need only one barrier a slab.
 * The kernel defines publish(fetcher, is_a, side). */
#define BEGIN_SLABS(tile, side) \
    Fetcher from_a = fetch_last_slab(true, tile), from_b = fetch_last_slab(false, tile); \
    NO_UNROLL for (uint slab = tile.k_begin, side = 0u; slab < tile.k_end; slab += SLAB, side ^= BUFFERS - 1u) { \
        publish(from_a, true, side); \
        publish(from_b, false, side); \
        share_places(true, slab, side); \
        share_places(false, slab, side); \
        group_barrier(); \
        from_a = fetch(aim_at(from_a, true, slab, side), true); \
        from_b = fetch(aim_at(from_b, false, slab, side), false);
#define END_SLABS \
        if (BUFFERS == 1u) \
            group_barrier(); \
    }
