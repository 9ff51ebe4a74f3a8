/* The names of a model's classes, from any of the files that models come with; see docs/run.md. */
#ifndef POLYOP_CLI_RUN_LABELS_H
#define POLYOP_CLI_RUN_LABELS_H

#include "explanation.h"

typedef struct {
    int64_t index;
    char *name;
} Label;

/* Starts as {0}. */
typedef struct {
    Label *items;
    int count;
    bool is_given;
    bool is_numbered; /* the file gives the indices, and does not only imply them */
} Labels;

/* Free them whatever it returns. */
bool labels_read(const char *path, Labels *labels, Explanation *why_not);
void labels_free(Labels *labels);

/* Settles where the labels start, which only the number of classes tells, or refuses. */
bool labels_fit(Labels *labels, int64_t classes, Explanation *why_not);

/* "" if there is none. */
const char *label_of(const Labels *labels, int64_t index);

/* For the readers. The name is copied. */
void labels_add(Labels *labels, int64_t index, const char *name, size_t length);
/* Digits alone, as a number; otherwise -1. */
int64_t index_in(const char *text, size_t length);

/* label_lines.c. It changes the text. */
void labels_from_lines(char *text, Labels *labels);
bool is_label_heading(const char *text);

#endif
