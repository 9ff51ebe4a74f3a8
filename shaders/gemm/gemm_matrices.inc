/* 16-bit GEMM on a GPU's matrix units, with float32 sums. The driver's matrices are MATRIX_M by MATRIX_K and
 * MATRIX_K by MATRIX_N. They go through shared memory, so every layout of operand works, and so do buffers
 * that are bound in parts. The kernel defines SCOPE, and own_subgroup. */
@extension GL_KHR_cooperative_matrix, GL_KHR_memory_scope_semantics, GL_KHR_shader_subgroup_basic
@extension GL_EXT_shader_explicit_arithmetic_types_float16(f16), GL_EXT_bfloat16(bf16)
#define ROWS_IN_QUAD 8u
@include gemm/gemm_floats.inc
@include gemm/gemm_slabs.inc
@include gemm/gemm_bands.inc

#if T_TYPE == FLOAT16
#define Element float16_t
#else
#define Element bfloat16_t
#endif

/* The buffers, each a's slab and then b's. At the end it holds results. */
@shared uint4 quads[SHARED_QUADS]

#define MatrixA coopmat<Element, SCOPE, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define MatrixB coopmat<Element, SCOPE, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define MatrixC coopmat<float, SCOPE, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>

/* A slab's lines lie as its quads do, and end in a spare one, which spreads them over the banks. */
uint pitch_of(bool is_a)
{
    return (QUADS_ALONG_K(is_a) ? SLAB : TILE_ROWS(is_a)) / 8u + 1u;
}

uint slab_quads(bool is_a)
{
    return (QUADS_ALONG_K(is_a) ? TILE_ROWS(is_a) : SLAB) * pitch_of(is_a);
}

bool is_row_major(bool is_a)
{
    return QUADS_ALONG_K(is_a) == is_a;
}

uint quad_at(bool is_a, uint side, uint row, uint k)
{
    uint start = side * (slab_quads(true) + slab_quads(false)) + (is_a ? 0u : slab_quads(true));
    return start + (QUADS_ALONG_K(is_a) ? row * pitch_of(is_a) + k / 8u : k * pitch_of(is_a) + row / 8u);
}

void publish(Fetcher fetcher, bool is_a, uint side)
{
    UNROLL for (uint quad = 0u; quad < QUADS(is_a); quad++)
        quads[quad_at(is_a, side, quad_row(is_a, quad), quad_k(is_a))] = fetcher.quads[quad];
}

/* The layout has to be a constant. */
#define LOAD_MATRIX(matrix, is_a, at) \
    if (is_row_major(is_a)) \
        coopMatLoad(matrix, quads, at, pitch_of(is_a), gl_CooperativeMatrixLayoutRowMajor); \
    else \
        coopMatLoad(matrix, quads, at, pitch_of(is_a), gl_CooperativeMatrixLayoutColumnMajor)

#define LOAD_FROM_SLAB(matrix, is_a, row) LOAD_MATRIX(matrix, is_a, quad_at(is_a, side, row, k))
#define MULTIPLY_SLABS(tile, sums) \
    BEGIN_SLABS(tile, side) \
        UNROLL for (uint k = 0u; k < SLAB; k += MATRIX_K) \
            MULTIPLY_MATRICES(sums, LOAD_FROM_SLAB) \
    END_SLABS

#define store_band(matrix, at) coopMatStore(matrix, quads, at, RESULT_PITCH, gl_CooperativeMatrixLayoutRowMajor)
#define sums_in_band(at) uintBitsToFloat(quads[at])
