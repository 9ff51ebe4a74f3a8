#include "engines/resize/resize_taps.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_AXIS_TAPS = 1 << 24 /* bounds the host's memory and time */
};

/* Models hold their scales as float32, where 0.7 is a little less. One of few bits is exact. */
static bool is_rounded_float32(double scale)
{
    int exponent;
    double significand = frexp(scale, &exponent);
    return fmod(ldexp(significand, 24), 1) == 0 && fmod(ldexp(significand, 12), 1) != 0;
}

/* A product or quotient with such a scale, rounded as the model's own float32 would round it. */
static double as_meant(double result, double scale)
{
    return is_rounded_float32(scale) && result < 0x1p22 ? (double)(float)result : result;
}

double scaled_length(int64_t length, double scale)
{
    return floor(as_meant((double)length * scale, scale));
}

/* What the scale's rounding alone has moved off a half is still a tie. */
static double unscaled(const ResizedAxis *axis, const PolyopResizeOptions *options, double position)
{
    double result = position * axis->denominator / axis->numerator;
    if (options->mode != POLYOP_RESIZE_NEAREST || axis->denominator != 1 ||
        !is_rounded_float32(axis->numerator))
        return result;
    double half = rint(2 * result) / 2;
    bool is_tie = options->rounding <= POLYOP_ROUNDING_HALF_UP &&
                  fabs(result - half) <= 0x1p-24 * fabs(result);
    return is_tie ? half : as_meant(result, axis->numerator);
}

static double coordinate_of(const ResizedAxis *axis, const PolyopResizeOptions *options, double i)
{
    double from = (double)axis->from, to = (double)axis->to;
    switch (options->coordinates) {
    case POLYOP_COORDINATES_HALF_PIXEL: break;
    case POLYOP_COORDINATES_HALF_PIXEL_SYMMETRIC:
        return ((2 * i + 1 - to) * axis->denominator + (from - 1) * axis->numerator) /
               (2 * axis->numerator);
    case POLYOP_COORDINATES_PYTORCH_HALF_PIXEL:
        if (axis->to == 1)
            return 0;
        break;
    case POLYOP_COORDINATES_ALIGN_CORNERS: {
        double length = as_meant(from * axis->numerator / axis->denominator, axis->numerator);
        return axis->to == 1 ? 0 : i * (from - 1) / (length - 1);
    }
    case POLYOP_COORDINATES_ASYMMETRIC: return unscaled(axis, options, i);
    case POLYOP_COORDINATES_TF_HALF_PIXEL_FOR_NN: return unscaled(axis, options, i + 0.5);
    }
    return unscaled(axis, options, i + 0.5) - 0.5;
}

static double rounded(double x, PolyopRounding rounding)
{
    double below = floor(x), rest = x - below;
    bool up = rounding == POLYOP_ROUNDING_HALF_DOWN ? rest > 0.5
              : rounding == POLYOP_ROUNDING_HALF_UP ? rest >= 0.5
                                                    : rounding == POLYOP_ROUNDING_UP && rest > 0;
    return below + up;
}

static double filter_at(const PolyopResizeOptions *options, double distance)
{
    if (options->mode == POLYOP_RESIZE_LINEAR)
        return fmax(1 - distance, 0);
    double a = options->cubic_coefficient != 0 ? options->cubic_coefficient : -0.75;
    if (distance < 1)
        return (distance - 1) * (((a + 2) * distance - 1) * distance - 1);
    return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/* How many elements one unit of the filter spans. */
static double filter_stretch(const ResizedAxis *axis, const PolyopResizeOptions *options)
{
    return options->antialias ? fmax(axis->denominator / axis->numerator, 1) : 1;
}

int64_t taps_needed(const ResizedAxis *axis, const PolyopResizeOptions *options)
{
    if (options->mode == POLYOP_RESIZE_NEAREST)
        return 1;
    double reach = options->mode == POLYOP_RESIZE_LINEAR ? 1 : 2;
    return 2 * (int64_t)ceil(reach * filter_stretch(axis, options));
}

static Taps taps_allocate(Call *call, int64_t positions, int64_t count)
{
    if ((double)positions * (double)count > MAX_AXIS_TAPS)
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "an axis of the output has %" PRId64 " elements made of %" PRId64
                  " each; the limit is %d in all",
                  positions, count, MAX_AXIS_TAPS);
    if (!call_ok(call))
        return (Taps){0};
    size_t entries = (size_t)(positions * count);
    Taps taps = {positions, count, calloc(entries, sizeof(int32_t)),
                 calloc(entries, sizeof(double))};
    if (!taps.indices || !taps.weights)
        call_fail(call, STATUS_ALLOC_FAILED, "no host memory for %zu weights", entries);
    return taps;
}

/* A tap of no weight repeats the heaviest, so that it brings in no NaN from further off. */
static void weigh(const ResizedAxis *axis, const PolyopResizeOptions *options, double x,
                  int64_t count, int32_t *indices, double *weights)
{
    double stretch = filter_stretch(axis, options), total = 0;
    int64_t needed = taps_needed(axis, options), first = (int64_t)floor(x) + 1 - needed / 2;
    int64_t heaviest = 0;
    for (int64_t tap = 0; tap < needed; tap++) {
        int64_t index = first + tap;
        indices[tap] = (int32_t)clamp(index, 0, axis->from - 1);
        if (indices[tap] == index || !options->exclude_outside)
            weights[tap] = filter_at(options, fabs((double)index - x) / stretch);
        total += weights[tap];
        heaviest = weights[tap] > weights[heaviest] ? tap : heaviest;
    }
    for (int64_t tap = 0; tap < count; tap++) {
        indices[tap] = indices[weights[tap] == 0 ? heaviest : tap];
        weights[tap] /= total;
    }
}

Taps taps_for_axis(Call *call, const ResizedAxis *axis, const PolyopResizeOptions *options,
                   int64_t count)
{
    Taps taps = taps_allocate(call, axis->to, count);
    for (int64_t i = 0; i < taps.positions && call_ok(call); i++) {
        double x = coordinate_of(axis, options, (double)i);
        if (options->mode == POLYOP_RESIZE_NEAREST)
            taps.indices[i] =
                (int32_t)clamp((int64_t)rounded(x, options->rounding), 0, axis->from - 1);
        else
            weigh(axis, options, x, count, taps.indices + i * count, taps.weights + i * count);
    }
    return taps;
}

Taps taps_for_sums(Call *call, int64_t positions, int64_t parts, int64_t count)
{
    Taps taps = taps_allocate(call, positions, count);
    for (int64_t i = 0; i < positions * count && call_ok(call); i++) {
        taps.indices[i] = (int32_t)(i / count * parts + MIN(i % count, parts - 1));
        taps.weights[i] = i % count < parts;
    }
    return taps;
}

void taps_free(Taps *taps)
{
    free(taps->indices);
    free(taps->weights);
}
