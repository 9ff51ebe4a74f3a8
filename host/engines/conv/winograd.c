/* Unstrided 3x3 convolutions by Winograd's F(3x3, 3x3), with 25 multiplications in place of 81.
 * F(4x4, 3x3) would save a fifth more, but rounds twice as much, and leaves the tolerances.
 *
 * Tiles of the image and the filter are transformed to 5x5. Each of the 25 elements is then a GEMM
 * over the channels, or for the filter's gradient over the tiles. Tiles go by in chunks, which
 * bound the scratch memory and keep it in a CPU's cache. Where they make only one, a large filter
 * goes by in slabs instead. Results that a huge, infinite or NaN neighbour may have spoilt are
 * summed again directly. */
#include "engines/conv/paths.h"

#include "base/numbers.h"
#include "core/exec/derived.h"
#include "engines/gemm/contraction.h"
#include "kernels/winograd.h"

enum {
    ELEMENTS = 25,
    TILE_SIDE = 3,
    MIN_ACCURATE_CHANNELS = 24,
    /* With fewer, the transforms cost more than they save. */
    MIN_CHANNELS = 32,
    MIN_TILES = 24,
    MIN_CHUNK_TILES = 96,
    CPU_CHUNK_FLOATS = 1 << 20,
    GPU_CHUNK_FLOATS = 16 << 20,
    SLAB_MULTIPLE = 64,
    MAX_FILTER_FLOATS = 64 << 20,
    MENDED_PIXELS = 16384, /* in one launch */
    SKEW = 16 /* floats between the elements, which would otherwise share a cache's sets */
};

/* Transformed data: rows by columns for each element. A plain one has a single panel. */
typedef struct {
    Span span;
    int64_t rows, columns, panel_width, panels;
    int64_t element_stride, row_stride, panel_stride;
    int64_t first_column; /* of those that a product takes, in a plain one */
    bool is_packed;
} Transformed;

#define MATRIX_ARGUMENTS(call, given)                                                              \
    .matrix = (given)->span, .element_stride = (given)->element_stride,                            \
    .row_stride = (given)->row_stride, .panel_stride = (given)->panel_stride,                      \
    .panel_vectors = (given)->panel_width / device_lanes(call, TYPE_FLOAT32)

/* A row's elements lie together, as the transforms want them. */
static Transformed plain_form(const Call *call, int64_t rows, int64_t columns)
{
    int64_t width = round_up(columns, device_lanes(call, TYPE_FLOAT32));
    int64_t pitch = width + (device_is_cpu_shaped(call) && width % 128 == 0 ? SKEW : 0);
    return (Transformed){.rows = rows,
                         .columns = columns,
                         .panel_width = width,
                         .panels = 1,
                         .element_stride = pitch,
                         .row_stride = ELEMENTS * pitch};
}

/* As the GEMM reads its b. */
static Transformed packed_form(const Call *call, int64_t rows, int64_t columns)
{
    int64_t width = contraction_panel_width(call, TYPE_FLOAT32, columns);
    if (width == 0)
        return plain_form(call, rows, columns);
    int64_t panels = ceil_div(columns, width);
    return (Transformed){.rows = rows,
                         .columns = columns,
                         .panel_width = width,
                         .panels = panels,
                         .element_stride = panels * rows * width + SKEW,
                         .row_stride = width,
                         .panel_stride = rows * width,
                         .is_packed = true};
}

static int64_t floats_of(const Transformed *form)
{
    return form->is_packed ? ELEMENTS * form->element_stride : form->rows * form->row_stride;
}

static Transformed in_scratch(Call *call, Transformed form)
{
    form.span = call_scratch(call, TYPE_FLOAT32, floats_of(&form));
    return form;
}

static int64_t vectors_of(const Call *call, const Transformed *form)
{
    return form->panels * form->panel_width / device_lanes(call, TYPE_FLOAT32);
}

static Matrix matrix_of(const Transformed *form)
{
    return (Matrix){form->span, form->first_column, form->row_stride, 1};
}

