/* Chooses the packed operand, tiles and blocks for shaders/gemm/gemm_cpu.kernel. */
#include "engines/gemm/contraction_plan.h"

#include "base/numbers.h"
#include "core/exec/derived.h"
#include "kernels/gemm_cpu.h"

#include <string.h>

/* A slab of one panel, 16 KiB at the most, stays in the first-level cache while a block's rows go
 * by. */
enum {
    WIDE_TILE_ROWS = 6,
    NARROW_TILE_ROWS = 8, /* more would not leave a register for each row's address */
    BLOCK_ROWS = 96,
    BLOCK_VECTORS = 8,
    SLAB_FLOATS = 4096,
    MIN_SLAB_DEPTH = 64,
    MAX_REPACKED_ROWS = 6 * BLOCK_ROWS,
    MIN_TURNED_FLOATS = 1 << 16,
    CACHED_FLOATS = 1 << 18
};

typedef struct {
    int64_t tile_rows, tile_vectors;
    int64_t max_block_rows, max_block_vectors;
    int64_t block_rows, block_panels, panels;
    int64_t depth, a_block_skip, packs_per_batch;
    bool write_along_n, packs_a, packs_b, n_goes_first;
    Span packed;
} CpuChoice;

static bool has_negative_strides(const Gemm *gemm, ContractionOperand operand)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        for (int i = 0; i < gemm->problem.axes[axis].count; i++)
            if (gemm->problem.axes[axis].levels[i].strides[operand] < 0)
                return true;
    return false;
}

/* As a convolution's windows do. */
static bool a_overlaps(const Gemm *gemm)
{
    return gemm->batches * gemm->m > span_count(gemm->problem.a) / gemm->k;
}

/* As a linear layer's weight does, or a filter. */
static bool b_is_along_k(const Gemm *gemm)
{
    Nest depth = gemm_levels(gemm, AXIS_K, OPERAND_B),
         columns = gemm_levels(gemm, AXIS_N, OPERAND_B);
    return depth.count == 1 && depth.levels[0].strides[OPERAND_B] == 1 && columns.count == 1 &&
           columns.levels[0].strides[OPERAND_B] > 2;
}

/* Whether each item packs the slabs of b that it needs. That saves a launch and two trips to
 * memory, but every block of rows does it again. Under Vulkan there is no private memory for it. */
static bool items_should_pack_b(const Call *call, const Gemm *gemm, int lanes)
{
    Nest columns = gemm_levels(gemm, AXIS_N, OPERAND_B);
    int64_t step = columns.levels[0].strides[OPERAND_B];
    if (!device_has_wide_invocations(call) ||
        gemm->problem.b.dtype != dtype_real(gemm->problem.b.dtype))
        return false;
    if (b_is_along_k(gemm))
        return gemm->m <= BLOCK_ROWS && gemm->n * gemm->k >= MIN_TURNED_FLOATS;
    return (step == 1 || step == 2) &&
           (columns.count == 1 || columns.levels[0].extent >= 3 * (int64_t)lanes) &&
           (gemm->m <= MAX_REPACKED_ROWS || gemm->k > gemm->m);
}

/* Roughly, in cycles for one batch. */
static double cost_of(const Call *call, const Gemm *gemm, int lanes)
{
    double m = (double)MAX(gemm->m, ceil_div(gemm->m, WIDE_TILE_ROWS) * (WIDE_TILE_ROWS - 1)),
           vectors = (double)ceil_div(gemm->n, lanes), k = (double)gemm->k;
    double multiplying = m * vectors * k * (vectors == 1 ? 0.8 : 0.5);
    bool gathers =
        gemm_step(gemm, AXIS_N, OPERAND_B) != 1 && gemm_step(gemm, AXIS_K, OPERAND_B) != 1;
    double packing = vectors * lanes * k *
                     (items_should_pack_b(call, gemm, lanes) ? (b_is_along_k(gemm) ? 0.5 : 0.25)
                      : gathers                              ? 2
                                                             : 1);
    if (gemm->problem.b_is_weight && call_allows_packing(call, gemm->problem.b))
        packing = 0;
    double straying = gemm_step(gemm, AXIS_K, OPERAND_A) > 1 && !a_overlaps(gemm) ? m * k / 4 : 0;
    double converting = gemm->problem.a.dtype != dtype_real(gemm->problem.a.dtype) ? m * k : 0;
    return multiplying + packing + straying + converting +
           (gemm_is_along_n(gemm) ? 0 : m * vectors * lanes);
}

