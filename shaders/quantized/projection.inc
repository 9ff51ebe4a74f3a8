/* What the kernels of polyop_packed_linear for a few rows share. Each takes COLUMNS rows of weights at once, for
 * ROWS rows of x. With a gate, they are pairs: a result's row of the first half, and its row of the second. */
@include quantized/packed.inc
@include lib/special.inc
@read T x, T gain?, T floats?, T bias?, T residual?
@write T y
@param Divisor tiles, uint rows, uint depth, uint outputs, real epsilon
@constant ROWS, GATED
@define PROJECTION_COLUMNS 4
#define COLUMNS 4u

#define output_of(column) (GATED != 0u ? (column) / 2u : (column))
#define weight_row(column) (min(output_of(column), args.outputs - 1u) + (GATED != 0u ? (column) % 2u * args.outputs : 0u))
#define norm_factor(squares) (present(gain) ? 1.0 / sqrt((squares) / to_real(args.depth) + args.epsilon) : 1.0)

/* `second` is the sum of the next column, if there is a gate. */
void write_output(uint row, uint column, real first, real second)
{
    uint at = row * args.outputs + output_of(column);
    if (row >= args.rows || output_of(column) >= args.outputs)
        return;
    real value = first + (present(bias) ? load(bias, weight_row(column)) : 0.0);
    if (GATED != 0u)
        value *= first_lane(logistic(splat(value))) * (second + (present(bias) ? load(bias, weight_row(column + 1u)) : 0.0));
    store(y, at, present(residual) ? value + load(residual, at) : value);
}
