/* The messages of `polyop run` on standard error. */
#ifndef POLYOP_CLI_RUN_COMPLAIN_H
#define POLYOP_CLI_RUN_COMPLAIN_H

#include "base/error.h"

/* One line, which is safe on a terminal whatever names the model has. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* Complains, and is false. */
#define COMPLAIN(...) (complain(__VA_ARGS__), false)

/* Complains of a call to the library that failed. */
bool succeeded(PolyopStatus status);

#endif
