/* Making UTF-8 text. */
#ifndef POLYOP_CLI_TEXT_H
#define POLYOP_CLI_TEXT_H

#include "base/error.h"

/* The caller frees it. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_format_list(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* Writes up to four bytes, and gives their end. */
char *put_utf8(char *to, uint32_t code);

/* If *code and next are the halves of a UTF-16 surrogate pair, *code becomes the whole. */
bool join_surrogates(uint32_t *code, uint32_t next);

#endif
