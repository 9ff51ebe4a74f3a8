#include "job.h"

#include <polyop/tensor.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

const OrtApi *ort;
const OrtEpApi *ort_ep;
long ort_version;

typedef struct Owned Owned;
struct Owned {
    void *thing;
    void (*release)(void *thing);
    Owned *older;
};

struct Job {
    jmp_buf escape;
    OrtStatus *status;
    Owned *newest;
};

static void run_until_failure(Job *job, void (*work)(Job *, void *), void *argument)
{
    if (!setjmp(job->escape))
        work(job, argument);
}

OrtStatus *job_run(void (*work)(Job *job, void *argument), void *argument)
{
    Job job = {0};
    run_until_failure(&job, work, argument);
    while (job.newest) {
        Owned *owned = job.newest;
        job.newest = owned->older;
        owned->release(owned->thing);
        free(owned);
    }
    return job.status;
}

void fail(Job *job, OrtErrorCode code, const char *format, ...)
{
    char text[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    job->status = ort->CreateStatus(code, text);
    longjmp(job->escape, 1);
}

void check(Job *job, OrtStatus *status)
{
    job->status = status;
    if (status)
        longjmp(job->escape, 1);
}

/* Never ORT_EP_FAIL, which Python answers by moving the session to the CPU for good. */
void check_polyop(Job *job, PolyopStatus status)
{
    switch (status) {
    case STATUS_SUCCESS: return;
    case STATUS_NOT_SUPPORTED: fail(job, ORT_NOT_IMPLEMENTED, "%s", polyop_last_error());
    case STATUS_TYPE_MISMATCH:
    case STATUS_DIMENSIONS_MISMATCH:
    case STATUS_INVALID_ARGUMENT:
    case STATUS_OUT_OF_RANGE: fail(job, ORT_INVALID_ARGUMENT, "%s", polyop_last_error());
    default: fail(job, ORT_FAIL, "%s (%s)", polyop_last_error(), polyop_status_name(status));
    }
}

void *allocated(Job *job, void *memory)
{
    if (!memory)
        fail(job, ORT_FAIL, "polyop is out of host memory");
    return memory;
}

void *job_own(Job *job, void *thing, void (*release)(void *thing))
{
    Owned *owned = malloc(sizeof *owned);
    if (!owned)
        release(thing);
    *(Owned *)allocated(job, owned) = (Owned){thing, release, job->newest};
    job->newest = owned;
    return thing;
}

static void release_tensor(void *tensor)
{
    polyop_tensor_release(tensor);
}

/* The program may use polyop too, and have a scope open. */
PolyopTensor *job_own_tensor(Job *job, PolyopTensor *tensor)
{
    return job_own(job, polyop_tensor_keep(tensor), release_tensor);
}

static void release_value(void *value)
{
    ort->ReleaseValue(value);
}

OrtValue *job_own_value(Job *job, OrtValue *value)
{
    return job_own(job, value, release_value);
}

void *job_zeros(Job *job, size_t count, size_t size)
{
    return job_own(job, allocated(job, calloc(count ? count : 1, size)), free);
}

char *job_text(Job *job, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = NEW(job, char, size);
    va_start(again, format);
    vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}
