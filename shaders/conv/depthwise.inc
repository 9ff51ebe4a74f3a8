/* What the depthwise kernels share. Arrays of two are for y and x. Before the image, positions wrap
 * round to large numbers. The gradient of a strided convolution is an unstrided one, of an image whose
 * positions are `spread` apart. */
@types f32 f64
@define DEPTHWISE_RUN 7u /* results that an invocation takes along an axis; on a GPU, RUN may be less */
@define DEPTHWISE_MAX_TAPS 1024u
@read any image
@param Divisor stride[2], Divisor spread[2]
@param uint image_size[2], uint taps[2], uint dilation[2], uint padding[2], uint is_reversed

uint reached_from(uint axis, uint position, uint tap)
{
    return position * args.stride[axis].value + tap * args.dilation[axis] - args.padding[axis];
}

uint tap_number(uint tap_y, uint tap_x)
{
    uint number = tap_y * args.taps[1] + tap_x;
    return args.is_reversed != 0u ? args.taps[0] * args.taps[1] - 1u - number : number;
}

/* Runs the statement with each of a run's sums in turn as `sum`. It compiles to one copy of the
 * statement, and the sums stay in registers by moving up. */
#define FOR_EACH_SUM(sums, i, is_needed, STATEMENT) \
    NO_UNROLL for (uint i = 0u; i < RUN && (is_needed); i++) { \
        realv sum = sums[0]; \
        STATEMENT; \
        UNROLL for (uint later = 1u; later < RUN; later++) \
            sums[later - 1u] = sums[later]; \
    }

/* The common windows have RUN_TAPS neighbours along the run, RUN_STRIDE apart; for others that is 0.
 * Each `place` under the run is then loaded once, and serves every `tap` that reaches it. */
#define MAX_RUN_TAPS 7u
#define SLIDE_ALONG_RUN(sums, WEIGHT, IS_INSIDE, VALUE) \
    if (RUN_TAPS != 0u) { \
        realv run_weights[MAX_RUN_TAPS]; \
        UNROLL for (uint tap = 0u; tap < RUN_TAPS; tap++) \
            run_weights[tap] = WEIGHT; \
        UNROLL for (uint place = 0u; place < (RUN - 1u) * RUN_STRIDE + RUN_TAPS; place++) { \
            if (IS_INSIDE) { \
                realv value = VALUE; \
                UNROLL for (uint i = 0u; i < RUN; i++) \
                    if (place - i * RUN_STRIDE < RUN_TAPS) \
                        sums[i] += run_weights[place - i * RUN_STRIDE] * value; \
            } \
        } \
    }
