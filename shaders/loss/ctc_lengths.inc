/* The extents of a CTC problem. A target of n labels has 2n + 1 states: a blank, and then each
 * label followed by a blank. Lengths that were out of range have been reported, and are held. */
@read uint input_lengths, uint target_lengths
@param uint max_frames, uint max_states

uint frames_of(uint n)
{
    return min(load_uint(input_lengths, n), args.max_frames);
}

uint labels_of(uint n)
{
    return min(load_uint(target_lengths, n), args.max_states / 2u);
}

uint states_of(uint n)
{
    return 2u * labels_of(n) + 1u;
}

/* Where a frame's states begin in an array [N,T,2S+1]. */
uint row_of(uint n, uint t)
{
    return (n * args.max_frames + t) * args.max_states;
}

/* What a sample's loss is divided by. */
real share_of(uint n, uint per_label)
{
    return per_label != 0u ? to_real(max(labels_of(n), 1u)) : 1.0;
}
