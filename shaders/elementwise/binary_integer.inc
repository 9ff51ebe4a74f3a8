/* polyop_binary's functions of integers. Every width computes in 64 bits; the compiler drops the words
 * that a narrow result leaves out. */
@include elementwise/binary_kinds.inc
@include elementwise/integers.inc

struct IntegerJob {
    uint kind, width, is_signed;
};

IntegerJob integer_job(uint kind, uint width, uint is_signed)
{
    IntegerJob job;
    job.kind = kind;
    job.width = width;
    job.is_signed = is_signed;
    return job;
}

uintv signs_of(IntegerJob job, Bits x)
{
    return 0u - (((job.width == 64u ? x.high : x.low) >> ((job.width - 1u) % 32u)) & job.is_signed);
}

Bits extended(IntegerJob job, Bits x)
{
    if (job.width == 64u)
        return x;
    uintv signs = signs_of(job, x);
    return make_bits(x.low | (signs << ((job.width - 1u) % 32u)), signs);
}

uintv is_below(IntegerJob job, Bits x, Bits y)
{
    return integers_less(x, y) ^ signs_of(job, x) ^ signs_of(job, y);
}

Bits compared(IntegerJob job, Bits x, Bits y)
{
    uintv less = is_below(job, x, y), same = integers_equal(x, y);
    return make_bits((less & to_uint(HOLDS_IF_LESS(job.kind))) | (same & to_uint(HOLDS_IF_EQUAL(job.kind))) | (~(less | same) & to_uint(HOLDS_IF_GREATER(job.kind))), splat_word(0u));
}

/* The quotient or a remainder. */
Bits divided(IntegerJob job, Bits x, Bits y)
{
    Bits zero = integers_of(0u);
    uintv by_zero = integers_equal(y, zero), opposed = signs_of(job, x) ^ signs_of(job, y);
    Bits divisor = choose_bits(by_zero, integers_of(1u), negated_where(signs_of(job, y), y));
    Bits value = negated_where(opposed, integers_divide(negated_where(signs_of(job, x), x), divisor, job.width == 64u));
    if (job.kind != BINARY_DIV)
        value = integers_subtract(x, integers_multiply(value, y));
    if (job.kind == BINARY_MOD)
        value = choose_bits(opposed & ~integers_equal(value, zero), integers_add(value, y), value);
    return choose_bits(by_zero, zero, value);
}

/* Only 1 and -1 have negative powers that are not 0, and those go by the exponent's last bit. */
Bits raised(IntegerJob job, Bits x, Bits y)
{
    uintv is_unit = integers_equal(negated_where(signs_of(job, x), x), integers_of(1u));
    Bits exponent = choose_bits(signs_of(job, y), make_bits(y.low & 1u, splat_word(0u)), y);
    return choose_bits(signs_of(job, y) & ~is_unit, integers_of(0u), integers_power(x, exponent));
}

Bits shifted(IntegerJob job, Bits x, Bits y)
{
    uintv count = y.low & 63u, filler = job.kind == BINARY_SHIFT_LEFT ? splat_word(0u) : signs_of(job, x);
    Bits moved = job.kind == BINARY_SHIFT_LEFT ? integers_shift_left(x, count) : integers_shift_right(inverted_where(filler, x), count);
    return inverted_where(filler, choose_bits(integers_less(y, integers_of(job.width)), moved, integers_of(0u)));
}

Bits integer_result(IntegerJob job, bool compares, Bits x, Bits y)
{
    uint kind = job.kind;
    Bits value;
    if (compares)
        value = compared(job, x, y);
    else if (kind == BINARY_ADD)
        value = integers_add(x, y);
    else if (kind == BINARY_SUB)
        value = integers_subtract(x, y);
    else if (kind == BINARY_MUL)
        value = integers_multiply(x, y);
    else if (kind == BINARY_MIN || kind == BINARY_MAX)
        value = choose_bits(kind == BINARY_MIN ? is_below(job, x, y) : ~is_below(job, x, y), x, y);
    else if (kind == BINARY_AND)
        value = make_bits(x.low & y.low, x.high & y.high);
    else if (kind == BINARY_OR)
        value = make_bits(x.low | y.low, x.high | y.high);
    else if (kind == BINARY_XOR)
        value = make_bits(x.low ^ y.low, x.high ^ y.high);
    else if (kind == BINARY_POW)
        value = raised(job, x, y);
    else if (kind >= BINARY_SHIFT_LEFT)
        value = shifted(job, x, y);
    else
        value = divided(job, x, y);
    return value;
}
