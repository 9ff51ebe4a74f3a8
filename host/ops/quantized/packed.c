#include "ops/quantized/packed.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/elementwise/chain.h"
#include "engines/elementwise/indices.h"
#include "engines/quantized/packed.h"
#include "ops/norm/rms_rows.h"

#include <float.h>
#include <inttypes.h>

enum {
    TYPES_OF_BYTES = TYPE_BIT(TYPE_INT8) | TYPE_BIT(TYPE_UINT8),
    TYPES_OF_SCALES = TYPES_FLOATING & ~TYPE_BIT(TYPE_FLOAT64)
};

static PolyopPackedOptions read_options(Call *call, const PolyopPackedOptions *options)
{
    PolyopPackedOptions own = {0};
    if (options && call_ok(call))
        versioned_read("options", options, &own, sizeof own, &call->error);
    own.bits = own.bits ? own.bits : 8;
    if (own.bits != 2 && own.bits != 4 && own.bits != 8)
        call_fail(call, STATUS_INVALID_ARGUMENT, "options->bits is %d; it must be 2, 4 or 8",
                  own.bits);
    check_between(call, "options->block_size", (double)own.block_size, 0, MAX_ELEMENTS);
    check_between(call, "options->epsilon", own.epsilon, 0, FLT_MAX);
    return own;
}

static void take_scales(Call *call, const Packing *packing, PackedWeights *plan)
{
    Tensor scales = packing->scales, zeros = packing->zero_points;
    if (!call_input(call, "scales", scales, TYPES_OF_SCALES) ||
        !call_optional_input(call, "zero_points", zeros,
                             TYPES_OF_SCALES | TYPE_BIT(plan->values.dtype)))
        return;
    int64_t blocks = packing->options.block_size ? ceil_div(plan->width, plan->block_size) : 1;
    if (scales->count != 1 && (scales->count != plan->rows * blocks ||
                               (scales->shape.ndim > 1 && scales->shape.dims[0] != plan->rows)))
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "scales is %s; for %" PRId64 " rows of %" PRId64 " values in blocks of %" PRId64
                  " it must be [%" PRId64 ",%" PRId64 "], or have one element",
                  shape_text(&scales->shape).text, plan->rows, plan->width, plan->block_size,
                  plan->rows, blocks);
    bool is_packed = zeros && zeros->dtype == plan->values.dtype && scales->count != 1;
    int64_t expected = is_packed ? plan->rows * ceil_div(blocks * plan->bits, 8) : scales->count;
    if (zeros && zeros->count != expected)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "zero_points is %s %s; beside scales of %s it must have %" PRId64 " elements",
                  polyop_dtype_name(zeros->dtype), shape_text(&zeros->shape).text,
                  shape_text(&scales->shape).text, expected);
    plan->scales = span_of(scales);
    plan->zero_points = span_of(zeros);
}

/* A width of -1 is all that a row holds. */
static PackedWeights take_packed(Call *call, Tensor weights, const Packing *packing, int64_t width)
{
    if (!call_input(call, "weights", weights, TYPES_OF_BYTES) || !weights ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "weights", weights, 2, 3))
        return (PackedWeights){0};
    const PolyopPackedOptions *options = &packing->options;
    PackedWeights plan = {span_of(weights), .bits = options->bits, .rows = weights->shape.dims[0],
                          .row_bytes = shape_product(&weights->shape, 1, weights->shape.ndim)};
    plan.values.dtype = weights->dtype;
    int64_t held = plan.row_bytes * 8 / plan.bits;
    plan.width = width < 0 ? held : width;
    plan.block_size = options->block_size ? options->block_size : MAX(plan.width, 1);
    int64_t least = ceil_div(plan.width * plan.bits, 8);
    int64_t in_blocks = ceil_div(round_up(plan.width, plan.block_size) * plan.bits, 8);
    if (plan.row_bytes != least && plan.row_bytes != in_blocks)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "weights is %s; a row of %" PRId64 " values of %d bits must have %" PRId64
                  " bytes, or %" PRId64 " with its last block filled up",
                  shape_text(&weights->shape).text, plan.width, plan.bits, least, in_blocks);
    check_between(call, "the number of bits in a row", (double)held * plan.bits, 0, MAX_ELEMENTS);
    take_scales(call, packing, &plan);
    return plan;
}

