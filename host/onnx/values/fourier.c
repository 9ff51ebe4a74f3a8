#include "onnx/values/fourier.h"

#include <math.h>

enum {
    LONGEST_BY_MATRIX = 64
};

typedef struct {
    double real, imaginary;
} Complex;

/* Exact on the axes, so that what should be real is. */
static Complex turned_by(int64_t part, int64_t whole, int sign)
{
    part %= whole;
    double angle = sign * FULL_TURN * (double)part / (double)whole;
    bool is_on_axis = 4 * part % whole == 0;
    return is_on_axis ? (Complex){round(cos(angle)), round(sin(angle)) + 0.0}
                      : (Complex){cos(angle), sin(angle)};
}

static Value *value_of_reals(Context *c, DataType dtype, Shape shape, const double *reals)
{
    if (dtype == TYPE_FLOAT64)
        return value_from_data(c, dtype, shape, reals);
    int64_t count = checked_count(c, &shape);
    float *floats = SCRATCH(c, float, count);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)reals[i];
    return value_from_data(c, dtype, shape, floats);
}

/* The last axis of both has the two parts. */
static Value *complex_product(Context *c, Value *a, Value *b)
{
    int last = a->shape.ndim - 1, other = b->shape.ndim - 1;
    Value *signs = value_of_reals(c, a->dtype, SHAPE(2), (const double[]){-1, 1});
    Value *crossed =
        value_mul(c, value_flip(c, a, last), value_mul(c, value_narrow(c, b, other, 1, 1), signs));
    return value_add(c, value_mul(c, a, value_narrow(c, b, other, 0, 1)), crossed);
}

static Value *by_matrix(Context *c, Value *x, int sign)
{
    int64_t rows = x->shape.dims[0], n = x->shape.dims[1], parts = x->shape.dims[2];
    Complex *matrix = SCRATCH(c, Complex, n * parts * n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t k = 0; k < n; k++) {
            Complex factor = matrix[j * parts * n + k] = turned_by(j * k, n, sign);
            if (parts == 2)
                matrix[(2 * j + 1) * n + k] = (Complex){-factor.imaginary, factor.real};
        }
    Value *y = value_matmul(c, value_reshape(c, x, SHAPE(rows, n * parts)),
                            value_of_reals(c, x->dtype, SHAPE(n * parts, 2 * n), &matrix->real));
    return value_reshape(c, y, SHAPE(rows, n, 2));
}

/* Of x[rows, outer, inner, parts] along `outer`, which gives [rows, inner, outer, 2]. */
static Value *across(Context *c, Value *x, int sign)
{
    const int64_t *dims = x->shape.dims;
    Value *y = value_fourier(
        c,
        value_reshape(c, value_move_axis(c, x, 1, 2), SHAPE(dims[0] * dims[2], dims[1], dims[3])),
        sign);
    return value_reshape(c, y, SHAPE(dims[0], dims[2], dims[1], 2));
}

/* Cooley and Tukey's step. */
static Value *by_factors(Context *c, Value *x, int64_t outer, int sign)
{
    int64_t rows = x->shape.dims[0], n = x->shape.dims[1], inner = n / outer;
    Complex *twiddles = SCRATCH(c, Complex, n);
    for (int64_t i = 0; i < n; i++)
        twiddles[i] = turned_by(i / outer * (i % outer), n, sign);
    Value *y = across(c, value_reshape(c, x, SHAPE(rows, outer, inner, x->shape.dims[2])), sign);
    y = across(
        c,
        complex_product(c, y, value_of_reals(c, x->dtype, SHAPE(inner, outer, 2), &twiddles->real)),
        sign);
    return value_reshape(c, value_move_axis(c, y, 1, 2), SHAPE(rows, n, 2));
}

/* Bluestein's: a prime length as a convolution with a chirp, at a power of two. */
static Value *by_chirp(Context *c, Value *x, int sign)
{
    int64_t n = x->shape.dims[1], length = 1;
    while (length < 2 * n)
        length *= 2;
    checked_count(c, &SHAPE(length, 2));
    Complex *chirp = SCRATCH(c, Complex, n), *filter = SCRATCH(c, Complex, length);
    for (int64_t i = 0; i < n; i++) {
        chirp[i] = turned_by(i * i, 2 * n, sign);
        filter[i] = filter[(length - i) % length] =
            (Complex){chirp[i].real / (double)length, -chirp[i].imaginary / (double)length};
    }
    Value *factors = value_of_reals(c, x->dtype, SHAPE(n, 2), &chirp->real);
    Value *y =
        value_with_length(c, complex_product(c, value_with_length(c, x, 2, 2), factors), 1, length);
    Value *response =
        value_fourier(c, value_of_reals(c, x->dtype, SHAPE(1, length, 2), &filter->real), -1);
    y = value_fourier(c, complex_product(c, value_fourier(c, y, -1), response), 1);
    return complex_product(c, value_narrow(c, y, 1, 0, n), factors);
}

Value *value_fourier(Context *c, Value *x, int sign)
{
    int64_t n = x->shape.dims[1], factor = (int64_t)sqrt((double)n);
    if (value_count(x) == 0)
        return value_filled(c, x->dtype, SHAPE(x->shape.dims[0], n, 2), 0);
    if (n <= LONGEST_BY_MATRIX)
        return by_matrix(c, x, sign);
    while (n % factor != 0)
        factor--;
    Arena mark = arena_mark(&c->scratch);
    Frame frame = frame_begin(c);
    Value *y = factor > 1 ? by_factors(c, x, factor, sign) : by_chirp(c, x, sign);
    frame_end_keeping(c, frame, &y, 1);
    arena_rewind(&c->scratch, mark);
    return y;
}
