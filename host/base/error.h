/* A status with its explanation, passed up from where something went wrong. */
#ifndef POLYOP_BASE_ERROR_H
#define POLYOP_BASE_ERROR_H

#include <polyop/types.h>
#include <stdarg.h>

#if defined(__MINGW32__) && !defined(__clang__) /* where "printf" means Microsoft's, without %zu   \
                                                 */
#define PRINTF_LIKE(format_index, first) __attribute__((format(gnu_printf, format_index, first)))
#elif defined(__GNUC__)
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#else
#define PRINTF_LIKE(format_index, first)
#endif

enum {
    ERROR_TEXT_SIZE = 768
};

typedef struct {
    Status status;
    char text[ERROR_TEXT_SIZE];
} Error;

/* Both return status, so that a failure reads `return error_set(...)`. */
Status error_set(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3, 4);
Status error_set_list(Error *error, Status status, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

Status error_out_of_host_memory(Error *error);

#endif
