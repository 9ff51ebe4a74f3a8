#include "core/tensor/dtype.h"

#include "base/numbers.h"

#include <math.h>

static int exponent_bias(DataType dtype)
{
    return (1 << dtype_traits(dtype)->exponent_bits) / 2 - 1;
}

double dtype_largest(DataType dtype)
{
    return ldexp(2 - ldexp(1, -dtype_fraction_bits(dtype)), exponent_bias(dtype));
}

/* The exponent of a finite value's last place. */
static int last_place(DataType dtype, double value)
{
    int lowest = 1 - exponent_bias(dtype);
    return (value == 0 ? lowest : MAX(ilogb(value), lowest)) - dtype_fraction_bits(dtype);
}

double dtype_quantize(DataType dtype, double value, double (*to_whole)(double))
{
    int place = last_place(dtype, value);
    return ldexp(to_whole(ldexp(value, -place)), place);
}

static uint64_t floating_bits(DataType dtype, double value)
{
    int fraction = dtype_fraction_bits(dtype), bias = exponent_bias(dtype);
    uint64_t infinity = (uint64_t)(2 * bias + 1) << fraction, bits = infinity;
    if (isnan(value))
        return infinity | UINT64_C(1) << (fraction - 1);
    if (isfinite(value)) { /* the leading one, and a carry from rounding, add to the exponent */
        int place = last_place(dtype, value);
        bits = ((uint64_t)(place + fraction + bias - 1) << fraction) +
               (uint64_t)rint(ldexp(fabs(value), -place));
    }
    uint64_t sign = signbit(value) ? UINT64_C(1) << (dtype_width(dtype) - 1) : 0;
    return sign | MIN(bits, infinity);
}

static uint64_t integer_bits(DataType dtype, double value)
{
    bool is_signed = dtype_in(dtype, TYPES_SIGNED_INTEGER);
    int digits = dtype_width(dtype) - is_signed;
    double end = ldexp(1, digits);
    if (value >= 0)
        return value >= end ? UINT64_MAX >> (64 - digits) : (uint64_t)value;
    if (!is_signed || isnan(value))
        return 0;
    return (uint64_t)(int64_t)fmax(value, -end) & UINT64_MAX >> (63 - digits);
}

uint64_t dtype_bits(DataType dtype, double value)
{
    if (dtype == TYPE_BOOL)
        return value != 0;
    return dtype_in(dtype, TYPES_FLOATING) ? floating_bits(dtype, value)
                                           : integer_bits(dtype, value);
}