static Transformed columns_of(Transformed form, int64_t first, int64_t count)
{
    form.first_column = first;
    form.columns = count;
    return form;
}

static void multiply(Call *call, const Transformed *c, const Transformed *a, bool transposes_a,
                     const Transformed *b, bool accumulates)
{
    Contraction product = contraction_of_matrices(
        matrix_of(c), transposes_a ? matrix_transposed(matrix_of(a)) : matrix_of(a), matrix_of(b),
        c->rows, c->columns, b->rows);
    contraction_add(&product, AXIS_BATCH,
                    (Level){ELEMENTS, {a->element_stride, b->element_stride, c->element_stride}});
    product.packed_b = b->is_packed ? b->span : (Span){0};
    product.accumulate = accumulates;
    contract(call, &product);
}

/* The tiles that cover one of the two images. */
typedef struct {
    int64_t across, down, count, chunk;
} Tiles;

static int64_t chunk_floats(const Call *call)
{
    return device_is_cpu_shaped(call) ? CPU_CHUNK_FLOATS : GPU_CHUNK_FLOATS;
}

static Tiles tiles_over(const Call *call, const ConvPlan *plan, const Shape *image)
{
    Tiles tiles = {.across = ceil_div(conv_extent_from_end(image, 0), TILE_SIDE),
                   .down = ceil_div(conv_extent_from_end(image, 1), TILE_SIDE)};
    tiles.count = image->dims[0] * tiles.down * tiles.across;
    int64_t floats = ELEMENTS * (conv_channels(&plan->input) + conv_channels(&plan->output));
    int64_t most = MAX(chunk_floats(call) / floats, MIN_CHUNK_TILES);
    tiles.chunk = ceil_div(tiles.count, MAX(tiles.count / most, 1));
    return tiles;
}

/* How many of the filter's `channels` to transform at a time, each with all the `others`. Several
 * chunks would each transform it anew. */
static int64_t slab_of(const Call *call, const Tiles *tiles, int64_t channels, int64_t others)
{
    int64_t slabs = ceil_div(ELEMENTS * channels * others, 2 * chunk_floats(call));
    if (tiles->chunk < tiles->count)
        return channels;
    return MIN(round_up(ceil_div(channels, slabs), SLAB_MULTIPLE), channels);
}

#define TILE_ARGUMENTS(tiles, first, shape, vector_count)                                          \
    .tiles_across = (tiles)->across, .tiles_down = (tiles)->down, .first_tile = (first),           \
    .height = conv_extent_from_end(shape, 1), .width = conv_extent_from_end(shape, 0),             \
    .channels = conv_channels(shape), .vectors = (vector_count)

/* With no padding given, the tiles are those of a gradient, which do not overlap. */
static void transform_image(Call *call, const Transformed *form, const Tiles *tiles, int64_t first,
                            Span image, const Shape *shape, const int64_t *padding)
{
    int64_t vectors = vectors_of(call, form);
    launch_winograd_from_image(
        call, TYPE_FLOAT32, work_items(form->rows * vectors),
        &(WinogradFromImageArgs){MATRIX_ARGUMENTS(call, form),
                                 TILE_ARGUMENTS(tiles, first, shape, vectors), .image = image,
                                 .IS_GRADIENT = !padding,
                                 .padding = {padding ? padding[0] : 0, padding ? padding[1] : 0}});
}

/* Where a filter's taps are, for a matrix whose rows are its inputs or else its outputs. */
typedef struct {
    int64_t start, row_stride, column_stride, tap_strides[2];
} Taps;

static Taps taps_of(const Shape *filter, bool rows_are_inputs, bool reversed)
{
    int64_t strides[POLYOP_MAX_DIMS];
    shape_strides(filter, strides);
    const int64_t *spatial = strides + shape_first_spatial_axis(filter);
    int64_t input = strides[shape_channel_axis(filter)], sign = reversed ? -1 : 1;
    return (Taps){reversed ? 2 * (spatial[0] + spatial[1]) : 0,
                  rows_are_inputs ? input : strides[0],
                  rows_are_inputs ? strides[0] : input,
                  {sign * spatial[0], sign * spatial[1]}};
}

