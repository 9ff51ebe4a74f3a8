/* The formulas of the element-wise mathematical functions, and their gradients. */
@include lib/exact.inc
@include lib/special.inc
/* PolyopUnary, then x^exponent: by multiplying, for a small whole exponent, and in general. */
@enum UnaryKind UNARY_NEG UNARY_ABS UNARY_SIGN UNARY_EXP UNARY_LOG UNARY_SQRT UNARY_RSQRT
@enum UnaryKind UNARY_RECIPROCAL UNARY_SQUARE UNARY_FLOOR UNARY_CEIL UNARY_ROUND UNARY_SIN UNARY_COS
@enum UnaryKind UNARY_SMALL_POWER UNARY_POWER
@define MAX_SMALL_EXPONENT 4

realv sign_of(realv v)
{
    return where(is_less(0.0, v), 1.0, where(is_less(v, 0.0), -1.0, 0.0));
}

/* GLSL leaves the root of a negative number undefined. */
realv square_root(realv v)
{
    return where(is_less(v, 0.0), REAL_NAN, sqrt(v));
}

realv small_power(realv v, real exponent)
{
    realv product = splat(1.0);
    UNROLL for (uint factors = 0u; factors < MAX_SMALL_EXPONENT; factors++)
        product = to_real(factors) < exponent ? product * v : product;
    return product;
}

#define IS_EXACT_UNARY(kind) ((kind) == UNARY_SQRT || (kind) == UNARY_RECIPROCAL)

realv exact_unary(uint kind, realv v)
{
    if (kind == UNARY_SQRT)
        return where(is_less(v, 0.0), REAL_NAN, exact_root(v));
    return exact_quotient(splat(1.0), v);
}

/* The kinds that are neither exact nor costly. */
realv plain_unary(uint kind, realv v, real exponent)
{
    realv y;
    if (kind == UNARY_NEG)
        y = -v;
    else if (kind == UNARY_ABS)
        y = fabs(v);
    else if (kind == UNARY_SIGN)
        y = sign_of(v);
    else if (kind == UNARY_EXP)
        y = exponential(v);
    else if (kind == UNARY_LOG)
        y = logarithm(v);
    else if (kind == UNARY_RSQRT)
        y = 1.0 / square_root(v);
    else if (kind == UNARY_SQUARE)
        y = v * v;
    else if (kind == UNARY_FLOOR)
        y = floor(v);
    else if (kind == UNARY_CEIL)
        y = ceil(v);
    else if (kind == UNARY_ROUND)
        y = rint(v);
    else
        y = small_power(v, exponent);
    return y;
}

/* In this order: the product of the divisors may overflow. */
realv divided_twice(realv dividend, realv first, realv second)
{
    PRECISE realv once = dividend / first, twice = once / second;
    return twice;
}

realv unary_gradient(uint kind, realv v, realv given, real exponent, real exponent_less_one)
{
    realv g = splat(0.0);
    if (kind == UNARY_NEG)
        g = -given;
    else if (kind == UNARY_ABS)
        g = given * sign_of(v);
    else if (kind == UNARY_EXP)
        g = given * exponential(v);
    else if (kind == UNARY_LOG)
        g = given / v;
    else if (kind == UNARY_SQRT)
        g = 0.5 * given / square_root(v);
    else if (kind == UNARY_RSQRT)
        g = divided_twice(-0.5 * given, v, square_root(v));
    else if (kind == UNARY_RECIPROCAL)
        g = divided_twice(-given, v, v);
    else if (kind == UNARY_SQUARE)
        g = 2.0 * given * v;
    else if (kind == UNARY_SMALL_POWER && exponent != 0.0)
        g = given * exponent * small_power(v, exponent_less_one);
    return g;
}

/* An odd power keeps the sign of a zero, which picks the side of a pole. */
realv signed_power(realv v, real exponent)
{
    bool odd = exponent - 2.0 * floor(0.5 * exponent) == 1.0;
    realv y = power(v, exponent);
    return odd ? where(is_equal(v, 0.0), exponent < 0.0 ? 1.0 / v : v, y) : y;
}

/* The value or the derivative, so that each function's code is there once. */
realv costly_unary(uint kind, realv v, bool derivative, real exponent, real exponent_less_one)
{
    realv y;
    if (kind == UNARY_POWER)
        y = (derivative ? exponent : 1.0) * signed_power(v, derivative ? exponent_less_one : exponent);
    else if ((kind == UNARY_SIN) != derivative)
        y = (derivative ? -1.0 : 1.0) * sine(v);
    else
        y = cosine(v);
    return y;
}
