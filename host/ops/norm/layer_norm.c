/* Layer norm and RMS norm. Their parameters vary along the reduced axis, so they have their own
 * passes over the rows. */
#include "ops/norm/layer_norm.h"

#include "core/exec/checks.h"
#include "core/exec/walk.h"
#include "engines/norm/normalization.h"
#include "engines/reduce/held_rows.h"
#include "kernels/held_norm.h"
#include "kernels/layer_norm.h"
#include "ops/norm/rms_rows.h"

#include <math.h>
#include <polyop/normalization.h>

typedef struct {
    AxisView view;
    Span input, residual, scale, bias;
    double epsilon;
    bool is_centred;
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

/* An absent parameter has the other's type, so that it needs no kernel of its own. */
static Span parameter_span(Tensor parameter, Tensor other, Tensor input)
{
    return parameter ? span_of(parameter) : (Span){.dtype = (other ? other : input)->dtype};
}

static bool plan_layer(Call *call, const RowNorm *job, LayerPlan *plan)
{
    Tensor input = job->input;
    if (!call_input(call, "input", input, TYPES_FLOATING) ||
        (job->residual && !call_input_like(call, STATUS_INVALID_ARGUMENT, "residual", job->residual,
                                           "input", input)))
        return false;
    const Shape *shape = &input->shape;
    int begin =
        check_axis(call, STATUS_INVALID_ARGUMENT, "begin_norm_axis", job->first_axis, shape->ndim);
    if (!check_between(call, "epsilon", job->epsilon, 0, INFINITY) ||
        !check_parameter(call, "scale", job->scale, input, begin) ||
        !check_parameter(call, "bias", job->bias, input, begin))
        return false;
    *plan = (LayerPlan){
        .view = {shape_product(shape, 0, begin), shape_product(shape, begin, shape->ndim), 1},
        .input = span_of(input),
        .residual = span_of(job->residual),
        .scale = parameter_span(job->scale, job->bias, input),
        .bias = parameter_span(job->bias, job->scale, input),
        .epsilon = job->epsilon,
        .is_centred = job->is_centred};
    return true;
}

static Span moments_of_long_rows(Call *call, const LayerPlan *plan, const Reduction *stage)
{
    if (stage->parts == 1)
        return (Span){0};
    if (plan->is_centred)
        return reduce_elements(call, REDUCE_MOMENTS, plan->input, plan->view);
    Reduction squares = reduction_begin(call, REDUCE_SUM, plan->input.dtype, plan->view);
    launch_layer_norm_squares(call, plan->input.dtype, squares.work,
                              &(LayerNormSquaresArgs){REDUCTION_ARGUMENTS(squares),
                                                      .x = plan->input,
                                                      .residual = plan->residual});
    return reduction_finish(call, &squares);
}

#define NORM_ARGUMENTS(plan)                                                                       \
    .x = (plan)->input, .scale = (plan)->scale, .CENTRED = (plan)->is_centred,                     \
    .epsilon = (plan)->epsilon, .share = 1 / (double)(plan)->view.axis

#define ROW_ARGUMENTS(call, plan, stage)                                                           \
    REDUCTION_ARGUMENTS(stage), NORM_ARGUMENTS(plan),                                              \
        .rows = (plan)->view.outer, .moments = moments_of_long_rows(call, plan, &(stage))

typedef struct {
    Span output, sum;
    Statistics statistics;
} Results;

static void run_forward(Call *call, const LayerPlan *plan, Results results, Measure measure)
{
    DataType dtype = results.output.dtype;
    if (!span_present(results.output)) {
        statistics_store(call, results.statistics, (Span){0}, 0);
        return;
    }
    Span records = call_modify(call, measure.records);
#define FORWARD_ARGUMENTS                                                                          \
    .residual = plan->residual, .bias = plan->bias, .y = results.output, .sum = results.sum,       \
    .means = results.statistics.mean, .variances = results.statistics.variance,                    \
    .records = records, .record = measure.record
    HeldRows held = held_rows_plan(call, plan->view);
    Reduction stage = reduction_plan(call, REDUCE_MOMENTS, dtype, plan->view);
    if (held.work.items)
        launch_held_norm(
            call, dtype, held.work,
            &(HeldNormArgs){HELD_ROW_ARGUMENTS(held), NORM_ARGUMENTS(plan), FORWARD_ARGUMENTS});
    else
        launch_layer_norm_forward(
            call, dtype, stage.work,
            &(LayerNormForwardArgs){ROW_ARGUMENTS(call, plan, stage), FORWARD_ARGUMENTS});
#undef FORWARD_ARGUMENTS
}

Span rms_normalized(Call *call, Span input, Span scale, double epsilon)
{
    LayerPlan plan = {{span_count(input) / span_count(scale), span_count(scale), 1},
                      input,
                      .scale = scale,
                      .bias.dtype = scale.dtype,
                      .epsilon = epsilon};
    Results results = {.output = call_scratch(call, input.dtype, span_count(input))};
    if (call_ok(call))
        run_forward(call, &plan, results, (Measure){0});
    return results.output;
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

static Status forward(const char *function, const RowNorm *job, Tensor *output, Tensor *sum,
                      Tensor *mean, Tensor *variance)
{
    Call call = call_begin(function);
    Tensor input = job->input;
    LayerPlan plan;
    if (plan_layer(&call, job, &plan) &&
        call_optional_input(&call, "records", job->measure.records, TYPE_BIT(TYPE_UINT32))) {
        DataType real = dtype_real(input->dtype);
        Shape rows = shape_vector(plan.view.outer);
        Results results = {.output =
                               call_output(&call, "output", output, input->dtype, input->shape)};
        results.sum = call_optional_output(&call, sum, input->dtype, input->shape);
        results.statistics.mean = call_optional_output(&call, mean, real, rows);
        results.statistics.variance = call_optional_output(&call, variance, real, rows);
        run_forward(&call, &plan, results, job->measure);
    }
    return call_end(&call);
}

static Status backward(const char *function, const RowNorm *job, Tensor grad_out,
                       Tensor *grad_scale, Tensor *grad_bias, Tensor *grad_in)
{
    Call call = call_begin(function);
    LayerPlan plan;
    if (plan_layer(&call, job, &plan) &&
        call_input_like(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "input", job->input))
        run_backward(&call, &plan, span_of(grad_out),
                     norm_gradient_outputs(&call, job->input, job->scale, job->bias,
                                           shape_vector(plan.view.axis), grad_scale, grad_bias,
                                           grad_in));
    return call_end(&call);
}

Status normalize_rows(const RowNorm *job, Tensor *output)
{
    return forward(job->is_centred ? "op_layer_norm_forward" : "polyop_rms_norm_forward", job,
                   output, NULL, NULL, NULL);
}

Status op_layer_norm_forward(Tensor input, const Tensor *scale, const Tensor *bias, double epsilon,
                             int begin_norm_axis, Tensor *output, Tensor *running_mean,
                             Tensor *running_var)
{
    RowNorm job = {input,   optional_tensor(scale), optional_tensor(bias),
                   epsilon, begin_norm_axis,        .is_centred = true};
    return forward(__func__, &job, output, NULL, running_mean, running_var);
}

Status op_layer_norm_backward(Tensor grad_out, Tensor input, Tensor output_cache, Tensor scale,
                              Tensor bias, int begin_norm_axis, double epsilon, Tensor *grad_scale,
                              Tensor *grad_bias, Tensor *grad_in)
{
    (void)output_cache;
    RowNorm job = {input, scale, bias, epsilon, begin_norm_axis, .is_centred = true};
    return backward(__func__, &job, grad_out, grad_scale, grad_bias, grad_in);
}

Status polyop_rms_norm_forward(Tensor input, Tensor scale, double epsilon, int begin_norm_axis,
                               Tensor *output)
{
    RowNorm job = {input, scale, .epsilon = epsilon, .first_axis = begin_norm_axis};
    return forward(__func__, &job, output, NULL, NULL, NULL);
}

Status polyop_rms_norm_add_forward(Tensor input, Tensor residual, Tensor scale, double epsilon,
                                   int begin_norm_axis, Tensor *output, Tensor *sum)
{
    RowNorm job = {input, scale, .epsilon = epsilon, .first_axis = begin_norm_axis,
                   .residual = residual};
    return forward(__func__, &job, output, sum, NULL, NULL);
}

Status polyop_rms_norm_backward(Tensor grad_out, Tensor input, Tensor scale, double epsilon,
                                int begin_norm_axis, Tensor *grad_scale, Tensor *grad_in)
{
    RowNorm job = {input, scale, .epsilon = epsilon, .first_axis = begin_norm_axis};
    return backward(__func__, &job, grad_out, grad_scale, NULL, grad_in);
}
