/* Device memory, carved out of large driver buffers. The device's lock guards it.
 *
 * A released block can be handed out again at once: the queue is in order, so whatever is enqueued
 * for its new owner comes after the last use by its old one. */
#ifndef POLYOP_CORE_MEMORY_POOL_H
#define POLYOP_CORE_MEMORY_POOL_H

#include "backend/backend.h"

typedef struct Chunk Chunk;

/* These two are guard.c's. */
typedef struct {
    size_t bytes; /* that were asked for; 0 in a block without guards */
    unsigned char mark;
    bool watched;
    struct Block *next_watched;
} BlockGuard;

typedef struct {
    bool enabled;
    unsigned installed;
    struct Block *watched; /* what the present call may have written */
    Error breach;
} PoolGuards;

typedef struct Block {
    BufferRange range; /* whole multiples of BACKEND_ALIGNMENT, unless unpooled */
    int references;    /* 0 while it is free */
    Chunk *chunk;      /* NULL in the application's buffer, where the range ends with the tensor */
    struct Block *before, *after;   /* neighbours in the chunk */
    struct Block *smaller, *larger; /* in the chunk's tree of free blocks */
    struct Block *next_scratch;     /* for the call that holds it */
    bool is_scratch;
    uint64_t derived_at; /* see derived.h */
    BlockGuard guard;
} Block;

typedef struct {
    const Backend *backend;
    BackendDevice *device;
    uint64_t budget; /* 0: none */
    uint64_t max_chunk_bytes;
    bool unpooled;                  /* each block is a new buffer, of just its size */
    void (*make_room)(void *owner); /* releases the blocks that can be done without; may be NULL */
    void *owner;
    Chunk *chunks; /* oldest first */
    uint64_t in_use, peak_in_use, reserved;
    uint64_t reported_peak; /* since the caller last reset it */
    PoolGuards guards;
} Pool;

/* While calls are recorded, a block only stands for memory that is found later. Its buffer is then
 * a number with the lowest bit set, which the address of none has. */
static inline bool is_stand_in(BufferRange range)
{
    return (uintptr_t)range.buffer & 1;
}

static inline int stand_in_number(BufferRange range)
{
    return (int)((uintptr_t)range.buffer >> 1);
}

static inline BufferRange stand_in_range(int number, size_t offset, size_t bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (BufferRange){(BackendBuffer *)((uintptr_t)number << 1 | 1), offset, bytes};
}

/* A block with one reference, or NULL and an error. bytes is not 0. */
Block *pool_allocate(Pool *pool, uint64_t bytes, Error *error);

/* A block that stands for part of a wrapped buffer, and destroys that when it goes or fails. */
Block *pool_enclose(Pool *pool, BufferRange range, Error *error);

/* Drops a reference. NULL is ignored. */
void pool_release(Pool *pool, Block *block);

/* Gives every wholly free chunk back to the driver. */
void pool_trim(Pool *pool);

#endif
