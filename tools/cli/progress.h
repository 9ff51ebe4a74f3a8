/* A progress bar on standard error, if that is a terminal. */
#ifndef POLYOP_CLI_PROGRESS_H
#define POLYOP_CLI_PROGRESS_H

typedef struct {
    int total;
    int columns; /* 0: there is no terminal */
    int shown;   /* the length of what is on the screen */
    double started, drawn;
} Progress;

Progress progress_begin(int total);

/* label names the step that is about to start. */
void progress_show(Progress *progress, int done, const char *label);

/* Call this before printing anything else, and at the end. */
void progress_clear(Progress *progress);

#endif
