/* What attention's kernels for matrix units share. Each subgroup has MATRIX_M of the team's ROWS rows, and their sums
 * stay in its registers. The team takes blocks of KEYS lines of the other side through shared memory. No driver
 * says which invocation holds which element, so scores go through shared memory too. Every line of every
 * operand starts on a whole quad, and is whole quads long. */
@types f16 bf16
@extension GL_KHR_cooperative_matrix, GL_KHR_memory_scope_semantics, GL_KHR_shader_subgroup_shuffle
@extension GL_EXT_shader_explicit_arithmetic_types_float16(f16), GL_EXT_bfloat16(bf16)
/* DEPTH is the longest line rounded up, and COLUMNS a slice's. A weight is the sum of TERMS 16-bit ones. */
@constant MATRIX_M, MATRIX_N, MATRIX_K, ROWS, KEYS, DEPTH, COLUMNS, TERMS
/* Each line has a spare quad, which spreads the lines over the banks. */
@shared uint4 block[KEYS * ((DEPTH > COLUMNS ? DEPTH : COLUMNS) / 8u + 1u)]
@shared uint4 row_quads[ROWS * (TERMS * KEYS / 8u + 1u)]
@shared real rescales[ROWS]

#if T_TYPE == FLOAT16
#define Element float16_t
#else
#define Element bfloat16_t
#endif
#define MatrixA coopmat<Element, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define MatrixB coopmat<Element, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define MatrixC coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

#define BLOCK_PITCH ((DEPTH > COLUMNS ? DEPTH : COLUMNS) / 8u + 1u)
#define ROW_PITCH (TERMS * KEYS / 8u + 1u)
/* So many invocations share a row's scores, each with OWN_VECTORS of them. */
#define PARTS (TEAM / ROWS)
#define OWN_VECTORS (KEYS / 4u / PARTS)
#define rank (gl_SubgroupID * (PARTS * MATRIX_M) + gl_SubgroupInvocationID)
#define own_part (gl_SubgroupInvocationID / MATRIX_M)
#define own_row (gl_SubgroupID * MATRIX_M + gl_SubgroupInvocationID % MATRIX_M)
#define own_line (own_row * ROW_PITCH)
#define own_band (gl_SubgroupID * MATRIX_M * ROW_PITCH)
#define own_scores(v) uintBitsToFloat(row_quads[own_line + own_part * OWN_VECTORS + (v)])

/* Weights up to 1 are multiplied by this, to use all of float16's range. */
#define WEIGHT_SCALE (T_TYPE == FLOAT16 ? 32768.0 : 1.0)

real across_parts(real own, bool takes_larger)
{
    UNROLL for (uint level = 0u; level < (PARTS >= 8u ? 3u : PARTS / 2u); level++) {
        real other = subgroupShuffleXor(own, MATRIX_M << level);
        own = !takes_larger ? own + other : other > own ? other : own;
    }
    return own;
}

/* A term of what is left of four weights, a little too small. None is 0 unless its weight is, or an infinite
 * factor would give NaN. */
struct Term {
    uint2 bits;
    realv left;
};

