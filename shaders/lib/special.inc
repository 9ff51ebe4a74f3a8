/* Further elementary functions on vectors, good to a few units in the last place on every driver:
 * exp_minus_one, log_one_plus, hyperbolic_tangent, logistic, error_function, normal_distribution
 * and power. sine and cosine are in lib/trigonometry.inc, which this includes.
 *
 * They are built here for OpenCL too, so that no driver goes lane by lane. The polynomials are
 * Chebyshev interpolants on the stated ranges, with errors below a tenth of a rounding. */
@include lib/math.inc
@include lib/trigonometry.inc

/* Three or four steps of Horner's rule. */
#define HORNER3(sum, x, a, b, c) ((((sum) * (x) + (a)) * (x) + (b)) * (x) + (c))
#define HORNER4(sum, x, a, b, c, d) (HORNER3(sum, x, a, b, c) * (x) + (d))

/* e^x - 1, given e^x. */
realv less_one(realv x, realv power_of_e)
{
    /* (e^x - 1 - x) / x^2 for |x| up to 0.7 */
#if REAL_TYPE == FLOAT64
    realv sum = HORNER4(1.1547103037097898e-11, x, 1.6181264692868737e-10, 2.0876288811832291e-9, 2.505135890630596e-8, 2.7557320601102604e-7);
    sum = HORNER4(sum, x, 2.7557321428677542e-6, 2.4801587299618647e-5, 0.00019841269838118024, 0.0013888888888890095);
    sum = HORNER4(sum, x, 0.0083333333333352641, 0.041666666666666665, 0.16666666666666663, 0.5);
#else
    realv sum = HORNER3(2.50389911e-5, x, 0.000200788942, 0.00138883064, 0.00833275018);
    sum = HORNER3(sum, x, 0.0416666702, 0.166666702, 0.5);
#endif
    return where(is_less(fabs(x), 0.7), sum * x * x + x, power_of_e - 1.0);
}

realv exp_minus_one(realv x)
{
    return less_one(x, exponential(x));
}

/* ln(1 + e^x), without the cases that log_one_plus must tell apart. */
realv soft_ramp(realv x)
{
    realv e = exp_of_negative(-fabs(x));
    maskv halved = is_less(0.414213562373095048802, e);
    realv rest = small_log1p(where(halved, 0.5 * e - 0.5, e)) + where(halved, 0.693147180559945309417, 0.0);
    return where(is_less(x, 0.0), 0.0, x) + rest;
}

realv hyperbolic_tangent(realv x)
{
    realv exponent = -2.0 * fabs(x), e = less_one(exponent, exp_of_negative(exponent));
    realv negative = e / (e + 2.0);
    return where(is_less(0.0, x), -negative, where(is_less(x, 0.0), negative, x));
}

/* 1 / (1 + e^-x) */
realv logistic(realv x)
{
    realv e = exp_of_negative(-fabs(x));
    return where(is_less(x, 0.0), e, 1.0) / (1.0 + e);
}

/* Its derivative. s (1 - s) would cancel where s is near 1. */
realv logistic_slope(realv x)
{
    realv e = exp_of_negative(-fabs(x));
    return e / ((1.0 + e) * (1.0 + e));
}

/* Beyond this, e^(48 - x^2 / 2) is 0. */
#define GAUSSIAN_END (REAL_TYPE == FLOAT64 ? 41.0 : 18.0)

/* e^(lift - scale x^2) for a scale of 1 or 1/2. The exponential would magnify the square's rounding
 * error, so that is recovered, from a part of x whose square is exact. */
realv gaussian(realv x, real scale, realv lift)
{
    realv size = min_keeping_nan(fabs(x), splat(GAUSSIAN_END));
#if GLSL
    PRECISE realv coarse = rint(size * 128.0) * (1.0 / 128.0);
#else
    real shifter = REAL_TYPE == FLOAT64 ? 52776558133248.0 : 98304.0; /* its last bit is 1 / 128 */
    realv coarse = (size + shifter) - shifter;
#endif
    PRECISE realv square = size * size;
    PRECISE realv lost = (coarse * coarse - square) + (size - coarse) * (size + coarse);
    return exp_of_negative(lift - scale * square) * (1.0 - scale * lost);
}

