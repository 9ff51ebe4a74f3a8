#include "engines/quantized/packed.h"

#include "base/numbers.h"
#include "core/device/family.h"
#include "core/exec/move.h"
#include "engines/gemm/contraction.h"
#include "kernels/gate.h"
#include "kernels/projection.h"
#include "kernels/projection_cpu.h"
#include "kernels/widen.h"

enum {
    CPU_RUN = 32,
    MOST_STEPS = 256, /* of an invocation, whose unrolled loops a driver may leave as loops */
    LEAST_PIECE = 1 << 20
};

static const Span none;

static uint32_t flips_of_fields(const PackedWeights *weights)
{
    if (weights->bits == 0 || weights->values.dtype != TYPE_INT8)
        return 0;
    return UINT32_MAX / ((1u << weights->bits) - 1) << (weights->bits - 1);
}

static int64_t scales_of_row(const PackedWeights *weights)
{
    return span_count(weights->scales) > 1 ? ceil_div(weights->width, weights->block_size) : 0;
}

/* So that one kernel serves bytes of either sign, and none. */
static Span zero_points_of(const PackedWeights *weights)
{
    Span own = weights->zero_points;
    return span_present(own) && dtype_in(own.dtype, TYPES_FLOATING) ? own
                                                                    : (Span){own.range, TYPE_UINT8};
}

#define WEIGHT_ARGUMENTS(packed)                                                                   \
    .BITS = (packed)->bits, .weights = (packed)->bits ? span_as_words((packed)->values) : none,    \
    .scales = (packed)->scales, .zeros = zero_points_of(packed), .block = (packed)->block_size,    \
    .row_bytes = (packed)->row_bytes, .flips = flips_of_fields(packed),                            \
    .row_scales = scales_of_row(packed), .scale_step = scales_of_row(packed) > 0,                  \
    .row_zero_bytes = ceil_div(scales_of_row(packed) * (packed)->bits, 8)

static bool has_blocks_of(const PackedWeights *weights, int64_t step)
{
    return weights->block_size % step == 0 || weights->block_size >= weights->width;
}

void packed_widen(Call *call, const PackedWeights *weights, int64_t first_row, Span picks,
                  Span result)
{
    if (!call_ok(call) || !span_present(result))
        return;
    int64_t lanes = device_lanes(call, result.dtype), vectors = ceil_div(weights->width, lanes);
    launch_widen_rows(
        call, result.dtype, work_items(span_count(result) / weights->width * vectors),
        &(WidenRowsArgs){WEIGHT_ARGUMENTS(weights), .picks = picks, .result = result,
                         .vectors = vectors, .width = weights->width, .first_row = first_row,
                         .rows = weights->rows,
                         .REGULAR = weights->row_bytes % 4 == 0 && has_blocks_of(weights, lanes)});
}

