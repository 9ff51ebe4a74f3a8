/* Plays a faulty driver, round each kernel's launch. */
#include "faults.h"

#include "core/exec/launch.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__typeof__(launch_kernel) __real_launch_kernel, __wrap_launch_kernel;

static const char *planted = "";
static bool device_lost;

void plant_fault(const char *fault)
{
    planted = fault;
}

static bool is_planted(const char *fault)
{
    return strcspn(planted, " ") == strlen(fault) && strncmp(planted, fault, strlen(fault)) == 0;
}

static void crash(void)
{
    raise(SIGKILL); /* unlike SIGSEGV, it leaves no core file and no sanitizer catches it */
}

static void misbehave(Call *call)
{
    if (is_planted("crash"))
        crash();
    while (is_planted("hang"))
        pause();
    if (is_planted("crash-at-exit"))
        atexit(crash);
    if (is_planted("chatter")) {
        puts("a driver's chatter");
        fflush(stdout);
    }
    if (is_planted("leak"))
        pool_allocate(&call->device->pool, 1, &call->error);
    device_lost |= is_planted("lost");
    if (device_lost)
        call_fail(call, STATUS_DEVICE_LOST, "the device was lost");
}

/* The float32 at an index that may lie outside the span. */
static Span element_of(Span span, int64_t index)
{
    span.range.offset += (size_t)index * sizeof(float);
    span.range.bytes = sizeof(float);
    return span;
}

static float value_of(Call *call, Span element)
{
    float value = 0;
    call->device->backend->read(call->device->driver, element.range, &value, &call->error);
    return value;
}

static void spoil(Call *call, Span input, Span output, float last_before)
{
    int64_t count = span_count(output);
    Span last = element_of(output, count - 1);
    const float one = 1;
    if (is_planted("wrong"))
        call_upload(call, last, &(float){value_of(call, last) * 1.0001f + 1e-6f});
    if (is_planted("unwritten"))
        call_upload(call, last, &last_before);
    if (is_planted("overrun"))
        call_upload(call, element_of(output, count), &one);
    if (is_planted("underrun"))
        call_upload(call, element_of(output, -1), &one);
    if (is_planted("long-copy"))
        call_copy(call, element_of(output, count), element_of(input, span_count(input)));
    if (is_planted("scratch-overrun")) {
        ScratchMark mark = call_mark_scratch(call);
        Span scratch = call_scratch(call, TYPE_UINT8, 100001);
        scratch.range = (BufferRange){scratch.range.buffer, scratch.range.offset + 100001, 1};
        call_upload(call, scratch, &one);
        call_rewind_scratch(call, mark);
    }
    if (is_planted("scratch-read"))
        call_copy(call, last, call_scratch(call, TYPE_FLOAT32, 1));
}

void __wrap_launch_kernel(Call *call, const KernelInfo *kernel, DataType dtype, Work work,
                          const void *arguments)
{
    const Span *spans = arguments;
    Span output = {0};
    for (int i = 0; i < kernel->buffer_count; i++)
        if (kernel->buffers[i].written && span_present(spans[i]))
            output = spans[i];
    if (call_ok(call))
        misbehave(call);
    bool spoiled = *planted && call_ok(call) && span_present(output);
    float last_before = spoiled ? value_of(call, element_of(output, span_count(output) - 1)) : 0;
    __real_launch_kernel(call, kernel, dtype, work, arguments);
    if (spoiled)
        spoil(call, spans[0], output, last_before);
}
