/* What the public functions of model.c and builder.c share. */
#ifndef POLYOP_ONNX_LOAD_H
#define POLYOP_ONNX_LOAD_H

#include "onnx/read/read_model.h"

typedef struct {
    const char *path; /* NULL for a model in memory */
    ModelSource source;

    Program *program;
} Load;

Status load_model(const char *function, Load *load, const PolyopModelOptions *given,
                  PolyopModel **result);
/* NOT_SUPPORTED if the types of its inputs, or how its nodes are written, let no run succeed. */
Status probe_model(const char *function, PolyopModel *model);

/* Sets polyop_last_error, and returns the status. */
Status refuse(const char *function, Status status, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
