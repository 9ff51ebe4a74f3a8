/* One run: from the caller's tensors to new ones. */
#ifndef POLYOP_ONNX_RUN_H
#define POLYOP_ONNX_RUN_H

#include "onnx/exec/plan.h"

/* What a decoder adds to a run. */
typedef struct {
    Tensor const *caches; /* for each input, what attention writes in its place; or NULL */
    int logits;           /* the output that `choose` replaces */
    Value *(*choose)(Context *c, Value *logits, const void *argument);
    const void *argument;
} Decoding;

/* The arguments of polyop_model_run, not yet checked. */
typedef struct {
    Tensor const *inputs;
    int input_count;
    Tensor *outputs;
    int output_count;
    bool profile, float16;
    PlanCache *plans;
    const Decoding *decoding; /* or NULL */
} Exchange;

/* A failure is left in c->error. */
Status run_program(Context *c, Program *program, const Exchange *exchange);
/* Fails likewise if made-up inputs show that none of any shape would do. Nothing is compiled. */
Status probe_program(Context *c, Program *program);

#endif
