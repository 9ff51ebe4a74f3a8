#include "engines/gemm/contraction_gpu_tiles.h"

#include "base/numbers.h"
#include "core/device/family.h"
#include "core/device/tuning.h"

#include <math.h>

/* Short, for the table. */
enum {
    AMD = FAMILY_AMD,
    INTEL = FAMILY_INTEL,
    NVIDIA = FAMILY_NVIDIA,
    ADRENO = FAMILY_ADRENO,
    MALI = FAMILY_MALI,
    SOFTWARE = FAMILY_SOFTWARE,
    UNKNOWN = FAMILY_UNKNOWN,
    BUT_MALI = AMD | INTEL | NVIDIA | ADRENO | SOFTWARE | UNKNOWN
};

enum {
    ROWS_TEAM = 128,
    FEW_ROWS = 8,
    MIN_THIN_DEPTH = 32,
    /* Walking through fewer than these is over before a second launch is. */
    MIN_SPLIT_STEPS = 32,
    PARTIAL_MULTIPLY_ADDS = 128, /* as long as writing a partial result and reading it take */
    LAUNCH_MULTIPLY_ADDS = 1500  /* what each invocation could have done during a launch */
};

/* bench/offline/subjects.py reads these rows. A family's first is the one for small products. With
 * slabs, a team is at least 128, and each invocation fetches 1 to 4 quads of each operand. */
/* clang-format off */
static const GpuTile tiles[] = {
    {"double-32x64x16",     BY_SLABS,     32,  64,  4,  4,  16, 2, AMD | INTEL | NVIDIA | ADRENO | UNKNOWN, 2.0},
    {"double-64x32x16",     BY_SLABS,     64,  32,  4,  4,  16, 2, AMD | INTEL | NVIDIA | ADRENO | UNKNOWN, 2.0},
    {"double-64x64x8",      BY_SLABS,     64,  64,  8,  4,  8,  2, ADRENO | INTEL | UNKNOWN, 1.4},
    {"double-64x64x16",     BY_SLABS,     64,  64,  8,  4,  16, 2, AMD | NVIDIA, 1.35},
    {"double-128x64x16",    BY_SLABS,     128, 64,  8,  4,  16, 2, UNKNOWN, 1.25},
    {"double-128x64x8",     BY_SLABS,     128, 64,  8,  8,  8,  2, AMD | NVIDIA, 1.1},
    {"double-64x128x8",     BY_SLABS,     64,  128, 8,  8,  8,  2, AMD | NVIDIA, 1.1},
    {"double-128x128x8",    BY_SLABS,     128, 128, 8,  8,  8,  2, AMD | NVIDIA, 1.0},
    {"single-128x128x16",   BY_SLABS,     128, 128, 8,  8,  16, 1, 0, 1.0},
    {"registers-32x32.4x4", BY_REGISTERS, 32,  32,  4,  4,  0,  0, MALI, 1.3},
    {"registers-64x32.8x4", BY_REGISTERS, 64,  32,  8,  4,  0,  0, 0, 1.0},
    {"registers-4x4",       BY_REGISTERS, 4,   4,   4,  4,  0,  0, SOFTWARE, 3.0},
    {"registers-8x8",       BY_REGISTERS, 8,   8,   8,  8,  0,  0, SOFTWARE, 1.7},
    {"registers-16x16",     BY_REGISTERS, 16,  16,  16, 16, 0,  0, SOFTWARE, 1.0},
    {"rows-1x4",            BY_FEW_ROWS,  1,   4,   1,  4,  0,  0, BUT_MALI | MALI, 1.0},
    {"rows-1x16",           BY_FEW_ROWS,  1,   16,  1,  4,  0,  0, BUT_MALI | MALI, 1.0},
    {"rows-1x64",           BY_FEW_ROWS,  1,   64,  1,  4,  0,  0, BUT_MALI | MALI, 1.0},
    {"rows-4x16",           BY_FEW_ROWS,  4,   16,  4,  4,  0,  0, BUT_MALI, 1.5},
    {"rows-4x64",           BY_FEW_ROWS,  4,   64,  4,  4,  0,  0, BUT_MALI, 1.5},
    {"matrices-32x32",      BY_MATRICES,  32,  32,  2,  4,  64, 1, AMD | INTEL | NVIDIA, 0.6},
    {"matrices-64x64",      BY_MATRICES,  64,  64,  8,  4,  16, 2, AMD | INTEL | NVIDIA | ADRENO | UNKNOWN | MALI, 0.45},
    {"matrices-128x128",    BY_MATRICES,  128, 128, 8,  8,  16, 1, AMD | INTEL | NVIDIA, 0.3},
};
/* clang-format on */

