/* A CPU under OpenCL adds pooling's gradient up in bands that stay in its cache. */
#include "engines/pool/pooling_plan.h"

#include "core/exec/walk.h"

#include <string.h>

enum {
    BAND_ELEMENTS = 32 << 10, /* a second-level cache holds two, and as much of the input */
    MAX_LONE_BAND_ELEMENTS = 1 << 20,
    MAX_BAND_PIXELS = 1 << 24 /* they are counted in floating point */
};

bool pooling_backward_in_bands(Call *call, const Pass *pass, Span grad_out, Span input,
                               Span grad_in)
{
    const Pooling *pooling = &pass->pooling;
    int64_t pixels = product_over_axes(pooling, length_of), busy = device_parallelism(call);
    if (!device_has_wide_invocations(call) || pixels > MAX_BAND_PIXELS ||
        (pooling->inner == 1 && !(pass->along_x && pooling->takes_maximum)))
        return false;
    int along = pooling->axes[0].length == 1 && pooling->axes[0].windows == 1 ? 1 : 0;
    const PoolingAxis *axis = &pooling->axes[along];
    int64_t step_elements = pixels / axis->length * pooling->inner;
    /* Windows at a band's edge are scanned twice, so it is several windows long. */
    int64_t length = MIN(BAND_ELEMENTS / step_elements, axis->length * pooling->outer / busy);
    length = MIN(MAX(length, 2 * most_taps(axis) * axis->dilation), axis->length);
    int64_t bands = ceil_div(axis->length, length);
    if (pooling->outer * bands < busy && length * step_elements > MAX_LONE_BAND_ELEMENTS)
        return false;

    DataType real = dtype_real(input.dtype);
    Span sums = real == input.dtype ? grad_in : call_scratch(call, real, span_count(grad_in));
    Grid grid = pooling_grid(call, real, pass, 0);
    PoolingBandsArgs arguments = {PASS_ARGUMENTS(pass, grid),
                                  .source = input,
                                  .grad_out = grad_out,
                                  .grad_in = sums,
                                  .bands = bands,
                                  .band_axis = along,
                                  .band_length = length,
                                  .step_pixels = pixels / axis->length,
                                  .step_places = grid.work.items / pooling->outer / axis->windows};
    memcpy(arguments.geometry, grid.geometry, sizeof arguments.geometry);
    grid.work.items = pooling->outer * bands;
    launch_pooling_bands(call, real, grid.work, &arguments);
    if (real != input.dtype)
        convert_scaled(call, grad_in, sums, 0, 1);
    return true;
}
