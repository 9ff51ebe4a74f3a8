/* polyop_sum, polyop_mean and polyop_max. */
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/elementwise/arithmetic.h"
#include "engines/reduce/reduction.h"
#include "kernels/mean.h"

#include <math.h>
#include <polyop/reduce.h>

typedef enum {
    STATISTIC_SUM,
    STATISTIC_MEAN,
    STATISTIC_MAX
} Statistic;

typedef struct {
    AxisSet axes;
    Shape kept, dropped; /* the result's shape, with and without the reduced axes */
    double divisor;
} ReducePlan;

static bool plan_reduce(Call *call, Statistic statistic, Tensor input, const int *axes,
                        int axes_len, ReducePlan *plan)
{
    if (!call_view_input(call, "input", input, TYPES_FLOATING))
        return false;
    const Shape *shape = &input->shape;
    *plan = (ReducePlan){.axes = axes ? check_axes(call, "axes_len", axes, axes_len, shape->ndim)
                                      : (1u << shape->ndim) - 1,
                         .kept = *shape};
    int64_t length = 1;
    for (int i = 0; i < shape->ndim; i++) {
        if (plan->axes >> i & 1) {
            length *= shape->dims[i];
            plan->kept.dims[i] = 1;
        } else {
            plan->dropped.dims[plan->dropped.ndim++] = shape->dims[i];
        }
    }
    if (plan->dropped.ndim == shape->ndim)
        plan->dropped.layout = shape->layout;
    plan->divisor = statistic != STATISTIC_MEAN ? 1 : length ? (double)length : NAN;
    if (statistic == STATISTIC_MAX && length == 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "input is %s; an axis of length 0 has no maximum",
                  shape_text(shape).text);
    return call_ok(call);
}

static Status forward(const char *function, Statistic statistic, Tensor input, const int *axes,
                      int axes_len, bool keep_dims, Tensor *output)
{
    Call call = call_begin(function);
    ReducePlan plan;
    if (!plan_reduce(&call, statistic, input, axes, axes_len, &plan))
        return call_end(&call);
    Operand result = call_view_output(&call, "output", output, input->dtype,
                                      keep_dims ? &plan.kept : &plan.dropped, (ViewWriter){0});
    if (!call_ok(&call) || !span_present(result.span))
        return call_end(&call);
    ReductionKind kind = statistic == STATISTIC_MAX ? REDUCE_MAX : REDUCE_SUM;
    Operand totals = reduce_view(&call, kind, operand_in_place(input), plan.axes, &plan.kept);
    Placement target = operand_placement(&result), source = operand_placement(&totals);
    bool is_divided = plan.divisor != 1,
         needs_moving = !is_divided || result.is_placed || !placement_is_dense(&source, &plan.kept);
    int64_t count = shape_count(&plan.kept);
    if (is_divided)
        launch_means_of_sums(&call, totals.span.dtype,
                             work_vectors(&call, totals.span.dtype, count),
                             &(MeansOfSumsArgs){.sums = totals.span,
                                                .means = needs_moving ? totals.span : result.span,
                                                .terms = plan.divisor,
                                                .count = count});
    Walk walk = {.shape = plan.kept, .offsets = {target.offset}};
    walk_follow(&walk, 1, &totals);
    for (int axis = 0, own = 0; axis < plan.kept.ndim; axis++)
        if (keep_dims || !(plan.axes >> axis & 1))
            walk.strides[0][axis] = target.strides[own++];
    if (needs_moving)
        walk_copy(&call, &walk, result.span, totals.span, 1);
    return call_end(&call);
}

static void share_among_maxima(Call *call, const ReducePlan *plan, Tensor grad_out, Tensor input,
                               Span grad_in)
{
    const Shape *shape = &input->shape;
    Operand maxima = {reduce_axes(call, REDUCE_MAX, span_of(input), shape, plan->axes),
                      .shape = &plan->kept};
    Operand marks = {grad_in, .shape = shape};
    arithmetic_run(call, ARITHMETIC_EQUAL, marks, operand_of(input), maxima, (Operand){0});
    Operand ties = {reduce_axes(call, REDUCE_SUM, marks.span, shape, plan->axes),
                    .shape = &plan->kept};
    arithmetic_run(call, ARITHMETIC_SHARE, marks,
                   (Operand){span_of(grad_out), .shape = &plan->kept}, marks, ties);
}

static Status backward(const char *function, Statistic statistic, Tensor grad_out, Tensor input,
                       const int *axes, int axes_len, Tensor *grad_in)
{
    Call call = call_begin(function);
    ReducePlan plan;
    if (!plan_reduce(&call, statistic, input, axes, axes_len, &plan) ||
        !call_input(&call, "grad_out", grad_out, TYPES_FLOATING))
        return call_end(&call);
    check_same_type(&call, "grad_out", grad_out, "input", input);
    if (!shape_same_dims(&grad_out->shape, &plan.dropped))
        check_same_shape(&call, STATUS_DIMENSIONS_MISMATCH, "grad_out", grad_out, "the result",
                         &plan.kept);
    if (statistic == STATISTIC_MAX)
        call_make_dense(&call, input);
    Span gradient = call_output(&call, "grad_in", grad_in, input->dtype, input->shape);
    if (statistic == STATISTIC_MAX) {
        share_among_maxima(&call, &plan, grad_out, input, gradient);
    } else {
        Walk walk = walk_over(&input->shape);
        walk_broadcast(&walk, 1, &plan.kept);
        walk_copy(&call, &walk, gradient, span_of(grad_out), 1 / plan.divisor);
    }
    return call_end(&call);
}

Status polyop_sum(Tensor input, const int *axes, int axes_len, bool keep_dims, Tensor *output)
{
    return forward(__func__, STATISTIC_SUM, input, axes, axes_len, keep_dims, output);
}

Status polyop_sum_backward(Tensor grad_out, Tensor input, const int *axes, int axes_len,
                           Tensor *grad_in)
{
    return backward(__func__, STATISTIC_SUM, grad_out, input, axes, axes_len, grad_in);
}

Status polyop_mean(Tensor input, const int *axes, int axes_len, bool keep_dims, Tensor *output)
{
    return forward(__func__, STATISTIC_MEAN, input, axes, axes_len, keep_dims, output);
}

Status polyop_mean_backward(Tensor grad_out, Tensor input, const int *axes, int axes_len,
                            Tensor *grad_in)
{
    return backward(__func__, STATISTIC_MEAN, grad_out, input, axes, axes_len, grad_in);
}

Status polyop_max(Tensor input, const int *axes, int axes_len, bool keep_dims, Tensor *output)
{
    return forward(__func__, STATISTIC_MAX, input, axes, axes_len, keep_dims, output);
}

Status polyop_max_backward(Tensor grad_out, Tensor input, const int *axes, int axes_len,
                           Tensor *grad_in)
{
    return backward(__func__, STATISTIC_MAX, grad_out, input, axes, axes_len, grad_in);
}
