#include "outputs.h"

#include <errno.h>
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

bool outputs_check(const Output *outputs)
{
    for (; outputs->option; outputs++) {
        FILE *file = is_file(outputs) ? fopen(outputs->path, "ab") : NULL;
        if (file)
            fclose(file);
        else if (is_file(outputs))
            return cannot_write(outputs);
    }
    return true;
}

static bool write_output(const Output *output, const Matrix *matrix)
{
    FILE *file = is_file(output) ? fopen(output->path, "wb") : stdout;
    if (!file)
        return cannot_write(output);
    output->write(file, matrix);
    bool written = !ferror(file);
    return ((is_file(output) ? fclose(file) : fflush(file)) == 0 && written) ||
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
