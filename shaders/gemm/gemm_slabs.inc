/* Brings slabs of a and b, SLAB_WORDS words deep, to registers on their way to shared memory. They
 * move in quads of 16 bytes, whose elements stay packed. A quad lies along k, or else across
 * ROWS_IN_QUAD rows, which the kernel defines. It follows memory if it can be read as a vector;
 * otherwise it lies the other way, so that neighbouring invocations read neighbouring elements. */
@include gemm/gemm_operands.inc
@constant SLAB_WORDS, BUFFERS

#define ELEMENT_BYTES to_uint(TYPE_BYTES(T_TYPE))
#define PER_QUAD (16u / ELEMENT_BYTES)
#define SLAB (SLAB_WORDS * 4u / ELEMENT_BYTES)
#define IN_VECTORS(is_a) (FETCH(is_a) == FETCH_ROW_VECTORS || FETCH(is_a) == FETCH_DEPTH_VECTORS)
#define QUADS_ALONG_K(is_a) (FETCH(is_a) == FETCH_ROWS || FETCH(is_a) == FETCH_DEPTH_VECTORS)
#define QUAD_ROWS(is_a) (QUADS_ALONG_K(is_a) ? 1u : ROWS_IN_QUAD)
#define QUAD_DEPTH(is_a) (PER_QUAD / QUAD_ROWS(is_a))
/* An invocation's quads all have the same k, so that it looks few offsets up in the loop. */
#define QUADS(is_a) (TILE_ROWS(is_a) * SLAB_WORDS / 4u / TEAM)
#define K_PLACES(is_a) (SLAB / QUAD_DEPTH(is_a))
#define ROW_PLACES(is_a) (TEAM / K_PLACES(is_a))

#if GLSL
#define load_quad(NAME, i) NAME##_quads[(i) / PER_QUAD]
#define load_half_quad(NAME, i) NAME##_pairs[(i) / (PER_QUAD / 2u)]
#else
#define load_quad(NAME, i) AS(uint4, ELEMENT(NAME, i))
#define load_half_quad(NAME, i) AS(uint2, ELEMENT(NAME, i))
#endif

struct Fetcher {
    uint row_offsets[16], k_offsets[8];
    uint4 quads[4];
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

Fetcher aim_at(Fetcher fetcher, bool is_a, uint slab)
{
    UNROLL for (uint i = 0u; i < (FETCH(is_a) == FETCH_DEPTH_VECTORS ? 1u : QUAD_DEPTH(is_a)); i++)
        fetcher.k_offsets[i] = k_offset(is_a, slab + quad_k(is_a) + i, PER_QUAD);
    return fetcher;
}

uint4 gather_quad(Fetcher fetcher, bool is_a, uint quad)
{
    uint2 bits[PER_QUAD];
    UNROLL for (uint i = 0u; i < PER_QUAD; i++) {
        uint at = fetcher.row_offsets[quad * QUAD_ROWS(is_a) + i % QUAD_ROWS(is_a)] + fetcher.k_offsets[i / QUAD_ROWS(is_a)];
        bits[i] = is_a ? load_bits(a, at) : load_bits(b, at);
    }
#if T_TYPE == FLOAT64
    return make_uint4(bits[0].x, bits[0].y, bits[1].x, bits[1].y);
#elif T_TYPE == FLOAT32
    return make_uint4(bits[0].x, bits[1].x, bits[2].x, bits[3].x);
#else
    return make_uint4(bits[0].x, bits[2].x, bits[4].x, bits[6].x) | make_uint4(bits[1].x, bits[3].x, bits[5].x, bits[7].x) << 16;
#endif
}

/* Reads the slab that was aimed at, and aims at the next. */
Fetcher fetch(Fetcher fetcher, bool is_a, uint next_slab)
{
    UNROLL for (uint quad = 0u; quad < QUADS(is_a); quad++) {
        uint row = fetcher.row_offsets[quad * QUAD_ROWS(is_a)], at = row + fetcher.k_offsets[0];
        if (!IN_VECTORS(is_a)) {
            fetcher.quads[quad] = gather_quad(fetcher, is_a, quad);
        } else if (QUADS_ALONG_K(is_a) || ROWS_IN_QUAD == PER_QUAD) {
            fetcher.quads[quad] = is_a ? load_quad(a, at) : load_quad(b, at);
        } else {
            uint below = row + fetcher.k_offsets[1];
            uint2 first = is_a ? load_half_quad(a, at) : load_half_quad(b, at);
            uint2 second = is_a ? load_half_quad(a, below) : load_half_quad(b, below);
            fetcher.quads[quad] = make_uint4(first.x, first.y, second.x, second.y);
        }
    }
    return aim_at(fetcher, is_a, next_slab);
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
    UNROLL for (uint i = 0u; i < 16u; i++) {
        fetcher.row_offsets[i] = fetcher.k_offsets[i / 2u] = 0u;
        fetcher.quads[i / 4u] = make_uint4(0u, 0u, 0u, 0u);
    }
    UNROLL for (uint i = 0u; i < QUADS(is_a) * QUAD_ROWS(is_a); i++)
        fetcher.row_offsets[i] = row_offset(is_a, tile, quad_row(is_a, i / QUAD_ROWS(is_a)) + i % QUAD_ROWS(is_a), ROWS_IN_QUAD);
    fetcher = fetch(aim_at(fetcher, is_a, last_slab(tile)), is_a, tile.k_begin);
    uint depth = tile.k_end - last_slab(tile);
    UNROLL for (uint quad = 0u; quad < QUADS(is_a); quad++)
        fetcher.quads[quad] &= make_uint4(bits_within(is_a, 0u, depth), bits_within(is_a, 1u, depth), bits_within(is_a, 2u, depth), bits_within(is_a, 3u, depth));
    return fetcher;
}

/* These stand round the code that multiplies one slab, which is in the buffer `side`. Meanwhile the
 * next slab is on its way, and the offsets of the one after. Two buffers need only one barrier a slab.
 * The kernel defines publish(fetcher, is_a, side). */
#define BEGIN_SLABS(tile, side) \
    Fetcher from_a = fetch_last_slab(true, tile), from_b = fetch_last_slab(false, tile); \
    NO_UNROLL for (uint slab = tile.k_begin, side = 0u; slab < tile.k_end; slab += SLAB, side ^= BUFFERS - 1u) { \
        publish(from_a, true, side); \
        publish(from_b, false, side); \
        group_barrier(); \
        from_a = fetch(from_a, true, slab + SLAB); \
        from_b = fetch(from_b, false, slab + SLAB);
#define END_SLABS \
        if (BUFFERS == 1u) \
            group_barrier(); \
    }
