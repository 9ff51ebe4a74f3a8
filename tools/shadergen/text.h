/* Growing strings, files and fatal errors. The generator is a short-lived process: every
 * allocation lives until it exits. */
#ifndef SHADERGEN_TEXT_H
#define SHADERGEN_TEXT_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Zero-initialised it is empty; once added to, data ends in a NUL. */
typedef struct {
    char *data;
    size_t length, capacity;
} Text;

typedef struct {
    const char *file;
    int line; /* 0: the file as a whole */
} Place;

_Noreturn void fail(Place place, const char *format, ...) PRINTF_LIKE(2, 3);

void *allocate_zeroed(size_t bytes);
char *format_string(const char *format, ...) PRINTF_LIKE(1, 2);

void text_add(Text *text, const char *data, size_t length);
void text_print(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);

bool file_read(const char *path, Text *contents);

/* Leaves a file that already has these contents alone, so that nothing is rebuilt for it. Returns
 * whether it wrote. */
bool file_update(const char *path, const Text *contents);

#endif
