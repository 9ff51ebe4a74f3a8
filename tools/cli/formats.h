/* The files that results are written to and read from; docs/conform.md describes them. */
#ifndef POLYOP_CLI_FORMATS_H
#define POLYOP_CLI_FORMATS_H

#include "matrix.h"
#include "system.h"

#define REPORT_FORMAT "polyop-conform"
enum {
    REPORT_VERSION = 1, /* raised only by a change that an older reader would misread */
    DEVICE_COLOURS = 6  /* in the style sheet of the page */
};

/* These two take a matrix of one report. */
void write_json(FILE *stream, const Matrix *matrix);
void write_junit(FILE *stream, const Matrix *matrix);

void write_html(FILE *stream, const Matrix *matrix);
void write_markdown(FILE *stream, const Matrix *matrix);

/* The plots in the page. */
void write_error_plots(FILE *stream, const Matrix *matrix);

/* Whatever it returns, the caller frees the report. */
bool read_json(const char *path, Report *report, Explanation *why_not);

#endif
