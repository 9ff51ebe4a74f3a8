/* From sums of quantised products to results; see Quantization in engines/gemm/contraction.h. */
@include lib/exact.inc
@include lib/transpose.inc
@read any a_scale?, any a_zero?, any b_scale?, any b_zero?, any bias?
@write any c
@param real c_scale, real c_zero, real lowest, real highest
@param uint scale_step, uint zero_step /* 0 if b has one for all its columns */
/* So that few kernels serve all types, bytes come as bool, with their flips, and an int32 bias as float32. */
@param uint a_flips, uint b_flips, uint bias_is_integer

#if GLSL
#define signed_to_real(words) realv(ivec4(words))
#define words_from(array) uintv(array[0], array[1], array[2], array[3])
#else
#define signed_to_real(words) to_realv(WIDE(as_int)(words))
#define words_from(array) WIDE(vload)(0, array)
#endif

#define IS_QUANTIZED (TYPE_BYTES(type_of(c)) == 1)
#define value_of_byte(byte, flips) (((byte) ^ (~(flips) & 128u)) - (~(flips) & 128u))
#define zero_of_a (present(a_zero) ? value_of_byte(load_bits(a_zero, 0u).x, args.a_flips) : 0u)
#define zero_of_b(channel) (present(b_zero) ? value_of_byte(load_bits(b_zero, (channel) * args.zero_step).x, args.b_flips) : 0u)

struct Channels {
    uint at[MAX_LANES];
};

/* What is the same for all the results of a vector of channels. */
struct Finish {
    uintv zeros, addends;
    realv scales, biases;
};

Finish finish_of(Channels channels)
{
    uint zeros[MAX_LANES], addends[MAX_LANES];
    real scales[MAX_LANES], biases[MAX_LANES];
    UNROLL for (uint l = 0u; l < LANES; l++) {
        uint at = channels.at[l];
        zeros[l] = zero_of_b(at);
        scales[l] = present(b_scale) ? load(b_scale, at * args.scale_step) : 1.0;
        addends[l] = args.bias_is_integer != 0u ? load_bits(bias, at).x : 0u;
        biases[l] = present(bias) && args.bias_is_integer == 0u ? load(bias, at) : 0.0;
    }
    Finish finish;
    finish.zeros = words_from(zeros);
    finish.addends = words_from(addends);
    finish.scales = vector_from(scales, 0u) * (present(a_scale) ? load(a_scale, 0u) : 1.0);
    finish.biases = vector_from(biases, 0u);
    if (IS_QUANTIZED) {
        finish.scales = exact_quotient(finish.scales, splat(args.c_scale));
        finish.biases = exact_quotient(finish.biases, splat(args.c_scale));
    }
    return finish;
}

/* For any c but int32. A quantised NaN is the lowest value. */
realv finished(Finish finish, uintv sums)
{
    PRECISE realv value = signed_to_real(sums + finish.addends) * finish.scales + finish.biases;
    if (IS_QUANTIZED) {
        value = rint(value) + args.c_zero;
        value = where(is_nan(value), args.lowest, where(is_less(args.highest, value), args.highest, value));
    }
    return where(is_less(value, args.lowest), args.lowest, value);
}
