#include "reference.h"

/* The lines of an array along one axis. */
typedef struct {
    int64_t count, length, stride;
} Lines;

static Lines lines_along(PolyopShape shape, int axis)
{
    Lines lines = {1, 1, 1};
    for (int i = 0; i < shape.ndim; i++) {
        *(i == axis ? &lines.length : &lines.count) *= shape.dims[i];
        lines.stride *= i > axis ? shape.dims[i] : 1;
    }
    return lines;
}

static int64_t element(Lines lines, int64_t line, int64_t position)
{
    return (line / lines.stride * lines.length + position) * lines.stride + line % lines.stride;
}

typedef struct {
    double value, size;
} Sum;

static Sum line_product(const Array *a, const Array *b, Lines lines, int64_t line)
{
    long double value = 0, size = 0;
    for (int64_t k = 0; k < lines.length; k++) {
        double term = a->values[element(lines, line, k)] * b->values[element(lines, line, k)];
        value += term;
        size += fabs(term);
    }
    return (Sum){(double)value, (double)size};
}

typedef struct {
    double norm, divisor, ties;
} Length;

static Length line_length(const Array *x, Lines lines, int64_t line, LpNorm norm)
{
    long double sum = norm.under_root ? norm.epsilon : 0;
    double most = 0, ties = 0;
    for (int64_t k = 0; k < lines.length; k++) {
        double size = fabs(x->values[element(lines, line, k)]);
        sum += pow(size, norm.p);
        ties = size > most ? 1 : ties + (size == most);
        most = size > most || isnan(size) ? size : most;
    }
    double length = isinf(norm.p) ? most : pow((double)sum, 1 / norm.p);
    return (Length){length, !norm.under_root && length < norm.epsilon ? norm.epsilon : length,
                    ties};
}

/* Powers cost a few roundings each, and a root below 1 magnifies them. */
static Array *lp_result(const Array *x, Lines lines, LpNorm norm)
{
    Array *result = array_result(x, x->shape);
    result->terms = lines.length;
    if (norm.p != 1 && norm.p != 2 && !isinf(norm.p))
        result->roundings *= fmax(norm.p, 2 / norm.p);
    return result;
}

Array *reference_lp_norm(const Array *x, int axis, LpNorm norm)
{
    Lines lines = lines_along(x->shape, axis);
    Array *y = lp_result(x, lines, norm);
    for (int64_t line = 0; line < lines.count; line++) {
        double divisor = line_length(x, lines, line, norm).divisor;
        for (int64_t k = 0; k < lines.length; k++)
            y->values[element(lines, line, k)] = x->values[element(lines, line, k)] / divisor;
    }
    return y;
}

static double norm_slope(double x, Length length, double p)
{
    if (x == 0)
        return 0;
    double size = fabs(x);
    return copysign(isinf(p) ? (size == length.norm) / length.ties : pow(size / length.norm, p - 1),
                    x);
}

Array *reference_lp_norm_backward(const Array *grad_out, const Array *x, int axis, LpNorm norm)
{
    Lines lines = lines_along(x->shape, axis);
    Array *gradient = lp_result(x, lines, norm);
    for (int64_t line = 0; line < lines.count; line++) {
        Length length = line_length(x, lines, line, norm);
        Sum product = line_product(x, grad_out, lines, line);
        for (int64_t k = 0; k < lines.length; k++) {
            int64_t i = element(lines, line, k);
            array_accumulate(gradient, i, grad_out->values[i] / length.divisor);
            if (length.norm < length.divisor)
                continue;
            double slope = norm_slope(x->values[i], length, norm.p) / length.norm / length.norm;
            gradient->values[i] -= slope * product.value;
            gradient->magnitudes[i] += fabs(slope) * product.size;
        }
    }
    return gradient;
}

static Array *new_vector(const Array *like, int64_t length)
{
    Array *vector = array_result(like, shape_append((PolyopShape){0}, length));
    vector->any_layout = true;
    return vector;
}

Array *reference_weight_lengths(const Array *weight, int axis)
{
    Lines lines = lines_along(weight->shape, axis);
    Array *lengths = new_vector(weight, lines.length);
    lengths->terms = lines.count;
    for (int64_t k = 0; k < lines.length; k++) {
        long double sum = 0;
        for (int64_t line = 0; line < lines.count; line++)
            sum += pow(weight->values[element(lines, line, k)], 2);
        lengths->values[k] = sqrt((double)sum);
    }
    return lengths;
}

static double start_value(int64_t position)
{
    uint32_t bits = (uint32_t)(position + 1) * 0x9e3779b9u;
    bits = (bits ^ bits >> 16) * 0x85ebca6bu;
    return ldexp((bits ^ bits >> 13) >> 8 | 1, -23) - 1;
}

/* Returns the length that it had. */
static double shorten(Array *vector, double epsilon)
{
    double length = sqrt(line_product(vector, vector, (Lines){1, vector->count, 1}, 0).value);
    for (int64_t i = 0; i < vector->count; i++)
        vector->values[i] /= length + epsilon;
    return length;
}

