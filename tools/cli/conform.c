/* `polyop conform`: runs the operators against the float64 reference. */
#include "commands.h"
#include "emit.h"
#include "outputs.h"
#include "progress.h"
#include "replay.h"
#include "terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_SHOWN = 3 /* failures of an operator in one type */
};

static const char usage[] =
    "usage: polyop conform [OPTIONS]\n\n"
    "Runs the operators on a device and checks them against a float64 reference.\n"
    "The exit status is 0 only if cases passed and none failed.\n\n"
    "Which cases (all, unless narrowed):\n" SELECTION_USAGE
    "  --list            print their ids, and run nothing\n\n"
    "How to run them:\n"
    "  --device D        a selector from `polyop devices`, or part of a name\n"
    "  --seed N          other operands and random shapes; the default is 0\n"
    "  --strict          what is unsupported fails too\n"
    "  --timeout S       seconds before a case counts as hung; 120, or 0 for no limit\n"
    "  --no-guards       no guard bytes or poison, nor the waits that they add\n"
    "  --in-process      no worker process, for a debugger: a crash ends the run\n\n"
    "Results (a FILE may be - for standard output):\n"
    "  --json FILE       every result, for `polyop compare` and for scripts\n"
    "  --junit FILE      JUnit XML\n"
    "  --html FILE       one page with the table and plots of the errors\n"
    "  --quiet           print only the operators that fail\n"
    "  --verbose         print every case\n";

typedef struct {
    Selection selection;
    CaseList cases;
    bool list, quiet, verbose;
    Output outputs[4];
    Runner runner;
    Report report;
    Table table;
    Progress progress;
} Conform;

static bool take_run_option(Arguments *arguments, Runner *runner)
{
    RunSettings *settings = &runner->settings;
    const char *selector;
    bool no_guards;
    if (take_text(arguments, "--device", &selector)) {
        if (strlen(selector) >= sizeof settings->selector)
            arguments_fail(arguments, "--device must be shorter than %d characters",
                           (int)sizeof settings->selector);
        snprintf(settings->selector, sizeof settings->selector, "%s", selector);
    } else if (take_seconds(arguments, "--timeout", &runner->timeout)) {
        runner->timeout = runner->timeout > 0 ? runner->timeout : INFINITY;
    } else if (take_flag(arguments, "--no-guards", &no_guards)) {
        settings->guards = false;
    } else {
        return take_integer(arguments, "--seed", 0, UINT64_MAX, &settings->seed) ||
               take_flag(arguments, "--in-process", &runner->in_process);
    }
    return true;
}

static void read_arguments(Arguments *arguments, Conform *conform)
{
    while (arguments_remain(arguments))
        if (!take_selection(arguments, &conform->selection) &&
            !take_run_option(arguments, &conform->runner) &&
            !take_output(arguments, conform->outputs) &&
            !take_flag(arguments, "--list", &conform->list) &&
            !take_flag(arguments, "--strict", &conform->report.strict) &&
            !take_flag(arguments, "--quiet", &conform->quiet) &&
            !take_flag(arguments, "--verbose", &conform->verbose))
            arguments_reject(arguments);
    if (conform->quiet && conform->verbose)
        arguments_fail(arguments, "--quiet and --verbose exclude each other");
    for (const Output *output = conform->outputs; conform->list && output->option; output++)
        if (output->path)
            arguments_fail(arguments, "--list runs nothing, so %s has no results to write",
                           output->option);
    conform->cases = arguments_cases(arguments, &conform->selection);
}

static bool guards_are_on(const Runner *runner)
{
    const char *guards = getenv("POLYOP_GUARDS"), *restrictions = getenv("POLYOP_RESTRICT");
    return (runner->settings.guards || (guards && strcmp(guards, "1") == 0)) &&
           !(restrictions && strstr(restrictions, "no-pool"));
}

static void describe_run(Report *report, const Runner *runner)
{
    const PolyopDeviceProperties *device = &runner->properties;
    char seed[24], started[32];
    time_t now = time(NULL);
    snprintf(seed, sizeof seed, "%" PRIu64, runner->settings.seed);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
    report->library = polyop_version();
    report->suite = report_keep(report, catalog_version().text);
    report->started = report_keep(report, started);
    report->seed = report_keep(report, seed);
    report->guards = guards_are_on(runner);
    report->problem = "";
    report->replay = report_keep(report, replay_command(runner).text);
    report->device.selector = device->selector;
    report->device.name = device->name;
    report->device.kind = device_kind_name(device->kind);
    report->device.driver = device->driver;
    report->device.kernels = device->kernels == POLYOP_KERNELS_CPU ? "cpu" : "gpu";
    report->device.gemm = device->gemm == POLYOP_GEMM_CLBLAST ? "clblast" : "builtin";
    report->device.settings = report_keep(report, replay_settings().text);
}