/* b is the operand that is packed. Overlapping windows are so only by the items, a slab at a time:
 * all at once, that would be im2col. */
static Gemm choose_packed_operand(const Call *call, const Gemm *gemm, int lanes)
{
    Gemm transposed = gemm_transposed(gemm);
    if (has_negative_strides(gemm, OPERAND_B) ||
        (a_overlaps(gemm) && !items_should_pack_b(call, &transposed, lanes)))
        return *gemm;
    return cost_of(call, &transposed, lanes) < cost_of(call, gemm, lanes) ? transposed : *gemm;
}

/* The widest tile that the registers hold and that n fills. */
static void choose_tile(const Call *call, int64_t n, int lanes, CpuChoice *choice)
{
    int64_t vectors = ceil_div(n, lanes);
    bool has_32_registers = device_lanes(call, TYPE_FLOAT32) == 16;
    choice->tile_vectors = has_32_registers ? 4 : 2;
    while (choice->tile_vectors > 1 && round_up(vectors, choice->tile_vectors) * 4 > vectors * 5)
        choice->tile_vectors /= 2;
    choice->tile_rows =
        choice->tile_vectors == (has_32_registers ? 4 : 2) ? WIDE_TILE_ROWS : NARROW_TILE_ROWS;
    /* A tile one vector wide loads something for each multiplication. */
    if (vectors == 3 && device_has_wide_invocations(call)) {
        choice->tile_vectors = 3;
        choice->tile_rows = has_32_registers ? NARROW_TILE_ROWS : NARROW_TILE_ROWS / 2;
    }
    choice->panels = ceil_div(vectors, choice->tile_vectors);
}

/* Blocks as large as the caches like, but enough of them for every core, and of even size. */
static GemmTiling choose_blocks(const Call *call, const Gemm *gemm, CpuChoice *choice)
{
    /* Under Vulkan, an invocation has neither the private memory nor the loop budget for a block.
     */
    bool blocked = call->device->info.properties.backend == POLYOP_BACKEND_OPENCL;
    int64_t most = SLAB_FLOATS / choice->tile_vectors / device_lanes(call, TYPE_FLOAT32);
    choice->depth = MIN_SLAB_DEPTH * (blocked ? clamp(most / MIN_SLAB_DEPTH, 1, 4) : 1);
    choice->max_block_rows = blocked ? BLOCK_ROWS : choice->tile_rows;
    choice->max_block_vectors = blocked ? BLOCK_VECTORS : choice->tile_vectors;

    int64_t wanted = device_parallelism(call) * 2;
    int64_t row_tiles = ceil_div(gemm->m, choice->tile_rows);
    GemmTiling tiling = {
        .m_tiles = ceil_div(gemm->m, choice->max_block_rows),
        .n_tiles = ceil_div(choice->panels, choice->max_block_vectors / choice->tile_vectors)};
    int64_t blocks = gemm->batches * tiling.m_tiles * tiling.n_tiles,
            items = MIN(wanted, blocks * MAX(gemm->k / 1024, 1));
    /* The blocks of a long sum take turns on shares of k that stay in the cache. */
    if (blocks > gemm->batches && !a_overlaps(gemm))
        items = MAX(items, blocks * MIN(gemm->k * (gemm->m + gemm->n) / CACHED_FLOATS / 2,
                                        gemm->k / (2 * MAX(gemm->m, gemm->n))));
    gemm_split_k(call, gemm, items / (gemm->batches * tiling.m_tiles * tiling.n_tiles),
                 MIN_SLAB_DEPTH, 1, &tiling);
    int64_t layers = gemm->batches * tiling.splits;
    tiling.n_tiles =
        clamp(ceil_div(wanted, layers * tiling.m_tiles), tiling.n_tiles, choice->panels);
    tiling.m_tiles = clamp(MIN(ceil_div(wanted, layers * tiling.n_tiles), row_tiles / 4),
                           tiling.m_tiles, row_tiles);
    choice->block_rows = ceil_div(row_tiles, tiling.m_tiles) * choice->tile_rows;
    choice->block_panels = ceil_div(choice->panels, tiling.n_tiles);
    tiling.m_tiles = ceil_div(gemm->m, choice->block_rows);
    tiling.n_tiles = ceil_div(choice->panels, choice->block_panels);
    return tiling;
}

