/* How every GEMM kernel writes its results. */
@include gemm/contraction.inc
@include lib/activation.inc
@twin elementwise/epilogue.inc
@constant ACTIVATION
@read any bias?, any residual?
@write any c
@param uint c_split_stride, real activation_a, real activation_b

/* On a CPU, all long formulas but a transformer's are left to a last kernel; see gemm_run_passes. */
#ifndef ACTIVATE
#define ACTIVATE(kind, x, a, b, c) (kind == ACTIVATION_GELU ? gelu(x) : piecewise_activation(kind, x, a, b, c))
#endif

struct Output {
    uint c, bias;
};

Output output_of(uint batch, uint split)
{
    Output start;
    start.c = offset_of(MAP_C_BATCH, batch) + (IS_PHASED ? table_quad(QUAD_OF_SIZES).w : args.c_offset + split * args.c_split_stride);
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
    LaneOffsets of_c = offsets_of(along_n ? MAP_C_N : MAP_C_M, index, lanes.count);
    FOR_EVERY_LANE(l) {
        lanes.offsets[l] = start.c + of_c.at[l];
        biases[l] = 0.0;
    }
    if (present(bias) && HAS_FLAG(GEMM_FLAG_BIAS_ALONG_N) == along_n) {
        LaneOffsets of_bias = offsets_of(along_n ? MAP_BIAS_N : MAP_BIAS_M, index, lanes.count);
        FOR_EVERY_LANE(l)
            biases[l] = load(bias, start.bias + of_bias.at[l]);
    }
    lanes.biases = vector_from(biases, 0u);
    /* c's maps only ever rise, so the ends tell whether the lanes are neighbours. */
    lanes.adjacent = lanes.offsets[LANES - 1u] - lanes.offsets[0] == lanes.count - 1u;
    return lanes;
}

/* What is the same for all results at one index on the other axis. */
struct Line {
    uint offset;
    real bias;
};

Line line_at(Output start, bool along_n, uint across)
{
    Line found;
    found.offset = offset_of(along_n ? MAP_C_M : MAP_C_N, across);
    found.bias = 0.0;
    if (present(bias) && HAS_FLAG(GEMM_FLAG_BIAS_ALONG_N) != along_n)
        found.bias = load(bias, start.bias + offset_of(along_n ? MAP_BIAS_M : MAP_BIAS_N, across));
    return found;
}

#define write_run(start, lanes, along_n, across, value) write_in_line(lanes, line_at(start, along_n, across), value)

void write_in_line(Run lanes, Line across, realv value)
{
    uint at = across.offset;
    value += lanes.biases + across.bias;
    bool adds = HAS_FLAG(GEMM_FLAG_ACCUMULATE) || present(residual);
    if (adds && lanes.adjacent) {
        value += present(residual) ? loadv(residual, at + lanes.offsets[0], lanes.count) : loadv(c, at + lanes.offsets[0], lanes.count);
    } else if (adds) {
        real old[MAX_LANES];
        FOR_EVERY_LANE(l)
            old[l] = present(residual) ? load(residual, at + lanes.offsets[l]) : load(c, at + lanes.offsets[l]);
        value += vector_from(old, 0u);
    }
    /* Only hard swish has a third coefficient, and it is half the first. */
    value = ACTIVATE(ACTIVATION, value, args.activation_a, args.activation_b, args.activation_a / 2.0);
#ifdef HAS_CHAIN
    ChainPlaces places;
    places.first = at + lanes.offsets[0];
    places.count = lanes.count;
    places.adjacent = lanes.adjacent;
    FOR_EVERY_LANE(l)
        places.at[l] = at + lanes.offsets[l];
    value = chained(value, places);
#endif
    if (lanes.adjacent) {
        storev(c, at + lanes.offsets[0], lanes.count, value);
        return;
    }
    /* Spare lanes have the last one's place, so a GPU needs no branches if it writes them first. */
    FOR_EVERY_LANE(from_end) {
        uint l = LANES - 1u - from_end;
        if (l < lanes.count || CPU_SHAPE == 0u)
            store(c, at + lanes.offsets[l], lane(value, l));
    }
}
