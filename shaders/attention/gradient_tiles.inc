/* Attention's gradient in the GPU shape, laid out as attention_gpu is: a team owns 64 lines, and takes blocks of 32.
 * Eight invocations share four of its own, which are the lanes of their products. */
@types f32 f16 bf16 f64
@constant VECTORS
@shared uint4 row_places[64u]
@shared realv row_stats[64u]
@include attention/gradient.inc

#define OWN 64u
#define BLOCK 32u
#define QUAD_PITCH 33u
#define OTHER_PITCH 9u
@define ATTENTION_GRADIENT_SHARED_VECTORS 944u
@shared realv by_quad[16u * 33u]  /* for four of its own, a slab of their lines or their factors */
@shared realv by_other[32u * 9u]  /* a slab of the block's lines */

#define own_quad (rank / 8u)
#define own_place (rank % 8u)
#define SLICE_VECTORS (8u * VECTORS)
#define SLAB_LINES (32u / VECTORS)

realv other_vector(Tile tile, bool is_second, uint block, uint index, uint column)
{
    uint length = is_second ? args.width : args.depth, start = other_line_at(tile, block, index) * length;
    column = block + index < tile.end ? column : length;
    return is_second ? row_vector(other_second, start, length, column) : row_vector(other_first, start, length, column);
}

/* With the block's lines own_place, 8 further on, and so on. */
struct Products {
    realv at[4];
};

Products multiply(Tile tile, bool is_second, uint block)
{
    Products products;
    GPU_UNROLL for (uint k = 0u; k < 4u; k++)
        products.at[k] = splat(0.0);
    uint length = !is_second ? args.depth : tile.is_second ? 0u : args.width;
    NO_UNROLL for (uint slab = 0u; slab < length; slab += 32u) {
        uint rank = local_id + (slab >> 31); /* as in attention_gpu, for Intel's compiler */
        realv square[4];
        GPU_UNROLL for (uint r = 0u; r < 4u; r++) {
            uint start = own_line_at(tile, own_quad * 4u + r) * length, column = slab + own_place * 4u;
            square[r] = is_second ? row_vector(own_second, start, length, column) : row_vector(own_first, start, length, column);
        }
        TRANSPOSE(square)
        group_barrier();
        GPU_UNROLL for (uint l = 0u; l < 4u; l++)
            by_quad[own_quad * QUAD_PITCH + l * 8u + own_place] = square[l];
        GPU_UNROLL for (uint i = 0u; i < 2u; i++)
            by_other[(own_quad + i * 16u) * OTHER_PITCH + own_place] = other_vector(tile, is_second, block, own_quad + i * 16u, slab + own_place * 4u);
        group_barrier();
        NO_UNROLL for (uint v = 0u; v < min((length - slab + 3u) / 4u, 8u); v++) {
            GPU_UNROLL for (uint l = 0u; l < 4u; l++)
                square[l] = by_quad[own_quad * QUAD_PITCH + l * 8u + v];
            GPU_UNROLL for (uint k = 0u; k < 4u; k++) {
                realv factors = by_other[(own_place + k * 8u) * OTHER_PITCH + v];
                GPU_UNROLL for (uint l = 0u; l < 4u; l++)
                    products.at[k] = multiply_add(square[l], lane(factors, l), products.at[k]);
            }
        }
    }
    return products;
}

void write_stats(Tile tile, Stats own)
{
    uint rank = local_id;
    group_barrier();
    by_quad[3u * local_id] = own.most;
    by_quad[3u * local_id + 1u] = own.total;
    by_quad[3u * local_id + 2u] = own.drift;
    group_barrier();
    Stats all = NO_STATS;
    NO_UNROLL for (uint at = 24u * own_quad; at < 24u * own_quad + 24u; at += 3u)
        all = merged(all, stats_of(by_quad[at], by_quad[at + 1u], by_quad[at + 2u]));
    if (own_place < 4u && own_quad * 4u + own_place < tile.count)
        store_stats(row_places[own_quad * 4u + own_place].x, lane_at(all.most, own_place), lane_at(all.total, own_place), lane_at(all.drift, own_place));
}

void run(uint item)
{
    Tile tile = tile_of(item, OWN);
    if (!OWNS_KEYS && local_id < OWN)
        share_row(tile, local_id, tile.first, tile.first + tile.count);
    Stats gathered = NO_STATS;
    realv sums[4u * VECTORS];
    GPU_UNROLL for (uint i = 0u; i < 4u * VECTORS; i++)
        sums[i] = splat(0.0);
    group_barrier();

    NO_UNROLL for (uint block = tile.begin; block < tile.end; block += BLOCK) {
        uint rank = local_id + (block >> 31);
        tile.first += block >> 31;
        if (OWNS_KEYS && rank < BLOCK)
            share_row(tile, rank, block, tile.end);
        group_barrier();
        Products products = multiply(tile, false, block), slopes = multiply(tile, true, block);
        group_barrier();
        /* They move up, as indexing them would put them in memory. */
        NO_UNROLL for (uint other = own_place; other < BLOCK + (block >> 31); other += 8u) {
            Pairs pairs = pairs_at(tile, block, own_quad * 4u, other, true);
            if (ROLE == FOR_STATS)
                gathered = with_pairs(gathered, pairs, products.at[0], slopes.at[0]);
            else
                by_quad[own_quad * QUAD_PITCH + other] = factors_of(tile, pairs, products.at[0], slopes.at[0]);
            GPU_UNROLL for (uint k = 1u; k < 4u; k++) {
                products.at[k - 1u] = products.at[k];
                slopes.at[k - 1u] = slopes.at[k];
            }
        }
        if (ROLE == FOR_STATS)
            continue;
        NO_UNROLL for (uint slab = 0u; slab < min(tile.end - block, BLOCK); slab += SLAB_LINES) {
            GPU_UNROLL for (uint cell = rank + (slab >> 31), i = 0u; i < 2u; i++, cell += 128u)
                by_other[cell] = other_vector(tile, tile.is_second, block, slab + cell / SLICE_VECTORS, (tile.slice * SLICE_VECTORS + cell % SLICE_VECTORS) * 4u);
            group_barrier();
            NO_UNROLL for (uint k = 0u; k < min(tile.end - block - slab, to_uint(SLAB_LINES)); k++) {
                realv factors = by_quad[own_quad * QUAD_PITCH + slab + k];
                GPU_UNROLL for (uint v = 0u; v < VECTORS; v++) {
                    realv line = by_other[k * SLICE_VECTORS + v * 8u + own_place];
                    GPU_UNROLL for (uint r = 0u; r < 4u; r++)
                        sums[r * VECTORS + v] = multiply_add(lane(factors, r), line, sums[r * VECTORS + v]);
                }
            }
            group_barrier();
        }
    }

    if (ROLE == FOR_STATS) {
        write_stats(tile, gathered);
        rejoin();
        return;
    }
    uint rank = local_id;
    NO_UNROLL for (uint done = 0u; done < 4u * VECTORS; done++) {
        store_gradient(tile, own_quad * 4u + done / VECTORS, (tile.slice * SLICE_VECTORS + done % VECTORS * 8u + own_place) * 4u, sums[0]);
        GPU_UNROLL for (uint i = 1u; i < 4u * VECTORS; i++)
            sums[i - 1u] = sums[i];
    }
    rejoin();
}
