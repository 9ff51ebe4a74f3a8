#include "profile.h"

#include "allocate.h"
#include "base/numbers.h"
#include "complain.h"
#include "emit.h"
#include "results.h"
#include "system.h"

#include <polyop/device.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TIMED_RUNS = 10,
    ENOUGH_SECONDS = 1,
    SHOWN_STEPS = 10
};

/* One step, or all the steps of an operation. */
typedef struct {
    const char *operation, *name;
    int steps, launches;
    double seconds; /* in all the timed runs */
} Row;

typedef struct {
    Row *rows;
    int count, runs;
    Row total;
    int operation_width;
} Profile;

static bool time_run(PolyopModel *model, const Inputs *inputs, Profile *profile)
{
    if (!results_compute(model, inputs, NULL))
        return false;
    for (int i = 0; i < profile->count; i++) {
        PolyopModelStep step = {.struct_size = sizeof step};
        if (!succeeded(polyop_model_describe_step(model, i, &step)))
            return false;
        profile->rows[i] = (Row){step.operation, step.name, 1, (int)step.launches,
                                 profile->rows[i].seconds + step.seconds};
    }
    profile->runs++;
    return true;
}

static bool time_runs(PolyopModel *model, const Inputs *inputs, Profile *profile)
{
    /* The first run compiled the kernels; weights are packed for good in the second. */
    bool timed = results_compute(model, inputs, NULL);
    double deadline = system_seconds() + ENOUGH_SECONDS;
    do
        timed = timed && time_run(model, inputs, profile);
    while (timed && profile->runs < MAX_TIMED_RUNS && system_seconds() < deadline);
    return timed;
}

static void add_row(Row *sum, const Row *row)
{
    sum->steps += row->steps;
    sum->launches += row->launches;
    sum->seconds += row->seconds;
}

static int slowest_first(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void print_times(const Profile *profile, const Row *row)
{
    double total = profile->total.seconds;
    emit(stdout, AS_TERMINAL, "%-*s %10.3f %6.1f%% %9d", profile->operation_width, row->operation,
         1e3 * row->seconds / profile->runs, total > 0 ? 100 * row->seconds / total : 0,
         row->launches);
}

static void print_heading(const Profile *profile, const char *first, const char *last)
{
    printf("\n%-*s %10s %7s %9s  %s\n", profile->operation_width, first, "ms", "share", "launches",
           last);
}

static void print_operations(const Profile *profile)
{
    Row *sums = must_allocate(profile->count + 1, sizeof *sums), *end = sums;
    for (const Row *row = profile->rows; row < profile->rows + profile->count; row++) {
        Row *sum = sums;
        while (sum < end && strcmp(sum->operation, row->operation) != 0)
            sum++;
        end += sum == end;
        sum->operation = row->operation;
        add_row(sum, row);
    }
    qsort(sums, (size_t)(end - sums), sizeof *sums, slowest_first);
    *end++ = profile->total;
    print_heading(profile, "operator", "steps");
    for (const Row *sum = sums; sum < end; sum++) {
        print_times(profile, sum);
        printf("  %5d\n", sum->steps);
    }
    free(sums);
}

static void print_slowest_steps(Profile *profile)
{
    qsort(profile->rows, (size_t)profile->count, sizeof *profile->rows, slowest_first);
    print_heading(profile, "slowest steps", "node");
    for (int i = 0; i < MIN(profile->count, SHOWN_STEPS); i++) {
        print_times(profile, &profile->rows[i]);
        emit(stdout, AS_TERMINAL, "  %s\n", profile->rows[i].name);
    }
}

bool profile_print(PolyopModel *model, const Inputs *inputs, PolyopDevice *device)
{
    int count = polyop_model_step_count(model);
    Profile profile = {.rows = must_allocate(count, sizeof *profile.rows),
                       .count = count,
                       .total = {.operation = "total"},
                       .operation_width = text_width("slowest steps")};
    PolyopDeviceProperties properties = {.struct_size = sizeof properties};
    bool timed = succeeded(polyop_device_properties(device, &properties)) &&
                 time_runs(model, inputs, &profile);
    if (timed) {
        for (const Row *row = profile.rows; row < profile.rows + count; row++) {
            add_row(&profile.total, row);
            profile.operation_width = MAX(profile.operation_width, text_width(row->operation));
        }
        emit(stdout, AS_TERMINAL, "\n%s, %s\ntimed runs: %d, after two to warm up\n",
             properties.selector, properties.name, profile.runs);
        print_operations(&profile);
        print_slowest_steps(&profile);
    }
    free(profile.rows);
    return timed;
}
