/* The kernel language in GLSL; cl_kernels/prelude.cl is its twin, and docs/kernels.md its manual.
 * shadergen defines the element types, T_TYPE and STORAGE16 before it. */
#extension GL_EXT_control_flow_attributes : require
#if STORAGE16
#extension GL_EXT_shader_16bit_storage : require
#endif

#define GLSL 1

#define UINT_TYPE UINT32

layout(local_size_x_id = 0) in;
#define GROUP_SIZE gl_WorkGroupSize.x
layout(constant_id = 1) const uint TEAM = 1u;
layout(constant_id = 2) const uint CPU_SHAPE = 0u;
#define LANES 4u

#if T_TYPE == FLOAT64
#define REAL_TYPE FLOAT64
#define real double
#define realv dvec4
#define REAL_INFINITY packDouble2x32(uvec2(0u, 0x7ff00000u))
#define REAL_NAN packDouble2x32(uvec2(0u, 0x7ff80000u))
#else
#define REAL_TYPE FLOAT32
#define real float
#define realv vec4
#define REAL_INFINITY uintBitsToFloat(0x7f800000u)
#define REAL_NAN uintBitsToFloat(0x7fc00000u)
#endif
#define maskv bvec4
#define uint2 uvec2
#define uint4 uvec4
#define make_uint2 uvec2
#define make_uint4 uvec4
#define to_real(x) real(x)
#define to_uint(x) uint(x)
#define to_int(x) int(x)
#define UNROLL [[unroll]]
#define NO_UNROLL [[dont_unroll]]
#define PRECISE precise

