/* What a model uses and polyop does not have, gathered so that one message can name it all. */
#ifndef POLYOP_ONNX_LACKS_H
#define POLYOP_ONNX_LACKS_H

#include "onnx/context.h"

enum {
    MAX_LACKS = 256
};

typedef struct {
    const char *names[MAX_LACKS];
    int count;
} Lacks;

/* Each is listed once. */
void lacks_add(Context *c, Lacks *lacks, const char *format, ...) PRINTF_LIKE(3, 4);

/* Fails if there are any. */
void lacks_refuse(Context *c, const Lacks *lacks);

#endif
