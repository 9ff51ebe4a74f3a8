/* Text matching that ignores letter case, whatever the locale. A word list, such as
 * "none, mean, sum", serves both to parse a choice and to tell the user what was allowed. */
#ifndef POLYOP_BASE_WORDS_H
#define POLYOP_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* The position in the list of text's first `length` characters, or -1. */
int words_find(const char *words, const char *text, size_t length);
int words_count(const char *words);

bool text_contains(const char *text, const char *part);

#endif
