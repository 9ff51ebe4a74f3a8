/* From a product's levels to the maps that shaders/gemm/contraction.inc reads. */
#include "engines/gemm/contraction_plan.h"

#include "base/numbers.h"
#include "kernels/gemm_gpu.names.h"

#include <string.h>

/* Three maps for each operand, in the order of ContractionMap. */
static const ContractionAxis axis_of[MAP_COUNT] = {AXIS_BATCH, AXIS_M,     AXIS_K,     AXIS_BATCH,
                                                   AXIS_N,     AXIS_K,     AXIS_BATCH, AXIS_M,
                                                   AXIS_N,     AXIS_BATCH, AXIS_M,     AXIS_N};

static ContractionOperand operand_for(int map)
{
    return (ContractionOperand)(map / 3);
}

/* As many of the tables from `map` on as one launch takes. Returns the map after them. */
static int write_tables(Call *call, const Gemm *gemm, const Nest *nests, int map)
{
    GemmTableArgs arguments = {.table = gemm->tables};
    uint32_t tables = 0, levels = 0, items = 0;
    for (;
         map < MAP_COUNT && tables < TABLES_AT_ONCE && levels + CONTRACTION_LEVELS <= TABLE_LEVELS;
         map++) {
        if (!(gemm->tabled_maps >> map & 1))
            continue;
        if (tables == 0)
            arguments.start = gemm->maps[map];
        for (int i = 0; i < nests[map].count; i++, levels++) {
            arguments.extent[levels] = (uint32_t)nests[map].levels[i].extent;
            arguments.stride[levels] = (uint32_t)nests[map].levels[i].strides[operand_for(map)];
        }
        arguments.item_ends[tables] = items += (uint32_t)nest_length(&nests[map]);
        arguments.level_ends[tables++] = levels;
    }
    launch_gemm_table(call, TYPE_FLOAT32, work_items(items), &arguments);
    return map;
}

static void make_tables(Call *call, Gemm *gemm, const Nest *nests)
{
    int64_t entries = 0;
    for (int map = 0; map < MAP_COUNT; map++) {
        if (gemm->tabled_maps >> map & 1) {
            gemm->maps[map] = (uint32_t)entries;
            entries += nest_length(&nests[map]);
        }
    }
    gemm->tables = call_scratch(call, TYPE_UINT32, entries);
    for (int map = 0; map < MAP_COUNT;)
        map = write_tables(call, gemm, nests, map);
}

typedef struct {
    uint32_t words[4];
} Quad;

/* What a step on `level` adds beyond what the level within it would have, had that gone on. */
static uint32_t jump_of(const Level *level, ContractionOperand operand)
{
    const Level *within = level - 1;
    return (uint32_t)level->strides[operand] -
           (uint32_t)within->extent * (uint32_t)within->strides[operand];
}

/* Returns how many quads it has written. */
static int write_jumps(Quad *quads, const Nest *nest, int map)
{
    ContractionOperand operand = operand_for(map);
    const Level *levels = nest->levels;
    int jumps = MAX(nest->count - 1, 0);
    quads[0] =
        (Quad){{(uint32_t)levels->strides[operand], (uint32_t)levels->strides[OPERAND_POSITION],
                (uint32_t)jumps, (uint32_t)levels->extent}};
    uint32_t period = 1, shift = 0;
    for (int i = 1; i <= jumps; i++) {
        period *= (uint32_t)levels[i - 1].extent;
        while (1u << shift < period)
            shift++;
        quads[i] = (Quad){{jump_of(&levels[i], operand), jump_of(&levels[i], OPERAND_POSITION),
                           divisor_multiplier(period), shift}};
    }
    return 1 + (axis_of[map] == AXIS_K ? DEPTH_JUMPS : jumps);
}

/* With is_spaced, each map has the same place whatever its levels are. Returns how many quads it
 * has written. */
static int64_t write_quads(Call *call, Gemm *gemm, const Nest *nests, bool is_spaced, Quad *quads)
{
    const Contraction *problem = &gemm->problem;
    const Bounds *bounds = &problem->bounds;
    quads[bounds->operand] = (Quad){{bounds->origin, bounds->extents, bounds->guards}};
    quads[QUAD_OF_A].words[3] = (uint32_t)problem->a_offset;
    quads[QUAD_OF_B].words[3] = (uint32_t)problem->b_offset;
    quads[QUAD_OF_SIZES] = (Quad){
        {(uint32_t)gemm->m, (uint32_t)gemm->n, (uint32_t)gemm->k, (uint32_t)problem->c_offset}};
    int64_t count = QUAD_OF_FIRST_MAP;
    if (problem->axes[AXIS_K].count > 1 + DEPTH_JUMPS)
        call_fail(call, STATUS_INTERNAL_ERROR, "a product sums over too many levels");
    for (int map = 0; map < MAP_COUNT; map++) {
        if (gemm->tabled_maps >> map & 1) {
            gemm->maps[map] = (uint32_t)count;
            int written = write_jumps(quads + count, &nests[map], map);
            count += is_spaced ? CONTRACTION_LEVELS : written;
        }
    }
    return count;
}

_Static_assert(QUAD_OF_FIRST_MAP + MAP_COUNT * CONTRACTION_LEVELS <= PHASE_QUADS, "all maps fit");

static void upload_quads(Call *call, Gemm *gemm, const Quad *quads, int64_t count)
{
    gemm->tables = call_scratch(call, TYPE_UINT32, 4 * count);
    call_upload(call, gemm->tables, quads);
}

static void find_nests(Gemm *gemm, Nest *nests)
{
    for (int map = 0; map < MAP_COUNT; map++) {
        ContractionOperand operand = operand_for(map);
        nests[map] = gemm_levels(gemm, axis_of[map], operand);
        if (operand == OPERAND_BIAS && !span_present(gemm->problem.bias) &&
            !gemm->problem.integers.applies)
            nests[map] = (Nest){0};
        bool is_in_matrix = operand < OPERAND_BIAS && axis_of[map] != AXIS_BATCH;
        bool has_positions =
            is_in_matrix && operand < OPERAND_C && gemm_depth(gemm, operand) == DEPTH_BOUNDED;
        bool tabled = (nests[map].count > 1 || has_positions || (is_in_matrix && gemm->is_phase)) &&
                      nest_length(&nests[map]) > 0;
        gemm->maps[map] = (uint32_t)nests[map].levels[0].strides[operand];
        gemm->tabled_maps |= (uint32_t)tabled << map;
    }
}

void gemm_make_maps(Call *call, Gemm *gemm)
{
    Nest nests[MAP_COUNT];
    find_nests(gemm, nests);
    if (!gemm->tabled_maps)
        return;
    if (device_is_cpu_shaped(call) && !gemm->problem.integers.applies) {
        make_tables(call, gemm, nests);
        return;
    }
    Quad quads[PHASE_QUADS] = {0};
    upload_quads(call, gemm, quads, write_quads(call, gemm, nests, false, quads));
}

bool gemm_make_phase_maps(Call *call, Gemm *phases, int count)
{
    Quad quads[CONTRACTIONS_AT_ONCE][PHASE_QUADS] = {0};
    for (int i = 0; i < count; i++) {
        Nest nests[MAP_COUNT];
        find_nests(&phases[i], nests);
        write_quads(call, &phases[i], nests, true, quads[i]);
        if (phases[i].tabled_maps != phases->tabled_maps ||
            memcmp(phases[i].maps, phases->maps, sizeof phases->maps) != 0)
            return false;
    }
    upload_quads(call, phases, quads[0], count * (int64_t)PHASE_QUADS);
    return true;
}
