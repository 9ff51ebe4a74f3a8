/* Elements of any type as unsigned keys in the order of their values, with the two zeros equal and
 * every NaN on top. x comes as the unsigned type of its size; see engines/elementwise/keys.h. */
@include lib/wide.inc
@read any x
/* infinity_bits is the high word of infinity with its sign bit on top, or 0 for an integer. */
@param uint infinity_bits, uint sign_bit

uint2 key_of(uint i)
{
    uint2 bits = wide_shift_left(load_bits(x, i), to_uint(64 - 8 * TYPE_BYTES(type_of(x))));
    if (args.infinity_bits == 0u)
        return make_uint2(bits.x, bits.y ^ args.sign_bit);
    uint2 size = make_uint2(bits.x, bits.y & 0x7fffffffu), zero = make_uint2(0u, 0x80000000u);
    uint2 key = to_int(bits.y) < 0 ? wide_subtract(zero, size) : wide_add(zero, size);
    return wide_less(make_uint2(0u, args.infinity_bits), size) ? make_uint2(0xffffffffu, 0xffffffffu) : key;
}
