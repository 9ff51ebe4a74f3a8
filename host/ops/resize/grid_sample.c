/* Sampling images at the points of a grid, and its two gradients. */
#include "kernels/grid_sample.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/elementwise/lines.h"
#include "engines/reduce/reduction.h"
#include "engines/scatter/scatter.h"

#include <polyop/vision.h>

enum {
    CHANNELS_PER_PART = 256 /* a whole number of vectors */
};

typedef struct {
    Tensor x, grid;
    int taps; /* along each axis */
    int64_t height, width, points, points_per_image;
    int64_t image_inner, output_inner;
    Lines channels;
    Shape output;
} Sampling;

#define SAMPLING_ARGUMENTS(plan)                                                                   \
    .grid = span_of((plan)->grid), .points_per_image = (plan)->points_per_image,                   \
    .image_height = (plan)->height, .image_width = (plan)->width, .taps = (plan)->taps

#define IMAGE_ARGUMENTS(plan)                                                                      \
    SAMPLING_ARGUMENTS(plan), LINE_ARGUMENTS((plan)->channels),                                    \
        .x = span_of((plan)->x), .image_inner = (plan)->image_inner,                               \
        .output_inner = (plan)->output_inner

static bool plan_sampling(Call *call, Tensor x, Tensor grid, const char *mode, Sampling *plan)
{
    const Status status = STATUS_INVALID_ARGUMENT;
    if (!call_input(call, "x", x, TYPES_FLOATING) ||
        !call_input(call, "grid", grid, TYPES_FLOATING) ||
        !check_same_type(call, "grid", grid, "x", x) || !check_rank(call, status, "x", x, 4, 4) ||
        !check_rank(call, status, "grid", grid, 4, 4))
        return false;
    int channel_axis = shape_channel_axis(&x->shape), rows = shape_first_spatial_axis(&x->shape);
    const int64_t *dims = x->shape.dims, *grid_dims = grid->shape.dims;
    if (grid_dims[0] != dims[0] || grid_dims[3] != 2)
        call_fail(call, status, "grid is %s; it must be [N,H,W,2], with the N of x, %s",
                  shape_text(&grid->shape).text, shape_text(&x->shape).text);
    if (dims[rows] == 0 || dims[rows + 1] == 0)
        call_fail(call, status, "x is %s; its height and width must be at least 1",
                  shape_text(&x->shape).text);
    int word = check_word(call, "mode", mode, "nearest, bilinear, bicubic", "nearest");

    Shape output = x->shape;
    output.dims[rows] = grid_dims[1];
    output.dims[rows + 1] = grid_dims[2];
    if (!call_ok(call) || shape_validate(&output, &call->error) != STATUS_SUCCESS)
        return false;
    *plan = (Sampling){.x = x,
                       .grid = grid,
                       .taps = 1 << word,
                       .height = dims[rows],
                       .width = dims[rows + 1],
                       .points = grid->count / 2,
                       .points_per_image = grid_dims[1] * grid_dims[2],
                       .image_inner = shape_around(&x->shape, channel_axis).inner,
                       .output_inner = shape_around(&output, channel_axis).inner,
                       .channels = lines_of_width(call, x->dtype, dims[channel_axis]),
                       .output = output};
    return true;
}

Status op_grid_sample(Tensor x, Tensor grid, const char *mode, Tensor *y)
{
    Call call = call_begin(__func__);
    Sampling plan;
    if (plan_sampling(&call, x, grid, mode, &plan)) {
        Span result = call_output(&call, "y", y, x->dtype, plan.output);
        launch_grid_sample(&call, x->dtype, work_lines(plan.channels, plan.points),
                           &(GridSampleArgs){IMAGE_ARGUMENTS(&plan), .y = result});
    }
    return call_end(&call);
}

static void image_gradient(Call *call, const Sampling *plan, Span grad_out, Span grad_x)
{
    if (!span_present(grad_x))
        return;
    ScratchMark mark = call_mark_scratch(call);
    int taps = plan->taps * plan->taps;
    int64_t entries = plan->points * taps;
    Span keys = call_scratch(call, TYPE_UINT32, entries);
    Span weights = call_scratch(call, dtype_real(grad_x.dtype), entries);
    launch_grid_sample_taps(
        call, grad_x.dtype, work_items(entries),
        &(GridSampleTapsArgs){SAMPLING_ARGUMENTS(plan), .keys = keys, .weights = weights});
    scatter_add(call, &(Scatter){.source = grad_out,
                                 .target = grad_x,
                                 .width = plan->channels.width,
                                 .source_inner = plan->output_inner,
                                 .target_inner = plan->image_inner,
                                 .keys = keys,
                                 .weights = weights,
                                 .entries_per_line = taps});
    call_rewind_scratch(call, mark);
}

static void grid_gradient(Call *call, const Sampling *plan, Span grad_out, Span grad_grid)
{
    if (!span_present(grad_grid) || !span_present(grad_out) || plan->taps == 1) {
        call_zero(call, grad_grid);
        return;
    }
    int64_t parts = ceil_div(plan->channels.width, CHANNELS_PER_PART);
    Span partials = call_scratch(call, dtype_real(grad_grid.dtype), parts * plan->grid->count);
    launch_grid_sample_slopes(call, grad_grid.dtype, work_items(parts * plan->points),
                              &(GridSampleSlopesArgs){IMAGE_ARGUMENTS(plan), .grad_out = grad_out,
                                                      .partials = partials, .points = plan->points,
                                                      .channels_per_part = CHANNELS_PER_PART});
    AxisView view = {1, parts, plan->grid->count};
    convert_scaled(call, grad_grid, reduce_results(call, REDUCE_SUM, partials, view), 0, 1);
}

Status polyop_grid_sample_backward(Tensor grad_out, Tensor x, Tensor grid, const char *mode,
                                   Tensor *grad_x, Tensor *grad_grid)
{
    Call call = call_begin(__func__);
    Sampling plan;
    if (!plan_sampling(&call, x, grid, mode, &plan) ||
        !call_input(&call, "grad_out", grad_out, TYPES_FLOATING) ||
        !check_same_type(&call, "grad_out", grad_out, "x", x) ||
        !check_same_shape(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "the result",
                          &plan.output))
        return call_end(&call);
    Span for_x = call_optional_output(&call, grad_x, x->dtype, x->shape);
    Span for_grid = call_optional_output(&call, grad_grid, grid->dtype, grid->shape);
    image_gradient(&call, &plan, span_of(grad_out), for_x);
    grid_gradient(&call, &plan, span_of(grad_out), for_grid);
    return call_end(&call);
}