static Table table_for(CaseList cases, FILE *stream)
{
    Table table = {.stream = stream, .name_width = (int)strlen("operator")};
    for (int i = 0; i < cases.count; i++) {
        int width = (int)strlen(cases.keys[i].op->name) + 1;
        table.name_width = width > table.name_width ? width : table.name_width;
        table.has_type[type_column_of(cases.keys[i].id)] = true;
    }
    return table;
}

/* The results from `first` on are one operator's. */
static void print_operator(Conform *conform, int first)
{
    const Report *report = &conform->report;
    const CaseResult *results = report->cases + first;
    int count = report->case_count - first;
    Cell cell = {0};
    for (int i = 0; i < count; i++)
        cell_add(&cell, &results[i]);
    if (conform->quiet && !report_rejects(report, tally_verdict(&cell.all)))
        return;
    FILE *stream = conform->table.stream;
    progress_clear(&conform->progress);
    print_row(&conform->table, results->op, &cell);

    /* Wrong values must not crowd out a crash or a hang. */
    int seen[TYPE_COLUMNS][VERDICT_COUNT] = {{0}}, left_out = 0;
    for (int i = 0; i < count; i++) {
        bool rejected = report_rejects(report, results[i].verdict);
        if (conform->verbose || (conform->cases.count == 1 && *results[i].message) ||
            (rejected && seen[results[i].type_column][results[i].verdict]++ < MAX_SHOWN))
            print_case(stream, report, &results[i]);
        else
            left_out += rejected;
    }
    if (left_out)
        fprintf(stream, "  and %d more, which --verbose prints\n", left_out);
    fflush(stream);
}

static bool run_case(Conform *conform, const CaseKey *key)
{
    Outcome outcome;
    progress_show(&conform->progress, conform->report.case_count, key->id);
    const char *log = getenv("POLYOP_LOG");
    if (log && strcmp(log, "trace") == 0) /* heads the case's calls */
        fprintf(stderr, "polyop conform: case %s\n", key->id);
    double start = system_seconds();
    if (!runner_run(&conform->runner, key, &outcome))
        return false;
    const char *after_id = strstr(outcome.message, ": ");
    report_add(&conform->report, (CaseResult){.id = key->id,
                                              .family = key->family->name,
                                              .verdict = outcome.verdict,
                                              .worst = outcome.worst,
                                              .seconds = system_seconds() - start,
                                              .message = after_id ? after_id + 2 : ""});
    return true;
}

static void run_cases(Conform *conform)
{
    Report *report = &conform->report;
    Runner *runner = &conform->runner;
    const CaseKey *keys = conform->cases.keys;
    report->selected = conform->cases.count;
    conform->progress = progress_begin(report->selected);
    bool going = true;
    while (going && report->case_count < report->selected) {
        int first = report->case_count;
        for (int i = first; going && i < report->selected && keys[i].op == keys[first].op; i++)
            going = run_case(conform, &keys[i]);
        if (report->case_count > first)
            print_operator(conform, first);
    }
    progress_clear(&conform->progress);
    if (!going)
        report->problem = report_keep(report, runner->error);
    if (!runner_close(runner) && going)
        report->problem = report_keep(report, runner->error);
    Tally tally = tally_of(report->cases, report->case_count);
    if (!*report->problem && tally.counts[VERDICT_UNSUPPORTED] == report->case_count)
        report->problem = "the device supports none of the cases";
    report->seconds = system_seconds() - conform->progress.started;
}

static int run(Conform *conform)
{
    system_catch_interrupts();
    if (!runner_open(&conform->runner)) {
        emit(stderr, AS_TERMINAL, "polyop conform: %s\n", conform->runner.error);
        return EXIT_FAILURE;
    }
    if (!outputs_check(conform->outputs)) {
        runner_close(&conform->runner);
        return EXIT_FAILURE;
    }
    Report *report = &conform->report;
    FILE *terminal = outputs_terminal(conform->outputs);
    describe_run(report, &conform->runner);
    print_device(terminal, report, "");
    fflush(terminal);
    conform->table = table_for(conform->cases, terminal);
    run_cases(conform);

    Matrix matrix = matrix_of(report, 1);
    bool written = outputs_write(conform->outputs, &matrix);
    matrix_free(&matrix);
    fputc('\n', terminal);
    print_summary(terminal, report, "");
    return written && report_passed(report) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_conform(int argc, char **argv)
{
    Conform conform = {
        .outputs = {{"--json", write_json, NULL},
                    {"--junit", write_junit, NULL},
                    {"--html", write_html, NULL}},
        .runner = {.settings.guards = true, .timeout = DEFAULT_TIMEOUT_SECONDS},
    };
    Arguments arguments = {.command = "conform", .usage = usage, .count = argc, .words = argv};
    read_arguments(&arguments, &conform);
    if (arguments.finished)
        return arguments.exit_code;

    for (int i = 0; conform.list && i < conform.cases.count; i++)
        puts(conform.cases.keys[i].id);
    int exit_code = conform.list ? EXIT_SUCCESS : run(&conform);
    report_free(&conform.report);
    free(conform.cases.keys);
    return exit_code;
}
