#include "kernels/roi_align.h"
#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/elementwise/indices.h"

#include <float.h>
#include <inttypes.h>
#include <polyop/vision.h>

Status polyop_roi_align(Tensor input, Tensor boxes, Tensor images, const PolyopRoiOptions *options,
                        Tensor *output)
{
    Call call = call_begin(__func__);
    PolyopRoiOptions own = {0};
    if (options)
        versioned_read("options", options, &own, sizeof own, &call.error);
    if (!call_input(&call, "input", input, TYPES_FLOATING) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "input", input, 4, 4) ||
        !call_input(&call, "boxes", boxes, TYPES_FLOATING) ||
        !check_same_type(&call, "boxes", boxes, "input", input) ||
        !call_input(&call, "images", images, TYPES_INTEGER) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "images", images, 1, 1) ||
        !check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "boxes", boxes,
                          "four numbers for each of images",
                          &(Shape){.ndim = 2, .dims = {images->count, 4}}) ||
        !check_between(&call, "options->height", own.height, 0, INT32_MAX) ||
        !check_between(&call, "options->width", own.width, 0, INT32_MAX) ||
        !check_between(&call, "options->sampling_ratio", own.sampling_ratio, 0, ROI_MAX_SAMPLES) ||
        !check_between(&call, "options->spatial_scale", own.spatial_scale, -FLT_MAX, FLT_MAX))
        return call_end(&call);
    const int64_t *dims = input->shape.dims;
    bool is_last = input->shape.layout == LAYOUT_CHANNELS_LAST;
    int64_t channels = dims[is_last ? 3 : 1],
            vectors = ceil_div(channels, device_lanes(&call, input->dtype));
    Shape shape = input->shape;
    shape.dims[0] = images->count;
    int64_t down = shape.dims[2 - is_last] = MAX(own.height, 1),
            across = shape.dims[3 - is_last] = MAX(own.width, 1);
    Span result = call_output(&call, "output", output, input->dtype, shape);
    Span picks =
        checked_indices(&call, images, dims[0],
                        call_check_data(&call, "images", images->dtype,
                                        "it must be 0 or more and below %" PRId64, dims[0]));
    if (span_present(result))
        launch_roi_align(
            &call, input->dtype, work_items(images->count * down * across * vectors),
            &(RoiAlignArgs){.x = span_of(input),
                            .boxes = span_of(boxes),
                            .images = picks,
                            .y = result,
                            .vectors = vectors,
                            .bins_across = across,
                            .bins_down = down,
                            .image_count = dims[0],
                            .channels = channels,
                            .height = dims[2 - is_last],
                            .width = dims[3 - is_last],
                            .channels_last = is_last,
                            .sampling_ratio = own.sampling_ratio,
                            .aligned = own.aligned,
                            .takes_maximum = own.maximum,
                            .spatial_scale = own.spatial_scale != 0 ? own.spatial_scale : 1});
    return call_end(&call);
}
