/* Layer norm. Its parameters vary along the reduced axis, so it has its own passes over the rows.
 */
#include "kernels/layer_norm.h"
#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/norm/normalization.h"

#include <math.h>
#include <polyop/normalization.h>

typedef struct {
    AxisView view;
    Span input, scale;
    double epsilon;
} LayerPlan;

static bool check_parameter(Call *call, const char *name, Tensor parameter, Tensor input, int begin)
{
    Shape row = {0};
    for (int axis = begin; axis < input->shape.ndim; axis++)
        row.dims[row.ndim++] = input->shape.dims[axis];
    if (parameter && parameter->shape.ndim == 1)
        row = shape_vector(shape_count(&row));
    return check_norm_operand(call, name, parameter, input, "a row", &row);
}

static bool plan_layer(Call *call, Tensor input, Tensor scale, Tensor bias, int begin_norm_axis,
                       double epsilon, LayerPlan *plan)
{
    if (!call_input(call, "input", input, TYPES_FLOATING))
        return false;
    const Shape *shape = &input->shape;
    int begin =
        check_axis(call, STATUS_INVALID_ARGUMENT, "begin_norm_axis", begin_norm_axis, shape->ndim);
    if (!check_between(call, "epsilon", epsilon, 0, INFINITY) ||
        !check_parameter(call, "scale", scale, input, begin) ||
        !check_parameter(call, "bias", bias, input, begin))
        return false;
    *plan = (LayerPlan){
        .view = {shape_product(shape, 0, begin), shape_product(shape, begin, shape->ndim), 1},
        .input = span_of(input),
        .scale = span_of(scale),
        .epsilon = epsilon};
    return true;
}

static Span moments_of_long_rows(Call *call, const LayerPlan *plan, const Reduction *stage)
{
    return stage->parts > 1 ? reduce_elements(call, REDUCE_MOMENTS, plan->input, plan->view)
                            : (Span){0};
}

#define ROW_ARGUMENTS(call, plan, stage)                                                           \
    REDUCTION_ARGUMENTS(stage), .x = (plan)->input, .rows = (plan)->view.outer,                    \
                                .moments = moments_of_long_rows(call, plan, &(stage)),             \
                                .scale = span_as_real(call, (plan)->scale),                        \
                                .epsilon = (plan)->epsilon, .share = 1 / (double)(plan)->view.axis

static void run_forward(Call *call, const LayerPlan *plan, Span bias, Span output,
                        Statistics statistics)
{
    if (!span_present(output)) {
        statistics_store(call, statistics, (Span){0}, 0);
        return;
    }
    Reduction stage = reduction_plan(call, REDUCE_MOMENTS, output.dtype, plan->view);
    launch_layer_norm_forward(call, output.dtype, stage.work,
                              &(LayerNormForwardArgs){ROW_ARGUMENTS(call, plan, stage),
                                                      .bias = span_as_real(call, bias), .y = output,
                                                      .means = statistics.mean,
                                                      .variances = statistics.variance});
}

static Span sum_columns(Call *call, const LayerNormBackwardArgs *rows, AxisView view)
{
    DataType dtype = rows->x.dtype;
    Reduction stage =
        reduction_begin(call, REDUCE_SUM_PAIR, dtype, (AxisView){1, view.outer, view.axis});
    launch_layer_norm_parameters(
        call, dtype, stage.work,
        &(LayerNormParametersArgs){REDUCTION_ARGUMENTS(stage), .x = rows->x,
                                   .grad_out = rows->grad_out, .centres = rows->centres,
                                   .slopes = rows->slopes});
    return reduction_finish(call, &stage);
}

static void run_backward(Call *call, const LayerPlan *plan, Span grad_out, NormGradients gradients)
{
    if (!span_present(grad_out)) {
        store_parameter_gradients(call, gradients, (Span){0});
        return;
    }
    DataType dtype = grad_out.dtype;
    Reduction stage = reduction_plan(call, REDUCE_SUM_PAIR, dtype, plan->view);
    LayerNormBackwardArgs rows = {ROW_ARGUMENTS(call, plan, stage), .grad_out = grad_out};
    if (stage.parts > 1 && span_present(gradients.input)) {
        stage = reduction_begin(call, REDUCE_SUM_PAIR, dtype, plan->view);
        rows.partials = stage.partials;
        launch_layer_norm_backward(call, dtype, stage.work, &rows);
        rows.partials = (Span){0};
        rows.totals = reduction_finish(call, &stage);
    }
    bool for_parameters = span_present(gradients.scale) || span_present(gradients.bias);
    if (for_parameters) {
        rows.centres = call_scratch(call, dtype_real(dtype), plan->view.outer);
        rows.slopes = call_scratch(call, dtype_real(dtype), plan->view.outer);
    }
    rows.grad_in = gradients.input;
    launch_layer_norm_backward(call, dtype, stage.work, &rows);
    if (for_parameters)
        store_parameter_gradients(call, gradients, sum_columns(call, &rows, plan->view));
}

Status op_layer_norm_forward(Tensor input, const Tensor *scale, const Tensor *bias, double epsilon,
                             int begin_norm_axis, Tensor *output, Tensor *running_mean,
                             Tensor *running_var)
{
    Call call = call_begin(__func__);
    LayerPlan plan;
    if (plan_layer(&call, input, optional_tensor(scale), optional_tensor(bias), begin_norm_axis,
                   epsilon, &plan)) {
        DataType real = dtype_real(input->dtype);
        Shape rows = shape_vector(plan.view.outer);
        Span normalized = call_output(&call, "output", output, input->dtype, input->shape);
        Statistics statistics = {call_optional_output(&call, running_mean, real, rows),
                                 call_optional_output(&call, running_var, real, rows)};
        run_forward(&call, &plan, span_of(optional_tensor(bias)), normalized, statistics);
    }
    return call_end(&call);
}

Status op_layer_norm_backward(Tensor grad_out, Tensor input, Tensor output_cache, Tensor scale,
                              Tensor bias, int begin_norm_axis, double epsilon, Tensor *grad_scale,
                              Tensor *grad_bias, Tensor *grad_in)
{
    (void)output_cache;
    Call call = call_begin(__func__);
    LayerPlan plan;
    if (plan_layer(&call, input, scale, bias, begin_norm_axis, epsilon, &plan) &&
        call_input_like(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "input", input))
        run_backward(&call, &plan, span_of(grad_out),
                     norm_gradient_outputs(&call, input, scale, bias, shape_vector(plan.view.axis),
                                           grad_scale, grad_bias, grad_in));
    return call_end(&call);
}
