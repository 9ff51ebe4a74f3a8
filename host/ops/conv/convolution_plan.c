#include "ops/conv/convolution_plan.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "ops/conv/window.h"

#include <inttypes.h>
#include <math.h>

ConvGeometry conv_geometry_from_arrays(Call *call, const ConvArrays *arrays)
{
    int rank = arrays->rank;
    ConvGeometry geometry = {.rank = rank, .groups = MAX(arrays->groups, 1)};
    window_axes(call, "stride", arrays->stride, arrays->stride_len, rank, 1, 1, geometry.stride);
    window_axes(call, "dilation", arrays->dilation, arrays->dilation_len, rank, 1, 0,
                geometry.dilation);
    window_padding(call, arrays->padding, arrays->padding_len, rank, geometry.padding_begin,
                   geometry.padding_end);
    check_between(call, "the group count", arrays->groups, 1, INFINITY);
    for (int i = 0; i < rank; i++)
        geometry.dilation[i] = MAX(geometry.dilation[i], 1);
    return geometry;
}

ConvGeometry conv_geometry_from_options(Call *call, const PolyopConvOptions *options, int rank,
                                        bool transposed, Activation *activation)
{
    PolyopConvOptions own = {0};
    if (options && call_ok(call))
        versioned_read("options", options, &own, sizeof own, &call->error);
    if (activation)
        *activation = activation_from_options(call, own.activation, own.activation_alpha,
                                              own.activation_beta);
    else if (own.activation != POLYOP_ACTIVATION_NONE)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "options->activation is %d; a gradient takes none, so pass grad_out through the "
                  "activation's backward first",
                  (int)own.activation);
    int padding[6] = {0};
    for (size_t i = 0; i < (size_t)rank; i++) {
        own.stride[i] = own.stride[i] ? own.stride[i] : 1;
        padding[2 * i] = own.padding_begin[i];
        padding[2 * i + 1] = own.padding_end[i];
    }
    ConvGeometry geometry = conv_geometry_from_arrays(
        call, &(ConvArrays){rank, own.stride, rank, padding, 2 * rank, own.dilation, rank,
                            own.groups ? own.groups : 1});
    for (int i = 0; i < rank; i++) {
        int64_t most = transposed ? MAX(geometry.stride[i], geometry.dilation[i]) - 1 : 0;
        if (own.output_padding[i] < 0 || own.output_padding[i] > most)
            call_fail(call, STATUS_INVALID_ARGUMENT,
                      "options->output_padding[%d] is %d; it must be %s", i, own.output_padding[i],
                      transposed ? "0 or more, and below the stride or the dilation"
                                 : "0, as the convolution is not transposed");
        geometry.padding_end[i] -= own.output_padding[i];
    }
    return geometry;
}

bool conv_inputs(Call *call, const char *first_name, Tensor first, const char *second_name,
                 Tensor second, int rank)
{
    return call_input(call, first_name, first, TYPES_FLOATING) &&
           call_input(call, second_name, second, TYPES_FLOATING) &&
           check_same_type(call, second_name, second, first_name, first) &&
           check_rank(call, STATUS_INVALID_ARGUMENT, first_name, first, rank ? rank + 2 : 3,
                      rank ? rank + 2 : 5) &&
           check_rank(call, STATUS_INVALID_ARGUMENT, second_name, second, first->shape.ndim,
                      first->shape.ndim) &&
           check_same_layout(call, second_name, &second->shape, first_name, &first->shape);
}

static bool check_shape(Call *call, const char *name, const Shape *shape, int ndim)
{
    if (!call_ok(call) || shape_validate(shape, &call->error))
        return false;
    return shape->ndim == ndim ||
           call_fail(call, STATUS_INVALID_ARGUMENT, "%s is %s; its rank must be %d", name,
                     shape_text(shape).text, ndim);
}