#define TAP_ARGUMENTS(taps, filter)                                                                \
    .weights = (filter), .filter_start = (taps).start, .filter_row_stride = (taps).row_stride,     \
    .filter_column_stride = (taps).column_stride,                                                  \
    .tap_strides = {(taps).tap_strides[0], (taps).tap_strides[1]}

#define FILTER_ARGUMENTS(form, taps, filter)                                                       \
    TAP_ARGUMENTS(taps, filter), .rows = (form)->rows, .columns = (form)->columns

#define SOURCE_ARGUMENTS(source, shape, before)                                                    \
    .image = (source), .image_height = conv_extent_from_end(shape, 1),                             \
    .image_width = conv_extent_from_end(shape, 0), .padding = {(before)[0], (before)[1]}

static void transform_filter(Call *call, const Transformed *form, Span filter, Taps taps)
{
    launch_winograd_from_filter(call, TYPE_FLOAT32, work_items(form->rows * vectors_of(call, form)),
                                &(WinogradFromFilterArgs){MATRIX_ARGUMENTS(call, form),
                                                          FILTER_ARGUMENTS(form, taps, filter)});
}

/* It has no span if it is better made in slabs. */
static Transformed whole_filter(Call *call, Span filter, Taps taps, int64_t rows, int64_t columns,
                                int64_t slab)
{
    Transformed form = packed_form(call, rows, columns);
    uint64_t key = key_with(key_with(key_with('W', rows), taps.row_stride), taps.tap_strides[0]);
    if (slab < columns && !call_would_keep(call, filter, key, TYPE_FLOAT32, floats_of(&form)))
        return form;
    bool is_filled;
    form.span = call_derived(call, filter, key, TYPE_FLOAT32, floats_of(&form), &is_filled);
    if (!is_filled)
        transform_filter(call, &form, filter, taps);
    return form;
}

static void multiply_by_slabs(Call *call, const Transformed *sums, const Transformed *data,
                              Span filter, Taps taps, int64_t slab)
{
    for (int64_t first = 0; first < sums->columns && call_ok(call); first += slab) {
        ScratchMark mark = call_mark_scratch(call);
        Transformed own = columns_of(*sums, first, MIN(slab, sums->columns - first));
        Transformed part = in_scratch(call, packed_form(call, data->columns, own.columns));
        transform_filter(call, &part, filter, taps);
        multiply(call, &own, data, false, &part, false);
        call_rewind_scratch(call, mark);
        taps.start += slab * taps.column_stride;
    }
}

/* The input's gradient is the convolution of grad_out with the filter turned round. */
static void convolve(Call *call, const ConvJob *job)
{
    const ConvPlan *plan = job->plan;
    bool is_forward = job->direction == CONV_FORWARD;
    const Shape *from = is_forward ? &plan->input : &plan->output,
                *to = is_forward ? &plan->output : &plan->input;
    Span source = is_forward ? job->input : job->output,
         target = is_forward ? job->output : job->input;
    const int64_t *before = plan->geometry.padding_begin, turned[] = {2 - before[0], 2 - before[1]};
    Tiles tiles = tiles_over(call, plan, to);
    const int64_t *padding = is_forward ? before : turned;
    Taps taps = taps_of(&plan->filter, is_forward, !is_forward);
    int64_t slab = slab_of(call, &tiles, conv_channels(to), conv_channels(from));
    Transformed filter =
        whole_filter(call, job->filter, taps, conv_channels(from), conv_channels(to), slab);
    Transformed data = in_scratch(call, plain_form(call, tiles.chunk, filter.rows));
    Transformed sums = in_scratch(call, plain_form(call, tiles.chunk, filter.columns));
    int64_t vectors = vectors_of(call, &sums);
    for (int64_t first = 0; first < tiles.count && call_ok(call); first += tiles.chunk) {
        data.rows = sums.rows = MIN(tiles.chunk, tiles.count - first);
        transform_image(call, &data, &tiles, first, source, from, padding);
        if (span_present(filter.span))
            multiply(call, &sums, &data, false, &filter, false);
        else
            multiply_by_slabs(call, &sums, &data, job->filter, taps, slab);
        Work work = work_items(sums.rows * vectors);
        work.multiply_adds =
            conv_multiply_adds(plan) * (double)sums.rows / (double)tiles.count; /* at the worst */
        launch_winograd_to_image(
            call, TYPE_FLOAT32, conv_output_work(job, work),
            &(WinogradToImageArgs){
                MATRIX_ARGUMENTS(call, &sums), TILE_ARGUMENTS(&tiles, first, to, vectors),
                CONV_OUTPUT_ARGUMENTS(job, target), TAP_ARGUMENTS(taps, job->filter),
                SOURCE_ARGUMENTS(source, from, padding), .image_channels = filter.rows});
    }
}

