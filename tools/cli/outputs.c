#include "outputs.h"

#include "staging.h"
#include "system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_file(const Output *output)
{
    return output->path && strcmp(output->path, "-") != 0;
}

bool take_output(Arguments *arguments, Output *outputs)
{
    Output *taken = outputs;
    while (taken->option && !take_text(arguments, taken->option, &taken->path))
        taken++;
    for (const Output *other = outputs; taken->option && other->option; other++)
        if (other != taken && other->path && strcmp(other->path, taken->path) == 0)
            arguments_fail(arguments, "%s and %s are both '%s'; each needs a file of its own",
                           other->option, taken->option, taken->path);
    return taken->option != NULL;
}

FILE *outputs_terminal(const Output *outputs)
{
    for (; outputs->option; outputs++)
        if (outputs->path && !is_file(outputs))
            return stderr;
    return stdout;
}

static bool cannot_write(const Output *output)
{
    fprintf(stderr, "polyop: cannot write '%s' for %s: %s\n", output->path, output->option,
            strerror(errno));
    return false;
}

/* With no matrix, this only finds whether it could. A link stays, and its file is replaced. */
static bool write_file(const Output *output, const Matrix *matrix)
{
    Staging staging = {0};
    char *target = system_real_path(output->path);
    FILE *file = staging_open(&staging, target);
    if (file && matrix)
        output->write(file, matrix);
    bool written = (file && staging_close(file) && !(matrix && staging_commit(&staging))) ||
                   cannot_write(output);
    staging_end(&staging);
    free(target);
    return written;
}

static bool is_stream(const Output *output)
{
    return !is_file(output) || system_path_kind(output->path) == PATH_DEVICE;
}

bool outputs_check(const Output *outputs)
{
    for (; outputs->option; outputs++)
        if (!is_stream(outputs) && !write_file(outputs, NULL))
            return false;
    return true;
}

static bool write_output(const Output *output, const Matrix *matrix)
{
    if (!is_stream(output))
        return write_file(output, matrix);
    FILE *stream = is_file(output) ? fopen(output->path, "wb") : stdout;
    if (!stream)
        return cannot_write(output);
    output->write(stream, matrix);
    bool written = !ferror(stream);
    return ((is_file(output) ? fclose(stream) : fflush(stream)) == 0 && written) ||
           cannot_write(output);
}

bool outputs_write(const Output *outputs, const Matrix *matrix)
{
    bool written = true;
    for (; outputs->option; outputs++)
        if (outputs->path && !write_output(outputs, matrix))
            written = false;
    return written;
}
