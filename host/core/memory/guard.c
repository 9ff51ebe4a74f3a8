#include "core/memory/guard.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    POISON = 0xff, /* NaN in every floating type */
    FIRST_MARK = 0xf1,
    MARK_COUNT = 14,
    PAINT_BYTES = 1 << 20,
    SMALL_BYTES = 16384 /* a block that is cheaper to read whole than at both ends */
};

/* Positions count from the start of the first guard. */
static size_t contents_end(const Block *block)
{
    return GUARD_BYTES + block->guard.bytes;
}

static size_t whole_bytes(const Block *block)
{
    return GUARD_BYTES + block->range.bytes + GUARD_BYTES;
}

static BufferRange part_of(const Block *block, size_t start, size_t end)
{
    return (BufferRange){block->range.buffer, block->range.offset - GUARD_BYTES + start,
                         end - start};
}

/* Guards are NaN too, so a stray read shows in the results. They differ between blocks, or a copy
 * that ran past the ends of two would change nothing. */
static unsigned char guard_byte(const Block *block, size_t position)
{
    return position % 2 ? POISON : block->guard.mark;
}

static Status paint(const Pool *pool, const Block *block, size_t start, size_t end, Error *error)
{
    unsigned char *data = malloc(MIN(end - start, PAINT_BYTES));
    if (!data)
        return error_out_of_host_memory(error);
    Status status = STATUS_SUCCESS;
    for (; start < end && !status; start += PAINT_BYTES) {
        size_t stop = MIN(end, start + PAINT_BYTES);
        memset(data, POISON, stop - start);
        for (size_t at = start; at < MIN(stop, GUARD_BYTES); at++)
            data[at - start] = guard_byte(block, at);
        for (size_t at = MAX(start, contents_end(block)); at < stop; at++)
            data[at - start] = guard_byte(block, at);
        status = pool->backend->write(pool->device, part_of(block, start, stop), data, error);
    }
    free(data);
    return status;
}

/* data holds the positions from start to end. */
static void compare(Pool *pool, const Block *block, const unsigned char *data, size_t start,
                    size_t end)
{
    size_t first = 0, last = 0;
    bool breached = false;
    for (size_t at = start; at < end; at++) {
        if (data[at - start] != guard_byte(block, at)) {
            first = breached ? first : at;
            last = at;
            breached = true;
        }
    }
    if (!breached)
        return;
    Error ignored;
    paint(pool, block, start, end, &ignored); /* so that no later call is blamed */
    if (!pool->guards.breach.status)
        error_set(&pool->guards.breach, STATUS_INTERNAL_ERROR,
                  "the guard %s a buffer of %zu bytes was overwritten, at offsets %" PRId64
                  " to %" PRId64 "; the device must write only inside it",
                  start == 0 ? "before" : "after", block->guard.bytes, (int64_t)first - GUARD_BYTES,
                  (int64_t)last - GUARD_BYTES);
}

static void check_block(Pool *pool, const Block *block)
{
    unsigned char data[SMALL_BYTES];
    size_t after = contents_end(block), end = whole_bytes(block);
    bool small = end <= sizeof data;
    unsigned char *tail = data + (small ? after : GUARD_BYTES);
    const Backend *backend = pool->backend;
    Error error;
    if (backend->read(pool->device, part_of(block, 0, small ? end : GUARD_BYTES), data, &error) ||
        (!small && backend->read(pool->device, part_of(block, after, end), tail, &error))) {
        if (!pool->guards.breach.status)
            pool->guards.breach = error;
        return;
    }
    compare(pool, block, tail, after, end);
    compare(pool, block, data, 0, GUARD_BYTES);
}

Status guard_install(Pool *pool, Block *block, uint64_t bytes, Error *error)
{
    block->range.offset += GUARD_BYTES;
    block->range.bytes -= 2 * (size_t)GUARD_BYTES;
    block->guard.bytes = bytes;
    block->guard.mark = (unsigned char)(FIRST_MARK + pool->guards.installed++ % MARK_COUNT);
    Status status = paint(pool, block, 0, whole_bytes(block), error);
    if (!status)
        guard_watch(pool, block);
    return status;
}

void guard_remove(Pool *pool, Block *block)
{
    if (block->guard.watched) {
        Block **link = &pool->guards.watched;
        while (*link != block)
            link = &(*link)->guard.next_watched;
        *link = block->guard.next_watched;
        check_block(pool, block);
    }
    block->range = part_of(block, 0, whole_bytes(block));
    block->guard = (BlockGuard){0};
}

void guard_watch(Pool *pool, Block *block)
{
    if (!block || !block->guard.bytes || block->guard.watched)
        return;
    block->guard.watched = true;
    block->guard.next_watched = pool->guards.watched;
    pool->guards.watched = block;
}

void guard_check(Pool *pool, Error *error)
{
    PoolGuards *guards = &pool->guards;
    for (; guards->watched; guards->watched = guards->watched->guard.next_watched) {
        guards->watched->guard.watched = false;
        check_block(pool, guards->watched);
    }
    if (guards->breach.status && !error->status)
        *error = guards->breach;
    guards->breach.status = STATUS_SUCCESS;
}
