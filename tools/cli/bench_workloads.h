/* Calls of the sizes that real models have. The conformance cases are too small to fill a device.
 */
#ifndef POLYOP_CLI_BENCH_WORKLOADS_H
#define POLYOP_CLI_BENCH_WORKLOADS_H

#include <polyop/polyop.h>

typedef struct {
    const char *name;
    const char *shapes[2]; /* the second may be NULL */
    PolyopLayout layout;
    /* It leaves its results to the caller's scope. */
    PolyopStatus (*run)(PolyopTensor *a, PolyopTensor *b);
} Workload;

/* Ends with one that has no name. */
extern const Workload workloads[];

#endif
