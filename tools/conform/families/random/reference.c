#include "reference.h"

enum {
    DROPOUT_STREAM,
    FILL_STREAM,
    LOW_BITS_STREAM
};

void reference_philox(uint32_t counter[4], uint64_t key)
{
    uint32_t key_low = (uint32_t)key, key_high = (uint32_t)(key >> 32);
    for (int round = 0; round < 10; round++) {
        uint64_t first = counter[0] * UINT64_C(0xD2511F53);
        uint64_t second = counter[2] * UINT64_C(0xCD9E8D57);
        counter[0] = (uint32_t)(second >> 32) ^ counter[1] ^ key_low;
        counter[1] = (uint32_t)second;
        counter[2] = (uint32_t)(first >> 32) ^ counter[3] ^ key_high;
        counter[3] = (uint32_t)first;
        key_low += 0x9E3779B9u;
        key_high += 0xBB67AE85u;
    }
}

static uint32_t random_word(int64_t seed, uint32_t stream, int64_t index)
{
    uint32_t block[4] = {(uint32_t)(index / 4), stream};
    reference_philox(block, (uint64_t)seed);
    return block[index % 4];
}

Array *reference_dropout_mask(const Array *x, double rate, int axis, int64_t seed)
{
    PolyopShape slices = x->shape;
    for (int i = 0; i < slices.ndim; i++)
        slices.dims[i] = axis < 0 || i == 0 || i == axis ? slices.dims[i] : 1;
    Array *mask = array_new(x->arena, TYPE_UINT8, x->shape);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t slice = shape_broadcast_index(&x->shape, &slices, i);
        mask->values[i] = random_word(seed, DROPOUT_STREAM, slice) >= 2 * round(rate * 0x1p31);
    }
    return mask;
}

Array *reference_dropout(const Array *x, const Array *mask, double rate)
{
    Array *y = array_new(x->arena, dtype_is_floating(x->dtype) ? x->dtype : TYPE_FLOAT32, x->shape);
    for (int64_t i = 0; i < x->count; i++)
        y->values[i] = mask->values[i] != 0 ? x->values[i] / (1 - rate) : x->values[i] * 0;
    return y;
}

static double random_fraction(const Array *like, int64_t seed, int64_t index)
{
    double fraction = ldexp(random_word(seed, FILL_STREAM, index) >> 8, -24);
    if (like->dtype == TYPE_FLOAT64)
        fraction += ldexp(random_word(seed, LOW_BITS_STREAM, index) >> 3, -53);
    return fraction;
}

Array *reference_uniform(const Array *like, double low, double high, int64_t seed)
{
    Array *y = array_result(like, like->shape);
    for (int64_t i = 0; i < y->count; i++) {
        array_accumulate(y, i, low);
        array_accumulate(y, i, (high - low) * random_fraction(like, seed, i));
    }
    return y;
}

Array *reference_normal(const Array *like, double mean, double deviation, int64_t seed)
{
    Array *y = array_result(like, like->shape);
    for (int64_t i = 0; i < y->count; i++) {
        double radius = deviation * sqrt(-2 * log1p(-random_fraction(like, seed, i - i % 2)));
        double angle = acos(-1) * (2 * random_fraction(like, seed, i - i % 2 + 1) - 1);
        y->values[i] = mean + radius * (i % 2 ? sin(angle) : cos(angle));
        y->magnitudes[i] = fabs(mean) + radius; /* the angle is rounded, even where its sine is 0 */
    }
    return y;
}
