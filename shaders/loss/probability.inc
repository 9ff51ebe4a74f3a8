/* Keeps the cross-entropy of a probability of 0, and its gradient, finite in T. */
@include lib/math.inc

#if T_TYPE == FLOAT16
#define T_MIN_NORMAL 6.103515625e-5
#define T_MAX 65504.0
#elif T_TYPE == BFLOAT16
#define T_MIN_NORMAL REAL_MIN_NORMAL
#define T_MAX 3.38953139e38
#else
#define T_MIN_NORMAL REAL_MIN_NORMAL
#define T_MAX REAL_MAX
#endif

realv held_probability(realv p)
{
    return max_keeping_nan(p, splat(T_MIN_NORMAL));
}

/* The derivative of -factor * ln p. An infinite factor gets through: loss scaling looks for it. */
realv surprise_gradient(realv factor, realv p)
{
    realv slope = -factor / held_probability(p);
    maskv overflows = both(is_less(T_MAX, fabs(slope)), is_at_most(fabs(factor), REAL_MAX));
    return where(overflows, where(is_less(slope, 0.0), -T_MAX, T_MAX), slope);
}
