/* Host memory that is given out in pieces and freed all at once. */
#ifndef POLYOP_ONNX_ARENA_H
#define POLYOP_ONNX_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Chunk Chunk;

typedef struct {
    Chunk *newest, *filling;
    size_t given, budget; /* in bytes; a budget of 0 is no limit */
    bool is_over_budget, is_out_of_memory;
} Arena;

/* Zeroed memory, or NULL. */
void *arena_allocate(Arena *arena, size_t count, size_t size);
void arena_clear(Arena *arena);

/* The second frees what was given out since the first. */
Arena arena_mark(Arena *arena);
void arena_rewind(Arena *arena, Arena mark);

#endif
