/* `polyop run`: an ONNX model, from files to files. */
#include "allocate.h"
#include "arguments.h"
#include "classes.h"
#include "commands.h"
#include "complain.h"
#include "emit.h"
#include "profile.h"
#include "progress.h"
#include "result_files.h"
#include "system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: polyop run MODEL.onnx [OPTIONS]\n\n"
    "Runs a model, and prints a summary of its outputs. Without inputs, it lists those\n"
    "that the model takes.\n\n"
    "Inputs:\n"
    "  --input NAME=FILE  a .npy file for each input; with only one, FILE is enough\n"
    "  --image FILE       a JPEG, PNG, BMP, PPM or PGM, prepared as for ImageNet;\n"
    "                     the five likeliest classes are printed\n"
    "  --labels FILE      the names of those classes: lines, numbered lines, CSV or JSON\n\n"
    "Outputs:\n"
    "  --output-dir DIR   write each output to DIR/NAME.npy\n"
    "  --profile          print the time of each operator, after warming up\n\n"
    "How to run it:\n"
    "  --check            do not: list all that it needs and polyop lacks\n"
    "  --device D         a selector from `polyop devices`, or part of a name\n"
    "  --fp16             keep weights and most intermediate values as float16\n";

typedef struct {
    const char *model, *image, *labels, *output_dir, *device;
    const char **inputs; /* ends with NULL */
    bool float16, profile, check;
} Request;

typedef struct {
    Labels labels;
    PolyopDevice *device;
    PolyopModel *model;
    Inputs inputs;
    Results results;
    ResultFiles files;
    Progress progress;
} Job;

/* A second file would silently take the place of the first. */
static bool take_one_file(Arguments *arguments, const char *option, const char **path)
{
    bool was_given = *path != NULL;
    if (!take_text(arguments, option, path))
        return false;
    if (was_given)
        arguments_fail(arguments, "%s is given twice", option);
    return true;
}

static void read_request(Arguments *arguments, Request *request)
{
    const char **next_input = request->inputs;
    while (arguments_remain(arguments)) {
        if (take_text(arguments, "--input", next_input))
            next_input++;
        else if (!take_one_file(arguments, "--image", &request->image) &&
                 !take_one_file(arguments, "--labels", &request->labels) &&
                 !take_text(arguments, "--output-dir", &request->output_dir) &&
                 !take_text(arguments, "--device", &request->device) &&
                 !take_flag(arguments, "--check", &request->check) &&
                 !take_flag(arguments, "--fp16", &request->float16) &&
                 !take_flag(arguments, "--profile", &request->profile) &&
                 (request->model || !take_operand(arguments, &request->model)))
            arguments_reject(arguments);
    }
    if (!request->model)
        arguments_fail(arguments, "no model was given");
}

static void show_compiling(void *progress, int done, int total)
{
    if (done == 0)
        *(Progress *)progress = progress_begin(total);
    if (done < total)
        progress_show(progress, done, "compiling kernels");
    else
        progress_clear(progress);
}

static bool open_job(const Request *request, Job *job)
{
    Explanation why_not;
    if (request->labels && !labels_read(request->labels, &job->labels, &why_not))
        return COMPLAIN("cannot read '%s' for --labels: %s", request->labels, why_not.text);
    if (!succeeded(polyop_device_open(request->device, &job->device)))
        return false;
    PolyopModelOptions options = {.struct_size = sizeof options,
                                  .device = job->device,
                                  .float16 = request->float16,
                                  .profile = request->profile,
                                  .on_progress = show_compiling,
                                  .progress_user_data = &job->progress};
    return succeeded(polyop_model_load(request->model, &options, &job->model)) &&
           inputs_describe(&job->inputs, job->model);
}

static void close_job(Job *job)
{
    results_free(&job->results);
    inputs_release(&job->inputs);
    polyop_model_release(job->model);
    polyop_device_close(job->device);
    labels_free(&job->labels);
    result_files_free(&job->files);
}

/* The first output that scores classes, or NULL. */
static const HostTensor *find_scores(const Job *job, int64_t *classes)
{
    for (int i = 0; i < job->results.count; i++) {
        const HostTensor *output = &job->results.items[i].tensor;
        *classes = classes_count(output, job->inputs.image_batch);
        if (*classes > 0)
            return output;
    }
    return NULL;
}

static bool present(const Request *request, Job *job)
{
    int64_t classes = 0;
    const HostTensor *scores =
        request->image || request->labels ? find_scores(job, &classes) : NULL;
    if (request->labels && !scores)
        complain("warning: no output is one row of scores, so --labels is not used");
    if (!scores && !request->output_dir)
        results_summarize(&job->results);
    Explanation why_not;
    bool printed =
        !scores || ((labels_fit(&job->labels, classes, &why_not) ||
                     COMPLAIN("cannot use '%s' for --labels: %s", request->labels, why_not.text)) &&
                    classes_print(scores, classes, &job->labels));
    return (!request->output_dir || result_files_write(&job->files, &job->results)) && printed;
}

static bool prepare_output_dir(const Request *request, Job *job)
{
    const char *folder = request->output_dir;
    if (!folder)
        return true;
    if (!system_make_folder(folder))
        return COMPLAIN("cannot make the folder '%s': %s", folder, strerror(errno));
    bool is_safe = result_files_name(&job->files, job->model, folder) &&
                   result_files_spare(&job->files, request->model) &&
                   result_files_spare_data(&job->files, request->model) &&
                   result_files_spare(&job->files, request->labels);
    for (int i = 0; is_safe && i < job->inputs.count; i++)
        is_safe = result_files_spare(&job->files, job->inputs.items[i].path);
    return is_safe;
}

static void print_lack(void *count, const char *lack)
{
    if (++*(int *)count == 1)
        puts("polyop lacks:");
    emit(stdout, AS_TERMINAL, "  %s\n", lack);
}

static int check(const Request *request, Job *job)
{
    if (!succeeded(polyop_device_open(request->device, &job->device)))
        return EXIT_FAILURE;
    PolyopModelOptions options = {.struct_size = sizeof options, .device = job->device};
    int lacks = 0;
    PolyopStatus status = polyop_model_check(request->model, &options, print_lack, &lacks);
    if (lacks > 0 || !succeeded(status))
        return EXIT_FAILURE;
    puts("polyop has all that the model names.");
    return EXIT_SUCCESS;
}

static int run(const Request *request, Job *job)
{
    if (!open_job(request, job))
        return EXIT_FAILURE;
    if (!inputs_assign(&job->inputs, request->inputs, request->image))
        return EXIT_USAGE;
    bool done = inputs_load(&job->inputs, job->device) && prepare_output_dir(request, job) &&
                results_compute(job->model, &job->inputs, &job->results) && present(request, job) &&
                (!request->profile || profile_print(job->model, &job->inputs, job->device));
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_run(int argc, char **argv)
{
    Request request = {.inputs = must_allocate(argc + 1, sizeof *request.inputs)};
    Arguments arguments = {.command = "run", .usage = usage, .count = argc, .words = argv};
    read_request(&arguments, &request);
    Job job = {0};
    int exit_code = arguments.finished ? arguments.exit_code
                    : request.check    ? check(&request, &job)
                                       : run(&request, &job);
    close_job(&job);
    free(request.inputs);
    return exit_code;
}
