/* `polyop bench`: times kernels with the device's own timers, beside the device's measured peak. */
#include "arguments.h"
#include "bench_workloads.h"
#include "commands.h"
#include "emit.h"
#include "private/command.h"
#include "shape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: polyop bench [OPTIONS]\n\n"
    "Times workloads of the sizes that real models have, or with --op, --family, --case or\n"
    "--minimal those cases of `polyop conform`. The exit status is 0 only if something was\n"
    "timed and nothing failed; what the device does not support is no failure.\n\n"
    "  --workload TEXT   only the workloads whose names contain this\n" SELECTION_USAGE
    "  --list            print the names, and run nothing\n"
    "  --device D        a selector from `polyop devices`, or part of a name\n"
    "  --seconds S       kernel time to spend on each; the default is 0.2\n";

enum {
    MIN_RUNS = 3,
    MAX_RUNS = 200,
    NAME_WIDTH = 44
};

static const char function[] = "polyop bench";

typedef struct {
    PolyopDevice *device;
    double seconds;
    DataType dtype;                       /* of the workloads */
    double peak_flops[2], peak_bandwidth; /* float32 and float64, a second; 0 until measured */
    bool failed, timed;
} Bench;

/* Of one run: the median time. */
typedef struct {
    double seconds, flops, bytes;
} Timing;

/* Gives NULL, `unsupported`, or why it failed. */
typedef const char *(*Job)(const Bench *bench, const void *data);

static const char unsupported[] = "the device does not support it";

