/* A chunk's free blocks, in a search tree by size and then by offset. A block's range must not
 * change while it is in the tree. */
#ifndef POLYOP_CORE_MEMORY_FREE_BLOCKS_H
#define POLYOP_CORE_MEMORY_FREE_BLOCKS_H

#include "core/memory/pool.h"

void free_blocks_add(Block **tree, Block *block);
void free_blocks_remove(Block **tree, Block *block);

/* The first of the smallest blocks that have this many bytes, or NULL. */
Block *free_blocks_best_fit(Block *tree, uint64_t bytes);

#endif
