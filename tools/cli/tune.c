/* `polyop tune`: finds the fastest right candidates on a device, and stores them. */
#include "allocate.h"
#include "arguments.h"
#include "commands.h"
#include "system.h"
#include "tune_trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: polyop tune [OPTIONS]\n\n"
    "Times the tiles, algorithms and libraries that could do a product, a convolution or "
    "attention,\n"
    "and stores those that are right and beat the default. Programs use them from their next "
    "start.\n"
    "Run it while the device is otherwise idle. Another run first does what this one left.\n\n"
    "  --device D        a selector from `polyop devices`, or part of a name\n"
    "  --seconds S       when to stop; the default is 120\n"
    "  --dtype TYPE      f32, f16, bf16, f64 or i8; the default is f32, then f16\n"
    "  --workload TEXT   only the workloads whose names contain this\n"
    "  --tuning FILE     this file, not the device's own in the cache; or $POLYOP_TUNING\n"
    "  --list            print the workloads' names, and run nothing\n"
    "  --show            print what is stored\n"
    "  --reset           remove it\n";

static const char function[] = "polyop tune";

enum {
    MAX_STEPS = 3,
    CALLS_IN_A_TRIAL = 40 /* about */
};

typedef struct {
    Decision decision;
    const char *also_forced;
} Step;

typedef struct {
    TuneWorkload workload;
    DataType dtype;
    Step steps[MAX_STEPS];
    int step_count;
    bool settled[MAX_STEPS];
} Job;

typedef struct {
    const char *selector, *path, *wanted, *dtype;
    double seconds;
    bool list, show, reset;

    const TunerInterface *library;
    PolyopDevice *device;
    const TuningFile *file;
    Job *jobs;
    int job_count, jobs_done;
    Progress progress;
    Culprits culprits;
    double deadline;
    double rate; /* the most multiply-adds a second so far */
    int decided, improved, wrong_defaults;
    bool failed;
} Tuner;

static bool fail(Tuner *tuner, const char *subject, const char *reason)
{
    progress_clear(&tuner->progress);
    fflush(stdout);
    fprintf(stderr, "%s: %s%s%s\n", function, subject, *reason ? " " : "", reason);
    tuner->failed = true;
    return false;
}

static bool succeeds(Tuner *tuner, Status status)
{
    if (status)
        fail(tuner, "failed:", polyop_last_error());
    return !status;
}

static void print_winner(const Tuner *tuner, const TuningWinner *winner)
{
    const TuningProblem *problem = &winner->problem;
    Shape sizes = {0};
    for (int i = 0; i < TUNING_SIZES && problem->sizes[i]; i++)
        sizes = shape_append(sizes, problem->sizes[i]);
    printf("%-21s %-4s %-22s %s", tuner->library->decision_name(problem->decision),
           dtype_tag(problem->dtype), shape_text(sizes).text, winner->candidate);
    if (winner->percent < 100)
        printf(", in %" PRIu32 "%% of the default's time", winner->percent);
    putchar('\n');
    fflush(stdout);
}

static int position_of(const TuningFile *file, const TuningProblem *problem)
{
    int i = 0;
    for (; i < file->count; i++) {
        const TuningProblem *own = &file->winners[i].problem;
        if (own->decision == problem->decision && own->dtype == problem->dtype &&
            memcmp(own->sizes, problem->sizes, sizeof own->sizes) == 0)
            break;
    }
    return i;
}

/* At once, so that later trials build on it and a crash of the driver loses nothing. With or
 * without a new winner, the culprits go. */
static void store(Tuner *tuner, const TuningWinner *winner)
{
    const TuningFile *file = tuner->file;
    TuningWinner *winners = must_allocate(file->count + 1, sizeof *winners);
    int count = 0, replaced = winner ? position_of(file, &winner->problem) : -1;
    for (int i = 0; i < file->count; i++) {
        const TuningWinner *old = &file->winners[i];
        if (i != replaced && !is_culprit(&tuner->culprits, &old->problem, old->candidate))
            winners[count++] = *old;
    }
    if (winner)
        winners[count++] = *winner;
    if (winner || count < file->count)
        succeeds(tuner, tuner->library->store_tuning(function, tuner->device, winners, count));
    free(winners);
}

