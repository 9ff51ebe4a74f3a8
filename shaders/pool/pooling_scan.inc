/* Reading the window of one place in the output, from the including kernel's buffer `source`. */
@include pool/pooling.inc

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

/* What a scan finds. Callers pass it as a literal, so that each gets a loop of its own. */
#define SCAN_SUM 0u
#define SCAN_MAXIMUM 1u
#define SCAN_WINNING_TAP 2u
#define SCAN_WINNING_PIXEL 3u /* counted through z, y and x; -1 along x if the window is empty */

/* The sum or the maximum so far, and what gave the maximum. */
struct Scan {
    realv value, winner;
};

/* As in PyTorch, the first of equal maxima wins, and the last NaN. */
maskv beats(realv value, Scan scan)
{
    return either(is_less(scan.value, value), is_nan(value));
}

Scan take(Scan scan, maskv wins, realv value, realv label)
{
    scan.value = where(wins, value, scan.value);
    scan.winner = where(wins, label, scan.winner);
    return scan;
}

Scan scan_row_along_x(uint kind, Scan scan, Range taps, uint origin, uint row, uint first_tap)
{
    int x = to_int(taps.first - AXIS(AXIS_BEFORE, 2u)), at = to_int(origin + row) + x;
    realv places = lane_numbers * to_real(args.stride[2].value);
    real low = to_real(-x), high = to_real(to_int(AXIS(AXIS_LENGTH, 2u)) - x);
    FOR_EACH_TAP(tap, taps) {
        realv value = load_anywhere(source, at);
        if (args.stride[2].value == 2u) {
            realv next = load_anywhere(source, at + to_int(LANES));
            value = even_lanes(value, next);
        }
        realv neutral = splat(kind == SCAN_SUM ? 0.0 : -REAL_INFINITY);
        maskv inside = both(is_at_most(low, places), is_less(places, high));
        value = where(inside, value, neutral);
        realv label = kind == SCAN_WINNING_PIXEL ? to_real(to_int(row) + x) + places : splat(to_real(first_tap + tap));
        if (kind == SCAN_SUM)
            scan.value += value;
        else if (kind == SCAN_MAXIMUM)
            scan = take(scan, beats(value, scan), value, label);
        else
            scan = take(scan, either(beats(value, scan), is_less(scan.winner, 0.0)), value, where(inside, label, -1.0));
        at += to_int(args.dilation[2].value);
        places += to_real(args.dilation[2].value);
    }
    return scan;
}

Scan scan_row(uint kind, Scan scan, Range taps, uint origin, uint row, uint first_tap, uint lanes)
{
    FOR_EACH_TAP(tap, taps) {
        uint pixel = row + taps.first + tap * args.dilation[2].value;
        realv value = load_strided(source, origin + pixel * args.inner, SOURCE_LANE_STRIDE, lanes);
        if (kind == SCAN_SUM)
            scan.value += value;
        else
            scan = take(scan, beats(value, scan), value, splat(to_real(to_int(kind == SCAN_WINNING_PIXEL ? pixel : first_tap + tap))));
    }
    return scan;
}

/* The box of the vector that is `done` lanes into its place. */
Box box_after(Box box, uint done)
{
    box.x.first += ALONG_X != 0u ? done * args.stride[2].value : 0u;
    return box;
}

Scan scan_box(uint kind, Box box, uint origin, uint lanes)
{
    Scan scan;
    scan.value = splat(kind == SCAN_SUM ? 0.0 : -REAL_INFINITY);
    /* Along x the taps are numbered with the padding, so tap 0 may not be in the input. */
    scan.winner = splat(ALONG_X != 0u ? -1.0 : kind == SCAN_WINNING_PIXEL ? to_real(row_of(box, 0u, 0u) + box.x.first) : 0.0);
    FOR_EACH_TAP(z, box.z)
        FOR_EACH_TAP(y, box.y) {
            if (ALONG_X != 0u)
                scan = scan_row_along_x(kind, scan, box.x, origin, row_of(box, z, y), first_tap_of_row(z, y));
            else
                scan = scan_row(kind, scan, box.x, origin, row_of(box, z, y), first_tap_of_row(z, y), lanes);
        }
    return scan;
}
