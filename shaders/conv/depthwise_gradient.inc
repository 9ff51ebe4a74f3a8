/* The filter's gradient is summed in parts: bands of grad_out's rows, cut into pieces if they are
 * long. One item takes up to DEPTHWISE_TAPS neighbouring taps. */
@define DEPTHWISE_TAPS 3u
@read any grad_out
@write real partials
@param Divisor tap_groups, Divisor tap_rows, Divisor pieces, Divisor grad_height
@param uint grad_width, uint rows, uint band_rows, uint piece_length

struct Part {
    uint number, tap_row; /* the second counts the rows of taps of all parts */
    uint tap_y, tap_x;
    uint first_row, end_row, begin, end;
};

Part part_of(uint group)
{
    Part part;
    part.tap_row = divide(group, args.tap_groups);
    part.number = divide(part.tap_row, args.tap_rows);
    part.tap_x = (group - part.tap_row * args.tap_groups.value) * DEPTHWISE_TAPS;
    part.tap_y = part.tap_row - part.number * args.tap_rows.value;
    uint band = divide(part.number, args.pieces);
    part.first_row = band * args.band_rows;
    part.end_row = min(part.first_row + args.band_rows, args.rows);
    part.begin = (part.number - band * args.pieces.value) * args.piece_length;
    part.end = min(part.begin + args.piece_length, args.grad_width);
    return part;
}
