/* Oclgrind must report each of these before its silence on our kernels counts. The buffer has four
 * elements that nothing has written, and there are four invocations. */
kernel void race(global int *data)
{
    data[0] = get_local_id(0);
}

kernel void overrun(global int *data)
{
    data[get_local_id(0) + 1] = 1;
}

kernel void unwritten_global(global int *data)
{
    data[get_local_id(0)] += 1;
}

kernel void unwritten_local(global int *data)
{
    local int values[8];
    values[get_local_id(0)] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_local_id(0)] = values[get_local_id(0) + 1];
}
