/* Why something failed, as a phrase for the caller to put in its own message. */
#ifndef POLYOP_CLI_EXPLANATION_H
#define POLYOP_CLI_EXPLANATION_H

#include "base/error.h"

typedef struct {
    char text[256];
} Explanation;

void explain(Explanation *why_not, const char *format, ...) PRINTF_LIKE(2, 3);

/* Explains, and is false. */
#define REFUSE(...) (explain(__VA_ARGS__), false)

#endif
