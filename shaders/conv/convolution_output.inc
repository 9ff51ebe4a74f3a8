/* What follows the sums in the convolutions that are no GEMM. */
@include lib/activation.inc
@twin elementwise/epilogue.inc
@read any bias?, any residual?
@write any result
@constant ACTIVATION
@param real activation_a, real activation_b
@param uint clips /* ReLU and clipping are so common that they share the plain kernel */

#ifndef HAS_CHAIN
#define HAS_CHAIN 0
#define chained_at(value, at, count) (value)
#endif

realv bias_of(uint channel, uint count)
{
    return present(bias) ? loadv(bias, channel, count) : splat(0.0);
}

/* Only hard swish has a third coefficient, and it is half the first. */
realv activated(realv value)
{
    if (args.clips != 0u)
        return clip_keeping_nan(value, args.activation_a, args.activation_b);
    return piecewise_activation(ACTIVATION, value, args.activation_a, args.activation_b, args.activation_a / 2.0);
}

void write_result(uint at, uint count, realv value)
{
    if (present(residual))
        value += loadv(residual, at, count);
    storev(result, at, count, chained_at(activated(value), at, count));
}
