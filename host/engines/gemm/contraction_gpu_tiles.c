#include "engines/gemm/contraction_gpu_tiles.h"

#include "base/numbers.h"
#include "core/device/tuning.h"

#include <string.h>

typedef enum {
    AMD = 1,
    INTEL = 2,
    NVIDIA = 4,
    ADRENO = 8,
    MALI = 16,
    SOFTWARE = 32, /* Vulkan on a CPU */
    UNKNOWN = 64
} Family;

/* bench/offline.py reads these rows. A family's first is the one for small products. With slabs, a
 * team is at least 128, and each invocation fetches 1 to 4 quads of each operand. */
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
    {"registers-64x32.8x4", BY_REGISTERS, 64,  32,  8,  4,  0,  0, MALI, 1.0},
    {"registers-4x4",       BY_REGISTERS, 4,   4,   4,  4,  0,  0, SOFTWARE, 3.0},
    {"registers-8x8",       BY_REGISTERS, 8,   8,   8,  8,  0,  0, SOFTWARE, 1.7},
    {"registers-16x16",     BY_REGISTERS, 16,  16,  16, 16, 0,  0, SOFTWARE, 1.0},
    {"matrices-64x64",      BY_MATRICES,  64,  64,  8,  4,  16, 2, AMD | INTEL | NVIDIA | ADRENO | UNKNOWN | MALI, 0.45},
    {"matrices-128x128",    BY_MATRICES,  128, 128, 8,  8,  16, 1, AMD | INTEL | NVIDIA, 0.3},
};
/* clang-format on */

/* Phones' OpenCL drivers do not give the PCI number. */
static Family family_of(const PolyopDevice *opened)
{
    const PolyopDeviceProperties *device = &opened->info.properties;
    static const struct {
        uint32_t vendor_id;
        const char *name;
        Family family;
    } vendors[] = {{0x1002, "Radeon", AMD},    {0x8086, "Intel", INTEL},
                   {0x10de, "NVIDIA", NVIDIA}, {0x5143, "Adreno", ADRENO},
                   {0x13b5, "Mali", MALI},     {0x13b5, "Immortalis", MALI}};
    bool plays_phone = opened->settings.options.restrictions & POLYOP_RESTRICT_SMALL_GROUPS;
    if (device->kind == POLYOP_DEVICE_CPU)
        return device->backend == POLYOP_BACKEND_VULKAN && !plays_phone ? SOFTWARE : UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (device->vendor_id == vendors[i].vendor_id || strstr(device->name, vendors[i].name))
            return vendors[i].family;
    return UNKNOWN;
}

bool gpu_has_many_registers(const PolyopDevice *device)
{
    return family_of(device) & (AMD | NVIDIA | SOFTWARE);
}

uint32_t gpu_tile_quads(const GpuTile *tile)
{
    if (tile->method != BY_MATRICES)
        return tile->buffers * tile->slab_words * (tile->m / 4 + tile->n / 4 + 1);
    /* Each line has a spare quad, and lines along k are the more numerous. */
    return tile->buffers * (tile->m + tile->n) * (tile->slab_words / 4 + 1);
}

SubgroupGrid gpu_tile_subgroups(const GpuTile *tile, const MatrixUnits *units)
{
    SubgroupGrid grid = {1, gpu_tile_team(tile) / units->subgroup_size};
    while (grid.n >= 4 * grid.m)
        grid = (SubgroupGrid){2 * grid.m, grid.n / 2};
    return grid;
}

static bool fits_matrix_units(const GpuTile *tile, const MatrixUnits *units, DataType dtype)
{
    if (dtype != TYPE_FLOAT16 || units->m == 0 || gpu_tile_team(tile) < units->subgroup_size)
        return false;
    SubgroupGrid grid = gpu_tile_subgroups(tile, units);
    uint32_t band_quads = grid.m * units->m * (tile->n / 4 + 1);
    return tile->m % (grid.m * units->m) == 0 && tile->n % (grid.n * units->n) == 0 &&
           2 * tile->slab_words % units->k == 0 && band_quads <= gpu_tile_quads(tile);
}

static bool fits_device(const Call *call, const GpuTile *tile, DataType dtype)
{
    const BackendInfo *info = &call->device->info;
    return gpu_tile_team(tile) <= device_max_team(call) &&
           16 * gpu_tile_quads(tile) <= info->properties.shared_memory_bytes &&
           (tile->own_m * tile->own_n <= 64 || info->properties.kind == POLYOP_DEVICE_CPU) &&
           (tile->method != BY_MATRICES || fits_matrix_units(tile, &info->matrix_units, dtype));
}

/* The work that it does, counting its padding and the part of the device that it leaves idle. */
static double estimate(const Call *call, const Gemm *gemm, const GpuTile *tile)
{
    int64_t teams = gemm->batches * ceil_div(gemm->m, tile->m) * ceil_div(gemm->n, tile->n);
    double busy = (double)(teams * gpu_tile_team(tile)) * (double)MAX(gemm->k / 512, 1);
    double idleness = MAX((double)device_parallelism(call) / 4 / busy, 1);
    return tile->cost * (double)(teams * tile->m * tile->n) * idleness;
}

/* The family's cheapest. A device too small for all of them gets the first that it has room for. */
static int usual_tile(const Call *call, const Gemm *gemm, uint64_t unfit, bool is_small)
{
    Family family = family_of(call->device);
    int best = -1, first_to_fit = -1;
    double least = 0;
    for (int i = 0; i < (int)COUNT_OF(tiles); i++) {
        const GpuTile *tile = &tiles[i];
        if (unfit >> i & 1)
            continue;
        first_to_fit = first_to_fit < 0 ? i : first_to_fit;
        bool spills = gemm->problem.b.dtype == TYPE_FLOAT64 && tile->own_m * tile->own_n > 32;
        if (!(tile->families & family) || spills)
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
    DataType dtype = gemm->problem.b.dtype;
    const char *names[COUNT_OF(tiles)];
    TuningQuestion question = {gemm_tuning_problem(gemm, DECIDE_GEMM_TILE), .names = names,
                               .count = COUNT_OF(tiles)};
    for (int i = 0; i < question.count; i++) {
        names[i] = tiles[i].name;
        question.unfit |= (uint64_t)!fits_device(call, &tiles[i], dtype) << i;
    }
    /* Less work than this is over before a launch is. */
    bool is_small = (double)(gemm->batches * gemm->m * gemm->n) * (double)gemm->k < 0x1p20;
    *is_generic = is_small && !tuning_may_overrule(call->device, &question.problem);
    question.usual = usual_tile(call, gemm, question.unfit, is_small);
    return &tiles[tuning_choose(call->device, &question, &call->error)];
}
