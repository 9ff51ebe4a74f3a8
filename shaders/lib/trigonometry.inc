/* sine and cosine, good to a few units in the last place for any argument. GLSL has none for double,
 * and promises 11 bits for float, between -pi and pi only. */
@include lib/math.inc

#if GLSL

/* The bits of 2 / pi, from 64 before the point to as far as the largest number needs. */
const uint TWO_OVER_PI[] = {
    0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
    0x3c439041u, 0xfe5163abu,
#if REAL_TYPE == FLOAT64
    0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu,
    0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u, 0x835339f4u, 0x9c845f8bu,
    0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu, 0x6d367ecfu, 0x27cb09b7u,
    0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u,
    0x1f8d5d08u, 0x56033046u, 0xfc7b6babu,
#endif
};

/* Enough for the significand, for the closest that any number comes to a multiple of pi / 2, and
 * for a result of full precision after that. */
#define TURN_WORDS (REAL_TYPE == FLOAT64 ? 6u : 3u)

/* A fraction of a whole turn in fixed point, the most significant word first. */
struct Turn {
    uvec4 word[TURN_WORDS];
};

/* The fraction of 2^exponent / (2 pi). */
Turn turn_of_power_of_two(ivec4 exponent)
{
    uvec4 position = uvec4(exponent + 62), shift = position % 32u, before;
    Turn turn;
    UNROLL for (uint i = 0u; i <= TURN_WORDS; i++) {
        uvec4 at = position / 32u + i;
        uvec4 next = uvec4(TWO_OVER_PI[at.x], TWO_OVER_PI[at.y], TWO_OVER_PI[at.z], TWO_OVER_PI[at.w]);
        if (i > 0u)
            turn.word[i - 1u] = (before << shift) | ((next >> 1) >> (31u - shift));
        before = next;
    }
    return turn;
}

/* sum + turn * factor * 2^(32 words_up), dropping whole turns. */
Turn add_multiple(Turn sum, Turn turn, uvec4 factor, uint words_up)
{
    uvec4 carry = uvec4(0u);
    UNROLL for (uint end = TURN_WORDS; end > words_up; end--) {
        uvec4 high, low, first, second;
        umulExtended(turn.word[end - 1u], factor, high, low);
        uint at = end - 1u - words_up;
        sum.word[at] = uaddCarry(sum.word[at], uaddCarry(low, carry, first), second);
        carry = high + first + second;
    }
    return sum;
}

/* The fraction of x / (2 pi) for x from 1/2 up, by Payne and Hanek's method. */
Turn turn_of(realv x)
{
    Bits bits = encode(x, REAL_TYPE);
    Turn sum;
    UNROLL for (uint i = 0u; i < TURN_WORDS; i++)
        sum.word[i] = uvec4(0u);
#if REAL_TYPE == FLOAT64
    Turn unit = turn_of_power_of_two(ivec4(bits.high >> 20) - 1075);
    return add_multiple(add_multiple(sum, unit, bits.low, 0u), unit, (bits.high & 0xfffffu) | 0x100000u, 1u);
#else
    return add_multiple(sum, turn_of_power_of_two(ivec4(bits.low >> 23) - 150), (bits.low & 0x7fffffu) | 0x800000u, 0u);
#endif
}

/* sin(r + quadrant pi / 2) for |r| up to pi / 4, by Taylor's series. */
realv sine_in_quadrant(realv r, uvec4 quadrant)
{
    realv z = r * r, odd = splat(0.0), even = splat(0.0);
#if REAL_TYPE == FLOAT64
    odd = (((1.0 / 355687428096000.0 * z - 1.0 / 1307674368000.0) * z + 1.0 / 6227020800.0) * z - 1.0 / 39916800.0) * z;
    even = ((1.0 / 20922789888000.0 * z - 1.0 / 87178291200.0) * z + 1.0 / 479001600.0) * z;
#endif
    odd = ((((odd + 1.0 / 362880.0) * z - 1.0 / 5040.0) * z + 1.0 / 120.0) * z - 1.0 / 6.0) * z * r + r;
    even = (((((even - 1.0 / 3628800.0) * z + 1.0 / 40320.0) * z - 1.0 / 720.0) * z + 1.0 / 24.0) * z - 0.5) * z + 1.0;
    realv value = where(equal(quadrant & 1u, uvec4(0u)), odd, even);
    return where(equal(quadrant & 2u, uvec4(0u)), value, -value);
}

