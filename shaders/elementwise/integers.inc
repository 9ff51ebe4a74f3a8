/* Vectors of 64-bit integers, which wrap around. All are unsigned but where a mask of signs says
 * otherwise. */
@include lib/bits.inc

Bits integers_of(uint value)
{
    return make_bits(splat_word(value), splat_word(0u));
}

uintv integers_equal(Bits a, Bits b)
{
    return words_equal(a.low, b.low) & words_equal(a.high, b.high);
}

uintv integers_less(Bits a, Bits b)
{
    return words_less(a.high, b.high) | (words_equal(a.high, b.high) & words_less(a.low, b.low));
}

Bits integers_add(Bits a, Bits b)
{
    return make_bits(a.low + b.low, a.high + b.high - words_less(a.low + b.low, a.low));
}

Bits integers_subtract(Bits a, Bits b)
{
    return make_bits(a.low - b.low, a.high - b.high + words_less(a.low, b.low));
}

Bits integers_multiply(Bits a, Bits b)
{
    return make_bits(a.low * b.low, multiply_high(a.low, b.low) + a.low * b.high + a.high * b.low);
}

Bits inverted_where(uintv mask, Bits a)
{
    return make_bits(a.low ^ mask, a.high ^ mask);
}

Bits negated_where(uintv mask, Bits a)
{
    return integers_subtract(inverted_where(mask, a), make_bits(mask, mask));
}

/* Counts are below 64. */
Bits integers_shift_left(Bits a, uintv count)
{
    uintv within = count & 31u, low = a.low << within;
    Bits near_shift = make_bits(low, (a.high << within) | ((a.low >> 1u) >> (31u - within)));
    return choose_bits(words_equal(count, within), near_shift, make_bits(splat_word(0u), low));
}

Bits integers_shift_right(Bits a, uintv count)
{
    uintv within = count & 31u, high = a.high >> within;
    Bits near_shift = make_bits((a.low >> within) | ((a.high << 1u) << (31u - within)), high);
    return choose_bits(words_equal(count, within), near_shift, make_bits(high, splat_word(0u)));
}

/* No divisor is 0. Long division is only for vectors that need it. */
Bits integers_divide(Bits a, Bits b, bool may_be_long)
{
    if (!may_be_long || !any_word(~words_equal(a.high | b.high, splat_word(0u))))
        return make_bits(a.low / b.low, splat_word(0u));
    Bits rest = integers_of(0u);
    NO_UNROLL for (uint bit = 0u; bit < 64u; bit++) { /* the quotient moves in as a moves out */
        rest = integers_add(rest, rest);
        rest.low |= a.high >> 31u;
        uintv fits = ~integers_less(rest, b);
        rest = choose_bits(fits, integers_subtract(rest, b), rest);
        a = integers_add(a, a);
        a.low -= fits;
    }
    return a;
}

Bits integers_power(Bits base, Bits exponent)
{
    Bits product = integers_of(1u);
    NO_UNROLL while (any_word(~integers_equal(exponent, integers_of(0u)))) {
        product = choose_bits(0u - (exponent.low & 1u), integers_multiply(product, base), product);
        base = integers_multiply(base, base);
        exponent = integers_shift_right(exponent, splat_word(1u));
    }
    return product;
}
