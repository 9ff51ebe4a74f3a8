/* The names of a model's classes, from a text file with one to a line. */
#ifndef POLYOP_CLI_RUN_LABELS_H
#define POLYOP_CLI_RUN_LABELS_H

#include "explanation.h"

typedef struct {
    char *text; /* from malloc: the names in turn, each ended by a zero */
    int count;  /* without empty lines at the end */
} Labels;

/* UTF-8, or UTF-16 with a byte order mark, with any system's line ends. */
bool labels_read(const char *path, Labels *labels, Explanation *why_not);

/* "" beyond the last. */
const char *label_of(const Labels *labels, int64_t index);

#endif
