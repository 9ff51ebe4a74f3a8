#include "core/memory/pool.h"

#include "base/numbers.h"
#include "core/memory/free_blocks.h"
#include "core/memory/guard.h"

#include <inttypes.h>
#include <stdlib.h>

#define MIB ((uint64_t)1 << 20)

/* Small blocks, which are often long-lived parameters, are kept from splitting the large ones. */
#define SMALL_BLOCK_BYTES (MIB / 4)
#define SMALL_CHUNK_BYTES (8 * MIB)
#define MIN_LARGE_CHUNK_BYTES (64 * MIB)
#define MAX_SPARE_BYTES (256 * MIB)

struct Chunk {
    BufferRange range;
    bool for_small_blocks;
    Block *free_blocks; /* a tree */
    Chunk *next;
};

/* The best fit in the oldest chunk that has one. Newer chunks cannot change the choice, so a loop
 * repeats the placements of its first pass, and needs no memory that the first pass did not. */
static Block *find_free(const Pool *pool, uint64_t bytes, bool in_any_chunk)
{
    Block *best = NULL;
    for (const Chunk *chunk = pool->chunks; chunk && !best; chunk = chunk->next) {
        if (!in_any_chunk && chunk->for_small_blocks != (bytes <= SMALL_BLOCK_BYTES))
            continue;
        best = free_blocks_best_fit(chunk->free_blocks, bytes);
    }
    return best;
}

static uint64_t roomy_chunk_bytes(const Pool *pool, uint64_t bytes)
{
    uint64_t roomy = SMALL_CHUNK_BYTES;
    if (bytes > SMALL_BLOCK_BYTES)
        roomy =
            MIN(MAX(MAX(2 * bytes, pool->reserved / 2), MIN_LARGE_CHUNK_BYTES), MAX_SPARE_BYTES);
    if (pool->budget) /* a large, mostly empty chunk would use the budget up */
        roomy = MIN(roomy, pool->budget / 16);
    return MAX(bytes, MIN(roomy, pool->max_chunk_bytes) / BACKEND_ALIGNMENT * BACKEND_ALIGNMENT);
}

/* The one free block of a new chunk. */
static Block *add_chunk(Pool *pool, uint64_t bytes, bool for_small_blocks, Error *error)
{
    if (pool->budget && pool->reserved + bytes > pool->budget) {
        error_set(error, STATUS_ALLOC_FAILED,
                  "%" PRIu64 " more bytes would pass the memory budget of %" PRIu64
                  " bytes, of which %" PRIu64 " are in use",
                  bytes, pool->budget, pool->in_use);
        return NULL;
    }
    Chunk *chunk = calloc(1, sizeof *chunk);
    Block *block = calloc(1, sizeof *block);
    if (!chunk || !block)
        error_out_of_host_memory(error);
    if (!chunk || !block ||
        pool->backend->buffer_create(pool->device, bytes, &chunk->range.buffer, error)) {
        free(chunk);
        free(block);
        return NULL;
    }
    chunk->range.bytes = bytes;
    chunk->for_small_blocks = for_small_blocks;
    Chunk **last = &pool->chunks;
    while (*last)
        last = &(*last)->next;
    *last = chunk;
    pool->reserved += bytes;
    *block = (Block){.range = chunk->range, .chunk = chunk};
    free_blocks_add(&chunk->free_blocks, block);
    return block;
}

static Block *grow(Pool *pool, uint64_t bytes, Error *error)
{
    bool small = bytes <= SMALL_BLOCK_BYTES;
    if (pool->reserved > 2 * pool->peak_in_use + MAX_SPARE_BYTES)
        pool_trim(pool); /* ever larger tensors would otherwise leave a trail of chunks */
    Error first_try;
    Block *block = add_chunk(pool, roomy_chunk_bytes(pool, bytes), small, &first_try);
    if (!block)
        block = find_free(pool, bytes, true);
    if (!block && pool->make_room) {
        pool->make_room(pool->owner);
        block = find_free(pool, bytes, true);
    }
    if (!block) {
        pool->backend->trim(pool->device);
        pool_trim(pool);
        block = add_chunk(pool, bytes, small, error);
    }
    return block;
}

