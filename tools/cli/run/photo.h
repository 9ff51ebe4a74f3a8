/* Reading a picture's file. */
#ifndef POLYOP_CLI_RUN_PHOTO_H
#define POLYOP_CLI_RUN_PHOTO_H

#include "explanation.h"

enum {
    COLOURS = 3 /* red, green and blue, a byte each */
};

/* The picture as it is meant to be seen, which the steps may turn or mirror from the stored one. */
typedef struct {
    int width, height;
    const uint8_t *top_left;
    ptrdiff_t step_right, step_down; /* in bytes */
    uint8_t *storage;                /* from malloc */
} Photo;

/* Grey becomes RGB, and alpha is dropped. */
bool photo_read(const char *path, Photo *photo, Explanation *why_not);

#endif
