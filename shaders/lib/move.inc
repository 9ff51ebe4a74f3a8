/* Moving elements bit for bit. The host passes both buffers as one unsigned type; see core/exec/move.h. */
@read any source
@write any target

#define ELEMENT_BYTES TYPE_BYTES(type_of(target))

/* As many of `count` elements as a vector has lanes. */
void move_lanes(uint to, uint to_stride, uint from, uint from_stride, uint count)
{
#if GLSL
    bool is_pack = from_stride == 1u && count >= 4u && from % 4u == 0u;
    Bits bits = is_pack ? source_pack_bits(from / 4u) : source_strided_bits(from, from_stride, count);
    if (ELEMENT_BYTES < 4) { /* a real holds these exactly */
        store_strided(target, to, to_stride, count, realv(bits.low));
    } else if (ELEMENT_BYTES == 4 && to_stride == 1u && count >= 4u && to % 4u == 0u) {
        target_quads[to / 4u] = bits.low;
    } else {
        UNROLL for (uint l = 0u; l < 4u; l++)
            if (l < count)
                store_bits(target, to + l * to_stride, make_uint2(bits.low[l], bits.high[l]));
    }
#else
    global uchar *out = ELEMENT(target, to), *in = ELEMENT(source, from);
    if (to_stride != 1u || from_stride != 1u || !IS_WHOLE_PACK(to, count) || !IS_WHOLE_PACK(from, count)) {
        FOR_EACH_LANE(l, count)
            store_bits(target, to + l * to_stride, load_bits(source, from + l * from_stride));
    } else if (ELEMENT_BYTES == 1) {
        AS(uchar_pack, out) = AS(uchar_pack, in);
    } else if (ELEMENT_BYTES == 2) {
        AS(ushort_pack, out) = AS(ushort_pack, in);
    } else {
        UNROLL for (uint part = 0u; part < ELEMENT_BYTES / 4; part++)
            AS(uint_pack, out + 4u * LANES * part) = AS(uint_pack, in + 4u * LANES * part);
    }
#endif
}
