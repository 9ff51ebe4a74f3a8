/* Packed weights; see engines/quantized/packed.h. A signed value gains the middle of its range by a flip of its
 * top bit, and so does its zero point. BITS is 0 for floating weights, which are then in `floats`. */
@types f32 f16 bf16
@include lib/transpose.inc
@include lib/words.inc
@constant BITS
@read uint weights?, any scales?, any zeros?
@param Divisor block, uint row_bytes, uint flips
@param uint row_scales, uint scale_step, uint row_zero_bytes /* all 0 if there is one scale for all */

#define FIELD_MASK ((1u << BITS) - 1u)
#define MIDDLE to_real((1u << BITS) / 2u)
#define scale_index(row, block_number) ((row) * args.row_scales + (block_number) * args.scale_step)

#if GLSL
#define reals_of_words uintBitsToFloat
#else
#define reals_of_words WIDE(as_float)
#endif

real zero_of(uint row, uint block_number)
{
    if (!present(zeros))
        return MIDDLE;
    if (TYPE_BYTES(type_of(zeros)) > 1)
        return load(zeros, scale_index(row, block_number)) + (args.flips != 0u ? MIDDLE : 0.0);
    uint bit = block_number * args.scale_step * BITS;
    return to_real((load_bits(zeros, row * args.row_zero_bytes + bit / 8u).x ^ args.flips) >> bit % 8u & FIELD_MASK);
}
