/* Quotients and roots that are rounded as IEEE 754 says. Both APIs let a GPU be a few units off in the
 * last place, and the floor of 4080 / 80 may then be 50. These estimate the result as such a GPU
 * would, and correct it by the exact remainder. Denormals are left to the driver. */
@include lib/words.inc

#if GLSL
#define DRIVER_IS_EXACT 0
#elif REAL_TYPE == FLOAT64 || (CPU_SHAPE && (defined(__x86_64__) || defined(__aarch64__)))
#define DRIVER_IS_EXACT 1
#else
#define DRIVER_IS_EXACT 0
#endif

#if DRIVER_IS_EXACT

#define exact_quotient(x, y) ((x) / (y))
#define exact_root(x) sqrt(x)

#elif REAL_TYPE == FLOAT64

realv leading_half(realv v)
{
    Bits bits = encode(v, FLOAT64);
    bits.low &= 0xf8000000u;
    return decode(bits, FLOAT64);
}

/* x - a b, for a product near x, from halves whose products are exact. */
realv left_over(realv x, realv a, realv b)
{
    PRECISE realv a_high = leading_half(a), a_low = a - a_high, b_high = leading_half(b), b_low = b - b_high;
    PRECISE realv rest = (((x - a_high * b_high) - a_high * b_low) - a_low * b_high) - a_low * b_low;
    return rest;
}

maskv is_moderate(realv v)
{
    return both(is_less(1e-280, fabs(v)), is_less(fabs(v), 1e280));
}

realv exact_quotient(realv x, realv y)
{
    PRECISE realv inverse = 1.0 / y, rough = x * inverse, better = rough + left_over(x, rough, y) * inverse;
    return where(both(is_moderate(rough), both(is_moderate(x), is_moderate(y))), better, x / y);
}

realv exact_root(realv x)
{
    PRECISE realv rough = sqrt(x), better = rough + left_over(x, rough, rough) / (2.0 * rough);
    return where(is_moderate(x), better, rough);
}

#else

#if GLSL
#define bits_of floatBitsToUint
#define real_with_bits uintBitsToFloat
#define whole_part(v) uvec4(v)
#else
#define bits_of WIDE(as_uint)
#define real_with_bits WIDE(as_float)
#define whole_part WIDE(convert_uint)
#endif

#define exponent_field(bits) ((bits) >> 23u & 0xffu)
#define significand_of(bits) (((bits) & 0x7fffffu) | 0x800000u)
#define one_if_below(a, b) (((a) - (b)) >> 31u) /* both are below 2^31 */

maskv is_normal_field(uintv field)
{
    return is_less(words_to_real(field - 1u), 254.0);
}

/* It finds 25 bits, so a tie cannot occur. The remainder is small, so its low word is all of it. */
realv exact_quotient(realv x, realv y)
{
    uintv a = bits_of(x), b = bits_of(y), divisor = significand_of(b);
    uintv doubles = one_if_below(significand_of(a), divisor), dividend = significand_of(a) << doubles;
    realv inverse = 1.0 / words_to_real(divisor);
    uintv quotient = whole_part(words_to_real(dividend) * inverse * 16777216.0) - 32u;
    quotient += whole_part(words_to_real((dividend << 24u) - quotient * divisor) * inverse - 0.5);
    quotient += 1u - one_if_below((dividend << 24u) - quotient * divisor, divisor);
    uintv field = exponent_field(a) - exponent_field(b) + 127u - doubles;
    uintv bits = (((field - 1u) << 23u) + ((quotient + 1u) >> 1u)) | ((a ^ b) & 0x80000000u);
    return where(both(is_normal_field(field), both(is_normal_field(exponent_field(a)), is_normal_field(exponent_field(b)))), real_with_bits(bits), x / y);
}

/* The whole number r nearest to the root of s has r^2 - r < s <= r^2 + r. */
realv exact_root(realv x)
{
    uintv a = bits_of(x), field = exponent_field(a), significand = significand_of(a) << (1u - (field & 1u));
    uintv square = significand << 23u, root = whole_part(sqrt(words_to_real(significand) * 8388608.0)) - 16u;
    root += whole_part(words_to_real(square - root * root) / words_to_real(2u * root));
    root += one_if_below(2u * root, square - root * root + root);
    uintv bits = (((field + 125u) >> 1u) << 23u) + root;
    return where(both(is_less(0.0, x), is_normal_field(field)), real_with_bits(bits), sqrt(x));
}

#endif
