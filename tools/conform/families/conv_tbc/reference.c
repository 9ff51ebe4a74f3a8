#include "reference.h"

Array *reference_conv_tbc(const Array *input, const Array *weight, const Array *bias, int64_t pad)
{
    int64_t time = input->shape.dims[0], batch = input->shape.dims[1];
    int64_t taps = weight->shape.dims[0], inputs = weight->shape.dims[1],
            outputs = weight->shape.dims[2];
    Array *y = array_result(
        input, (PolyopShape){.ndim = 3, .dims = {time + 2 * pad - taps + 1, batch, outputs}});
    y->terms = taps * inputs;
    for (int64_t at = 0; at < y->count; at++) {
        int64_t o = at % outputs, b = at / outputs % batch, step = at / outputs / batch;
        for (int64_t k = 0; k < taps; k++) {
            int64_t t = step + k - pad;
            for (int64_t i = 0; t >= 0 && t < time && i < inputs; i++)
                array_accumulate(y, at,
                                 input->values[(t * batch + b) * inputs + i] *
                                     weight->values[(k * inputs + i) * outputs + o]);
        }
        if (bias)
            array_accumulate(y, at, bias->values[o]);
    }
    return y;
}

TbcGradients reference_conv_tbc_backward(const Array *grad_out, const Array *input,
                                         const Array *weight, int64_t pad)
{
    int64_t time = input->shape.dims[0], batch = input->shape.dims[1];
    int64_t taps = weight->shape.dims[0], inputs = weight->shape.dims[1],
            outputs = weight->shape.dims[2];
    TbcGradients g = {array_result(weight, weight->shape),
                      array_result(input, (PolyopShape){.ndim = 1, .dims = {outputs}}),
                      array_result(input, input->shape)};
    g.weight->terms = g.bias->terms = grad_out->shape.dims[0] * batch;
    g.input->terms = taps * outputs;
    for (int64_t at = 0; at < grad_out->count; at++) {
        int64_t o = at % outputs, b = at / outputs % batch, step = at / outputs / batch;
        double given = grad_out->values[at];
        array_accumulate(g.bias, o, given);
        for (int64_t k = 0; k < taps; k++) {
            int64_t t = step + k - pad;
            for (int64_t i = 0; t >= 0 && t < time && i < inputs; i++) {
                int64_t x = (t * batch + b) * inputs + i, w = (k * inputs + i) * outputs + o;
                array_accumulate(g.input, x, given * weight->values[w]);
                array_accumulate(g.weight, w, given * input->values[x]);
            }
        }
    }
    return g;
}
