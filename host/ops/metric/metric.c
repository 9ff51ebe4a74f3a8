/* op_accuracy, and the check that op_auc shares. */
#include "ops/metric/metric.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/elementwise/indices.h"
#include "engines/reduce/reduction.h"
#include "kernels/accuracy.h"

#include <inttypes.h>
#include <math.h>
#include <polyop/metric.h>

enum {
    ROWS_PER_ATOMIC = 64
};

bool check_scores_and_labels(Call *call, Tensor input, Tensor label)
{
    if (!call_input(call, "input", input, TYPES_FLOATING) ||
        !call_input(call, "label", label, TYPES_INTEGER | TYPE_BIT(TYPE_BOOL)) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "input", input, 1, POLYOP_MAX_DIMS))
        return false;
    Shape expected = input->shape;
    expected.dims[expected.ndim - 1] = 1;
    expected.ndim -= label->shape.ndim != expected.ndim;
    expected.layout = label->shape.layout;
    return check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "label", label,
                            "input without its classes", &expected);
}

static Span count_hits(Call *call, Tensor input, Tensor label, int k)
{
    AxisView view = shape_around(&input->shape, input->shape.ndim - 1);
    DataCheck check = call_check_data(call, "label", label->dtype,
                                      "it must be 0 or more and below %" PRId64, view.axis);
    Span labels = checked_indices(call, label, view.axis, check);
    Span hits = call_scratch(call, TYPE_UINT32, 1);
    call_zero(call, hits);
    if (input->count == 0)
        return hits;
    Reduction stage = reduction_begin(call, REDUCE_SUM, input->dtype, view);
    launch_accuracy_ranks(call, input->dtype, stage.work,
                          &(AccuracyRanksArgs){REDUCTION_ARGUMENTS(stage), .scores = span_of(input),
                                               .labels = labels});
    Span ranks = reduction_finish(call, &stage);
    int64_t items = ceil_div(view.outer, ROWS_PER_ATOMIC);
    launch_accuracy_hits(
        call, dtype_real(input->dtype), work_items(items),
        &(AccuracyHitsArgs){
            .ranks = ranks, .hits = hits, .rows = view.outer, .stride = items, .k = k});
    return hits;
}

Status op_accuracy(Tensor input, Tensor label, int k, Tensor *correct, Tensor *total,
                   Tensor *output)
{
    Call call = call_begin(__func__);
    if (!check_scores_and_labels(&call, input, label) || !check_between(&call, "k", k, 1, INFINITY))
        return call_end(&call);
    AccuracyResultsArgs args = {.rows = label->count};
    args.correct = call_optional_output(&call, correct, TYPE_INT64, shape_vector(1));
    args.total = call_optional_output(&call, total, TYPE_INT64, shape_vector(1));
    args.rate = call_output(&call, "output", output, TYPE_FLOAT32, shape_vector(1));
    args.hits = count_hits(&call, input, label, k);
    launch_accuracy_results(&call, TYPE_FLOAT32, work_items(1), &args);
    return call_end(&call);
}
