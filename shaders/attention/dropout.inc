/* Which of attention's weights are dropped: a hash of the seed, the line and the key, so that every kernel of both
 * directions finds the same, whichever way its lanes run. Philox would cost more than the weight's products. */
@include lib/words.inc
@read uint seed?
@param real kept_share
@constant DROPOUT

#define DROPS (DROPOUT != 0u)

/* MurmurHash3's finalizer. */
#define SCRAMBLE(word) \
    word = (word ^ (word >> 16u)) * 0x85ebca6bu; \
    word = (word ^ (word >> 13u)) * 0xc2b2ae35u; \
    word ^= word >> 16u;

/* 1 for a weight that is kept, and 0 for one that is dropped. */
realv kept(uintv lines, uintv keys)
{
    uint first = load_uint(seed, 0u) + 0x9e3779b9u, second = load_uint(seed, 1u);
    SCRAMBLE(first)
    second ^= first;
    SCRAMBLE(second)
    first += second;
    uintv word = lines ^ first;
    SCRAMBLE(word)
    word = (word + keys * 0x9e3779b9u) ^ second;
    SCRAMBLE(word)
    return where(is_less(words_to_real(word >> 8u), args.kept_share * 16777216.0), 1.0, 0.0);
}

#if GLSL
#define lines_from(array, at) uintv(array[at], array[(at) + 1u], array[(at) + 2u], array[(at) + 3u])
#else
#define lines_from(array, at) WIDE(vload)(0, (array) + (at))
#endif

#define kept_from(line, first_key) kept(splat_word(line), word_lane_numbers + (first_key))

/* What makes up for the dropped ones. */
real kept_scale()
{
    return args.kept_share > 0.0 ? 1.0 / args.kept_share : 0.0;
}
