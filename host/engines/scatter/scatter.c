#include "engines/scatter/scatter.h"

#include "engines/elementwise/lines.h"
#include "engines/scatter/sort.h"
#include "kernels/scatter.h"

#define SCATTER_ARGUMENTS(scatter, sorted, sums)                                                   \
    .source = (scatter)->source, .weights = (scatter)->weights, .origins = (sorted).origins,       \
    .block_sums = (sums), .source_inner = (scatter)->source_inner,                                 \
    .entries_per_line = (scatter)->entries_per_line

static Span sum_blocks(Call *call, const Scatter *scatter, Sorted sorted, Lines shape,
                       int64_t lines)
{
    DataType real = dtype_real(scatter->source.dtype);
    int64_t entries = span_count(scatter->keys);
    Span sums = call_scratch(call, real, entries / (SCATTER_BLOCK - 1) * scatter->width);
    int64_t start = 0, lower_start = 0;
    for (int64_t size = SCATTER_BLOCK; size <= entries; size *= SCATTER_BLOCK) {
        launch_scatter_sum_blocks(
            call, real, work_lines(shape, entries / size),
            &(ScatterSumBlocksArgs){SCATTER_ARGUMENTS(scatter, sorted, sums), LINE_ARGUMENTS(shape),
                                    .keys = sorted.keys, .lines = lines, .block_entries = size,
                                    .level_start = start, .lower_level_start = lower_start});
        lower_start = start;
        start += entries / size;
    }
    return sums;
}

void scatter_add(Call *call, const Scatter *scatter)
{
    if (!call_ok(call) || !span_present(scatter->target))
        return;
    DataType real = dtype_real(scatter->target.dtype);
    int64_t entries = span_count(scatter->keys);
    int64_t lines = span_count(scatter->target) / scatter->width;
    Lines shape = lines_of_width(call, real, scatter->width);

    ScratchMark mark = call_mark_scratch(call);
    Sorted sorted = sort_keys(call, scatter->keys, lines);
    Span runs = call_scratch(call, TYPE_UINT32, 2 * lines);
    call_zero(call, runs);
    launch_scatter_find_runs(
        call, TYPE_FLOAT32, work_items(entries),
        &(ScatterFindRunsArgs){
            .keys = sorted.keys, .runs = runs, .entries = entries, .lines = lines});
    Span sums = sum_blocks(call, scatter, sorted, shape, lines);
    launch_scatter_sum_runs(
        call, real, work_lines(shape, lines),
        &(ScatterSumRunsArgs){SCATTER_ARGUMENTS(scatter, sorted, sums), LINE_ARGUMENTS(shape),
                              .runs = runs, .target = scatter->target,
                              .target_inner = scatter->target_inner, .entries = entries});
    call_rewind_scratch(call, mark);
}
