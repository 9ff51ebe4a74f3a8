#include "onnx/values/narrow.h"

#include "base/numbers.h"
#include "onnx/values/formula.h"

#include <math.h>

static const Narrow types[] = {
    {17, TYPE_FLOAT32, 8, 3, 7, -448, 448, .has_nan = true, .has_negative_zero = true},
    {18, TYPE_FLOAT32, 8, 3, 8, -240, 240, .has_nan = true},
    {19, TYPE_FLOAT32, 8, 2, 15, -57344, 57344, true, true, .has_negative_zero = true},
    {20, TYPE_FLOAT32, 8, 2, 16, -57344, 57344, .has_nan = true},
    {21, TYPE_UINT8, 4, .highest = 15},
    {22, TYPE_INT8, 4, .lowest = -8, .highest = 7},
    {23, TYPE_FLOAT32, 4, 1, 1, -6, 6, .has_negative_zero = true},
    {24, TYPE_FLOAT32, 8, 0, 127, 0x1p-127, 0x1p127, .has_nan = true},
    {25, TYPE_UINT8, 2, .highest = 3},
    {26, TYPE_INT8, 2, .lowest = -2, .highest = 1},
    {27, TYPE_FLOAT32, 6, 3, 1, -7.5, 7.5, .has_negative_zero = true},
    {28, TYPE_FLOAT32, 6, 2, 3, -28, 28, .has_negative_zero = true},
};

const Narrow *narrow_type(int64_t code)
{
    return code >= types->code && code < types->code + (int64_t)COUNT_OF(types)
               ? &types[code - types->code]
               : NULL;
}

static bool is_scale(const Narrow *type)
{
    return type->lowest > 0;
}

double narrow_decode(const Narrow *type, unsigned bits)
{
    unsigned sign = 1u << (type->bits - 1), one = 1u << type->fraction_bits;
    if (!is_floating(type->holder))
        return bits > type->highest ? bits - 2.0 * sign : bits;
    int exponent = (int)((is_scale(type) ? bits : bits & ~sign) >> type->fraction_bits);
    double size = is_scale(type) ? ldexp(1, exponent - type->bias)
                                 : ldexp(bits % one + (exponent ? one : 0),
                                         MAX(exponent, 1) - type->bias - type->fraction_bits);
    if (size > type->highest)
        size = type->has_infinity && bits % one == 0 ? INFINITY : NAN;
    return is_scale(type) || bits < sign           ? size
           : size == 0 && !type->has_negative_zero ? NAN
                                                   : -size;
}

static Value *replaced(Context *c, Value *condition, double by, Value *x)
{
    return value_where(c, condition, value_scalar(c, x->dtype, by), x);
}

static double bits_of(double real)
{
    return (double)dtype_bits(TYPE_FLOAT32, real);
}

