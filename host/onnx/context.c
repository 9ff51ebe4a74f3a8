#include "onnx/context.h"

#include "onnx/graph.h"

#include <stdio.h>
#include <string.h>

Frame frame_begin(Context *c)
{
    check(c, polyop_scope_begin());
    c->open_frames++;
    return (Frame){c->temporaries};
}

static void release_temporaries(Context *c, const Value *older)
{
    while (c->temporaries != older) {
        Value *value = c->temporaries;
        c->temporaries = value->next_temporary;
        c->temporary_count--;
        value_release(value);
    }
}

void frame_end(Context *c, Frame frame)
{
    release_temporaries(c, frame.older);
    polyop_scope_end();
    c->open_frames--;
}

static void run_until_failure(Context *c, void (*work)(Context *, void *), void *argument)
{
    if (setjmp(c->escape))
        return;
    frame_begin(c);
    work(c, argument);
}

Status context_try(Context *c, void (*work)(Context *, void *), void *argument)
{
    Status status = polyop_batch_begin(c->device);
    if (status)
        return error_set(&c->error, status, "%s", polyop_last_error());
    run_until_failure(c, work, argument);
    while (c->open_frames > 0)
        frame_end(c, (Frame){NULL});
    arena_clear(&c->scratch);
    status = polyop_batch_end(c->device);
    if (status && !c->error.status)
        error_set(&c->error, status, "%s", polyop_last_error());
    return c->error.status;
}

void fail(Context *c, Status status, const char *format, ...)
{
    Error cause;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&cause, status, format, arguments);
    va_end(arguments);
    if (c->node)
        error_set(&c->error, status, "%.80s \"%.160s\": %s", c->node->operation, c->node->name,
                  cause.text);
    else
        c->error = cause;
    longjmp(c->escape, 1);
}

void check(Context *c, Status status)
{
    if (status)
        fail(c, status, "%s", polyop_last_error());
}

void fail_to_allocate(Context *c, const Arena *arena)
{
    if (arena->is_over_budget && arena->budget)
        UNSUPPORTED(c, "the model is too intricate: it needs more than %zu MiB on the host",
                    arena->budget >> 20);
    fail(c, STATUS_ALLOC_FAILED, "out of host memory");
}

void *allocate(Context *c, Arena *arena, size_t count, size_t size)
{
    void *memory = arena_allocate(arena, count, size);
    if (!memory)
        fail_to_allocate(c, arena);
    return memory;
}

const char *copy_text(Context *c, Arena *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(allocate(c, arena, size, 1), text, size);
}
