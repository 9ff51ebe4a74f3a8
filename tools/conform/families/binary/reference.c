#include "reference.h"

static bool is_signed(PolyopDataType dtype)
{
    return dtype_round(dtype, -1) < 0;
}

static bool is_comparison(PolyopBinary function)
{
    return function >= POLYOP_BINARY_EQUAL && function <= POLYOP_BINARY_GREATER_OR_EQUAL;
}

static double of_reals(PolyopBinary function, double x, double y)
{
    double rest = fmod(x, y);
    switch (function) {
    case POLYOP_BINARY_ADD: return x + y;
    case POLYOP_BINARY_SUB: return x - y;
    case POLYOP_BINARY_MUL: return x * y;
    case POLYOP_BINARY_DIV: return x / y;
    case POLYOP_BINARY_MIN: return isnan(x) || x < y ? x : y;
    case POLYOP_BINARY_MAX: return isnan(x) || x > y ? x : y;
    case POLYOP_BINARY_POW: return pow(x, y);
    case POLYOP_BINARY_MOD: return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
    case POLYOP_BINARY_FMOD: return rest;
    case POLYOP_BINARY_EQUAL: return x == y;
    case POLYOP_BINARY_LESS: return x < y;
    case POLYOP_BINARY_LESS_OR_EQUAL: return x <= y;
    case POLYOP_BINARY_GREATER: return x > y;
    case POLYOP_BINARY_GREATER_OR_EQUAL: return x >= y;
    default: return NAN;
    }
}

static uint64_t whole_power(uint64_t x, uint64_t y)
{
    uint64_t product = 1;
    for (int bit = 63; bit >= 0; bit--)
        product *= product * (y >> bit & 1 ? x : 1);
    return product;
}

static uint64_t divided(PolyopBinary function, bool has_sign, uint64_t x, uint64_t y)
{
    if (y == 0)
        return 0;
    if (!has_sign)
        return function == POLYOP_BINARY_DIV ? x / y : x % y;
    if (y == UINT64_MAX) /* -1, by which the lowest value traps */
        return function == POLYOP_BINARY_DIV ? 0 - x : 0;
    if (function == POLYOP_BINARY_DIV)
        return (uint64_t)((int64_t)x / (int64_t)y);
    uint64_t rest = (uint64_t)((int64_t)x % (int64_t)y);
    return function == POLYOP_BINARY_MOD && rest != 0 && (rest ^ y) >> 63 ? rest + y : rest;
}

static uint64_t of_integers(PolyopBinary function, bool has_sign, uint64_t x, uint64_t y)
{
    bool less = has_sign ? (int64_t)x < (int64_t)y : x < y;
    uint64_t filler = has_sign && x >> 63 ? UINT64_MAX : 0;
    switch (function) {
    case POLYOP_BINARY_ADD: return x + y;
    case POLYOP_BINARY_SUB: return x - y;
    case POLYOP_BINARY_MUL: return x * y;
    case POLYOP_BINARY_MIN: return less ? x : y;
    case POLYOP_BINARY_MAX: return less ? y : x;
    case POLYOP_BINARY_POW:
        return has_sign && y >> 63 && x != 1 && x != UINT64_MAX ? 0 : whole_power(x, y);
    case POLYOP_BINARY_DIV:
    case POLYOP_BINARY_MOD:
    case POLYOP_BINARY_FMOD: return divided(function, has_sign, x, y);
    case POLYOP_BINARY_AND: return x & y;
    case POLYOP_BINARY_OR: return x | y;
    case POLYOP_BINARY_XOR: return x ^ y;
    case POLYOP_BINARY_SHIFT_LEFT: return y < 64 ? x << y : 0;
    case POLYOP_BINARY_SHIFT_RIGHT: return filler ^ (y < 64 ? (x ^ filler) >> y : 0);
    default: return (uint64_t)of_reals(function, x == y ? 0 : less ? -1 : 1, 0);
    }
}

uint64_t reference_integer_binary(PolyopBinary function, PolyopDataType dtype, uint64_t x,
                                  uint64_t y)
{
    uint64_t top = UINT64_C(1) << (8 * dtype_bytes(dtype) - 1), below = top - 1;
    uint64_t result = of_integers(function, is_signed(dtype), x, y);
    return is_signed(dtype) ? (result & below) - (result & top) : result & (top | below);
}

static double element_of(PolyopBinary function, PolyopDataType dtype, double x, double y)
{
    if (dtype_is_floating(dtype))
        return of_reals(function, x, y);
    if (!is_signed(dtype))
        return (double)reference_integer_binary(function, dtype, (uint64_t)x, (uint64_t)y);
    return (double)(int64_t)reference_integer_binary(function, dtype, (uint64_t)(int64_t)x,
                                                     (uint64_t)(int64_t)y);
}

static double broadcast_value(const Array *operand, const Array *result, int64_t index)
{
    return operand->values[shape_broadcast_index(&result->shape, &operand->shape, index)];
}

Array *reference_binary(PolyopBinary function, const Array *a, const Array *b)
{
    Array *result =
        array_result(a->shape.ndim >= b->shape.ndim ? a : b, shape_broadcast(a->shape, b->shape));
    result->dtype = is_comparison(function) ? TYPE_BOOL : a->dtype;
    result->exact = function == POLYOP_BINARY_MIN || function == POLYOP_BINARY_MAX ||
                    function == POLYOP_BINARY_FMOD;
    for (int64_t i = 0; i < result->count; i++) {
        double y = broadcast_value(b, result, i);
        result->values[i] = element_of(function, a->dtype, broadcast_value(a, result, i), y);
        /* Whether by squaring or through a logarithm, the roundings grow with the exponent. */
        if (function == POLYOP_BINARY_POW && isfinite(y))
            result->magnitudes[i] = fabs(result->values[i]) * (1 + fabs(y) / 8);
    }
    return result;
}

Array *reference_where(const Array *condition, const Array *a, const Array *b)
{
    Array *result =
        array_result(a, shape_broadcast(condition->shape, shape_broadcast(a->shape, b->shape)));
    result->exact = true;
    for (int64_t i = 0; i < result->count; i++)
        result->values[i] =
            broadcast_value(broadcast_value(condition, result, i) != 0 ? a : b, result, i);
    return result;
}
