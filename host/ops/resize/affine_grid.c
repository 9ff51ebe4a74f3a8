/* The sampling grid of an affine map, and its gradient. */
#include "kernels/affine_grid.h"

#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/reduce/reduction.h"

#include <polyop/vision.h>

static Shape theta_shape(int64_t images, Layout layout)
{
    return (Shape){3, {images, 2, 3}, layout};
}

static bool plan_grid(Call *call, Tensor theta, const Shape *image, Shape *grid)
{
    if (!call_input(call, "theta", theta, TYPES_FLOATING))
        return false;
    if (image->ndim != 4)
        return call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                         "output_shape has rank %d; it must have rank 4", image->ndim);
    if (shape_validate(image, &call->error) != STATUS_SUCCESS)
        return false;
    const int64_t *size = &image->dims[shape_first_spatial_axis(image)];
    *grid = (Shape){4, {image->dims[0], size[0], size[1], 2}, theta->shape.layout};
    Shape expected = theta_shape(image->dims[0], theta->shape.layout);
    return check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, "theta", theta,
                            "a matrix for each image", &expected);
}

Status op_affine_grid(Tensor theta, Shape output_shape, Tensor *output)
{
    Call call = call_begin(__func__);
    Shape shape = {0};
    if (!plan_grid(&call, theta, &output_shape, &shape))
        return call_end(&call);
    Span grid = call_output(&call, "output", output, theta->dtype, shape);
    int64_t vectors = work_vectors(&call, theta->dtype, 2 * shape.dims[2]).items;
    launch_affine_grid(&call, theta->dtype, work_items(shape.dims[0] * shape.dims[1] * vectors),
                       &(AffineGridArgs){.theta = span_of(theta),
                                         .grid = grid,
                                         .height = shape.dims[1],
                                         .width = shape.dims[2],
                                         .row_vectors = vectors});
    return call_end(&call);
}

Status polyop_affine_grid_backward(Tensor grad_out, Tensor *grad_theta)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "grad_out", grad_out, TYPES_FLOATING) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, 4, 4))
        return call_end(&call);
    const int64_t *dims = grad_out->shape.dims;
    if (dims[3] != 2)
        call_fail(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out is %s; it must be [N,H,W,2]",
                  shape_text(&grad_out->shape).text);
    DataType dtype = grad_out->dtype;
    Span gradient = call_output(&call, "grad_theta", grad_theta, dtype,
                                theta_shape(dims[0], grad_out->shape.layout));
    Reduction stage =
        reduction_begin(&call, REDUCE_SUM, dtype, (AxisView){6 * dims[0], dims[1] * dims[2], 1});
    launch_affine_grid_backward(&call, dtype, stage.work,
                                &(AffineGridBackwardArgs){REDUCTION_ARGUMENTS(stage),
                                                          .grad_out = span_of(grad_out),
                                                          .height = dims[1], .width = dims[2]});
    convert_scaled(&call, gradient, reduction_finish(&call, &stage), 0, 1);
    return call_end(&call);
}
