#include "engines/scatter/sort.h"

#include "base/numbers.h"
#include "kernels/sort.h"

/* A chunk has no more counters than keys. A GPU needs many chunks, and so takes narrow digits. */
typedef struct {
    int chunk, digit_bits;
} Grain;

static const Grain cpu_grain = {4096, 8}, gpu_grain = {64, 6};

static void prefix_sums(Call *call, Span values, int chunk)
{
    int64_t count = span_count(values);
    Work work = work_items(ceil_div(count, chunk));
    Span totals = {0};
    if (work.items > 1) {
        totals = call_scratch(call, TYPE_UINT32, work.items);
        launch_prefix_sums(
            call, TYPE_FLOAT32, work,
            &(PrefixSumsArgs){.values = values, .totals = totals, .count = count, .chunk = chunk});
        prefix_sums(call, totals, chunk);
    }
    launch_prefix_sums(
        call, TYPE_FLOAT32, work,
        &(PrefixSumsArgs){.values = values, .bases = totals, .count = count, .chunk = chunk});
}

static Sorted sorted_scratch(Call *call, int64_t count)
{
    Span keys = call_scratch(call, TYPE_UINT32, count);
    return (Sorted){keys, call_scratch(call, TYPE_UINT32, count)};
}

Sorted sort_keys(Call *call, Span keys, int64_t limit)
{
    int64_t count = span_count(keys);
    Sorted result = sorted_scratch(call, count);
    if (!call_ok(call) || count == 0)
        return result;
    Grain grain = device_is_cpu_shaped(call) ? cpu_grain : gpu_grain;
    int key_bits = 1;
    while (limit >> key_bits)
        key_bits++;
    int64_t passes = ceil_div(key_bits, grain.digit_bits), digit_bits = ceil_div(key_bits, passes);
    Work work = work_items(ceil_div(count, grain.chunk));

    ScratchMark mark = call_mark_scratch(call);
    Span counters = call_scratch(call, TYPE_UINT32, work.items << digit_bits);
    Sorted from = {.keys = keys}, spare = sorted_scratch(call, passes > 1 ? count : 0);
    for (int64_t pass = 0; pass < passes; pass++) {
        Sorted to = (passes - pass) % 2 ? result : spare;
        SortByDigitArgs args = {.keys = from.keys,
                                .origins = from.origins,
                                .counters = counters,
                                .count = count,
                                .chunk = grain.chunk,
                                .chunks = work.items,
                                .limit = limit,
                                .shift = pass * digit_bits,
                                .mask = (1u << digit_bits) - 1};
        call_zero(call, counters);
        launch_sort_by_digit(call, TYPE_FLOAT32, work, &args);
        prefix_sums(call, counters, grain.chunk);
        args.moved_keys = to.keys;
        args.moved_origins = to.origins;
        launch_sort_by_digit(call, TYPE_FLOAT32, work, &args);
        from = to;
    }
    call_rewind_scratch(call, mark);
    return result;
}
