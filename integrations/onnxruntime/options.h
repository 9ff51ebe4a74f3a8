/* A session's options for the provider; docs/onnxruntime.md describes each. */
#ifndef POLYOP_PROVIDER_OPTIONS_H
#define POLYOP_PROVIDER_OPTIONS_H

#include "job.h"

#define PROVIDER_NAME "polyop"

typedef struct {
    const char *device;    /* a selector, or NULL */
    const char *cache_dir; /* NULL: polyop's own choice */
    uint64_t memory_budget;
    bool float16;
    bool may_fall_back; /* to the CPU */
} Options;

/* The texts last as long as the job. */
Options read_options(Job *job, const OrtSessionOptions *session_options);

#endif