/* All that decides where b's elements are, and their order. */
static uint64_t key_of_b(const Gemm *gemm, int64_t columns)
{
    uint64_t key = key_with(key_with('P', columns), gemm->problem.b_offset);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        Nest nest =
            axis == AXIS_M ? (Nest){0} : gemm_levels(gemm, (ContractionAxis)axis, OPERAND_B);
        key = key_with(key, nest.count);
        for (int i = 0; i < nest.count; i++)
            key = key_with(key_with(key, nest.levels[i].extent), nest.levels[i].strides[OPERAND_B]);
    }
    return key;
}

static int64_t packed_count(const Call *call, const Gemm *gemm, int64_t columns, int64_t vectors)
{
    return gemm->batches * ceil_div(gemm->n, columns) * gemm->k * vectors *
           device_lanes(call, gemm->problem.b.dtype);
}

/* Turning a slab costs more than copying it, so a weight that can be kept turned is. */
static bool is_kept_turned(Call *call, const Gemm *gemm, int64_t columns, int64_t vectors)
{
    return gemm->problem.b_is_weight && b_is_along_k(gemm) &&
           call_would_keep(call, gemm->problem.b, key_of_b(gemm, columns), gemm->problem.b.dtype,
                           packed_count(call, gemm, columns, vectors));
}

/* b as `real`, in panels that start `columns` apart and are `vectors` wide. */
static Span pack(Call *call, const Gemm *gemm, int64_t columns, int64_t vectors)
{
    DataType dtype = gemm->problem.b.dtype;
    int64_t panels = ceil_div(gemm->n, columns), slices = ceil_div(gemm->k, GEMM_PACK_SLICE);
    int64_t count = packed_count(call, gemm, columns, vectors);
    bool is_filled = false;
    Span packed = gemm->problem.b_is_weight
                      ? call_derived(call, gemm->problem.b, key_of_b(gemm, columns),
                                     dtype_real(dtype), count, &is_filled)
                      : call_scratch(call, dtype_real(dtype), count);
    if (!is_filled)
        launch_gemm_pack(call, dtype, work_items(gemm->batches * panels * slices),
                         &(GemmPackArgs){GEMM_ADDRESS_ARGUMENTS(gemm), .b = gemm->problem.b,
                                         .packed = packed, .panels = panels, .slices = slices,
                                         .k = gemm->k, .tile_vectors = vectors,
                                         .panel_columns = columns});
    return packed;
}

/* a is packed only to widen it, or where each step along k would land on another page. */
static bool should_pack_a(const Gemm *gemm)
{
    enum {
        FAR = 512,
        ENOUGH_REUSE = 128
    };
    bool strays =
        gemm_step(gemm, AXIS_K, OPERAND_A) >= FAR && gemm->k > 1 && gemm->n >= ENOUGH_REUSE;
    return !a_overlaps(gemm) &&
           (strays || gemm->problem.a.dtype != dtype_real(gemm->problem.a.dtype));
}

static void pack_a(Call *call, Gemm *gemm, int lanes, CpuChoice *choice)
{
    Gemm transposed = gemm_transposed(gemm);
    transposed.tables = gemm->tables;
    transposed.tabled_maps = gemm->tabled_maps << MAP_B_BATCH;
    memcpy(transposed.maps + MAP_B_BATCH, gemm->maps, MAP_B_BATCH * sizeof *gemm->maps);
    int64_t pitch = round_up(choice->block_rows, lanes);
    gemm->problem.a = pack(call, &transposed, choice->block_rows, pitch / lanes);
    gemm->problem.a_offset = 0;
    gemm->tabled_maps &= ~0u << MAP_B_BATCH;
    gemm->maps[MAP_A_BATCH] = (uint32_t)(span_count(gemm->problem.a) / gemm->batches);
    gemm->maps[MAP_A_M] = 1;
    gemm->maps[MAP_A_K] = (uint32_t)pitch;
    choice->a_block_skip = gemm->k * pitch - choice->block_rows;
}

static bool items_should_pack_a(const Call *call, const Gemm *gemm)
{
    Nest rows = gemm_levels(gemm, AXIS_M, OPERAND_A);
    return call->device->info.properties.backend == POLYOP_BACKEND_OPENCL &&
           gemm->problem.a.dtype == dtype_real(gemm->problem.a.dtype) && rows.count == 1 &&
           rows.levels[0].strides[OPERAND_A] == 1 && gemm->k > 1 &&
           gemm_step(gemm, AXIS_K, OPERAND_A) >= 32;
}

