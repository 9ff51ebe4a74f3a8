/* Reading the window of one place in the output, from the including kernel's buffer `source`. */
@include lib/pooling.inc

struct Box {
    Range z, y, x;
    real divisor; /* along x, without that axis's share */
};

Box box_of(Place place)
{
    Box box;
    Window z = window_of(0u, place.z), y = window_of(1u, place.y);
    box.z = z.taps;
    box.y = y.taps;
    box.divisor = to_real(z.divisor) * to_real(y.divisor);
    box.x.first = place.x * args.stride[2].value;
    box.x.count = AXIS(AXIS_SIZE, 2u);
    if (ALONG_X == 0u) {
        uint number = divide(place.x, args.parts);
        Window x = window_of(2u, number);
        box.x = part_of(x.taps, place.x - number * args.parts.value, args.part_taps.value, args.dilation[2].value);
        box.divisor *= to_real(x.divisor);
    }
    return box;
}

uint row_of(Box box, uint z_tap, uint y_tap)
{
    uint z = box.z.first + z_tap * args.dilation[0].value, y = box.y.first + y_tap * args.dilation[1].value;
    return (z * AXIS(AXIS_LENGTH, 1u) + y) * AXIS(AXIS_LENGTH, 2u);
}

#define FOR_EACH_TAP(tap, range) NO_UNROLL for (uint tap = 0u; tap < range.count; tap++)

/* The sum or the maximum so far, and the tap that gave the maximum. */
struct Scan {
    realv value, winner;
};

/* As in PyTorch, the first of equal maxima wins, and the last NaN. */
maskv beats(realv value, Scan scan)
{
    return either(is_less(scan.value, value), is_nan(value));
}

Scan take(Scan scan, maskv wins, realv value, uint tap)
{
    scan.value = where(wins, value, scan.value);
    scan.winner = where(wins, to_real(tap), scan.winner);
    return scan;
}

Scan scan_row_along_x(Scan scan, Range taps, uint row, uint first_tap)
{
    realv offsets = lane_numbers * to_real(args.stride[2].value);
    FOR_EACH_TAP(tap, taps) {
        int x = to_int(taps.first + tap * args.dilation[2].value - AXIS(AXIS_BEFORE, 2u)), at = to_int(row) + x;
        realv value = load_anywhere(source, at);
        if (args.stride[2].value == 2u) {
            realv next = load_anywhere(source, at + to_int(LANES));
            value = even_lanes(value, next);
        }
        maskv inside = lanes_within(x, offsets, AXIS(AXIS_LENGTH, 2u));
        if (args.takes_maximum != 0u)
            scan = take(scan, both(inside, either(beats(value, scan), is_less(scan.winner, 0.0))), value, first_tap + tap);
        else
            scan.value += where(inside, value, 0.0);
    }
    return scan;
}

Scan scan_row(Scan scan, Range taps, uint row, uint first_tap, uint lanes)
{
    FOR_EACH_TAP(tap, taps) {
        uint at = row + (taps.first + tap * args.dilation[2].value) * args.inner;
        realv value = load_strided(source, at, SOURCE_LANE_STRIDE, lanes);
        if (args.takes_maximum != 0u)
            scan = take(scan, beats(value, scan), value, first_tap + tap);
        else
            scan.value += value;
    }
    return scan;
}

Scan scan_box(Box box, uint origin, uint lanes)
{
    Scan scan;
    scan.value = splat(args.takes_maximum != 0u ? -REAL_INFINITY : 0.0);
    /* Along x the taps are numbered with the padding, so tap 0 may not be in the input. */
    scan.winner = splat(ALONG_X != 0u ? -1.0 : 0.0);
    FOR_EACH_TAP(z, box.z)
        FOR_EACH_TAP(y, box.y) {
            if (ALONG_X != 0u)
                scan = scan_row_along_x(scan, box.x, origin + row_of(box, z, y), first_tap_of_row(z, y));
            else
                scan = scan_row(scan, box.x, origin + row_of(box, z, y) * args.inner, first_tap_of_row(z, y), lanes);
        }
    return scan;
}
