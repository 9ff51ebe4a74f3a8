/* With PHASED, one launch does several products that differ only in what their tables say, such as the phases
 * of a strided gradient. They take the place of the shares of k. */
@constant PHASED
@define PHASE_QUADS 128u

#define IS_PHASED (PHASED != 0u)
#define first_table_quad (IS_PHASED ? own_phase() * PHASE_QUADS : 0u)

uint own_phase()
{
    uint layer = divide(divide(min(own_item, args.item_count - 1u), args.m_tiles), args.n_tiles);
    return layer - divide(layer, args.splits) * args.splits.value;
}