/* On the bits, so that a driver's treatment of denormals and NaN plays no part. */
static Value *narrowed_floats(Context *c, Value *x, const Narrow *type, bool saturates,
                              ScaleRounding rounding)
{
    int dropped = 23 - type->fraction_bits;
    double unit = ldexp(1, dropped);
    Value *bits = value_reinterpret(c, x, TYPE_UINT32),
          *size = value_binary_with(c, POLYOP_BINARY_AND, bits, INT32_MAX);
    Value *sign = value_sub(c, bits, size), *y;
    if (is_scale(type)) {
        y = value_plus(c, size,
                       rounding == SCALE_UP        ? unit - 1
                       : rounding == SCALE_NEAREST ? unit / 2
                                                   : 0);
    } else {
        Value *is_odd =
            value_binary_with(c, POLYOP_BINARY_AND,
                              value_binary_with(c, POLYOP_BINARY_SHIFT_RIGHT, size, dropped), 1);
        y = value_add(c, value_plus(c, size, unit / 2 - 1), is_odd);
    }
    y = value_binary_with(c, POLYOP_BINARY_AND, y, 0x1p32 - unit);
    if (is_scale(type)) {
        y = replaced(c,
                     value_binary_with(c, POLYOP_BINARY_LESS_OR_EQUAL, size, bits_of(type->lowest)),
                     bits_of(type->lowest), y);
        y = value_binary_with(c, POLYOP_BINARY_MAX, y, bits_of(type->lowest));
        y = replaced(
            c,
            value_binary_with(c, POLYOP_BINARY_LESS, size, saturates ? 0 : bits_of(type->lowest)),
            bits_of(NAN), y);
    } else {
        double step = ldexp(1, 1 - type->bias - type->fraction_bits);
        Value *steps = value_unary(c, POLYOP_UNARY_ROUND,
                                   value_times(c, value_unary(c, POLYOP_UNARY_ABS, x), 1 / step));
        y = value_where(
            c, value_binary_with(c, POLYOP_BINARY_LESS, size, bits_of(ldexp(1, 1 - type->bias))),
            value_reinterpret(c, value_times(c, steps, step), TYPE_UINT32), y);
    }
    double beyond = saturates || !type->has_nan ? type->highest
                    : type->has_infinity        ? INFINITY
                                                : NAN;
    Value *is_beyond = value_binary_with(c, POLYOP_BINARY_GREATER, y, bits_of(type->highest));
    if (is_scale(type) && saturates)
        is_beyond = value_binary_with(c, POLYOP_BINARY_GREATER, size, bits_of(type->highest));
    y = replaced(c, is_beyond, bits_of(beyond), y);
    y = replaced(c, value_binary_with(c, POLYOP_BINARY_GREATER, size, bits_of(INFINITY)),
                 type->has_nan ? bits_of(NAN) : 0, y);
    if (!type->has_negative_zero)
        sign = replaced(c, value_not(c, y), 0, sign);
    return value_reinterpret(c, is_scale(type) ? y : value_binary(c, POLYOP_BINARY_OR, y, sign),
                             TYPE_FLOAT32);
}

Value *value_narrowed(Context *c, Value *x, const Narrow *type, bool saturates,
                      ScaleRounding rounding)
{
    if (is_floating(type->holder))
        return narrowed_floats(c, value_cast(c, x, TYPE_FLOAT32), type, saturates, rounding);
    if (is_floating(x->dtype)) { /* out of range it is undefined, and ONNX's own gives 0 */
        x = replaced(c, value_binary_with(c, POLYOP_BINARY_LESS, x, type->lowest), 0, x);
        x = replaced(c, value_binary_with(c, POLYOP_BINARY_GREATER, x, type->highest), 0, x);
    }
    Value *low_bits = value_binary_with(c, POLYOP_BINARY_AND,
                                        value_plus(c, value_cast(c, x, TYPE_INT32), -type->lowest),
                                        (1 << type->bits) - 1);
    return value_cast(c, value_plus(c, low_bits, type->lowest), type->holder);
}

Value *value_packed(Context *c, Value *x, int bits)
{
    int last = x->shape.ndim - 1, fields = 8 / bits;
    if (fields == 1)
        return x;
    x = value_with_length(c, x, last, round_up(x->shape.dims[last], fields));
    Slicing slicing = slicing_of_all(x);
    slicing.steps[last] = fields;
    slicing.shape.dims[last] /= fields;
    Value *bytes = NULL;
    bool fuses = c->fuses;
    c->fuses = true; /* or each step would hold a copy */
    for (int i = 0; i < fields; i++) {
        slicing.starts[last] = i;
        Value *field = value_binary_with(c, POLYOP_BINARY_AND,
                                         value_cast(c, value_slice(c, x, &slicing), TYPE_UINT8),
                                         (1 << bits) - 1);
        bytes = i ? value_add(c, bytes, value_times(c, field, 1 << i * bits)) : field;
    }
    bytes = value_cast(c, bytes, x->dtype);
    value_compute(c, bytes);
    c->fuses = fuses;
    return bytes;
}
