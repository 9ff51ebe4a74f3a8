#include "kernels/top_k.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/elementwise/keys.h"

#include <inttypes.h>
#include <polyop/reduce.h>

enum {
    WAYS = 8 /* runs that a pass merges into one */
};

/* How many positions a line keeps of its sorted runs of this length. */
static int64_t kept_of_line(int64_t axis, int64_t run, int64_t k)
{
    return axis / run * MIN(run, k) + MIN(axis % run, k);
}

static void select_top(Call *call, Span x, AxisView view, int64_t k, TopKPassArgs last)
{
    int64_t lines = view.outer * view.inner;
    /* Passes write to these in turn, and none keeps more than an earlier one. */
    Span none = {0}, buffers[2] = {0}, runs = none;
    for (int64_t run = 1, pass = 0; call_ok(call); run *= WAYS, pass++) {
        bool is_last = run * WAYS >= view.axis;
        int64_t items = kept_of_line(view.axis, run, k),
                kept = kept_of_line(view.axis, run * WAYS, k);
        if (!is_last && pass < 2)
            buffers[pass] = call_scratch(call, TYPE_UINT32, lines * kept);
        Span merged = is_last ? none : buffers[pass % 2];
        launch_top_k_pass(
            call, TYPE_FLOAT32, work_items(lines * items),
            &(TopKPassArgs){KEY_ARGUMENTS(x), .runs = runs, .merged = merged,
                            .values = is_last ? last.values : none,
                            .indices = is_last ? last.indices : none, .inner = view.inner,
                            .line_items = items, .run_room = MIN(run, k), .ways = WAYS,
                            .axis = view.axis, .k = k, .merged_room = MIN(run * WAYS, k),
                            .merged_line = kept, .takes_smallest = last.takes_smallest});
        if (is_last)
            return;
        runs = merged;
    }
}

Status polyop_top_k(Tensor input, int64_t k, int axis, bool smallest, Tensor *values,
                    Tensor *indices)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "input", input, TYPES_ALL) ||
        !check_rank(&call, STATUS_INVALID_ARGUMENT, "input", input, 1, POLYOP_MAX_DIMS))
        return call_end(&call);
    axis = check_axis(&call, STATUS_INVALID_ARGUMENT, "axis", axis, input->shape.ndim);
    AxisView view = shape_around(&input->shape, axis);
    if (k < 0 || k > view.axis)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "k is %" PRId64 "; it must be 0 to %" PRId64 ", the length of axis %d", k,
                  view.axis, axis);
    Shape shape = input->shape;
    shape.dims[axis] = k;
    Span chosen = call_optional_output(&call, values, input->dtype, shape);
    Span positions = call_optional_output(&call, indices, TYPE_INT64, shape);
    if (span_present(chosen) || span_present(positions))
        select_top(&call, span_of(input), view, k,
                   (TopKPassArgs){.values = span_as_bits(chosen),
                                  .indices = span_as_words(positions),
                                  .takes_smallest = smallest});
    return call_end(&call);
}
