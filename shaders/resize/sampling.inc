/* Where a grid's point falls in an image, and the weights of the taps * taps pixels around it:
 * 1 for nearest, 2 for bilinear and 4 for bicubic. */
@read T grid
@param Divisor points_per_image, uint image_height, uint image_width, uint taps

/* Along one axis: the first tap's pixel, and how far the point is past a whole number. */
struct Footprint {
    int first;
    real fraction;
};

real pixels_per_unit(uint size)
{
    return 0.5 * to_real(size - 1u);
}

Footprint footprint_of(real coordinate, uint size)
{
    real position = (coordinate + 1.0) * pixels_per_unit(size);
    real whole = args.taps == 1u ? rint(position) : floor(position);
    bool fits = whole > -4.0 && whole <= 2147483520.0; /* and so is not NaN */
    Footprint result;
    result.first = fits ? to_int(whole) - (args.taps == 4u ? 1 : 0) : -4;
    result.fraction = fabs(position) < REAL_INFINITY ? position - whole : REAL_NAN;
    return result;
}

#define footprint_across(point) footprint_of(load(grid, 2u * (point)), args.image_width)
#define footprint_down(point) footprint_of(load(grid, 2u * (point) + 1u), args.image_height)

/* Keys' cubic with a = -0.75, in factors, so that it is accurate near its zeros. */
real tap_weight(Footprint footprint, uint tap)
{
    if (args.taps == 1u)
        return 1.0;
    bool before = 2u * tap < args.taps;
    real gap = before ? footprint.fraction : 1.0 - footprint.fraction, rest = before ? 1.0 - footprint.fraction : footprint.fraction;
    if (args.taps == 2u)
        return rest;
    return tap == 0u || tap == 3u ? -0.75 * gap * rest * rest : rest * (1.0 + gap - 1.25 * gap * gap);
}

/* The weight's derivative by the position. */
real tap_slope(Footprint footprint, uint tap)
{
    bool before = 2u * tap < args.taps;
    real gap = before ? footprint.fraction : 1.0 - footprint.fraction, slope = -1.0;
    if (args.taps == 4u)
        slope = tap == 0u || tap == 3u ? -0.75 * (1.0 - gap) * (1.0 - 3.0 * gap) : (3.75 * gap - 4.5) * gap;
    return before ? slope : -slope;
}

#define OUTSIDE 0xffffffffu

/* The tap's pixel in its own image, or OUTSIDE. */
uint tap_pixel(Footprint down, uint row_tap, Footprint across, uint column_tap)
{
    uint row = to_uint(down.first) + row_tap, column = to_uint(across.first) + column_tap;
    return row < args.image_height && column < args.image_width ? row * args.image_width + column : OUTSIDE;
}

uint first_pixel_of_image(uint point)
{
    return divide(point, args.points_per_image) * args.image_height * args.image_width;
}
