/* What the public functions of model.c, builder.c and decoder.c share. */
#ifndef POLYOP_ONNX_LOAD_H
#define POLYOP_ONNX_LOAD_H

#include "base/os.h"
#include "onnx/exec/run.h"
#include "onnx/read/read_model.h"

#include <stdatomic.h>

struct PolyopModel {
    Program program;
    PlanCache plans;
    Tensor anchor; /* keeps the device open */
    bool float16, profile, is_running;
    Stopping stopping;
    Mutex lock;
    atomic_int decoders; /* each of which puts a release off */
};

typedef struct {
    const char *path; /* NULL for a model in memory */
    ModelSource source;

    Program *program;
} Load;

Status load_model(const char *function, Load *load, const PolyopModelOptions *given,
                  PolyopModel **result);
/* NOT_SUPPORTED if the types of its inputs, or how its nodes are written, let no run succeed. */
Status probe_model(const char *function, PolyopModel *model);

/* With the model's own `profile` and `float16`, in its turn. */
Status run_model(const char *function, PolyopModel *model, Exchange exchange);

/* Sets polyop_last_error, and returns the status. */
Status refuse(const char *function, Status status, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
