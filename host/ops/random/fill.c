#include "kernels/fill.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "engines/random/seed.h"

#include <math.h>
#include <polyop/fill.h>

Status polyop_fill(PolyopDevice *device, DataType dtype, Shape shape, double value, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!check_dtype(&call, "dtype", dtype, TYPES_ALL) || !call_on_device(&call, device))
        return call_end(&call);
    Span filled = call_output(&call, "output", output, dtype, shape), words = span_as_words(filled);
    uint64_t pattern = dtype_bits(dtype, value);
    for (int width = dtype_width(dtype); width < 64; width *= 2)
        pattern |= pattern << width;
    launch_fill_words(&call, TYPE_FLOAT32, work_vectors(&call, TYPE_FLOAT32, span_count(words)),
                      &(FillWordsArgs){.words = words,
                                       .bytes = {filled.range, TYPE_UINT8},
                                       .count = filled.range.bytes / 4,
                                       .tail_bytes = filled.range.bytes % 4,
                                       .pattern = {(uint32_t)pattern, (uint32_t)(pattern >> 32)}});
    return call_end(&call);
}

/* From `lowest` or, if that is less, the type's most negative value, to the type's largest. */
static bool check_parameter(Call *call, DataType dtype, const char *name, double value,
                            double lowest)
{
    return check_dtype(call, "dtype", dtype, TYPES_FLOATING) &&
           check_between(call, name, value, fmax(lowest, -dtype_largest(dtype)),
                         dtype_largest(dtype));
}

static void fill_random(Call *call, DataType dtype, Shape shape, FillRandomArgs args,
                        Tensor *output)
{
    args.result = call_output(call, "output", output, dtype, shape);
    args.count = span_count(args.result);
    DataType real = dtype_real(dtype);
    launch_fill_random(call, real, work_vectors(call, real, ceil_div(args.count, 4)), &args);
}

Status polyop_fill_uniform(PolyopDevice *device, DataType dtype, Shape shape, double low,
                           double high, int64_t seed, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!check_parameter(&call, dtype, "low", low, -INFINITY) ||
        !check_parameter(&call, dtype, "high", high, low) || !call_on_device(&call, device))
        return call_end(&call);
    double lowest = dtype_quantize(dtype, low, ceil);
    double highest = dtype_quantize(dtype, nextafter(high, low), floor);
    if (lowest > highest)
        lowest = highest = dtype_quantize(dtype, low, rint);
    Seed key = call_seed(&call, seed);
    fill_random(&call, dtype, shape,
                (FillRandomArgs){SEED_ARGUMENTS(key), .offset = low, .scale = high / 2 - low / 2,
                                 .lowest = lowest, .highest = highest},
                output);
    return call_end(&call);
}

Status polyop_fill_normal(PolyopDevice *device, DataType dtype, Shape shape, double mean,
                          double deviation, int64_t seed, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!check_parameter(&call, dtype, "mean", mean, -INFINITY) ||
        !check_parameter(&call, dtype, "deviation", deviation, 0) || !call_on_device(&call, device))
        return call_end(&call);
    Seed key = call_seed(&call, seed);
    fill_random(&call, dtype, shape,
                (FillRandomArgs){SEED_ARGUMENTS(key), .is_normal = true, .offset = mean,
                                 .scale = deviation},
                output);
    return call_end(&call);
}
