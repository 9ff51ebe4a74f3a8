/* What layer norm's forward and backward passes along rows share. */
@read real moments?, real scale?
@param real epsilon, real share

struct Row {
    realv mean, variance, inverse;
};

Term term(Chunk chunk, uint position)
{
    return pair_term(chunk_load(x, chunk, position), splat(0.0));
}

Row measure_row(Chunk chunk)
{
    Term own = chunk_moments(chunk_unless(present(moments), chunk));
    Row row;
    row.mean = present(moments) ? line_load(moments, 0u, chunk) : own.value;
    row.variance = (present(moments) ? line_load(moments, args.rows, chunk) : own.second) * args.share;
    row.inverse = 1.0 / sqrt(row.variance + args.epsilon);
    return row;
}

realv normalized(Row row, Chunk chunk, uint position)
{
    return (chunk_load(x, chunk, position) - row.mean) * row.inverse;
}

realv scaled(realv value, Chunk chunk, uint position)
{
    return present(scale) ? value * position_load(scale, chunk, position) : value;
}
