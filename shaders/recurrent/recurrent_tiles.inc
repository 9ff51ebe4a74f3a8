/* With TILED, a GPU's team takes a step's product for TILE_SAMPLES samples and TILE_VECTORS vectors of units. A quarter
 * of it has each gate, in blocks of four by four; then each invocation takes one sample's vector through the gates. */
@constant TILED
@define TILE_SAMPLES 32u
@define TILE_VECTORS 4u
@param Divisor sample_tiles, Divisor unit_tiles
/* A slab of 16 of k: 64 lines of weights, and 128 of factors. Each has a spare vector. */
@shared realv slab_lines[TILED != 0u ? 960u : 1u]

struct Shares {
    realv of_gate[4];
};

struct Corner {
    uint direction, member, vector;
};

Corner corner_of(uint item)
{
    uint above = divide(item, args.unit_tiles);
    Corner corner;
    corner.direction = divide(above, args.sample_tiles);
    corner.member = (above - corner.direction * args.sample_tiles.value) * TILE_SAMPLES;
    corner.vector = (item - above * args.unit_tiles.value) * TILE_VECTORS;
    return corner;
}

#define in_tile(corner) ((corner).member + local_id / TILE_VECTORS < args.batch.value && (corner).vector + local_id % TILE_VECTORS < args.vectors.value)

/* For units_of. */
uint units_in_tile(Corner corner)
{
    uint member = min(corner.member + local_id / TILE_VECTORS, args.batch.value - 1u);
    return (corner.direction * args.batch.value + member) * args.vectors.value + min(corner.vector + local_id % TILE_VECTORS, args.vectors.value - 1u);
}

/* Forward, each gate has its own rows of the weights; backward, its own stretch of both operands' rows. */
Shares shares_in_tile(Corner corner, bool is_backward)
{
    Shares shares;
#if GLSL || !CPU_SHAPE
    uint own_gate = local_id / 32u, samples = local_id / 4u % 8u, own_vector = local_id % 4u;
    realv sums[4];
    UNROLL for (uint r = 0u; r < 4u; r++)
        sums[r] = splat(0.0);
    NO_UNROLL for (uint slab = 0u; slab < args.width; slab += 16u) {
        /* As in attention_gpu, a 0 that compilers cannot see keeps them from holding every address. */
        uint k = slab + own_vector * 4u, rank = local_id + (slab >> 31);
        group_barrier();
        UNROLL for (uint i = 0u; i < (is_backward ? 6u : 3u); i++) {
            uint line = i * 32u + rank / 4u, offset = (i < 2u ? line / 16u : i - 2u) * args.width;
            uint unit = min(corner.vector * 4u + line % 16u, args.width - 1u), member = min(corner.member + line % 32u, args.batch.value - 1u);
            uint in_weights = corner.direction * args.weight_stride + (is_backward ? unit * args.depth + offset : (offset + unit) * args.depth);
            uint in_factors = (corner.direction * args.batch.value + member) * args.depth + offset;
            realv fetched = splat(0.0);
            if (k < args.width && offset < args.gate_width)
                fetched = i < 2u ? loadv(weights, in_weights + k, args.width - k) : loadv(product, in_factors + k, args.width - k);
            slab_lines[line * 5u + own_vector] = fetched;
        }
        group_barrier();
        NO_UNROLL for (uint v = 0u; v < 4u + (slab >> 31); v++) {
            realv square[4];
            UNROLL for (uint l = 0u; l < 4u; l++)
                square[l] = slab_lines[(own_gate * 16u + own_vector * 4u + l) * 5u + v];
            TRANSPOSE(square)
            UNROLL for (uint r = 0u; r < 4u; r++) {
                realv factors = slab_lines[(64u + (is_backward ? own_gate * 32u : 0u) + r * 8u + samples) * 5u + v];
                UNROLL for (uint l = 0u; l < 4u; l++)
                    sums[r] = multiply_add(lane(factors, l), square[l], sums[r]);
            }
        }
    }
    group_barrier();
    UNROLL for (uint r = 0u; r < 4u; r++)
        slab_lines[own_gate * 128u + r * 32u + local_id % 32u] = sums[r];
    group_barrier();
    UNROLL for (uint gate = 0u; gate < 4u; gate++)
        shares.of_gate[gate] = slab_lines[gate * 128u + local_id];
#endif
    return shares;
}