/* False if the step is left for later. */
static bool take_step(Tuner *tuner, Operands *operands, Step step, bool only_if_new)
{
    Trial trial = {.library = tuner->library,
                   .operands = operands,
                   .decision = step.decision,
                   .also_forced = step.also_forced,
                   .deadline = tuner->deadline,
                   .progress = &tuner->progress,
                   .culprits = &tuner->culprits};
    if (!trial_listen(&trial))
        return operands->c.outcome.verdict != VERDICT_FAIL ||
               fail(tuner, operands->c.outcome.message, "");
    if (only_if_new && position_of(tuner->file, &trial.question.problem) < tuner->file->count)
        return false;
    TrialEnd end = trial_run(&trial);
    tuner->wrong_defaults += trial.default_is_wrong;
    if (end == TRIAL_DEVICE_LOST)
        return fail(tuner, "the device was lost", "");
    store(tuner, end == TRIAL_DECIDED ? &trial.winner : NULL);
    if (end == TRIAL_DECIDED) {
        progress_clear(&tuner->progress);
        print_winner(tuner, &trial.winner);
        tuner->decided++;
        tuner->improved += strcmp(trial.winner.candidate, TUNING_DEFAULT) != 0;
        tuner->rate = fmax(tuner->rate, workload_multiply_adds(operands->workload) / trial.seconds);
    }
    return end != TRIAL_OUT_OF_TIME;
}

static bool has_time_for(const Tuner *tuner, const Job *job)
{
    double call = tuner->rate > 0 ? workload_multiply_adds(&job->workload) / tuner->rate : 0;
    return !tuner->failed && !system_interrupted() &&
           system_seconds() + CALLS_IN_A_TRIAL * call < tuner->deadline;
}

static bool is_done(const Job *job)
{
    bool done = true;
    for (int i = 0; i < job->step_count; i++)
        done &= job->settled[i];
    return done;
}

static void run_job(Tuner *tuner, Job *job, bool only_if_new)
{
    Operands operands;
    progress_show(&tuner->progress, tuner->jobs_done, job->workload.name);
    if (!operands_make(&operands, &job->workload, tuner->device, job->dtype))
        fail(tuner, operands.c.outcome.message, "");
    for (int i = 0; i < job->step_count && has_time_for(tuner, job); i++) {
        progress_show(&tuner->progress, tuner->jobs_done, job->workload.name);
        if (!job->settled[i])
            job->settled[i] = take_step(tuner, &operands, job->steps[i], only_if_new);
    }
    operands_release(&operands);
    tuner->jobs_done += is_done(job);
}

static void tune(Tuner *tuner)
{
    system_catch_interrupts();
    tuner->progress = progress_begin(tuner->job_count);
    tuner->deadline = system_seconds() + tuner->seconds;
    for (int pass = 0; pass < 2; pass++)
        for (Job *job = tuner->jobs; job < tuner->jobs + tuner->job_count; job++)
            if (!is_done(job) && has_time_for(tuner, job))
                run_job(tuner, job, pass == 0);
    progress_clear(&tuner->progress);
    if (tuner->failed)
        return;
    printf("\n%d of %d workloads done; %d of %d decisions differ from the default.\n",
           tuner->jobs_done, tuner->job_count, tuner->improved, tuner->decided);
    if (tuner->decided)
        printf("They are stored in %s\n", tuner->file->path);
    if (tuner->jobs_done < tuner->job_count)
        puts("For the rest, run it again or give it more --seconds.");
    if (tuner->wrong_defaults)
        fail(tuner, "a default was rejected; `polyop conform` checks the device further", "");
}

/* Tiles come first, so that each algorithm and provider runs with its best. */
static void plan_steps(Job *job)
{
    static const Decision algorithms[] = {[WORK_FORWARD] = DECIDE_CONV_FORWARD,
                                          [WORK_BACKWARD_DATA] = DECIDE_CONV_BACKWARD_DATA,
                                          [WORK_BACKWARD_FILTER] = DECIDE_CONV_BACKWARD_FILTER};
    if (job->workload.layer.keys) {
        bool is_forward = job->workload.kind == WORK_ATTENTION;
        job->steps[job->step_count++] =
            (Step){is_forward ? DECIDE_ATTENTION_FORWARD : DECIDE_ATTENTION_BACKWARD, ""};
        return;
    }
    job->steps[job->step_count++] = (Step){DECIDE_GEMM_TILE, "gemm.provider=builtin,conv=direct"};
    if (job->workload.layer.taps == 3) {
        job->steps[job->step_count++] =
            (Step){DECIDE_GEMM_TILE, "gemm.provider=builtin,conv=winograd"};
        job->steps[job->step_count++] = (Step){algorithms[job->workload.kind], ""};
    } else {
        job->steps[job->step_count++] = (Step){DECIDE_GEMM_PROVIDER, ""};
    }
}

