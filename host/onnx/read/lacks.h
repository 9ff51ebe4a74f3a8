/* What a model uses and polyop does not have, gathered so that one message can name it all. */
#ifndef POLYOP_ONNX_LACKS_H
#define POLYOP_ONNX_LACKS_H

#include "onnx/values/context.h"

enum {
    MAX_LACKS = 256
};

typedef struct {
    const char *names[MAX_LACKS];
    int count;
    Error only; /* the first in full, if it has a reason */
} Lacks;

/* Each is listed once. */
void lacks_add(Context *c, Lacks *lacks, const char *format, ...) PRINTF_LIKE(3, 4);
/* A form of an operator, with the message that a run would give. */
void lacks_add_reason(Context *c, Lacks *lacks, const char *operation, const char *message);

/* Fails if there are any. */
void lacks_refuse(Context *c, const Lacks *lacks, const char *user);

#endif
