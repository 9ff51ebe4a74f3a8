/* Where the 3 by 3 taps are for one row and column of the filter's matrix. */
@param uint filter_start, uint filter_row_stride, uint filter_column_stride, uint tap_strides[2]

struct Taps {
    uint row, column;
};

uint tap_at(Taps taps, uint y, uint x)
{
    return args.filter_start + taps.row * args.filter_row_stride + taps.column * args.filter_column_stride + y * args.tap_strides[0] + x * args.tap_strides[1];
}
