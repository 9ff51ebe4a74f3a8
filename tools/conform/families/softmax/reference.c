#include "reference.h"

Lines lines_along(PolyopShape shape, int axis)
{
    Lines lines = {1, shape.ndim > 0 ? shape.dims[axis] : 1, 1};
    for (int other = 0; other < shape.ndim; other++) {
        lines.count *= other == axis ? 1 : shape.dims[other];
        lines.stride *= other > axis ? shape.dims[other] : 1;
    }
    return lines;
}

Array *reference_softmax(const Array *x, int axis, bool takes_log)
{
    Lines lines = lines_along(x->shape, axis);
    Array *y = array_result(x, x->shape);
    y->dtype = dtype_is_floating(x->dtype) ? x->dtype : TYPE_FLOAT32;
    y->terms = lines.length;
    for (int64_t line = 0; line < lines.count; line++) {
        double most = -INFINITY;
        long double sum = 0;
        for (int64_t k = 0; k < lines.length; k++)
            most = fmax(most, x->values[line_element(lines, line, k)]);
        for (int64_t k = 0; k < lines.length; k++)
            sum += exp(x->values[line_element(lines, line, k)] - most);
        double log_sum = log((double)sum);
        for (int64_t k = 0; k < lines.length; k++) {
            int64_t i = line_element(lines, line, k);
            double shifted = x->values[i] - most;
            y->values[i] = takes_log ? shifted - log_sum : exp(shifted) / (double)sum;
            /* exp turns its argument's absolute error into a relative one, and log the reverse. */
            if (takes_log)
                y->magnitudes[i] = 1 + fabs(shifted) + log_sum;
            else if (isfinite(shifted))
                y->magnitudes[i] = y->values[i] * (1 + fabs(shifted) / y->roundings);
        }
    }
    return y;
}

Array *reference_softmax_backward(const Array *grad_out, const Array *y, int axis, bool takes_log)
{
    Lines lines = lines_along(y->shape, axis);
    Array *grad_in = array_result(y, y->shape);
    grad_in->terms = lines.length;
    for (int64_t line = 0; line < lines.count; line++) {
        long double sum = 0;
        double size = 0;
        for (int64_t k = 0; k < lines.length; k++) {
            int64_t i = line_element(lines, line, k);
            double term = grad_out->values[i] * (takes_log ? 1 : y->values[i]);
            sum += term;
            size += fabs(term);
        }
        for (int64_t k = 0; k < lines.length; k++) {
            int64_t i = line_element(lines, line, k);
            double p = takes_log ? exp(y->values[i]) : y->values[i];
            double direct = grad_out->values[i] * (takes_log ? 1 : p);
            grad_in->values[i] = direct - p * (double)sum;
            grad_in->magnitudes[i] = fabs(direct) + p * size;
        }
    }
    return grad_in;
}
