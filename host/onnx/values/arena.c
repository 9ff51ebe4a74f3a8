#include "onnx/values/arena.h"

#include "base/numbers.h"

#include <stdlib.h>

enum {
    CHUNK_UNITS = 512
};

struct Chunk {
    Chunk *older;
    size_t used, capacity;
    max_align_t units[];
};

void *arena_allocate(Arena *arena, size_t count, size_t size)
{
    size_t budget = arena->budget ? arena->budget : SIZE_MAX / 2;
    if (arena->given > budget || count > (budget - arena->given) / size) {
        arena->is_over_budget = true;
        return NULL;
    }
    size_t units = count * size / sizeof(max_align_t) + 1;
    Chunk *chunk = arena->filling;
    if (!chunk || units > chunk->capacity - chunk->used) {
        size_t capacity = MAX(units, CHUNK_UNITS);
        chunk = calloc(1, sizeof *chunk + capacity * sizeof(max_align_t));
        if (!chunk) {
            arena->is_out_of_memory = true;
            return NULL;
        }
        chunk->capacity = capacity;
        chunk->older = arena->newest;
        arena->newest = chunk;
        if (units < CHUNK_UNITS)
            arena->filling = chunk;
    }
    arena->given += units * sizeof(max_align_t);
    chunk->used += units;
    return chunk->units + chunk->used - units;
}

Arena arena_mark(Arena *arena)
{
    Arena mark = *arena;
    arena->filling = NULL;
    return mark;
}

void arena_rewind(Arena *arena, Arena mark)
{
    while (arena->newest != mark.newest) {
        Chunk *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = mark;
}

void arena_clear(Arena *arena)
{
    arena_rewind(arena, (Arena){.budget = arena->budget});
}
