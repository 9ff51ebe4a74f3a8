/* The geometry of one pooling pass over [outer, z, y, x, inner]; see engines/pool/pooling_passes.c.
 *
 * An item is one place in the target. Its lanes run across inner; when that is 1, along x
 * (ALONG_X) or else across outer. A tap is one element of a window, numbered in memory order. */
@enum PoolingDivisor DIVIDE_BY_INSIDE DIVIDE_BY_PADDED DIVIDE_BY_ONE
@enum PoolingField AXIS_LENGTH AXIS_WINDOWS AXIS_SIZE AXIS_SPAN AXIS_BEFORE AXIS_PADDED AXIS_TAPS AXIS_WHOLE AXIS_FRACTION AXIS_BACK_WHOLE AXIS_BACK_FRACTION AXIS_GCD AXIS_READER_STEP AXIS_INVERSE AXIS_INVERSE_FRACTION
@define POOLING_FIELDS 15
@constant ALONG_X
@param Divisor stride[3], Divisor dilation[3], Divisor extent[3]
@param Divisor blocks, Divisor parts, Divisor part_taps
@param uint geometry[45], uint takes_maximum, uint divisor_kind
@param uint outer, uint inner, uint block, uint source_volume, uint target_volume, uint target_row

#define AXIS(field, axis) args.geometry[(axis) * POOLING_FIELDS + to_uint(field)]
#define ACROSS_OUTER (ALONG_X == 0u && args.inner == 1u)
#define SOURCE_LANE_STRIDE (ACROSS_OUTER ? args.source_volume : 1u)
#define TARGET_LANE_STRIDE (ACROSS_OUTER ? args.target_volume : 1u)

struct Place {
    uint z, y, x;
    uint source; /* where lane 0's part of the source starts */
    uint target;
    uint lanes; /* up to a block: more than one vector's worth on a CPU, to share this arithmetic */
};

Place place_of(uint item)
{
    Place place;
    uint line = ALONG_X != 0u ? item : divide(item, args.blocks);
    uint channel = ALONG_X != 0u ? 0u : (item - line * args.blocks.value) * args.block;
    uint row = divide(line, args.extent[2]), slice = divide(row, args.extent[1]);
    uint outer = divide(slice, args.extent[0]);
    place.x = (line - row * args.extent[2].value) * (ALONG_X != 0u ? args.block : 1u);
    place.y = row - slice * args.extent[1].value;
    place.z = slice - outer * args.extent[0].value;
    outer *= ACROSS_OUTER ? LANES : 1u;
    place.source = outer * args.source_volume + channel;
    place.target = outer * args.target_volume + channel + ((place.z * args.extent[1].value + place.y) * args.target_row + place.x) * args.inner;
    place.lanes = min(args.block, ALONG_X != 0u ? args.target_row - place.x : ACROSS_OUTER ? args.outer - outer : args.inner - channel);
    return place;
}

/* Where the source starts for the vector that is `done` lanes into a place. */
#define origin_of(place, done) (place.source + (ALONG_X != 0u ? 0u : done))

/* The quotient and remainder of n * numerator / denominator, though the product may not fit.
 * whole and fraction are the ratio in 32.32 fixed point, so the estimate is at most 1 short. */
uint2 times_ratio(uint n, uint numerator, uint denominator, uint whole, uint fraction)
{
    uint quotient = n * whole + mul_hi(n, fraction), rest = n * numerator - quotient * denominator;
    return rest >= denominator ? make_uint2(quotient + 1u, rest - denominator) : make_uint2(quotient, rest);
}

/* Coordinates along an axis, evenly spaced. */
struct Range {
    uint first, count;
};

/* From floor(n * ratio) up to ceil((n + 1) * ratio). */
Range adaptive_range(uint n, uint numerator, uint denominator, uint whole, uint fraction)
{
    Range range;
    uint2 end = times_ratio(n + 1u, numerator, denominator, whole, fraction);
    range.first = times_ratio(n, numerator, denominator, whole, fraction).x;
    range.count = end.x + (end.y != 0u ? 1u : 0u) - range.first;
    return range;
}

Range part_of(Range range, uint part, uint part_count, uint spacing)
{
    uint skipped = min(part * part_count, range.count);
    range.first += skipped * spacing;
    range.count = min(range.count - skipped, part_count);
    return range;
}

/* The windows that reach over an element, though with dilation they may have no tap on it. */
Range windows_over(uint axis, uint coordinate)
{
    if (AXIS(AXIS_SIZE, axis) == 0u)
        return adaptive_range(coordinate, AXIS(AXIS_WINDOWS, axis), AXIS(AXIS_LENGTH, axis), AXIS(AXIS_BACK_WHOLE, axis), AXIS(AXIS_BACK_FRACTION, axis));
    Range over;
    uint position = coordinate + AXIS(AXIS_BEFORE, axis), span = AXIS(AXIS_SPAN, axis);
    uint end = min(divide(position, args.stride[axis]) + 1u, AXIS(AXIS_WINDOWS, axis));
    over.first = min(position >= span ? divide(position - span, args.stride[axis]) + 1u : 0u, end);
    over.count = end - over.first;
    return over;
}

