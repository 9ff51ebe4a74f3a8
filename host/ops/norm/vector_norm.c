/* L2, Lp and weight norm. */
#include "ops/norm/vector_norm.h"

#include "core/exec/checks.h"
#include "engines/reduce/reduction.h"
#include "kernels/vector_norm.h"

#include <math.h>
#include <polyop/normalization.h>

static NormOrder order_of(double p)
{
    return p == 1 ? ORDER_ONE : p == 2 ? ORDER_TWO : isinf(p) ? ORDER_INFINITE : ORDER_OTHER;
}

static Span largest_magnitudes(Call *call, Span x, AxisView view)
{
    Reduction stage = reduction_begin(call, REDUCE_MAX, x.dtype, view);
    launch_largest_magnitude(call, x.dtype, stage.work,
                             &(LargestMagnitudeArgs){REDUCTION_ARGUMENTS(stage), .x = x});
    return reduction_finish(call, &stage);
}

static VectorNormArgs norm_arguments(Call *call, VectorNorm norm, const Reduction *stage, Span x)
{
    NormOrder order = order_of(norm.p);
    Span largest = {0};
    if (order == ORDER_INFINITE || order == ORDER_OTHER)
        largest = largest_magnitudes(call, x, stage->view);
    return (VectorNormArgs){REDUCTION_ARGUMENTS(*stage),
                            .x = x,
                            .largest = largest,
                            .p = norm.p,
                            .under_root = norm.under_root,
                            .added = norm.added,
                            .least = norm.least,
                            .order = order,
                            .lines = stage->view.outer * stage->view.inner};
}

/* For each line, the sum of powers and then that of x * grad_out. */
static Span sum_lines(Call *call, VectorNormArgs arguments, AxisView view)
{
    Reduction stage = reduction_begin(call, REDUCE_SUM_PAIR, arguments.x.dtype, view);
    arguments.partials = stage.partials;
    launch_vector_norm(call, arguments.x.dtype, stage.work, &arguments);
    return reduction_finish(call, &stage);
}

void vector_norm_run(Call *call, VectorNorm norm, AxisView view, Span x, Span grad_out, Span result)
{
    if (!span_present(result))
        return;
    Reduction stage = reduction_plan(call, REDUCE_SUM_PAIR, x.dtype, view);
    VectorNormArgs arguments = norm_arguments(call, norm, &stage, x);
    arguments.grad_out = grad_out;
    if (stage.parts > 1)
        arguments.totals = sum_lines(call, arguments, view);
    arguments.result = result;
    launch_vector_norm(call, x.dtype, stage.work, &arguments);
}

/* grad_out is NULL going forward. */
static Status normalize(const char *function, VectorNorm norm, const Tensor *grad_out, Tensor input,
                        int axis, Tensor *result)
{
    Call call = call_begin(function);
    if (!call_input(&call, "input", input, TYPES_FLOATING))
        return call_end(&call);
    axis = check_axis(&call, STATUS_INVALID_ARGUMENT, "axis", axis, input->shape.ndim);
    check_between(&call, "epsilon", norm.under_root + norm.least, 0, INFINITY);
    if (!(norm.p > 0))
        call_fail(&call, STATUS_INVALID_ARGUMENT, "p is %g; it must be above 0", norm.p);
    if (grad_out)
        call_input_like(&call, STATUS_INVALID_ARGUMENT, "grad_out", *grad_out, "input", input);
    Span output =
        call_output(&call, grad_out ? "grad_in" : "output", result, input->dtype, input->shape);
    if (call_ok(&call))
        vector_norm_run(&call, norm, shape_around(&input->shape, axis), span_of(input),
                        span_of(optional_tensor(grad_out)), output);
    return call_end(&call);
}

Status op_l2_norm_forward(Tensor input, int axis, double epsilon, Tensor *output)
{
    return normalize(__func__, (VectorNorm){.p = 2, .under_root = epsilon}, NULL, input, axis,
                     output);
}

Status op_l2_norm_backward(Tensor grad_out, Tensor input, int axis, double epsilon, Tensor *grad_in)
{
    return normalize(__func__, (VectorNorm){.p = 2, .under_root = epsilon}, &grad_out, input, axis,
                     grad_in);
}

Status op_lp_norm_forward(Tensor input, float p, int axis, double epsilon, Tensor *output)
{
    return normalize(__func__, (VectorNorm){.p = p, .least = epsilon}, NULL, input, axis, output);
}

Status op_lp_norm_backward(Tensor grad_out, Tensor input, float p, int axis, double epsilon,
                           Tensor *grad_in)
{
    return normalize(__func__, (VectorNorm){.p = p, .least = epsilon}, &grad_out, input, axis,
                     grad_in);
}

static void measure_slices(Call *call, Tensor weight, int axis, Span lengths)
{
    if (weight->count == 0) {
        call_zero(call, lengths);
        return;
    }
    Shape lines = weight->shape;
    AxisSet others = ~(1u << axis);
    Reduction stage =
        reduction_plan(call, REDUCE_SUM_PAIR, weight->dtype, take_longest_run(&lines, others));
    VectorNormArgs arguments = norm_arguments(call, (VectorNorm){.p = 2}, &stage, span_of(weight));
    Span squares = reduce_result_axes(call, REDUCE_SUM, sum_lines(call, arguments, stage.view),
                                      &lines, others);
    DataType real = dtype_real(weight->dtype);
    int64_t count = weight->shape.dims[axis];
    launch_square_roots(call, real, work_vectors(call, real, count),
                        &(SquareRootsArgs){.squares = squares, .roots = lengths, .count = count});
}

Status op_weight_norm(Tensor weight, int axis, Tensor *weight_g, Tensor *weight_v)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "weight", weight, TYPES_FLOATING) ||
        !check_rank(&call, STATUS_INVALID_ARGUMENT, "weight", weight, 1, POLYOP_MAX_DIMS))
        return call_end(&call);
    axis = check_axis(&call, STATUS_INVALID_ARGUMENT, "axis", axis, weight->shape.ndim);
    Span lengths = call_output(&call, "weight_g", weight_g, weight->dtype,
                               shape_vector(weight->shape.dims[axis]));
    Span direction = call_optional_output(&call, weight_v, weight->dtype, weight->shape);
    measure_slices(&call, weight, axis, lengths);
    call_copy(&call, direction, span_of(weight));
    return call_end(&call);
}
