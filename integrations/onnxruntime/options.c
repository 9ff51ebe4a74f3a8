#include "options.h"

#include <errno.h>

static const char prefix[] = "ep." PROVIDER_NAME ".";

static bool read_flag(Job *job, const char *name, const char *text)
{
    bool is_on = !strcmp(text, "1") || !strcmp(text, "true") || !strcmp(text, "True");
    if (!is_on && strcmp(text, "0") != 0 && strcmp(text, "false") != 0 &&
        strcmp(text, "False") != 0)
        fail(job, ORT_INVALID_ARGUMENT, "polyop's option %s is \"%s\"; it must be 0 or 1", name,
             text);
    return is_on;
}

static uint64_t read_bytes(Job *job, const char *name, const char *text)
{
    char *end;
    errno = 0;
    uint64_t bytes = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno)
        fail(job, ORT_INVALID_ARGUMENT,
             "polyop's option %s is \"%s\"; it must be a whole number of bytes", name, text);
    return bytes;
}

static void read_option(Job *job, Options *options, const char *name, const char *text)
{
    if (!strcmp(name, "device"))
        options->device = *text ? text : NULL;
    else if (!strcmp(name, "float16"))
        options->float16 = read_flag(job, name, text);
    else if (!strcmp(name, "memory_budget"))
        options->memory_budget = read_bytes(job, name, text);
    else if (!strcmp(name, "cache_dir"))
        options->cache_dir = text;
    else
        fail(job, ORT_INVALID_ARGUMENT,
             "polyop has no option \"%s\"; it has device, float16, memory_budget and cache_dir",
             name);
}

static void release_pairs(void *pairs)
{
    ort->ReleaseKeyValuePairs(pairs);
}

Options read_options(Job *job, const OrtSessionOptions *session_options)
{
    OrtKeyValuePairs *pairs;
    check(job, ort->GetSessionOptionsConfigEntries(session_options, &pairs));
    job_own(job, pairs, release_pairs);
    const char *const *keys, *const *values;
    size_t count;
    ort->GetKeyValuePairs(pairs, &keys, &values, &count);

    const char *saves = ort->GetKeyValue(pairs, "ep.context_enable");
    if (saves && !strcmp(saves, "1"))
        fail(job, ORT_NOT_IMPLEMENTED,
             "ep.context_enable is 1; polyop saves no compiled models, but keeps its kernels in "
             "cache_dir");
    const char *no_fallback = ort->GetKeyValue(pairs, "session.disable_cpu_ep_fallback");
    Options options = {.may_fall_back = !no_fallback || strcmp(no_fallback, "1") != 0};
    for (size_t i = 0; i < count; i++)
        if (!strncmp(keys[i], prefix, strlen(prefix)))
            read_option(job, &options, keys[i] + strlen(prefix), values[i]);
    return options;
}
