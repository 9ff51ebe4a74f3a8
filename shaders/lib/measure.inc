/* Adding results to a record of private/magnitude.h on their way to being stored as float16. */
@include lib/math.inc
@write uint records?

#if GLSL
#define word_of_real floatBitsToUint
#define real_of_word uintBitsToFloat
#else
#define word_of_real as_uint
#define real_of_word as_float
#endif

/* Every size that is normal in float16 counts as the least such. The record then soon holds that, and the
 * other invocations only read it. */
void measure(uint record, realv results, uint count)
{
#if REAL_TYPE == FLOAT32
    realv size = first_lanes(fabs(results), count, 0.0);
    if (any(either(is_nan(size), is_less(65504.0, size)))) {
        if (load_uint(records, 2u * record + 1u) == 0u)
            atomic_max_uint(records, 2u * record + 1u, 1u);
        size = splat(65504.0);
    }
    uint known = load_uint(records, 2u * record), least_normal = word_of_real(0.00006103515625);
    if (known == 0u || (known <= least_normal && any(is_less(real_of_word(known - 1u), size))))
        atomic_max_uint(records, 2u * record, min(word_of_real(max_of_lanes(size)), least_normal) + 1u);
#endif
}
