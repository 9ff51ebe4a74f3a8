/* uintv: LANES 32-bit words, with the operators of uint. */

#if GLSL

#define uintv uvec4
#define splat_word(x) uvec4(x)
#define word_lane_numbers uvec4(0u, 1u, 2u, 3u)
#define words_to_real(v) realv(v)
#define store_word_pack(NAME, pack, value) NAME##_quads[pack] = (value)
#define word_in_lane(v, index) (v)[index]

uintv multiply_high(uintv a, uintv b)
{
    uintv high, low;
    umulExtended(a, b, high, low);
    return high;
}

#else

#define uintv WIDE(uint)
#define splat_word(x) ((uintv)(x))
#define word_lane_numbers WIDE(convert_uint)(lane_numbers)
#define words_to_real(v) to_realv(v)
#define store_word_pack(NAME, pack, value) AS(uint_pack, ELEMENT(NAME, (size_t)(pack) * LANES)) = (value)

uint word_in_lane(uintv v, uint index)
{
    union {
        uintv vector;
        uint lanes[LANE_COUNT];
    } all = {v};
    return all.lanes[index];
}

uintv multiply_high(uintv a, uintv b)
{
#if CPU_SHAPE && defined(__clang__) && !defined(__EMBEDDED_PROFILE__)
    return __builtin_convertvector((__builtin_convertvector(a, WIDE(ulong)) * __builtin_convertvector(b, WIDE(ulong))) >> 32, uintv);
#else
    return mul_hi(a, b);
#endif
}

#endif