bool conv_plan(Call *call, const ConvGeometry *geometry, const Shape *input, const Shape *filter,
               ConvPlan *plan)
{
    if (!check_shape(call, "the input", input, geometry->rank + 2) ||
        !check_shape(call, "the filter", filter, geometry->rank + 2) ||
        !check_same_layout(call, "the filter", filter, "the input", input))
        return false;
    int channel = shape_channel_axis(input), spatial = shape_first_spatial_axis(input);
    if (filter->dims[0] % geometry->groups != 0 ||
        filter->dims[channel] * geometry->groups != input->dims[channel])
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "the input is %s and the filter %s; with a group count of %" PRId64
                         ", which must divide the filter's outputs, the input must have %" PRId64
                         " channels",
                         shape_text(input).text, shape_text(filter).text, geometry->groups,
                         filter->dims[channel] * geometry->groups);
    *plan = (ConvPlan){*geometry, *input, *filter, *input, NULL};
    plan->output.dims[channel] = filter->dims[0];
    for (int i = 0; i < geometry->rank; i++) {
        int64_t padded =
            input->dims[spatial + i] + geometry->padding_begin[i] + geometry->padding_end[i];
        int64_t reach = (filter->dims[spatial + i] - 1) * geometry->dilation[i] + 1;
        if (reach < 1 || reach > padded)
            return call_fail(
                call, STATUS_INVALID_ARGUMENT,
                "the input is %s and the filter %s; along spatial axis %d the dilated filter spans "
                "%" PRId64 ", which must be 1 to the padded input's %" PRId64,
                shape_text(input).text, shape_text(filter).text, i, MAX(reach, 0), padded);
        plan->output.dims[spatial + i] = (padded - reach) / geometry->stride[i] + 1;
        /* A stride or dilation that is never taken must not overflow an offset. */
        if (plan->output.dims[spatial + i] == 1)
            plan->geometry.stride[i] = MIN(geometry->stride[i], padded);
        if (reach == 1)
            plan->geometry.dilation[i] = 1;
    }
    return shape_validate(&plan->output, &call->error) == STATUS_SUCCESS;
}

static int64_t checked_size(Call *call, int64_t size, const char *missing, const Shape *given,
                            const Shape *other)
{
    if (size < 1)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "no %s fits %s and %s with this stride, padding and dilation", missing,
                  shape_text(given).text, shape_text(other).text);
    return size;
}

Shape conv_exact_input(Call *call, const ConvGeometry *geometry, const Shape *output,
                       const Shape *filter)
{
    int channel = shape_channel_axis(output), spatial = shape_first_spatial_axis(output);
    Shape input = *output;
    input.dims[channel] = filter->dims[channel] * geometry->groups;
    for (int i = 0; i < geometry->rank; i++) {
        int64_t padded = (output->dims[spatial + i] - 1) * geometry->stride[i] +
                         (filter->dims[spatial + i] - 1) * geometry->dilation[i] + 1;
        input.dims[spatial + i] =
            checked_size(call, padded - geometry->padding_begin[i] - geometry->padding_end[i],
                         "image", output, filter);
    }
    return input;
}

Shape conv_exact_filter(Call *call, const ConvGeometry *geometry, const Shape *output,
                        const Shape *input)
{
    int channel = shape_channel_axis(output), spatial = shape_first_spatial_axis(output);
    Shape filter = *input;
    filter.dims[0] = output->dims[channel];
    filter.dims[channel] = input->dims[channel] / geometry->groups;
    for (int i = 0; i < geometry->rank; i++) {
        int64_t padded =
            input->dims[spatial + i] + geometry->padding_begin[i] + geometry->padding_end[i];
        int64_t reach = padded - (output->dims[spatial + i] - 1) * geometry->stride[i];
        filter.dims[spatial + i] = checked_size(
            call, ceil_div(MAX(reach, 0), geometry->dilation[i]), "filter", output, input);
    }
    return filter;
}