uint mul_hi(uint a, uint b)
{
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

/* Where the work is */

#define local_id gl_LocalInvocationID.x
#define team_rank (local_id % TEAM)
#define first_grid_row (args.launch_flags >> 15 & 0xffffu) /* see core/exec/launch.c */
#define group_id ((first_grid_row + gl_WorkGroupID.y) * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define own_item (group_id * (GROUP_SIZE / TEAM) + local_id / TEAM)
#define team_is_live (own_item < args.item_count)
#define group_barrier() barrier()
#define rejoin()
/* A spare team repeats the last item, as its group's barriers wait for it. */
#define RUN_ITEMS if (team_is_live || (TEAM > 1u && TEAM < GROUP_SIZE)) run(min(own_item, args.item_count - 1u));

struct Divisor {
    uint value;
    uint multiplier;
};

uint divide(uint dividend, Divisor divisor)
{
    return (mul_hi(dividend, divisor.multiplier) + dividend) >> (findMSB(divisor.value - 1u) + 1);
}

/* Vectors */

#define splat(x) realv(x)
#define lane(v, index) (v)[index]
#define first_lane(v) (v).x
#define lane_numbers realv(0, 1, 2, 3)
#define even_lanes(a, b) realv((a).xz, (b).xz)
#define odd_lanes(a, b) realv((a).yw, (b).yw)
#define vector_from(array, start) realv(array[start], array[(start) + 1], array[(start) + 2], array[(start) + 3])
#define is_less(a, b) lessThan(realv(a), realv(b))
#define is_at_most(a, b) lessThanEqual(realv(a), realv(b))
#define is_equal(a, b) equal(realv(a), realv(b))
#define both(a, b) bvec4(uvec4(a) & uvec4(b))
#define either(a, b) bvec4(uvec4(a) | uvec4(b))
#define where(mask, a, b) mix(realv(b), realv(a), mask)
#define fabs abs
/* For hot loops: while it preserves NaN, Mesa does not fuse a * b + c for Adreno and Mali. */
#define multiply_add(a, b, c) fma(realv(a), realv(b), c)
#if REAL_TYPE == FLOAT64
/* Mesa's roundEven of a double adds and subtracts 2^52, which its compiler can fold away. */
dvec4 rint(dvec4 x)
{
    dvec4 below = floor(x), rest = x - below;
    bvec4 is_odd = notEqual(2.0lf * floor(0.5lf * below), below);
    bvec4 up = either(greaterThan(rest, dvec4(0.5lf)), both(equal(rest, dvec4(0.5lf)), is_odd));
    return mix(below, ceil(x), up);
}

double rint(double x)
{
    return rint(dvec4(x)).x;
}

#define is_nan(v) isnan(realv(v))
#else
#define rint roundEven
/* By its bits: a driver may assume that arithmetic never sees a NaN. */
#define is_nan(v) greaterThan(floatBitsToUint(realv(v)) & 0x7fffffffu, uvec4(0x7f800000u))
#endif

/* Element formats. Four elements' bits are their low words and their high words. */

struct Bits {
    uvec4 low, high;
};

/* packHalf2x16 may round towards zero, so round to nearest even by hand. */
uvec4 half_bits(vec4 value)
{
    uvec4 bits = floatBitsToUint(value);
    uvec4 magnitude = bits & 0x7fffffffu;
    uvec4 normal = min((magnitude - 0x38000000u + 0xfffu + ((magnitude >> 13) & 1u)) >> 13, 0x7c00u);
    uvec4 subnormal = uvec4(roundEven(uintBitsToFloat(min(magnitude, 0x38800000u)) * 16777216.0));
    uvec4 result = mix(normal, subnormal, lessThan(magnitude, uvec4(0x38800000u)));
    return mix(result, uvec4(0x7e00u), greaterThan(magnitude, uvec4(0x7f800000u))) | ((bits >> 16) & 0x8000u);
}

uvec4 bfloat_bits(vec4 value)
{
    uvec4 bits = floatBitsToUint(value);
    uvec4 rounded = (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
    return mix(rounded, uvec4(0x7fc0u), greaterThan(bits & 0x7fffffffu, uvec4(0x7f800000u)));
}

ivec4 sign_extend(uvec4 low, uint type)
{
    int unused = type == INT8 ? 24 : type == INT16 ? 16 : 0;
    return ivec4(low << unused) >> unused;
}

realv decode(Bits bits, uint type)
{
    uvec4 low = bits.low, high = bits.high;
    if (type == FLOAT32)
        return realv(uintBitsToFloat(low));
    if (type == FLOAT16)
        return realv(unpackHalf2x16(low.x).x, unpackHalf2x16(low.y).x, unpackHalf2x16(low.z).x, unpackHalf2x16(low.w).x);
    if (type == BFLOAT16)
        return realv(uintBitsToFloat(low << 16));
#if REAL_TYPE == FLOAT64
    if (type == FLOAT64)
        return realv(packDouble2x32(uvec2(low.x, high.x)), packDouble2x32(uvec2(low.y, high.y)), packDouble2x32(uvec2(low.z, high.z)), packDouble2x32(uvec2(low.w, high.w)));
#endif
    if (type == INT64) /* the low word is taken as signed, so that small negatives do not cancel */
        return (realv(ivec4(high)) + realv(low >> 31)) * 4294967296.0 + realv(ivec4(low));
    if (type == UINT64)
        return realv(high) * 4294967296.0 + realv(low);
    return TYPE_IS_SIGNED_INTEGER(type) ? realv(sign_extend(low, type)) : realv(low);
}

Bits encode(realv value, uint type)
{
    if (type == FLOAT32)
        return Bits(floatBitsToUint(vec4(value)), uvec4(0u));
    if (type == FLOAT16)
        return Bits(half_bits(vec4(value)), uvec4(0u));
    if (type == BFLOAT16)
        return Bits(bfloat_bits(vec4(value)), uvec4(0u));
#if REAL_TYPE == FLOAT64
    if (type == FLOAT64) {
        uvec4 first = uvec4(unpackDouble2x32(value.x), unpackDouble2x32(value.y));
        uvec4 second = uvec4(unpackDouble2x32(value.z), unpackDouble2x32(value.w));
        return Bits(uvec4(first.xz, second.xz), uvec4(first.yw, second.yw));
    }
#endif
    return Bits(uvec4(ivec4(value)), uvec4(ivec4(value) >> 31));
}

uvec2 widen_integer(uvec2 bits, uint type)
{
    int low = sign_extend(uvec4(bits.x), type).x;
    return TYPE_IS_SIGNED_INTEGER(type) && type != INT64 ? uvec2(low, low >> 31) : bits;
}

int saturate_integer(uvec2 bits, uint type)
{
    bool negative = type != UINT64 && int(bits.y) < 0;
    bool fits = bits.y == (negative ? 0xffffffffu : 0u) && (int(bits.x) < 0) == negative;
    return fits ? int(bits.x) : negative ? -2147483647 - 1 : 2147483647;
}

/* Buffers. Each is seen as words, pairs and quads; a constant type picks one at compile time. */

#define LOADS(slot, access, NAME) \
    layout(binding = slot, std430) access buffer NAME##_Words { uint NAME##_words[]; }; \
    layout(binding = slot, std430) access buffer NAME##_Pairs { uvec2 NAME##_pairs[]; }; \
    layout(binding = slot, std430) access buffer NAME##_Quads { uvec4 NAME##_quads[]; }; \
    uvec2 NAME##_load_bits(uint i) \
    { \
        if (TYPE_BYTES(NAME##_type) == 8) \
            return NAME##_pairs[i]; \
        if (TYPE_BYTES(NAME##_type) == 4) \
            return uvec2(NAME##_words[i], 0u); \
        if (TYPE_BYTES(NAME##_type) == 2) \
            return uvec2((NAME##_words[i / 2u] >> (i % 2u * 16u)) & 0xffffu, 0u); \
        return uvec2((NAME##_words[i / 4u] >> (i % 4u * 8u)) & 0xffu, 0u); \
    } \
    real NAME##_load(uint i) \
    { \
        uvec2 bits = NAME##_load_bits(i); \
        return decode(Bits(bits.xxxx, bits.yyyy), NAME##_type).x; \
    } \
    Bits NAME##_pack_bits(uint pack) \
    { \
        if (TYPE_BYTES(NAME##_type) == 8) { \
            uvec4 first = NAME##_quads[2u * pack], second = NAME##_quads[2u * pack + 1u]; \
            return Bits(uvec4(first.xz, second.xz), uvec4(first.yw, second.yw)); \
        } \
        if (TYPE_BYTES(NAME##_type) == 4) \
            return Bits(NAME##_quads[pack], uvec4(0u)); \
        if (TYPE_BYTES(NAME##_type) == 2) \
            return Bits((NAME##_pairs[pack].xxyy >> uvec4(0, 16, 0, 16)) & 0xffffu, uvec4(0u)); \
        return Bits((uvec4(NAME##_words[pack]) >> uvec4(0, 8, 16, 24)) & 0xffu, uvec4(0u)); \
    } \
    Bits NAME##_strided_bits(uint i, uint stride, uint count) \
    { \
        uvec4 at = i + stride * min(uvec4(0, 1, 2, 3), count - 1u); \
        uvec4 first = uvec4(NAME##_load_bits(at.x), NAME##_load_bits(at.y)); \
        uvec4 second = uvec4(NAME##_load_bits(at.z), NAME##_load_bits(at.w)); \
        uvec4 keep = mix(uvec4(0u), uvec4(~0u), lessThan(uvec4(0, 1, 2, 3), uvec4(count))); \
        return Bits(uvec4(first.xz, second.xz) & keep, uvec4(first.yw, second.yw) & keep); \
    } \
    realv NAME##_load_strided(uint i, uint stride, uint count) \
    { \
        bool whole = stride == 1u && count >= 4u && i % 4u == 0u; \
        return decode(whole ? NAME##_pack_bits(i / 4u) : NAME##_strided_bits(i, stride, count), NAME##_type); \
    }

/* Neighbours in a word belong to other invocations; integer atomics leave them alone. */
#define STORE_IN_WORD(word, shift, mask, bits) \
    atomicAnd(word, ~((mask) << (shift))); \
    atomicOr(word, ((bits) & (mask)) << (shift));

#if STORAGE16
#define HALVES(slot, NAME) layout(binding = slot, std430) buffer NAME##_Halves { uint16_t NAME##_halves[]; };
#define STORE_HALF(NAME, i, bits) NAME##_halves[i] = uint16_t(bits);
#else
#define HALVES(slot, NAME)
#define STORE_HALF(NAME, i, bits) STORE_IN_WORD(NAME##_words[i / 2u], i % 2u * 16u, 0xffffu, bits)
#endif

#define READ_BUFFER(slot, NAME) LOADS(slot, readonly, NAME)
#define WRITABLE
#define WRITTEN_BUFFER(slot, NAME) \
    LOADS(slot, WRITABLE, NAME) \
    HALVES(slot, NAME) \
    void NAME##_store_bits(uint i, uvec2 bits) \
    { \
        if (TYPE_BYTES(NAME##_type) == 8) { \
            NAME##_pairs[i] = bits; \
        } else if (TYPE_BYTES(NAME##_type) == 4) { \
            NAME##_words[i] = bits.x; \
        } else if (TYPE_BYTES(NAME##_type) == 2) { \
            STORE_HALF(NAME, i, bits.x) \
        } else { \
            STORE_IN_WORD(NAME##_words[i / 4u], i % 4u * 8u, 0xffu, bits.x) \
        } \
    } \
    void NAME##_store(uint i, real value) \
    { \
        Bits bits = encode(realv(value), NAME##_type); \
        NAME##_store_bits(i, uvec2(bits.low.x, bits.high.x)); \
    } \
    void NAME##_store_strided(uint i, uint stride, uint count, realv value) \
    { \
        Bits bits = encode(value, NAME##_type); \
        uvec4 low = bits.low, high = bits.high; \
        if (stride != 1u || count < 4u || i % 4u != 0u) { \
            NAME##_store_bits(i, uvec2(low.x, high.x)); \
            if (count > 1u) \
                NAME##_store_bits(i + stride, uvec2(low.y, high.y)); \
            if (count > 2u) \
                NAME##_store_bits(i + 2u * stride, uvec2(low.z, high.z)); \
            if (count > 3u) \
                NAME##_store_bits(i + 3u * stride, uvec2(low.w, high.w)); \
        } else if (TYPE_BYTES(NAME##_type) == 8) { \
            NAME##_quads[i / 2u] = uvec4(low.x, high.x, low.y, high.y); \
            NAME##_quads[i / 2u + 1u] = uvec4(low.z, high.z, low.w, high.w); \
        } else if (TYPE_BYTES(NAME##_type) == 4) { \
            NAME##_quads[i / 4u] = low; \
        } else if (TYPE_BYTES(NAME##_type) == 2) { \
            NAME##_pairs[i / 4u] = (low.xz & 0xffffu) | (low.yw << 16); \
        } else { \
            low = (low & 0xffu) << uvec4(0, 8, 16, 24); \
            NAME##_words[i / 4u] = low.x | low.y | low.z | low.w; \
        } \
    }

#define present(NAME) ((args.launch_flags & NAME##_bit) != 0u)
#define type_of(NAME) NAME##_type
#define load(NAME, i) NAME##_load(i)
#define load_at(NAME, base, offset) NAME##_load((base) + (offset))
#define load_pack(NAME, pack) decode(NAME##_pack_bits(pack), NAME##_type)
#define load_pack_at(NAME, base, offset) load_pack(NAME, (base) + (offset))
#define load_strided(NAME, i, stride, count) NAME##_load_strided(i, stride, count)
#define loadv(NAME, i, count) NAME##_load_strided(i, 1u, count)
#define load_bits(NAME, i) NAME##_load_bits(i)
#define load_integer(NAME, i) widen_integer(NAME##_load_bits(i), NAME##_type)
#define load_int(NAME, i) saturate_integer(load_integer(NAME, i), NAME##_type)
#define load_uint(NAME, i) NAME##_words[i]
#define load_uint4(NAME, quad) NAME##_quads[quad]
#define store(NAME, i, value) NAME##_store(i, value)
#define store_strided(NAME, i, stride, count, value) NAME##_store_strided(i, stride, count, value)
#define storev(NAME, i, count, value) NAME##_store_strided(i, 1u, count, value)
#define store_bits(NAME, i, bits) NAME##_store_bits(i, bits)
#define store_int(NAME, i, value) NAME##_store_bits(i, uvec2(int(value), int(value) >> 31))
#define store_uint(NAME, i, value) NAME##_words[i] = (value)
#define atomic_add_uint(NAME, i, value) atomicAdd(NAME##_words[i], value)
#define atomic_min_uint(NAME, i, value) atomicMin(NAME##_words[i], value)
#define atomic_max_uint(NAME, i, value) atomicMax(NAME##_words[i], value)
#define atomic_swap_if_uint(NAME, i, expected, value) atomicCompSwap(NAME##_words[i], expected, value)
#define prefetch_element(NAME, i)
