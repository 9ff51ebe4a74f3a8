/* Guard bytes round the pool's blocks, and poison in them, for a device opened with `guards`.
 * The device's lock guards all of it. */
#ifndef POLYOP_CORE_MEMORY_GUARD_H
#define POLYOP_CORE_MEMORY_GUARD_H

#include "core/memory/pool.h"

enum {
    GUARD_BYTES = BACKEND_ALIGNMENT /* before a block; after it, its padding is guarded too */
};

/* Shrinks a new block of bytes + 2 * GUARD_BYTES to its middle, paints it and watches it. */
Status guard_install(Pool *pool, Block *block, uint64_t bytes, Error *error);

/* Gives a block its whole range again, checking it first if it is watched. */
void guard_remove(Pool *pool, Block *block);

/* For a block that is about to be written. One without guards, or NULL, is ignored. */
void guard_watch(Pool *pool, Block *block);

/* Waits for the queue and checks the watched blocks, which then are watched no longer. The first
 * breach since the last check goes into *error, unless that holds a failure already. */
void guard_check(Pool *pool, Error *error);

#endif
