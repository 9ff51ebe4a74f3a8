/* What the GEMM engine's own files share. */
#ifndef POLYOP_ENGINES_GEMM_CONTRACTION_PLAN_H
#define POLYOP_ENGINES_GEMM_CONTRACTION_PLAN_H

#include "core/exec/walk.h"
#include "engines/gemm/contraction.h"

enum {
    MAX_THIN_WIDTH = 2 /* of the batched products that need no tiles */
};

/* A contraction made ready for kernels; shaders/gemm/contraction.inc reads it. */
typedef struct {
    Contraction problem;
    int64_t batches, m, n, k;
    Span tables;
    uint32_t maps[MAP_COUNT]; /* a stride, or where a table or a list of jumps starts */
    uint32_t tabled_maps;
    bool bounds_both; /* a and b, whether they need it or not: such a kernel takes any product */
    bool is_phase;    /* one of several in a launch; see shaders/gemm/phases.inc */
} Gemm;

uint32_t gemm_flags(const Gemm *gemm);

#define GEMM_ADDRESS_ARGUMENTS(gemm)                                                               \
    .tables = (gemm)->tables, .flags = gemm_flags(gemm),                                           \
    .maps = {WALK_EIGHT((gemm)->maps, 0), WALK_FOUR((gemm)->maps, 8)},                             \
    .a_offset = (gemm)->problem.a_offset, .b_offset = (gemm)->problem.b_offset,                    \
    .c_offset = (gemm)->problem.c_offset, .m = (gemm)->m, .n = (gemm)->n

#define GEMM_OUTPUT_ARGUMENTS(gemm)                                                                \
    GEMM_ADDRESS_ARGUMENTS(gemm),                                                                  \
        .c = (gemm)->problem.c, .bias = (gemm)->problem.bias,                                      \
        .residual = {(gemm)->problem.residual.range, (gemm)->problem.c.dtype},                     \
        .ACTIVATION = (gemm)->problem.activation.kind,                                             \
        .activation_a = (gemm)->problem.activation.a, .activation_b = (gemm)->problem.activation.b

static inline int64_t nest_length(const Nest *nest)
{
    int64_t length = 1;
    for (int i = 0; i < nest->count; i++)
        length *= nest->levels[i].extent;
    return length;
}

/* Orders the levels as they lie in memory, and works out the lengths. */
Gemm gemm_describe(const Contraction *contraction);

/* The same product with a and b, and m and n, exchanged. */
Gemm gemm_transposed(const Gemm *gemm);

/* One operand's levels along an axis, merged where they can be, innermost first. */
Nest gemm_levels(const Gemm *gemm, ContractionAxis axis, ContractionOperand operand);

/* The distance between the first two elements along an axis; INT64_MAX if there is only one. */
int64_t gemm_step(const Gemm *gemm, ContractionAxis axis, ContractionOperand operand);

/* Whether the axis comes in vectors of neighbours that start on a multiple of their length. */
bool gemm_has_vectors(const Gemm *gemm, ContractionOperand operand, ContractionAxis along,
                      int64_t length);

/* Whether c's neighbours lie along n rather than along m. */
bool gemm_is_along_n(const Gemm *gemm);

static inline DataType gemm_operand_type(const Gemm *gemm)
{
    return gemm->problem.integers.applies ? TYPE_INT8 : gemm->problem.b.dtype;
}

static inline TuningProblem gemm_tuning_problem(const Gemm *gemm, Decision decision)
{
    return (TuningProblem){
        decision, gemm_operand_type(gemm), {gemm->batches, gemm->m, gemm->n, gemm->k}};
}

/* How an operand lies along k. */
GemmDepth gemm_depth(const Gemm *gemm, ContractionOperand operand);

static inline bool gemm_has_plain_depth(const Gemm *gemm)
{
    return gemm_depth(gemm, OPERAND_A) == DEPTH_PLAIN && gemm_depth(gemm, OPERAND_B) == DEPTH_PLAIN;
}

/* Fills in the maps, and writes their tables or their jumps. */
void gemm_make_maps(Call *call, Gemm *gemm);
/* The same for the phases of one launch, which the first then stands for. False, with nothing done
 * on the device, if they would need different kernels. */
bool gemm_make_phase_maps(Call *call, Gemm *phases, int count);

/* How the work is cut. k is shared among `splits` items side by side, and if it is still too long
 * for an invocation, taken in several passes; partial results are then added up at the end. */
typedef struct {
    int64_t m_tiles, n_tiles, splits, k_share, passes;
    uint32_t team;
} GemmTiling;

/* Fills in splits, k_share and passes, so that there are about wanted_splits, with shares of whole
 * slabs. An invocation takes one in `slices` of its share. */
void gemm_split_k(const Call *call, const Gemm *gemm, int64_t wanted_splits, int64_t slab,
                  int64_t slices, GemmTiling *tiling);

#define GEMM_TILE_ARGUMENTS(gemm, tiling, pass)                                                    \
    .m_tiles = (tiling)->m_tiles, .n_tiles = (tiling)->n_tiles, .splits = (tiling)->splits,        \
    .k = (gemm)->k, .k_share = (tiling)->k_share,                                                  \
    .k_begin = (pass) * (tiling)->splits * (tiling)->k_share,                                      \
    .c_split_stride = (gemm)->batches * (gemm)->m * (gemm)->n

static inline Work gemm_work(const Gemm *gemm, const GemmTiling *tiling)
{
    Work work = work_teams(gemm->batches * tiling->splits * tiling->m_tiles * tiling->n_tiles,
                           tiling->team);
    work.multiply_adds =
        (double)(gemm->batches * gemm->m * gemm->n) * (double)(tiling->splits * tiling->k_share);
    work.twin = gemm->problem.chain;
    return work;
}

/* The product with no bias or activation, and in c's place dense scratch memory: [split][batch],
 * then m and n in the order that c has them. */
Gemm gemm_into_partials(Call *call, const Gemm *gemm, int64_t splits);

/* Adds up partial results and writes them to c, with the bias and the activation. */
void gemm_finish(Call *call, const Gemm *gemm, Span partials, int64_t splits);
void gemm_finish_integers(Call *call, const Gemm *gemm, Span partials, int64_t splits);

/* Runs launch_pass for each pass, into c or, where k is cut or a CPU's activation is neither
 * piecewise nor GELU, through partial results. */
typedef void (*GemmPass)(Call *call, const Gemm *target, const GemmTiling *tiling, int64_t pass,
                         const void *choice);
void gemm_run_passes(Call *call, const Gemm *gemm, const GemmTiling *tiling, GemmPass launch_pass,
                     const void *choice);

/* The providers. Those that return a bool may decline. */
void gemm_cpu_shape(Call *call, const Gemm *gemm);
void gemm_gpu_shape(Call *call, const Gemm *gemm);
bool gemm_gpu_phases(Call *call, Gemm *phases, int count);
void gemm_of_integers(Call *call, const Gemm *gemm);
bool gemm_directly(Call *call, const Gemm *gemm);
bool gemm_by_library(Call *call, const Gemm *gemm);

#endif
