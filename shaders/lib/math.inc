/* Elementary functions on vectors, good to a few units in the last place on every driver. GLSL has
 * none for double, and its float ones lose relative accuracy, so there they are built here. For a
 * scalar, use first_lane(f(splat(x))). exp_of_negative is a cheaper exponential, for x up to 1. */

#if REAL_TYPE == FLOAT64
#define REAL_MAX 1.7976931348623157e308
#define REAL_MIN_NORMAL 2.2250738585072014e-308
#else
#define REAL_MAX 3.40282347e38
#define REAL_MIN_NORMAL 1.17549435e-38
#endif

/* The drivers' min and max need not keep a NaN. */
realv max_keeping_nan(realv a, realv b)
{
    return where(either(is_nan(a), is_less(b, a)), a, b);
}

realv min_keeping_nan(realv a, realv b)
{
    return where(either(is_nan(a), is_less(a, b)), a, b);
}

/* Pairs the first `width` lanes off, as the first width / 2 lanes of two vectors. */
#if GLSL
#define one_of_pair(v, width) even_lanes(v, v)
#define other_of_pair(v, width) odd_lanes(v, v)
#else
#define one_of_pair(v, width) (v)
#define other_of_pair(v, width) ((width) == 2u ? (realv)((v).s1) : (width) == 4u ? REPEAT_4((v).s2323) : LATER_HALF(v, width))
#if LANE_COUNT == 4
#define REPEAT_4(four) (four)
#define LATER_HALF(v, width) (v)
#elif LANE_COUNT == 8
#define REPEAT_4(four) (realv)(four, four)
#define LATER_HALF(v, width) REPEAT_4((v).hi)
#else
#define REPEAT_4(four) (realv)(four, four, four, four)
#define LATER_HALF(v, width) ((width) == 8u ? REPEAT_4((v).s4567) : (realv)((v).hi, (v).hi))
#endif
#endif

real sum_of_lanes(realv v)
{
    UNROLL for (uint width = LANES; width > 1u; width /= 2u)
        v = one_of_pair(v, width) + other_of_pair(v, width);
    return first_lane(v);
}

real max_of_lanes(realv v)
{
    UNROLL for (uint width = LANES; width > 1u; width /= 2u)
        v = max_keeping_nan(one_of_pair(v, width), other_of_pair(v, width));
    return first_lane(v);
}

/* v in its first `count` lanes, and filler in the rest. */
realv first_lanes(realv v, uint count, real filler)
{
    return where(is_less(lane_numbers, to_real(count)), v, filler);
}

/* ln 2 in two parts; any exponent times the first is exact. */
#define LN2_HIGH 0.693359375
#define LN2_LOW -2.12194440054690582767878e-4

/* ln(1 + f) for 1 + f between sqrt(1/2) and sqrt(2), as 2 atanh(f / (2 + f)). */
realv small_log1p(realv f)
{
    realv s = f / (2.0 + f), z = s * s, sum = splat(0.0);
#if REAL_TYPE == FLOAT64
    sum = (((2.0 / 21.0 * z + 2.0 / 19.0) * z + 2.0 / 17.0) * z + 2.0 / 15.0) * z + 2.0 / 13.0;
    sum = (sum * z + 2.0 / 11.0) * z;
#endif
    sum = ((((sum + 2.0 / 9.0) * z + 2.0 / 7.0) * z + 2.0 / 5.0) * z + 2.0 / 3.0) * z;
    return f - s * (f - sum);
}

/* The logarithm of x, given its value if x is positive and finite. */
realv logarithm_at_ends(realv x, realv ordinary)
{
    realv result = where(is_equal(x, 0.0), -REAL_INFINITY, where(is_less(x, 0.0), REAL_NAN, ordinary));
    return where(is_at_most(x, REAL_MAX), result, x);
}

#if GLSL

realv power_of_two(ivec4 exponent)
{
#if REAL_TYPE == FLOAT64
    uvec4 high = uvec4(exponent + 1023) << 20;
    return decode(Bits(uvec4(0u), high), FLOAT64);
#else
    return intBitsToFloat((exponent + 127) << 23);
#endif
}

