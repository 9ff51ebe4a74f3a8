#include "compare.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    double stored;   /* one unit in the last place: a driver may round its stores toward zero */
    double rounding; /* of one operation in the type that the kernel computes in */
    double floor;    /* what denormals cost, in that type or in the stored one */
} Tolerance;

static const Tolerance tolerances[] = {
    [TYPE_FLOAT16] = {0x1p-10, 0x1p-24, 0x1p-24},
    [TYPE_BFLOAT16] = {0x1p-7, 0x1p-24, FLT_MIN},
    [TYPE_FLOAT32] = {0x1p-23, 0x1p-24, FLT_MIN},
    [TYPE_FLOAT64] = {0x1p-52, 0x1p-52, DBL_MIN}, /* twice, as the reference rounds too */
};

/* A sum of n terms rounds n times, each by a random fraction of the partial sum. With mixed signs
 * that comes to about one rounding of the terms' total size; with one sign, to sqrt(n) roundings of
 * the result. The worst case, n roundings of the total size, would hide dropped terms. */
double compare_tolerance(const Array *expected, int64_t index)
{
    if (expected->exact || !dtype_is_floating(expected->dtype))
        return 0;
    const Tolerance *type = &tolerances[expected->dtype];
    double size = fabs(expected->values[index]);
    double magnitude = fmax(size, expected->magnitudes[index]);
    return type->stored * size + type->rounding * expected->roundings * magnitude +
           type->rounding * 2 * sqrt((double)expected->terms) * size + type->floor;
}

/* As a fraction of the tolerance, so above 1 is wrong. */
static double element_error(double got, const Array *expected, int64_t index)
{
    double value = expected->values[index], rounded = dtype_round(expected->dtype, value);
    if (got == rounded || (isnan(got) && isnan(rounded)))
        return 0;
    if (!isfinite(got) || !isfinite(rounded) || !dtype_is_floating(expected->dtype))
        return INFINITY;
    double tolerance = compare_tolerance(expected, index);
    bool flushed = got == 0 && fabs(value) < dtype_smallest_normal(expected->dtype) + tolerance;
    if (flushed)
        return 0;
    return tolerance > 0 && isfinite(tolerance) ? fabs(got - value) / tolerance : INFINITY;
}

static PolyopShape coordinates(PolyopShape shape, int64_t index)
{
    for (int axis = shape.ndim - 1; axis >= 0; axis--) {
        int64_t extent = shape.dims[axis];
        shape.dims[axis] = index % extent;
        index /= extent;
    }
    return shape;
}

static Comparison compare_elements(const Array *got, const Array *expected)
{
    Comparison result = {0};
    int64_t wrong = 0, first = 0;
    for (int64_t i = 0; i < expected->count; i++) {
        double error = element_error(got->values[i], expected, i);
        result.worst = fmax(result.worst, error);
        if (error > 1 && wrong++ == 0)
            first = i;
    }
    result.equal = wrong == 0;
    if (wrong)
        snprintf(result.message, sizeof result.message,
                 "element %s of %s: got %.17g, expected %.17g, tolerance %.3g (%" PRId64
                 " of %" PRId64 " wrong)",
                 shape_text(coordinates(expected->shape, first)).text,
                 shape_text(expected->shape).text, got->values[first], expected->values[first],
                 compare_tolerance(expected, first), wrong, expected->count);
    return result;
}

Comparison compare_arrays(const Array *got, const Array *expected)
{
    Comparison result = {.worst = INFINITY};
    if (got->dtype != expected->dtype)
        snprintf(result.message, sizeof result.message, "got type %s, expected %s",
                 dtype_tag(got->dtype), dtype_tag(expected->dtype));
    else if (!shape_same_dims(got->shape, expected->shape))
        snprintf(result.message, sizeof result.message, "got shape %s, expected %s",
                 shape_text(got->shape).text, shape_text(expected->shape).text);
    else if (got->shape.layout != expected->shape.layout && !expected->any_layout)
        snprintf(result.message, sizeof result.message, "expected layout channels-%s",
                 expected->shape.layout == LAYOUT_CHANNELS_LAST ? "last" : "first");
    else
        return compare_elements(got, expected);
    return result;
}
