#include "allocate.h"

#include <stdio.h>
#include <stdlib.h>

static void *or_exit(void *memory)
{
    if (!memory) {
        fputs("polyop: out of host memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *must_allocate(int64_t count, size_t size)
{
    return or_exit(calloc(count > 0 ? (size_t)count : 1, size));
}

void *must_resize(void *memory, int64_t count, size_t size)
{
    return or_exit(realloc(memory, (count > 0 ? (size_t)count : 1) * size));
}
