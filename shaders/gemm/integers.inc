/* What the GEMMs of 8-bit integers begin with. To their fetching, an element is a word of four values of k, and
 * T is float32. The instructions take signed bytes, so an unsigned operand loses 128 by a flip of each top bit,
 * and so does its zero point. Zero points are put right at the end, from each operand's sums along k. */
@types f32
#define HAS_TABLES false
#define Sums uintv
#define NO_SUMS splat_word(0u)
@include gemm/contraction.inc
@include lib/quantize.inc
@read uint row_sums?, uint column_sums?
@param uint c_split_stride, uint depth

#define as_factors(is_a, words) ((words) ^ ((is_a) ? args.a_flips : args.b_flips))
#define outside_word(is_a) ((zero_of_a & 255u) * 0x01010101u)

struct Output {
    uint c, channel, batch;
};

Output output_of(uint batch, uint split)
{
    Output start;
    start.c = args.c_offset + offset_of(MAP_C_BATCH, batch) + split * args.c_split_stride;
    start.channel = offset_of(MAP_BIAS_BATCH, batch);
    start.batch = batch;
    return start;
}

/* These are as in gemm/contraction_output.inc, but always along n. */
struct Run {
    uint count;
    bool adjacent;
    uint offsets[MAX_LANES];
    Finish finish;
};

Run run_at(Output start, bool along_n, uint index, uint count)
{
    Run lanes;
    Channels channels;
    uint sums[MAX_LANES];
    lanes.count = min(count, LANES);
    LaneOffsets of_c = offsets_of(MAP_C_N, index, lanes.count), of_channel = offsets_of(MAP_BIAS_N, index, lanes.count);
    FOR_EVERY_LANE(l) {
        lanes.offsets[l] = start.c + of_c.at[l];
        channels.at[l] = start.channel + of_channel.at[l];
        sums[l] = present(column_sums) ? load_uint(column_sums, start.batch * args.n + index + min(l, lanes.count - 1u)) : 0u;
    }
    lanes.adjacent = lanes.offsets[LANES - 1u] - lanes.offsets[0] == lanes.count - 1u;
    lanes.finish = finish_of(channels);
    lanes.finish.zeros = present(row_sums) ? lanes.finish.zeros - (args.b_flips & 128u) : NO_SUMS;
    lanes.finish.addends += (args.depth * lanes.finish.zeros - words_from(sums)) * (zero_of_a - (args.a_flips & 128u));
    return lanes;
}

struct Line {
    uint offset, sum;
};

Line line_at(Output start, bool along_n, uint m)
{
    Line found;
    found.offset = offset_of(MAP_C_M, m);
    found.sum = present(row_sums) ? load_uint(row_sums, start.batch * args.m + m) : 0u;
    return found;
}

#define write_run(start, lanes, along_n, across, value) write_in_line(lanes, line_at(start, along_n, across), value)

void write_in_line(Run lanes, Line across, uintv sums)
{
    sums -= across.sum * lanes.finish.zeros;
    realv value = finished(lanes.finish, sums);
    if (type_of(c) != INT32 && lanes.adjacent) {
        storev(c, across.offset + lanes.offsets[0], lanes.count, value);
        return;
    }
    sums += lanes.finish.addends;
    FOR_EVERY_LANE(l) {
        uint at = across.offset + lanes.offsets[l];
        if (l < lanes.count && type_of(c) == INT32)
            store_bits(c, at, make_uint2(word_in_lane(sums, l) + (HAS_FLAG(GEMM_FLAG_ACCUMULATE) ? load_bits(c, at).x : 0u), 0u));
        else if (l < lanes.count)
            store(c, at, lane(value, l));
    }
}
