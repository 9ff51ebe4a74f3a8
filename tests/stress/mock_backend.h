/* A backend that computes nothing and stores nothing, so tensors of any size are free, and that
 * aborts if the core breaks a rule of backend.h. It stands where the OpenCL backend was, and
 * serves one thread. */
#ifndef TESTS_STRESS_MOCK_BACKEND_H
#define TESTS_STRESS_MOCK_BACKEND_H

#include <stdint.h>

/* Their names are selectors. */
#define MOCK_CPU "mock CPU"     /* AVX-512; buffers of 16 GiB */
#define MOCK_CARD "mock card"   /* a discrete GPU; buffers of 4 GiB */
#define MOCK_PHONE "mock phone" /* small groups, no float64; buffers of 1 GiB */

typedef struct {
    uint64_t commands;      /* enqueued so far */
    uint64_t command_limit; /* if not 0, commands from this one on fail with ALLOC_FAILED */
    uint64_t read_limit;    /* if not 0, so do reads of more bytes */
} MockQueue;

extern MockQueue mock_queue;

#endif
