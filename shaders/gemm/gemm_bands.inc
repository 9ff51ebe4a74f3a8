/* How a team's subgroups, which stand SUBGROUPS_M by SUBGROUPS_N, share out a tile on matrix units. */
@constant MATRIX_M, MATRIX_N, MATRIX_K, SUBGROUPS_M, SUBGROUPS_N, SHARED_QUADS

#define OWN_M (TILE_M / MATRIX_M / SUBGROUPS_M)
#define OWN_N (TILE_N / MATRIX_N / SUBGROUPS_N)
#define RESULT_PITCH (TILE_N / 4u + 1u)

/* A subgroup's matrices lie all the subgroups apart, so that the i-th of all make up a band. */
#define own_m (own_subgroup / SUBGROUPS_N * MATRIX_M)
#define own_n (own_subgroup % SUBGROUPS_N * MATRIX_N)
#define BAND_M (SUBGROUPS_M * MATRIX_M)
#define BAND_N (SUBGROUPS_N * MATRIX_N)

#define DECLARE_MATRICES(sums) \
    MatrixC sums[OWN_M * OWN_N]; \
    UNROLL for (uint i = 0u; i < OWN_M * OWN_N; i++) \
        sums[i] = MatrixC(0)

/* LOAD(matrix, is_a, row) gives the operands. */
#define MULTIPLY_MATRICES(sums, LOAD) { \
    MatrixB columns[OWN_N]; \
    UNROLL for (uint j = 0u; j < OWN_N; j++) { \
        LOAD(columns[j], false, own_n + j * BAND_N); \
    } \
    UNROLL for (uint i = 0u; i < OWN_M; i++) { \
        MatrixA rows; \
        LOAD(rows, true, own_m + i * BAND_M); \
        UNROLL for (uint j = 0u; j < OWN_N; j++) \
            sums[i * OWN_N + j] = coopMatMulAdd(rows, columns[j], sums[i * OWN_N + j]); \
    } \
}

/* One band at a time goes through shared memory, by the kernel's store_band(matrix, quad) and
 * sums_in_band(quad), and the sums move up. */
#define WRITE_MATRICES(tile, sums) \
    Output start = output_of(tile.batch, tile.split); \
    uint vector = local_id % (TILE_N / 4u), n = tile.n * TILE_N + 4u * vector; \
    Run lanes = run_at(start, true, min(n, size_n - 1u), size_n - min(n, size_n - 1u)); \
    NO_UNROLL for (uint band = 0u; band < TILE_M; band += BAND_M) { \
        group_barrier(); \
        UNROLL for (uint j = 0u; j < OWN_N; j++) \
            store_band(sums[j], own_m * RESULT_PITCH + (own_n + j * BAND_N) / 4u); \
        group_barrier(); \
        NO_UNROLL for (uint row = local_id / (TILE_N / 4u); row < BAND_M; row += TEAM / (TILE_N / 4u)) { \
            uint m = tile.m * TILE_M + band + row; \
            if (m < size_m && n < size_n) \
                write_run(start, lanes, true, m, sums_in_band(row * RESULT_PITCH + vector)); \
        } \
        UNROLL for (uint i = OWN_N; i < OWN_M * OWN_N; i++) \
            sums[i - OWN_N] = sums[i]; \
    }
