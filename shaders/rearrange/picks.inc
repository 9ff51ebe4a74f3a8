/* A walk over indices that each pick an element along one axis of a tensor. Operand 0 is the index,
 * and operand 1 the start of its line. An index that failed its check is `axis`, and must not be
 * followed. */
@include lib/walk.inc
@read uint indices
@param uint axis, uint inner

#define FOR_EACH_PICK(here, l, item) FOR_EACH_STEP(here, item) NO_UNROLL for (uint l = 0u; l < min(here.count, LANES); l++)

uint picked_element(Step here, uint l)
{
    return here.at[1] + l * args.walk_stride[1] + min(load_uint(indices, here.at[0] + l), args.axis - 1u) * args.inner;
}
