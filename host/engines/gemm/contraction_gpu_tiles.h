/* The tiles of the GPU-shaped GEMMs, and which one a product gets. */
#ifndef POLYOP_ENGINES_GEMM_CONTRACTION_GPU_TILES_H
#define POLYOP_ENGINES_GEMM_CONTRACTION_GPU_TILES_H

#include "engines/gemm/contraction_plan.h"
#include "kernels/gemm_gpu.names.h"

/* Each is a kernel in shaders/gemm/. */
typedef enum {
    BY_SLABS,        /* gemm_gpu, or gemm_integers */
    BY_IMAGES,       /* gemm_gpu_images */
    BY_REGISTERS,    /* gemm_gpu_registers, or gemm_integer_rows */
    BY_FEW_ROWS,     /* gemm_gpu_rows, or gemm_integer_rows */
    BY_BLOCKS,       /* gemm_gpu_blocks */
    BY_MATRICES,     /* gemm_gpu_matrices, or gemm_integer_matrices */
    BY_TEAM_MATRICES /* gemm_gpu_team_matrices */
} GpuMethod;

typedef struct {
    const char *name; /* as POLYOP_FORCE and tuning files have it */
    GpuMethod method;
    uint32_t m, n;                /* a team's results */
    uint32_t own_m, own_n;        /* an invocation's, or its share of a subgroup's */
    uint32_t slab_words, buffers; /* of shared memory */
    uint32_t families;            /* of the devices that use it unasked */
    double cost;                  /* of a multiply-add: smaller tiles load more for each */
} GpuTile;

/* Whether its kernel wants the product transposed. */
static inline bool gpu_tile_turns(const Gemm *gemm, const GpuTile *tile)
{
    return tile->method == BY_FEW_ROWS && gemm->m > gemm->n && !gemm->problem.integers.applies;
}

/* How a product is cut for it. With BY_FEW_ROWS, m is the shorter side. */
GemmTiling gpu_tile_tiling(const Call *call, const Gemm *gemm, const GpuTile *tile);

/* For the kernels that use matrix units: the sides of a matrix, how the team's subgroups stand, and
 * the shared memory, in quads. */
typedef struct {
    MatrixUnits units;
    uint32_t subgroups_m, subgroups_n, shared_quads;
} MatrixLayout;
MatrixLayout gpu_tile_layout(const Call *call, const Gemm *gemm, const GpuTile *tile,
                             bool a_is_along_k, bool b_is_along_k);

#define MATRIX_ARGUMENTS(layout)                                                                   \
    .MATRIX_M = (layout).units.m, .MATRIX_N = (layout).units.n, .MATRIX_K = (layout).units.k,      \
    .SUBGROUPS_M = (layout).subgroups_m, .SUBGROUPS_N = (layout).subgroups_n,                      \
    .SHARED_QUADS = (layout).shared_quads
#define SLAB_ARGUMENTS(tile) .SLAB_WORDS = (tile)->slab_words, .BUFFERS = (tile)->buffers
#define SUM_ARGUMENTS(tile) .THREAD_M = (tile)->own_m / 4, .THREAD_N = (tile)->own_n / 4

typedef struct {
    const GpuTile *tile;
    GemmFetch a_fetch, b_fetch;
} GpuChoice;

#define GEMM_OPERAND_ARGUMENTS(gemm, choice)                                                       \
    .a = (gemm)->problem.a, .b = (gemm)->problem.b, .TILE_M = (choice)->tile->m,                   \
    .TILE_N = (choice)->tile->n, .A_FETCH = (choice)->a_fetch, .B_FETCH = (choice)->b_fetch,       \
    .A_DEPTH = gemm_depth(gemm, OPERAND_A), .B_DEPTH = gemm_depth(gemm, OPERAND_B)

/* Whether the tile's kernel can do the product on this device. */
bool gpu_tile_fits(const Call *call, const Gemm *gemm, const GpuTile *tile);

/* The product's c lies along n. *is_generic: it is too small to be worth a kernel of its own. */
const GpuTile *gpu_tile_for(Call *call, const Gemm *gemm, bool *is_generic);

#endif