/* e^r - 1 for |r| up to ln(2)/2, by Taylor's series. */
realv small_expm1(realv r)
{
    realv sum = splat(0.0);
#if REAL_TYPE == FLOAT64
    sum = ((1.0 / 6227020800.0 * r + 1.0 / 479001600.0) * r + 1.0 / 39916800.0) * r + 1.0 / 3628800.0;
    sum = ((sum * r + 1.0 / 362880.0) * r + 1.0 / 40320.0) * r;
#endif
    sum = (((sum + 1.0 / 5040.0) * r + 1.0 / 720.0) * r + 1.0 / 120.0) * r + 1.0 / 24.0;
    return ((sum * r + 1.0 / 6.0) * r + 0.5) * r * r + r;
}

realv exponential(realv x)
{
    real limit = REAL_TYPE == FLOAT64 ? 750.0 : 105.0;
    realv held = clamp(x, -limit, limit);
    realv n = floor(held * 1.44269504088896340736 + 0.5);
    PRECISE realv r = (held - n * LN2_HIGH) - n * LN2_LOW;
    ivec4 exponent = ivec4(n); /* applied in halves, each of which is a normal number */
    PRECISE realv scaled = (1.0 + small_expm1(r)) * power_of_two(exponent >> 1);
    PRECISE realv result = scaled * power_of_two(exponent - (exponent >> 1));
    return where(is_nan(x), x, result);
}

realv logarithm(realv x)
{
    maskv tiny = is_less(x, REAL_MIN_NORMAL);
    Bits bits = encode(where(tiny, x * 18014398509481984.0, x), REAL_TYPE);
    /* Split into a power of two and a fraction near 1. */
#if REAL_TYPE == FLOAT64
    ivec4 exponent = ivec4(bits.high - 0x3fe6a09eu) >> 20;
    bits.high -= uvec4(exponent << 20);
#else
    ivec4 exponent = ivec4(bits.low - 0x3f3504f3u) >> 23;
    bits.low -= uvec4(exponent << 23);
#endif
    realv n = realv(exponent) - where(tiny, 54.0, 0.0);
    PRECISE realv result = n * LN2_HIGH + (small_log1p(decode(bits, REAL_TYPE) - 1.0) + n * LN2_LOW);
    return logarithm_at_ends(x, result);
}

#define exp_of_negative exponential

#elif CPU_SHAPE && REAL_TYPE == FLOAT32

realv exponential(realv x)
{
    return exp(x);
}

/* e^x for x up to 1, in half the steps. Adding `shifter` rounds to a whole number n, and leaves the
 * exponent field of 2^(n + 64) in the lowest bits. The polynomial's 2^-64 then rounds a denormal. */
realv exp_of_negative(realv x)
{
    real shifter = 12582912.0 + 127.0 + 64.0, unit = 5.42101086242752217e-20;
    realv held = where(is_less(x, -105.0), -105.0, x);
    realv shifted = held * 1.44269504088896340736 + shifter, n = shifted - shifter;
    realv r = (held - n * LN2_HIGH) - n * LN2_LOW;
    realv sum = ((unit * 0.00138146130 * r + unit * 0.00836871006) * r + unit * 0.0416683890) * r + unit * 0.166665211;
    sum = ((sum * r + unit * 0.499999940) * r + unit) * r + unit;
    return sum * WIDE(as_float)(WIDE(as_uint)(shifted) << 23);
}

/* As above. PoCL's own takes three times as long. */
realv logarithm(realv x)
{
    maskv tiny = is_less(x, REAL_MIN_NORMAL);
    WIDE(uint) bits = WIDE(as_uint)(where(tiny, x * 16777216.0, x)) - 0x3f3504f3u;
    realv n = to_realv(WIDE(as_int)(bits) >> 23) - where(tiny, 24.0, 0.0);
    realv fraction = WIDE(as_float)((bits & 0x7fffffu) + 0x3f3504f3u);
    return logarithm_at_ends(x, n * LN2_HIGH + (small_log1p(fraction - 1.0) + n * LN2_LOW));
}

#else

#define exp_of_negative exponential

realv exponential(realv x)
{
    return exp(x);
}

realv logarithm(realv x)
{
    return log(x);
}

#endif

realv log_one_plus(realv x)
{
    PRECISE realv sum = 1.0 + x;
    PRECISE realv lost = x - (sum - 1.0);
    maskv ordinary = both(is_less(0.0, sum), is_less(sum, 1e18));
    return logarithm(sum) + where(ordinary, lost / sum, 0.0);
}