Array *reference_spectral_norm(const Array *weight, int axis, int iterations, double epsilon)
{
    Lines lines = lines_along(weight->shape, axis);
    Array *u = new_vector(weight, lines.length);
    for (int64_t k = 0; k < lines.length; k++)
        u->values[k] = start_value(k);
    double length = 0;
    for (int round = 0; round < iterations; round++) {
        Array *v = new_vector(weight, lines.count);
        for (int64_t line = 0; line < lines.count; line++)
            for (int64_t k = 0; k < lines.length; k++)
                v->values[line] += weight->values[element(lines, line, k)] * u->values[k];
        shorten(v, epsilon);
        u = new_vector(weight, lines.length);
        for (int64_t line = 0; line < lines.count; line++)
            for (int64_t k = 0; k < lines.length; k++)
                u->values[k] += weight->values[element(lines, line, k)] * v->values[line];
        length = shorten(u, epsilon);
    }
    Array *output = array_result(weight, weight->shape);
    output->terms = lines.count + lines.length;
    output->roundings *= 4; /* sigma comes through two products and two lengths */
    for (int64_t i = 0; i < output->count; i++)
        output->values[i] = weight->values[i] / (length * length / (length + epsilon));
    return output;
}

typedef struct {
    int64_t begin, end;
} Window;

static Window window_at(Lines lines, int64_t k, int radius)
{
    return (Window){k > radius ? k - radius : 0,
                    k + radius < lines.length ? k + radius + 1 : lines.length};
}

static double lrn_base(const Array *x, Lines lines, int64_t line, int64_t k, Lrn lrn)
{
    Window window = window_at(lines, k, lrn.radius);
    double sum = 0;
    for (int64_t j = window.begin; j < window.end; j++)
        sum += x->values[element(lines, line, j)] * x->values[element(lines, line, j)];
    return lrn.bias + lrn.alpha * sum;
}

static Array *lrn_result(const Array *x, Lines lines, Lrn lrn)
{
    Array *result = array_result(x, x->shape);
    result->terms = (int64_t)fmin(2.0 * lrn.radius + 1, (double)lines.length);
    result->roundings *= 1 + fabs(lrn.beta); /* the power magnifies the base's error */
    return result;
}

Array *reference_lrn(const Array *x, int axis, Lrn lrn)
{
    Lines lines = lines_along(x->shape, axis);
    Array *y = lrn_result(x, lines, lrn);
    for (int64_t line = 0; line < lines.count; line++)
        for (int64_t k = 0; k < lines.length; k++)
            y->values[element(lines, line, k)] = x->values[element(lines, line, k)] /
                                                 pow(lrn_base(x, lines, line, k, lrn), lrn.beta);
    return y;
}

Array *reference_lrn_backward(const Array *grad_out, const Array *x, int axis, Lrn lrn)
{
    Lines lines = lines_along(x->shape, axis);
    Array *gradient = lrn_result(x, lines, lrn);
    for (int64_t line = 0; line < lines.count; line++) {
        for (int64_t k = 0; k < lines.length; k++) {
            int64_t i = element(lines, line, k);
            double base = lrn_base(x, lines, line, k, lrn), g = grad_out->values[i];
            double by_base = -lrn.beta * g * x->values[i] * pow(base, -lrn.beta - 1);
            array_accumulate(gradient, i, g / pow(base, lrn.beta));
            Window window = window_at(lines, k, lrn.radius);
            for (int64_t j = window.begin; j < window.end; j++)
                array_accumulate(gradient, element(lines, line, j),
                                 by_base * 2 * lrn.alpha * x->values[element(lines, line, j)]);
        }
    }
    return gradient;
}

static double lengths_product(const Array *a, const Array *b, Lines lines, int64_t line)
{
    return sqrt(line_product(a, a, lines, line).value * line_product(b, b, lines, line).value);
}

Array *reference_cosine(const Array *a, const Array *b, int axis, double epsilon)
{
    Lines lines = lines_along(a->shape, axis);
    PolyopShape shape = {0};
    for (int i = 0; i < a->shape.ndim; i++)
        if (i != axis)
            shape = shape_append(shape, a->shape.dims[i]);
    Array *y = array_result(a, shape);
    y->any_layout = true;
    y->terms = lines.length;
    for (int64_t line = 0; line < lines.count; line++) {
        double lengths = lengths_product(a, b, lines, line);
        double divisor = lengths < epsilon ? epsilon : lengths;
        Sum product = line_product(a, b, lines, line);
        y->values[line] = product.value / divisor;
        y->magnitudes[line] = product.size / divisor;
    }
    return y;
}

Array *reference_cosine_backward(const Array *grad_out, const Array *a, const Array *b, int axis,
                                 double epsilon)
{
    Lines lines = lines_along(a->shape, axis);
    const Array *y = reference_cosine(a, b, axis, epsilon);
    Array *gradient = array_result(a, a->shape);
    gradient->terms = lines.length;
    for (int64_t line = 0; line < lines.count; line++) {
        double lengths = lengths_product(a, b, lines, line), g = grad_out->values[line];
        double squares = line_product(a, a, lines, line).value;
        for (int64_t k = 0; k < lines.length; k++) {
            int64_t i = element(lines, line, k);
            array_accumulate(gradient, i,
                             g * b->values[i] / (lengths < epsilon ? epsilon : lengths));
            if (lengths < epsilon)
                continue;
            gradient->values[i] -= g * y->values[line] * a->values[i] / squares;
            gradient->magnitudes[i] += fabs(g * y->magnitudes[line] * a->values[i] / squares);
        }
    }
    return gradient;
}
