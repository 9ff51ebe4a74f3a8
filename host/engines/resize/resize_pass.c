#include "engines/resize/resize_pass.h"

#include "base/numbers.h"
#include "core/exec/move.h"
#include "kernels/resize.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The tables of resize.kernel, on the host. */
typedef struct {
    DataType real;
    int64_t lanes;
    ResizeLanes lanes_go;
    int64_t column_table, column_pitch, start_table, length;
    uint32_t *offsets;
    void *weights;
} Tables;

static void set_entry(Tables *tables, int64_t entry, int64_t offset, double weight)
{
    tables->offsets[entry] = (uint32_t)offset;
    if (tables->real == TYPE_FLOAT64)
        ((double *)tables->weights)[entry] = weight;
    else
        ((float *)tables->weights)[entry] = (float)weight;
}

static void set_axis(Tables *tables, int64_t first_entry, const Taps *taps, int64_t stride)
{
    for (int64_t i = 0; i < taps->positions; i++)
        for (int64_t tap = 0, own = i * taps->count; tap < taps->count; tap++, own++)
            set_entry(tables, first_entry + tap * taps->positions + i, taps->indices[own] * stride,
                      taps->weights[own]);
}

/* The lanes that pad the last vector keep offset 0, which exists. */
static void set_whole_row(Tables *tables, const Taps *taps, int64_t inner)
{
    int64_t length = taps->positions * inner;
    for (int64_t first = 0; first < length; first += tables->lanes) {
        int64_t end = MIN(first + tables->lanes, length), start = INT64_MAX;
        for (int64_t own = first / inner * taps->count; own < ceil_div(end, inner) * taps->count;
             own++)
            start = MIN(start, taps->indices[own] * inner);
        tables->offsets[tables->start_table + first / tables->lanes] = (uint32_t)start;
        for (int64_t at = first; at < end; at++) {
            for (int64_t tap = 0, own = at / inner * taps->count; tap < taps->count; tap++, own++) {
                int64_t offset = taps->indices[own] * inner + at % inner - start;
                set_entry(tables, tables->column_table + tap * tables->column_pitch + at, offset,
                          taps->weights[own]);
                if (offset >= tables->lanes)
                    tables->lanes_go = LANES_APART;
            }
        }
    }
}

static Tables plan_tables(const Call *call, const ResizePass *pass, const Taps *rows)
{
    const Taps *columns = pass->column_taps;
    Tables tables = {.real = pass->nearest ? TYPE_FLOAT32 : dtype_real(pass->source.dtype)};
    tables.lanes = device_long_lanes(call, tables.real);
    bool along_inner = pass->inner >= MAX(tables.lanes / 2, 4);
    tables.lanes_go = along_inner ? LANES_ALONG_INNER : LANES_IN_WINDOWS;
    tables.column_table = round_up(rows->positions * rows->count, tables.lanes);
    tables.column_pitch =
        along_inner ? columns->positions : round_up(columns->positions * pass->inner, tables.lanes);
    tables.start_table = tables.column_table + columns->count * tables.column_pitch;
    tables.length = tables.start_table + (along_inner ? 0 : tables.column_pitch / tables.lanes);
    return tables;
}

static void upload_tables(Call *call, Tables *tables, const ResizePass *pass, const Taps *rows,
                          Span offsets, Span weights)
{
    tables->offsets = calloc((size_t)tables->length, sizeof *tables->offsets);
    tables->weights = calloc((size_t)tables->length, polyop_dtype_size(tables->real));
    if (tables->offsets && tables->weights) {
        set_axis(tables, 0, rows, pass->columns * pass->inner);
        if (tables->lanes_go == LANES_ALONG_INNER)
            set_axis(tables, tables->column_table, pass->column_taps, pass->inner);
        else
            set_whole_row(tables, pass->column_taps, pass->inner);
        call_upload(call, offsets, tables->offsets);
        call_upload(call, weights, tables->weights);
    } else {
        call_fail(call, STATUS_ALLOC_FAILED, "no host memory for %" PRId64 " weights",
                  tables->length);
    }
    free(tables->offsets);
    free(tables->weights);
}

void resize_pass(Call *call, const ResizePass *pass)
{
    if (!call_ok(call))
        return;
    const Taps one_row = {1, 1, (int32_t[]){0}, (double[]){1}};
    const Taps *rows = pass->row_taps ? pass->row_taps : &one_row, *columns = pass->column_taps;
    Tables tables = plan_tables(call, pass, rows);
    Span offsets = call_scratch(call, TYPE_UINT32, tables.length);
    Span weights = call_scratch(call, tables.real, pass->nearest ? 0 : tables.start_table);
    if (call_ok(call))
        upload_tables(call, &tables, pass, rows, offsets, weights);

    int64_t segments = tables.lanes_go == LANES_ALONG_INNER ? columns->positions : 1;
    int64_t segment_length = columns->positions * pass->inner / segments;
    int64_t run_length = tables.lanes * (device_is_cpu_shaped(call) ? RESIZE_CPU_RUN : 1);
    int64_t runs = ceil_div(segment_length, run_length);
    Work work = {.items = pass->planes * rows->positions * segments * runs, .long_vectors = true};
#define ADDRESSING                                                                                 \
    .offsets = offsets, .runs = runs, .segments = segments, .rows = rows->positions,               \
    .lanes_go = tables.lanes_go, .run_length = run_length, .segment_length = segment_length,       \
    .source_plane = pass->rows * pass->columns * pass->inner,                                      \
    .source_count = span_count(pass->source), .column_table = tables.column_table,                 \
    .column_pitch = tables.column_pitch, .start_table = tables.start_table
    if (pass->nearest) {
        launch_resize_nearest(call, tables.real, work,
                              &(ResizeNearestArgs){ADDRESSING, .source = span_as_bits(pass->source),
                                                   .target = span_as_bits(pass->target)});
        return;
    }
    double values = ldexp(1, dtype_width(pass->target.dtype));
    double lowest = dtype_in(pass->target.dtype, TYPES_SIGNED_INTEGER) ? -values / 2 : 0;
    bool bilinear = rows->count == 2 && columns->count == 2 && tables.lanes_go != LANES_APART &&
                    pass->source.dtype == pass->target.dtype;
    work.multiply_adds = (double)(span_count(pass->target) * rows->count * columns->count);
    launch_resize_weighted(call, tables.real, work,
                           &(ResizeWeightedArgs){ADDRESSING, .BILINEAR = bilinear,
                                                 .source = pass->source, .target = pass->target,
                                                 .weights = weights, .row_taps = rows->count,
                                                 .column_taps = columns->count, .lowest = lowest,
                                                 .highest = lowest + values - 1});
}
