#include "kernels/sample.h"
#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "engines/reduce/selection.h"

#include <float.h>
#include <math.h>
#include <polyop/decoding.h>

enum {
    MAX_VOCABULARY = 1 << 24,
    TYPES_OF_LOGITS = TYPES_FLOATING & ~TYPE_BIT(TYPE_FLOAT64)
};

static void pick(Call *call, Span logits, Span draws, int64_t rows, PolyopSamplingOptions options,
                 Span tokens)
{
    int64_t all = span_count(logits) / rows;
    int64_t count = options.temperature == 0 ? 1
                    : options.top_k > 0      ? MIN(options.top_k, all)
                                             : all;
    double top_p = options.top_p > 0 ? options.top_p : 1;
    Span names = {0};
    if (count < all || top_p < 1) {
        Span likeliest = call_scratch(call, logits.dtype, rows * count);
        names = call_scratch(call, TYPE_INT64, rows * count);
        select_top(call, logits, (AxisView){rows, all, 1}, count, false, likeliest, names);
        logits = likeliest;
    }
    int64_t chunk = round_up((int64_t)sqrt((double)count), 16), chunks = ceil_div(count, chunk);
    Span totals = call_scratch(call, TYPE_FLOAT32, 2 * rows * chunks);
#define ARGUMENTS                                                                                  \
    .logits = logits, .totals = totals, .chunks = chunks, .chunk = chunk, .count = count,          \
    .sharpness = fmax(fmin(1 / options.temperature, FLT_MAX), FLT_MIN)
    launch_weigh_logits(call, TYPE_FLOAT32, work_items(rows * chunks),
                        &(WeighLogitsArgs){ARGUMENTS});
    launch_pick_token(call, TYPE_FLOAT32, work_items(rows),
                      &(PickTokenArgs){ARGUMENTS, .draws = draws, .names = span_as_words(names),
                                       .tokens = span_as_words(tokens), .top_p = top_p});
#undef ARGUMENTS
}

Status polyop_sample(Tensor logits, Tensor draws, const PolyopSamplingOptions *options,
                     Tensor *tokens)
{
    Call call = call_begin(__func__);
    PolyopSamplingOptions own = {0};
    if (options)
        versioned_read("options", options, &own, sizeof own, &call.error);
    if (!call_input(&call, "logits", logits, TYPES_OF_LOGITS) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "logits", logits, 1, POLYOP_MAX_DIMS) ||
        !check_between(&call, "options->temperature", own.temperature, 0, FLT_MAX) ||
        !check_between(&call, "options->top_k", (double)own.top_k, 0, INFINITY) ||
        !check_between(&call, "options->top_p", own.top_p, 0, 1) ||
        !(own.temperature > 0 ? call_input : call_optional_input)(&call, "draws", draws,
                                                                  TYPES_OF_LOGITS))
        return call_end(&call);
    Shape shape = logits->shape;
    shape.layout = draws ? draws->shape.layout : LAYOUT_CHANNELS_FIRST;
    check_between(&call, "the last dimension of logits", (double)shape.dims[--shape.ndim], 1,
                  MAX_VOCABULARY);
    check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "draws", draws, "the rows of logits",
                     &shape);
    Span result = call_output(&call, "tokens", tokens, TYPE_INT64, shape);
    if (span_present(result))
        pick(&call, span_of(logits), span_of(draws), span_count(result), own, result);
    return call_end(&call);
}
