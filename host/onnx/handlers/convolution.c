/* Convolutions run channels-last, where a tap's channels are contiguous. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/handlers/window.h"
#include "onnx/values/formula.h"

#include <string.h>

/* A stride above the kernel's span leaves SAME with a padding below 0. `lead` is then how many
 * outputs come before the first that any input reaches; the result's shape is without them. */
static Shape plan_transposed(Context *c, SlidingWindow *w, const Value *x, int *output_padding,
                             Padding *lead)
{
    Ints wanted = ints_setting(c, "output_shape", NO_INPUT);
    REQUIRE(c, wanted.count == 0 || wanted.count == w->rank || wanted.count == w->rank + 2,
            "output_shape has %d entries; it must have %d", wanted.count, w->rank);
    read_per_axis(c, "output_padding", w->rank, 0, output_padding);
    Shape shape = x->shape;
    for (int i = 0; i < w->rank; i++) {
        int64_t full = (x->shape.dims[2 + i] - 1) * w->stride[i] + window_span(w, i);
        int64_t length = full + output_padding[i] - w->before[i] - w->after[i];
        if (wanted.count || w->auto_pad == PAD_SAME_UPPER || w->auto_pad == PAD_SAME_LOWER) {
            length = wanted.count ? clamp(wanted.at[wanted.count - w->rank + i], 0, MAX_ELEMENTS)
                                  : x->shape.dims[2 + i] * w->stride[i];
            int64_t total = full + output_padding[i] - length;
            window_share_padding(c, w, i, total);
            if (total < 0 && w->auto_pad != PAD_AS_GIVEN && w->auto_pad != PAD_VALID)
                lead->before[2 + i] = (-total + (w->auto_pad == PAD_SAME_UPPER)) / 2;
            length -= lead->before[2 + i];
        }
        int64_t beyond = length - (full - w->before[i]);
        w->after[i] = (int)MAX(-beyond, 0);
        output_padding[i] = (int)clamp(beyond, 0, INT32_MAX);
        shape.dims[2 + i] = length;
    }
    return shape;
}

static void convolution(Context *c)
{
    bool is_transposed = variant(c);
    Value *x = input(c, 0), *filter = input_of_rank(c, 1, x->shape.ndim, x->shape.ndim);
    require_floating(c, x);
    require_same_type(c, x, filter);
    if (optional_input(c, 2))
        require_same_type(c, x, input(c, 2));
    SlidingWindow w = read_window(c, x, filter);
    int64_t groups = read_groups(c, x, filter, is_transposed);
    int output_padding[MAX_SPATIAL] = {0};
    Padding lead = {0};
    Shape shape = is_transposed ? plan_transposed(c, &w, x, output_padding, &lead)
                                : window_slide(c, &w, x, false);
    shape.dims[1] = is_transposed ? filter->shape.dims[1] * groups : filter->shape.dims[0];

    bool has_lead = lead.before[2] || lead.before[3] || lead.before[4];
    PolyopConvOptions options = window_options(&w, groups);
    memcpy(options.output_padding, output_padding, sizeof output_padding);
    Product product = {PRODUCT_CONVOLUTION,
                       tensor_channels_last(c, x),
                       tensor_channels_last(c, filter),
                       {is_transposed},
                       options,
                       .channel_axis = 1};
    Value *result = value_of_formula(
        c, (Formula){.operands = {has_lead ? NULL : optional_input(c, 2)}, .product = product},
        x->dtype, shape, channels_last_order(shape.ndim));
    if (has_lead)
        result = value_pad(c, result, &lead, "constant", 0);
    if (has_lead && optional_input(c, 2))
        result = value_add(c, result, value_along(c, input(c, 2), 1, shape.ndim));
    give(c, 0, result);
}

const Handler convolution_handlers[] = {
    {"Conv", convolution, CONVOLUTION_ATTRIBUTES, .variant = false, .check = check_floating_window},
    {"ConvTranspose", convolution, CONVOLUTION_ATTRIBUTES ", output_padding, output_shape",
     .variant = true, .check = check_floating_window},
    {0},
};
