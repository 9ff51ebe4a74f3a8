#include "reference.h"

typedef struct {
    int64_t above, below;
} Fraction;

/* Where element i of m lies among n, at the scale s. */
static Fraction source_of(int64_t i, int64_t n, int64_t m, Fraction s, PolyopCoordinates kind)
{
    Fraction centre = {(2 * i + 1) * s.below - s.above, 2 * s.above}, zero = {0, 1};
    switch (kind) {
    case POLYOP_COORDINATES_HALF_PIXEL: break;
    case POLYOP_COORDINATES_HALF_PIXEL_SYMMETRIC: centre.above += n * s.above - m * s.below; break;
    case POLYOP_COORDINATES_PYTORCH_HALF_PIXEL: return m > 1 ? centre : zero;
    case POLYOP_COORDINATES_ALIGN_CORNERS:
        return m > 1 ? (Fraction){i * (n - 1) * s.below, n * s.above - s.below} : zero;
    case POLYOP_COORDINATES_ASYMMETRIC: return (Fraction){i * s.below, s.above};
    case POLYOP_COORDINATES_TF_HALF_PIXEL_FOR_NN: centre.above += s.above; break;
    }
    return centre;
}

/* Right from 0 up; below that, all is held to 0 anyway. */
static int64_t nearest(Fraction x, PolyopRounding rounding)
{
    const int64_t added[] = {[POLYOP_ROUNDING_HALF_DOWN] = x.below - 1,
                             [POLYOP_ROUNDING_HALF_UP] = x.below,
                             [POLYOP_ROUNDING_DOWN] = 0,
                             [POLYOP_ROUNDING_UP] = 2 * x.below - 1};
    return (2 * x.above + added[rounding]) / (2 * x.below);
}

static double filter(const PolyopResizeOptions *options, double d)
{
    double a = options->cubic_coefficient == 0 ? -0.75 : options->cubic_coefficient;
    if (options->mode == POLYOP_RESIZE_LINEAR)
        return d < 1 ? 1 - d : 0;
    if (d <= 1)
        return (a + 2) * d * d * d - (a + 3) * d * d + 1;
    return d < 2 ? a * (d * d * d - 5 * d * d + 8 * d - 4) : 0;
}

static int64_t held(int64_t index, int64_t n)
{
    return index < 0 ? 0 : index < n ? index : n - 1;
}

/* Element `to` of y, from the line of x that has n elements from `from` on, `inner` apart. */
static void interpolate(Array *y, int64_t to, const Array *x, int64_t from, int64_t n,
                        int64_t inner, Fraction at, double stretch,
                        const PolyopResizeOptions *options)
{
    int64_t centre = at.above / at.below, reach = (int64_t)(2 * stretch) + 2;
    double total = 0;
    for (int64_t j = centre - reach; j <= centre + reach; j++) {
        double distance = fabs((double)(j * at.below - at.above)) / (double)at.below / stretch;
        if (distance >= (options->mode == POLYOP_RESIZE_LINEAR ? 1 : 2) ||
            (options->exclude_outside && j != held(j, n)))
            continue;
        int64_t own = from + held(j, n) * inner;
        double weight = filter(options, distance);
        double size = fmax(fabs(x->values[own]), x->magnitudes[own]);
        total += weight;
        y->values[to] += weight * x->values[own];
        /* In float64 the coordinate's own rounding, which grows with it, moves every weight. */
        y->magnitudes[to] +=
            size * (fabs(weight) + (x->dtype == TYPE_FLOAT64 ? 1 + (double)j / stretch / 4 : 0));
    }
    y->values[to] /= total;
    y->magnitudes[to] /= total;
}

Array *reference_resize(const Array *x, int axis, int64_t above, int64_t below,
                        const PolyopResizeOptions *options)
{
    PolyopShape shape = x->shape;
    int64_t n = shape.dims[axis], m = n * above / below, inner = 1;
    for (int i = axis + 1; i < shape.ndim; i++)
        inner *= shape.dims[i];
    shape.dims[axis] = m;
    Array *y = array_result(x, shape);
    double stretch = options->antialias && above < below ? (double)below / (double)above : 1;
    y->exact = options->mode == POLYOP_RESIZE_NEAREST;
    y->terms = x->terms + (int64_t)(4 * stretch);
    for (int64_t i = 0; i < y->count; i++) {
        int64_t from = i / (m * inner) * n * inner + i % inner;
        Fraction at =
            source_of(i / inner % m, n, m, (Fraction){above, below}, options->coordinates);
        if (y->exact)
            y->values[i] = x->values[from + held(nearest(at, options->rounding), n) * inner];
        else
            interpolate(y, i, x, from, n, inner, at, stretch, options);
    }
    return y;
}
