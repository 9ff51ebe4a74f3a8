/* The files that a command was asked to write. The name "-" is standard output. */
#ifndef POLYOP_CLI_OUTPUTS_H
#define POLYOP_CLI_OUTPUTS_H

#include "arguments.h"
#include "formats.h"

/* A list of these ends with {0}. */
typedef struct {
    const char *option;
    void (*write)(FILE *stream, const Matrix *matrix);
    const char *path; /* NULL: not asked for */
} Output;

bool take_output(Arguments *arguments, Output *outputs);

/* Standard output, or standard error if a file goes there. */
FILE *outputs_terminal(const Output *outputs);

/* These print why they fail. The first finds a bad path before a long run. */
bool outputs_check(const Output *outputs);
bool outputs_write(const Output *outputs, const Matrix *matrix);

#endif
