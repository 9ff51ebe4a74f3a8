/* The tiles of the GPU-shaped GEMMs, and which one a product gets. */
#ifndef POLYOP_ENGINES_GEMM_CONTRACTION_GPU_TILES_H
#define POLYOP_ENGINES_GEMM_CONTRACTION_GPU_TILES_H

#include "engines/gemm/contraction_plan.h"

typedef enum {
    BY_SLABS,     /* shaders/gemm/gemm_gpu.kernel */
    BY_REGISTERS, /* shaders/gemm/gemm_gpu_registers.kernel */
    BY_FEW_ROWS,  /* shaders/gemm/gemm_gpu_rows.kernel */
    BY_MATRICES   /* shaders/gemm/gemm_gpu_matrices.kernel */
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

/* How a product is cut for it. With BY_FEW_ROWS, m is the shorter side. */
GemmTiling gpu_tile_tiling(const Call *call, const Gemm *gemm, const GpuTile *tile);

/* With BY_MATRICES, the shared memory for one operand's slabs, and for a band of results, in units
 * of 16 bytes. */
uint32_t gpu_tile_slab_quads(const GpuTile *tile, uint32_t rows, bool is_along_k);
uint32_t gpu_tile_band_quads(const GpuTile *tile, const MatrixUnits *units);

/* How many of a team's subgroups stand along m, and how many along n. */
typedef struct {
    uint32_t m, n;
} SubgroupGrid;
SubgroupGrid gpu_tile_subgroups(const GpuTile *tile, const MatrixUnits *units);

/* The product's c lies along n. *is_generic: it is too small to be worth a kernel of its own. */
const GpuTile *gpu_tile_for(Call *call, const Gemm *gemm, bool *is_generic);

#endif