/* Leaves block, which is in no tree, with `bytes`, and the rest of it free. */
static bool split(Block *block, uint64_t bytes)
{
    Block *rest = malloc(sizeof *rest);
    if (!rest)
        return false;
    *rest = *block;
    rest->range.offset += bytes;
    rest->range.bytes -= bytes;
    rest->before = block;
    if (rest->after)
        rest->after->before = rest;
    block->after = rest;
    block->range.bytes = bytes;
    free_blocks_add(&rest->chunk->free_blocks, rest);
    return true;
}

static Block *take_block(Pool *pool, uint64_t bytes, Error *error)
{
    bytes = (uint64_t)round_up((int64_t)bytes, pool->unpooled ? 1 : BACKEND_ALIGNMENT);
    if (bytes > pool->max_chunk_bytes) {
        error_set(error, STATUS_ALLOC_FAILED,
                  "%" PRIu64 " bytes are needed; the device allocates at most %" PRIu64 " at once",
                  bytes, pool->max_chunk_bytes);
        return NULL;
    }
    Block *block = find_free(pool, bytes, false);
    if (!block)
        block = pool->unpooled ? add_chunk(pool, bytes, false, error) : grow(pool, bytes, error);
    if (!block)
        return NULL;
    free_blocks_remove(&block->chunk->free_blocks, block);
    if (block->range.bytes > bytes && !split(block, bytes)) {
        free_blocks_add(&block->chunk->free_blocks, block);
        error_out_of_host_memory(error);
        return NULL;
    }
    block->references = 1;
    block->derived_at = 0;
    pool->in_use += bytes;
    pool->peak_in_use = MAX(pool->peak_in_use, pool->in_use);
    pool->reported_peak = MAX(pool->reported_peak, pool->in_use);
    return block;
}

Block *pool_allocate(Pool *pool, uint64_t bytes, Error *error)
{
    if (!pool->guards.enabled)
        return take_block(pool, bytes, error);
    Block *block = take_block(pool, GUARD_BYTES + bytes + GUARD_BYTES, error);
    if (block && guard_install(pool, block, bytes, error)) {
        pool_release(pool, block);
        return NULL;
    }
    return block;
}

Block *pool_enclose(Pool *pool, BufferRange range, Error *error)
{
    Block *block = malloc(sizeof *block);
    if (block) {
        *block = (Block){.range = range, .references = 1};
    } else {
        error_out_of_host_memory(error);
        pool->backend->buffer_destroy(pool->device, range.buffer);
    }
    return block;
}

static void absorb_next(Block *block)
{
    Block *next = block->after;
    block->range.bytes += next->range.bytes;
    block->after = next->after;
    if (block->after)
        block->after->before = block;
    free(next);
}

void pool_release(Pool *pool, Block *block)
{
    if (!block || --block->references > 0)
        return;
    if (!block->chunk) {
        if (!is_stand_in(block->range))
            pool->backend->buffer_destroy(pool->device, block->range.buffer);
        free(block);
        return;
    }
    if (block->guard.bytes)
        guard_remove(pool, block);
    pool->in_use -= block->range.bytes;
    Block **tree = &block->chunk->free_blocks;
    if (block->after && block->after->references == 0) {
        free_blocks_remove(tree, block->after);
        absorb_next(block);
    }
    if (block->before && block->before->references == 0) {
        block = block->before;
        free_blocks_remove(tree, block);
        absorb_next(block);
    }
    free_blocks_add(tree, block);
    if (pool->unpooled)
        pool_trim(pool);
}

void pool_trim(Pool *pool)
{
    for (Chunk **link = &pool->chunks; *link;) {
        Chunk *chunk = *link;
        if (!chunk->free_blocks || chunk->free_blocks->range.bytes != chunk->range.bytes) {
            link = &chunk->next;
            continue;
        }
        *link = chunk->next;
        pool->reserved -= chunk->range.bytes;
        pool->backend->buffer_destroy(pool->device, chunk->range.buffer);
        free(chunk->free_blocks);
        free(chunk);
    }
}
