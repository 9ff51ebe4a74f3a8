/* Cosine similarity. */
#include "kernels/distance.h"
#include "core/exec/checks.h"
#include "engines/reduce/reduction.h"

#include <math.h>
#include <polyop/distance.h>

enum {
    PRODUCTS = 3 /* x1 x2, x1 x1 and x2 x2 */
};

typedef struct {
    Reduction stage;
    Shape result;
    CosineSimilarityArgs arguments;
} CosinePlan;

static bool plan_cosine(Call *call, Tensor x1, Tensor x2, int axis, double epsilon,
                        CosinePlan *plan)
{
    if (!call_input(call, "x1", x1, TYPES_FLOATING) ||
        !call_input_like(call, STATUS_INVALID_ARGUMENT, "x2", x2, "x1", x1))
        return false;
    axis = check_axis(call, STATUS_INVALID_ARGUMENT, "axis", axis, x1->shape.ndim);
    Reduction stage = reduction_plan(call, REDUCE_SUM, x1->dtype, shape_around(&x1->shape, axis));
    *plan =
        (CosinePlan){.stage = stage,
                     .arguments = {REDUCTION_ARGUMENTS(stage), .a = span_of(x1), .b = span_of(x2),
                                   .epsilon = epsilon, .outer = stage.view.outer}};
    for (int i = 0; i < x1->shape.ndim; i++)
        if (i != axis)
            plan->result.dims[plan->result.ndim++] = x1->shape.dims[i];
    return check_between(call, "epsilon", epsilon, 0, INFINITY);
}

static void run_cosine(Call *call, DataType dtype, CosinePlan *plan)
{
    const Reduction *stage = &plan->stage;
    if (stage->parts > 1) {
        AxisView parts = {PRODUCTS * stage->view.outer, stage->parts, stage->view.inner};
        CosineSimilarityArgs first = plan->arguments;
        first.similarity = first.grad_out = (Span){0};
        first.partials =
            call_scratch(call, dtype_real(dtype), parts.outer * parts.axis * parts.inner);
        launch_cosine_similarity(call, dtype, stage->work, &first);
        plan->arguments.totals = reduce_results(call, REDUCE_SUM, first.partials, parts);
    }
    launch_cosine_similarity(call, dtype, stage->work, &plan->arguments);
}

Status op_cosine_similarity(Tensor x1, Tensor x2, int axis, double epsilon, Tensor *y)
{
    Call call = call_begin(__func__);
    CosinePlan plan;
    if (plan_cosine(&call, x1, x2, axis, epsilon, &plan)) {
        plan.arguments.similarity = call_output(&call, "y", y, x1->dtype, plan.result);
        run_cosine(&call, x1->dtype, &plan);
    }
    return call_end(&call);
}

Status polyop_cosine_similarity_backward(Tensor grad_out, Tensor x1, Tensor x2, int axis,
                                         double epsilon, Tensor *grad_x1, Tensor *grad_x2)
{
    Call call = call_begin(__func__);
    CosinePlan plan;
    if (!plan_cosine(&call, x1, x2, axis, epsilon, &plan) ||
        !call_input(&call, "grad_out", grad_out, TYPES_FLOATING))
        return call_end(&call);
    plan.result.layout = grad_out->shape.layout; /* with an axis gone, it means nothing */
    check_same_type(&call, "grad_out", grad_out, "x1", x1);
    check_same_shape(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "the result",
                     &plan.result);
    plan.arguments.grad_out = span_of(grad_out);
    plan.arguments.grad_a = call_optional_output(&call, grad_x1, x1->dtype, x1->shape);
    plan.arguments.grad_b = call_optional_output(&call, grad_x2, x2->dtype, x2->shape);
    if (x1->count > 0)
        run_cosine(&call, x1->dtype, &plan);
    return call_end(&call);
}
