/* k goes by in slabs through shared memory, where 16-bit operands stay packed. */
@include gemm/gemm_floats.inc
@include gemm/gemm_cells.inc

#if T_TYPE == FLOAT16 && GLSL
#define HALF_OF(word, which) unpackHalf2x16(word)[which]
#elif T_TYPE == FLOAT16
#define HALF_OF(word, which) from_halves((ushort4)((ushort)(word >> (which) * 16u))).x
#elif GLSL
#define HALF_OF(word, which) uintBitsToFloat((which) == 0u ? word << 16 : word & 0xffff0000u)
#else
#define HALF_OF(word, which) as_float((which) == 0u ? word << 16 : word & 0xffff0000u)
#endif

/* Four rows at one k. */
realv read_slab(bool is_a, uint side, uint k, uint vector)
{
    uint4 cell = cells[cell_at(is_a, side, k * ELEMENT_BYTES / 4u, vector)];
#if T_TYPE == FLOAT64
    uint4 high = cells[cell_at(is_a, side, 2u * k + 1u, vector)];
#endif
#if T_TYPE == FLOAT16 || T_TYPE == BFLOAT16
    real values[4];
    UNROLL for (uint l = 0u; l < 4u; l++) {
        uint element = QUADS_ALONG_K(is_a) ? 2u * l + k % 2u : k % 2u * 4u + l;
        uint word = element < 2u ? cell.x : element < 4u ? cell.y : element < 6u ? cell.z : cell.w;
        values[l] = HALF_OF(word, element % 2u);
    }
    return vector_from(values, 0u);
#elif T_TYPE == FLOAT32 && GLSL
    return uintBitsToFloat(cell);
#elif T_TYPE == FLOAT32
    return as_float4(cell);
#elif GLSL
    return decode(Bits(cell, high), FLOAT64);
#else
    return as_double4((uint8)(cell.x, high.x, cell.y, high.y, cell.z, high.z, cell.w, high.w));
#endif
}

void run(uint item)
{
    Tile tile = tile_of(item);
    DECLARE_SUMS(sums);
    BEGIN_SLABS(tile, side)
        UNROLL_SLAB for (uint k = 0u; k < SLAB; k++) {
            realv columns[THREAD_N];
            UNROLL for (uint j = 0u; j < THREAD_N; j++)
                columns[j] = read_slab(false, side, k, own_vector(false, j));
            UNROLL for (uint i = 0u; i < THREAD_M; i++) {
                realv rows = read_slab(true, side, k, own_vector(true, i));
                UNROLL for (uint s = 0u; s < 4u * THREAD_N; s++)
                    sums[4u * i * THREAD_N + s] = multiply_add(lane(rows, s / THREAD_N), columns[s % THREAD_N], sums[4u * i * THREAD_N + s]);
            }
        }
    END_SLABS
    WRITE_SUMS(tile, sums)
}
