/* Unsigned 64-bit arithmetic on a uint2, low word first. Shifts may be by any amount. */

uint2 wide(uint value)
{
    return make_uint2(value, 0u);
}

bool wide_equal(uint2 a, uint2 b)
{
    return a.x == b.x && a.y == b.y;
}

bool wide_less(uint2 a, uint2 b)
{
    return a.y != b.y ? a.y < b.y : a.x < b.x;
}

uint2 wide_add(uint2 a, uint2 b)
{
    return make_uint2(a.x + b.x, a.y + b.y + to_uint(a.x + b.x < a.x));
}

uint2 wide_subtract(uint2 a, uint2 b)
{
    return make_uint2(a.x - b.x, a.y - b.y - to_uint(a.x < b.x));
}

uint2 wide_shift_left(uint2 a, uint count)
{
    if (count >= 32u)
        return make_uint2(0u, count < 64u ? a.x << (count - 32u) : 0u);
    return make_uint2(a.x << count, (a.y << count) | ((a.x >> 1u) >> (31u - count)));
}

uint2 wide_shift_right(uint2 a, uint count)
{
    if (count >= 32u)
        return wide(count < 64u ? a.y >> (count - 32u) : 0u);
    return make_uint2((a.x >> count) | ((a.y << 1u) << (31u - count)), a.y >> count);
}

uint2 wide_power_of_two(uint exponent)
{
    return wide_shift_left(wide(1u), exponent);
}

/* The position of the highest one, counted from 1; 0 for 0. */
int wide_length(uint2 a)
{
#if GLSL
    return a.y != 0u ? findMSB(a.y) + 33 : findMSB(a.x) + 1;
#else
    return a.y != 0u ? 64 - clz(a.y) : 32 - clz(a.x);
#endif
}

real wide_to_real(uint2 a)
{
    return to_real(a.y) * 4294967296.0 + to_real(a.x);
}

#define load_wide(NAME, i) make_uint2(load_uint(NAME, 2u * (i)), load_uint(NAME, 2u * (i) + 1u))
#define store_wide(NAME, i, value) { store_uint(NAME, 2u * (i), (value).x); store_uint(NAME, 2u * (i) + 1u, (value).y); }