static uint32_t gpu_tile_team(const GpuTile *tile)
{
    return tile->method == BY_FEW_ROWS ? ROWS_TEAM
                                       : tile->m * tile->n / (tile->own_m * tile->own_n);
}

/* Each line has a spare quad. */
uint32_t gpu_tile_slab_quads(const GpuTile *tile, uint32_t rows, bool is_along_k)
{
    return tile->buffers *
           (is_along_k ? rows * (tile->slab_words / 4 + 1) : 2 * tile->slab_words * (rows / 8 + 1));
}

static uint32_t matrix_slab_quads(const GpuTile *tile, uint32_t rows)
{
    return MAX(gpu_tile_slab_quads(tile, rows, true), gpu_tile_slab_quads(tile, rows, false));
}

/* The most shared memory that it takes, in units of 16 bytes. */
static uint32_t gpu_tile_quads(const GpuTile *tile)
{
    if (tile->method == BY_MATRICES)
        return matrix_slab_quads(tile, tile->m) + matrix_slab_quads(tile, tile->n);
    return tile->buffers * tile->slab_words * (tile->m / 4 + tile->n / 4 + 1);
}

/* How many invocations of a team share the k of one result. */
static int64_t slices_of(const GpuTile *tile)
{
    return gpu_tile_team(tile) / (tile->m * tile->n / (tile->own_m * tile->own_n));
}

/* How much of k a team takes each time round its loop. */
static int64_t step_of(const Gemm *gemm, const GpuTile *tile)
{
    int64_t bytes = (int64_t)polyop_dtype_size(gemm->problem.b.dtype);
    return tile->method == BY_FEW_ROWS ? slices_of(tile) * MAX(16 / bytes, 4)
                                       : 4 * (int64_t)MAX(tile->slab_words, 16u) / bytes;
}

GemmTiling gpu_tile_tiling(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    GemmTiling tiling = {.m_tiles = ceil_div(gemm->m, tile->m),
                         .n_tiles = ceil_div(gemm->n, tile->n),
                         .team = gpu_tile_team(tile)};
    int64_t invocations = gemm->batches * tiling.m_tiles * tiling.n_tiles * tiling.team;
    int64_t step = step_of(gemm, tile), steps = gemm->k / step;
    int64_t splits = MIN(device_parallelism(call) / 2 / invocations, steps / 4);
    gemm_split_k(call, gemm, steps > MIN_SPLIT_STEPS ? splits : 1,
                 MAX(2 * (int64_t)tile->slab_words, 32), slices_of(tile), &tiling);
    return tiling;
}

SubgroupGrid gpu_tile_subgroups(const GpuTile *tile, const MatrixUnits *units)
{
    SubgroupGrid grid = {1, gpu_tile_team(tile) / units->subgroup_size};
    while (grid.n >= 4 * grid.m)
        grid = (SubgroupGrid){2 * grid.m, grid.n / 2};
    return grid;
}

uint32_t gpu_tile_band_quads(const GpuTile *tile, const MatrixUnits *units)
{
    return gpu_tile_subgroups(tile, units).m * units->m * (tile->n / 4 + 1);
}

static bool fits_matrix_units(const GpuTile *tile, const MatrixUnits *units, DataType dtype)
{
    if (dtype != TYPE_FLOAT16 || units->m == 0 || gpu_tile_team(tile) < units->subgroup_size)
        return false;
    SubgroupGrid grid = gpu_tile_subgroups(tile, units);
    return tile->m % (grid.m * units->m) == 0 && tile->n % (grid.n * units->n) == 0 &&
           2 * tile->slab_words % units->k == 0 &&
           gpu_tile_band_quads(tile, units) <= gpu_tile_quads(tile);
}

static bool fits(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    const BackendInfo *info = &call->device->info;
    uint32_t place_quads = 2 * tile->buffers * tile->slab_words;
    return gpu_tile_team(tile) <= device_max_team(call) &&
           16 * (gpu_tile_quads(tile) + place_quads) <= info->properties.shared_memory_bytes &&
           (tile->own_m * tile->own_n <= 64 || info->properties.kind == POLYOP_DEVICE_CPU) &&
           (tile->method != BY_FEW_ROWS || gemm_has_plain_depth(gemm)) &&
           (tile->method != BY_MATRICES ||
            fits_matrix_units(tile, &info->matrix_units, gemm->problem.b.dtype));
}

