/* An invocation's 4 THREAD_M by 4 THREAD_N sums, which stay in registers. Its vectors lie a whole team
 * apart, so that neighbours reach neighbouring memory. */
@include gemm/gemm_operands.inc
@constant THREAD_M, THREAD_N

#define TEAM_M (TILE_M / 4u / THREAD_M)
#define TEAM_N (TILE_N / 4u / THREAD_N)
#define SUM_COUNT (4u * THREAD_M * THREAD_N)

/* Which vector of the tile's rows is this invocation's i-th. Invocations go along n in pairs, as NVIDIA's
 * shared memory is twice as fast where the next invocation, or the next but one, reads the same. */
uint own_vector(bool is_a, uint i)
{
    uint pair = min(to_uint(TEAM_M), 2u);
    return is_a ? team_rank / (pair * TEAM_N) * pair + team_rank % pair + i * TEAM_M : team_rank / pair % TEAM_N + i * TEAM_N;
}

#define DECLARE_SUMS(sums) \
    Sums sums[SUM_COUNT]; \
    UNROLL for (uint i = 0u; i < SUM_COUNT; i++) \
        sums[i] = NO_SUMS

/* The sums move up after each row is written. Indexing them would put them in memory, and unrolling
 * would repeat the long code that writes. Mesa unrolls the loop over j only while it holds no other. */
#define WRITE_SUMS(tile, sums) \
    Output start = output_of(tile.batch, tile.split); \
    Run runs[THREAD_N]; \
    UNROLL for (uint j = 0u; j < THREAD_N; j++) { \
        uint n = min(tile.n * TILE_N + own_vector(false, j) * 4u, size_n - 1u); \
        runs[j] = run_at(start, true, n, size_n - n); \
    } \
    NO_UNROLL for (uint row = 0u; row < 4u * THREAD_M; row++) { \
        uint m = tile.m * TILE_M + own_vector(true, row / 4u) * 4u + row % 4u; \
        Line across = line_at(start, true, min(m, size_m - 1u)); \
        UNROLL for (uint j = 0u; j < THREAD_N; j++) \
            if (m < size_m && tile.n * TILE_N + own_vector(false, j) * 4u < size_n) \
                write_in_line(runs[j], across, sums[j]); \
        UNROLL for (uint i = THREAD_N; i < SUM_COUNT; i++) \
            sums[i - THREAD_N] = sums[i]; \
    }
