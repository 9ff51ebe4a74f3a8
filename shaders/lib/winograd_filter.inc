/* An item is the 3 by 3 taps of one row and a vector of columns, in the order of the matrix's panels. */
@param Divisor rows, uint columns
@param uint filter_start, uint filter_row_stride, uint filter_column_stride, uint tap_strides[2]

struct Taps {
    uint row, column;
};

Taps taps_of(uint item)
{
    Taps taps;
    uint line = divide(item, args.panel_vectors), panel = divide(line, args.rows);
    taps.row = line - panel * args.rows.value;
    taps.column = (item + (panel - line) * args.panel_vectors.value) * LANES;
    return taps;
}

uint tap_at(Taps taps, uint y, uint x)
{
    return args.filter_start + taps.row * args.filter_row_stride + taps.column * args.filter_column_stride + y * args.tap_strides[0] + x * args.tap_strides[1];
}
