/* The pool's tree of free blocks finds what a search of them all would, and stays shallow. */
#include "core/memory/free_blocks.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 50000,
    MAX_DEPTH = 60 /* a random tree of that many is about 40 deep */
};

static Block blocks[COUNT];

static int depth_of(const Block *tree)
{
    int smaller = tree ? depth_of(tree->smaller) : -1, larger = tree ? depth_of(tree->larger) : -1;
    return 1 + (smaller > larger ? smaller : larger);
}

static Block *searched(uint64_t bytes)
{
    Block *best = NULL;
    for (Block *block = blocks; block < blocks + COUNT; block++)
        if (!block->references && block->range.bytes >= bytes &&
            (!best || block->range.bytes < best->range.bytes))
            best = block;
    return best;
}

int main(void)
{
    Block *tree = NULL;
    for (size_t i = 0; i < COUNT; i++) {
        blocks[i].range = (BufferRange){NULL, i * 8192, 256 * (1 + i % 13)};
        free_blocks_add(&tree, &blocks[i]);
    }
    int wrong = 0;
    for (size_t turn = 0; turn < 4 * (size_t)COUNT; turn++) {
        Block *block = &blocks[turn * turn % 49999];
        (block->references ? free_blocks_add : free_blocks_remove)(&tree, block);
        block->references = !block->references;
        if (turn % 401 == 0)
            wrong += free_blocks_best_fit(tree, turn % 4000) != searched(turn % 4000);
    }
    printf("%d wrong, %d deep\n", wrong, depth_of(tree));
    return wrong == 0 && depth_of(tree) <= MAX_DEPTH ? EXIT_SUCCESS : EXIT_FAILURE;
}