static void finish_filter_gradient(Call *call, const ConvJob *job, const Transformed *sums,
                                   int64_t first_output)
{
    const ConvPlan *plan = job->plan;
    Taps taps = taps_of(&plan->filter, false, false);
    taps.start = first_output * taps.row_stride;
    Work work = work_items(sums->rows * vectors_of(call, sums));
    Span suspects = call_scratch(call, TYPE_UINT32, work.items);
    launch_winograd_to_filter(call, TYPE_FLOAT32, work,
                              &(WinogradToFilterArgs){MATRIX_ARGUMENTS(call, sums),
                                                      FILTER_ARGUMENTS(sums, taps, job->filter),
                                                      .suspects = suspects});
    int64_t outputs = conv_channels(&plan->output), pixels = shape_count(&plan->output) / outputs;
    work.multiply_adds = (double)(9 * sums->rows * sums->columns) *
                         (double)MIN(pixels, MENDED_PIXELS); /* at the worst */
    for (int64_t first = 0; first < pixels && call_ok(call); first += MENDED_PIXELS)
        launch_winograd_mend_filter(
            call, TYPE_FLOAT32, work,
            &(WinogradMendFilterArgs){
                MATRIX_ARGUMENTS(call, sums), FILTER_ARGUMENTS(sums, taps, job->filter),
                SOURCE_ARGUMENTS(job->input, &plan->input, plan->geometry.padding_begin),
                .suspects = suspects, .gradient = job->output, .outputs = outputs,
                .first_output = first_output, .height = conv_extent_from_end(&plan->output, 1),
                .width = conv_extent_from_end(&plan->output, 0), .first_pixel = first,
                .end_pixel = MIN(first + MENDED_PIXELS, pixels)});
}

/* The sums' columns are the filter's inputs, which lie closer together in it. */
static void sum_filter_gradient(Call *call, const ConvJob *job)
{
    const ConvPlan *plan = job->plan;
    Tiles tiles = tiles_over(call, plan, &plan->output);
    int64_t outputs = conv_channels(&plan->output), inputs = conv_channels(&plan->input);
    int64_t slab = slab_of(call, &tiles, outputs, inputs);
    Transformed sums = in_scratch(call, plain_form(call, slab, inputs));
    for (int64_t first = 0; first < tiles.count && call_ok(call); first += tiles.chunk) {
        ScratchMark mark = call_mark_scratch(call);
        int64_t count = MIN(tiles.chunk, tiles.count - first);
        Transformed gradient = in_scratch(call, plain_form(call, count, outputs));
        Transformed data = in_scratch(call, packed_form(call, count, inputs));
        transform_image(call, &gradient, &tiles, first, job->output, &plan->output, NULL);
        transform_image(call, &data, &tiles, first, job->input, &plan->input,
                        plan->geometry.padding_begin);
        for (int64_t output = 0; output < outputs && call_ok(call); output += slab) {
            sums.rows = MIN(slab, outputs - output);
            Transformed own = columns_of(gradient, output, sums.rows);
            multiply(call, &sums, &own, true, &data, first > 0);
            if (first + count == tiles.count)
                finish_filter_gradient(call, job, &sums, output);
        }
        call_rewind_scratch(call, mark);
    }
}