bool project_few_rows(Call *call, const Projection *problem)
{
    const PackedWeights *weights = &problem->weights;
    DataType dtype = problem->input.dtype;
    bool is_cpu = device_has_wide_invocations(call);
    int64_t step = is_cpu ? CPU_RUN : 128 / (weights->bits ? weights->bits : dtype_width(dtype));
    uint32_t team = MIN(weights->width > 64 * step ? 64u : 16u, device_max_team(call));
    /* A GPU's kernel takes a zero point off among the bits of an integer. */
    bool has_fractions = dtype_in(zero_points_of(weights).dtype, TYPES_FLOATING);
    bool rounds =
        is_cpu && problem->may_round && weights->bits == 4 && weights->width % (2 * CPU_RUN) == 0;
    if (problem->rows > (rounds          ? 64
                         : weights->bits ? 16
                                         : 4) ||
        weights->width == 0 || weights->bits == 2 || weights->width % step != 0 ||
        weights->row_bytes % 16 != 0 || !has_blocks_of(weights, step) ||
        (!is_cpu && (has_fractions || weights->width > MOST_STEPS * step * team)))
        return false;

    bool is_frugal = is_cpu || !device_has_many_registers(call->device);
    int64_t rows = problem->rows == 1 ? 1 : is_frugal ? 2 : 4;
    int64_t tiles = ceil_div(weights->rows, is_cpu ? PROJECTION_CPU_TILE : PROJECTION_COLUMNS);
    Work work = work_teams(ceil_div(problem->rows, rows) * tiles, team);
    work.multiply_adds = (double)problem->rows * (double)(weights->rows * weights->width);
    call_count_multiply_adds(call, work.multiply_adds);
#define ARGUMENTS                                                                                  \
    WEIGHT_ARGUMENTS(weights),                                                                     \
        .x = problem->input, .gain = problem->norm_scale,                                          \
        .floats = weights->bits ? none : weights->values, .bias = problem->bias,                   \
        .residual = problem->residual, .y = problem->output, .tiles = tiles,                       \
        .rows = problem->rows, .depth = weights->width,                                            \
        .outputs = weights->rows >> problem->is_gated, .epsilon = problem->epsilon, .ROWS = rows,  \
        .GATED = problem->is_gated
    if (is_cpu)
        launch_project_cpu(call, dtype, work, &(ProjectCpuArgs){ARGUMENTS, .ROUNDS = rounds});
    else
        launch_project(call, dtype, work,
                       &(ProjectArgs){ARGUMENTS, .TURNS = is_frugal && weights->bits ? 4 : 1,
                                      .SUBGROUP = device_subgroup(call)});
#undef ARGUMENTS
    return true;
}

/* A piece is widened once for all the rows, and multiplied as any matrix is. It starts where a
 * binding of the bias can, and is small beside the weights. */
static int64_t rows_of_piece(const PackedWeights *weights)
{
    enum {
        ALIGNED_ROWS = 128
    };
    if (weights->bits == 0 || weights->width == 0)
        return weights->rows;
    int64_t elements = clamp(weights->rows * weights->width / 16, LEAST_PIECE, 16 * LEAST_PIECE);
    return MIN(round_up(ceil_div(elements, weights->width), ALIGNED_ROWS), weights->rows);
}

static Span part_of(Span span, int64_t first, int64_t count)
{
    size_t size = polyop_dtype_size(span.dtype);
    if (span_present(span))
        span.range = (BufferRange){span.range.buffer, span.range.offset + (size_t)first * size,
                                   (size_t)count * size};
    return span;
}

void project_many_rows(Call *call, const Projection *problem)
{
    const PackedWeights *weights = &problem->weights;
    DataType dtype = problem->input.dtype;
    int64_t width = weights->width, piece = rows_of_piece(weights);
    Span widened = weights->bits ? call_scratch(call, dtype, piece * width) : weights->values;
    Span sums = problem->is_gated ? call_scratch(call, TYPE_FLOAT32, problem->rows * weights->rows)
                                  : problem->output;
    for (int64_t first = 0; first < weights->rows && call_ok(call); first += piece) {
        int64_t count = MIN(piece, weights->rows - first);
        if (weights->bits)
            packed_widen(call, weights, first, (Span){0}, part_of(widened, 0, count * width));
        Contraction product = contraction_of_matrices(
            matrix_dense(sums, first, weights->rows), matrix_dense(problem->input, 0, width),
            matrix_transposed(matrix_dense(widened, 0, width)), problem->rows, count, width);
        product.bias = part_of(problem->bias, first, count);
        product.residual = problem->is_gated ? (Span){0} : problem->residual;
        product.b_is_weight = weights->bits == 0;
        contract(call, &product);
    }
    if (!problem->is_gated)
        return;
    int64_t outputs = weights->rows / 2, vectors = ceil_div(outputs, device_lanes(call, dtype));
    launch_apply_gate(call, dtype, work_items(problem->rows * vectors),
                      &(ApplyGateArgs){.sums = sums,
                                       .residual = problem->residual,
                                       .y = problem->output,
                                       .vectors = vectors,
                                       .outputs = outputs});
}