static void launch_pass(Call *call, const Gemm *gemm, const GemmTiling *tiling, int64_t pass,
                        const void *data)
{
    const CpuChoice *choice = data;
    launch_gemm_cpu(
        call, gemm->problem.a.dtype, gemm_work(gemm, tiling),
        &(GemmCpuArgs){GEMM_OUTPUT_ARGUMENTS(gemm), GEMM_TILE_ARGUMENTS(gemm, tiling, pass),
                       .a = gemm->problem.a, .a_block_skip = choice->a_block_skip,
                       .b = choice->packs_b ? gemm->problem.b : choice->packed,
                       .PACKS_A = choice->packs_a, .PACKS_B = choice->packs_b,
                       .b_is_along_k = choice->packs_b && b_is_along_k(gemm),
                       .n_goes_first = choice->n_goes_first, .block_rows = choice->block_rows,
                       .block_panels = choice->block_panels, .panels = choice->panels,
                       .write_along_n = choice->write_along_n, .TILE_ROWS = choice->tile_rows,
                       .TILE_VECTORS = choice->tile_vectors, .BLOCK_ROWS = choice->max_block_rows,
                       .BLOCK_VECTORS = choice->max_block_vectors, .DEPTH = choice->depth,
                       .packs_per_batch = choice->packs_per_batch});
}

void contraction_keep_b(Call *call, Contraction *contraction)
{
    Gemm gemm = gemm_describe(contraction);
    /* A single row is a product with a vector, which reads b where it lies. */
    if (!call_ok(call) || !device_is_cpu_shaped(call) || gemm.batches * gemm.m <= 1 ||
        gemm.n * gemm.k == 0)
        return;
    int lanes = device_lanes(call, contraction->b.dtype);
    CpuChoice choice;
    choose_tile(call, gemm.n, lanes, &choice);
    gemm_make_maps(call, &gemm);
    contraction->packed_b = pack(call, &gemm, choice.tile_vectors * lanes, choice.tile_vectors);
}

int64_t contraction_panel_width(const Call *call, DataType dtype, int64_t n)
{
    CpuChoice choice;
    choose_tile(call, n, device_lanes(call, dtype), &choice);
    return device_is_cpu_shaped(call) ? choice.tile_vectors * device_lanes(call, dtype) : 0;
}

void gemm_cpu_shape(Call *call, const Gemm *given)
{
    DataType real = dtype_real(given->problem.b.dtype);
    int lanes = device_lanes(call, real);
    Span kept = given->problem.packed_b;
    Gemm gemm = span_present(kept) ? *given : choose_packed_operand(call, given, lanes);
    CpuChoice choice = {.write_along_n = gemm_is_along_n(&gemm), .packed = kept};
    choose_tile(call, gemm.n, lanes, &choice);
    GemmTiling tiling = choose_blocks(call, &gemm, &choice);
    gemm_make_maps(call, &gemm);
    choice.packs_a = items_should_pack_a(call, &gemm);
    if (choice.packs_a) {
        choice.depth = MIN(choice.depth, 2 * MIN_SLAB_DEPTH);
    } else if (should_pack_a(&gemm)) {
        pack_a(call, &gemm, lanes, &choice);
    } else if (gemm.problem.a.dtype != real) {
        Span widened = call_scratch(call, real, span_count(gemm.problem.a));
        convert_scaled(call, widened, gemm.problem.a, 0, 1);
        gemm.problem.a = widened;
    }
    choice.packs_b = !span_present(kept) && items_should_pack_b(call, &gemm, lanes) &&
                     !is_kept_turned(call, &gemm, choice.tile_vectors * lanes, choice.tile_vectors);
    choice.n_goes_first = !choice.packs_b && gemm.n < gemm.m && gemm.n * gemm.k <= CACHED_FLOATS;
    if (!span_present(kept) && !choice.packs_b)
        choice.packed = pack(call, &gemm, choice.tile_vectors * lanes, choice.tile_vectors);
    choice.packs_per_batch = span_count(choice.packed) / gemm.batches / lanes;
    gemm_run_passes(call, &gemm, &tiling, launch_pass, &choice);
}
