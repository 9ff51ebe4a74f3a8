#include "engines/gemm/contraction_gpu_tiles.h"

#include "base/numbers.h"
#include "core/device/family.h"
#include "core/device/tuning.h"
#include "kernels/gemm_gpu_matrices.h"
#include "kernels/gemm_integer_matrices.h"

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
    BUT_MALI = AMD | INTEL | NVIDIA | ADRENO | SOFTWARE | UNKNOWN,
    EVERY = BUT_MALI | MALI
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
    {"rows-1x4",            BY_FEW_ROWS,  1,   4,   1,  4,  0,  0, EVERY, 1.0},
    {"rows-1x16",           BY_FEW_ROWS,  1,   16,  1,  4,  0,  0, EVERY, 1.0},
    {"rows-1x64",           BY_FEW_ROWS,  1,   64,  1,  4,  0,  0, EVERY, 1.0},
    {"rows-4x16",           BY_FEW_ROWS,  4,   16,  4,  4,  0,  0, BUT_MALI, 1.5},
    {"rows-4x64",           BY_FEW_ROWS,  4,   64,  4,  4,  0,  0, BUT_MALI, 1.5},
    {"matrices-32x32",      BY_MATRICES,  32,  32,  2,  4,  64, 1, AMD | INTEL | NVIDIA, 0.6},
    {"matrices-64x64",      BY_MATRICES,  64,  64,  8,  4,  16, 2, AMD | INTEL | NVIDIA | ADRENO | UNKNOWN | MALI, 0.45},
    {"matrices-128x128",    BY_MATRICES,  128, 128, 8,  8,  16, 1, AMD | INTEL | NVIDIA, 0.3},
    {"team-64x128",         BY_TEAM_MATRICES, 64,  128, 4, 8, 16, 1, 0, 0.3},
    {"team-128x128",        BY_TEAM_MATRICES, 128, 128, 8, 8, 16, 1, 0, 0.2},
    {"images-32x64x16",     BY_IMAGES,    32,  64,  4,  4,  16, 2, ADRENO, 1.9},
    {"images-64x64x8",      BY_IMAGES,    64,  64,  8,  4,  8,  2, ADRENO, 1.3},
    {"blocks-64x64",        BY_BLOCKS,    64,  64,  8,  4,  0,  0, INTEL, 1.2},
};
/* clang-format on */

static uint32_t gpu_tile_team(const GpuTile *tile)
{
    return tile->method == BY_FEW_ROWS ? ROWS_TEAM
                                       : tile->m * tile->n / (tile->own_m * tile->own_n);
}

/* Each line has a spare quad. */
static uint32_t slab_quads(const GpuTile *tile, uint32_t rows, bool is_along_k)
{
    return tile->buffers *
           (is_along_k ? rows * (tile->slab_words / 4 + 1) : 2 * tile->slab_words * (rows / 8 + 1));
}

