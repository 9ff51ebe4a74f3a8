#include "runner.h"

#include "commands.h"

#include <stdlib.h>
#include <string.h>

enum {
    MIN_OPEN_SECONDS = 60, /* opening and closing may take longer than a short --timeout */
    REOPEN_ATTEMPTS = 4    /* a GPU takes a while to reset */
};

/* Both ends are the same program, so structs cross as they are. The worker reads RunSettings and
 * answers with a Greeting, then answers each Request with an Outcome. */
typedef struct {
    char mark[32];
    bool opened;
    PolyopDeviceProperties properties;
    char error[1024];
} Greeting;

typedef struct {
    int family, op, dtype, layout, index;
} Request;

static PolyopDevice *open_device(const RunSettings *settings, Greeting *greeting)
{
    PolyopDeviceOptions options = {
        .struct_size = sizeof options, .selector = settings->selector, .guards = settings->guards};
    /* A failure must replay on another machine, whose cache holds another tuning. */
    options.tuning = getenv("POLYOP_TUNING") ? NULL : "off";
    PolyopDevice *device = NULL;
    *greeting =
        (Greeting){.mark = WORKER_COMMAND, .properties.struct_size = sizeof greeting->properties};
    greeting->opened = polyop_device_open_with(&options, &device) == STATUS_SUCCESS &&
                       polyop_device_properties(device, &greeting->properties) == STATUS_SUCCESS;
    if (greeting->opened)
        return device;
    snprintf(greeting->error, sizeof greeting->error, "%s", polyop_last_error());
    polyop_device_close(device);
    return NULL;
}

static bool answer(FILE *parent, const void *data, size_t bytes)
{
    return fwrite(data, bytes, 1, parent) == 1 && fflush(parent) == 0;
}

int command_conform_worker(int argc, char **argv)
{
    (void)argv;
    RunSettings settings;
    FILE *parent = argc == 0 && !system_terminal_columns(stdout) ? child_connect() : NULL;
    if (!parent || fread(&settings, sizeof settings, 1, stdin) != 1) {
        fputs("polyop: " WORKER_COMMAND " is only for `polyop conform` to start\n", stderr);
        return EXIT_USAGE;
    }
    Greeting greeting;
    PolyopDevice *device = open_device(&settings, &greeting);
    bool connected = answer(parent, &greeting, sizeof greeting);
    Request request;
    while (device && connected && fread(&request, sizeof request, 1, stdin) == 1) {
        CaseKey key =
            catalog_key(&catalog_families[request.family]->operators[request.op],
                        (PolyopDataType)request.dtype, (PolyopLayout)request.layout, request.index);
        Outcome outcome = catalog_run(&key, settings.seed, device);
        connected = answer(parent, &outcome, sizeof outcome);
    }
    polyop_device_close(device);
    return EXIT_SUCCESS;
}

static double patience(const Runner *runner)
{
    return fmax(runner->timeout, MIN_OPEN_SECONDS);
}

static bool finish_worker(Runner *runner, double seconds, Explanation *how)
{
    bool clean = child_finish(runner->worker, seconds, how);
    runner->worker = NULL;
    return clean;
}

/* Says what became of a worker that gave no answer. */
static void lose_worker(Runner *runner, Reception reception, double waited, Explanation *how)
{
    finish_worker(runner, reception == RECEIVE_ENDED ? patience(runner) : 0, how);
    if (reception == RECEIVE_TIMED_OUT)
        snprintf(how->text, sizeof how->text, "gave no answer in %g s, and was killed", waited);
}

static void start_worker(Runner *runner, Greeting *greeting)
{
    Explanation how;
    runner->worker = child_start(WORKER_COMMAND, &how);
    if (!runner->worker) {
        snprintf(greeting->error, sizeof greeting->error,
                 "cannot start a worker process: %s; --in-process does without", how.text);
        return;
    }
    child_send(runner->worker, &runner->settings, sizeof runner->settings);
    Reception reception =
        child_receive(runner->worker, greeting, sizeof *greeting, patience(runner));
    if (reception != RECEIVED || strcmp(greeting->mark, WORKER_COMMAND) != 0) {
        lose_worker(runner, reception, patience(runner), &how);
        greeting->opened = false;
        snprintf(greeting->error, sizeof greeting->error,
                 "the worker process %s before it had opened the device; --in-process does without",
                 reception == RECEIVED ? "printed something else" : how.text);
    } else if (!greeting->opened) {
        finish_worker(runner, patience(runner), &how);
    }
}

static bool connect_device(Runner *runner, Greeting *greeting)
{
    *greeting = (Greeting){0};
    if (runner->in_process)
        runner->device = open_device(&runner->settings, greeting);
    else
        start_worker(runner, greeting);
    snprintf(runner->error, sizeof runner->error, "%s",
             !greeting->opened && system_interrupted() ? "interrupted" : greeting->error);
    return greeting->opened;
}

bool runner_open(Runner *runner)
{
    Greeting greeting;
    if (!connect_device(runner, &greeting))
        return false;
    runner->properties = greeting.properties;
    return true;
}

/* If a GPU has dropped out, the same selector may now mean another device. */
static bool reopen(Runner *runner)
{
    Greeting greeting;
    for (int attempt = 1; !connect_device(runner, &greeting); attempt++) {
        if (attempt == REOPEN_ATTEMPTS || system_interrupted())
            return false;
        system_sleep(attempt);
    }
    if (strcmp(greeting.properties.selector, runner->properties.selector) == 0 &&
        strcmp(greeting.properties.name, runner->properties.name) == 0)
        return true;
    snprintf(runner->error, sizeof runner->error, "the device has gone, and %s has taken its place",
             greeting.properties.name);
    return false;
}

static bool run_in_worker(Runner *runner, const CaseKey *key, Outcome *outcome)
{
    Request request = {0, (int)(key->op - key->family->operators), (int)key->dtype,
                       (int)key->layout, key->index};
    while (catalog_families[request.family] != key->family)
        request.family++;
    child_send(runner->worker, &request, sizeof request);
    Reception reception = child_receive(runner->worker, outcome, sizeof *outcome, runner->timeout);
    if (reception == RECEIVED)
        return true;
    Explanation how;
    lose_worker(runner, reception, runner->timeout, &how);
    *outcome =
        (Outcome){.verdict = reception == RECEIVE_TIMED_OUT ? VERDICT_TIMEOUT : VERDICT_CRASH};
    snprintf(outcome->message, sizeof outcome->message, "%s: the process %s", key->id, how.text);
    return !system_interrupted();
}

bool runner_run(Runner *runner, const CaseKey *key, Outcome *outcome)
{
    if (!system_interrupted() && !runner->worker && !runner->device && !reopen(runner))
        return false;
    if (system_interrupted() || (runner->worker && !run_in_worker(runner, key, outcome))) {
        snprintf(runner->error, sizeof runner->error, "interrupted");
        return false;
    }
    if (runner->device)
        *outcome = catalog_run(key, runner->settings.seed, runner->device);
    /* The device may be lost, or its driver in any state: the next case gets a new one. */
    if (outcome->verdict == VERDICT_FAIL && outcome->status != STATUS_SUCCESS)
        runner_close(runner);
    return true;
}

bool runner_close(Runner *runner)
{
    polyop_device_close(runner->device);
    runner->device = NULL;
    Explanation how;
    if (!runner->worker || finish_worker(runner, patience(runner), &how))
        return true;
    snprintf(runner->error, sizeof runner->error, "after its last case, the worker process %s",
             how.text);
    return false;
}
