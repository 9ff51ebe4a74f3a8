/* What the forward and backward passes along rows share. RMS norm is not CENTRED: its mean counts as 0, and
 * its `moments` are just sums of squares. The kernel defines row_vector(chunk, position). */
@read real moments?, any scale?
@param real epsilon, real share
@constant CENTRED

struct Row {
    realv mean, variance, inverse;
};

Term term(Chunk chunk, uint position)
{
    realv value = row_vector(chunk, position);
    return single_term(CENTRED != 0u ? value : value * value);
}

Row measure_row(Chunk chunk)
{
    Row row;
    if (CENTRED != 0u) {
        Term own = chunk_moments(chunk_unless(present(moments), chunk));
        row.mean = present(moments) ? line_load(moments, 0u, chunk) : own.value;
        row.variance = (present(moments) ? line_load(moments, args.rows, chunk) : own.second) * args.share;
    } else {
        Term own = chunk_sums(chunk_unless(present(moments), chunk));
        row.mean = splat(0.0);
        row.variance = (present(moments) ? line_load(moments, 0u, chunk) : own.value) * args.share;
    }
    row.inverse = 1.0 / sqrt(row.variance + args.epsilon);
    return row;
}

realv normalized(Row row, Chunk chunk, uint position)
{
    return (row_vector(chunk, position) - row.mean) * row.inverse;
}

realv scaled(realv value, Chunk chunk, uint position)
{
    return present(scale) ? value * position_load(scale, chunk, position) : value;
}