static bool uses_matrix_units(const GpuTile *tile)
{
    return tile->method == BY_MATRICES || tile->method == BY_TEAM_MATRICES;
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

MatrixLayout gpu_tile_layout(const Call *call, const Gemm *gemm, const GpuTile *tile,
                             bool a_is_along_k, bool b_is_along_k)
{
    enum {
        BAND_ROWS = 64 /* of a team's matrix: its float32 results must fit in shared memory */
    };
    MatrixLayout layout = {
        tile->method == BY_MATRICES
            ? *device_matrix_units(call, gemm_operand_type(gemm))
            : (MatrixUnits){BAND_ROWS, tile->n, 2 * tile->slab_words, gpu_tile_team(tile)},
        .subgroups_m = 1};
    layout.subgroups_n = gpu_tile_team(tile) / layout.units.subgroup_size;
    for (; layout.subgroups_n >= 4 * layout.subgroups_m; layout.subgroups_n /= 2)
        layout.subgroups_m *= 2;
    layout.shared_quads =
        MAX(slab_quads(tile, tile->m, a_is_along_k) + slab_quads(tile, tile->n, b_is_along_k),
            layout.subgroups_m * layout.units.m * (tile->n / 4 + 1));
    return layout;
}

/* What a driver fetches by itself cannot be bound in parts. */
static bool is_bound_whole(const Call *call, const Contraction *problem)
{
    return MAX(MAX(problem->a.range.bytes, problem->b.range.bytes), problem->c.range.bytes) <=
           call->device->info.properties.max_binding_bytes;
}

static bool fits_matrix_units(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    DataType dtype = gemm_operand_type(gemm);
    const MatrixUnits *units = device_matrix_units(call, dtype);
    if (!units || gpu_tile_team(tile) < units->subgroup_size)
        return false;
    if (tile->method == BY_TEAM_MATRICES)
        return dtype == TYPE_FLOAT16 && is_bound_whole(call, &gemm->problem) &&
               gpu_tile_team(tile) == call->device->info.matrices.team &&
               kernel_is_in_spirv(&gemm_gpu_team_matrices_kernel, dtype);
    MatrixLayout layout = gpu_tile_layout(call, gemm, tile, true, true);
    return tile->m % (layout.subgroups_m * units->m) == 0 &&
           tile->n % (layout.subgroups_n * units->n) == 0 &&
           4 * tile->slab_words / polyop_dtype_size(dtype) % units->k == 0 &&
           kernel_is_in_spirv(dtype == TYPE_INT8 ? &gemm_integer_matrices_kernel
                                                 : &gemm_gpu_matrices_kernel,
                              gemm->problem.b.dtype);
}

/* A block starts on a quad, and is one value of k for each invocation, or 16 in the 16-bit types.
 */
static bool fits_blocks(const Call *call, const Gemm *gemm)
{
    int64_t subgroup = call->device->info.block_subgroup;
    int64_t step = gemm->problem.b.dtype == TYPE_FLOAT32 ? subgroup : 16;
    return subgroup && gemm_has_vectors(gemm, OPERAND_A, AXIS_K, step) &&
           (gemm_has_vectors(gemm, OPERAND_B, AXIS_K, step) ||
            gemm_has_vectors(gemm, OPERAND_B, AXIS_N, 4)) &&
           gemm_levels(gemm, AXIS_K, OPERAND_B).levels[0].extent % step == 0 &&
           gemm_depth(gemm, OPERAND_B) != DEPTH_BOUNDED;
}

static bool suits_method(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    bool is_integer = gemm->problem.integers.applies;
    bool is_narrow_float = !is_integer && gemm->problem.b.dtype != TYPE_FLOAT64;
    switch (tile->method) {
    case BY_SLABS: return true;
    case BY_IMAGES: return is_narrow_float && call->device->info.image_quads > 0;
    case BY_REGISTERS:
        return is_integer ? tile->own_n == 4
                          : tile->own_m * tile->own_n <= 64 ||
                                call->device->info.properties.kind == POLYOP_DEVICE_CPU;
    case BY_FEW_ROWS: return is_integer || gemm_has_plain_depth(gemm);
    case BY_BLOCKS: return is_narrow_float && fits_blocks(call, gemm);
    default: return fits_matrix_units(call, gemm, tile);
    }
}

/* The most that it takes. */
static uint32_t shared_bytes(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    uint32_t quads = tile->buffers * tile->slab_words * (tile->m / 4 + tile->n / 4 + 1);
    for (int way = 0; way < 4 && uses_matrix_units(tile); way++)
        quads = MAX(quads, gpu_tile_layout(call, gemm, tile, way & 1, way & 2).shared_quads);
    uint32_t place_quads = 2 * tile->buffers * tile->slab_words;
    return 16 * (quads + place_quads) + (tile->method == BY_TEAM_MATRICES
                                             ? call->device->info.matrices.reserved_shared_bytes
                                             : 0);
}

bool gpu_tile_fits(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    return gpu_tile_team(tile) <= device_max_team(call) && suits_method(call, gemm, tile) &&
           shared_bytes(call, gemm, tile) <= call->device->info.properties.shared_memory_bytes;
}

/* Its time round its loop, counting lines of the cache of which it uses only a part. */
static double estimate_rows(const Call *call, const Gemm *given, const GpuTile *tile)
{
    enum {
        LINE_BYTES = 64,
        LAST_STEPS = 2 /* adding the slices up */
    };
    Gemm gemm = gpu_tile_turns(given, tile) ? gemm_transposed(given) : *given;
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
static bool spills(const Gemm *gemm, const GpuTile *tile, DeviceFamily family)
{
    if (gemm->problem.integers.applies && tile->method == BY_SLABS)
        return tile->own_m * tile->own_n > (family == FAMILY_INTEL ? 16 : 32);
    int64_t quad = 16 / (int64_t)polyop_dtype_size(gemm->problem.b.dtype);
    if (tile->slab_words > 16)
        return !gemm_has_vectors(gemm, OPERAND_A, AXIS_K, quad) ||
               !(gemm_has_vectors(gemm, OPERAND_B, AXIS_K, quad) ||
                 gemm_has_vectors(gemm, OPERAND_B, AXIS_N, quad));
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
        if (!(tile->families & family) || spills(gemm, tile, family) ||
            (tile->method == BY_IMAGES && !gemm->problem.b_is_weight))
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
        question.unfit |= (uint64_t)!gpu_tile_fits(call, gemm, &tiles[i]) << i;
    }
    bool is_thin = (gemm->problem.integers.applies
                        ? gemm->m <= FEW_ROWS
                        : MIN(gemm->m, gemm->n) <= FEW_ROWS && gemm_has_plain_depth(gemm)) &&
                   gemm->k >= MIN_THIN_DEPTH && device_max_team(call) >= ROWS_TEAM;
    /* Less work than this is over before a launch is. */
    bool is_small =
        (double)(gemm->batches * gemm->m * gemm->n) * (double)gemm->k < (is_thin ? 0x1p14 : 0x1p20);
    *is_generic = is_small && !tuning_may_overrule(call->device, &question.problem);
    question.usual = usual_tile(call, gemm, question.unfit, is_thin && !is_small, is_small);
    return &tiles[tuning_choose(call->device, &question, &call->error)];
}
