/* How every GEMM kernel writes its results. */
@include lib/contraction.inc
@read any bias?
@write any c
@param uint bias_along_n, uint accumulate, uint c_split_stride

struct Output {
    uint c, bias;
};

Output output_of(uint batch, uint split)
{
    Output start;
    start.c = args.c_offset + offset_of(MAP_C_BATCH, batch) + split * args.c_split_stride;
    start.bias = offset_of(MAP_BIAS_BATCH, batch);
    return start;
}

/* What is the same for all vectors of results at one place along m, or along n. */
struct Run {
    uint count;
    bool adjacent;
    uint offsets[MAX_LANES];
    realv biases;
};

Run run_at(Output start, bool along_n, uint index, uint count)
{
    Run lanes;
    real biases[MAX_LANES];
    lanes.count = min(count, LANES);
    FOR_EVERY_LANE(l) {
        uint own = index + min(l, lanes.count - 1u);
        lanes.offsets[l] = start.c + offset_of(along_n ? MAP_C_N : MAP_C_M, own);
        biases[l] = 0.0;
        if (present(bias) && (args.bias_along_n != 0u) == along_n)
            biases[l] = load(bias, start.bias + offset_of(along_n ? MAP_BIAS_N : MAP_BIAS_M, own));
    }
    lanes.biases = vector_from(biases, 0u);
    /* c's maps only ever rise, so the ends tell whether the lanes are neighbours. */
    lanes.adjacent = lanes.offsets[LANES - 1u] - lanes.offsets[0] == lanes.count - 1u;
    return lanes;
}

/* `across` is the index on the other axis. */
void write_run(Output start, Run lanes, bool along_n, uint across, realv value)
{
    uint at = offset_of(along_n ? MAP_C_M : MAP_C_N, across);
    value += lanes.biases;
    if (present(bias) && (args.bias_along_n != 0u) != along_n)
        value += load(bias, start.bias + offset_of(along_n ? MAP_BIAS_M : MAP_BIAS_N, across));
    if (lanes.adjacent) {
        if (args.accumulate != 0u)
            value += loadv(c, at + lanes.offsets[0], lanes.count);
        storev(c, at + lanes.offsets[0], lanes.count, value);
        return;
    }
    UNROLL for (uint l = 0u; l < LANES; l++) {
        uint own = at + lanes.offsets[l];
        if (l < lanes.count)
            store(c, own, lane(value, l) + (args.accumulate != 0u ? load(c, own) : 0.0));
    }
}
