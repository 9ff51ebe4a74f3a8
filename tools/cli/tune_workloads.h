/* The problems that `polyop tune` times, each with a way to check every element of its result. */
#ifndef POLYOP_CLI_TUNE_WORKLOADS_H
#define POLYOP_CLI_TUNE_WORKLOADS_H

#include "case.h"

typedef enum {
    WORK_PRODUCT,
    WORK_FORWARD,
    WORK_BACKWARD_DATA,
    WORK_BACKWARD_FILTER,
    WORK_ATTENTION,
    WORK_ATTENTION_BACKWARD
} WorkKind;

/* A product is of `batch` rows. A convolution has square images and filters, and keeps the size.
 * Attention has `batch` heads, each `inputs` deep, with `outputs` queries and `keys`. */
typedef struct {
    int batch, inputs, outputs, side, taps, keys;
} Layer;

typedef struct {
    char name[64];
    WorkKind kind;
    Layer layer;
} TuneWorkload;

/* The most useful come first, as the time may not reach for all. False after the last. */
bool tune_workload(int index, TuneWorkload *workload);
/* Integers have only products and forward convolutions. */
bool workload_has_type(const TuneWorkload *workload, DataType dtype);
/* A little smaller, with odd sizes. */
TuneWorkload workload_made_ragged(const TuneWorkload *workload);
double workload_multiply_adds(const TuneWorkload *workload);

enum {
    MAX_RESULTS = 3
};

typedef struct {
    const TuneWorkload *workload;
    Case c;             /* its outcome says why the last step failed */
    Tensor a, b, query; /* the results are linear in a */
    const Array *expected[MAX_RESULTS];
    int checks;
} Operands;

/* These three return whether they succeeded. Release the operands either way. */
bool operands_make(Operands *operands, const TuneWorkload *workload, PolyopDevice *device,
                   DataType dtype);
/* So many calls in one batch. */
bool operands_run(Operands *operands, int calls);
/* One call, against the float64 reference. */
bool operands_check(Operands *operands);
void operands_release(Operands *operands);

#endif
