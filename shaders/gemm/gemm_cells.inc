/* Slabs in shared memory, for invocations that each multiply their own rows and columns. */
#define ROWS_IN_QUAD (T_TYPE == FLOAT64 ? 2u : 4u)
@include gemm/gemm_slabs.inc
@include gemm/gemm_sums.inc
/* [buffer][word of k][a's rows / 4, then b's]. The spare cell in each line spreads the writes that
 * transpose over the banks. */
@shared uint4 cells[BUFFERS * SLAB_WORDS * (TILE_M / 4u + TILE_N / 4u + 1u)]

#if GLSL
#define SET_WORD(cell, word, value) cells[cell][word] = value
#else
#define SET_WORD(cell, word, value) ((local uint *)cells)[(cell) * 4u + (word)] = value
#endif

uint cell_at(bool is_a, uint side, uint line, uint vector)
{
    return (side * SLAB_WORDS + line) * (TILE_M / 4u + TILE_N / 4u + 1u) + (is_a ? 0u : TILE_M / 4u) + vector;
}

void publish(Fetcher fetcher, bool is_a, uint side)
{
    uint line = quad_k(is_a) * ELEMENT_BYTES / 4u;
    UNROLL for (uint quad = 0u; quad < QUADS(is_a); quad++) {
        uint row = quad_row(is_a, quad);
        uint4 bits = as_factors(is_a, fetcher.quads[quad]);
        if (QUAD_ROWS(is_a) == 4u) {
            cells[cell_at(is_a, side, line, row / 4u)] = bits;
        } else {
            uint words[4] = {bits.x, bits.y, bits.z, bits.w}, lines = 4u / QUAD_ROWS(is_a);
            UNROLL for (uint i = 0u; i < 4u; i++)
                SET_WORD(cell_at(is_a, side, line + i % lines, row / 4u), row % 4u + i / lines, words[i]);
        }
    }
}

/* A CPU's OpenCL, which runs this kernel only to test it, would take seconds to unroll a slab. */
#if !GLSL && (defined(__x86_64__) || defined(__aarch64__))
#define UNROLL_SLAB NO_UNROLL
#else
#define UNROLL_SLAB UNROLL
#endif
