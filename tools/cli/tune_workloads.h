/* The problems that `polyop tune` times, each with a way to check every element of its result. */
#ifndef POLYOP_CLI_TUNE_WORKLOADS_H
#define POLYOP_CLI_TUNE_WORKLOADS_H

#include "case.h"

typedef enum {
    WORK_PRODUCT,
    WORK_FORWARD,
    WORK_BACKWARD_DATA,
    WORK_BACKWARD_FILTER
} WorkKind;

/* A product is of `batch` rows. A convolution has square images and filters, and keeps the size. */
typedef struct {
    int batch, inputs, outputs, side, taps;
} Layer;

typedef struct {
    char name[64];
    WorkKind kind;
    Layer layer;
} TuneWorkload;

/* The most useful come first, as the time may not reach for all. False after the last. */
bool tune_workload(int index, TuneWorkload *workload);
/* A little smaller, with odd sizes. */
TuneWorkload workload_made_ragged(const TuneWorkload *workload);
double workload_multiply_adds(const TuneWorkload *workload);

typedef struct {
    const TuneWorkload *workload;
    Case c; /* its outcome says why the last step failed */
    Tensor a, b;
    const Array *expected;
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
