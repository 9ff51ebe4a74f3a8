/* A run's outputs on the host. Failures are complained of. */
#ifndef POLYOP_CLI_RUN_RESULTS_H
#define POLYOP_CLI_RUN_RESULTS_H

#include "host_tensor.h"
#include "inputs.h"

typedef struct {
    const char *name;
    HostTensor tensor; /* bfloat16, which NumPy lacks, has become float32 */
} Result;

typedef struct {
    Result *items;
    int count;
} Results;

/* Runs the model. Free the results whatever it returns; with NULL for them, none is read. */
bool results_compute(PolyopModel *model, const Inputs *inputs, Results *results);
void results_free(Results *results);

/* Each output's type, shape, first values and range. */
void results_summarize(const Results *results);

#endif
