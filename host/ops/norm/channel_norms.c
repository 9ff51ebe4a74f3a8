/* Batch, group and instance norm, whose scale and bias go by channel. */
#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/notes.h"
#include "engines/norm/normalization.h"

#include <inttypes.h>
#include <math.h>
#include <polyop/normalization.h>

typedef enum {
    NORM_BATCH,
    NORM_GROUP,
    NORM_INSTANCE
} NormKind;

/* The arguments that forward and backward have in common. */
typedef struct {
    NormKind kind;
    Tensor input, scale, bias, mean, variance;
    int axis, groups;
    const int *reduced_axes;
    int reduced_axes_len;
    double epsilon;
} Request;

typedef struct {
    Normalization norm; /* with no constants yet */
    Shape channels, statistics;
} Plan;

static void plan_groups(Call *call, const Request *request, Normalization *norm)
{
    int64_t channels = norm->shape.dims[norm->channel_axis];
    if (request->groups < 1 || channels % request->groups != 0)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "groups is %d; it must be 1 or more and divide the %" PRId64 " channels",
                  request->groups, channels);
    norm->groups = request->groups;
    if (!request->reduced_axes)
        return;
    norm->reduced = check_axes(call, "reduced_axes_len", request->reduced_axes,
                               request->reduced_axes_len, norm->shape.ndim);
    if (norm->reduced >> norm->channel_axis & 1)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "reduced_axes holds the channel axis, %d; it must list only other axes",
                  norm->channel_axis);
}

static Shape statistics_shape(const Normalization *norm)
{
    Shape shape = {0};
    for (int axis = 0; axis < norm->shape.ndim; axis++)
        if (!(norm->reduced >> axis & 1))
            shape.dims[shape.ndim++] =
                axis == norm->channel_axis ? norm->groups : norm->shape.dims[axis];
    if (shape.ndim == norm->shape.ndim)
        shape.layout = norm->shape.layout;
    return shape;
}

static bool plan_norm(Call *call, const Request *request, Plan *plan)
{
    Tensor input = request->input;
    if (!call_input(call, "input", input, TYPES_FLOATING) ||
        !check_rank(call, STATUS_INVALID_ARGUMENT, "input", input,
                    request->kind == NORM_INSTANCE ? 2 : 1, POLYOP_MAX_DIMS))
        return false;
    int axis = check_axis(call, STATUS_INVALID_ARGUMENT,
                          request->kind == NORM_GROUP ? "channel_axis" : "axis", request->axis,
                          input->shape.ndim);
    AxisSet kept = 1u << axis | (request->kind == NORM_BATCH ? 0 : 1);
    plan->norm = (Normalization){.input = span_of(input),
                                 .shape = input->shape,
                                 .channel_axis = axis,
                                 .groups = input->shape.dims[axis],
                                 .reduced = ~kept,
                                 .epsilon = request->epsilon};
    if (request->kind == NORM_GROUP)
        plan_groups(call, request, &plan->norm);
    plan->channels = shape_vector(input->shape.dims[axis]);
    plan->statistics = statistics_shape(&plan->norm);
    check_between(call, "epsilon", request->epsilon, 0, INFINITY);
    check_norm_operand(call, "scale", request->scale, input, "the channels", &plan->channels);
    check_norm_operand(call, "bias", request->bias, input, "the channels", &plan->channels);
    check_norm_operand(call, "mean", request->mean, input, "the statistics", &plan->statistics);
    if (!check_norm_operand(call, "variance", request->variance, input, "the statistics",
                            &plan->statistics))
        return false;
    plan->norm.scale = span_of(request->scale);
    return true;
}

/* Has the plan normalise by the request's statistics, and says whether there are any. */
static bool use_given_statistics(Call *call, const Request *request, Plan *plan)
{
    if (!request->mean != !request->variance)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "%s is absent; to normalise by, mean and variance must be given together",
                         request->mean ? "variance" : "mean");
    plan->norm.mean = span_of(request->mean);
    plan->norm.variance = span_of(request->variance);
    return request->mean != NULL;
}

static NoteKey note_key(const Request *request)
{
    return (NoteKey){NOTE_NORM_STATISTICS, {request->kind, note_identity(request->scale)}};
}

