#include "engines/reduce/selection.h"

#include "base/numbers.h"
#include "engines/elementwise/keys.h"
#include "kernels/top_k.h"

enum {
    WAYS = 8 /* runs that a pass merges into one */
};

/* How many positions a line keeps of its sorted runs of this length. */
static int64_t kept_of_line(int64_t axis, int64_t run, int64_t k)
{
    return axis / run * MIN(run, k) + MIN(axis % run, k);
}

static void select_by_merging(Call *call, Span x, AxisView view, int64_t k, TopKPassArgs last)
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

void select_top(Call *call, Span x, AxisView view, int64_t k, bool smallest, Span values,
                Span positions)
{
    if (!call_ok(call))
        return;
    TopKPassArgs last = {.values = span_as_bits(values),
                         .indices = span_as_words(positions),
                         .takes_smallest = smallest};
    if (!device_has_wide_invocations(call)) {
        select_by_merging(call, x, view, k, last);
        return;
    }
    int64_t lines = view.outer * view.inner;
    Span keys = call_scratch(call, TYPE_UINT64, lines * k),
         places = call_scratch(call, TYPE_UINT32, lines * k);
    Work work = work_items(lines);
    work.multiply_adds = 8 * (double)lines * (double)view.axis;
    launch_top_k_by_heap(call, TYPE_FLOAT32, work,
                         &(TopKByHeapArgs){KEY_ARGUMENTS(x), .keys = keys, .places = places,
                                           .values = last.values, .indices = last.indices,
                                           .inner = view.inner, .axis = view.axis, .k = k,
                                           .takes_smallest = smallest});
}
