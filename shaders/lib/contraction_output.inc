/* How every GEMM kernel writes its results. */
@include lib/contraction.inc
@read any bias?
@write any c
@param uint accumulate, uint c_split_stride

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

/* `count` results that lie `stride` apart in c, and `bias_stride` apart in the bias. */
void write_run(uint at, uint stride, uint bias_at, uint bias_stride, uint count, realv value)
{
    if (present(bias))
        value += bias_stride == 0u ? splat(load(bias, bias_at)) : load_strided(bias, bias_at, bias_stride, count);
    if (args.accumulate != 0u)
        value += load_strided(c, at, stride, count);
    store_strided(c, at, stride, count, value);
}

/* The results from (m, n) on, the lanes running along n or else along m. */
void write_results(Output start, uint m, uint n, bool along_n, uint count, realv value)
{
    uint c_map = along_n ? MAP_C_N : MAP_C_M, bias_map = along_n ? MAP_BIAS_N : MAP_BIAS_M;
    uint index = along_n ? n : m;
    uint at = start.c + (along_n ? offset_of(MAP_C_M, m) : offset_of(MAP_C_N, n));
    uint bias_at = start.bias + (along_n ? offset_of(MAP_BIAS_M, m) : offset_of(MAP_BIAS_N, n));
    count = min(count, LANES);
    /* c's tables only ever rise, so their ends tell whether the lanes are neighbours. */
    bool whole = !IS_TABLED(bias_map) && (!IS_TABLED(c_map) || offset_of(c_map, index + count - 1u) - offset_of(c_map, index) == count - 1u);
    if (whole) {
        write_run(at + offset_of(c_map, index), IS_TABLED(c_map) ? 1u : args.maps[c_map], bias_at + index * args.maps[bias_map], args.maps[bias_map], count, value);
        return;
    }
    NO_UNROLL for (uint l = 0u; l < count; l++) {
        uint own = at + offset_of(c_map, index + l);
        real result = lane(value, l);
        if (present(bias))
            result += load(bias, bias_at + offset_of(bias_map, index + l));
        if (args.accumulate != 0u)
            result += load(c, own);
        store(c, own, result);
    }
}
