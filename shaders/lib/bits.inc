/* Bits: a vector of elements of any size, as their low words and their high words, with zeros above
 * a narrow element. load_bitsv and stream_bitsv are loadv and streamv for it, and repeat_bits fills
 * it with one element. The host passes such buffers as unsigned types; see core/exec/move.h.
 *
 * A word mask has all ones in the lanes where something holds, and zeros in the others. */
@include lib/words.inc

#if GLSL

#define make_bits Bits
#define words_less(a, b) (0u - uvec4(lessThan(a, b)))
#define words_equal(a, b) (0u - uvec4(equal(a, b)))
#define any_word(mask) any(bvec4(mask))
#define words_from(array) uvec4(array[0], array[1], array[2], array[3])

#define load_strided_bits(NAME, i, stride, count) ((stride) == 1u && (count) >= 4u && (i) % 4u == 0u ? NAME##_pack_bits((i) / 4u) : NAME##_strided_bits(i, stride, count))

/* A real holds a narrow element exactly. */
#define stream_bitsv(NAME, i, count, bits) \
    if (TYPE_BYTES(NAME##_type) < 4) { \
        storev(NAME, i, count, realv(bits.low & 0xffffu)); \
    } else if ((count) < 4u || (i) % 4u != 0u) { \
        UNROLL for (uint l = 0u; l < 4u; l++) \
            if (l < (count)) \
                store_bits(NAME, (i) + l, uvec2(bits.low[l], bits.high[l])); \
    } else if (TYPE_BYTES(NAME##_type) == 4) { \
        NAME##_quads[(i) / 4u] = bits.low; \
    } else { \
        NAME##_quads[(i) / 2u] = uvec4(bits.low.x, bits.high.x, bits.low.y, bits.high.y); \
        NAME##_quads[(i) / 2u + 1u] = uvec4(bits.low.z, bits.high.z, bits.low.w, bits.high.w); \
    }

#else

struct Bits {
    uintv low, high;
};

Bits make_bits(uintv low, uintv high)
{
    Bits bits = {low, high};
    return bits;
}

#define words_less(a, b) WIDE(as_uint)((a) < (b))
#define words_equal(a, b) WIDE(as_uint)((a) == (b))
#define any_word(mask) any(WIDE(as_int)(mask))
#define words_from(array) vector_from(array, 0)

typedef union {
    uintv vector;
    uint lanes[LANE_COUNT];
} WordLanes;

Bits read_bits(global uchar *at, uint bytes, int stride, uint count, bool whole)
{
    WordLanes low = {splat_word(0u)}, high = {splat_word(0u)};
    if (whole && bytes == 8u) {
        uintv first = AS(uint_pack, at), second = AS(uint_pack, at + 4u * LANES);
        return make_bits((uintv)(first.even, second.even), (uintv)(first.odd, second.odd));
    }
    if (whole && bytes == 4u)
        return make_bits(AS(uint_pack, at), high.vector);
    if (whole)
        return make_bits(bytes == 2u ? WIDE(convert_uint)(AS(ushort_pack, at)) : WIDE(convert_uint)(AS(uchar_pack, at)), high.vector);
#if HAS_MASKED_FLOATS
    if (bytes == 4u && stride == 1)
        return make_bits(WIDE(as_uint)(load_masked(at, count)), high.vector);
#endif
    FOR_EACH_LANE(l, count) {
        global uchar *own = at + (ptrdiff_t)stride * (ptrdiff_t)(l * bytes);
        low.lanes[l] = bytes >= 4u ? AS(uint, own) : bytes == 2u ? AS(ushort, own) : *own;
        if (bytes == 8u)
            high.lanes[l] = AS(uint, own + 4);
    }
    return make_bits(low.vector, high.vector);
}

void write_bits(global uchar *at, uint bytes, uint count, bool whole, Bits bits)
{
#if CPU_SHAPE && defined(__clang__) && defined(__x86_64__)
    if (whole && bytes == 4u && args.launch_flags >> 31 != 0u && (size_t)at % sizeof(uintv) == 0u) {
        __builtin_nontemporal_store(bits.low, (global uintv *)at);
        return;
    }
#endif
    if (whole && bytes == 8u) {
        uintv first = bits.low, second = bits.high;
        first.even = bits.low.lo;
        first.odd = bits.high.lo;
        second.even = bits.low.hi;
        second.odd = bits.high.hi;
        AS(uint_pack, at) = first;
        AS(uint_pack, at + 4u * LANES) = second;
    } else if (whole && bytes == 4u) {
        AS(uint_pack, at) = bits.low;
    } else if (whole && bytes == 2u) {
        AS(ushort_pack, at) = WIDE(convert_ushort)(bits.low);
    } else if (whole) {
        AS(uchar_pack, at) = WIDE(convert_uchar)(bits.low);
#if HAS_MASKED_FLOATS
    } else if (bytes == 4u) {
        store_masked(at, count, WIDE(as_float)(bits.low));
#endif
    } else {
        WordLanes low = {bits.low}, high = {bits.high};
        FOR_EACH_LANE(l, count) {
            global uchar *own = at + l * bytes;
            if (bytes == 8u)
                AS(uint2, own) = make_uint2(low.lanes[l], high.lanes[l]);
            else if (bytes == 4u)
                AS(uint, own) = low.lanes[l];
            else if (bytes == 2u)
                AS(ushort, own) = low.lanes[l];
            else
                *own = low.lanes[l];
        }
    }
}

#define load_strided_bits(NAME, i, stride, count) read_bits(ELEMENT(NAME, i), TYPE_BYTES(NAME##_type), as_int(stride), count, (stride) == 1u && IS_WHOLE_PACK(i, count))
#define stream_bitsv(NAME, i, count, bits) write_bits(ELEMENT(NAME, i), TYPE_BYTES(NAME##_type), count, IS_WHOLE_PACK(i, count), bits)

#endif

Bits repeat_bits(uint2 element)
{
    return make_bits(splat_word(element.x), splat_word(element.y));
}

#define load_bitsv(NAME, i, count) load_strided_bits(NAME, i, 1u, count)
#define walk_load_bits(x, here, operand) (args.walk_stride[operand] == 0u ? repeat_bits(load_bits(x, here.at[operand])) : load_strided_bits(x, here.at[operand], args.walk_stride[operand], here.count))

Bits choose_bits(uintv mask, Bits a, Bits b)
{
    return make_bits((a.low & mask) | (b.low & ~mask), (a.high & mask) | (b.high & ~mask));
}
