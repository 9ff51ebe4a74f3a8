/* Runs cases in a worker process, which is replaced when a driver crashes, hangs or fails. */
#ifndef POLYOP_CLI_RUNNER_H
#define POLYOP_CLI_RUNNER_H

#include "catalog.h"
#include "system.h"

#define WORKER_COMMAND "conform-worker"

enum {
    DEFAULT_TIMEOUT_SECONDS = 120
};

typedef struct {
    char selector[256]; /* empty: the default device */
    uint64_t seed;
    bool guards;
} RunSettings;

/* The caller sets the first three. */
typedef struct {
    RunSettings settings;
    double timeout;  /* seconds for a case; may be INFINITY */
    bool in_process; /* no worker, and so no timeout */

    PolyopDeviceProperties properties;
    char error[1024]; /* why a function gave false */
    Child *worker;
    PolyopDevice *device; /* in_process */
} Runner;

bool runner_open(Runner *runner);

/* A crash or a hang is an outcome. False means that the case was not run, and no other can be. */
bool runner_run(Runner *runner, const CaseKey *key, Outcome *outcome);

/* False if the driver crashed or hung as it closed. */
bool runner_close(Runner *runner);

#endif
