#include "onnx/values/number.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

static double decode_floating(DataType dtype, uint64_t bits)
{
    int fraction_bits = dtype_fraction_bits(dtype), width = dtype_width(dtype);
    int top = (1 << (width - 1 - fraction_bits)) - 1, exponent = (int)(bits >> fraction_bits) & top;
    uint64_t one = UINT64_C(1) << fraction_bits, fraction = bits & (one - 1);
    double size = exponent == top ? (fraction ? NAN : INFINITY)
                                  : ldexp((double)(fraction | (exponent ? one : 0)),
                                          MAX(exponent, 1) - top / 2 - fraction_bits);
    return bits >> (width - 1) & 1 ? -size : size;
}

/* Only the type's own, low bits count. */
static Number from_bits(DataType dtype, uint64_t bits)
{
    if (is_floating(dtype))
        return (Number){.real = decode_floating(dtype, bits)};
    uint64_t sign = UINT64_C(1) << (dtype_width(dtype) - 1);
    bits &= sign | (sign - 1);
    if (dtype_in(dtype, TYPES_SIGNED_INTEGER))
        bits = (bits ^ sign) - sign;
    return (Number){.whole = dtype == TYPE_BOOL ? bits != 0 : (int64_t)bits};
}

Number number_load(DataType dtype, const void *element)
{
    uint64_t bits = 0;
    memcpy(&bits, element, polyop_dtype_size(dtype));
    return from_bits(dtype, bits);
}

void number_store(DataType dtype, Number number, void *element)
{
    uint64_t bits = is_floating(dtype) ? dtype_bits(dtype, number.real) : (uint64_t)number.whole;
    memcpy(element, &bits, polyop_dtype_size(dtype));
}

Number number_from_real(DataType dtype, double real)
{
    return from_bits(dtype, dtype_bits(dtype, real));
}

double number_to_real(DataType dtype, Number number)
{
    if (is_floating(dtype))
        return number.real;
    return dtype == TYPE_UINT64 ? (double)(uint64_t)number.whole : (double)number.whole;
}

Number number_cast(DataType from, Number number, DataType to)
{
    if (is_floating(from) || !dtype_in(to, TYPES_INTEGER))
        return number_from_real(to, number_to_real(from, number));
    return from_bits(to, (uint64_t)number.whole);
}

bool is_comparison(PolyopBinary function)
{
    return function >= POLYOP_BINARY_EQUAL && function <= POLYOP_BINARY_GREATER_OR_EQUAL;
}

static bool compare(PolyopBinary function, bool is_less, bool is_equal, bool is_greater)
{
    switch (function) {
    case POLYOP_BINARY_LESS: return is_less;
    case POLYOP_BINARY_LESS_OR_EQUAL: return is_less || is_equal;
    case POLYOP_BINARY_GREATER: return is_greater;
    case POLYOP_BINARY_GREATER_OR_EQUAL: return is_greater || is_equal;
    default: return is_equal;
    }
}

static bool real_binary(PolyopBinary function, double a, double b, double *result)
{
    switch (function) {
    case POLYOP_BINARY_ADD: *result = a + b; return true;
    case POLYOP_BINARY_SUB: *result = a - b; return true;
    case POLYOP_BINARY_MUL: *result = a * b; return true;
    case POLYOP_BINARY_DIV: *result = a / b; return true;
    case POLYOP_BINARY_MIN: *result = isnan(a) || a < b ? a : b; return true;
    case POLYOP_BINARY_MAX: *result = isnan(a) || a > b ? a : b; return true;
    case POLYOP_BINARY_POW: *result = pow(a, b); return true;
    default: return false;
    }
}

/* Unsigned, so that overflow wraps. */
static bool whole_binary(PolyopBinary function, int64_t a, int64_t b, uint64_t *result)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (function) {
    case POLYOP_BINARY_ADD: *result = x + y; return true;
    case POLYOP_BINARY_SUB: *result = x - y; return true;
    case POLYOP_BINARY_MUL: *result = x * y; return true;
    case POLYOP_BINARY_MIN: *result = a < b ? x : y; return true;
    case POLYOP_BINARY_MAX: *result = a > b ? x : y; return true;
    case POLYOP_BINARY_AND: *result = x & y; return true;
    case POLYOP_BINARY_OR: *result = x | y; return true;
    case POLYOP_BINARY_XOR: *result = x ^ y; return true;
    default: break;
    }
    if (b <= 0)
        return false;
    switch (function) {
    case POLYOP_BINARY_DIV: *result = (uint64_t)(a / b); return true;
    case POLYOP_BINARY_FMOD: *result = (uint64_t)(a % b); return true;
    case POLYOP_BINARY_MOD: *result = (uint64_t)(a % b < 0 ? a % b + b : a % b); return true;
    default: return false;
    }
}

bool number_binary(PolyopBinary function, DataType dtype, Number a, Number b, Number *result)
{
    double real;
    uint64_t bits;
    if (dtype == TYPE_UINT64)
        return false;
    if (is_comparison(function) && is_floating(dtype))
        result->whole = compare(function, a.real < b.real, a.real == b.real, b.real < a.real);
    else if (is_comparison(function))
        result->whole = compare(function, a.whole < b.whole, a.whole == b.whole, b.whole < a.whole);
    else if (is_floating(dtype) && real_binary(function, a.real, b.real, &real))
        *result = number_from_real(dtype, real);
    else if (!is_floating(dtype) && whole_binary(function, a.whole, b.whole, &bits))
        *result = from_bits(dtype, bits);
    else
        return false;
    return true;
}

bool number_unary(PolyopUnary function, DataType dtype, Number x, Number *result)
{
    double y;
    switch (function) {
    case POLYOP_UNARY_NEG: y = -x.real; break;
    case POLYOP_UNARY_ABS: y = fabs(x.real); break;
    case POLYOP_UNARY_SQRT: y = sqrt(x.real); break;
    case POLYOP_UNARY_RECIPROCAL: y = 1 / x.real; break;
    case POLYOP_UNARY_FLOOR: y = floor(x.real); break;
    case POLYOP_UNARY_CEIL: y = ceil(x.real); break;
    case POLYOP_UNARY_ROUND: y = rint(x.real); break;
    default: return false;
    }
    *result = number_from_real(dtype, y);
    return true;
}
