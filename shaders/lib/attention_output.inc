/* Attention's weights, and where its results go. A line is one query of one head, numbered as the
 * output has them. Where the keys are cut into shares, each share's result is a part: `partials` is
 * [part][line][width], and `totals` is [part][line][the largest score, the sum of the weights]. */
@include lib/math.inc
@write T result?, real partials?, real totals?
@param uint lines, uint width

/* A running maximum starts here and not at -inf, so that no score less it is ever NaN. */
#define NO_MAXIMUM (-REAL_MAX)

/* e^(score - most). Weights too small to count are 0, as denormals would slow a CPU down a
 * hundredfold. A GPU's own exponential errs no more than rounding the score did. */
realv weight_of(realv score, realv most)
{
    real least = REAL_TYPE == FLOAT64 ? -600.0 : -64.0;
    PRECISE realv below = score - most;
#if GLSL && REAL_TYPE == FLOAT32
    return where(is_nan(below), below, where(is_less(below, least), 0.0, exp(below)));
#else
    return where(is_less(below, least), 0.0, exp_of_negative(where(is_less(below, least), least, below)));
#endif
}

/* It may lose a NaN, which the weight brings back. */
realv larger(realv a, realv b)
{
    return where(is_less(a, b), b, a);
}

/* What makes weighted sums means. A query that sees no key has the total 0, and any other 1 or more. */
realv mean_of(realv sums, realv total)
{
    return where(is_equal(total, 0.0), 0.0, sums * (1.0 / total));
}

void store_means(uint part, uint line, uint column, realv means)
{
    if (present(partials))
        storev(partials, (part * args.lines + line) * args.width + column, args.width - column, means);
    else
        storev(result, line * args.width + column, args.width - column, means);
}

void store_totals(uint part, uint line, real most, real total)
{
    if (present(totals)) {
        store(totals, 2u * (part * args.lines + line), most);
        store(totals, 2u * (part * args.lines + line) + 1u, total);
    }
}
