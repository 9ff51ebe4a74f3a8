#include "ops/conv/conv_tbc.h"

#include "core/exec/checks.h"
#include "engines/reduce/reduction.h"

#include <inttypes.h>
#include <polyop/convolution.h>

bool tbc_plan(Call *call, const char *input_name, const Shape *input, const Shape *weight,
              const Shape *bias, int64_t pad, TbcPlan *plan)
{
    *plan = (TbcPlan){0};
    if (input->ndim != 3 || weight->ndim != 3 || input->dims[2] != weight->dims[1])
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "%s is %s and weight is %s; they must be [T,B,Cin] and [K,Cin,Cout]",
                         input_name, shape_text(input).text, shape_text(weight).text);
    int64_t time = input->dims[0], batch = input->dims[1], taps = weight->dims[0];
    int64_t inputs = weight->dims[1], outputs = weight->dims[2];
    if (bias && (bias->ndim != 1 || bias->dims[0] != outputs))
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "bias is %s; it must be [%" PRId64 "], as weight is %s",
                         shape_text(bias).text, outputs, shape_text(weight).text);
    if (!check_between(call, "pad", (double)pad, 0, MAX_ELEMENTS))
        return false;
    if (taps < 1 || taps > time + 2 * pad)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "weight is %s; with %s %s and pad %" PRId64 " its K must be 1 to %" PRId64,
                         shape_text(weight).text, input_name, shape_text(input).text, pad,
                         time + 2 * pad);
    int64_t steps = time + 2 * pad - taps + 1;
    *plan = (TbcPlan){
        .convolution = {.geometry = {.rank = 2,
                                     .stride = {1, 1},
                                     .dilation = {1, 1},
                                     .padding_begin = {pad},
                                     .padding_end = {pad},
                                     .groups = 1},
                        .input = {4, {1, time, batch, inputs}, LAYOUT_CHANNELS_LAST},
                        .filter = {4, {outputs, taps, 1, inputs}, LAYOUT_CHANNELS_LAST},
                        .output = {4, {1, steps, batch, outputs}, LAYOUT_CHANNELS_LAST},
                        .filter_strides = plan->filter_strides},
        .filter_strides = {1, inputs * outputs, 0, outputs},
        .output = {3, {steps, batch, outputs}, input->layout},
    };
    return true;
}

static bool plan_tensors(Call *call, Tensor input, Tensor weight, Tensor bias, int64_t pad,
                         TbcPlan *plan)
{
    return call_input(call, "input", input, TYPES_FLOATING) &&
           call_input(call, "weight", weight, TYPES_FLOATING) &&
           call_optional_input(call, "bias", bias, TYPES_FLOATING) &&
           check_same_type(call, "weight", weight, "input", input) &&
           check_same_or_wider_type(call, "bias", bias, "input", input) &&
           tbc_plan(call, "input", &input->shape, &weight->shape, bias ? &bias->shape : NULL, pad,
                    plan);
}

Status polyop_conv_tbc_forward(Tensor input, Tensor weight, Tensor bias, int64_t pad,
                               Tensor *output)
{
    Call call = call_begin(__func__);
    TbcPlan plan;
    if (plan_tensors(&call, input, weight, bias, pad, &plan))
        conv_forward(&call, &plan.convolution, span_of(input), span_of(weight),
                     (ConvEpilogue){.bias = span_of(bias)},
                     call_output(&call, "output", output, input->dtype, plan.output));
    return call_end(&call);
}

Status polyop_conv_tbc_backward(Tensor grad_out, Tensor input, Tensor weight, int64_t pad,
                                Tensor *grad_weight, Tensor *grad_bias, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    TbcPlan plan;
    if (!plan_tensors(&call, input, weight, NULL, pad, &plan) ||
        !call_input(&call, "grad_out", grad_out, TYPES_FLOATING))
        return call_end(&call);
    plan.output.layout = grad_out->shape.layout;
    check_same_type(&call, "grad_out", grad_out, "input", input);
    check_same_shape(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "the output",
                     &plan.output);
    if (!call_ok(&call))
        return call_end(&call);
    Span given = span_of(grad_out);
    Shape bias_shape = shape_vector(plan.output.dims[2]);
    Span for_input = call_optional_output(&call, grad_in, input->dtype, input->shape);
    Span for_weight = call_optional_output(&call, grad_weight, input->dtype, weight->shape);
    Span for_bias = call_optional_output(&call, grad_bias, input->dtype, bias_shape);
    conv_backward_data(&call, &plan.convolution, given, span_of(weight), (ConvEpilogue){0},
                       for_input);
    conv_backward_filter(&call, &plan.convolution, given, span_of(input), for_weight);
    sum_to_shape(&call, for_bias, &bias_shape, given, &plan.output, 1);
    return call_end(&call);
}
