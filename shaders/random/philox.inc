/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), one block in each lane.
 *
 * Element i of a stream is word i % 4 of the block whose counter is (i / 4, stream, 0, 0) and whose
 * key is the seed, so it depends on neither the device nor LANES. */
@include lib/words.inc
@enum RandomStream STREAM_DROPOUT STREAM_FILL STREAM_FILL_LOW_BITS
/* A replay has its own seed in `seeds`. */
@read uint seeds?
@param uint seed[2], uint seed_at

struct Blocks {
    uintv word[4];
};

/* Blocks first_block to first_block + LANES - 1. */
Blocks philox(uint first_block, uint stream)
{
    uintv a = word_lane_numbers + first_block, b = splat_word(stream), c = splat_word(0u), d = c;
    uint low = present(seeds) ? load_uint(seeds, args.seed_at) : args.seed[0];
    uint high = present(seeds) ? load_uint(seeds, args.seed_at + 1u) : args.seed[1];
    UNROLL for (uint turn = 0u; turn < 10u; turn++) {
        uintv next_a = multiply_high(c, splat_word(0xcd9e8d57u)) ^ b ^ (low + turn * 0x9e3779b9u);
        uintv next_c = multiply_high(a, splat_word(0xd2511f53u)) ^ d ^ (high + turn * 0xbb67ae85u);
        b = c * 0xcd9e8d57u;
        d = a * 0xd2511f53u;
        a = next_a;
        c = next_c;
    }
    Blocks blocks;
    blocks.word[0] = a;
    blocks.word[1] = b;
    blocks.word[2] = c;
    blocks.word[3] = d;
    return blocks;
}