/* sin(x + quarters pi / 2) for x from 0 up. */
realv shifted_sine(realv x, uint quarters)
{
    maskv finite = is_at_most(x, REAL_MAX), small = is_less(x, 0.78);
    Turn turn = turn_of(where(both(finite, not(small)), x, 1.0));
    /* The distance to the nearest quarter turn is made positive first, so that nothing cancels. */
    uvec4 quadrant = (turn.word[0] + 0x20000000u) >> 30;
    turn.word[0] -= quadrant << 30;
    uvec4 negative = uvec4(ivec4(turn.word[0]) >> 31);
    realv offset = splat(0.0);
    UNROLL for (uint end = TURN_WORDS; end > 0u; end--)
        offset = (offset + realv(turn.word[end - 1u] ^ negative)) * (1.0 / 4294967296.0);
    realv r = where(equal(negative, uvec4(0u)), offset, -offset) * 6.28318530717958647693;
    return where(finite, sine_in_quadrant(where(small, x, r), mix(quadrant, uvec4(0u), small) + quarters), REAL_NAN);
}

realv sine(realv x)
{
    realv value = shifted_sine(fabs(x), 0u);
    return where(is_less(x, 0.0), -value, value);
}

realv cosine(realv x)
{
    return shifted_sine(fabs(x), 1u);
}

/* sin(2 pi turns + quarters pi / 2) for |turns| up to 1/2, which needs no long reduction, and
 * quarters 0 or 1. */
realv sine_of_turns(realv turns, uint quarters)
{
    realv quadrant = rint(4.0 * turns);
    PRECISE realv r = (turns - 0.25 * quadrant) * 6.28318530717958647693;
    return sine_in_quadrant(r, uvec4(ivec4(quadrant)) + quarters);
}

#else

#if CPU_SHAPE && REAL_TYPE == FLOAT32 && defined(cl_khr_fp64)
/* PoCL's own take five times as long. x less a multiple of pi is worked out in double, and then Taylor's
 * series reaches far enough. Adding `shifter` rounds to a whole number, and leaves that in the lowest bits. */
realv moderate_sine_or_cosine(realv x, bool wants_cosine)
{
    real shifter = 12582912.0, phase = wants_cosine ? 0.5 : 0.0;
    realv shifted = (x * 0.318309886183790671538 + phase) + shifter;
    WIDE(double) turns = WIDE(convert_double)((shifted - shifter) - phase);
    realv r = to_realv((WIDE(convert_double)(x) - turns * as_double(0x400921fb54400000UL)) - turns * as_double(0x3de0b4611a626331UL));
    realv z = r * r, sum = (((1.0 / 6227020800.0 * z - 1.0 / 39916800.0) * z + 1.0 / 362880.0) * z - 1.0 / 5040.0) * z + 1.0 / 120.0;
    realv value = where(is_equal(r, 0.0), r, (sum * z - 1.0 / 6.0) * z * r + r);
    value = where(is_less(1.0, value), 1.0, where(is_less(value, -1.0), -1.0, value));
    return WIDE(as_float)(WIDE(as_uint)(value) ^ WIDE(as_uint)(shifted) << 31);
}
#else
#define moderate_sine_or_cosine(x, wants_cosine) ((wants_cosine) ? cos(x) : sin(x))
#endif

/* PoCL 3.1 spoils the small lanes of a vector that has a huge one, so those go lane by lane. */
realv sine_or_cosine(realv x, bool wants_cosine)
{
    if (all(is_less(fabs(x), 65536.0)))
        return moderate_sine_or_cosine(x, wants_cosine);
    Lanes each = {x};
    NO_UNROLL for (uint i = 0u; i < LANES; i++)
        each.lanes[i] = wants_cosine ? cos(each.lanes[i]) : sin(each.lanes[i]);
    return each.vector;
}

realv sine(realv x)
{
    return sine_or_cosine(x, false);
}

realv cosine(realv x)
{
    return sine_or_cosine(x, true);
}

realv sine_of_turns(realv turns, uint quarters)
{
    realv angle = turns * 6.28318530717958647693;
    return quarters == 0u ? sin(angle) : cos(angle);
}

#endif
