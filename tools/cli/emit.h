/* printf whose %s arguments stay text in the format being written. Names come from drivers and from
 * other people's reports, and may hold anything. */
#ifndef POLYOP_CLI_EMIT_H
#define POLYOP_CLI_EMIT_H

#include <stdio.h>

#ifdef __GNUC__
#define EMIT_CHECKED __attribute__((format(printf, 3, 4)))
#else
#define EMIT_CHECKED
#endif

typedef enum {
    AS_TERMINAL,
    AS_JSON, /* between quotes */
    AS_XML,  /* or HTML, in an element or between quotes */
    AS_MARKDOWN
} Syntax;

/* Takes %s, %-*s, %%, and %d, %f and %g with any fixed width and precision. What is not UTF-8
 * becomes U+FFFD, and so do control characters, but in JSON. */
void emit(FILE *stream, Syntax syntax, const char *format, ...) EMIT_CHECKED;

/* The characters that emit writes for text on a terminal. */
int text_width(const char *text);

#endif
