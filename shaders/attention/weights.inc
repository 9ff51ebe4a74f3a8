/* The arithmetic of attention's weights, in both directions. */
@include lib/math.inc

/* Only a GPU needs these arrays in registers, and a CPU's OpenCL takes seconds to unroll their loops. */
#if !GLSL && (defined(__x86_64__) || defined(__aarch64__))
#define GPU_UNROLL NO_UNROLL
#else
#define GPU_UNROLL UNROLL
#endif

/* For an index that is no constant, with which Clang would take a GPU's vector through memory. */
#if GLSL || CPU_SHAPE
#define lane_at(vector, index) lane(vector, index)
#else
#define lane_at(vector, index) sum_of_lanes(where(is_equal(lane_numbers, to_real(index)), vector, 0.0))
#endif

/* Part of a row of a tensor that is `length` wide, and zeros beyond it. */
#define row_vector(NAME, start, length, column) ((column) < (length) ? loadv(NAME, (start) + (column), (length) - (column)) : splat(0.0))

/* A running maximum starts here and not at -inf, so that no score less it is ever NaN. */
#define NO_MAXIMUM (-REAL_MAX)

/* It loses a NaN in b, which that score's weight brings back. */
realv larger(realv a, realv b)
{
    return where(is_less(a, b), b, a);
}

/* e^(score - most). Weights too small to count are 0, as denormals would slow a CPU down a
 * hundredfold. These exponentials err about as much as rounding the score did. */
realv weight_of(realv score, realv most)
{
    PRECISE realv below = score - most;
#if GLSL && REAL_TYPE == FLOAT32
    return where(is_nan(below), below, where(is_less(below, -64.0), 0.0, exp(below)));
#elif REAL_TYPE == FLOAT64
    return where(is_less(below, -600.0), 0.0, exponential(larger(below, splat(-600.0))));
#elif CPU_SHAPE
    /* As exp_of_negative, but in base 2. What is held at -93 gives 2^-93 exactly, which is taken off. */
    real shifter = 12582912.0 + 127.0;
    realv power = larger(below * 1.44269504088896340736, splat(-93.0)), shifted = power + shifter, r = power - (shifted - shifter);
    realv sum = ((((0.00132647273 * r + 0.00967151299) * r + 0.0555073358) * r + 0.240222424) * r + 0.693147004) * r + 1.0;
    return sum * WIDE(as_float)(WIDE(as_uint)(shifted) << 23) - 1.00974195868289511093e-28;
#else
    return exp(below);
#endif
}

/* An undefined weight spoils only the total, so that the sums still show a value that is not finite. */
realv usable(realv weight)
{
    return where(is_nan(weight), 0.0, weight);
}