static const char *failure_of(Status status)
{
    return status ? polyop_last_error() : NULL;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first run compiles, and does not count. */
static const char *time_job(const Bench *bench, Job job, const void *data, Timing *timing)
{
    PolyopKernelStats before = {.struct_size = sizeof before}, after = before;
    double times[MAX_RUNS], total = 0;
    int runs = -1;
    for (; runs < MAX_RUNS && (runs < MIN_RUNS || total < bench->seconds); runs++) {
        before = after;
        const char *failure = job(bench, data);
        if (failure || (failure = failure_of(polyop_kernel_stats(bench->device, &after))))
            return failure;
        if (runs >= 0)
            total += times[runs] = after.kernel_seconds - before.kernel_seconds;
    }
    qsort(times, (size_t)runs, sizeof *times, compare_doubles);
    *timing = (Timing){times[runs / 2], 2 * (double)(after.multiply_adds - before.multiply_adds),
                       (double)(after.operand_bytes - before.operand_bytes)};
    return NULL;
}

static const CommandInterface *library(void)
{
    return polyop_command_interface(PRIVATE_INTERFACE_VERSION);
}

static const char *arithmetic_job(const Bench *bench, const void *dtype)
{
    return failure_of(
        library()->peak_arithmetic(function, bench->device, *(const DataType *)dtype));
}

static const char *copy_job(const Bench *bench, const void *data)
{
    (void)bench;
    const Tensor *pair = data;
    return failure_of(library()->peak_copy(function, pair[0], pair[1]));
}

static const char *measure_peaks(Bench *bench, bool has_float64)
{
    Timing timing;
    const char *failure = NULL;
    for (int wide = 0; wide <= has_float64 && !failure; wide++) {
        DataType dtype = wide ? TYPE_FLOAT64 : TYPE_FLOAT32;
        if (!(failure = time_job(bench, arithmetic_job, &dtype, &timing)))
            bench->peak_flops[wide] = timing.flops / timing.seconds;
    }
    Tensor pair[2] = {NULL, NULL};
    for (int i = 0; i < 2 && !failure; i++)
        failure = failure_of(polyop_tensor_create(bench->device, TYPE_FLOAT32,
                                                  shape_parse("16777216"), NULL, &pair[i]));
    if (!failure && !(failure = time_job(bench, copy_job, pair, &timing)))
        bench->peak_bandwidth = timing.bytes / timing.seconds;
    polyop_tensor_release(pair[0]);
    polyop_tensor_release(pair[1]);
    return failure;
}

/* Each is set beside the peak that it comes nearer to. */
static void report(Bench *bench, const char *name, DataType dtype, Job job, const void *data)
{
    Timing timing;
    const char *failure = time_job(bench, job, data, &timing);
    bench->timed |= !failure;
    if (failure == unsupported) {
        printf("%-*s unsupported\n", NAME_WIDTH, name);
    } else if (failure) {
        bench->failed = true;
        emit(stdout, AS_TERMINAL, "%-*s failed: %s\n", NAME_WIDTH, name, failure);
    } else if (timing.seconds <= 0) {
        printf("%-*s no kernel time\n", NAME_WIDTH, name);
    } else {
        double flops = timing.flops / timing.seconds, bandwidth = timing.bytes / timing.seconds;
        double of_arithmetic = flops / bench->peak_flops[dtype == TYPE_FLOAT64];
        double of_copying = bandwidth / bench->peak_bandwidth;
        bool computes = of_arithmetic > of_copying;
        printf("%-*s %10.4f ms %9.2f %-7s %4.0f%% of peak\n", NAME_WIDTH, name,
               1e3 * timing.seconds, 1e-9 * (computes ? flops : bandwidth),
               computes ? "GFLOP/s" : "GB/s", 100 * (computes ? of_arithmetic : of_copying));
    }
    fflush(stdout);
}

static const char *case_job(const Bench *bench, const void *key)
{
    static Outcome outcome;
    outcome = catalog_run(key, 0, bench->device);
    if (outcome.verdict == VERDICT_UNSUPPORTED)
        return unsupported;
    return outcome.verdict == VERDICT_PASS ? NULL : outcome.message;
}

typedef struct {
    const Workload *workload;
    Tensor operands[2];
    Status status; /* of making them */
} Prepared;

static const char *workload_job(const Bench *bench, const void *data)
{
    (void)bench;
    const Prepared *prepared = data;
    Status status = prepared->status ? prepared->status : polyop_scope_begin();
    if (!status) {
        status = prepared->workload->run(prepared->operands[0], prepared->operands[1]);
        polyop_scope_end();
    }
    return status == STATUS_NOT_SUPPORTED ? unsupported : failure_of(status);
}

static void run_workload(Bench *bench, const Workload *workload)
{
    Prepared prepared = {.workload = workload};
    for (int i = 0; i < 2 && workload->shapes[i] && !prepared.status; i++) {
        Shape shape = shape_parse(workload->shapes[i]);
        shape.layout = workload->layout;
        prepared.status = polyop_fill_uniform(bench->device, bench->dtype, shape, -1, 1, i + 1,
                                              &prepared.operands[i]);
    }
    report(bench, workload->name, bench->dtype, workload_job, &prepared);
    polyop_tensor_release(prepared.operands[0]);
    polyop_tensor_release(prepared.operands[1]);
}

static bool begin(Bench *bench, const char *selector)
{
    PolyopDeviceOptions options = {
        .struct_size = sizeof options, .selector = selector, .timers = true};
    PolyopDeviceProperties device = {.struct_size = sizeof device};
    const char *failure = library() ? NULL : "this command belongs to another version of libpolyop";
    if (failure || (failure = failure_of(polyop_device_open_with(&options, &bench->device))) ||
        (failure = failure_of(polyop_device_properties(bench->device, &device))) ||
        (failure = measure_peaks(bench, device.float64))) {
        fprintf(stderr, "%s: %s\n", function, failure);
        bench->failed = true;
        return false;
    }
    emit(stdout, AS_TERMINAL, "%s, %s\n", device.selector, device.name);
    printf("measured peak: %.1f GFLOP/s in float32", 1e-9 * bench->peak_flops[0]);
    if (device.float64)
        printf(", %.1f in float64", 1e-9 * bench->peak_flops[1]);
    printf("; %.1f GB/s copying\n\n", 1e-9 * bench->peak_bandwidth);
    return true;
}

static DataType workload_type(Arguments *arguments, const Patterns *dtypes)
{
    for (DataType dtype = TYPE_FLOAT32; dtype <= TYPE_BFLOAT16 && dtypes->count == 1; dtype++)
        if (strcmp(dtypes->items[0], dtype_tag(dtype)) == 0)
            return dtype;
    if (dtypes->count > 0)
        arguments_fail(arguments, "workloads take one --dtype: f32, f16, bf16 or f64");
    return TYPE_FLOAT32;
}

static void check_some_workload(Arguments *arguments, const char *text)
{
    const Workload *workload = workloads;
    while (workload->name && !strstr(workload->name, text))
        workload++;
    if (!workload->name)
        arguments_fail(arguments, "no workload's name contains '%s'; try --list", text);
}

int command_bench(int argc, char **argv)
{
    static Selection selection;
    Bench bench = {.seconds = 0.2};
    const char *selector = NULL, *wanted = NULL;
    bool list = false;
    Arguments arguments = {.command = "bench", .usage = usage, .count = argc, .words = argv};
    while (arguments_remain(&arguments))
        if (!take_selection(&arguments, &selection) && !take_flag(&arguments, "--list", &list) &&
            !take_text(&arguments, "--device", &selector) &&
            !take_text(&arguments, "--workload", &wanted) &&
            !take_seconds(&arguments, "--seconds", &bench.seconds))
            arguments_reject(&arguments);
    bool has_cases = selection.operators.count || selection.families.count || selection.ids.count ||
                     selection.minimal;
    CaseList cases = has_cases ? arguments_cases(&arguments, &selection) : (CaseList){0};
    if (!has_cases && (selection.first || selection.cut != CUT_FULL))
        arguments_fail(&arguments, "--first and --cut need --op, --family, --case or --minimal");
    if (!has_cases && !wanted)
        wanted = "";
    if (wanted && !arguments.finished) {
        bench.dtype = workload_type(&arguments, &selection.dtypes);
        check_some_workload(&arguments, wanted);
    }

    if (!arguments.finished && (list || begin(&bench, selector))) {
        for (const Workload *workload = workloads; wanted && workload->name; workload++) {
            if (list && strstr(workload->name, wanted))
                puts(workload->name);
            else if (strstr(workload->name, wanted))
                run_workload(&bench, workload);
        }
        for (const CaseKey *key = cases.keys; key && key < cases.keys + cases.count; key++) {
            if (list)
                puts(key->id);
            else
                report(&bench, key->id, key->dtype, case_job, key);
        }
    }
    polyop_device_close(bench.device);
    free(cases.keys);
    if (arguments.finished)
        return arguments.exit_code;
    return list || (bench.timed && !bench.failed) ? EXIT_SUCCESS : EXIT_FAILURE;
}