static void plan_jobs(Tuner *tuner, Arguments *arguments)
{
    static const DataType dtypes[] = {TYPE_FLOAT32, TYPE_FLOAT16, TYPE_BFLOAT16, TYPE_FLOAT64,
                                      TYPE_INT8};
    bool has_type = false;
    for (int type = 0; type < LENGTH(dtypes); type++) {
        if (tuner->dtype ? strcmp(tuner->dtype, dtype_tag(dtypes[type])) != 0 : type > 1)
            continue;
        has_type = true;
        TuneWorkload workload;
        for (int i = 0; tune_workload(i, &workload); i++) {
            if (!strstr(workload.name, tuner->wanted) ||
                !workload_has_type(&workload, dtypes[type]))
                continue;
            tuner->jobs = must_resize(tuner->jobs, tuner->job_count + 1, sizeof *tuner->jobs);
            tuner->jobs[tuner->job_count] = (Job){.workload = workload, .dtype = dtypes[type]};
            plan_steps(&tuner->jobs[tuner->job_count++]);
        }
    }
    if (!has_type)
        arguments_fail(arguments, "--dtype is '%s'; it must be f32, f16, bf16, f64 or i8",
                       tuner->dtype);
    if (!tuner->jobs)
        arguments_fail(arguments, "no workload's name contains '%s'; try --list", tuner->wanted);
}

static bool open_device(Tuner *tuner)
{
    PolyopDeviceOptions options = {.struct_size = sizeof options,
                                   .selector = tuner->selector,
                                   .tuning = tuner->path,
                                   .force = ""};
    PolyopDeviceProperties device = {.struct_size = sizeof device};
    tuner->library = polyop_tuner_interface(PRIVATE_INTERFACE_VERSION);
    if (!tuner->library)
        return fail(tuner, "this command belongs to another version of libpolyop", "");
    if (!succeeds(tuner, polyop_device_open_with(&options, &tuner->device)) ||
        !succeeds(tuner, polyop_device_properties(tuner->device, &device)))
        return false;
    printf("%s, %s\n", device.selector, device.name);
    tuner->file = tuner->library->tuning(tuner->device);
    return tuner->file->state != TUNING_OFF ||
           fail(tuner, "tuning is turned off, or there is no cache folder;",
                "name a file with --tuning");
}

/* A file that the user named may be anything, and a later release's may still be in use. */
static bool may_replace_file(Tuner *tuner)
{
    const TuningFile *file = tuner->file;
    struct stat unused;
    bool is_named = tuner->path || getenv("POLYOP_TUNING");
    if (file->state == TUNING_LOADED || (file->state == TUNING_ABSENT && stat(file->path, &unused)))
        return true;
    if (!is_named && (tuner->reset || file->state != TUNING_NEWER))
        return true;
    char reason[256];
    snprintf(reason, sizeof reason, "%s; remove it yourself, or name another file",
             file->state == TUNING_ABSENT ? "is no tuning file"
                                          : tuner->library->tuning_state_text(file->state));
    return fail(tuner, file->path, reason);
}

static void use_device(Tuner *tuner)
{
    const TuningFile *file = tuner->file;
    if (tuner->show) {
        printf("%s %s\n", file->path, tuner->library->tuning_state_text(file->state));
        for (int i = 0; i < file->count; i++)
            print_winner(tuner, &file->winners[i]);
    } else if (may_replace_file(tuner)) {
        if (!tuner->reset)
            tune(tuner);
        else if (succeeds(tuner, tuner->library->store_tuning(function, tuner->device, NULL, 0)))
            printf("nothing is stored in %s now\n", file->path);
    }
}

int command_tune(int argc, char **argv)
{
    Tuner tuner = {.wanted = "", .seconds = 120};
    Arguments arguments = {.command = "tune", .usage = usage, .count = argc, .words = argv};
    while (arguments_remain(&arguments))
        if (!take_text(&arguments, "--device", &tuner.selector) &&
            !take_seconds(&arguments, "--seconds", &tuner.seconds) &&
            !take_text(&arguments, "--dtype", &tuner.dtype) &&
            !take_text(&arguments, "--workload", &tuner.wanted) &&
            !take_text(&arguments, "--tuning", &tuner.path) &&
            !take_flag(&arguments, "--list", &tuner.list) &&
            !take_flag(&arguments, "--show", &tuner.show) &&
            !take_flag(&arguments, "--reset", &tuner.reset))
            arguments_reject(&arguments);
    if (tuner.list + tuner.show + tuner.reset > 1)
        arguments_fail(&arguments, "give only one of --list, --show and --reset");
    plan_jobs(&tuner, &arguments);

    if (!arguments.finished && tuner.list) {
        for (int i = 0; i < tuner.job_count && tuner.jobs[i].dtype == tuner.jobs[0].dtype; i++)
            puts(tuner.jobs[i].workload.name);
    } else if (!arguments.finished && open_device(&tuner)) {
        use_device(&tuner);
    }
    polyop_device_close(tuner.device);
    free(tuner.culprits.entries);
    free(tuner.jobs);
    return arguments.finished ? arguments.exit_code : tuner.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