Term next_term(realv weights, realv left, bool is_last)
{
    Term term;
#if T_TYPE == FLOAT16
    realv least = where(is_less(0.0, fabs(weights)), 0.000000059604644775390625, 0.0);
    realv size = larger(is_last ? left : uintBitsToFloat(floatBitsToUint(left * 0.999755859375) & 0xffffe000u), least);
    uint2 words = make_uint2(packHalf2x16(size.xy), packHalf2x16(size.zw));
    term.left = left - realv(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
#else
    realv least = where(is_less(0.0, fabs(weights)), 1.1754943508222875e-38, 0.0);
    uint4 size = floatBitsToUint(larger(left, least)) & 0xffff0000u;
    uint2 words = size.xz >> 16 | size.yw;
    term.left = left - uintBitsToFloat(size);
#endif
    uint4 signs = floatBitsToUint(weights) & 0x80000000u;
    term.bits = words | signs.xz >> 16 | signs.yw;
    return term;
}

/* Eight weights take the place of their scores: a row has all the first terms, and then all the next. */
void publish_weights(uint v, realv earlier, realv later)
{
    Term one, other;
    one.left = fabs(earlier) * WEIGHT_SCALE;
    other.left = fabs(later) * WEIGHT_SCALE;
    UNROLL for (uint term = 0u; term < TERMS; term++) {
        one = next_term(earlier, one.left, term + 1u == TERMS);
        other = next_term(later, other.left, term + 1u == TERMS);
        row_quads[own_line + (own_part * OWN_VECTORS + v) / 2u + term * KEYS / 8u] = make_uint4(one.bits, other.bits);
    }
}

/* Puts `count` quads of the invocation's row where a matrix can be loaded from; QUAD is the i-th. */
#define STAGE_ROW(count, QUAD) \
    subgroupBarrier(); \
    UNROLL for (uint step = 0u; step < ((count) + PARTS - 1u) / PARTS; step++) { \
        uint i = step * PARTS + own_part; \
        if (i < (count)) \
            row_quads[own_line + i] = QUAD; \
    } \
    subgroupBarrier()

/* The rows' products with the block, left where own_scores finds them. The rows go by a few quads at a time, of
 * which QUAD is the i-th from `first_quad` on. */
#define MULTIPLY_STAGED(length, QUAD) { \
    MatrixC products[KEYS / MATRIX_N]; \
    UNROLL for (uint j = 0u; j < KEYS / MATRIX_N; j++) \
        products[j] = MatrixC(0.0); \
    NO_UNROLL for (uint first_quad = 0u; 8u * first_quad < (length); first_quad += 4u) { \
        STAGE_ROW(4u, QUAD); \
        UNROLL for (uint quad = 0u; quad < 4u; quad += MATRIX_K / 8u) { \
            MatrixA rows; \
            coopMatLoad(rows, row_quads, own_band + quad, ROW_PITCH, BY_ROWS); \
            UNROLL for (uint j = 0u; j < KEYS / MATRIX_N; j++) { \
                MatrixB lines; \
                coopMatLoad(lines, block, j * MATRIX_N * BLOCK_PITCH + first_quad + quad, BLOCK_PITCH, BY_COLUMNS); \
                products[j] = coopMatMulAdd(rows, lines, products[j]); \
            } \
        } \
    } \
    subgroupBarrier(); \
    UNROLL for (uint j = 0u; j < KEYS / MATRIX_N; j++) \
        coopMatStore(products[j], row_quads, own_band + j * MATRIX_N / 4u, ROW_PITCH, BY_ROWS); \
    subgroupBarrier(); \
}

/* Rescales the sums, and adds the published weights' products with the block. With a stride of 0, every column of
 * the factors is the same. */
#define ADD_WEIGHTED(sums) { \
    MatrixC factors; \
    coopMatLoad(factors, rescales, gl_SubgroupID * MATRIX_M, 0u, BY_COLUMNS); \
    UNROLL for (uint j = 0u; j < COLUMNS / MATRIX_N; j++) \
        sums[j] = sums[j] * factors; \
    NO_UNROLL for (uint k = 0u; k < KEYS; k += MATRIX_K) { \
        MatrixA terms[TERMS]; \
        UNROLL for (uint term = 0u; term < TERMS; term++) \
            coopMatLoad(terms[term], row_quads, own_band + ((TERMS - 1u - term) * KEYS + k) / 8u, ROW_PITCH, BY_ROWS); \
        UNROLL for (uint j = 0u; j < COLUMNS / MATRIX_N; j++) { \
            MatrixB lines; \
            coopMatLoad(lines, block, k * BLOCK_PITCH + j * MATRIX_N / 8u, BLOCK_PITCH, BY_ROWS); \
            UNROLL for (uint term = 0u; term < TERMS; term++) \
                sums[j] = coopMatMulAdd(terms[term], lines, sums[j]); \
        } \
    } \
}

/* Runs the statement for each `sum`, a vector of the invocation's row at the slice's `column`. The sums move up, as
 * in gemm/gemm_sums.inc. */
#define FOR_EACH_SUM(sums, STATEMENT) \
    NO_UNROLL for (uint done = 0u; done < COLUMNS; done += MATRIX_N) { \
        subgroupBarrier(); \
        coopMatStore(sums[0], row_quads, own_band, ROW_PITCH, BY_ROWS); \
        subgroupBarrier(); \
        NO_UNROLL for (uint v = own_part; v < MATRIX_N / 4u; v += PARTS) { \
            uint column = done + 4u * v; \
            realv sum = uintBitsToFloat(row_quads[own_line + v]) * (1.0 / WEIGHT_SCALE); \
            STATEMENT; \
        } \
        UNROLL for (uint j = 1u; j < COLUMNS / MATRIX_N; j++) \
            sums[j - 1u] = sums[j]; \
    }
