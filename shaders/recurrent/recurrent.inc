/* What the gate kernels of both passes share. A step takes the first direction through one time and
 * the second through its mirror image. A sample sits out the times past its length, keeping its
 * state, which is also how its reverse direction comes to start at its own end.
 *
 * What lives for a step is [D][B][...]; what is kept for every time is [T][B][D][...]. */
@include lib/activation.inc
@include lib/team.inc
@include lib/transpose.inc
@enum CellKind CELL_RNN CELL_LSTM CELL_GRU
@read uint lengths?
/* Where that costs less than a launch, a step takes its own product: of `weights`, [D or 1][rows][depth],
 * with `product`, which is then the other factor. A GPU's team shares that, and leaves the rest to its first. */
@read real weights?
@write real product?
@param uint weight_stride, uint depth
@param uint gate_pitch /* between the rows of a step's gates */
@param uint first_time /* that the gates are there for */
@param Divisor vectors, Divisor batch
@param uint kind, uint activation, uint gate_activation
@param uint step_number, uint steps, uint directions, uint width, uint gate_width
/* Where the layer's output lies. Only if cell_stride is not 0 does it hold the LSTM's c. */
@param uint time_stride, uint direction_stride, uint sample_stride, uint cell_stride

#define HARD_SIGMOID_SLOPE 0.2

/* One vector of hidden units of one sample and direction, as offsets into each kind of buffer. */
struct Units {
    bool live;
    uint direction, row, unit;
    uint count, hidden, cell, step_gates, kept, kept_gates, in_sequence;
};

Units units_of(uint item, uint step_number)
{
    uint row = divide(item, args.vectors), direction = divide(row, args.batch);
    uint unit = (item - row * args.vectors.value) * LANES, member = row - direction * args.batch.value;
    uint time = direction == 0u ? step_number : args.steps - 1u - step_number;
    uint kept_row = ((time - args.first_time) * args.batch.value + member) * args.directions + direction;
    Units units;
    units.live = !present(lengths) || time < load_uint(lengths, member);
    units.direction = direction;
    units.row = row;
    units.unit = unit;
    units.count = args.width - unit;
    units.hidden = row * args.width + unit;
    units.cell = units.hidden + args.directions * args.batch.value * args.width;
    units.step_gates = row * args.gate_pitch + unit;
    units.kept = kept_row * args.width + unit;
    units.kept_gates = kept_row * args.gate_width + unit;
    units.in_sequence = time * args.time_stride + direction * args.direction_stride + member * args.sample_stride + unit;
    return units;
}

realv own_product(Units units, uint first_row, uint depth)
{
    uint start = units.direction * args.weight_stride + (first_row + units.unit) * args.depth;
    realv result = splat(0.0);
#if GLSL || !CPU_SHAPE
    realv sums[4];
    UNROLL for (uint l = 0u; l < 4u; l++)
        sums[l] = splat(0.0);
    NO_UNROLL for (uint k = team_rank * LANES; k < depth; k += TEAM * LANES) {
        realv factors = loadv(product, units.row * args.depth + k, args.depth - k);
        UNROLL for (uint l = 0u; l < 4u; l++)
            sums[l] = multiply_add(loadv(weights, start + min(l, units.count - 1u) * args.depth + k, args.depth - k), factors, sums[l]);
    }
    UNROLL for (uint l = 0u; l < 4u; l++)
        result = where(is_equal(lane_numbers, to_real(l)), team_sum(sum_of_lanes(sums[l])), result);
#else
    NO_UNROLL for (uint l = 0u; l < min(units.count, LANES); l++) {
        realv sum = splat(0.0);
        NO_UNROLL for (uint k = 0u; k < depth; k += LANES)
            sum += loadv(weights, start + l * args.depth + k, args.depth - k) * loadv(product, units.row * args.depth + k, args.depth - k);
        result = where(is_equal(lane_numbers, to_real(l)), sum_of_lanes(sum), result);
    }
#endif
    return result;
}

#define TAKES_OWN_PRODUCT (TEAM > 1u || (CPU_SHAPE != 0u && present(weights) && !TAKES_SAMPLES))
#define IS_LEADER (TILED != 0u ? in_tile(corner_of(item)) : TEAM == 1u || (team_rank == 0u && team_is_live))
@include recurrent/recurrent_tiles.inc

realv squash(uint kind, realv x)
{
    if (kind == ACTIVATION_SIGMOID)
        return logistic(x);
    if (kind == ACTIVATION_TANH)
        return hyperbolic_tangent(x);
    if (kind == ACTIVATION_HARD_SIGMOID)
        return piecewise_activation(ACTIVATION_HARD_SIGMOID, x, HARD_SIGMOID_SLOPE, 0.5, 0.0);
    return kind == ACTIVATION_RELU ? piecewise_activation(ACTIVATION_RELU, x, 0.0, 0.0, 0.0) : x;
}

/* From squash's result, so that the backward pass need not evaluate it again. */
realv squash_gradient(uint kind, realv grad, realv y)
{
    if (kind == ACTIVATION_SIGMOID)
        return grad * (y * (1.0 - y));
    if (kind == ACTIVATION_TANH)
        return grad * ((1.0 - y) * (1.0 + y));
    if (kind == ACTIVATION_HARD_SIGMOID)
        return where(both(is_less(0.0, y), is_less(y, 1.0)), grad * HARD_SIGMOID_SLOPE, 0.0);
    return kind == ACTIVATION_RELU ? where(is_at_most(y, 0.0), 0.0, grad) : grad;
}
