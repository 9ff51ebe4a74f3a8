/* Arrays that grow. */
#ifndef POLYOP_BASE_LIST_H
#define POLYOP_BASE_LIST_H

#include "base/error.h"

#include <stdlib.h>

/* Gives an array of `count` items, which only this has grown, room for one more. NULL if the host
 * has no memory, and the array is then as it was. */
static inline void *list_with_room(void *items, int count, size_t size, Error *error)
{
    bool is_full = (count & (count - 1)) == 0;
    void *roomy = !is_full                ? items
                  : count < INT32_MAX / 2 ? realloc(items, (count ? 2 * (size_t)count : 1) * size)
                                          : NULL;
    if (!roomy)
        error_out_of_host_memory(error);
    return roomy;
}

#endif