/* With `marks`, they all have now. */
static bool any_met_given_statistics(const Request *request, bool marks)
{
    const Tensor operands[] = {request->input, request->scale, request->mean, request->variance};
    bool any_has = false;
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (operands[i]) {
            operands[i]->storage->met_given_statistics |= marks;
            any_has |= operands[i]->storage->met_given_statistics;
        }
    }
    return any_has;
}

/* momentum is NULL unless batch norm is training. */
static Status forward(const char *function, const Request *request, const float *momentum,
                      Tensor *output, Tensor *mean, Tensor *variance)
{
    Call call = call_begin(function);
    Plan plan;
    if (!plan_norm(&call, request, &plan) ||
        (momentum && !check_between(&call, "momentum", *momentum, 0, 1)))
        return call_end(&call);
    bool constant = !momentum && use_given_statistics(&call, request, &plan);
    Tensor input = request->input;
    DataType real = dtype_real(input->dtype);
    Span normalized = call_output(&call, "output", output, input->dtype, input->shape);
    bool is_running = momentum || constant;
    call.keeps_state = constant;
    Statistics result = {
        is_running ? call_successor(&call, mean, request->mean, real, plan.statistics)
                   : call_optional_output(&call, mean, real, plan.statistics),
        is_running ? call_successor(&call, variance, request->variance, real, plan.statistics)
                   : call_optional_output(&call, variance, real, plan.statistics)};
    Span moments = normalization_forward(&call, &plan.norm, span_of(request->bias), normalized);

    Statistics given = {span_of(request->mean), span_of(request->variance)};
    int64_t length = normalization_length(&plan.norm);
    if (is_running) /* an empty batch, too, leaves them as they were */
        statistics_update(&call, result, given, momentum && length > 0 ? *momentum : 0, moments,
                          length - 1);
    else
        statistics_store(&call, result, moments, length);
    if (request->kind != NORM_INSTANCE) {
        NoteKey key = note_key(request);
        note_leave(&call, input, &key, NOTE_OF_CONTENTS, &(Note){.values = {constant}});
        any_met_given_statistics(request, constant && call_ok(&call));
    }
    return call_end(&call);
}

static void follow_note(Call *call, const Request *request, const char *explicit_form, Plan *plan)
{
    NoteKey key = note_key(request);
    bool has_statistics = request->mean || request->variance;
    if (!has_statistics && note_is_ambiguous(request->input, &key))
        return; /* of those calls, only one that took its own statistics can be meant */
    const Note *note = note_find(call, request->input, &key, explicit_form);
    if (!note && has_statistics && any_met_given_statistics(request, false))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "no forward call had this input and scale, so it is unknown whether it "
                  "normalised by mean and variance; pass the same tensors, or use %s",
                  explicit_form);
    if (note && note->values[0] && !use_given_statistics(call, request, plan))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "mean and variance are absent, but the forward call normalised by given ones; "
                  "pass them again, or use %s",
                  explicit_form);
}

/* explicit_form is NULL unless the forward call's note decides whether the statistics count. */
static Status backward(const char *function, const Request *request, const char *explicit_form,
                       Tensor grad_out, Tensor *grad_scale, Tensor *grad_bias, Tensor *grad_in)
{
    Call call = call_begin(function);
    Plan plan;
    if (!plan_norm(&call, request, &plan) ||
        !call_input_like(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "input",
                         request->input))
        return call_end(&call);
    if (explicit_form)
        follow_note(&call, request, explicit_form, &plan);
    else
        use_given_statistics(&call, request, &plan);
    NormGradients gradients =
        norm_gradient_outputs(&call, request->input, request->scale, request->bias, plan.channels,
                              grad_scale, grad_bias, grad_in);
    normalization_backward(&call, &plan.norm, span_of(grad_out), gradients);
    return call_end(&call);
}

static Request make_request(NormKind kind, Tensor input, int axis, Tensor scale, Tensor bias,
                            const Tensor *mean, const Tensor *variance, double epsilon)
{
    return (Request){.kind = kind,
                     .input = input,
                     .axis = axis,
                     .scale = scale,
                     .bias = bias,
                     .mean = optional_tensor(mean),
                     .variance = optional_tensor(variance),
                     .epsilon = epsilon};
}

static Request in_groups(Request request, int groups, const int *reduced_axes, int reduced_axes_len)
{
    request.groups = groups;
    request.reduced_axes = reduced_axes;
    request.reduced_axes_len = reduced_axes_len;
    return request;
}