/* Its time round its loop, counting lines of the cache of which it uses only a part. */
static double estimate_rows(const Call *call, const Gemm *given, const GpuTile *tile)
{
    enum {
        LINE_BYTES = 64,
        LAST_STEPS = 2 /* adding the slices up */
    };
    Gemm gemm = given->m > given->n ? gemm_transposed(given) : *given;
    GemmTiling tiling = gpu_tile_tiling(call, &gemm, tile);
    double rounds =
        (double)gemm_work(&gemm, &tiling).items * ROWS_TEAM / (double)device_parallelism(call);
    double used = gemm_step(&gemm, AXIS_K, OPERAND_B) == 1
                      ? LINE_BYTES
                      : (double)(tile->n * polyop_dtype_size(gemm.problem.b.dtype));
    if (used < LINE_BYTES && tile->n == tile->own_n) /* no two invocations would share a line */
        return INFINITY;
    int64_t steps = ceil_div(tiling.k_share, step_of(&gemm, tile)) + LAST_STEPS +
                    (tiling.splits > 1 ? MIN_SPLIT_STEPS : 0);
    return tile->cost * MAX(rounds * MAX(LINE_BYTES / used, 1), 1) * (double)steps;
}

/* The work that it does, counting its padding and the part of the device that it leaves idle. */
static double estimate(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    if (tile->method == BY_FEW_ROWS)
        return estimate_rows(call, gemm, tile);
    GemmTiling tiling = gpu_tile_tiling(call, gemm, tile);
    double teams = (double)gemm_work(gemm, &tiling).items, all = (double)device_parallelism(call);
    double idleness = MAX(all / 4 / (teams * tiling.team), 1);
    double results = teams * tile->m * tile->n;
    return tile->cost * results * (double)(tiling.passes * tiling.k_share) * idleness +
           (tiling.splits > 1 ? all * LAUNCH_MULTIPLY_ADDS + results * PARTIAL_MULTIPLY_ADDS : 0);
}

/* Whether it would run out of registers. A deep slab of single elements has too many addresses. */
static bool spills(const Gemm *gemm, const GpuTile *tile)
{
    if (tile->slab_words > 16)
        return !gemm_has_vectors(gemm, OPERAND_A, AXIS_K, 8) ||
               !(gemm_has_vectors(gemm, OPERAND_B, AXIS_K, 8) ||
                 gemm_has_vectors(gemm, OPERAND_B, AXIS_N, 8));
    return gemm->problem.b.dtype == TYPE_FLOAT64 && tile->own_m * tile->own_n > 32;
}

/* The family's cheapest. A device too small for all of them gets the first that it has room for. */
static int usual_tile(const Call *call, const Gemm *gemm, uint64_t unfit, bool is_thin,
                      bool is_small)
{
    DeviceFamily family = device_family(call->device);
    int best = -1, first_to_fit = -1;
    double least = 0;
    for (int i = 0; i < (int)COUNT_OF(tiles); i++) {
        const GpuTile *tile = &tiles[i];
        if ((unfit >> i & 1) || (tile->method == BY_FEW_ROWS) != is_thin)
            continue;
        first_to_fit = first_to_fit < 0 ? i : first_to_fit;
        if (!(tile->families & family) || spills(gemm, tile))
            continue;
        double cost = is_small ? 0 : estimate(call, gemm, tile);
        if (best < 0 || cost < least) {
            best = i;
            least = cost;
        }
    }
    return best < 0 ? first_to_fit : best;
}

const GpuTile *gpu_tile_for(Call *call, const Gemm *gemm, bool *is_generic)
{
    const char *names[COUNT_OF(tiles)];
    TuningQuestion question = {gemm_tuning_problem(gemm, DECIDE_GEMM_TILE), .names = names,
                               .count = COUNT_OF(tiles)};
    for (int i = 0; i < question.count; i++) {
        names[i] = tiles[i].name;
        question.unfit |= (uint64_t)!fits(call, gemm, &tiles[i]) << i;
    }
    bool is_thin = MIN(gemm->m, gemm->n) <= FEW_ROWS && gemm->k >= MIN_THIN_DEPTH &&
                   gemm_has_plain_depth(gemm) && device_max_team(call) >= ROWS_TEAM;
    /* Less work than this is over before a launch is. */
    bool is_small =
        (double)(gemm->batches * gemm->m * gemm->n) * (double)gemm->k < (is_thin ? 0x1p14 : 0x1p20);
    *is_generic = is_small && !tuning_may_overrule(call->device, &question.problem);
    question.usual = usual_tile(call, gemm, question.unfit, is_thin && !is_small, is_small);
    return &tiles[tuning_choose(call->device, &question, &call->error)];
}
