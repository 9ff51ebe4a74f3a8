/* Results for a person to read. */
#ifndef POLYOP_CLI_TERMINAL_H
#define POLYOP_CLI_TERMINAL_H

#include "matrix.h"

#include <stdio.h>

/* A table with a row for each operator and a column for each type. */
typedef struct {
    FILE *stream;
    int name_width;
    bool has_type[TYPE_COLUMNS];
    bool has_heading;
} Table;

void print_device(FILE *stream, const Report *report, const char *indent);

/* The first row brings the heading. */
void print_row(Table *table, const char *name, const Cell *cell);

/* With the command that replays it, if it counts against the run. */
void print_case(FILE *stream, const Report *report, const CaseResult *result);

/* The counts, the operators at fault, and the verdict on the whole run. */
void print_summary(FILE *stream, const Report *report, const char *indent);

#endif
