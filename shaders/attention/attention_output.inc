/* Attention's weights, and where its results go. A line is one query of one head, numbered as the
 * output has them. Where the keys are cut into shares, each share's result is a part: `partials` is
 * [part][line][width], and `totals` is [part][line][the largest score, the sum of the weights]. */
@include attention/weights.inc
@write T result?, real partials?, real totals?
@param uint lines, uint width, uint softmax_rule
/* With PLACED, the operands are views with dense rows. `places` then has each one's offset and the
 * strides of its first three axes, the mask's offset, and Divisors for the result's axes 1 and 2. */
@constant PLACED
@read uint places?
@enum Placed PLACED_QUERY PLACED_KEY PLACED_VALUE PLACED_RESULT PLACED_MASK
@define PLACED_DIVISORS 20
/* What becomes of a row whose weights are undefined, as its scores are all -inf, or one is +inf or NaN:
 *   EXCLUDING   zeros in the first case, and NaN in the others
 *   PLAIN       NaN
 *   GUARDED     its weights are 0 */
@enum SoftmaxRule SOFTMAX_EXCLUDING SOFTMAX_PLAIN SOFTMAX_GUARDED

uint place_of(uint operand, uint first, uint second, uint third)
{
    uint at = 4u * operand;
    return load_uint(places, at) + first * load_uint(places, at + 1u) + second * load_uint(places, at + 2u) + third * load_uint(places, at + 3u);
}

/* Where a line of the query or of the result starts; it is `length` wide. */
uint line_start(uint operand, uint line, uint length)
{
    if (PLACED == 0u)
        return line * length;
    Divisor second, third;
    second.value = load_uint(places, PLACED_DIVISORS);
    second.multiplier = load_uint(places, PLACED_DIVISORS + 1u);
    third.value = load_uint(places, PLACED_DIVISORS + 2u);
    third.multiplier = load_uint(places, PLACED_DIVISORS + 3u);
    uint above = divide(line, third), batch = divide(above, second);
    return place_of(operand, batch, above - batch * second.value, line - above * third.value);
}

/* What makes weighted sums means. A query that sees no key has the total 0, and any other 1 or more. */
realv mean_of(realv sums, realv total)
{
    maskv is_defined = both(not(is_nan(total)), is_less(0.0, total));
    realv means = sums * where(is_defined, 1.0 / total, 0.0);
    if (!present(partials) && args.softmax_rule != SOFTMAX_GUARDED)
        means = where(is_defined, means, REAL_NAN);
    return args.softmax_rule == SOFTMAX_EXCLUDING ? where(is_equal(total, 0.0), 0.0, means) : means;
}

void store_means(uint part, uint line, uint column, realv means)
{
    if (present(partials))
        storev(partials, (part * args.lines + line) * args.width + column, args.width - column, means);
    else
        storev(result, line_start(PLACED_RESULT, line, args.width) + column, args.width - column, means);
}

void store_totals(uint part, uint line, real most, real total)
{
    if (present(totals)) {
        store(totals, 2u * (part * args.lines + line), most);
        store(totals, 2u * (part * args.lines + line) + 1u, total);
    }
}
