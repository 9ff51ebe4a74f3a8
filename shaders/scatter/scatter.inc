/* Sums over runs of sorted entries; see engines/scatter/scatter.h. Level 0 is the entries themselves, and each
 * block of a higher level is the sum of SCATTER_BLOCK from the level below. `block_sums` holds
 * levels 1 and up, one after the other. */
@include lib/lines.inc
@define SCATTER_BLOCK 64
@read any source, real weights?, uint origins
@write real block_sums?
@param Divisor source_inner, Divisor entries_per_line

realv sum_of_entries(uint begin, uint end, uint column)
{
    realv sum = splat(0.0);
    NO_UNROLL for (uint i = begin; i < end; i++) {
        uint entry = load_uint(origins, i), line = divide(entry, args.entries_per_line);
        realv term = load_piece(source, line, column, args.source_inner);
        sum += present(weights) ? load(weights, entry) * term : term;
    }
    return sum;
}

realv sum_of_blocks(uint begin, uint end, uint column)
{
    realv sum = splat(0.0);
    NO_UNROLL for (uint i = begin; i < end; i++)
        sum += loadv(block_sums, i * args.line_width + column, args.line_width - column);
    return sum;
}