void conv_by_winograd(Call *call, const ConvJob *job)
{
    (job->direction == CONV_BACKWARD_FILTER ? sum_filter_gradient : convolve)(call, job);
}

/* A result that few taps reach would be small beside the rounding of its tile. */
static bool edges_are_reached(const ConvJob *job, int axis)
{
    const ConvPlan *plan = job->plan;
    int64_t before = plan->geometry.padding_begin[axis];
    int64_t after = conv_extent_from_end(&plan->output, 1 - axis) + 2 -
                    conv_extent_from_end(&plan->input, 1 - axis) - before;
    bool is_turned = job->direction == CONV_BACKWARD_DATA;
    return (is_turned ? 2 - MIN(before, after) : MAX(before, after)) <= 1 &&
           MIN(conv_extent_from_end(&plan->input, axis),
               conv_extent_from_end(&plan->output, axis)) >= TILE_SIDE;
}

/* Whether an invocation may go round its loops often enough to sum a whole tile directly. */
static bool can_mend_tiles(const Call *call, const ConvJob *job)
{
    const Shape *source = job->direction == CONV_FORWARD ? &job->plan->input : &job->plan->output;
    return job->direction == CONV_BACKWARD_FILTER || !call->device->info.max_loop_iterations ||
           81 * (conv_channels(source) + 1) <= MAX_LOOP_ITERATIONS;
}

static bool is_possible(const ConvJob *job)
{
    const ConvPlan *plan = job->plan;
    const ConvGeometry *geometry = &plan->geometry;
    bool possible =
        geometry->rank == 2 && geometry->groups == 1 && job->input.dtype != TYPE_FLOAT64 &&
        MIN(conv_channels(&plan->input), conv_channels(&plan->output)) >= MIN_ACCURATE_CHANNELS &&
        3 * shape_count(&plan->filter) <= MAX_FILTER_FLOATS;
    for (int i = 0; possible && i < 2; i++)
        possible = conv_extent_from_end(&plan->filter, i) == 3 && geometry->stride[i] == 1 &&
                   geometry->dilation[i] == 1 && edges_are_reached(job, i);
    return possible;
}

bool conv_suits_winograd(Call *call, const ConvJob *job)
{
    static const char *const names[] = {"direct", "winograd"};
    static const Decision decisions[] = {[CONV_FORWARD] = DECIDE_CONV_FORWARD,
                                         [CONV_BACKWARD_DATA] = DECIDE_CONV_BACKWARD_DATA,
                                         [CONV_BACKWARD_FILTER] = DECIDE_CONV_BACKWARD_FILTER};
    if (!is_possible(job) || !can_mend_tiles(call, job))
        return false;
    const ConvPlan *plan = job->plan;
    const Shape *image = job->direction == CONV_BACKWARD_DATA ? &plan->input : &plan->output;
    int64_t tiles = tiles_over(call, plan, image).count,
            pixels = shape_count(image) / conv_channels(image);
    int64_t inputs = conv_channels(&plan->input), outputs = conv_channels(&plan->output);
    /* A GPU multiplies 16-bit operands faster as they are. */
    bool is_worth_it = MIN(inputs, outputs) >= MIN_CHANNELS && tiles >= MIN_TILES &&
                       pixels >= tiles * TILE_SIDE * TILE_SIDE / 2 &&
                       (device_is_cpu_shaped(call) || job->input.dtype == TYPE_FLOAT32);
    TuningQuestion question = {
        {decisions[job->direction], job->input.dtype, {pixels, inputs, outputs}},
        .names = names,
        .count = COUNT_OF(names),
        .usual = is_worth_it};
    return tuning_choose(call->device, &question, &call->error) == 1;
}
