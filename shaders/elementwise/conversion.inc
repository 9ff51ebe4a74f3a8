/* One element of any type as any other, in integer arithmetic, which is exact and needs no float64. */
@include lib/wide.inc

/* Widths count bits. An integer has no fraction bits, and comes extended to 64. */
struct Conversion {
    uint source_width, source_fraction, source_is_signed;
    uint target_width, target_fraction, target_is_signed, target_is_bool;
};

/* significand * 2^exponent. An infinity is a number too large for every type. */
struct Number {
    uint2 significand;
    int exponent;
    bool negative, not_a_number;
};

#define INFINITE_EXPONENT 4096

/* The exponent field of infinities, which is twice the bias and one. */
uint top_field(uint width, uint fraction)
{
    return (1u << (width - 1u - fraction)) - 1u;
}

Number integer_number(Conversion job, uint2 bits)
{
    Number number;
    number.negative = job.source_is_signed != 0u && to_int(bits.y) < 0;
    number.significand = number.negative ? wide_subtract(wide(0u), bits) : bits;
    number.exponent = 0;
    number.not_a_number = false;
    return number;
}

Number floating_number(Conversion job, uint2 bits)
{
    uint fraction = job.source_fraction, top = top_field(job.source_width, fraction);
    uint head = wide_shift_right(bits, fraction).x, field = head & top;
    uint2 tail = bits ^ wide_shift_left(wide(head), fraction);
    Number number;
    number.negative = head > top;
    number.significand = field != 0u ? tail | wide_power_of_two(fraction) : tail;
    number.exponent = field == top ? INFINITE_EXPONENT : to_int(max(field, 1u) - top / 2u - fraction);
    number.not_a_number = field == top && !wide_equal(tail, wide(0u));
    return number;
}

/* value / 2^places, to the nearest and ties to even. */
uint2 rounded_shift(uint2 value, int places)
{
    if (places <= 0)
        return wide_shift_left(value, to_uint(-places));
    uint2 halves = wide_shift_right(value, to_uint(places - 1)), whole = wide_shift_right(halves, 1u);
    bool has_more = !wide_equal(wide_shift_left(halves, to_uint(places - 1)), value);
    return wide_add(whole, wide(halves.x & (to_uint(has_more) | whole.x) & 1u));
}

uint2 floating_bits(Conversion job, Number number)
{
    uint fraction = job.target_fraction, top = top_field(job.target_width, fraction);
    int digits = wide_length(number.significand), bias = to_int(top / 2u);
    int field = digits == 0 ? 1 : max(number.exponent + digits - 1 + bias, 1);
    uint2 bits = wide_shift_left(wide(top), fraction);
    if (number.not_a_number)
        return bits | wide_power_of_two(fraction - 1u);
    if (field < to_int(top)) { /* the leading one, and a carry from rounding, add to the field */
        uint2 kept = rounded_shift(number.significand, field - bias - to_int(fraction) - number.exponent);
        bits = wide_add(wide_shift_left(wide(to_uint(field - 1)), fraction), kept);
    }
    return number.negative ? bits | wide_power_of_two(job.target_width - 1u) : bits;
}

uint2 saturated_bits(Conversion job, Number number)
{
    if (number.not_a_number || (number.negative && job.target_is_signed == 0u))
        return wide(0u);
    uint digits = job.target_width - job.target_is_signed;
    uint2 size;
    if (wide_length(number.significand) + number.exponent > to_int(digits))
        size = wide_subtract(wide_power_of_two(digits), wide(number.negative ? 0u : 1u));
    else if (number.exponent < 0)
        size = wide_shift_right(number.significand, to_uint(-number.exponent));
    else
        size = wide_shift_left(number.significand, to_uint(number.exponent));
    return number.negative ? wide_subtract(wide(0u), size) : size;
}

uint2 converted(Conversion job, uint2 bits)
{
    bool from_integer = job.source_fraction == 0u;
    if (from_integer && job.target_fraction == 0u && job.target_is_bool == 0u)
        return bits;
    Number number = from_integer ? integer_number(job, bits) : floating_number(job, bits);
    if (job.target_is_bool != 0u)
        return wide(to_uint(!wide_equal(number.significand, wide(0u))));
    return job.target_fraction != 0u ? floating_bits(job, number) : saturated_bits(job, number);
}