/* e^(x^2) erfc(x), from 0 to where erfc(x) underflows, and finite beyond. */
realv scaled_error_complement(realv x)
{
    realv held = min_keeping_nan(x, splat(GAUSSIAN_END));
    realv reciprocal = 1.0 / (held + 2.0), v = held * reciprocal - 0.5;
#if REAL_TYPE == FLOAT64
    realv sum = HORNER4(-0.098081569549686378, v, -0.12472463328855466, 0.10035380723001841, 0.23417884319432257, 0.048742999415280004);
    sum = HORNER4(sum, v, -0.16737584892944886, -0.16206744413487322, -0.00078165546570556519, 0.13317280561639174);
    sum = HORNER4(sum, v, 0.11959188400690045, -0.018661568773930901, -0.13208360807144213, -0.088850559950290627);
    sum = HORNER4(sum, v, 0.069938399767738191, 0.14793713579360261, 0.017598111315932913, -0.1697467859854712);
    sum = HORNER4(sum, v, -0.1071738942943039, 0.19779917114147101, 0.20733392214258815, -0.34417059022483618);
    sum = HORNER4(sum, v, -0.29153785205486376, 1.1178883702241897, -1.3743213688276215, 1.021582705242023);
#else
    realv sum = HORNER4(0.0652511121, v, 0.0197351436, -0.150527329, -0.105299378, 0.195948068);
    sum = HORNER3(sum, v, 0.20711206, -0.344091436, -0.29153);
    sum = HORNER3(sum, v, 1.1178871, -1.37432144, 1.02158271);
#endif
    return sum * reciprocal;
}

realv error_function(realv x)
{
    /* erf(x) / x, in x^2 up to 1 */
    realv z = x * x;
#if REAL_TYPE == FLOAT64
    realv sum = HORNER4(-7.7958988270021422e-10, z, 1.3720064546777686e-8, -1.6208483801871706e-7, 1.6447424703317362e-6, -1.492473690741966e-5);
    sum = HORNER4(sum, z, 0.00012055294904839708, -0.00085483259753896921, 0.0052239776071164227, -0.02686617064323777);
    sum = HORNER3(sum, z, 0.11283791670945006, -0.3761263890318354, 1.1283791670955126);
#else
    realv sum = HORNER3(7.87587506e-5, z, -0.000801686429, 0.00518908742, -0.026854212);
    sum = HORNER3(sum, z, 0.112835947, -0.376126267, 1.12837917);
#endif
    realv size = 1.0 - exp_of_negative(-z) * scaled_error_complement(fabs(x));
    return where(is_less(z, 1.0), sum * x, where(is_less(x, 0.0), -size, size));
}

/* The standard normal density, and its integral erfc(-x / sqrt(2)) / 2, exact in the tail too. The
 * density and the tail are multiplied by e^lift. */
realv normal_density(realv x, realv lift)
{
    return 0.398942280401432677940 * gaussian(x, 0.5, lift);
}

realv normal_distribution(realv x, realv lift)
{
    realv tail = 0.5 * scaled_error_complement(fabs(x) * 0.707106781186547524401) * gaussian(x, 0.5, lift);
    return where(is_less(x, 0.0), tail, 1.0 - tail);
}

/* C's pow, but for the sign of a zero. Either argument may be a scalar. PoCL 3.1's own pow of a
 * double vector is wrong in some lanes. */
#define power(x, y) vector_power(splat(x), splat(y))

#define LOG2_E 1.44269504088896340736

/* 2^n for a whole n among the normal numbers' exponents. */
#if GLSL
#define two_to_the(n) power_of_two(ivec4(n))
#elif REAL_TYPE == FLOAT64
#define two_to_the(n) WIDE(as_double)(WIDE(convert_long)(WIDE(convert_int)(n) + 1023) << 52)
#else
#define two_to_the(n) WIDE(as_float)((WIDE(convert_int)(n) + 127) << 23)
#endif

realv times_power_of_two(realv x, realv n)
{
    realv first = floor(0.5 * n);
    PRECISE realv halfway = x * two_to_the(first);
    PRECISE realv result = halfway * two_to_the(n - first);
    return result;
}

/* With x = 2^n m this is 2^(n y) e^(y ln m). n y is kept exact; the rounding of y ln m remains, and
 * adds up to |y| / 2 units of error. */
realv positive_power(realv x, realv y)
{
    real limit = REAL_TYPE == FLOAT64 ? 1080.0 : 155.0;
    realv log2_x = logarithm(x) * LOG2_E, log2_result = y * log2_x;
    realv n = rint(clamp(log2_x, -limit, limit)), k = rint(clamp(log2_result, -limit, limit));
    realv log_m = logarithm(times_power_of_two(x, -n));
    PRECISE realv coarse = rint(y * 256.0) * (1.0 / 256.0);
    PRECISE realv fraction = where(is_equal(n, 0.0), -k, (n * coarse - k) + n * (y - coarse));
    PRECISE realv r = fraction * 0.693147180559945309417 + y * log_m;
    realv result = times_power_of_two(exponential(r), k);
    result = where(is_less(log2_result, -limit), 0.0, where(is_less(limit, log2_result), REAL_INFINITY, result));
    return where(is_nan(log2_result), log2_result, result);
}

realv vector_power(realv x, realv y)
{
    realv size = where(is_equal(fabs(x), 1.0), 1.0, positive_power(fabs(x), y));
    maskv whole = is_equal(floor(y), y), odd = both(whole, is_less(floor(0.5 * y), 0.5 * y));
    realv of_negative = where(either(whole, is_less(x, -REAL_MAX)), where(odd, -size, size), REAL_NAN);
    return where(is_equal(y, 0.0), 1.0, where(is_less(x, 0.0), of_negative, size));
}
