/* Powers, remainders and comparisons of reals. */
@include elementwise/binary_kinds.inc
@include lib/special.inc

/* Small whole exponents go by squaring, which is cheaper, and exact if the result can be. An odd
 * power keeps the sign of a zero, which picks the side of a pole. */
realv power_of(realv x, realv y)
{
    maskv small = both(is_equal(floor(y), y), both(is_at_most(0.0, y), is_less(y, 32.0)));
    realv product = splat(1.0), square = x, rest = y;
    UNROLL for (uint bit = 0u; bit < 5u; bit++) {
        realv above = floor(0.5 * rest);
        product = where(is_less(above, 0.5 * rest), product * square, product);
        square *= square;
        rest = above;
    }
    if (!any(not(small)))
        return product;
    maskv at_signed_zero = both(is_equal(x, 0.0), is_equal(y - 2.0 * floor(0.5 * y), 1.0));
    return where(small, product, where(at_signed_zero, where(is_less(y, 0.0), 1.0 / x, x), power(x, y)));
}

/* The n that puts a positive, finite v / 2^n in [0.5, 1). */
realv binary_exponent(realv v)
{
    maskv tiny = is_less(v, REAL_MIN_NORMAL);
    realv normal = where(tiny, v * 18014398509481984.0, v);
#if GLSL
    Bits bits = encode(normal, REAL_TYPE);
    realv field = realv(REAL_TYPE == FLOAT64 ? bits.high >> 20 : bits.low >> 23);
#elif REAL_TYPE == FLOAT64
    realv field = to_realv(WIDE(convert_int)(WIDE(as_long)(normal) >> 52));
#else
    realv field = to_realv(WIDE(as_int)(normal) >> 23);
#endif
    return field - (REAL_TYPE == FLOAT64 ? 1022.0 : 126.0) - where(tiny, 54.0, 0.0);
}

/* `size`, which is not negative, with v's sign; a zero too. */
realv with_sign_of(realv size, realv v)
{
#if GLSL
    Bits bits = encode(fabs(size), REAL_TYPE), signed_bits = encode(v, REAL_TYPE);
    if (REAL_TYPE == FLOAT64)
        bits.high |= signed_bits.high & 0x80000000u;
    else
        bits.low |= signed_bits.low & 0x80000000u;
    return decode(bits, REAL_TYPE);
#elif REAL_TYPE == FLOAT64
    return where(WIDE(as_long)(v) < 0, -fabs(size), fabs(size));
#else
    return where(WIDE(as_int)(v) < 0, -fabs(size), fabs(size));
#endif
}

/* C's fmod: GLSL has none, and PoCL 3.1's may never return for doubles. This is long division of the
 * significands, a few bits at a time and by a divisor in two parts, so that every product and
 * difference is exact. */
realv exact_remainder(realv x, realv y)
{
    real stride = REAL_TYPE == FLOAT64 ? 23.0 : 9.0, unit = REAL_TYPE == FLOAT64 ? 67108864.0 : 4096.0;
    maskv defined = both(not(either(is_nan(x), is_nan(y))), both(is_at_most(fabs(x), REAL_MAX), is_less(0.0, fabs(y))));
    maskv divides = both(defined, is_at_most(fabs(y), fabs(x)));
    realv x_size = where(divides, fabs(x), 1.0), y_size = where(divides, fabs(y), 1.0);
    realv x_exponent = binary_exponent(x_size), y_exponent = binary_exponent(y_size), left = x_exponent - y_exponent;
    PRECISE realv rest = times_power_of_two(x_size, -x_exponent), divisor = times_power_of_two(y_size, -y_exponent);
    PRECISE realv coarse = floor(divisor * unit) * (1.0 / unit), fine = divisor - coarse;
    do {
        realv bits = min(left, stride);
        rest *= two_to_the(bits);
        realv quotient = floor(rest / divisor + 0.5);
        rest = (rest - quotient * coarse) - quotient * fine;
        left -= bits;
    } while (any(is_less(0.0, left)));
    realv size = times_power_of_two(where(is_less(rest, 0.0), rest + divisor, rest), y_exponent);
    return where(divides, with_sign_of(size, x), where(defined, x, REAL_NAN));
}

realv remainder_of(uint kind, realv x, realv y)
{
    realv rest = exact_remainder(x, y);
    maskv opposed = either(both(is_less(rest, 0.0), is_less(0.0, y)), both(is_less(0.0, rest), is_less(y, 0.0)));
    return kind == BINARY_MOD ? with_sign_of(where(opposed, rest + y, rest), y) : rest;
}

realv comparison_of(uint kind, realv x, realv y)
{
    return where(is_less(x, y), to_real(HOLDS_IF_LESS(kind)), where(is_less(y, x), to_real(HOLDS_IF_GREATER(kind)), where(is_equal(x, y), to_real(HOLDS_IF_EQUAL(kind)), 0.0)));
}
