/* An item is the 3 by 3 taps of one row and a vector of columns, in the order of the matrix's panels. */
@include conv/winograd_taps.inc
@param Divisor rows, uint columns

Taps taps_of(uint item)
{
    Taps taps;
    uint line = divide(item, args.panel_vectors), panel = divide(line, args.rows);
    taps.row = line - panel * args.rows.value;
    taps.column = (item + (panel - line) * args.panel_vectors.value) * LANES;
    return taps;
}