/* How many taps of a window lie before limit. Both coordinates count the padding. */
uint taps_before(uint axis, uint start, uint limit)
{
    return limit > start ? min(divide(limit - start - 1u, args.dilation[axis]) + 1u, AXIS(AXIS_SIZE, axis)) : 0u;
}

struct Window {
    Range taps; /* those inside the input */
    uint divisor;
};

Window window_of(uint axis, uint number)
{
    Window window;
    uint start = number * args.stride[axis].value, before = AXIS(AXIS_BEFORE, axis);
    uint end = before + AXIS(AXIS_LENGTH, axis);
    window.taps.first = start - before;
    window.taps.count = AXIS(AXIS_SIZE, axis);
    window.divisor = window.taps.count;
    if (AXIS(AXIS_SIZE, axis) == 0u) {
        window.taps = adaptive_range(number, AXIS(AXIS_LENGTH, axis), AXIS(AXIS_WINDOWS, axis), AXIS(AXIS_WHOLE, axis), AXIS(AXIS_FRACTION, axis));
        window.divisor = window.taps.count;
    } else if (start < before || start + AXIS(AXIS_SPAN, axis) > end) {
        uint skipped = taps_before(axis, start, before);
        window.taps.first += skipped * args.dilation[axis].value;
        window.taps.count = taps_before(axis, start, end) - skipped;
        window.divisor = args.divisor_kind == DIVIDE_BY_PADDED ? taps_before(axis, start, AXIS(AXIS_PADDED, axis)) : max(window.taps.count, 1u);
    }
    if (args.divisor_kind == DIVIDE_BY_ONE)
        window.divisor = 1u;
    return window;
}

uint first_tap_of_row(uint z_tap, uint y_tap)
{
    return (z_tap * AXIS(AXIS_TAPS, 1u) + y_tap) * AXIS(AXIS_TAPS, 2u);
}

/* Along x, each lane has a window of its own, and the host sees to it that the stride is 1 or 2 and
 * the span short. Lane l's window starts at start + offsets[l]. */

realv lane_taps_before(int start, realv offsets, uint limit)
{
    realv room = to_real(to_int(limit) - start) - offsets - 0.5;
    realv taps = floor(room * (1.0 / to_real(args.dilation[2].value))) + 1.0;
    return clamp(taps, splat(0.0), splat(to_real(AXIS(AXIS_SIZE, 2u))));
}

realv lane_divisors(int start, realv offsets)
{
    uint before = AXIS(AXIS_BEFORE, 2u), end = before + AXIS(AXIS_LENGTH, 2u);
    if (args.divisor_kind == DIVIDE_BY_ONE)
        return splat(1.0);
    if (start >= to_int(before) && to_uint(start) + 2u * LANES + AXIS(AXIS_SPAN, 2u) <= end)
        return splat(to_real(AXIS(AXIS_SIZE, 2u)));
    if (args.divisor_kind == DIVIDE_BY_PADDED)
        return lane_taps_before(start, offsets, AXIS(AXIS_PADDED, 2u));
    return max(lane_taps_before(start, offsets, end) - lane_taps_before(start, offsets, before), splat(1.0));
}

/* The lanes for which 0 <= start + offsets < limit. */
maskv lanes_within(int start, realv offsets, uint limit)
{
    return both(is_at_most(to_real(-start), offsets), is_less(offsets, to_real(to_int(limit) - start)));
}

/* Moves the lanes of what was loaded from element 0 to where a load from `at` would put them. */
realv as_if_from(realv v, int at)
{
    realv moved = v;
    NO_UNROLL for (uint l = to_uint(-at); l < LANES && at < 0; l++)
        moved = where(is_equal(lane_numbers, to_real(l)), lane(v, l + to_uint(at)), moved);
    return moved;
}

/* A vector from any index. Lanes beyond the row or the buffer hold nothing of use. */
#define SOURCE_COUNT (args.outer * args.source_volume)
#define IN_SOURCE(at) min(to_uint(max(at, 0)), SOURCE_COUNT - 1u)
#define IS_WELL_INSIDE(at) (CPU_SHAPE != 0u && to_uint(at) < SOURCE_COUNT - min(SOURCE_COUNT, LANES))
#define load_anywhere(x, at) (IS_WELL_INSIDE(at) ? loadv(x, to_uint(at), LANES) : as_if_from(loadv(x, IN_SOURCE(at), SOURCE_COUNT - IN_SOURCE(at)), at))