static PackedWeights take_floats(Call *call, Tensor weights, const Packing *packing, Tensor input)
{
    int64_t width = input->shape.dims[input->shape.ndim - 1];
    if (!call_input(call, "weights", weights, TYPES_OF_SCALES) ||
        !check_same_type(call, "weights", weights, "input", input) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "weights", weights, 2, 2))
        return (PackedWeights){0};
    if (weights->shape.dims[1] != width)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "input is %s and weights is %s; their last dimensions must be equal",
                  shape_text(&input->shape).text, shape_text(&weights->shape).text);
    if (packing->scales || packing->zero_points)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "weights is %s; scales and zero_points must then be NULL",
                  polyop_dtype_name(weights->dtype));
    return (PackedWeights){span_of(weights), .rows = weights->shape.dims[0], .width = width,
                           .block_size = MAX(width, 1)};
}

static Span take_term(Call *call, const char *name, Tensor term, Tensor input, const char *meaning,
                      Shape shape)
{
    call_optional_input(call, name, term, TYPES_FLOATING);
    check_same_type(call, name, term, "input", input);
    return check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, name, term, meaning, &shape)
               ? span_of(term)
               : (Span){0};
}

/* Ends the call. */
static Status project(Call *call, const Fused *job, const Packing *packing, Tensor *output)
{
    Tensor input = job->first;
    if (!call_input(call, "input", input, TYPES_OF_SCALES) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "input", input, 1, POLYOP_MAX_DIMS))
        return call_end(call);
    Shape shape = input->shape;
    int last = shape.ndim - 1;
    int64_t width = shape.dims[last];
    Projection problem = {span_of(input), .rows = shape_product(&shape, 0, last),
                          .epsilon = packing->options.epsilon, .is_gated = packing->options.gated,
                          .may_round = packing->options.may_round};
    problem.weights = job->second && dtype_in(job->second->dtype, TYPES_FLOATING)
                          ? take_floats(call, job->second, packing, input)
                          : take_packed(call, job->second, packing, width);
    int64_t columns = problem.weights.rows;
    if (problem.is_gated && (columns % 2 != 0 || problem.rows * columns > MAX_ELEMENTS))
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "weights has %" PRId64
                  " rows; with options->gated that must be even, and give fewer than 2^31 sums",
                  columns);
    shape.dims[last] = columns >> problem.is_gated;
    problem.norm_scale = take_term(call, "norm_scale", packing->norm_scale, input, "a row of input",
                                   shape_vector(width));
    problem.bias =
        take_term(call, "bias", job->bias, input, "the rows of weights", shape_vector(columns));
    problem.residual = take_term(call, "residual", job->residual, input, "the output", shape);

    ChainEnding ending;
    problem.output =
        chain_ending_begin(call, &ending, job->chain, NO_TWINS, output, input->dtype, &shape);
    if (call_ok(call) && span_present(problem.output) && !project_few_rows(call, &problem)) {
        if (span_present(problem.norm_scale))
            problem.input =
                rms_normalized(call, problem.input, problem.norm_scale, problem.epsilon);
        project_many_rows(call, &problem);
    }
    chain_ending_finish(call, &ending);
    return call_end(call);
}

Status fused_packed_linear(const Fused *job, const Packing *packing, Tensor *output)
{
    Call call = call_begin("polyop_packed_linear");
    Packing own = *packing;
    own.options = read_options(&call, &packing->options);
    return project(&call, job, &own, output);
}

Status polyop_packed_linear(Tensor input, Tensor weights, Tensor scales, Tensor zero_points,
                            Tensor bias, Tensor residual, Tensor norm_scale,
                            const PolyopPackedOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    Packing packing = {scales, zero_points, norm_scale, read_options(&call, options)};
    return project(&call, &(Fused){input, weights, bias, .residual = residual}, &packing, output);
}

Status polyop_packed_gather(Tensor weights, Tensor scales, Tensor zero_points, Tensor indices,
                            const PolyopPackedOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    Packing packing = {scales, zero_points, .options = read_options(&call, options)};
    PackedWeights plan = take_packed(&call, weights, &packing, -1);
    if (!call_optional_input(&call, "indices", indices, TYPES_INTEGER) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "indices", indices, 0, POLYOP_MAX_DIMS - 1))
        return call_end(&call);
    Shape shape = indices ? indices->shape : shape_vector(plan.rows);
    shape.layout = LAYOUT_CHANNELS_FIRST;
    shape.dims[shape.ndim++] = plan.width;
    Span result = call_output(&call, "output", output, scales->dtype, shape), picks = {0};
    if (indices)
        picks = checked_signed_indices(&call, indices, plan.rows,
                                       call_check_data(&call, "indices", indices->dtype,
                                                       "it must be %" PRId64
                                                       " or more and below %" PRId64,
                                                       -plan.rows, plan.rows));
    packed_widen(&call, &plan, 0, picks, result);
    return call_end(&call);
}
