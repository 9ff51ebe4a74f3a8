#include "onnx/values/context.h"

#include "base/numbers.h"
#include "base/os.h"
#include "onnx/graph/graph.h"

#include <stdio.h>
#include <string.h>

Frame frame_begin(Context *c)
{
    Status status = polyop_scope_begin();
    c->open_frames += !status;
    check(c, status);
    return (Frame){c->temporaries};
}

static void release_temporaries(Context *c, const Value *older)
{
    while (c->temporaries != older) {
        Value *value = c->temporaries;
        c->temporaries = value->next_temporary;
        c->temporary_count--;
        value->is_temporary = false;
        value_release(value);
    }
}

void frame_end(Context *c, Frame frame)
{
    release_temporaries(c, frame.older);
    polyop_scope_end();
    c->open_frames--;
}

void frame_end_keeping(Context *c, Frame frame, Value *const *kept, int count)
{
    for (int i = 0; i < count; i++)
        value_retain(kept[i]);
    frame_end(c, frame);
    for (int i = 0; i < count; i++)
        if (kept[i] && !kept[i]->is_temporary)
            value_give_to_frame(c, kept[i]);
        else
            value_release(kept[i]);
}

void frame_restart(Context *c, Frame frame, Value *const *kept, int count)
{
    frame_end_keeping(c, frame, kept, count);
    frame_begin(c); /* which `frame` still describes: its start is before those that were kept */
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
    if (!c->is_rehearsal) { /* which is part of a run */
        c->stopping->observer.asked_at = c->stopping->drained_at = os_seconds();
        c->stopping->calls = 0;
    }
    bool is_in_callers = c->is_recorded = c->library->plans->note_run(c->device, true);
    run_until_failure(c, work, argument);
    context_pause(c, false);
    polyop_recording_release(c->recording);
    c->recording = NULL;
    if (is_in_callers)
        c->library->plans->note_run(c->device, false);
    while (c->open_frames > 0)
        frame_end(c, (Frame){NULL});
    arena_clear(&c->scratch);
    status = polyop_batch_end(c->device);
    if (status && !c->error.status)
        error_set(&c->error, status, "%s", polyop_last_error());
    return c->error.status;
}

bool context_pause(Context *c, bool is_paused)
{
    bool was_paused = c->is_paused;
    if (is_paused != was_paused)
        c->library->plans->pause(c->device, c->is_paused = is_paused);
    return was_paused;
}

Status context_catch(Context *c, void (*work)(Context *c), Error *failure)
{
    jmp_buf outer;
    memcpy(outer, c->escape, sizeof outer);
    if (!setjmp(c->escape))
        work(c);
    memcpy(c->escape, outer, sizeof outer);
    *failure = c->error;
    c->error.status = STATUS_SUCCESS;
    return failure->status;
}

void fail(Context *c, Status status, const char *format, ...)
{
    Error cause;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&cause, status, format, arguments);
    va_end(arguments);
    if (c->node)
        error_set(&c->error, status, "%.80s \"%.160s\": %s", node_origin(c->node), c->node->name,
                  cause.text);
    else
        c->error = cause;
    c->cause_at = c->node ? (size_t)snprintf(NULL, 0, "%.80s \"%.160s\": ", node_origin(c->node),
                                             c->node->name)
                          : 0;
    longjmp(c->escape, 1);
}

/* Work that is enqueued cannot be called back, so little of it is allowed to pile up. The number of
 * calls between waits adapts, and a model that a device runs quickly soon has none. */
static void drain_if_due(Context *c, double now)
{
    const double short_seconds = 0.1, long_seconds = 0.4;
    Stopping *stopping = c->stopping;
    if (++stopping->calls < stopping->calls_per_drain && now - stopping->drained_at < long_seconds)
        return;
    Status status = c->library->finish("waiting", c->device);
    if (status)
        fail(c, status, "%s", polyop_last_error());
    double seconds = os_seconds() - stopping->drained_at;
    if (seconds < short_seconds)
        stopping->calls_per_drain = 2 * stopping->calls;
    else if (seconds > long_seconds)
        stopping->calls_per_drain = MAX(stopping->calls / 2, 1);
    stopping->drained_at += seconds;
    stopping->calls = 0;
}

void check(Context *c, Status status)
{
    Observer *observer = &c->stopping->observer;
    if (status && status != STATUS_STOPPED)
        fail(c, status, "%s", polyop_last_error());
    if (!status && !observer->should_stop)
        return;
    if (!status && !c->is_recorded)
        drain_if_due(c, os_seconds());
    if (status || observer_check(observer, &c->error)) {
        c->node = NULL;
        fail(c, STATUS_STOPPED, "should_stop asked it to stop");
    }
}

void fail_to_allocate(Context *c, const Arena *arena)
{
    if (arena->is_over_budget && arena->budget)
        UNSUPPORTED(c, "%s: it needs more than %zu MiB on the host",
                    c->model ? "its work is too large" : "the model is too intricate",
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