Status op_batch_norm_forward(Tensor input, int axis, Tensor scale, Tensor bias, const Tensor *mean,
                             const Tensor *variance, double epsilon, float momentum, bool is_train,
                             Tensor *output, Tensor *running_mean, Tensor *running_var)
{
    Request request = make_request(NORM_BATCH, input, axis, scale, bias, mean, variance, epsilon);
    return forward(__func__, &request, is_train ? &momentum : NULL, output, running_mean,
                   running_var);
}

Status op_batch_norm_backward(Tensor grad_out, Tensor input, Tensor output_cache, int axis,
                              Tensor scale, Tensor bias, const Tensor *mean, const Tensor *variance,
                              double epsilon, Tensor *grad_scale, Tensor *grad_bias,
                              Tensor *grad_in)
{
    (void)output_cache;
    Request request = make_request(NORM_BATCH, input, axis, scale, bias, mean, variance, epsilon);
    return backward(__func__, &request, "polyop_batch_norm_backward", grad_out, grad_scale,
                    grad_bias, grad_in);
}

Status polyop_batch_norm_backward(Tensor grad_out, Tensor input, int axis, Tensor scale,
                                  Tensor mean, Tensor variance, double epsilon, Tensor *grad_scale,
                                  Tensor *grad_bias, Tensor *grad_in)
{
    Request request = make_request(NORM_BATCH, input, axis, scale, NULL, &mean, &variance, epsilon);
    return backward(__func__, &request, NULL, grad_out, grad_scale, grad_bias, grad_in);
}

Status op_group_norm_forward(Tensor input, int channel_axis, const int *reduced_axes,
                             int reduced_axes_len, const Tensor *mean, const Tensor *variance,
                             Tensor scale, Tensor bias, double epsilon, int groups, Tensor *output,
                             Tensor *running_mean, Tensor *running_var)
{
    Request request = in_groups(
        make_request(NORM_GROUP, input, channel_axis, scale, bias, mean, variance, epsilon), groups,
        reduced_axes, reduced_axes_len);
    return forward(__func__, &request, NULL, output, running_mean, running_var);
}

Status op_group_norm_backward(Tensor grad_out, Tensor input, Tensor output_cache, int groups,
                              int channel_axis, const int *reduced_axes, int reduced_axes_len,
                              Tensor scale, Tensor bias, const Tensor *mean, const Tensor *variance,
                              double epsilon, Tensor *grad_scale, Tensor *grad_bias,
                              Tensor *grad_in)
{
    (void)output_cache;
    Request request = in_groups(
        make_request(NORM_GROUP, input, channel_axis, scale, bias, mean, variance, epsilon), groups,
        reduced_axes, reduced_axes_len);
    return backward(__func__, &request, "polyop_group_norm_backward", grad_out, grad_scale,
                    grad_bias, grad_in);
}

Status polyop_group_norm_backward(Tensor grad_out, Tensor input, int groups, int channel_axis,
                                  const int *reduced_axes, int reduced_axes_len, Tensor scale,
                                  Tensor mean, Tensor variance, double epsilon, Tensor *grad_scale,
                                  Tensor *grad_bias, Tensor *grad_in)
{
    Request request = in_groups(
        make_request(NORM_GROUP, input, channel_axis, scale, NULL, &mean, &variance, epsilon),
        groups, reduced_axes, reduced_axes_len);
    return backward(__func__, &request, NULL, grad_out, grad_scale, grad_bias, grad_in);
}

Status op_instance_norm_forward(Tensor input, int axis, Tensor scale, Tensor bias, double epsilon,
                                Tensor *output)
{
    Request request = make_request(NORM_INSTANCE, input, axis, scale, bias, NULL, NULL, epsilon);
    return forward(__func__, &request, NULL, output, NULL, NULL);
}

Status op_instance_norm_backward(Tensor grad_out, Tensor input, Tensor output_cache, Tensor scale,
                                 Tensor bias, int axis, double epsilon, Tensor *grad_scale,
                                 Tensor *grad_bias, Tensor *grad_in)
{
    (void)output_cache;
    Request request = make_request(NORM_INSTANCE, input, axis, scale, bias, NULL, NULL, epsilon);
    return backward(__func__, &request, NULL, grad_out, grad_scale, grad_bias, grad_in);
}
