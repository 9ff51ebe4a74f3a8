#include "reference.h"

static int64_t slope_index(const Array *x, const Array *slopes, int64_t element)
{
    if (x->shape.layout == LAYOUT_CHANNELS_FIRST)
        for (int axis = 2; axis < x->shape.ndim; axis++)
            element /= x->shape.dims[axis];
    return element % slopes->count;
}

/* values, times the slope wherever x is not positive. */
static Array *sloped(const Array *values, const Array *x, const Array *slopes)
{
    Array *result = array_result(x, x->shape);
    if (!dtype_is_floating(x->dtype))
        result->dtype = TYPE_FLOAT32;
    for (int64_t i = 0; i < x->count; i++)
        result->values[i] =
            values->values[i] * (x->values[i] > 0 ? 1 : slopes->values[slope_index(x, slopes, i)]);
    return result;
}

Array *reference_prelu(const Array *x, const Array *slopes)
{
    return sloped(x, x, slopes);
}

PreluGradients reference_prelu_backward(const Array *grad_out, const Array *x, const Array *slopes)
{
    PreluGradients grad = {array_result(slopes, slopes->shape), sloped(grad_out, x, slopes)};
    for (int64_t i = 0; i < x->count; i++)
        if (!(x->values[i] > 0))
            array_accumulate(grad.slopes, slope_index(x, slopes, i),
                             grad_out->values[i] * x->values[i]);
    grad.slopes->terms = slopes->count ? x->count / slopes->count : 0;
    return grad;
}
