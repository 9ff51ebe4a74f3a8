/* A treap: a block lies above those of lower priority, which is a hash of its offset. That keeps
 * the depth logarithmic without any bookkeeping. */
#include "core/memory/free_blocks.h"

static uint64_t priority_of(const Block *block)
{
    uint64_t mixed = block->range.offset * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static bool precedes(const Block *a, const Block *b)
{
    return a->range.bytes != b->range.bytes ? a->range.bytes < b->range.bytes
                                            : a->range.offset < b->range.offset;
}

static Block **toward(Block *from, const Block *target)
{
    return precedes(target, from) ? &from->smaller : &from->larger;
}

void free_blocks_add(Block **tree, Block *block)
{
    while (*tree && priority_of(*tree) > priority_of(block))
        tree = toward(*tree, block);
    Block *rest = *tree, **smaller = &block->smaller, **larger = &block->larger;
    *tree = block;
    while (rest) {
        Block ***side = precedes(rest, block) ? &smaller : &larger;
        **side = rest;
        *side = toward(rest, block);
        rest = **side;
    }
    *smaller = *larger = NULL;
}

void free_blocks_remove(Block **tree, Block *block)
{
    while (*tree != block)
        tree = toward(*tree, block);
    Block *smaller = block->smaller, *larger = block->larger;
    while (smaller && larger) {
        Block **side = priority_of(smaller) > priority_of(larger) ? &smaller : &larger;
        *tree = *side;
        tree = toward(*side, block);
        *side = *tree;
    }
    *tree = smaller ? smaller : larger;
}

Block *free_blocks_best_fit(Block *tree, uint64_t bytes)
{
    Block *best = NULL;
    for (; tree; tree = tree == best ? tree->smaller : tree->larger)
        if (tree->range.bytes >= bytes)
            best = tree;
    return best;
}
